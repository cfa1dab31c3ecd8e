"""From a column's cells to text, IDs and flags."""

import unicodedata

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wayfare.arrays import Index, Mask
from wayfare.tracks.writing import unescaped

MISSING = [
    "",
    "NA",
    "N/A",
    "n/a",
    "na",
    "NaN",
    "nan",
    "NAN",
    "NULL",
    "null",
    "None",
    "#N/A",
    "<NA>",
    "NaT",
    "-",
    "?",
]
_TEXT = pd.StringDtype("pyarrow", np.nan)
_TRUE, _FALSE = (
    ["true", "t", "yes", "y", "1", "1.0", "wahr", "vrai"],
    ["false", "f", "no", "n", "0", "0.0", "falsch", "faux"],
)


def arrow(column: pd.Series) -> pa.ChunkedArray:
    """The column's text, without a copy if it is text already."""
    cells = column.array if column.dtype == _TEXT else column.astype(_TEXT).array
    text = pa.array(cells, pa.large_string(), from_pandas=True)
    return text if isinstance(text, pa.ChunkedArray) else pa.chunked_array([text])


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with missing cells as NaN."""
    text = column.astype("str").str.strip()
    return text.mask(text.isin(MISSING))


def filled_cells(column: pd.Series, size: int = 1000) -> list[str]:
    """Filled cells from all along the column, as trimmed text. There are none only if the column is empty."""

    def spread(cells: pd.Series) -> list[str]:
        starts = np.linspace(0, len(cells) - size // 10, 10, dtype=int).tolist() if len(cells) > size else []
        if starts and not isinstance(cells.dtype, pd.StringDtype):
            cells, starts = cells.iloc[np.add.outer(starts, np.arange(size // 10)).ravel()], []
        text = arrow(cells)  # picking rows would first join the column's chunks
        runs = [text.slice(start, size // 10) for start in starts] or [text]
        trimmed = (cell.strip() for run in runs for cell in run.to_pylist() if cell)
        return [cell for cell in trimmed if cell not in MISSING]

    some = spread(column)
    if len(some) >= size / 10 or len(column) <= size:
        return some
    return spread(as_text(column.dropna()).dropna())


def sample(column: pd.Series, size: int = 1000) -> pd.Series:
    return pd.Series(filled_cells(column, size), dtype="str", name=column.name)


def mostly(cells: pd.Series, pattern: str) -> bool:
    return bool(len(cells) and cells.str.fullmatch(pattern).mean() > 0.5)


def extract(text: pd.Series, pattern: str) -> pd.DataFrame:
    """The named groups of a pattern: empty where a group is unused, and NaN where the text does not match."""
    found = pc.extract_regex(arrow(text), f"(?i)^{pattern}$")
    groups = {group.name: pc.struct_field(found, group.name) for group in found.type}
    return pa.table(groups).to_pandas().set_axis(text.index)


def distinct(column: pd.Series) -> tuple[Index, pd.Series]:
    """Each cell's place among the column's distinct values, and those values, to be read once each."""
    code, values = pd.factorize(column, use_na_sentinel=False)
    return code, pd.Series(values, name=column.name)


def says(column: pd.Series, answer: bool) -> Mask:
    code, values = distinct(column)
    return as_text(values).str.lower().isin(_TRUE if answer else _FALSE).to_numpy()[code]


def as_ids(column: pd.Series) -> tuple[list[str], Index]:
    """The sorted IDs, and each row's place among them: -1 for a blank."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        code, values = column.cat.codes.to_numpy(), column.cat.categories
    else:
        code, values = pd.factorize(column)
    texts = [
        f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
        for value in values.tolist()
    ]
    texts = [unescaped(unicodedata.normalize("NFC", text.replace("\0", "").strip())) for text in texts]
    ids = sorted(set(texts) - {"", "N/A", "#N/A"})
    return ids, np.append(pd.Index(ids, object).get_indexer(texts), -1)[code]
