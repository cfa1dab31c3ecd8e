"""NumPy's .npy files of plain numbers."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from wayfare.tracks import limits
from wayfare.tracks.formats.poses import from_arrays
from wayfare.tracks.table import NoFixes, Table, headings


def read(path: Path) -> Table:
    """A table with or without names; or positions by frame, animal and perhaps body part."""
    try:
        array = np.load(path, mmap_mode="r", allow_pickle=False)
    except ValueError as error:
        raise NoFixes(
            f"{path} is cut short, or holds a pickle, which can run code. Use the tracker's .h5 or .csv."
        ) from error
    limits.check_unpacked(array.size * max(array.itemsize, 8))
    if array.dtype.names and array.ndim == 1:
        return Table(pd.DataFrame({name: array[name].tolist() for name in array.dtype.names}))
    if array.dtype.kind in "fiu" and array.ndim == 2:
        array = array.T if len(array) == 2 < array.shape[1] else array
        limits.check_shape(*array.shape)
        frame = pd.DataFrame(np.array(array, float), columns=headings([""] * array.shape[1]))
        return Table(frame, headless=True)
    if array.dtype.kind in "fiu" and array.ndim in (3, 4) and array.shape[-1] == 2 and array.size:
        return _from_positions(np.array(array if array.ndim == 4 else array[:, :, None], float))
    raise NoFixes(
        f"The array of {array.dtype} has the shape {array.shape}. Save numbers by row and column, "
        "or by frame, animal and xy."
    )


def _from_positions(position: np.ndarray) -> Table:
    """Of the first two axes, frames are the one along which positions change less."""
    if _step(position.swapaxes(0, 1)) < _step(position):
        position = position.swapaxes(0, 1)
    animals, parts = ([str(i + 1) for i in range(count)] for count in position.shape[1:3])
    return replace(from_arrays("NumPy", position, None, animals, parts), unit=None, y_down=False)


def _step(position: np.ndarray) -> float:
    some = position[:1000, :1000, 0]
    steps = np.abs(np.diff(np.where(np.isfinite(some), some, np.nan), axis=0)).sum(axis=-1)
    return float(np.nanmedian(steps)) if np.isfinite(steps).any() else np.inf
