"""Reading HDF5 within the limits, and nothing from outside the file."""

from typing import Any

import numpy as np

from wayfare.errors import InputError
from wayfare.tracks import limits


def check_self_contained(file: Any) -> None:
    import h5py

    def leads_out(name: str, link: Any) -> bool | None:
        item = file[name] if isinstance(link, h5py.HardLink) else None
        stored_elsewhere = isinstance(item, h5py.Dataset) and (item.external or item.is_virtual)
        return True if isinstance(link, h5py.ExternalLink) or stored_elsewhere else None

    if file.visititems_links(leads_out):
        raise InputError("The HDF5 file refers to other files, which are not followed. Save it as one file.")


def array(dataset: Any) -> np.ndarray:
    limits.check_unpacked(dataset.size * max(dataset.dtype.itemsize, 8))
    return dataset[()]


def text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def names(dataset: Any) -> list[str]:
    limits.check(dataset.size or 0, limits.ANIMALS, "animals or body parts")
    return [text(name) for name in array(dataset).ravel()] if dataset.size else []
