"""Plain text in paragraphs and columns."""

import math
import textwrap
from collections.abc import Mapping

from wayfare.report.words import printable, tallied


def lines(*lines: str) -> str:
    """Users' text, such as an ID, cannot send control codes to the terminal."""
    return printable("\n".join(lines))


def paragraph(text: str) -> str:
    return textwrap.fill(text, 110, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def aligned(rows: list[list[str]], left: set[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (
        [(c.ljust if i in left else c.rjust)(w) for i, (c, w) in enumerate(zip(row, widths, strict=True))]
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in cells)


def number(value: float, sd: float) -> str:
    """To the second digit of the standard deviation."""
    place = math.floor(math.log10(sd)) - 1 if 0 < sd < math.inf else -3
    return f"{value:.{max(-place, 0)}f}" if -8 <= place <= 6 else f"{value:.4g}"


def dropped(counts: Mapping[str, int]) -> str:
    return tallied(counts) or "none"
