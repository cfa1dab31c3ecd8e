"""EthoVision XT's raw data, as text or as a workbook with a sheet for each subject."""

import re
from functools import partial
from pathlib import Path

import pandas as pd

from wayfare.tracks.formats.poses import video
from wayfare.tracks.names import matching, unit_in
from wayfare.tracks.table import Table


def from_table(table: Table, _: Path | None) -> Table | None:
    frame = table.frame
    clock = matching(frame, "Trial time") + matching(frame, "Recording time")
    pairs = {
        found[1].lower(): [name, *matching(frame, f"Y {found[1]}")[:1]]
        for name in frame
        if (found := re.fullmatch(r"(?i)X[ ._](center|centre|nose|tail)( \(\w+\))?", name))
    }
    pairs = {name: pair for name, pair in pairs.items() if len(pair) == 2}
    if not clock or not pairs:
        return None
    others = frame.drop(columns=[name for pair in pairs.values() for name in pair])

    def part(x: str, y: str) -> pd.DataFrame:
        return others.assign(x=frame[x], y=frame[y])

    x = next(iter(pairs.values()))[0]
    return video(
        table,
        "EthoVision",
        {name: partial(part, *pair) for name, pair in pairs.items()},
        roles={"id": None, "time": clock[0], "x": "x", "y": "y"},
        animal=table.setting("subjectname"),
        unit=unit_in(x) or (unit_in(str(frame[x].iloc[0])) if len(frame) else None),
        time_unit="s",
        y_down=False,  # calibrated axes have y upwards
        video=False,  # 0,0 is the middle of the image, and a lost animal is a dash
    )
