"""Sharing the blocks of a long column among the cores."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import pyarrow as pa

from wayfare.workers import side_by_side

Block = TypeVar("Block")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    threads = min(pa.cpu_count(), len(blocks) // 2, 8)
    return list(side_by_side(work, blocks, threads) if threads > 1 else map(work, blocks))
