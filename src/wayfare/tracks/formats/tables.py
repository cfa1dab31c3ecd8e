"""Tables that need little beyond their column names: Movebank, collars, and wayfare's own."""

from dataclasses import replace
from pathlib import Path

from wayfare.tracks.cells import says
from wayfare.tracks.names import plain
from wayfare.tracks.table import Table

# Columns that give each maker away.
_MAKERS = {
    "Movebank": ["locationlong locationlat"],
    "Lotek": ["devicename deviceid", "gmttime duration"],
    "Vectronic": ["collarid sctsdate", "collarid sctsutc", "idcollar scts"],
    "Telonics": ["acquisitiontime gpsfixattempt"],
    "ATS": ["collarserialnumber year"],
}
_ID_SETTINGS = ("animalid", "productid", "ctn", "collarid", "deviceid")  # in the rows above the header


def from_table(table: Table, _: Path | None) -> Table:
    frame = table.frame
    names = set(map(plain, frame))
    maker = next(
        (name for name, signs in _MAKERS.items() if any(set(sign.split()) <= names for sign in signs)),
        "table",
    )
    if "y_down" in frame and says(frame["y_down"], True).all():
        table, frame = replace(table, y_down=True), frame.drop(columns="y_down")
    return replace(table, frame=frame, format=maker, animal=table.setting(*_ID_SETTINGS))
