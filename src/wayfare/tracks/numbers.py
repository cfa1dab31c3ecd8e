"""From a column's cells to numbers, whichever mark parts the decimals or groups the thousands."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.cells import MISSING, arrow, as_text, extract, filled_cells, sample
from wayfare.tracks.threads import in_parallel

_BLOCK, _MISSING = 65_536, pa.array(MISSING, pa.large_string())
_PLAIN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"
_GROUPED = {".": r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?", ",": r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"}
_EITHER = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_PROOFS = {mark: re.compile(rf"[-+]?\d*[{mark}]\d+([eE][-+]?\d+)?|{_GROUPED[mark]}") for mark in ".,"}
_ANGLE = (
    r"(?P<before>[NSEW-]?) *(?P<degrees>[\d.,]+) *[°º]? *(?:(?P<minutes>[\d.,]+) *['′])?"  # noqa: RUF001
    r" *(?:(?P<seconds>[\d.,]+) *(?:\"|''|′′))? *(?P<after>[NSEW]?)"  # noqa: RUF001
)


def cast(column: pd.Series, kind: pa.DataType, mend: Callable[[Any], Any] | None = None) -> Any:
    """Text as an array of that kind, if `mend` leaves every filled cell in its standard form; else None."""
    text = arrow(column)
    result = np.empty(len(text), float if kind == pa.float64() else "M8[us]")

    def fill(start: int, size: int = _BLOCK) -> None:
        block = text.slice(start, size)
        block = mend(block) if mend else block
        try:
            if len(block) > 300:
                pc.cast(block[:300], kind)  # many failures are slow
            values = pc.cast(block, kind)
        except pa.ArrowInvalid:
            block = pc.utf8_trim_whitespace(block)
            values = pc.cast(pc.if_else(pc.is_in(block, _MISSING), None, block), kind)
        result[start : start + size] = values.to_numpy()

    try:
        fill(0, 100)
        if len(text) > 100:
            in_parallel(fill, range(0, len(text), _BLOCK))
    except pa.ArrowInvalid:
        return None
    return result


def _to_points(text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring(text, ",", ".")


def decimal_mark(column: pd.Series) -> str | None:
    """The mark that the column's cells prove: 1.5 and 1,234,567 prove a point, and 1.234 proves nothing."""
    if column.dtype.kind in "biufM":
        return None
    cells = filled_cells(column)
    if not all(re.fullmatch(r"[-+\w.,]*", cell, re.ASCII) and cell[-1] != "-" for cell in cells):
        cells = _tidy(pd.Series(cells, dtype="str")).tolist()
    telling = [cell for cell in cells if not re.fullmatch(_EITHER, cell)]
    votes = {mark: sum(bool(form.fullmatch(cell)) for cell in telling) for mark, form in _PROOFS.items()}
    if any(votes.values()):
        return max(votes, key=votes.__getitem__)
    if len(telling) in (0, len(cells)):
        return None
    text = pd.Series(cells, dtype="str")
    either = text.str.fullmatch(_EITHER)
    # A track that passes from 998 to 1.003, or from 317990 to 318.000, has grouped thousands.
    whole = text.str.fullmatch(r"[-+]?\d{3,6}").to_numpy()
    passes = (whole[1:] & either.to_numpy()[:-1]) | (whole[:-1] & either.to_numpy()[1:])
    if passes.any():
        grouped, parted = (
            np.abs(np.diff(_parse(text.str.replace("[.,]", new, regex=True))))[passes] for new in ("", ".")
        )
        if np.median(grouped) < np.median(parted):
            return "," if "." in text[either].iloc[0] else "."
    return None


def doubtful_cell(column: pd.Series) -> str | None:
    """A cell such as 318.000, if all are like it, so that any could be thousands."""
    if pd.api.types.is_numeric_dtype(column):
        return None
    some = sample(column)
    return some.iloc[0] if len(some) and some.str.fullmatch(_EITHER).all() else None


def ambiguous(column: pd.Series, cell: str) -> InputError:
    return InputError(
        f"In column {column.name!r}, the mark in {cell!r} could part decimals or thousands. "
        "Say which mark parts decimals with --decimal . or --decimal ,"
    )


def as_numbers(column: pd.Series, mark: str | None = ".") -> Array:
    """Numbers, and NaN for other cells. `mark` parts the decimals; None refuses a cell such as 1,203."""
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy(float, na_value=np.nan)
    if mark == "," and pc.any(pc.match_substring(arrow(column), ".")).as_py():
        return _in_keeping(_loose(as_text(column), mark), as_text(column), ".")
    if (numbers := cast(column, pa.float64(), _to_points if mark == "," else None)) is not None:
        return numbers
    text = as_text(column)
    numbers = _parse(text)
    odd = np.isnan(numbers) & text.notna().to_numpy()
    numbers[odd] = _loose(text[odd], mark)
    return _in_keeping(numbers, text, ",") if mark == "." else numbers


def _in_keeping(numbers: Array, text: pd.Series, grouping: str) -> Array:
    """Where marks are mixed, 919.600 among the likes of 914,435 is not a thousand times as large."""
    doubtful = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}[{grouping}]\d{{3}}").to_numpy()
    others = np.abs(numbers[~doubtful & np.isfinite(numbers)])
    if doubtful.any() and len(others) and text[~doubtful].str.contains("[.,]").any():
        numbers[doubtful & (np.abs(numbers) > 30 * others.max())] /= 1000
    return numbers


def as_ungrouped(column: pd.Series) -> Array:
    """Numbers that have no thousands, so that either mark parts decimals."""
    if pd.api.types.is_numeric_dtype(column):
        return as_numbers(column)
    for mend in (None, _to_points):
        if (numbers := cast(column, pa.float64(), mend)) is not None:
            return numbers
    return _parse(as_text(column).str.replace(",", "."))


def as_degrees(column: pd.Series) -> Array:
    """They may have minutes, seconds and a compass letter."""
    numbers = as_ungrouped(column)
    if pd.api.types.is_numeric_dtype(column) or not (odd := np.isnan(numbers)).any():
        return numbers
    parts = extract(_tidy(as_text(column[odd])), _ANGLE)
    degrees, minutes, seconds = (
        _parse(parts[name].replace("", "0").str.replace(",", "."))
        for name in ("degrees", "minutes", "seconds")
    )
    sign = np.where((parts["before"] + parts["after"]).str.contains("(?i)[-SW]"), -1, 1)
    numbers[odd] = np.where(
        (minutes < 60) & (seconds < 60), sign * (degrees + minutes / 60 + seconds / 3600), np.nan
    )
    return numbers


def _tidy(text: pd.Series) -> pd.Series:
    """With ordinary digits and minus signs, and without spaces or apostrophes between thousands."""
    text = pc.utf8_normalize(arrow(text), "NFKC").to_pandas().set_axis(text.index).rename(text.name)
    text = text.str.replace("[−–]", "-", regex=True).str.replace(
        r"^\(([\d.,]+)\)$|^([\d.,]+)-$", r"-\1\2", regex=True
    )
    spaced = text.str.fullmatch(r"[-+]?\d{1,3}([ '’]\d{3})+([.,]\d*)?")  # noqa: RUF001
    return text.mask(spaced, text.str.replace(r"[^-+\d.,]", "", regex=True)) if spaced.any() else text


def _parse(text: pd.Series) -> Array:
    cells = arrow(text)
    return (
        pc.cast(pc.if_else(pc.match_substring_regex(cells, _PLAIN), cells, None), pa.float64())
        .to_numpy()
        .copy()
    )


def _loose(text: pd.Series, mark: str | None) -> Array:
    text = _tidy(text)
    if mark is None and (doubtful := text[text.str.fullmatch(_EITHER) & text.str.contains(",")]).size:
        raise ambiguous(text, doubtful.iloc[0])
    grouped = text.str.fullmatch(_GROUPED[mark or "."])
    return _parse(text.mask(grouped, text.str.replace("." if mark == "," else ",", "")).str.replace(",", "."))
