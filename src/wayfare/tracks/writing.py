"""CSV files in which a spreadsheet runs none of the users' text."""

import re
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pandas.io.common import get_handle

from wayfare.files import PathLike, replacing

_FORMULA = r"'*[=+\-@\t\r]"
ESCAPED = f"^'({_FORMULA})"


def write_csv(frame: pd.DataFrame, path: PathLike) -> None:
    """Write all or nothing, without the index. Text that looks like a formula gets a leading apostrophe."""
    columns = [_plain(frame.iloc[:, i]) for i in range(frame.shape[1])]
    texts = (own for own in columns if not (pa.types.is_floating(own.type) or pa.types.is_integer(own.type)))
    quoted = any(pc.any(pc.match_substring_regex(pc.unique(own), '[,"\r\n]')).as_py() for own in texts)
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if quoted else "none")
    with replacing(path) as draft, get_handle(draft, "wb", compression="infer", is_text=False) as file:
        file.handle.write(frame[:0].rename(columns=_inert).to_csv(index=False, lineterminator="\n").encode())
        pyarrow.csv.write_csv(pa.table(columns, list(map(str, range(len(columns))))), file.handle, options)


def _plain(column: pd.Series) -> Any:
    """Numbers are left to Arrow, which writes them far faster. Each other value is turned into text once."""
    if column.dtype.kind in "iuf":
        return pa.array(column)
    codes, distinct = column.factorize()
    texts = distinct.astype(str) if column.dtype.kind == "M" else [str(_inert(value)) for value in distinct]
    return pa.array(list(texts), pa.large_string()).take(pa.array(codes, mask=codes < 0))


def _inert(text: Any) -> Any:
    return f"'{text}" if isinstance(text, str) and re.match(_FORMULA, text) else text


def unescaped(text: str) -> str:
    return re.sub(ESCAPED, r"\1", text)
