"""Sharing the blocks of a long column among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import pyarrow as pa

Block = TypeVar("Block")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    workers = min(pa.cpu_count(), len(blocks) // 2, 8)
    if workers < 2:
        return list(map(work, blocks))
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(work, blocks))
