"""The methods paragraph, for a paper."""

from collections.abc import Mapping

import pandas as pd

from wayfare.analysis.checking import Check
from wayfare.analysis.ranges import Ranges
from wayfare.fitting.result import Fit
from wayfare.inference.diagnostics import MAX_R_HAT, MAX_SURFACE_R_HAT, MIN_ESS
from wayfare.report.coverage import steps_used
from wayfare.report.names import shared, split
from wayfare.report.words import counted, listed, tallied
from wayfare.tracks.describe import doubts, suspects
from wayfare.tracks.tracks import Tracks
from wayfare.versions import running_versions


def extent(tracks: Tracks) -> str:
    return f"{counted(len(tracks), 'fix', 'fixes')} of {counted(len(tracks.ids), 'animal')}"


def _left_out(tracks: Tracks, left_out: pd.Categorical) -> list[str]:
    counts = {reason: count for reason, count in left_out.value_counts().items() if count}
    return (
        [f"Of {extent(tracks)}, we left out {sum(counts.values()):,} ({tallied(counts)})."] if counts else []
    )


def fit_methods(fit: Fit, found: Check | None) -> str:
    sentences = [
        *_left_out(fit.tracks, fit.left_out),
        f"We analysed {extent(fit.used)}, and used {steps_used(fit)}.",
        *_model(fit),
        f"The model, in wayfare's notation, was {fit.model}.",
        f"It was fitted to {listed((f'{count:,} {name}' for name, count in fit.counts.items()), 20)}.",
        _priors(fit),
        _sampling(fit),
        "We report posterior medians with central 95% intervals.",
    ]
    if fit.unestimated:
        sentences.append(
            f"The posteriors of {listed(fit.unestimated, 20)} hardly differed from their priors."
        )
    if fit.nulls:
        shifts = len(next(iter(fit.nulls.values())).shifted)
        sentences.append(
            f"Each social term was compared with the central 95% of its score statistic under {shifts} "
            "circular time shifts of the tracks (alone, with related terms, and by whole days where there "
            "are several), and was accepted only if it lay beyond that band and its "
            "interval excluded zero."
        )
    if found:
        sentences.append(
            f"We checked the model by one-step-ahead residuals and by {len(found.simulated)} simulations, "
            f"each from its own posterior draw and the animals' real starts (seed {found.seed})."
        )
    sentences.append(f"The model was fitted with {_software(fit.versions)}.")
    if fit.versions != running_versions():
        sentences.append(f"This report was made with {_software(running_versions())}.")
    return " ".join(sentences)


def _model(fit: Fit) -> list[str]:
    scene, model, sentences = fit.steps.scene, fit.model, []
    if kinds := model.descriptions():
        sentences.append(f"Movement was modelled by {listed(kinds)}.")
    if model.landscapes(scene):
        sentences.append("Surfaces were quadratic B-splines with conditional autoregressive priors.")
    if fit.steps.threshold >= 0:
        sentences.append(
            f"Steps no longer than {fit.steps.threshold:g} {fit.used.unit} were classed as rest."
        )
    for switch in model.switches(scene):
        hidden = tuple(switch.states) == scene.kinds
        link = "a hidden Markov chain with multinomial logit transitions" if hidden else "probit regressions"
        sentences.append(f"Switching between {listed(switch.states, 20)} followed {link}.")
    return sentences


def _priors(fit: Fit) -> str:
    """Each animal's own priors are given by one example."""
    common, examples = set(shared(fit)), dict[str, str]()
    by_prior: dict[str, list[str]] = {}
    for name, prior in fit.model.priors.items():
        if name in common or name not in fit.draws:
            by_prior.setdefault(str(prior), []).append(name)
        else:
            examples.setdefault(split(name)[0], f"{prior} for {name}")
    usual = max(by_prior, key=lambda prior: len(by_prior[prior]), default="")
    last = (
        [f"and {usual} for the other {len(by_prior.pop(usual))} parameters"]
        if len(by_prior.get(usual, ())) > 6
        else []
    )
    parts = [f"{prior} for {listed(names, len(names))}" for prior, names in by_prior.items()]
    parts += [f"one for each animal, such as {listed(examples.values(), 20)}"] * bool(examples)
    return f"Priors, in the data's units, were: {'; '.join(parts + last)}."


def _sampling(fit: Fit) -> str:
    (chains, draws), known = fit.shape, fit.diagnostics
    if fit.approximate:
        return (
            f"The posterior was not sampled: {chains * draws:,} draws were taken from its Laplace "
            f"approximation at the mode (seed {fit.seed})."
        )
    surfaces = f", and R-hat ≤ {MAX_SURFACE_R_HAT} for surfaces where animals went" * bool(fit.surface_r_hat)
    return (
        f"We sampled the posterior by Markov chain Monte Carlo, keeping {counted(chains, 'chain')} of "
        f"{draws:,} draws (seed {fit.seed}). The run {'met' if fit.converged else 'did NOT meet'} the "
        f"convergence rule of rank-normalised R-hat ≤ {MAX_R_HAT} and bulk and tail effective sample sizes "
        f"≥ {MIN_ESS} for every scalar parameter{surfaces}: the largest R-hat of a scalar was "
        f"{known['r_hat'].max():.3f}, and the smallest effective size "
        f"{known[['ess_bulk', 'ess_tail']].min(axis=None):,.0f}."
    )


def range_methods(found: Ranges) -> str:
    table = found.summary()
    models = [
        f"{name} for {counted(count, 'animal')}" for name, count in table["model"].value_counts().items()
    ]
    advice = [*suspects(found.tracks, found.tracks.left_out), *doubts(found.tracks)]
    sentences = [
        *_left_out(found.tracks, found.tracks.left_out),
        f"We estimated home ranges from {extent(found.tracks.used)}.",
        "Each animal's positions were modelled as a stationary Gaussian process in continuous time. "
        "OU stands for Ornstein-Uhlenbeck, and OUF for OU with persistent velocity.",
        *_range_assumptions(found),
        f"Posteriors were sampled by importance sampling (seed {found.seed}) and averaged over models.",
        f"The most probable was {listed(models)}." * bool(models),
        "Ranges are the 95% and 50% contours of autocorrelated kernel density estimates (AKDE; Fleming "
        "et al. 2015, Fleming and Calabrese 2017), and intervals are 95%. Residency was judged by the number "
        "of range crossings, and by tests for a drifting or shifting centre and for seasonal ranges.",
        *(note for note in found.notes if note not in advice),
        f"The analysis was made with {_software(running_versions())}.",
    ]
    return " ".join(filter(None, sentences))


def _range_assumptions(found: Ranges) -> list[str]:
    """All animals are fitted under the same ones."""
    animal = next((own for own in found.animals.values() if own.model), None)
    if animal is None:
        return []
    unit, considered = found.coordinates.unit, animal.model_probabilities
    priors = {"the centre": "flat", "sigma": "log-uniform"}
    for name, kind in (("tau_position", "OU"), ("tau_velocity", "OUF")):
        if any(model.startswith(kind) for model in considered):
            priors[name] = "log-uniform between soft bounds"
    if any("anisotropic" in model for model in considered):
        priors["the log ratio of the axes"] = "Student-t"
    if animal.error == "fit":
        priors["error"] = "log-uniform between soft bounds"
    for name in priors.keys() & animal.priors.keys():
        priors[name] = f"{animal.priors[name]} in {found.time_unit if name.startswith('tau') else unit}"
    error = "estimated" if animal.error == "fit" else f"fixed at {animal.error or 0:g} {unit} per axis"
    return [
        f"The models considered were {listed(considered)}, with equal prior odds.",
        f"Priors were {'; '.join(f'{prior} for {name}' for name, prior in priors.items())}.",
        f"Location error was {error if animal.error else 'not modelled'}.",
    ]


def _software(versions: Mapping[str, str]) -> str:
    return listed(f"{name} {number}" for name, number in versions.items())
