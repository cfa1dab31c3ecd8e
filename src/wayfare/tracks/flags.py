"""The rows that a file itself marks as no fix of the animal."""

import re
from collections.abc import Iterator

import numpy as np

from wayfare.arrays import Array, Mask
from wayfare.tracks.cells import as_text, distinct, says
from wayfare.tracks.names import plain
from wayfare.tracks.table import Table

# A heading, the answer under it that marks a row, and the reason.
_MARKS = [
    ("visible", False, "marked invisible"),
    (r"(\w*marked|is|flagged)?outlier(flag)?", True, "marked as an outlier"),
    ("(is)?(pre|before)deploy(ment|ed)?(data|fix|flag)?", True, "before deployment"),
    ("(is)?(post|after)deploy(ment|ed)?(data|fix|flag)?", True, "after deployment"),
    ("(is)?deployed|onanimal", False, "not deployed"),
    ("(is|gps|fix|position|location)?valid(fix|position|location)?", False, "marked invalid"),
    ("(is)?invalid(fix)?|badfix|ignored?|excluded?", True, "marked invalid"),
]
_STATUS = "(gps|gnss)?(fix)?(status|attempt)|(gps)?fix(type|quality)?|typeoffix|nav"
_FAILED = (
    r"(?i)\b(?:no[ _-]?(?:fix|sats?|satellites|gps|position)|fail(?:ed|ure)?|invalid|time[d ]*out"
    r"|not enough)\b"
)
_NINES = [-99, -999, -9999, -99999, 9999, 99999]


def marked(table: Table) -> Iterator[tuple[str, Mask]]:
    """Reasons and their rows. Movebank's 'manually-marked-valid' overrides its marks of outliers."""
    frame = table.frame
    columns = {plain(name): name for name in frame}
    for heading, answer, reason in _MARKS:
        for key in filter(re.compile(heading).fullmatch, columns):
            rows = says(frame[columns[key]], answer)
            if "outlier" in key and "manuallymarkedvalid" in columns:
                rows = rows & ~says(frame[columns["manuallymarkedvalid"]], True)
            yield reason, rows
    if table.format == "Telonics" and "error" in columns:
        error = frame[columns["error"]]
        yield "marked invalid", as_text(error).notna().to_numpy() & ~says(error, False)


def failed(table: Table) -> Iterator[tuple[str, Mask]]:
    """Some tags repeat their last position, or write a rough one, when they get no fix."""
    for name in table.frame:
        if re.fullmatch(_STATUS, plain(name)):
            code, values = distinct(table.frame[name])
            yield "failed fix", as_text(values).str.contains(_FAILED).to_numpy()[code]


def stand_ins(xy: Array, kept: Mask, degrees: bool, video: bool) -> Iterator[tuple[str, Mask]]:
    """Positions that stand for none: 0, 0 in degrees or a video; -1, -1 among pixels; and rows of nines."""
    same = kept & (xy[:, 0] == xy[:, 1])
    values = xy[same, 0]
    for value in (0, -1, *_NINES, *([999] if degrees else [])):
        if not (values == value).any():
            continue
        rows = same & (xy[:, 0] == value)
        if value == 0:
            lost = degrees or video
        elif value == -1 and (degrees or video):
            lost = True
        else:
            lost = _apart(value, xy[kept & ~rows])
        if lost:
            yield f"no fix ({value}, {value})", rows


def _apart(value: int, others: Array) -> bool:
    """Whether no track comes near the position `value`, `value`, as one on a lattice might."""
    others = others[np.isfinite(others[:, 0]) & (others[:, 0] != others[:, 1])]
    if not len(others):
        return False
    if value == -1:
        return bool(others.min() >= 0 and np.median(others) > 10)
    return bool(np.abs(others - value).max(axis=1).min() > abs(value) / 2)
