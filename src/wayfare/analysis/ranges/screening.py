"""Fixes that no range can be fitted to, and single fixes that would swamp one."""

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Mask

FEWEST_FIXES = 5

_THINNEST = 1e-3  # width over length; anything thinner is a line
_SPIKE = 5  # in radii that hold 95% of the fixes


def flaw(xy: Array) -> str | None:
    """Why these fixes have no area, if they have none."""
    places = len(pd.unique(xy @ [1, 1j]))
    if places == 1:
        return "Every fix is at the same place."
    if places < FEWEST_FIXES:
        return f"Its fixes are at only {places} places, and a range needs at least {FEWEST_FIXES}."
    width, length = np.linalg.svd(xy - xy.mean(axis=0), compute_uv=False)[::-1]
    return "Its fixes lie on a line, which has no area." if width < _THINNEST * length else None


def spikes(xy: Array) -> Mask:
    """Lone fixes far beyond the range, whose neighbours in time are not."""
    distance = np.hypot(*(xy - np.median(xy, axis=0)).T)
    limit = _SPIKE * np.quantile(distance, 0.95, method="higher")
    near = np.pad(distance <= limit / 2, 1, constant_values=True)
    return (distance > limit) & near[:-2] & near[2:] & (limit > 0)
