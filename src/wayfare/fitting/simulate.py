"""Tracks from a model and parameter values, or from a fit."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np
import pandas as pd
import shapely
from numpy.typing import ArrayLike

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, require_count, require_positive
from wayfare.fitting.result import Fit
from wayfare.models.part import Model, Rules
from wayfare.models.scene import Scene
from wayfare.models.simulator import Group
from wayfare.models.values import Values
from wayfare.space.arena import Arena
from wayfare.space.polygons import Shapes
from wayfare.space.zones import Zones
from wayfare.tracks.tracks import UNSTATED_LENGTH, UNSTATED_TIME, Tracks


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
    interval: float | None = None,
    columns: Mapping[str, ArrayLike] | None = None,
    hard_walls: bool = True,
    states: bool = False,
) -> Tracks:
    """Simulate `animals` for `steps` steps.

    From a fit: one posterior draw, changed by any `values`, in the fit's own space and from the animals'
    first positions. From a model: `values` by parameter name, where a surface is a function of (x, y).
    Animals 1, 2, ... then start uniformly in the `arena`, or else the `box` (left, bottom, right, top), and
    fixes are `interval` apart. `columns` gives covariates that broadcast to (animals, steps + 1). With
    `hard_walls` off, animals feel walls only through their push, as in the likelihood. With `states`,
    the column `state` holds that of the step that starts at each fix.
    """
    for name, number, least in (("animals", animals, 1), ("steps", steps, 1), ("seed", seed, 0)):
        if number is not None:
            require_count(name, number, least)
    rng = np.random.default_rng(seed)
    if isinstance(source, Fit):
        if any(option is not None for option in (arena, zones, box, interval)):
            raise InputError("A fit is simulated in its own arena, zones and interval.")
        model, like, stride = source.model, source.tracks, source.steps.scale
        steps = steps or max(int(np.bincount(like.animal).max()) - 1, 1)
        scene, start, covariates = _as_observed(source, animals or len(like.ids), steps, rng)
        chain, draw = (rng.integers(n) for n in source.shape)
        drawn = {name: draws[chain, draw] for name, draws in source.draws.items()}
        for i, extra in enumerate(scene.ids[len(like.ids) :]):
            twin, own = (
                like.ids[i % len(like.ids)],
                (stem for stem in source.per_animal if stem.endswith("[")),
            )
            drawn |= {f"{stem}{extra}]": drawn[f"{stem}{twin}]"] for stem in own}
    else:
        model, like, stride, steps, drawn, covariates = source, None, 1.0, steps or 1000, {}, {}
        scene = _new_scene(model, animals or 10, arena, zones, box, 1.0 if interval is None else interval)
        start = _scatter(scene, len(scene.ids), rng)
    covariates |= {name: _table(name, column, len(start), steps) for name, column in (columns or {}).items()}

    timed = like is not None and like.clock in ("timestamps", "numbers")
    clock = like.time.min() if like and timed else 0.0

    def group(start: Array) -> Group:
        def at(tick: int) -> dict[str, Any]:
            return {name: column[tick :: steps + 1] for name, column in covariates.items()}

        return Group(scene, start, clock, at, hard_walls)

    chosen = Values(values or {}, drawn, rng)
    rules = model.simulator(group(start).view(), chosen)
    chosen.check_all_used()
    if not (rules.moves or rules.rest):  # a part without movement of its own rides on a random walk
        rules |= Rules(moves=(lambda moment, rng: stride * rng.standard_normal(moment.now.shape),))
    path, codes = group(start if like or rules.start is None else rules.start).run(rules, steps, rng)
    if states:
        names = [*scene.states[:1], *(scene.kinds or scene.states[1:])]
        covariates["state"] = pd.Categorical(np.array([*names, None])[codes.ravel()], dict.fromkeys(names))
        covariates["state"] = covariates["state"].remove_unused_categories()
    tracks = _as_tracks(scene, path, covariates, like)
    return replace(tracks, time=tracks.time + clock, clock=like.clock if like and timed else "numbers")


def _new_scene(model: Model, animals: int, arena: Any, zones: Any, box: Any, interval: float) -> Scene:
    require_positive("interval", interval)
    arena, zones = None if arena is None else Arena.read(arena), None if zones is None else Zones.read(zones)
    floor = arena.polygon if arena else Arena.read(shapely.box(*(box or (0, 0, 100, 100)))).polygon
    unzoned = zones is not None and (floor - shapely.union_all(zones.shapes)).area > 1e-9 * floor.area
    ids = tuple(str(number + 1) for number in range(animals))
    return Scene(
        ids=ids,
        interval=interval,
        floor=floor,
        arena=arena,
        zones=zones,
        unzoned=unzoned,
        states=model.state_names,
        kinds=model.hidden_names,
    )


def _scatter(scene: Scene, n: int, rng: np.random.Generator) -> Array:
    low, high = np.reshape(scene.floor.bounds, (2, 2))
    return scene.draw_within(n, lambda size: rng.uniform(low, high, (size, 2)))


def _as_observed(
    fit: Fit, animals: int, steps: int, rng: np.random.Generator
) -> tuple[Scene, Array, dict[str, Any]]:
    """The fit's scene, first positions and covariates, for its focal animals and then its others in order.

    Extra animals start at observed positions, and borrow the covariates of the observed animals in turn.
    """
    tracks, known = fit.tracks, fit.tracks.ids
    focal_first = np.argsort(~np.isin(known, list(fit.model.focal_animals())), kind="stable")
    kept = np.sort(focal_first[:animals])
    unused = (name for n in count(1) if (name := f"new{n}") not in known)
    extra = list(islice(unused, animals - len(kept)))
    like: Index = np.append(kept, np.arange(len(extra)) % len(known)).astype(int)
    counts = np.bincount(tracks.animal)
    rows = (np.cumsum(counts) - counts)[like, None] + np.arange(steps + 1) % counts[like, None]
    start = np.vstack([tracks.xy[rows[: len(kept), 0]], rng.choice(fit.steps.spots, len(extra))])
    scene = replace(fit.steps.scene, ids=(*(known[i] for i in kept), *extra))
    return (
        scene,
        start,
        {name: tracks.columns[name][rows.ravel()] for name in sorted(fit.model.columns_read())},
    )


def _table(name: str, column: ArrayLike, animals: int, steps: int) -> Any:
    try:
        flat = np.broadcast_to(column, (animals, steps + 1)).ravel()
    except ValueError:
        raise InputError(
            f"Column {name!r} must broadcast to {animals} animals by {steps + 1} fixes."
        ) from None
    return flat.astype(float) if flat.dtype.kind in "biuf" else pd.Categorical(flat)


def _as_tracks(scene: Scene, path: Array, columns: dict[str, Any], like: Tracks | None) -> Tracks:
    animals, fixes, _ = path.shape
    left, bottom, right, _ = scene.floor.bounds
    beyond = (float(np.floor(2 * left - right)), float(np.floor(bottom)))
    return Tracks(
        ids=scene.ids,
        animal=np.arange(animals).repeat(fixes),
        time=np.tile(np.arange(fixes) * scene.interval, animals),
        xy=path.reshape(-1, 2),
        columns=columns,
        arena=scene.arena,
        zones=scene.zones,
        outside=(like.outside if like else None) or (beyond if np.isnan(path).any() else None),
        unit=like.unit if like else UNSTATED_LENGTH,
        time_unit=like.time_unit if like else UNSTATED_TIME,
        projection=scene.projection,
        y_down=scene.y_down,
        interval=scene.interval,
    )
