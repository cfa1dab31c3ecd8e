"""The one seam through which independent jobs share the cores, or a Dask cluster.

A job is `work(item)`. It may run elsewhere, on copies, and more than once, so it returns all that it makes.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from threadpoolctl import threadpool_limits

from wayfare.errors import InputError, require_count

Item = TypeVar("Item")
Result = TypeVar("Result")
Workers = Any  # a number of cores, a Dask client or its scheduler's address, or None for every core
LIGHT_FIXES = 100_000  # a job on fewer is light


class LostJobError(InputError):
    """One job cannot be finished, though the others may be."""


class Site(Protocol):
    """Where jobs run."""

    width: int  # how many at once

    def run(self, work: Callable[[Item], Result], item: Item, light: bool) -> Result: ...

    def close(self) -> None: ...


class Pool:
    """A `light` job has little data, so that its time goes to Python and threads cannot share it."""

    def __init__(self, site: Site, threads: ThreadPoolExecutor) -> None:
        self._site, self._threads, self.width = site, threads, site.width

    def map(
        self, work: Callable[[Item], Result], items: Iterable[Item], *, light: bool = False
    ) -> Iterator[Result]:
        """The results in order. Keep large data in `work`, which a cluster is sent only once."""
        return self._threads.map(partial(self._site.run, work, light=light), items)

    def run(self, work: Callable[[Item], Result], item: Item, *, light: bool = False) -> Result:
        return next(self.map(work, [item], light=light))


@contextmanager
def pool(workers: Workers = None) -> Iterator[Pool]:
    """An error or an interrupt drops the jobs that are still waiting. A pool that is given is shared."""
    if isinstance(workers, Pool):
        yield workers
        return
    site = _site(workers)
    threads = ThreadPoolExecutor(site.width)
    with threadpool_limits(1), threads, closing(site):
        try:
            yield Pool(site, threads)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _site(workers: Workers) -> Site:
    if isinstance(workers, str) or hasattr(workers, "scheduler_info"):
        from wayfare.workers.cluster import Cluster

        return Cluster(workers)
    from wayfare.workers.cores import Cores

    if workers is not None:
        require_count("workers", workers, 1)
    return Cores(workers)


def side_by_side(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
) -> Iterator[Result]:
    """Start at once on this process's threads, by default one each: for work that waits or shares memory."""
    items = list(items)
    executor = ThreadPoolExecutor(threads or len(items) or 1)
    try:
        return executor.map(work, items)
    finally:
        executor.shutdown(wait=False)
