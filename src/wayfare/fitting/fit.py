"""From a model and tracks to a `Fit`."""

import math
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from wayfare.errors import InputError, chosen_seed, require_count, require_positive, unknown
from wayfare.fitting.coverage import Usable
from wayfare.fitting.learning import unestimated
from wayfare.fitting.nulls import FEWEST_SHIFTS, time_shift_nulls
from wayfare.fitting.result import Fit, not_finite
from wayfare.inference.priors import Prior
from wayfare.inference.sampling import sample
from wayfare.inference.target import Sample, approximate
from wayfare.models.part import Block, Model
from wayfare.models.steps import Steps
from wayfare.progress import showing
from wayfare.tracks.describe import named_few
from wayfare.tracks.tracks import Tracks
from wayfare.workers import Workers, pool


def fit(
    model: Model,
    tracks: Tracks,
    *,
    priors: Mapping[str, Prior | str] | None = None,
    seed: int | None = None,
    chains: int = 4,
    draws: int = 2000,
    max_seconds: float = 900,
    shifts: int = 79,
    mode: bool = False,
    workers: Workers = None,
    progress: bool = True,
) -> Fit:
    """Sample the posterior until it converges, or until `max_seconds` after the call.

    `draws` is how many are kept over all chains. `priors` replaces defaults by parameter name. Each social
    term gets a null band from `shifts` time shifts (0 for none). Unless time runs out, a seed gives the same
    draws on any number of `workers`. With `mode`, the draws are from the Laplace approximation at the mode.

    Suspect fixes are left out, and so are animals that have no usable step; the fit's `coverage` counts both.
    """
    require_count("chains", chains, 1, 1000)
    require_count("draws", draws, max(1000, 16 * chains), 10_000_000)
    require_positive("max_seconds", max_seconds)
    require_count("shifts", shifts, FEWEST_SHIFTS if shifts else 0, 100_000)
    seed = chosen_seed(seed)
    started = time.monotonic()
    with showing(progress) as bars, pool(workers) as executor:
        bars.show("Preparing the steps", 0, 1)
        usable, blocks = _prepare(model, tracks, priors)
        steps, blocks = usable.steps, [block.started() for block in blocks]
        bars.show("Preparing the steps", 1, 1)
        shifting, sampling, revealing = np.random.SeedSequence(seed).spawn(3)
        targets, seeds, each = (
            [block.target for block in blocks],
            sampling.spawn(len(blocks)),
            math.ceil(draws / chains),
        )
        if mode:
            samples = list(
                executor.map(lambda job: approximate(*job, chains, each), zip(targets, seeds, strict=True))
            )
        else:
            samples = sample(
                targets,
                seeds,
                chains=chains,
                draws=each,
                deadline=started + max_seconds,
                workers=executor,
                progress=bars,
            )
        named = {name: quantity for result in samples for name, quantity in result.named.items()}
        by_name = {name: np.ascontiguousarray(quantity.draws) for name, quantity in named.items()}
        facts = {name: value for block in blocks for name, value in block.facts.items()}
        _require_finite({**by_name, **facts})
        for block in blocks if shifts else []:
            steps = block.revealed(steps, by_name, np.random.default_rng(revealing))
        nulls = time_shift_nulls(blocks, steps, by_name, shifting.spawn(shifts), executor, bars)
    units = {name: quantity.unit for name, quantity in named.items() if quantity.draws.ndim == 2}
    columns = {
        key: np.concatenate([vars(s.diagnostics)[key] for s in samples])
        for key in vars(samples[0].diagnostics)
    }
    at_prior = [
        name for target, own in zip(targets, samples, strict=True) for name in unestimated(target, own.draws)
    ]
    return Fit(
        model=usable.model,
        tracks=usable.tracks,
        left_out=usable.left_out,
        seed=seed,
        draws=by_name,
        diagnostics=pd.DataFrame(
            columns | {"unit": list(units.values())}, index=pd.Index(list(units), name="parameter")
        ),
        surface_r_hat={name: value for result in samples for name, value in result.surface_r_hat.items()},
        nulls=nulls,
        counts={name: count for block in blocks for name, count in block.counts.items()},
        notes=(
            *usable.notes,
            *(note for block in blocks for note in block.notes),
            *_not_estimated(at_prior),
            *_divergences(blocks, samples),
        ),
        seconds=time.monotonic() - started,
        facts=facts,
        approximate=mode,
        unestimated=tuple(at_prior),
    )


def resolve(model: Model, tracks: Tracks, priors: Mapping[str, Prior | str] | None = None) -> Model:
    """The model as `fit` would use it, with every default setting and prior filled in from the tracks."""
    return _prepare(model, tracks, priors)[0].model


def priors(model: Model, tracks: Tracks) -> pd.DataFrame:
    """The prior that `fit` would use for each parameter, in the data's units."""
    posteriors = [block.target.posterior for block in _prepare(model, tracks, None)[1]]
    rows = {
        s.name: (s.prior, s.shape().low, s.shape().high, s.unit)
        for p in posteriors
        for s in p.scalars + p.hyper
    }
    return pd.DataFrame.from_dict(rows, orient="index", columns=["prior", "low", "high", "unit"]).rename_axis(
        "parameter"
    )


def blocks_of(model: Model, steps: Steps) -> list[Block]:
    """Under the priors that the model has chosen."""
    chosen = model.chosen_priors()
    return [
        replace(block, target=replace(block.target, posterior=block.target.posterior.with_priors(chosen)))
        for block in model.blocks(steps)
    ]


def _prepare(model: Model, tracks: Tracks, priors: Mapping[str, Any] | None) -> tuple[Usable, list[Block]]:
    if not isinstance(model, Model) or not isinstance(tracks, Tracks):
        raise InputError("Give a model, such as wayfare.preset('colony'), and then tracks from wayfare.read.")
    usable = Usable.of(model, tracks)
    model = replace(usable.model, priors={**model.priors, **(priors or {})})
    chosen, blocks = model.chosen_priors(), blocks_of(model, usable.steps)
    if not blocks:
        raise InputError(
            f"{model} has nothing to estimate: every rest is exactly still, and no fix is outside."
        )
    used = {
        s.name: s.prior
        for block in blocks
        for s in block.target.posterior.scalars + block.target.posterior.hyper
    }
    for name in chosen.keys() - used.keys():
        raise unknown("parameter for a prior", name, used)
    return usable._replace(model=replace(model, priors=used)), blocks


def _require_finite(values: Mapping[str, Any]) -> None:
    if lost := not_finite(values):
        raise InputError(
            f"The data give no finite estimate of {named_few(lost)}. That happens when many steps repeat "
            "exactly, as with interpolated, smoothed or coarsely rounded positions. Give the fixes that were "
            "observed, thin them with --resample, or fit a simpler model."
        )


def _not_estimated(names: list[str]) -> list[str]:
    note = f"Not estimated, since the data add next to nothing to their priors: {named_few(names)}."
    return [note] if names else []


def _divergences(blocks: list[Block], samples: list[Sample]) -> list[str]:
    return [
        f"{result.divergences:,} of {result.iterations:,} iterations for {block.target.label} diverged, "
        "so the far tails of its posterior may be too light."
        for block, result in zip(blocks, samples, strict=True)
        if result.divergences > 0.01 * result.iterations
    ]
