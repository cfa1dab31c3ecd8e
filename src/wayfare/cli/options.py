"""Groups of flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.errors import InputError

if TYPE_CHECKING:
    from wayfare.api import Model, Tracks


def _in(panel: str) -> Callable[..., Any]:
    return lambda help, *names, **more: typer.Option(*names, help=help, rich_help_panel=panel, **more)


_reading, _space, _model = _in("Reading the file"), _in("Space"), _in("Model")
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Every = Annotated[bool, typer.Option("--all", help="Print each animal's effects too.")]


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

    def read(self, space: Space) -> "Tracks":
        options: dict[str, Any] = vars(self) | vars(space) | {"outside": point("--outside", space.outside)}
        return wf.read(options.pop("file"), **options)


@dataclass
class Choice:
    model: Annotated[str | None, _model("colony, colony-2017, or a TOML model file.")] = None
    focal: Annotated[
        str | None, _model("The ID of an animal, such as the queen, that others respond to.")
    ] = None
    radius: Annotated[
        float | None, _model("How close a neighbour is; by default from the animals' spacing.")
    ] = None
    through_walls: Annotated[
        bool | None, _model("Measure to neighbours in straight lines.", "--through-walls")
    ] = None
    rest_threshold: Annotated[float | None, _model("The longest step that counts as rest; by default 0.")] = (
        None
    )
    spacing: Annotated[float | None, _model("The distance between the knots of surfaces.")] = None
    door: Annotated[
        str | None, _model("Where animals leave; by default from their exits.", metavar="X,Y")
    ] = None

    def settings(self) -> dict[str, Any]:
        settings = vars(self) | {"door": point("--door", self.door), "model": None}
        return {name: value for name, value in settings.items() if value is not None}

    def build(self, space: Space) -> "Model":
        if self.model is None:
            raise InputError("Choose a model with --model: colony, colony-2017, or a TOML model file.")
        if not (Path(self.model).suffix or Path(self.model).is_file()):
            return wf.preset(self.model, zones=space.zones is not None, **self.settings())
        for name in self.settings():
            raise InputError(
                f"--{name.replace('_', '-')} changes a preset. With a model file, set it in the file."
            )
        return wf.read_model(self.model)


def point(flag: str, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise InputError(f"{flag} takes two numbers, like 199,0; got {text!r}.") from None
    return x, y


def pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{flag} takes NAME=VALUE; got {text!r}.")
    return {name.strip(): value for name, value in (text.rsplit("=", 1) for text in texts or [])}


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Show typer the fields of each dataclass parameter as flags, and hand the command the dataclass."""
    own = inspect.signature(command).parameters.values()
    groups: dict[str, Any] = {p.name: p.annotation for p in own if is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**flags: Any) -> None:
        built = {
            name: group(**{key: flags.pop(key) for key in members[name]}) for name, group in groups.items()
        }
        command(**built, **flags)

    flat = [q.replace(kind=q.KEYWORD_ONLY) for p in own for q in members.get(p.name, {"": p}).values()]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run
