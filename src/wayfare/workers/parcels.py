"""Jobs on their way to another process."""

import io
import pickle
from collections.abc import Callable
from functools import cached_property
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import threadpool_limits


class Parcel:
    """Work that is packed once, and unpacked once in each process that it reaches."""

    def __init__(self, packed: bytes) -> None:
        self.packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return Parcel, (self.packed,)

    def __sizeof__(self) -> int:
        return len(self.packed)

    @cached_property
    def _work(self) -> Callable[[Any], Any]:
        return pickle.loads(self.packed)

    def run(self, item: bytes) -> bytes:
        work, unpacked = self._work, pickle.loads(item)
        with threadpool_limits(1):
            return pack(work(unpacked))


def pack(value: Any) -> bytes:
    _Packer(buffer := io.BytesIO(), pickle.HIGHEST_PROTOCOL).dump(value)
    return buffer.getvalue()


class _Packer(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        """An array keeps its strides, since they set the order of sums, and so a result's last digit."""
        if type(value) is np.ndarray and not value.flags.forc and not value.dtype.hasobject:
            whole = value.base
            if isinstance(whole, np.ndarray) and whole.flags.forc:
                offset = value.ctypes.data - whole.ctypes.data
                return np.ndarray, (value.shape, value.dtype, whole, offset, value.strides)
        return super().reducer_override(value)
