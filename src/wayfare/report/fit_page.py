"""What the report of a fit shows."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from wayfare.analysis.checking import Check, check
from wayfare.analysis.curves import covariates
from wayfare.analysis.states import States, decode
from wayfare.errors import InputError
from wayfare.fitting.result import Fit, not_finite
from wayfare.report import canvas, plot
from wayfare.report.animation import gif
from wayfare.report.checks import TRACE_HEIGHT
from wayfare.report.coverage import coverage_table, steps_used
from wayfare.report.estimates import ranked_height
from wayfare.report.findings import findings, warning
from wayfare.report.methods import extent, fit_methods
from wayfare.report.names import coefficients, distinct_surfaces, is_social, role, shared, split
from wayfare.report.page import Page, Picture, Section
from wayfare.report.ranges import has_circles
from wayfare.report.suspect_section import suspect_section
from wayfare.report.words import Table, figure, interval, listed, tallied
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME
from wayfare.workers import Pool, Workers, pool, side_by_side

_TRACES, _SPREADS = 4, 6  # how many pictures of each kind
_MANY_FIXES = 300_000
_LOW = 2.4  # inches
_SURFACES = {
    "potential": "Moving animals drift downhill, along the arrows. Any push from walls is left out.",
    "motility": "Steps are longer where it is higher.",
}


def fit_page(fit: Fit, replicates: int | None, seed: int | None, workers: Workers, progress: bool) -> Page:
    """The pictures are drawn while the simulations run."""
    if lost := not_finite(fit.draws):
        return _failed_page(fit, lost)
    many, table, seed = len(fit.used) > _MANY_FIXES, fit.summary(), fit.seed if seed is None else seed
    replicates = (19 if many else 39) if replicates is None else replicates
    states = decode(fit, draws=5 if many else 50, seed=seed) if fit.model.switches(fit.steps.scene) else None
    with pool(workers) as executor:
        drawing = side_by_side(partial(_pictures, fit), [states])
        outcome = _check(fit, replicates, seed, executor, progress)
        *pictures, sampling = next(drawing)
    return Page(
        title="Movement report",
        subtitle=f"{type(fit.model).__name__} model of {extent(fit.used)}",
        warning=warning(fit),
        findings=findings(fit, table, states, outcome) + _units(fit),
        sections=[_data(fit), *pictures, _checks(fit, outcome), _parameters(fit, table), sampling],
        methods=fit_methods(fit, outcome if isinstance(outcome, Check) else None),
    )


def _failed_page(fit: Fit, lost: list[str]) -> Page:
    """`fit` refuses to give such a result, but a saved one may hold it."""
    return Page(
        title="Movement report",
        subtitle=f"{type(fit.model).__name__} model of {extent(fit.used)}",
        warning=f"This fit failed: it has no finite estimate of {listed(lost)}. Fit it again.",
        findings=["There are none."],
        sections=[_data(fit), Section("Tracks", pictures=[Picture.of("All animals.", plot.tracks, fit)])],
        methods=f"The model, in wayfare's notation, was {fit.model}.",
    )


def _pictures(fit: Fit, states: States | None) -> list[Section]:
    return [_tracks(fit, states), _surfaces(fit), _behaviour(fit, states), _effects(fit), _sampling(fit)]


def _units(fit: Fit) -> list[str]:
    unstated = fit.used.unit == UNSTATED_LENGTH or fit.used.time_unit == UNSTATED_TIME
    return ["L and T stand for the file's own units of length and time, where it names none."] * unstated


def _check(fit: Fit, replicates: int, seed: int, workers: Pool, progress: bool) -> Check | str:
    """Or why there is none. A part with no movement of its own answers only for when animals move."""
    if not replicates:
        return "The model was not checked against the animals."
    try:
        found = check(fit, replicates=replicates, seed=seed, workers=workers, progress=progress)
    except InputError as error:
        return f"The model could not be checked against the animals. {error}"
    if "step" in found.residuals:
        return found
    if "switching" not in found.residuals:
        return "The model was not checked against the animals, since it forecasts none of their steps."
    return replace(found, statistics=found.statistics.filter(regex="^(share_moving|.*_bout_mean)$", axis=0))


def _data(fit: Fit) -> Section:
    section = suspect_section(fit, fit.tracks)
    text = [f"The model was fitted to {steps_used(fit)}.", *section.text]
    return section._replace(text=text, tables=[coverage_table(fit), *section.tables])


def _tracks(fit: Fit, states: States | None) -> Section:
    data, height = fit.used, canvas.map_height(fit.used)
    note = "Arrows show direction and dots show stops. Long tracks are drawn in part, over all fixes in grey."
    pictures = [Picture.of(f"All animals. {note}", plot.tracks, fit, states=states, height=height)]
    if circles := has_circles(fit):
        caption = "The circle that holds 95% of each animal's fixes. It ignores autocorrelation."
        pictures.append(Picture.of(caption, plot.ranges, fit, height=height))
    draw, options = (plot.ranges, {}) if circles else (plot.tracks, {"states": states})
    if len(data.ids) > 1:
        name = data.ids[np.bincount(data.animal, np.nan_to_num(data.distance)).argmax()]
        pictures.append(
            Picture.of(f"Animal {name}, which travelled farthest.", draw, fit, name, height=height, **options)
        )
    return Section("Tracks", pictures=pictures)


def _surfaces(fit: Fit) -> Section:
    height, pictures = canvas.map_height(fit.used) + 0.6, []
    for name in distinct_surfaces(fit):
        meaning = _SURFACES.get(role(name), "It adds to that regression.")
        doubt = f"The uncertainty of {name}. Where it is dark, the data say little."
        pictures += [
            Picture.of(f"The posterior mean of {name}. {meaning}", plot.surface, fit, name, height=height),
            Picture.of(doubt, plot.surface, fit, name, uncertainty=True, height=height),
        ]
    return Section("Surfaces", pictures=pictures)


def _behaviour(fit: Fit, states: States | None) -> Section:
    if states is None:
        return Section("States")
    pictures = [
        Picture.of("Who is in which state, and when. White has no step.", plot.activity, fit, states=states),
        Picture.of("The share of fixes in each state, through time.", plot.budget, fit, states=states),
    ]
    return Section("States", pictures=pictures)


def _effects(fit: Fit) -> Section:
    pictures = [
        Picture.of(f"Effects on {name}.", plot.effects, fit, name, height=canvas.rows_height(len(own)))
        for name, own in coefficients(fit).items()
    ]
    text = ["Lines are 95% intervals. A point is hollow if the data do not establish its effect."] * bool(
        pictures
    )
    if fit.nulls:
        text.append(
            "A null band holds 95% of what a social term shows when the tracks are shifted in time, so that "
            "there can be no interaction. Trust a social effect only if it lies beyond its band."
        )
    doubtful = {split(name)[1] for name in shared(fit) if is_social(name)}
    for name in (name for name in covariates(fit) if name != "animal"):
        caption = f"Switching against {name}, for animals in each state, with 95% intervals."
        caption += " This is interaction only if its effect beats the null band." * (name in doubtful)
        pictures.append(Picture.of(caption, plot.transitions, fit, name, height=2.8))
    spreads = dict.fromkeys(split(stem)[0] for stem in fit.per_animal if not role(stem).startswith("centre_"))
    height = ranked_height(len(fit.used.ids))
    for name in list(spreads)[: _SPREADS * (len(fit.used.ids) > 1)]:
        pictures.append(Picture.of(f"How animals differ in {name}.", plot.animals, fit, name, height=height))
    return Section("Effects", text, pictures)


def _checks(fit: Fit, found: Check | str) -> Section:
    if isinstance(found, str):
        return Section("Checks", [found])
    count, pictures = len(found.simulated), []
    if "step" in found.residuals:
        caption = "The real animals and one simulation, in which each starts where it really did."
        pictures.append(Picture(caption, gif(fit, found.example, steps=240, frames=60), "gif"))
    height = canvas.rows_height(len(found.statistics) - 2)
    caption = "Simulated statistics, as multiples of the observed: the median and the band."
    pictures.append(Picture.of(caption, plot.statistics, found, height=height))
    for kind, own in found.residuals.items():
        memory = f"Autocorrelation of the {kind} residuals. A right model keeps most within the grey band."
        pictures += [
            Picture.of(f"Residuals of {kind}: {own.verdict}.", plot.quantiles, found, kind, height=_LOW),
            Picture.of(memory, plot.autocorrelation, found, kind, height=_LOW),
        ]
    rows = [
        [row.meaning, row.verdict, figure(row.observed), interval(row.median, row.low, row.high), row.unit]
        for row in found.statistics.itertuples()
    ]
    header = ["statistic", "verdict", "observed", "simulated (band)", "unit"]
    chance = (
        f"The bands come from {count} simulations. Even with a right model, a statistic misses its band "
        f"about {max(2 / (count + 1), 0.05):.0%} of the time."
    )
    return Section(
        "Checks", [f"{found.verdict} {chance}"], pictures, [Table("Statistics", header, rows, {0, 1, 4})]
    )


def _parameters(fit: Fit, table: pd.DataFrame) -> Section:
    header = ["parameter", "median (95% interval)", "unit", "R-hat", "ESS"]
    header += ["null band", "beats null"] * bool(fit.nulls)
    rows = {}
    for name, row in table.to_dict("index").items():
        found = interval(row["q50"], row["q2.5"], row["q97.5"])
        cells = [name, found if row["estimated"] else f"not estimated: {found}", row["unit"]]
        cells += ["-", "-"] if fit.approximate else [f"{row['r_hat']:.3f}", f"{row['ess']:,.0f}"]
        if name in fit.nulls:
            cells += [
                f"{figure(row['null_low'])} to {figure(row['null_high'])}",
                "yes" if row["beats_null"] else "no",
            ]
        rows[name] = cells + [""] * (len(header) - len(cells))
    common = [rows.pop(name) for name in shared(fit)]
    tables = [
        Table("Parameters", header, common, {0, 2, 6}),
        Table("Parameters of single animals", header[:5], [row[:5] for row in rows.values()], {0, 2}),
    ]
    return Section("Estimates", tables=tables)


def _sampling(fit: Fit) -> Section:
    dropped = tallied(fit.used.dropped)
    text = [warning(fit) or "The fit converged.", *fit.notes, *[f"Dropped rows: {dropped}."] * bool(dropped)]
    if fit.surface_r_hat:
        worst = ", ".join(f"{value:.3f} for {name}" for name, value in fit.surface_r_hat.items())
        text.append(f"Where animals went, the largest R-hat of a surface is {worst}.")
    if fit.approximate:
        return Section("Diagnostics", text)
    known = fit.diagnostics
    slowest = known[["ess_bulk", "ess_tail"]].min(axis=1).sort_values().index
    names = list(dict.fromkeys([known["r_hat"].fillna(np.inf).idxmax(), *slowest]))[:_TRACES]
    text.append("These parameters mixed the least well. Their chains should overlap, with no trend.")
    pictures = [
        Picture.of(f"The draws of {name}.", plot.trace, fit, name, height=TRACE_HEIGHT) for name in names
    ]
    return Section("Diagnostics", text, pictures)
