"""Results as plain text."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from wayfare.api import Fit
    from wayfare.fitting.demo import Demo

_NULL_BAND = (
    "A null band holds 95% of what a social term shows when the tracks that it reads are shifted in time, "
    "so that there can be no interaction. Trust a social effect only if it beats its null."
)


def _lines(*lines: str) -> str:
    """Users' text, such as an ID, cannot send control codes to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in "\n".join(lines))


def _paragraph(text: str) -> str:
    return textwrap.fill(text, 110, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)


def _table(rows: list[list[str]], left: set[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    cells = (
        [(c.ljust if i in left else c.rjust)(w) for i, (c, w) in enumerate(zip(row, widths, strict=True))]
        for row in rows
    )
    return "\n".join("  ".join(row).rstrip() for row in cells)


def _number(value: float, sd: float) -> str:
    """To the second digit of the standard deviation."""
    place = math.floor(math.log10(sd)) - 1 if 0 < sd < math.inf else -3
    return f"{value:.{max(-place, 0)}f}" if -8 <= place <= 6 else f"{value:.4g}"


def _estimates(table: "pd.DataFrame") -> str:
    numbers = [name for name in ("truth", "mean", "sd", "q2.5", "q97.5") if name in table]
    social = "beats_null" in table
    rows = [["parameter", *numbers, "ess", "r_hat", "unit", *(["null band", "beats null"] * social)]]
    for name, row in table.iterrows():
        cells = [
            name,
            *(_number(row[key], row["sd"]) for key in numbers),
            f"{row['ess']:.0f}",
            f"{row['r_hat']:.3f}",
            row["unit"],
        ]
        if social and math.isfinite(row["null_low"]):
            band = " to ".join(_number(row[key], row["sd"]) for key in ("null_low", "null_high"))
            cells += [band, "yes" if row["beats_null"] else "no"]
        rows.append(cells + [""] * (len(rows[0]) - len(cells)))
    return _table(rows, {0, len(numbers) + 3, len(numbers) + 5})


def _verdict(fit: "Fit") -> str:
    chains, draws = fit.shape
    run = f"{chains} chains of {draws:,} draws in {fit.seconds:.1f} s, seed {fit.seed}"
    if fit.converged:
        return f"Converged: {run}."
    names = ", ".join(fit.unconverged[:5]) + f" and {len(fit.unconverged) - 5} more" * (
        len(fit.unconverged) > 5
    )
    return _paragraph(f"NOT CONVERGED: {run}. Do not trust {names}. Allow more time with --max-seconds.")


def summary(fit: "Fit", every: bool) -> str:
    table, tracks = fit.summary(), fit.tracks
    per_animal = table.index.str.contains("[animal:", regex=False) & (not every)
    notes = [f"Used {', '.join(f'{count:,} {name}' for name, count in fit.counts.items())}."]
    if tracks.dropped:
        notes.append(f"Dropped rows: {_dropped(tracks.dropped)}.")
    notes.append(f"Model: {fit.model}.")
    if tracks.unit == "L" or tracks.time_unit == "T":
        notes.append(
            "L and T are the file's own units of length and time. Name them with --unit and --time-unit."
        )
    if per_animal.any():
        notes.append(f"{per_animal.sum()} effects of single animals are left out here; --all prints them.")
    notes += [_NULL_BAND] * bool(fit.nulls)
    return _lines(
        _verdict(fit), "", _estimates(table[~per_animal]), "", *map(_paragraph, [*notes, *fit.notes])
    )


def demo(result: "Demo") -> str:
    table, tracks = result.table, result.fit.tracks
    covered = table["truth"].between(table["q2.5"], table["q97.5"]).sum()
    surfaces = " and ".join(f"{value:.3f} for {name}" for name, value in result.correlations.items())
    return _lines(
        f"Simulated {len(tracks.ids)} ants in a two-chamber nest: {len(tracks):,} fixes. Ant 1 is the queen.",
        _verdict(result.fit),
        "",
        _estimates(table),
        "",
        f"{covered} of {len(table)} true values lie in their 95% intervals.",
        f"Where ants went, the surfaces' correlation with the truth is {surfaces}.",
        _paragraph(_NULL_BAND),
    )


def priors(table: "pd.DataFrame") -> str:
    rows = [
        [name, str(row.prior), f"{row.low:g} to {row.high:g}", row.unit] for name, row in table.iterrows()
    ]
    return _lines(_table([["parameter", "prior", "range", "unit"], *rows], {0, 1, 2, 3}))


def _dropped(counts: Any) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.items()) or "none"


def inspection(facts: dict[str, Any]) -> str:
    animals = facts["animals"]
    rows = {
        "Animals": f"{len(animals):,}: {', '.join(animals[:10])}{', ...' * (len(animals) > 10)}",
        "Fixes": f"{facts['fixes']:,}"
        + f", of which {facts['outside']:,} are outside" * bool(facts["outside"]),
        "Dropped": _dropped(facts["dropped"]),
        "Time": f"{facts['first_time']} to {facts['last_time']}",
        "Steps": "{steps:,} of {interval:g} {time_unit}, in {bursts:,} bursts".format(**facts),
        "Longest step": f"{facts['max_step']:.6g} {facts['unit']}",
        "Columns": ", ".join(f"{role} = {name}" for role, name in facts["columns"].items()),
        "Covariates": ", ".join(facts["covariates"]) or "none",
    }
    units = ["L and T are the file's own units of length and time."] * (
        facts["unit"] == "L" or facts["time_unit"] == "T"
    )
    return _lines(
        _table([list(row) for row in rows.items()], {0, 1}), *map(_paragraph, units + facts["notes"])
    )
