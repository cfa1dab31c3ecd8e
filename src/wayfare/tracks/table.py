"""From a delimited text file to a table, and from its cells to numbers."""

import csv
import gzip
import re
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.files import PathLike
from wayfare.tracks.columns import find_roles, plain, role_of

MISSING = ["", "NA", "N/A", "n/a", "na", "NaN", "nan", "NULL", "null", "None", "#N/A", "-", "?"]
_SEPARATORS = ",;\t|"
_HEAD_LINES = 200


def read_table(path: PathLike, named: Mapping[str, str | None]) -> tuple[pd.DataFrame, dict[str, str]]:
    """The table, indexed by line number, and its columns' roles. IDs stay text."""
    opener: Callable[[], Any] = partial(
        gzip.open if Path(path).suffix.lower() == ".gz" else open, path, "rt", encoding="utf-8-sig"
    )
    try:
        with opener() as text:
            head = list(islice(text, _HEAD_LINES))
        if not any(line.strip() for line in head):
            raise InputError(f"{path} is empty.")
        above, separator, header = _find_header(head, named)
        roles = find_roles(header, named)
        texts = [roles["id"]] if "id" in roles else []
        names = [
            name if name and name not in header[:i] else f"column {i + 1}" for i, name in enumerate(header)
        ]
        with opener() as text:
            for _ in range(above + 1):
                next(text)
            table = pd.read_csv(
                text,
                sep=separator,
                names=[*names, ""],  # the spare column catches rows with a cell too many
                index_col=False,
                dtype=dict.fromkeys(texts, object),
                keep_default_na=False,
                na_values={name: [""] if name in texts else MISSING for name in [*names, ""]},
                skipinitialspace=True,
                skip_blank_lines=False,
                low_memory=False,
            )
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from error
    except (OSError, EOFError, zlib.error, csv.Error, pd.errors.ParserError) as error:
        cause = getattr(error, "strerror", None) or str(error).strip()
        raise InputError(f"Cannot read {path}: {cause}.") from error
    table.index += above + 2
    if (spilled := table.pop("").dropna()).size:
        raise InputError(f"Line {spilled.index[0]} of {path} has more cells than the header's {len(header)}.")
    return table.dropna(how="all"), roles


def _find_header(head: list[str], named: Mapping[str, str | None]) -> tuple[int, str, list[str]]:
    """The first line, split by whichever separator, that names the most known columns."""
    wanted = {plain(name) for name in named.values() if name}
    best, most = (0, ",", head[0].strip().split(",")), 0
    for above, line in enumerate(head):
        for separator in _SEPARATORS:
            cells = [
                cell.strip()
                for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            ]
            known = (
                sum(plain(cell) in wanted or role_of(cell) is not None for cell in cells) if cells[1:] else 0
            )
            if known > most:
                best, most = (above, separator, cells), known
        if most >= 3:
            break
    return best


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with missing cells as NaN."""
    text = column.astype("str").str.strip()
    return text.mask(text.isin(MISSING))


def as_numbers(column: pd.Series) -> Array:
    """Numbers written with a decimal point or comma. Other cells become NaN."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    text = as_text(column).str.replace("−", "-").str.replace(r"(?<=\d)[\s'](?=\d{3}\b)", "", regex=True)
    with_comma = text[text.str.fullmatch(r"[-+]?[\d.]*,[\d.,]+([eE][-+]?\d+)?")]
    if with_comma.size:
        grouped = with_comma.str.fullmatch(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?")
        if not grouped.all():
            both = text.str.contains(",") | text.str.fullmatch(r"[-+]?\d+(\.\d{3}){2,}")
            text = text.mask(both, text.str.replace(".", "").str.replace(",", "."))
        elif any(re.search(r"\.|,.*,", cell) for cell in with_comma):
            text = text.str.replace(",", "")
        else:
            raise InputError(
                f"In column {column.name!r}, the comma of {with_comma.iloc[0]!r} "
                f"(line {with_comma.index[0]}) could mark decimals or thousands. "
                "Save the numbers with a decimal point and no grouping."
            )
    return pd.to_numeric(text, errors="coerce").to_numpy(float, na_value=np.nan)
