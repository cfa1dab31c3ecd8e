"""From files or frames to `Tracks`."""

from dataclasses import replace
from typing import Any

import numpy as np
import shapely

from wayfare.arrays import run_bounds
from wayfare.errors import InputError, require_positive
from wayfare.files import files_among
from wayfare.space.arena import Arena
from wayfare.space.polygons import Features, Shapes, read_polygons, with_side_files
from wayfare.space.zones import Zones
from wayfare.tracks import limits
from wayfare.tracks.covariates import covariates
from wayfare.tracks.deployments import between, deployed, read_deployments
from wayfare.tracks.kept import Kept, too_fast
from wayfare.tracks.merging import merged
from wayfare.tracks.options import Options
from wayfare.tracks.placing import placed
from wayfare.tracks.planar import check_planar
from wayfare.tracks.projection import centred_on, known_crs, project
from wayfare.tracks.sources import read_sources
from wayfare.tracks.stated_crs import in_crs
from wayfare.tracks.thinning import on_beat
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME, duration

_WALL_SLACK = 0.02  # of the arena's diagonal: how far tracking error may carry a fix through a wall


def read(
    source: Any,
    *,
    id: str | None = None,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    arena: Shapes | Arena | None = None,
    zones: Shapes | Zones | None = None,
    outside: tuple[float, float] | None = None,
    crs: str | int | None = None,
    unit: str | None = None,
    time_unit: str | None = None,
    degrees: bool | None = None,
    day_first: bool | None = None,
    timezone: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    part: str | None = None,
    min_confidence: float | None = None,
    fps: float | None = None,
    scale: float | None = None,
    y_down: bool | None = None,
    start: Any = None,
    end: Any = None,
    deployments: Any = None,
    keep_suspect: bool = False,
    max_speed: float | None = None,
    resample: float | str | None = None,
    interval: float | str | None = None,
    tolerance: float = 0.1,
    max_missed: int = 3,
) -> Tracks:
    """Read fixes from a file, a folder, a data frame, an xarray dataset, or a list of them.

    `id`, `time`, `x` and `y` name columns that are not found by their names. `crs`, such as "EPSG:26915", is
    that of x and y. `arena` and `zones` are polygons, which are brought to it, and `outside` is the position
    that marks an absent animal. `unit` and `time_unit` label planar coordinates and a numeric clock.

    `start` and `end` cut all tracks by date, and `deployments`, a file or data frame with id, start and end,
    cuts each animal's. Analyses leave out the fixes in `Tracks.left_out`, unless `keep_suspect`.

    `degrees`, `day_first`, `timezone`, `decimal`, `encoding` and `sheet` settle what a file leaves open.
    For video, `part` is the body part, positions scored below `min_confidence` are dropped, `fps` turns
    frames into seconds, `scale` multiplies the coordinates, and `y_down` says that y grows downwards.

    `max_speed` drops fixes that need a higher speed, and `resample` (a number, or text such as "4h") keeps
    one fix per step. A burst is a run of fixes `interval` apart (given likewise; by default the commonest),
    within `tolerance` of it, with at most `max_missed` missed in a row.
    """
    for name, value in {"scale": scale, "max_speed": max_speed}.items():
        if value is not None:
            require_positive(name, value)
    require_positive("tolerance", tolerance)
    if crs is not None and degrees is None and known_crs(crs, "--crs").is_geographic:
        degrees = True
    options = Options(
        id=id, time=time, x=x, y=y, outside=outside, unit=unit, time_unit=time_unit, degrees=degrees,
        day_first=day_first, timezone=timezone, decimal=decimal, encoding=encoding, sheet=sheet, part=part,
        min_confidence=min_confidence, fps=fps,
    )  # fmt: skip
    pieces, files, notes = read_sources(source, options)
    fixes, inputs = (
        merged(pieces),
        files_among(*files, deployments, *with_side_files(arena), *with_side_files(zones)),
    )
    del pieces
    if crs is not None:
        fixes = in_crs(fixes, crs, unit)
    if (fixes.degrees or fixes.table.crs) and (scale or y_down):
        raise InputError("The fixes are in degrees or on a map grid, so --scale and --y-down do not apply.")
    if start is not None or end is not None:
        fixes = between(fixes, start, end, options)
    if deployments is not None:
        fixes = deployed(fixes, read_deployments(deployments, encoding), options)
    unit = "m" if fixes.degrees or fixes.table.crs else unit or (None if scale else fixes.unit)
    time_unit = "fix" if fixes.clock in ("dates", "rows") else fixes.time_unit or UNSTATED_TIME

    if interval is not None:
        interval = duration(interval, time_unit, "interval")

    kept = Kept.sorted(fixes)
    if scale:
        kept.xy *= scale
    if max_speed:
        kept.drop("too fast", too_fast(kept, fixes, max_speed))
    if resample is not None:
        if fixes.clock == "dates":
            raise InputError("Dates without times cannot be resampled.")
        step = duration(resample, time_unit, "resample")
        kept.drop("resampled", ~on_beat(kept.animal, kept.time, step, tolerance))
        interval = interval or step
    present = ~np.isnan(kept.xy[:, 0])
    if not present.any():
        raise InputError("Every fix is the outside marker.")
    if not (fixes.degrees or crs or options.unit or scale) and degrees is None:
        notes += check_planar(kept, fixes)

    projection = None
    if fixes.degrees:
        there = kept.xy if present.all() else kept.xy[present]
        projection = centred_on(there)
        if present.all():
            kept.xy = project(there, projection, in_place=True)
        else:
            kept.xy[present] = project(there, projection)

    grid = fixes.table.crs
    if arena is not None or zones is not None:
        there = kept.xy[present]
        around = shapely.box(*np.quantile(there[:: len(there) // 10_000 + 1], [0.01, 0.99], axis=0).ravel())

        def with_the_fixes(source: Shapes, what: str) -> Features:
            features = read_polygons(source, what)
            if scale:
                return replace(
                    features, shapes=tuple(shapely.transform(features.shapes, lambda xy: xy * scale))
                )
            return placed(features, projection or grid, grid, around)

        arena = None if arena is None else Arena.read(with_the_fixes(_as_given(arena), "arena"))
        zones = None if zones is None else Zones.read(with_the_fixes(_as_given(zones), "zones"))
    bounds = run_bounds(kept.animal)
    limits.check(len(bounds) - 1, limits.ANIMALS, "animals")
    ids = fixes.ids or ["1"]
    tracks = Tracks(
        ids=tuple(ids[i] for i in kept.animal[bounds[:-1]]),
        animal=kept.animal if len(bounds) > len(ids) else np.arange(len(bounds) - 1).repeat(np.diff(bounds)),
        time=np.require(kept.time, requirements="W"),
        xy=kept.xy,
        columns=covariates(fixes, kept.order),
        clock=fixes.clock,
        arena=arena,
        zones=zones,
        outside=None
        if outside is None
        else (float(outside[0] * (scale or 1)), float(outside[1] * (scale or 1))),
        unit=unit or UNSTATED_LENGTH,
        time_unit=time_unit,
        projection=projection,
        grid=grid,
        y_down=fixes.table.y_down if y_down is None else y_down,
        interval=interval,
        tolerance=tolerance,
        max_missed=max_missed,
        keep_suspect=keep_suspect,
        source_format=fixes.table.format,
        source_columns=fixes.roles,
        dropped=dict(+kept.dropped),
        notes=(*notes, *fixes.notes),
        inputs=inputs,
    )
    _check_within_arena(tracks)
    return tracks


def _as_given(source: Shapes | Arena | Zones) -> Shapes:
    if isinstance(source, Zones):
        return Features(source.names, source.shapes)
    return source.polygon if isinstance(source, Arena) else source


def _check_within_arena(tracks: Tracks) -> None:
    if tracks.arena is None:
        return
    moved = np.flatnonzero(tracks.inside & (tracks.distance != 0))
    overshoot = tracks.arena.overshoot(tracks.xy[moved])
    far = moved[overshoot > _WALL_SLACK * tracks.arena.extent]
    if len(far) and tracks.used is not tracks:  # a wild fix is no fault of the arena
        _check_within_arena(tracks.used)
    elif len(far):
        worst = moved[overshoot.argmax()]
        x, y = tracks.xy[worst]
        raise InputError(
            f"{len(far):,} positions are far outside the arena. The farthest is of animal "
            f"{tracks.ids[tracks.animal[worst]]!r} at {x:.8g}, {y:.8g}, which is {overshoot.max():.3g} "
            "beyond the wall. Check that the arena has the fixes' unit and origin, or give --outside if "
            "that position marks an absent animal."
        )
