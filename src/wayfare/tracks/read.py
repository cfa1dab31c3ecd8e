"""From files or frames to `Tracks`."""

from typing import Any

import numpy as np
import shapely

from wayfare.arrays import run_bounds
from wayfare.errors import InputError, require_positive
from wayfare.files import files_among
from wayfare.space.arena import Arena
from wayfare.space.polygons import Shapes
from wayfare.space.zones import Zones
from wayfare.tracks import limits
from wayfare.tracks.covariates import covariates
from wayfare.tracks.kept import Kept, too_fast
from wayfare.tracks.merging import merged
from wayfare.tracks.options import Options
from wayfare.tracks.planar import check_planar
from wayfare.tracks.projection import centred_on, project, project_shape
from wayfare.tracks.sources import read_sources
from wayfare.tracks.thinning import on_beat
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME, duration
from wayfare.tracks.tracks import Tracks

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
    max_speed: float | None = None,
    resample: float | str | None = None,
    interval: float | None = None,
    tolerance: float = 0.1,
    max_missed: int = 3,
) -> Tracks:
    """Read fixes from a file, a folder, a data frame, an xarray dataset, or a list of them.

    `id`, `time`, `x` and `y` name columns that are not found by their names. `arena` and `zones` are
    polygons in the file's coordinates, and `outside` is the position that marks an absent animal.
    `unit` and `time_unit` label planar coordinates and a numeric clock.

    `degrees`, `day_first`, `timezone`, `decimal`, `encoding` and `sheet` settle what a file leaves open.
    For video, `part` is the body part, positions scored below `min_confidence` are dropped, `fps` turns
    frames into seconds, `scale` multiplies the coordinates, and `y_down` says that y grows downwards.

    `max_speed` drops fixes that need a higher speed, and `resample` (a number, or text such as "4h") keeps
    one fix per step. A burst is a run of fixes `interval` apart (by default the commonest), within
    `tolerance` of it, with at most `max_missed` missed in a row.
    """
    for name, value in {"scale": scale, "max_speed": max_speed}.items():
        if value is not None:
            require_positive(name, value)
    require_positive("tolerance", tolerance)
    options = Options(
        id=id, time=time, x=x, y=y, outside=outside, unit=unit, time_unit=time_unit, degrees=degrees,
        day_first=day_first, timezone=timezone, decimal=decimal, encoding=encoding, sheet=sheet, part=part,
        min_confidence=min_confidence, fps=fps,
    )  # fmt: skip
    pieces, files, notes = read_sources(source, options)
    fixes, inputs = merged(pieces), files_among(*files, arena, zones)
    del pieces
    if fixes.degrees and (scale or y_down):
        raise InputError("The fixes are in degrees, so --scale and --y-down do not apply.")
    unit = "m" if fixes.degrees else unit or (None if scale else fixes.unit)
    time_unit = "fix" if fixes.clock in ("dates", "rows") else fixes.time_unit or UNSTATED_TIME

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
    if not (fixes.degrees or options.unit or scale) and degrees is None:
        notes += check_planar(kept, fixes)

    projection = None
    if fixes.degrees:
        there = kept.xy if present.all() else kept.xy[present]
        projection = centred_on(there)
        if present.all():
            kept.xy = project(there, projection, in_place=True)
        else:
            kept.xy[present] = project(there, projection)

    def placed(shape: shapely.Geometry) -> shapely.Geometry:
        return (
            project_shape(shape, projection)
            if projection
            else shapely.transform(shape, lambda xy: xy * scale)
        )

    arena, zones = None if arena is None else Arena.read(arena), None if zones is None else Zones.read(zones)
    if projection or scale:
        arena = arena and Arena(placed(arena.polygon))
        zones = zones and Zones(zones.names, tuple(map(placed, zones.shapes)))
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
        y_down=fixes.table.y_down if y_down is None else y_down,
        interval=interval,
        tolerance=tolerance,
        max_missed=max_missed,
        source_format=fixes.table.format,
        source_columns=fixes.roles,
        dropped=dict(+kept.dropped),
        notes=(*notes, *fixes.notes),
        inputs=inputs,
    )
    _check_within_arena(tracks)
    return tracks


def _check_within_arena(tracks: Tracks) -> None:
    if tracks.arena is None:
        return
    moved = np.flatnonzero(tracks.inside & (tracks.distance != 0))
    overshoot = tracks.arena.overshoot(tracks.xy[moved])
    far = moved[overshoot > _WALL_SLACK * tracks.arena.extent]
    if len(far):
        worst = moved[overshoot.argmax()]
        x, y = tracks.xy[worst]
        raise InputError(
            f"{len(far):,} positions are far outside the arena. The farthest is of animal "
            f"{tracks.ids[tracks.animal[worst]]!r} at {x:.8g}, {y:.8g}, which is {overshoot.max():.3g} "
            "beyond the wall. Check that the arena has the fixes' unit and origin, or give --outside if "
            "that position marks an absent animal."
        )
