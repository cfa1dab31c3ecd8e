"""The commands that write a page and an animation."""

import os
import sys
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli.options import Quiet, Seed, Where, grouped
from wayfare.files import check_output

if TYPE_CHECKING:
    from wayfare.api import Fit, Ranges

Saved = Annotated[Path, typer.Argument(help="A saved fit.")]


@grouped
def report(
    file: Saved,
    out: Annotated[Path, typer.Option(help="The HTML file to write.")],
    replicates: Annotated[
        int | None, typer.Option(help="Simulations for the check: 39, or 19 for long tracks; 0 for none.")
    ] = None,
    seed: Annotated[int | None, typer.Option(help="For the simulations; by default the fit's.")] = None,
    *,
    where: Where,
    quiet: Quiet = False,
) -> None:
    """Write one page with a fit's findings, pictures, checks and methods. It works offline."""
    check_output(out, [file])
    write(wf.load(file), out, replicates=replicates, seed=seed, workers=where.chosen, progress=not quiet)


def animate(
    file: Saved,
    out: Annotated[Path, typer.Option(help="The GIF file to write.")],
    start: Annotated[int | None, typer.Option(help="Begin this many steps after the first fix.")] = None,
    steps: Annotated[int, typer.Option(help="How many steps to show.")] = 400,
    frames: Annotated[int, typer.Option(help="How many frames follow the first, ten to a second.")] = 100,
    seed: Seed = None,
) -> None:
    """Animate the real animals beside a simulation of the fit."""
    check_output(out, [file])
    wf.animate(wf.load(file), out, start=start, steps=steps, frames=frames, seed=seed)
    print(f"Wrote the animation to {out}.", file=sys.stderr)


def write(source: "Fit | Ranges", out: Path, **options: Any) -> None:
    wf.write_report(source, out, **options)
    print(f"Wrote the report to {out}.", file=sys.stderr)


def unused(stem: str, suffix: str) -> Path:
    """A name that nothing in the current folder has."""
    names = (f"{stem}{f'-{number}' * (number > 1)}{suffix}" for number in count(1))
    return Path(next(name for name in names if not os.path.lexists(name)))
