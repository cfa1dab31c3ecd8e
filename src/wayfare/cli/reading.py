"""The flags that say how to read fixes, and the command that says what was read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, dropped, lines, paragraph
from wayfare.cli.options import Json, grouped, panel, point
from wayfare.report.words import time_scale

if TYPE_CHECKING:
    from wayfare.api import Tracks

_reading, _video = panel("Reading the file"), panel("Video")
_thinning, _space = panel("Cutting and thinning"), panel("Space")
_SHOWN = 100  # animals


@dataclass
class Space:
    arena: Annotated[Path | None, _space("The walls, as a polygon in GeoJSON or another GIS file.")] = None
    zones: Annotated[Path | None, _space("Polygons in such a file, each with a name.")] = None
    outside: Annotated[str | None, _space("The position that marks an absent animal.", metavar="X,Y")] = None
    interval: Annotated[
        str | None, _space("The time between fixes, such as 10min; by default the commonest.", metavar="STEP")
    ] = None


@dataclass
class Source:
    files: Annotated[
        list[Path],
        typer.Argument(
            help="Files or folders of fixes: tables, GIS files, GPX or a video tracker's output.",
            metavar="FILE...",
        ),
    ]
    id: Annotated[str | None, _reading("The column of animal IDs, by name or number.", "--id")] = None
    time: Annotated[str | None, _reading("The column of times.", "--time")] = None
    x: Annotated[str | None, _reading("The column of x.", "--x")] = None
    y: Annotated[str | None, _reading("The column of y.", "--y")] = None
    crs: Annotated[str | None, _reading("The grid that x and y are on, such as EPSG:26915.", "--crs")] = None
    unit: Annotated[str | None, _reading("The unit of x and y, such as mm, to label results.")] = None
    time_unit: Annotated[str | None, _reading("The unit of a numeric clock, such as s.")] = None
    day_first: Annotated[
        bool | None, _reading("The order in dates like 03/04/2022.", "--day-first/--month-first")
    ] = None
    timezone: Annotated[
        str | None,
        _reading("The zone of times without an offset, such as Europe/Oslo or +02:00; by default UTC."),
    ] = None
    degrees: Annotated[
        bool | None, _reading("Whether x and y are longitude and latitude.", "--degrees/--planar")
    ] = None
    decimal: Annotated[str | None, _reading("The decimal mark, . or , where the numbers leave it open.")] = (
        None
    )
    encoding: Annotated[str | None, _reading("The text encoding, such as cp1251.")] = None
    sheet: Annotated[
        str | None, _reading("The workbook's sheet or GIS layer; by default all that have fixes.")
    ] = None
    part: Annotated[str | None, _video("The body part to follow; by default one near the middle.")] = None
    min_confidence: Annotated[float | None, _video("Drop positions that the tracker scored lower.")] = None
    fps: Annotated[float | None, _video("Frames per second.")] = None
    scale: Annotated[float | None, _video("The length of a pixel; name its unit with --unit.")] = None
    y_down: Annotated[
        bool | None, _video("Whether y grows downwards, as in an image.", "--y-down/--y-up")
    ] = None
    start: Annotated[
        str | None, _thinning("Drop fixes before this date or time.", "--from", metavar="TIME")
    ] = None
    end: Annotated[str | None, _thinning("Drop fixes after this date or time.", "--to", metavar="TIME")] = (
        None
    )
    deployments: Annotated[
        Path | None,
        _thinning("A table of id, start and end; fixes outside those dates are dropped.", metavar="CSV"),
    ] = None
    keep_suspect: Annotated[
        bool, _thinning("Analyse wild fixes, a stopped tag's and other suspect ones too.", "--keep-suspect")
    ] = False
    max_speed: Annotated[
        float | None, _thinning("Drop fixes that need a higher speed, in the data's units: m/s for GPS.")
    ] = None
    resample: Annotated[str | None, _thinning("Keep one fix per step, such as 4h or 10.", metavar="STEP")] = (
        None
    )
    tolerance: Annotated[float, _reading("How far from the interval a step may be, as a share of it.")] = 0.1
    max_missed: Annotated[int, _reading("How many fixes in a row a burst may miss.")] = 3

    def paths(self, space: Space) -> list[Path | None]:
        """The inputs, which no output may replace."""
        from wayfare.tracks.sources import files_in, side_files

        files = [*(file for path in self.files for file in files_in(path)), space.arena, space.zones]
        return [*files, *(side for file in files if file for side in side_files(file)), self.deployments]

    def options(self, space: Space) -> dict[str, Any]:
        """The keywords of `read`."""
        flags = vars(self) | vars(space) | {"outside": point("--outside", space.outside)}
        return {name: value for name, value in flags.items() if name != "files"}

    def read(self, space: Space) -> "Tracks":
        return wf.read(self.files, **self.options(space))


@grouped
def inspect(source: Source, space: Space, as_json: Json = False) -> None:
    """Say what was read, what was dropped and why, and which fixes are suspect."""
    facts = wf.inspect(source.read(space))
    print(json.dumps(facts, indent=2) if as_json else _inspection(facts))


def _inspection(facts: dict[str, Any]) -> str:
    animals = facts["animals"]
    rows = {
        "Format": facts["format"] + ", with y downwards" * facts["y_down"],
        "Animals": f"{len(animals):,}: {', '.join(animals[:10])}{', ...' * (len(animals) > 10)}",
        "Fixes": f"{facts['fixes']:,}"
        + f", of which {facts['outside']:,} are outside" * bool(facts["outside"]),
        "Dropped": dropped(facts["dropped"]),
        "Suspect": dropped(facts["suspect"]),
        "Time": f"{facts['first_time']} to {facts['last_time']}",
        "Steps": "{steps:,} of {interval:g} {time_unit}, in {bursts:,} bursts".format(**facts),
        "Longest step": f"{facts['max_step']:.6g} {facts['unit']}",
        "CRS": facts["crs"] or "not known",
        "Columns": ", ".join(f"{role} = {name}" for role, name in facts["columns"].items()),
        "Covariates": ", ".join(facts["covariates"]) or "none",
    }
    units = ["L and T are the file's own units of length and time."] * (
        facts["unit"] == "L" or facts["time_unit"] == "T"
    )
    return lines(
        aligned([list(row) for row in rows.items()], {0, 1}),
        "",
        *_per_animal(facts),
        *_jumps(facts),
        *map(paragraph, units + facts["notes"]),
    ).rstrip()


def _per_animal(facts: dict[str, Any]) -> list[str]:
    def span(value: float | None) -> str:
        if value is None:
            return "-"
        unit, size = time_scale(value, facts["time_unit"])
        return f"{value / size:.4g} {unit}"

    header = ["Animal", "Fixes", "First", "Last", "Interval", "Gaps", "Longest", "Bursts", "Suspect"]
    rows = [
        [
            lines(name).replace("\n", " "),
            f"{own['fixes']:,}",
            *(
                f"{time:.8g}" if isinstance(time, float) else time
                for time in (own["first_time"], own["last_time"])
            ),
            span(own["interval"]),
            f"{own['gaps']:,}",
            span(own["longest_interval"] if own["gaps"] else None),
            f"{own['bursts']:,}",
            f"{sum(own['suspect'].values()):,}",
        ]
        for name, own in facts["per_animal"].items()
    ]
    more = [f"... and {len(rows) - _SHOWN:,} more; --json lists all."] * (len(rows) > _SHOWN)
    return [aligned([header, *rows[:_SHOWN]], {0}), *more, ""]


def _jumps(facts: dict[str, Any]) -> list[str]:
    if not facts["jumps"]:
        return []
    unit, per = facts["unit"], facts["time_unit"]
    worst = (
        "  {animal} at {time}: {distance:.6g} {0}, at {speed:.4g} {0}/{1}".format(unit, per, **jump)
        + (" (suspect)" if jump["suspect"] else " (kept)")
        for jump in facts["worst_jumps"][:5]
    )
    return [
        f"Jumps: {facts['jumps']:,}. The fastest:",
        *worst,
        "",
    ]
