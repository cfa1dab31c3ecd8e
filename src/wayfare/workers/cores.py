"""This machine's cores.

Kernels release the interpreter lock, so threads share them without copying any data. A light job needs an
interpreter to itself: this one, or a further process, which is started only once the work has proved long.
"""

import pickle
import queue
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from threading import Lock
from typing import Any

import numba

from wayfare.workers.parcels import Parcel, pack

_PATIENCE_SECONDS = 0.5


class Cores:
    def __init__(self, count: int | None) -> None:
        self.width = int(count or numba.config.NUMBA_NUM_THREADS)
        self._long_at = time.monotonic() + _PATIENCE_SECONDS
        self._free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._free.put(None)  # this interpreter
        self._processes: list[Any] = []
        self._changing, self._closed = Lock(), False

    def run(self, work: Callable[[Any], Any], item: Any, light: bool) -> Any:
        if not light:
            return work(item)
        try:
            process = self._free.get(timeout=max(self._long_at - time.monotonic(), 0))
        except queue.Empty:
            self._start_process()
            process = self._free.get()
        try:
            if process:
                with suppress(Exception):  # if the job cannot travel, or fails, it is run here to say why
                    return pickle.loads(process.submit(Parcel(pack(work)).run, pack(item)).result())
            return None if self._closed else work(item)
        finally:
            self._free.put(process)

    def _start_process(self) -> None:
        import loky

        with self._changing, suppress(OSError, AssertionError):  # a daemon may have no children
            if not self._closed and len(self._processes) < min(self.width, loky.cpu_count()) - 1:
                self._processes.append(process := loky.ProcessPoolExecutor(1))
                ready = process.submit(_warm_up)
                ready.add_done_callback(lambda done: None if done.exception() else self._free.put(process))

    def close(self) -> None:
        with self._changing:
            self._closed = True
        for process in self._processes:
            process.shutdown(kill_workers=True)


def _warm_up() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers an interrupt
    import_module("wayfare.api")
