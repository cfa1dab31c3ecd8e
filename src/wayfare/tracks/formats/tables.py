"""Tables that need little beyond their column names: Movebank, collars, and wayfare's own."""

from dataclasses import replace
from pathlib import Path

from wayfare.tracks.cells import says
from wayfare.tracks.names import plain
from wayfare.tracks.table import NoFixes, Table

# Columns that give each maker away.
_MAKERS = {
    "Movebank": ["locationlong locationlat"],
    "Lotek": ["devicename deviceid", "gmttime duration"],
    "Vectronic": ["collarid sctsdate", "collarid sctsutc", "idcollar scts"],
    "Telonics": ["acquisitiontime gpsfixattempt"],
    "ATS": ["collarserialnumber year"],
    "Wildlife Computers": ["deployid ptt", "initlat initlon"],
    "SMRU": ["ref ptt", "ref ddate"],
}
_ID_COLUMNS = {"SMRU": "ref", "Wildlife Computers": "name"}  # FastGPS's Id is a satellite
_ID_SETTINGS = ("animalid", "productid", "ctn", "collarid", "deviceid")  # in the rows above the header


def from_table(table: Table, _: Path | None) -> Table:
    frame = table.frame
    names = {plain(name): name for name in frame}
    maker = next(
        (name for name, signs in _MAKERS.items() if any(set(sign.split()) <= names.keys() for sign in signs)),
        "table",
    )
    if "y_down" in frame and says(frame["y_down"], True).all():
        table, frame = replace(table, y_down=True), frame.drop(columns="y_down")
    if maker == "SMRU" and names.keys() & {"dedate", "enddate", "edate"} and "ddate" not in names:
        raise NoFixes("This SMRU table has only interpolated positions. Read the diag or the gps table.")
    if (animal := _ID_COLUMNS.get(maker)) in names:
        table = replace(table, roles={"id": names[animal], **table.roles})
    return replace(table, frame=frame, format=maker, animal=table.setting(*_ID_SETTINGS))
