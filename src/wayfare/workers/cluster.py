"""A Dask cluster. Its scheduler places the jobs, and repeats those of a worker that is lost."""

import ctypes
import sys
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from importlib.metadata import version
from threading import Lock
from typing import Any

from wayfare.errors import InputError
from wayfare.workers import LostJobError
from wayfare.workers.parcels import Parcel, pack, unpack

try:
    import dask
    import distributed
except ImportError:
    raise InputError("A cluster needs Dask. Install wayfare with its extra, as in '.[dask]'.") from None

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3


class Cluster:
    def __init__(self, scheduler: Any) -> None:
        # By id: the work or array itself, so that its id is not reused, and what it is on the cluster.
        self._work: dict[int, tuple[Any, Any, list[Any]]] = {}
        self._arrays: dict[int, tuple[Any, Any]] = {}
        self._sending, self._closed = Lock(), False
        with ExitStack() as stack:
            self._client = (
                stack.enter_context(_connect(scheduler)) if isinstance(scheduler, str) else scheduler
            )
            _require_same_version(self._client)
            # Data go in the graph, and are not scattered, so that they outlive any worker.
            stack.enter_context(dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}))
            threads = sum(self._client.nthreads().values())
            self._held = stack.pop_all()
        if not threads:
            print("The cluster has no workers yet. Waiting for them.", file=sys.stderr, flush=True)
        self.width = max(2 * threads, 128)  # with room for the cluster to grow

    def run(self, work: Callable[[Any], Any], item: Any, light: bool) -> Any:
        with self._sending:
            if self._closed:
                raise CancelledError
            _, parcel, bulk = self._work.get(id(work)) or self._send(work)
            held = [self._arrays[id(array)][1] for array in bulk]
            job = self._client.submit(Parcel.run, parcel, pack(item), *held, pure=False)
        try:
            return unpack(job.result(), bulk)
        except distributed.KilledWorker:
            raise LostJobError(
                "Every worker that took this job died, most likely for want of memory. Give them more."
            ) from None
        except distributed.client.FutureCancelledError:
            raise InputError("The scheduler was lost, or it cancelled the job. Run it again.") from None

    def _send(self, work: Any) -> tuple[Any, Any, list[Any]]:
        bulk: list[Any] = []
        parcel = self._client.submit(_received, pack(work, bulk, gather=True), pure=False)
        for array in bulk:
            if id(array) not in self._arrays:
                self._arrays[id(array)] = array, self._client.submit(unpack, pack(array), pure=False)
        return self._work.setdefault(id(work), (work, parcel, bulk))

    def close(self) -> None:
        with self._sending, self._held:
            self._closed = True
            if self._client.status == "running":
                self._client.cancel([sent[1] for sent in (*self._work.values(), *self._arrays.values())])


def _received(packed: bytes) -> Parcel:
    """Dask has glibc give memory back at once, so that each temporary array would need fresh pages."""
    with suppress(AttributeError, OSError, TypeError):
        for option, size in ((_MMAP_THRESHOLD, 32 << 20), (_TRIM_THRESHOLD, 64 << 20)):  # its own ceilings
            ctypes.CDLL(None).mallopt(option, size)
    return Parcel(packed)


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot reach a Dask scheduler at {address!r}: {error}. Give an address like tcp://HOST:8786."
        ) from None


def _require_same_version(client: Any) -> None:
    ours = version("wayfare")
    for address, theirs in client.run(version, "wayfare", on_error="return").items():
        if theirs != ours and not isinstance(theirs, OSError):  # one that has just gone is no matter
            has = f"version {theirs}" if isinstance(theirs, str) else "none"
            raise InputError(f"Every worker needs wayfare {ours}, but the one at {address} has {has}.")
