"""Jobs on their way to another process."""

import io
import pickle
from collections.abc import Callable, Sequence
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits

_BULKY_BYTES = 200_000


class Parcel:
    """Work that is packed once, and unpacked once in each process that it reaches.

    Its bulky arrays travel apart, so that other work can share them, and results need not bring them back.
    """

    def __init__(self, packed: bytes) -> None:
        self.packed = packed
        self._opened: tuple[Callable[[Any], Any], Sequence[np.ndarray]] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)

    def run(self, item: bytes, *bulk: np.ndarray) -> bytes:
        work, known = self._opened = self._opened or (unpack(self.packed, bulk), bulk)
        unpacked = unpack(item)
        with threadpool_limits(1):
            return pack(work(unpacked), list(known))


def pack(value: Any, bulk: list[np.ndarray] | None = None, *, gather: bool = False) -> bytes:
    """Arrays in `bulk` are left out. With `gather`, so are all other bulky ones, which are added to it."""
    while True:
        try:
            _Packer(buffer := io.BytesIO(), [] if bulk is None else bulk, gather).dump(value)
        except RuntimeError as error:
            if "changed size" not in str(error):  # as when another thread has just filled a cache
                raise
        else:
            return buffer.getvalue()


def unpack(packed: bytes, bulk: Sequence[np.ndarray] = ()) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, place: int) -> np.ndarray:
            return bulk[place]

    return Unpacker(io.BytesIO(packed)).load()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, bulk: list[np.ndarray], gather: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self._bulk, self._gather, self._places = bulk, gather, {id(own): i for i, own in enumerate(bulk)}

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is not np.ndarray:
            return None
        bulky = value.nbytes > _BULKY_BYTES and value.flags.forc and not value.dtype.hasobject
        if self._gather and bulky and self._places.setdefault(id(value), len(self._bulk)) == len(self._bulk):
            self._bulk.append(value)
        return self._places.get(id(value))

    def reducer_override(self, value: Any) -> Any:
        """An array keeps its strides, since they set the order of sums, and so a result's last digit."""
        if type(value) is np.ndarray and not value.flags.forc and not value.dtype.hasobject:
            whole = value.base
            if isinstance(whole, np.ndarray) and whole.flags.forc:
                offset = value.ctypes.data - whole.ctypes.data
                return np.ndarray, (value.shape, value.dtype, whole, offset, value.strides)
        return super().reducer_override(value)
