"""The seam through which independent jobs share the cores."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import numba
from threadpoolctl import threadpool_limits


@contextmanager
def pool(workers: int | None = None) -> Iterator[Executor]:
    """Threads, since kernels release the interpreter lock. An interrupt drops the jobs still waiting."""
    executor = ThreadPoolExecutor(workers or numba.config.NUMBA_NUM_THREADS)
    try:
        with threadpool_limits(1):
            yield executor
    finally:
        executor.shutdown(cancel_futures=True)
