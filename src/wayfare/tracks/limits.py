"""How much a data set may hold. Each is checked before the memory for it is taken."""

from wayfare.errors import InputError

ROWS = 100_000_000
COLUMNS = 20_000
CELLS = 2_000_000_000
SHEET_CELLS = 50_000_000
ANIMALS = 100_000
LINE_BYTES = 4_000_000
UNPACKED_BYTES = 4_000_000_000
_SQUEEZE, _SMALL_BYTES = 200, 250_000_000  # tracks pack to a fifth or a thirtieth, never to a two-hundredth


def check(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(f"The data exceed the limit of {limit:,} {what}. Read a part at a time.")


def check_shape(rows: int, columns: int) -> None:
    check(columns, COLUMNS, "columns")
    check(rows, ROWS, "rows")
    check(rows * columns, CELLS, "cells")


def check_unpacked(size: int, packed: int | None = None) -> None:
    """`packed` is the size on disk, for formats that have no reason to be mostly padding."""
    check(size, UNPACKED_BYTES, "bytes of unpacked size")
    if packed is not None and size > max(_SMALL_BYTES, _SQUEEZE * packed):
        raise InputError(
            f"The data exceed the limit on unpacked size of {_SQUEEZE} times the packed size. "
            "If they are real, save them without compression."
        )
