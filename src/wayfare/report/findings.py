"""What a fit found, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from wayfare.analysis.checking import Check
from wayfare.analysis.states import States
from wayfare.fitting.result import Fit
from wayfare.report.estimates import credible
from wayfare.report.names import coefficients, distinct_surfaces, is_social, role, shared, split, term_of
from wayfare.report.surfaces import heights, visited
from wayfare.report.words import duration, estimate, figure, listed, percent
from wayfare.space.basis import curve

_MOST_EFFECTS = 6
_WHOLE_TIME = 0.9  # steps that cover less do not stand for the tracked time
_MEANINGS = {
    "step_mean": "the mean step is {}",
    "turn_mean": "the mean turn is {}",
    "sigma": "random scatter is {} per axis",
    "gamma": "a step carries over a share {} of the one before",
    "turn": "it turns by {}, left positive",
    "zeta": "each step closes a share {} of the way to the animal's centre",
    "beta": "friction slows a moving animal at a rate of {}",
    "area": "the circle that holds 95% of fixes covers {}",
    "kappa": "a resting animal jitters by {} per axis",
    "return_probability": "an animal outside returns with a chance of {} per step",
}
_CONDITIONS = {
    "neighbours": "with more neighbours in the state {}",
    "near": "near animal {}",
    "distance": "farther from animal {}",
    "distance_to": "farther from {}",
    "column": "at higher {}",
    "raster": "at higher {}",
    "dwell": "the longer a bout has lasted",
    "time": "as time goes on",
    "pace": "after a faster recent pace (memory {})",
}
_CURVED = {"time_of_day": "the time of day", "dwell": "the time spent in a bout", "pace": "recent pace"}
_PARTS = "at the low end", "in the middle", "at the high end"


def warning(fit: Fit) -> str:
    """Why nothing that follows should be taken as it stands."""
    if fit.approximate:
        return (
            "This is a Laplace approximation at the mode, not the posterior. Its intervals may be wrong. "
            "Fit again without --mode before you rely on it."
        )
    if not fit.converged:
        return (
            f"This fit did not converge, so everything below is provisional. Do not trust "
            f"{listed(fit.unconverged)}. Fit again with a longer --max-seconds."
        )
    return ""


def findings(fit: Fit, table: pd.DataFrame, states: States | None, found: Check | str) -> list[str]:
    """`table` is the fit's summary, and `found` its check or why there is none."""
    return [
        *(_budget(fit, states) if states else ()),
        *_effects(fit, table),
        *_splines(fit),
        *_movement(fit, table),
        *_individuals(fit, table),
        *_places(fit),
        *_unestimated(fit),
        *([found] if isinstance(found, str) else _adequacy(found)),
    ]


def _budget(fit: Fit, states: States) -> Iterator[str]:
    unit, beat = fit.used.time_unit, fit.steps.scene.interval
    steps = not fit.used.timed
    parts = [
        f"{share:.0%} in {name} (in bouts of about "
        f"{f'{figure(bout / beat)} steps' if steps else duration(bout, unit)})"
        for name, share, bout in zip(
            states.budget.index, states.budget["mean"], states.bouts["q50"], strict=True
        )
    ]
    spend = f"the animals spend {listed(parts, len(parts))}"
    if states.share_of_time >= _WHOLE_TIME:
        yield f"Of their tracked time, {spend}."
    else:
        yield (
            f"The fitted steps cover only {percent(states.share_of_time)} of the time from each animal's "
            f"first fix to its last. Of those steps, {spend}. The rest of the time may differ."
        )


def _effects(fit: Fit, table: pd.DataFrame) -> Iterator[str]:
    """Social effects come first. A coefficient of a curve means little alone, so it gets no direction."""
    names = [name for own in coefficients(fit).values() for name in own if name not in fit.unestimated]
    bent = {name.rpartition("^")[0] + "]" for name in names if "^" in name and name[-2].isdigit()} & {*names}
    curved = [n for n in names if n in bent or n.rpartition("^")[0] + "]" in bent or "[time_of_day:" in n]
    social = [name for name in names if is_social(name)]
    clear = credible(table.loc[names])
    for name in (name for name in social if clear[name]):
        yield f"{_effect(fit, name, table.loc[name])} This beats its null band."
    if failed := [name for name in social if name in fit.nulls and not clear[name]]:
        yield (
            f"There is no evidence of interaction in {listed(failed)}: animals that ignored each other could "
            "show as much."
        )
    if untested := [name for name in social if name not in fit.nulls]:
        yield f"No null band was computed for {listed(untested)}, so they cannot show interaction."
    plain = [name for name in names if name not in social and name not in curved]
    strongest = sorted((n for n in plain if clear[n]), key=lambda n: -abs(table["mean"][n] / table["sd"][n]))
    yield from (_effect(fit, name, table.loc[name]) for name in strongest[:_MOST_EFFECTS])
    if rest := strongest[_MOST_EFFECTS:]:
        yield f"Weaker effects whose intervals exclude zero: {listed(rest)}."
    bends: dict[str, dict[str, None]] = {}
    for regression, label in (split(name) for name in curved if clear[name]):
        bends.setdefault(_covariate(label.rsplit("^", 1)[0]), {})[_subject(regression)] = None
    for covariate, subjects in bends.items():
        yield f"Along a curve, {covariate} affects {listed(subjects)}."
    if unclear := [name for name in plain if not clear[name]]:
        yield f"The data do not settle the sign of {listed(unclear)}."


def _splines(fit: Fit) -> Iterator[str]:
    """A curve is a finding if it is higher at one place than another, in a 95% band for all pairs at once."""
    for name, draws in fit.pooled.items():
        if draws.ndim == 1 or not hasattr(term_of(name), "spline"):
            continue
        regression, label = split(name)
        places = np.linspace(0, 1, 21)
        values, columns = curve(places, 0, 1, draws.shape[1] - 2)
        curves = (draws[:, columns] * values).sum(axis=2)
        rises = (curves[:, :, None] - curves[:, None]).reshape(len(curves), -1)
        middle, spread = rises.mean(axis=0), rises.std(axis=0) + 1e-300
        clear = middle / spread > np.quantile((np.abs(rises - middle) / spread).max(axis=1), 0.95)
        if not clear.any():
            yield f"The data do not show that {_covariate(label)} affects {_subject(regression)}."
            continue
        high, low = (_PARTS[round(2 * places[i])] for i in divmod(np.argmax(middle * clear), len(places)))
        contrast = f", with more {high} of its range than {low}" * (high != low)
        yield f"Along a smooth curve, {_covariate(label)} affects {_subject(regression)}{contrast}."


def _covariate(label: str) -> str:
    kind, _, name = label.partition(":")
    return f"the distance to {name}" if kind == "distance_to" else _CURVED.get(kind, name or kind)


def _change(regression: str) -> str:
    before, _, after = regression.partition("->")
    return {"rest->move": "start moving", "move->rest": "stop"}.get(
        regression, f"switch from {before} to {after}"
    )


def _subject(regression: str) -> str:
    return f"how readily animals {_change(regression)}" if "->" in regression else regression


def _effect(fit: Fit, name: str, row: pd.Series) -> str:
    (regression, label), rises = split(name), row["mean"] > 0
    kind, _, what = label.partition(":")
    condition = _CONDITIONS.get(kind, f"with higher {kind} {{}}").format(what).rstrip()
    if kind == "zone":
        condition = f"in {what} than in {fit.steps.scene.zone_names[0]}"
    elif kind == "neighbours" and what in ("move", "rest"):
        condition = f"with more {'moving' if what == 'move' else 'resting'} neighbours"
    elif kind == "raster" and label not in fit.used.columns:
        condition = f"where {what} than in its base class"
    elif kind == "column" and what not in fit.used.columns:
        condition = f"where {what} than in its first category"
    if "->" not in regression:
        return f"The parameter {regression} is {'higher' if rises else 'lower'} {condition}: {estimate(row)}."
    likely = f"{'more' if rises else 'less'} likely to {_change(regression)}"
    return f"Animals are {likely} {condition}, with a coefficient of {estimate(row)}."


def _movement(fit: Fit, table: pd.DataFrame) -> Iterator[str]:
    by_state: dict[str, list[str]] = {}
    for name in shared(fit):
        if role(name) in _MEANINGS and not split(name)[1] and name not in fit.unestimated:
            clause = _MEANINGS[role(name)].format(estimate(table.loc[name]))
            by_state.setdefault(name.rpartition(".")[0], []).append(clause)
    for state, clauses in by_state.items():
        sentence = f"in {state}, " * bool(state) + "; ".join(clauses)
        yield f"{sentence[0].upper()}{sentence[1:]}."


def _individuals(fit: Fit, table: pd.DataFrame) -> Iterator[str]:
    for stem in fit.per_animal:
        if not (ids := [animal for animal in fit.used.ids if f"{stem}{animal}]" not in fit.unestimated]):
            continue
        own, name = table.loc[[f"{stem}{animal}]" for animal in ids]], split(stem)[0]
        low, high = int(own["q50"].argmin()), int(own["q50"].argmax())
        if stem in fit.effects and "->" in stem:
            unusual = int(((own["q2.5"] > 0) | (own["q97.5"] < 0)).sum())
            yield f"In {_subject(name)}, {unusual:,} of {len(ids):,} clearly differ from the average."
        elif stem not in fit.effects and role(name) in _MEANINGS:
            ends = [f"{estimate(own.iloc[i])} for animal {ids[i]}" for i in dict.fromkeys((low, high))]
            yield f"Each animal has its own {name}: {'from ' * (low != high)}{' to '.join(ends)}."


def _unestimated(fit: Fit) -> Iterator[str]:
    if fit.unestimated:
        yield f"Not estimated, since the data say next to nothing about them: {listed(fit.unestimated)}."


def _places(fit: Fit) -> Iterator[str]:
    for name in distinct_surfaces(fit):
        if role(name) == "motility" and np.isfinite(drawn := heights(fit, name, visited(fit))).all():
            low, high = np.quantile(drawn.mean(axis=0), [0.05, 0.95])
            yield (
                f"Where animals went, the scale of their steps ({name}) is about {high / low:.1f} times as "
                "large in the quickest places as in the slowest."
            )


def _adequacy(found: Check) -> Iterator[str]:
    table = found.statistics
    missed = table[~table["ok"]]
    off = (missed["median"] - missed["observed"]).abs() / (missed["median"].abs() + missed["observed"].abs())
    worst = missed.loc[off.where(~off.index.str.startswith("turn"), 0).nlargest(3).index]
    misses = "; ".join(f"{row.meaning} ({row.verdict})" for row in worst.itertuples())
    yield f"Does the model describe the animals? {found.verdict}" + f" The worst misses: {misses}." * bool(
        misses
    )
