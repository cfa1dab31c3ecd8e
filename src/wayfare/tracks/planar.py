"""Whether coordinates under planar headings are really degrees."""

import numpy as np

from wayfare.arrays import Array, Index, run_starts
from wayfare.errors import InputError
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.kept import Kept
from wayfare.tracks.names import on_grid, unit_in
from wayfare.tracks.projection import out_of_range


def degrees_under_grid_headings(fixes: Fixes) -> bool:
    """Whether dated eastings and northings are degrees, since no grid has such small numbers and steps."""
    if not (_unstated(fixes) and on_grid(fixes.roles["x"]) and _dated(fixes)):
        return False
    rows = np.flatnonzero(fixes.kept & fixes.xy.any(axis=1) & ~np.isnan(fixes.xy[:, 0]))
    if not len(rows) or not _in_range(fixes.xy[rows]):
        return False
    rows = rows[np.lexsort((fixes.time[rows], fixes.animal[rows]))]
    xy = fixes.xy[rows]
    fine = (np.abs(xy - xy.round(3)) > 1e-9).mean() > 0.5  # nobody maps an enclosure to under a millimetre
    return bool(fine) and _move_like_degrees(fixes.animal[rows], fixes.time[rows], xy, True)


def check_planar(kept: Kept, fixes: Fixes) -> list[str]:
    """Refuse fixes under planar headings that move like degrees, and remark on those that may be."""
    if not _unstated(fixes) or not _in_range(kept.xy[:: len(kept.xy) // 1000 + 1]):
        return []
    # On a numeric clock, short steps far from the origin are as likely those of a laboratory or a simulation.
    mapped = fixes.clock == "rows" and (on_grid(fixes.roles["x"]) or _far_from_origin(kept.xy))
    if not (_dated(fixes) or mapped):
        return []
    present = ~np.isnan(kept.xy[:, 0])
    animal, time, xy = kept.animal[present], kept.time[present], kept.xy[present]
    if _move_like_degrees(animal, time, xy, _dated(fixes)):
        raise InputError(
            f"The x and y of these fixes, such as {xy[0, 0]:.8g}, {xy[0, 1]:.8g}, look like degrees "
            "of longitude and latitude. Say which they are with --degrees or --planar."
        )
    if _dated(fixes) and _slow(animal, time):
        return ["x and y are taken as planar. If they are longitude and latitude, give --degrees."]
    return []


def _unstated(fixes: Fixes) -> bool:
    return not (fixes.degrees or fixes.table.unit or fixes.table.crs or unit_in(fixes.roles["x"]))


def _dated(fixes: Fixes) -> bool:
    return fixes.clock in ("timestamps", "dates")


def _in_range(xy: Array) -> bool:
    """Either way round, as x is sometimes the latitude."""
    return not (out_of_range(xy).any() and out_of_range(xy[:, ::-1]).any()) and bool((np.abs(xy) > 1).any())


def _far_from_origin(xy: Array) -> bool:
    """An arena's origin is near it."""
    extent = (np.nanmax(xy, axis=0) - np.nanmin(xy, axis=0)).max()
    return len(xy) >= 10 and bool(np.nanmax(np.abs(xy)) > 10 * max(extent, 1))


def _slow(animal: Index, time: Array) -> bool:
    gaps = np.diff(time)[~run_starts(animal)[1:]]
    return bool(len(gaps) and gaps.mean() >= 60)


def _move_like_degrees(animal: Index, time: Array, xy: Array, dated: bool) -> bool:
    starts = run_starts(animal)
    first = np.flatnonzero(starts)
    span = (np.maximum.reduceat(xy, first) - np.minimum.reduceat(xy, first)).max()
    if not span:
        return False
    steps = np.abs(np.diff(xy, axis=0)).max(axis=1)[~starts[1:]]
    short = np.quantile(steps[steps > 0], 0.9) < 0.1
    return bool(span < 0.5 or (short and _slow(animal, time)) if dated else short)
