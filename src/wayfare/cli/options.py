"""Flags that several commands share, and the means to group them."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from typing import Annotated, Any

import typer

from wayfare.errors import InputError


def panel(title: str) -> Callable[..., Any]:
    return lambda help, *names, **more: typer.Option(*names, help=help, rich_help_panel=title, **more)


Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress bars.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Seed = Annotated[int | None, typer.Option(help="The same seed gives the same result.")]
Every = Annotated[bool, typer.Option("--all", help="Print every animal's effects and steps.")]


@dataclass
class Where:
    workers: Annotated[int | None, typer.Option(help="How many cores; by default all.")] = None
    scheduler: Annotated[
        str | None, typer.Option(help="Work on the Dask cluster at this address.", metavar="ADDRESS")
    ] = None

    @property
    def chosen(self) -> int | str | None:
        if self.workers is not None and self.scheduler is not None:
            raise InputError("Give --workers for this machine or --scheduler for a cluster, not both.")
        return self.workers if self.scheduler is None else self.scheduler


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
