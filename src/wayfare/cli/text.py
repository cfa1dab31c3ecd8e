"""Fits as plain text."""

import math
from typing import TYPE_CHECKING

from wayfare.cli.layout import aligned, dropped, lines, number, paragraph
from wayfare.report.coverage import coverage_table, steps_used
from wayfare.report.words import listed, tallied

if TYPE_CHECKING:
    import pandas as pd

    from wayfare.api import Fit
    from wayfare.fitting.demo import Demo

_ANIMALS = 12
_NULL_BAND = (
    "A null band holds 95% of what a social term shows when the tracks that it reads are shifted in time, "
    "so that there can be no interaction. Trust a social effect only if it beats its null."
)


def _estimates(table: "pd.DataFrame") -> str:
    numbers = [name for name in ("truth", "mean", "sd", "q2.5", "q97.5") if name in table]
    social, priors = "beats_null" in table, not table["estimated"].all()
    rows = [["parameter", *numbers, "ess", "r_hat", "unit", *(["null band", "beats null"] * social)]]
    if priors:
        rows[0].append("")
    for name, row in table.iterrows():
        cells = [
            name,
            *(number(row[key], row["sd"]) for key in numbers),
            f"{row['ess']:.0f}".replace("nan", "-"),
            f"{row['r_hat']:.3f}".replace("nan", "-"),
            row["unit"],
        ]
        if social and math.isfinite(row["null_low"]):
            band = " to ".join(number(row[key], row["sd"]) for key in ("null_low", "null_high"))
            cells += [band, "yes" if row["beats_null"] else "no"]
        cells += [""] * (len(rows[0]) - len(cells))
        rows.append(cells if row["estimated"] else [*cells[:-1], "not estimated"])
    return aligned(rows, {0, len(numbers) + 3, len(numbers) + 5, len(rows[0]) - 1})


def _verdict(fit: "Fit") -> str:
    chains, draws = fit.shape
    run = f"{chains} chains of {draws:,} draws in {fit.seconds:.1f} s, seed {fit.seed}"
    if fit.approximate:
        return f"LAPLACE APPROXIMATION at the mode, not the posterior: {fit.seconds:.1f} s, seed {fit.seed}."
    if fit.converged:
        return f"Converged: {run}."
    names = listed(fit.unconverged)
    return paragraph(f"NOT CONVERGED: {run}. Do not trust {names}. Allow more time with --max-seconds.")


def summary(fit: "Fit", every: bool) -> str:
    table, tracks = fit.summary(), fit.tracks
    per_animal = table.index.str.contains("[animal:", regex=False) & (not every)
    notes = [f"Used {tallied(fit.counts)}."]
    if "max_loglik" in fit.facts:
        notes.append(f"The highest log likelihood is {fit.facts['max_loglik']:.3f}.")
    if tracks.dropped:
        notes.append(f"Dropped rows: {dropped(tracks.dropped)}.")
    notes.append(f"Model: {fit.model}.")
    if tracks.unit == "L" or tracks.time_unit == "T":
        notes.append(
            "L and T are the file's own units of length and time. Name them with --unit and --time-unit."
        )
    if per_animal.any():
        notes.append(f"{per_animal.sum()} effects of single animals are left out here; --all prints them.")
    notes += [_NULL_BAND] * bool(fit.nulls)
    return lines(
        _verdict(fit),
        "",
        _estimates(table[~per_animal]),
        "",
        *_coverage(fit, every),
        "",
        *map(paragraph, [*notes, *fit.notes]),
    )


def _coverage(fit: "Fit", every: bool) -> list[str]:
    table = coverage_table(fit)
    shown = table.rows if every else table.rows[:_ANIMALS]
    text = [paragraph(f"Fitted to {steps_used(fit)}."), aligned([table.header, *shown], table.left)]
    if more := len(table.rows) - len(shown):
        text.append(f"... and {more:,} more animals, each covered at least as well; --all prints them.")
    return text


def demo(result: "Demo") -> str:
    table, tracks = result.table, result.fit.tracks
    covered = table["truth"].between(table["q2.5"], table["q97.5"]).sum()
    surfaces = " and ".join(f"{value:.3f} for {name}" for name, value in result.correlations.items())
    return lines(
        f"Simulated {len(tracks.ids)} ants in a two-chamber nest: {len(tracks):,} fixes. Ant 1 is the queen.",
        _verdict(result.fit),
        "",
        _estimates(table),
        "",
        f"{covered} of {len(table)} true values lie in their 95% intervals.",
        f"Where ants went, the surfaces' correlation with the truth is {surfaces}.",
        paragraph(_NULL_BAND),
    )


def priors(table: "pd.DataFrame") -> str:
    rows = [
        [name, str(row.prior), f"{row.low:g} to {row.high:g}", row.unit] for name, row in table.iterrows()
    ]
    return lines(aligned([["parameter", "prior", "range", "unit"], *rows], {0, 1, 2, 3}))
