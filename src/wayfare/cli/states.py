"""The command that decodes a fit's states."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, lines, paragraph
from wayfare.cli.options import Json
from wayfare.files import check_output
from wayfare.report.coverage import steps_used

if TYPE_CHECKING:
    import pandas as pd


def states(
    file: Annotated[Path, typer.Argument(help="A saved fit of a switching model.")],
    out: Annotated[Path | None, typer.Option(help="A CSV file for the state of each fix.")] = None,
    every_column: Annotated[bool, typer.Option("--all", help="Write positions and covariates too.")] = False,
    against: Annotated[str | None, typer.Option(help="A covariate to give the transitions across.")] = None,
    seed: Annotated[int, typer.Option(help="For the paths that give the intervals.")] = 0,
    as_json: Json = False,
) -> None:
    """Give each fix its state, and print time budgets, bout lengths and transition probabilities."""
    fit = wf.load(file)
    if out:
        check_output(out, fit.inputs)
    curves, decoded = wf.transition_curves(fit, against), wf.decode(fit, seed=seed)
    if out:
        decoded.to_csv(out, every_column)
    if as_json:
        tables = {
            name: getattr(decoded, name).reset_index() for name in ("budget", "budget_by_animal", "bouts")
        }
        tables["transitions"] = curves
        records = {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}
        print(json.dumps(records | {"share_of_time": fit.share_of_time, "notes": list(fit.notes)}, indent=2))
        return
    bout = f"mean bout ({fit.tracks.time_unit})"
    by_state = zip(decoded.budget.index, _intervals(decoded.budget), _intervals(decoded.bouts), strict=True)
    numeric = curves["value"].dtype.kind == "f"
    columns = list(dict.fromkeys(map(_value, curves["value"].sort_values() if numeric else curves["value"])))
    curves = curves.assign(text=_intervals(curves), value=[_value(value) for value in curves["value"]])
    across = curves.pivot_table("text", "quantity", "value", aggfunc="first", sort=False)[columns]
    across = across.iloc[:, sorted({round(i * (across.shape[1] - 1) / 4) for i in range(5)})].fillna("-")
    print(
        lines(
            aligned([["state", "share of steps", bout], *map(list, by_state)], {0}),
            "",
            aligned(
                [[against or "transition", *across.columns], *across.reset_index().to_numpy().tolist()], {0}
            ),
            "",
            paragraph(
                "Each is a posterior median with its 95% interval. A transition's probability is the mean "
                f"over the steps that began in its state. The shares are of {steps_used(fit)}."
            ),
            *map(paragraph, fit.notes),
        )
    )


def _value(value: object) -> str:
    return str(value) if not isinstance(value, float) else f"{value:.6g}".replace("nan", "probability")


def _intervals(table: "pd.DataFrame") -> list[str]:
    return [
        f"{mid:.3g} ({low:.3g} to {high:.3g})"
        for low, mid, high in table[["q2.5", "q50", "q97.5"]].to_numpy()
    ]
