"""The flags that say how to read fixes, and the command that says what was read."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, dropped, lines, paragraph
from wayfare.cli.options import Json, grouped, panel, point

if TYPE_CHECKING:
    from wayfare.api import Tracks

_reading, _space = panel("Reading the file"), panel("Space")


@dataclass
class Space:
    arena: Annotated[Path | None, _space("The walls, as a GeoJSON polygon in the fixes' coordinates.")] = None
    zones: Annotated[Path | None, _space("GeoJSON polygons, each with a name.")] = None
    outside: Annotated[str | None, _space("The position that marks an absent animal.", metavar="X,Y")] = None
    interval: Annotated[float | None, _space("The time between fixes; by default the commonest.")] = None


@dataclass
class Source:
    file: Annotated[Path, typer.Argument(help="A CSV file of fixes, which may be gzipped.")]
    id: Annotated[str | None, _reading("The column of animal IDs.", "--id")] = None
    time: Annotated[str | None, _reading("The column of times.", "--time")] = None
    x: Annotated[str | None, _reading("The column of x.", "--x")] = None
    y: Annotated[str | None, _reading("The column of y.", "--y")] = None
    unit: Annotated[str | None, _reading("The unit of x and y, such as mm, to label results.")] = None
    time_unit: Annotated[str | None, _reading("The unit of a numeric clock, such as s.")] = None
    day_first: Annotated[
        bool | None, _reading("The order in dates like 03/04/2022.", "--day-first/--month-first")
    ] = None
    tolerance: Annotated[float, _reading("How far from the interval a step may be, as a share of it.")] = 0.1
    max_missed: Annotated[int, _reading("How many fixes in a row a burst may miss.")] = 3

    def paths(self) -> list[Path]:
        """The inputs, which no output may replace."""
        return [self.file]

    def read(self, space: Space) -> "Tracks":
        options: dict[str, Any] = vars(self) | vars(space) | {"outside": point("--outside", space.outside)}
        return wf.read(options.pop("file"), **options)


@grouped
def inspect(source: Source, space: Space, as_json: Json = False) -> None:
    """Say what was read, what was dropped and why."""
    facts = wf.inspect(source.read(space))
    print(json.dumps(facts, indent=2) if as_json else _inspection(facts))


def _inspection(facts: dict[str, Any]) -> str:
    animals = facts["animals"]
    rows = {
        "Animals": f"{len(animals):,}: {', '.join(animals[:10])}{', ...' * (len(animals) > 10)}",
        "Fixes": f"{facts['fixes']:,}"
        + f", of which {facts['outside']:,} are outside" * bool(facts["outside"]),
        "Dropped": dropped(facts["dropped"]),
        "Time": f"{facts['first_time']} to {facts['last_time']}",
        "Steps": "{steps:,} of {interval:g} {time_unit}, in {bursts:,} bursts".format(**facts),
        "Longest step": f"{facts['max_step']:.6g} {facts['unit']}",
        "Columns": ", ".join(f"{role} = {name}" for role, name in facts["columns"].items()),
        "Covariates": ", ".join(facts["covariates"]) or "none",
    }
    units = ["L and T are the file's own units of length and time."] * (
        facts["unit"] == "L" or facts["time_unit"] == "T"
    )
    return lines(
        aligned([list(row) for row in rows.items()], {0, 1}), *map(paragraph, units + facts["notes"])
    )
