"""Whether coordinates under planar headings are really degrees."""

import numpy as np

from wayfare.arrays import run_starts
from wayfare.errors import InputError
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.kept import Kept
from wayfare.tracks.projection import out_of_range


def check_planar(kept: Kept, fixes: Fixes) -> list[str]:
    """Refuse dated fixes under x and y that can only be degrees, and remark on those that may be."""
    if fixes.unit or fixes.clock not in ("timestamps", "dates"):
        return []
    present = ~np.isnan(kept.xy[:, 0])
    if out_of_range(kept.xy).any() or np.nanmax(np.abs(kept.xy)) <= 1:
        return []
    animal, time, xy = kept.animal[present], kept.time[present], kept.xy[present]
    starts = run_starts(animal)
    span = (
        np.maximum.reduceat(xy, np.flatnonzero(starts)) - np.minimum.reduceat(xy, np.flatnonzero(starts))
    ).max()
    if not span:
        return []
    steps = np.abs(np.diff(xy, axis=0)).max(axis=1)[~starts[1:]]
    slow = np.diff(time)[~starts[1:]].mean() >= 60
    if span < 0.5 or (slow and np.quantile(steps[steps > 0], 0.9) < 0.1):
        raise InputError(
            f"The x and y of these dated fixes, such as {xy[0, 0]:.8g}, {xy[0, 1]:.8g}, look like degrees "
            "of longitude and latitude. Say which they are with --degrees or --planar."
        )
    return ["x and y are taken as planar. If they are longitude and latitude, give --degrees."] * bool(slow)
