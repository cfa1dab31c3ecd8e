"""The commands, each a thin layer over one public function."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

import wayfare as wf
from wayfare.cli import text
from wayfare.cli.checks import check, compare
from wayfare.cli.choice import Choice
from wayfare.cli.fitting import batch, fit, summary
from wayfare.cli.options import Json, Quiet, Seed, grouped, pairs, point
from wayfare.cli.ranges import home_range
from wayfare.cli.reading import Source, Space, inspect
from wayfare.cli.report import animate, report, unused, write
from wayfare.cli.states import states
from wayfare.errors import InputError
from wayfare.files import check_output, make_folder

app = typer.Typer(help=wf.__doc__, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(help="A folder for the simulated tracks, the fit and the report.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Another seed gives another colony.")] = 1,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Simulate a small colony, fit it, print the truth beside the estimates, and write a report."""
    if out:
        make_folder(out)
        for name in ("demo.csv", "demo.nc", "demo.html"):
            check_output(out / name)
    result = wf.demo(seed, progress=not quiet)
    if out:
        result.fit.tracks.to_csv(out / "demo.csv")
        result.fit.save(out / "demo.nc")
    extra = {"truth": result.table["truth"].to_dict(), "surface_correlations": result.correlations}
    print(json.dumps(result.fit.to_dict() | extra, indent=2) if as_json else text.demo(result), flush=True)
    try:
        write(result.fit, out / "demo.html" if out else unused("wayfare-demo", ".html"), progress=not quiet)
    except InputError as error:
        if out:
            raise
        print(f"No report was written. {error} Name a folder with --out.", file=sys.stderr)
    raise typer.Exit(0 if result.fit.converged else 3)


app.command()(inspect)
app.command("range")(home_range)


@app.command()
@grouped
def priors(
    source: Source,
    space: Space,
    choice: Choice,
    toml: Annotated[
        bool, typer.Option("--toml", help="Print the whole model, as a model file to edit.")
    ] = False,
) -> None:
    """Print the priors that a fit would use, in the data's units."""
    model, tracks = choice.build(space), source.read(space)
    print(wf.to_toml(wf.resolve(model, tracks)) if toml else text.priors(wf.priors(model, tracks)))


app.command()(fit)
app.command()(batch)
app.command()(summary)
app.command()(states)
app.command()(check)
app.command()(compare)
app.command()(report)
app.command()(animate)


@app.command()
@grouped
def simulate(
    space: Space,
    choice: Choice,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    file: Annotated[Path | None, typer.Argument(help="A saved fit; or give --model and --set.")] = None,
    values: Annotated[list[str] | None, typer.Option("--set", help="A parameter, as in beta=0.5.")] = None,
    animals: Annotated[int | None, typer.Option(help="By default those of the fit, or 10.")] = None,
    steps: Annotated[int | None, typer.Option(help="By default those of the longest track, or 1000.")] = None,
    seed: Seed = None,
) -> None:
    """Simulate tracks from a fit, or from a model and parameter values."""
    if file and (choice.model or choice.settings()):
        raise InputError("Give a saved fit or a model, not both.")
    try:
        numbers = {name: float(value) for name, value in pairs("--set", values).items()}
    except ValueError as error:
        raise InputError(f"--set takes NAME=NUMBER: {error}") from None
    source = wf.load(file) if file else choice.build(space)
    check_output(out, [*source.inputs, space.arena, space.zones])
    where = {"arena": space.arena, "zones": space.zones, "interval": space.interval}
    tracks = wf.simulate(source, numbers, animals=animals, steps=steps, seed=seed, **where)  # type: ignore[arg-type]
    tracks = replace(tracks, outside=point("--outside", space.outside) or tracks.outside)
    tracks.to_csv(out)
    marker = " An absent animal is at {:.10g},{:.10g}.".format(*tracks.outside) if tracks.outside else ""
    print(f"Wrote {len(tracks):,} fixes of {len(tracks.ids):,} animals to {out}.{marker}", file=sys.stderr)
