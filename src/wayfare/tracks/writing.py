"""CSV files in which a spreadsheet runs none of the users' text."""

import re
from typing import Any

import pandas as pd

from wayfare.files import PathLike, replacing

_FORMULA = r"'*[=+\-@\t\r]"
ESCAPED = f"^'({_FORMULA})"


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write all or nothing, without the index. Text that looks like a formula gets a leading apostrophe."""
    frame = frame.rename(columns=_inert)
    for i, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            frame.isetitem(i, frame.iloc[:, i].map(_inert))
    with replacing(path) as draft:
        frame.to_csv(draft, index=False)


def _inert(text: Any) -> Any:
    return f"'{text}" if isinstance(text, str) and re.match(_FORMULA, text) else text


def unescaped(text: str) -> str:
    return re.sub(ESCAPED, r"\1", text)
