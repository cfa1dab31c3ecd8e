"""Tracks from a model and parameter values, or from a fit."""

from collections.abc import Callable, Mapping
from dataclasses import replace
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
) -> Tracks:
    """Simulate `animals` for `steps` steps.

    From a fit: one posterior draw, changed by any `values`, in the fit's own space and from the animals' first
    positions. From a model: `values` by parameter name, where a surface is a function of (x, y); animals 1, 2, ...
    start uniformly in the `arena`, or else the `box` (left, bottom, right, top), and are `interval` apart in time.
    `columns` gives covariates that broadcast to (animals, steps + 1). With `hard_walls` off, animals feel walls
    only through their push, as in the likelihood.
    """
    for name, count, least in (("animals", animals, 1), ("steps", steps, 1), ("seed", seed, 0)):
        if count is not None:
            require_count(name, count, least)
    rng, given = np.random.default_rng(seed), dict(values or {})
    if isinstance(source, Fit):
        if any(option is not None for option in (arena, zones, box, interval)):
            raise InputError("A fit is simulated in its own arena, zones and interval.")
        model, like, stride = source.model, source.tracks, source.steps.scale
        steps = steps or max(int(np.bincount(like.animal).max()) - 1, 1)
        scene, start, covariates = _as_observed(source, animals or len(like.ids), steps, rng)
        chain, draw = (rng.integers(n) for n in next(iter(source.draws.values())).shape[:2])
        # A new spread of the animals' effects draws them anew.
        redrawn = tuple(name.removesuffix("_sd]") + ":" for name in given if name.endswith("_sd]"))
        drawn = {
            name: draws[chain, draw] for name, draws in source.draws.items() if not name.startswith(redrawn)
        }
    else:
        model, like, stride, steps, drawn, covariates = source, None, 1.0, steps or 1000, {}, {}
        scene = _new_scene(model, animals or 10, arena, zones, box, 1.0 if interval is None else interval)
        start = _scatter(scene, len(scene.ids), rng)
    covariates |= {name: _table(name, column, len(start), steps) for name, column in (columns or {}).items()}

    group = Group(
        scene,
        start,
        lambda tick: {name: column[tick :: steps + 1] for name, column in covariates.items()},
        hard_walls,
    )
    chosen = Values(drawn | given, rng)
    rules = model.simulator(group.view(), chosen)
    chosen.check_all_used(given)
    if not (rules.move or rules.rest):  # a part without movement of its own rides on a random walk
        rules |= Rules(move=lambda now, _before, _step, rng: stride * rng.standard_normal(now.shape))
    return _as_tracks(scene, group.run(rules, steps, rng), covariates, like)


def _new_scene(model: Model, animals: int, arena: Any, zones: Any, box: Any, interval: float) -> Scene:
    require_positive("interval", interval)
    arena, zones = arena and Arena.read(arena), zones and Zones.read(zones)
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
    )


def _scatter(scene: Scene, n: int, rng: np.random.Generator) -> Array:
    low, high = np.reshape(scene.floor.bounds, (2, 2))
    return scene.draw_within(n, lambda count: rng.uniform(low, high, (count, 2)))


def _as_observed(
    fit: Fit, animals: int, steps: int, rng: np.random.Generator
) -> tuple[Scene, Array, dict[str, Any]]:
    """The fit's scene, first positions and covariates, for its focal animals and then its others in order.

    Extra animals start at observed positions, and borrow the covariates of the observed animals in turn.
    """
    tracks, known = fit.tracks, fit.tracks.ids
    kept = sorted(
        sorted(range(len(known)), key=lambda i: known[i] not in fit.model.focal_animals())[:animals]
    )
    extra = [name for n in range(animals + len(known)) if (name := f"new{n + 1}") not in known][
        : animals - len(kept)
    ]
    like: Index = np.append(kept, np.arange(len(extra)) % len(known)).astype(int)
    counts = np.bincount(tracks.animal)
    rows = (np.cumsum(counts) - counts)[like, None] + np.arange(steps + 1) % counts[like, None]
    start = np.vstack([tracks.xy[rows[: len(kept), 0]], rng.choice(fit.steps.spots, len(extra))])
    scene = replace(fit.steps.scene, ids=(*(known[i] for i in kept), *extra))
    return scene, start, {name: column[rows.ravel()] for name, column in tracks.columns.items()}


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
    timed = like is not None and like.clock in ("timestamps", "numbers")
    return Tracks(
        ids=scene.ids,
        animal=np.arange(animals).repeat(fixes),
        time=np.tile(np.arange(fixes) * scene.interval, animals) + (like.time.min() if like and timed else 0),
        xy=path.reshape(-1, 2),
        columns=columns,
        clock=like.clock if like and timed else "numbers",
        arena=scene.arena,
        zones=scene.zones,
        outside=(like.outside if like else None) or (beyond if np.isnan(path).any() else None),
        unit=like.unit if like else UNSTATED_LENGTH,
        time_unit=like.time_unit if like else UNSTATED_TIME,
        projection=like.projection if like else None,
        interval=scene.interval,
    )
