"""Argos location classes, which are categories even where they are all digits."""

import re

import pandas as pd

from wayfare.tracks.cells import as_text, distinct
from wayfare.tracks.names import plain

INVALID = "Z"
_CLASSES = {"3", "2", "1", "0", "A", "B", INVALID}
_CODES = {"-1": "A", "-2": "B", "-3": INVALID, "-9": INVALID}  # as SMRU and others number the letters
_HEADING = "(argos)?(lc|lq)(94|class)?|(argos|(argos)?loc(ation)?)(class|quality|qual)"
_VAGUE_HEADING = "class|quality|qual|qi"


def location_classes(frame: pd.DataFrame) -> dict[str, pd.Categorical]:
    """The columns that hold them. Under a vague heading, letters or a PTT column must show it."""
    found, ptt = {}, any(plain(name).startswith("ptt") for name in frame)
    for name in frame:
        if not re.fullmatch(f"{_HEADING}|{_VAGUE_HEADING}", plain(name)):
            continue
        code, values = distinct(frame[name])
        text = as_text(values).str.upper().str.replace(r"^L[CQ]? ?(?=.$)|\.0$", "", regex=True)
        classes = text.replace(_CODES)
        seen = set(classes.dropna())
        # G and counts of satellites stand for GPS fixes among them.
        fit = seen & _CLASSES and all(
            own in _CLASSES or re.fullmatch(r"G|GPS|\d|1[0-2]", own) for own in seen
        )
        mixed = text.isin(["A", "B", INVALID]).any() and text.isin(list("3210")).any()
        if fit and (ptt or mixed or re.fullmatch(_HEADING, plain(name))):
            found[name] = pd.Categorical(classes)[code]
    return found
