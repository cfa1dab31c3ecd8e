"""Tracks from a model and parameter values, or from a fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from wayfare.arrays import HUGE, Array, Index
from wayfare.errors import InputError, require_count
from wayfare.files import files_among
from wayfare.fitting.result import Fit
from wayfare.models.part import Model, Mover, Rules
from wayfare.models.scene import UNKNOWN, Scene
from wayfare.models.simulation.run import run
from wayfare.models.simulation.strides import Strider, Strides, normal_pairs
from wayfare.models.simulation.timetable import Timetable
from wayfare.models.steps import Steps
from wayfare.models.values import Values
from wayfare.space.arena import Arena
from wayfare.space.polygons import Shapes, read_polygons
from wayfare.space.zones import Zones
from wayfare.tracks import limits
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME, duration


def simulate(
    source: Fit | Model,
    values: Mapping[str, Any] | None = None,
    *,
    animals: int | None = None,
    steps: int | None = None,
    seed: int | None = None,
    arena: Shapes | Arena | None = None,
    zones: Shapes | Zones | None = None,
    box: tuple[float, float, float, float] | None = None,
    interval: float | str | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    hard_walls: bool = True,
    states: bool = False,
) -> Tracks:
    """Simulate `animals` for `steps` steps.

    From a fit: one posterior draw, changed by any `values`, from the animals' first positions, and in the
    fit's own space unless another `arena` is given. From a model: `values` by parameter name, where a
    surface is a function of (x, y). Animals 1, 2, ... then start uniformly in the `arena`, or else the `box`
    (left, bottom, right, top), and fixes are `interval` apart. `columns` gives covariates that broadcast to
    (animals, steps + 1). With `hard_walls` off, animals feel walls only through their push, as in the
    likelihood. With `states`, the column `state` holds that of the step that starts at each fix.
    """
    for name, number, least, most in (
        ("animals", animals, 1, limits.ANIMALS),
        ("steps", steps, 1, limits.ROWS),
        ("seed", seed, 0, np.inf),
    ):
        if number is not None:
            require_count(name, number, least, most)
    rng = np.random.default_rng(seed)
    if isinstance(source, Fit):
        if any(option is not None for option in (zones, box, interval)):
            raise InputError("A fit is simulated in its own zones and interval.")
        model, like, stride = source.model, source.used, source.steps.scale
        steps = steps or max(int(np.bincount(like.animal).max()) - 1, 1)
        _require_room(animals or len(like.ids), steps)
        scene, start, covariates = _as_observed(source, animals or len(like.ids), steps, rng)
        drawn = _draw(source, scene.ids, rng)
        if arena is not None:
            walls = (
                arena if isinstance(arena, Arena) else Arena.read(scene.placed(read_polygons(arena, "arena")))
            )
            scene, lost = replace(scene, arena=walls), walls.overshoot(np.nan_to_num(start)) > 0
            start[lost] = _scatter(scene, int(lost.sum()), rng)
    else:
        model, like, stride, steps, drawn, covariates = source, None, 1.0, steps or 1000, {}, {}
        _require_room(animals or 10, steps)
        scene = _new_scene(
            model,
            animals or 10,
            None if arena is None else Arena.read(arena),
            zones,
            box,
            1.0 if interval is None else interval,
        )
        start = _scatter(scene, len(scene.ids), rng)
    covariates |= {name: _table(name, column, len(start), steps) for name, column in (columns or {}).items()}
    times = np.arange(steps + 1) * scene.interval + (like.time.min() if like and like.timed else 0.0)
    timetable = Timetable.unbroken(scene, start, times, covariates)
    rules = _rules(model, timetable, Values(values or {}, drawn, rng), stride)
    if rules.start is not None and not like:
        timetable = replace(timetable, places=rules.start)
    path, codes = _run(timetable, rules, hard_walls, rng)

    by_animal = np.arange(len(path)).reshape(len(times), -1).T.ravel()
    covariates = {name: column[by_animal] for name, column in covariates.items()}
    if states:
        names = np.array([*scene.states[:1], *(scene.kinds or scene.states[1:]), None])
        covariates["state"] = pd.Categorical(
            names[np.roll(codes[by_animal], -1)], dict.fromkeys(names[:-1])
        ).remove_unused_categories()
    inputs = files_among(*source.inputs, arena, zones)
    return replace(_as_tracks(scene, path.take(by_animal, axis=0), times, covariates, like), inputs=inputs)


def _run(
    timetable: Timetable, rules: Rules, hard_walls: bool, rng: np.random.Generator
) -> tuple[Array, Index]:
    """Positions and states, which are all finite but while an animal is outside."""
    with np.errstate(all="ignore"):
        path, codes = run(timetable, rules, hard_walls, rng)
    if (np.abs(path) > HUGE).any() or (np.isnan(path[:, 0]) & (codes != UNKNOWN)).any():
        raise InputError(
            "The simulated animals run off to infinity, or to no number at all. Check the parameter values: "
            "each step must not feed a longer one."
        )
    return path, codes


def _require_room(animals: int, steps: int) -> None:
    if animals * (steps + 1) > limits.ROWS:
        raise InputError(
            f"{animals:,} animals for {steps:,} steps exceed the limit of {limits.ROWS:,} fixes. "
            "Give fewer --animals or --steps."
        )


class Replicas:
    """Simulations of a fit that stand in for some observed steps, fix for fix.

    Each burst starts from its real place and first state, and has its real covariates and missed fixes.
    """

    def __init__(self, fit: Fit, steps: Steps) -> None:
        self.fit, self.steps = fit, steps
        together = fit.model.is_social(steps.scene)
        self._timetable, self._row = Timetable.as_observed(steps, fit.model.columns_read(), together)

    def __call__(self, rng: np.random.Generator) -> Tracks:
        fit, scene, tracks = self.fit, self.steps.scene, self.steps.tracks
        values = Values({}, _draw(fit, scene.ids, rng), rng)
        path, _ = _run(
            self._timetable, _rules(fit.model, self._timetable, values, fit.steps.scale), True, rng
        )
        made = replace(tracks, xy=path.take(self._row, axis=0), interval=tracks.interval or scene.interval)
        vars(made)["schedule"] = tracks.schedule  # the times are the same
        return made


def rules_at(model: Model, steps: Steps, values: Mapping[str, Any], rng: np.random.Generator) -> Rules:
    """The model's rules at these fitted values, for the animals of some steps."""
    start = steps.spots[:1].repeat(len(steps.scene.ids), axis=0)
    timetable = Timetable.unbroken(steps.scene, start, np.zeros(1), steps.tracks.columns)
    return model.simulator(timetable.first_view, Values({}, values, rng))


def _draw(fit: Fit, ids: tuple[str, ...], rng: np.random.Generator) -> dict[str, Any]:
    """Animals that the fit lacks borrow the unpooled parameters of its own, in turn."""
    (chain, draw), known = (rng.integers(n) for n in fit.shape), fit.used.ids
    drawn = {name: draws[chain, draw] for name, draws in fit.draws.items()}
    unpooled, fitted = set(fit.per_animal) - set(fit.effects), set(known)
    for i, extra in enumerate(name for name in ids if name not in fitted):
        drawn |= {f"{stem}{extra}]": drawn[f"{stem}{known[i % len(known)]}]"] for stem in unpooled}
    return drawn


def _rules(model: Model, timetable: Timetable, values: Values, stride: float) -> Rules:
    """A part without movement of its own rides on a random walk."""
    rules = model.simulator(timetable.first_view, values)
    values.check_all_used()
    if rules.moves is None:
        walk = Strider(lambda who, effects, rng: Strides(stride * normal_pairs(len(who), rng)))
        return replace(rules, moves=(Mover(walk),))
    return rules


def _new_scene(
    model: Model, animals: int, arena: Arena | None, zones: Any, box: Any, interval: float | str
) -> Scene:
    zones = None if zones is None else Zones.read(zones)
    floor = arena.polygon if arena else Arena.read(shapely.box(*(box or (0, 0, 100, 100)))).polygon
    return Scene(
        ids=tuple(str(number + 1) for number in range(animals)),
        interval=duration(interval, "s", "interval"),
        floor=floor,
        arena=arena,
        zones=zones,
        unzoned=zones is not None and (floor - shapely.union_all(zones.shapes)).area > 1e-9 * floor.area,
        states=model.state_names,
        kinds=model.hidden_names,
    )


def _scatter(scene: Scene, n: int, rng: np.random.Generator) -> Array:
    """Uniformly over the arena, or else the floor."""
    floor, kept = scene.arena.polygon if scene.arena else scene.floor, np.empty((0, 2))
    while len(kept) < n:
        points = rng.uniform(floor.bounds[:2], floor.bounds[2:], (10 * n, 2))
        kept = np.vstack([kept, points[shapely.contains_xy(floor, points)]])
    return kept[:n]


def _as_observed(
    fit: Fit, animals: int, steps: int, rng: np.random.Generator
) -> tuple[Scene, Array, dict[str, Any]]:
    """The fit's scene, first positions and covariates, for its focal animals and then its others in order.

    Extra animals start at observed positions, and borrow the covariates of the observed animals in turn.
    """
    tracks, known = fit.used, fit.used.ids
    focal_first = np.argsort(~np.isin(known, list(fit.model.focal_animals())), kind="stable")
    kept = np.sort(focal_first[:animals])
    unused = (name for n in count(1) if (name := f"new{n}") not in known)
    extra = list(islice(unused, animals - len(kept)))
    like: Index = np.append(kept, np.arange(len(extra)) % len(known)).astype(int)
    counts = np.bincount(tracks.animal)
    firsts, names = (np.cumsum(counts) - counts)[like], sorted(fit.model.columns_read())
    columns = {
        name: tracks.columns[name][(firsts + np.arange(steps + 1)[:, None] % counts[like]).ravel()]
        for name in names
    }
    start = np.vstack([tracks.xy[firsts[: len(kept)]], rng.choice(fit.steps.spots, len(extra))])
    return replace(fit.steps.scene, ids=(*(known[i] for i in kept), *extra)), start, columns


def _table(name: str, column: ArrayLike, animals: int, steps: int) -> Any:
    try:
        flat = np.broadcast_to(column, (animals, steps + 1)).T.ravel()
    except ValueError:
        raise InputError(
            f"Column {name!r} must broadcast to {animals} animals by {steps + 1} fixes."
        ) from None
    return flat.astype(float) if flat.dtype.kind in "biuf" else pd.Categorical(flat)


def _as_tracks(
    scene: Scene, path: Array, times: Array, columns: dict[str, Any], like: Tracks | None
) -> Tracks:
    left, bottom, right, _ = scene.floor.bounds
    beyond = (float(np.floor(2 * left - right)), float(np.floor(bottom)))
    return Tracks(
        ids=scene.ids,
        animal=np.arange(len(scene.ids)).repeat(len(times)),
        time=np.tile(times, len(scene.ids)),
        xy=path,
        columns=columns,
        clock=like.clock if like and like.timed else "numbers",
        arena=scene.arena,
        zones=scene.zones,
        outside=(like.outside if like else None) or (beyond if np.isnan(path).any() else None),
        unit=like.unit if like else UNSTATED_LENGTH,
        time_unit=like.time_unit if like else UNSTATED_TIME,
        projection=scene.projection,
        grid=scene.grid,
        y_down=scene.y_down,
        interval=scene.interval,
        keep_suspect=True,  # they are all true
    )
