"""The commands that check a fit, and compare several."""

import json
from pathlib import Path
from typing import Annotated

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, lines, paragraph
from wayfare.cli.options import Json, Quiet, Seed, Where, grouped


@grouped
def check(
    file: Annotated[Path, typer.Argument(help="A saved fit.")],
    replicates: Annotated[int, typer.Option(help="How many simulations.")] = 39,
    seed: Seed = None,
    *,
    where: Where,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Say whether a fit describes its animals: residuals, and simulated against observed statistics."""
    found = wf.check(
        wf.load(file), replicates=replicates, seed=seed, workers=where.chosen, progress=not quiet
    )
    if as_json:
        print(json.dumps(found.to_dict(), indent=2))
        return
    rows = [
        [
            row.meaning,
            f"{row.observed:.4g}",
            f"{row.median:.4g} ({row.low:.4g} to {row.high:.4g})",
            row.unit,
            row.verdict,
        ]
        for row in found.statistics.itertuples()
    ]
    print(
        lines(
            found.verdict,
            "",
            aligned([["statistic", "observed", "simulated (95% band)", "unit", "verdict"], *rows], {0, 3, 4}),
            "",
            *(paragraph(f"Residuals of {name}: {own.verdict}.") for name, own in found.residuals.items()),
            f"{replicates} simulations, seed {found.seed}. By chance, 1 in 20 misses its band.",
        )
    )


@grouped
def compare(
    files: Annotated[list[Path], typer.Argument(help="Saved fits to the same fixes.")],
    seed: Annotated[int, typer.Option(help="For the draws that forecasts are averaged over.")] = 0,
    *,
    where: Where,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Rank fits by how well they forecast the later half of the tracks from what came before."""
    table = wf.compare(
        {str(file): wf.load(file) for file in files}, seed=seed, workers=where.chosen, progress=not quiet
    )
    if as_json:
        print(json.dumps({"fits": table.to_dict("index")}, indent=2))
        return
    numbers = ["elpd", "se", "difference", "difference_se"]
    rows = [
        [name, *(f"{row[key]:,.1f}" for key in numbers), row["verdict"]] for name, row in table.iterrows()
    ]
    note = f"elpd sums the log densities of {table['steps'].iloc[0]:,} steps, each forecast from the past."
    print(lines(aligned([["fit", *numbers, "verdict"], *rows], {0, 5}), "", note))
