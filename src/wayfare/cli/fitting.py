"""The commands that fit one data set or a batch of them, and the flags that they share."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli import text
from wayfare.cli.choice import Choice
from wayfare.cli.layout import aligned, lines, paragraph
from wayfare.cli.options import Every, Json, Quiet, Seed, Where, grouped, pairs, panel
from wayfare.cli.reading import Source, Space
from wayfare.errors import InputError
from wayfare.files import check_output

if TYPE_CHECKING:
    from wayfare.api import Fit

_sampling = panel("Sampling")


@dataclass
class Sampling:
    prior: Annotated[list[str] | None, _sampling("Replace a prior, as in 'beta=Normal(0.5, 0.1)'.")] = None
    seed: Seed = None
    chains: Annotated[int, _sampling("How many Markov chains.")] = 4
    draws: Annotated[int, _sampling("How many draws to keep, over all chains.")] = 2000
    max_seconds: Annotated[float, _sampling("Stop sampling after this long.")] = 900
    shifts: Annotated[int, _sampling("Time shifts for each null band; 0 for none.")] = 79
    mode: Annotated[bool, _sampling("Stop at the mode, with its Laplace approximation.", "--mode")] = False

    def options(self) -> dict[str, Any]:
        """Those that were given."""
        given = {name: value for name, value in vars(self).items() if value != getattr(Sampling, name)}
        return {"priors": pairs("--prior", given.pop("prior", None))} | given


@grouped
def fit(
    source: Source,
    space: Space,
    choice: Choice,
    sampling: Sampling,
    where: Where,
    out: Annotated[Path | None, typer.Option(help="Save the fit as NetCDF.")] = None,
    as_json: Json = False,
    every: Every = False,
    quiet: Quiet = False,
) -> None:
    """Fit a model to a file of fixes."""
    model = choice.build(space)
    if out:
        check_output(out, [*source.paths(space), *model.inputs])
    result = wf.fit(
        model,
        source.read(space),
        **sampling.options(),
        workers=where.chosen,
        progress=not quiet,
    )
    try:
        if out:
            result.save(out)
    finally:  # a full disk must not cost the result
        _print(result, as_json, every)
    raise typer.Exit(0 if result.converged or result.approximate else 3)


def summary(
    file: Annotated[Path, typer.Argument(help="A saved fit.")], as_json: Json = False, every: Every = False
) -> None:
    """Print the table that fit printed."""
    _print(wf.load(file), as_json, every)


def _print(result: "Fit", as_json: bool, every: bool) -> None:
    print(json.dumps(result.to_dict(), indent=2) if as_json else text.summary(result, every))


@grouped
def batch(
    source: Source,
    space: Space,
    choice: Choice,
    sampling: Sampling,
    where: Where,
    out: Annotated[Path, typer.Option(help="A folder for results.csv and each file's fit.")],
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Fit each file on its own, or with --model range find its home ranges. A rerun skips finished files."""
    if choice.model == "range" and choice.settings():
        raise InputError(f"--{next(iter(choice.settings())).replace('_', '-')} does not apply to ranges.")
    reading = source.options(space)
    table = wf.batch(
        "range" if choice.model == "range" else choice.build(space),
        source.files,
        out,
        reading=reading,
        **sampling.options(),
        workers=where.chosen,
        progress=not quiet,
    )
    files = table.drop_duplicates("file")
    if as_json:
        print(table.to_json(orient="records", indent=2, double_precision=15))
    else:
        print(
            lines(
                aligned([["file", "status"], *files[["file", "status"]].to_numpy().tolist()], {0, 1}),
                "",
                *map(paragraph, files["problem"].dropna()),
                f"The results are in {out / 'results.csv'}.",
            )
        )
    statuses = set(files["status"])
    raise typer.Exit(2 if "failed" in statuses else 3 if "not converged" in statuses else 0)
