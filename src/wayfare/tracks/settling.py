"""From a table to its fixes, with what only the fixes can settle: degrees, the animals and the clock."""

from dataclasses import replace

from wayfare.tracks.clocks import unrounded
from wayfare.tracks.fixes import Fixes, read_fixes
from wayfare.tracks.identity import better_id, numbers_rows
from wayfare.tracks.names import candidates
from wayfare.tracks.options import Options
from wayfare.tracks.planar import degrees_under_grid_headings
from wayfare.tracks.recordings import check_one_place, separated
from wayfare.tracks.table import GEOMETRY, Table


def settled(table: Table, options: Options) -> Fixes:
    if options.x and table.roles.get("x") == GEOMETRY["x"]:  # the CRS is not that of the named columns
        frame = table.frame.drop(columns=list(GEOMETRY.values()))
        table = replace(table, frame=frame, roles={}, degrees=None, unit=None, crs=None)
    fixes = read_fixes(table, options)
    if options.degrees is None and not options.unit and degrees_under_grid_headings(fixes):
        note = (
            f"The columns {fixes.roles['x']!r} and {fixes.roles['y']!r} hold degrees. If not, give --planar."
        )
        table = replace(table, degrees=True, notes=(*table.notes, note))
        fixes = read_fixes(table, options)
    guessed = options.id is None and "id" not in table.roles
    if guessed and numbers_rows(fixes):
        table = replace(table, frame=table.frame.rename(columns={fixes.roles["id"]: "row label"}))
        fixes = read_fixes(table, options)
    fixes = separated(fixes)
    if guessed and (column := better_id(fixes)):
        note = f"The IDs are those of {column!r}, under which tracks are continuous. If not, give --id."
        table = replace(table, roles={**table.roles, "id": column}, notes=(*table.notes, note))
        fixes = separated(read_fixes(table, options))
    if options.id is None:
        check_one_place(fixes)
    if fixes.clock not in ("numbers", "timestamps"):
        return fixes
    frames = next((fixes.table.frame[name] for name in candidates(fixes.table.frame, "frame")), None)
    return replace(fixes, time=unrounded(fixes.time, fixes.kept, frames))
