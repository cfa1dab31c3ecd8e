"""This machine's cores.

Kernels release the interpreter lock, so threads share them without copying any data. A light job needs an
interpreter to itself: this one, or a further process, which is started only once the work has proved long.
"""

import os
import queue
import signal
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from contextvars import ContextVar
from importlib import import_module
from threading import Lock, Thread
from typing import Any

import numba

from wayfare.workers.parcels import Parcel, pack, unpack

_PATIENCE_SECONDS = 0.5
_RUNNING_ON: ContextVar[Any] = ContextVar("cores", default=None)


class Cores:
    def __init__(self, count: int | None) -> None:
        self.width = int(count or numba.config.NUMBA_NUM_THREADS)
        self._long_at = time.monotonic() + _PATIENCE_SECONDS
        self._free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._free.put(None)  # this interpreter
        self._processes: list[Any] = []
        self._changing, self._closed, self._outer = Lock(), False, _RUNNING_ON.get()

    def _run_here(self, work: Callable[[Any], Any], item: Any) -> Any:
        """A job with jobs of its own, such as a file of a batch, stops between them once it is not wanted."""
        if self._closed or (self._outer and self._outer._closed):
            raise CancelledError
        _RUNNING_ON.set(self)
        return work(item)

    def run(self, work: Callable[[Any], Any], item: Any, light: bool) -> Any:
        if not light:
            return self._run_here(work, item)
        try:
            process = self._free.get(timeout=max(self._long_at - time.monotonic(), 0))
        except queue.Empty:
            self._start_process()
            process = self._free.get()
        try:
            if process:
                with suppress(Exception):  # if the job cannot travel, or fails, it is run here to say why
                    return unpack(process.submit(Parcel(pack(work)).run, pack(item)).result())
            return self._run_here(work, item)
        finally:
            self._free.put(process)

    def _start_process(self) -> None:
        import loky

        with self._changing, suppress(OSError, AssertionError):  # a daemon may have no children
            if not self._closed and len(self._processes) < min(self.width, loky.cpu_count()) - 1:
                self._processes.append(process := loky.ProcessPoolExecutor(1))
                ready = process.submit(_warm_up, os.getpid())
                ready.add_done_callback(lambda done: None if done.exception() else self._free.put(process))

    def close(self) -> None:
        with self._changing:
            self._closed = True
        for process in self._processes:
            process.shutdown(kill_workers=True)


def _warm_up(parent: int) -> None:
    def follow() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers an interrupt
    Thread(target=follow, daemon=True).start()  # a parent that is killed cannot end this process
    import_module("wayfare.api")
