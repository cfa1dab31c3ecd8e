"""Finding the highest mode of a hidden Markov model without starting values.

The search has its own fixed random stream, so every seed finds the same states in the same order.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.inference.ascent import FlatFields, ascend
from wayfare.inference.posterior import Posterior
from wayfare.models.hidden.markov import Markov
from wayfare.models.hidden.sketch import Sketch
from wayfare.models.hidden.splitting import DISTINCT, REACH, explore

_SLOTS_PER_STATE = 2500  # the search looks at this many, and only its best modes at all the data
_MOST_PRODUCTS = 50_000  # of a covariate and a coefficient, in one of its evaluations
_FEWEST_STEPS = 5
_RIVALS, _NEAR = 5, 15  # so many modes are kept, if they are this close to the best


@dataclass(frozen=True)
class Summit:
    """A local mode of the scalars."""

    markov: Markov
    posterior: Posterior
    height: float

    @classmethod
    def climbed(cls, markov: Markov, start: Mapping[str, float]) -> "Summit":
        posterior = Posterior(FlatFields(markov, markov.size), markov.scalars)
        return cls(markov, *ascend(posterior.started_at(start)))

    @cached_property
    def values(self) -> dict[str, float]:
        return {scalar.name: scalar.start for scalar in self.posterior.scalars}

    @property
    def x(self) -> Array:
        return FlatFields(self.markov, self.markov.size).padded(np.array(list(self.values.values())))

    @cached_property
    @np.errstate(all="ignore")
    def _smoothed(self) -> tuple[float, Array]:
        value, expected = self.markov.trellis(self.x).smooth()
        return value, expected.states

    @property
    def log_likelihood(self) -> float:
        return self._smoothed[0]

    @cached_property
    def weights(self) -> Array:
        """Each state's share of each step that moved."""
        return self._smoothed[1].take(self.markov.moved, axis=1)

    @property
    def occupancy(self) -> Array:
        return self.weights.sum(axis=1) + self._smoothed[1].take(self.markov.still, axis=1).sum(axis=1)

    @property
    def speeds(self) -> Array:
        return (
            self.weights
            @ self.markov.evidence.steps.tracks.distance[self.markov.rows]
            / (self.occupancy + 1e-9)
        )

    @property
    @np.errstate(all="ignore")
    def is_spike(self) -> bool:
        """Whether a state has closed in on a few steps, or on those of one length or turn."""
        steps, rows, totals = self.markov.evidence.steps, self.markov.rows, self.weights.sum(axis=1)
        lengths, turns = steps.tracks.distance[rows], np.nan_to_num(np.exp(1j * steps.turn[rows]))
        variation = (self.weights @ lengths**2) * totals / (self.weights @ lengths) ** 2 - 1
        resultant = np.abs(self.weights @ turns) / (self.weights @ np.abs(turns))
        pointed = (variation < 1e-4) | (resultant > 1 - 1e-6)
        return not np.isfinite(self.log_likelihood) or bool((pointed & (totals > 0.5)).any())


def search(markov: Markov) -> list[Summit]:
    """The best modes, best first. Equal states are in order of speed."""
    summits, promising = best_modes(markov)
    if promising.markov is markov or _simpler(promising):
        refuse_spare_states(summits[0])
    return summits


def best_modes(markov: Markov) -> tuple[list[Summit], Summit]:
    """Best first; and the best on the part of the data where they were sought."""
    small = _reduced(markov)
    # An excerpt's verdict on two modes errs by about the root of its length.
    doubt = 0 if small.slots is markov.slots else len(small.column) ** 0.5
    found = _local_modes(small, REACH + doubt, np.random.default_rng(0))
    if not found:
        raise InputError(
            "Every fit has a state that collapses onto steps of one length or turn, as when positions "
            "are rounded or interpolated. Use fewer states, or fixes that are farther apart in time."
        )
    gaps = -np.diff([summit.height for summit in found], prepend=np.inf)
    distinct = [summit for summit, gap in zip(found, gaps, strict=True) if gap > DISTINCT]
    best = [summit for summit in distinct[:_RIVALS] if summit.height > found[0].height - _NEAR - doubt]
    if small is not markov:
        best = _on_all_data(markov, best)
    if (order := _in_order(best[0])) != best[0].values:
        best[0] = Summit.climbed(markov, order)
    return best, found[0]


def _on_all_data(markov: Markov, rivals: list[Summit]) -> list[Summit]:
    """Those that could still be the best, given how much a climb from an excerpt's estimates gains."""
    starts = [_in_order(summit) for summit in rivals]
    if len(starts) > 1:
        flat = FlatFields(markov, markov.size)
        values = [
            flat.value(np.array([start.get(s.name, s.start) for s in markov.scalars])) for start in starts
        ]
        gain = (len(markov.column) / len(rivals[0].markov.column) - 1) * len(starts[0])
        starts = [
            start
            for start, value in zip(starts, values, strict=True)
            if not value < max(values) - _NEAR - gain
        ]
    return sorted((Summit.climbed(markov, start) for start in starts), key=lambda s: (s.is_spike, -s.height))


def _local_modes(markov: Markov, reach: float, rng: np.random.Generator) -> list[Summit]:
    """Best first. Where the sketch leaves out part of the model, guesses follow until the best recurs."""
    sketch, states, found = Sketch(markov), len(markov.names), []
    for peak in explore(sketch, reach, rng) if states > 1 else []:
        start = peak.values
        if not sketch.is_whole:
            path = peak.weights.argmax(axis=0)[markov.moved]
            start = _estimated(markov, [np.flatnonzero(path == k) for k in range(states)]) | start
        if not (summit := Summit.climbed(markov, start)).is_spike:
            found.append(summit)
    found.sort(key=lambda summit: -summit.height)
    if found and sketch.is_whole:
        return found
    for tries in count(1):
        if not (summit := Summit.climbed(markov, _guess(markov, tries, rng))).is_spike:
            found = sorted([*found, summit], key=lambda summit: -summit.height)
        repeats = sum(summit.height > found[0].height - 0.5 for summit in found)
        alone = repeats == len(found) >= 2 * states - 1  # no other mode has been seen
        if (
            alone
            or repeats >= 12
            or (repeats >= 3 and tries >= 10 * (states - 1))
            or tries >= min(20 * states, 80)
        ):
            break
    return found


def _reduced(markov: Markov) -> Markov:
    """An excerpt of long tracks; and without covariates of switching, if they would be most of the cost."""
    slots, evidence = markov.slots.excerpt(_SLOTS_PER_STATE * len(markov.names)), markov.evidence
    _, terms, rows = markov.design.values.shape
    if min(rows, len(slots.fix)) * terms * len(markov.changes) > _MOST_PRODUCTS:
        evidence = evidence._replace(terms=evidence.terms[:1], covariates=evidence.covariates[:1])
    return (
        markov
        if slots is markov.slots and evidence is markov.evidence
        else Markov(markov.states, evidence, slots)
    )


def _guess(markov: Markov, tries: int, rng: np.random.Generator) -> dict[str, float]:
    """Start each state from a band of the steps by local speed, or now and then by straightness."""
    steps, states = markov.evidence.steps, len(markov.names)
    width, shares, order = 3, np.ones(states), np.arange(states)
    key = np.log(steps.tracks.distance[markov.rows])
    if tries > 1:
        width, shares = int(rng.choice([1, 3, 9])), 0.2 + rng.dirichlet(np.full(states, 1.5)) * states
        key = key + np.nan_to_num(np.cos(steps.turn[markov.rows])) * rng.choice([0, 1, 3]) * key.std()
        order = rng.permutation(states) if tries % 2 == 0 else order
    ranked = np.argsort(np.convolve(key, np.ones(min(width, len(key))), "same"))
    bands = np.split(ranked, (np.cumsum(shares)[:-1] / shares.sum() * len(key)).astype(int))
    return _estimated(markov, [np.sort(bands[k]) for k in order])


def _estimated(markov: Markov, bands: list[Index]) -> dict[str, float]:
    """Each state's start, from its labelled steps or else from its band."""
    steps, start = markov.evidence.steps, dict[str, float]()
    for k, (name, state) in enumerate(markov.states.items()):
        labelled = np.flatnonzero(markov.known[markov.moved] == k)
        band = labelled if len(labelled) >= _FEWEST_STEPS else bands[k]
        if len(band):
            start |= {s.name: s.start for s in state.emission(steps, markov.rows[band], f"{name}.").scalars}
    return start


def _in_order(summit: Summit) -> dict[str, float]:
    """The values, with states that are alike and have no labels renamed so that the slowest comes first."""
    markov, names = summit.markov, summit.markov.names
    renamed: dict[str, str] = {}
    labelled = {markov.evidence.steps.scene.kinds[k] for k in np.unique(markov.evidence.labels) if k >= 0}
    for state in markov.states.values():
        alike = [k for k, name in enumerate(names) if markov.states[name] == state and name not in labelled]
        renamed |= {
            names[alike[old]]: names[new]
            for new, old in zip(alike, np.argsort(summit.speeds[alike]), strict=True)
        }
    known = "|".join(map(re.escape, names))
    mention = re.compile(rf"^({known})(?=\.|->)|(?<=->)({known})(?=\[)|(?<=^initial\[)({known})(?=\]$)")
    return {
        mention.sub(lambda m: renamed.get(m[0], m[0]), name): value for name, value in summit.values.items()
    }


def _simpler(summit: Summit) -> tuple[Summit, int] | None:
    """The best mode without one state, and which; unless it loses more than half of what BIC would save."""
    markov, fewer = summit.markov, []
    for k, name in enumerate(markov.names if len(markov.names) > 1 else []):
        if not (markov.known == k).any():
            states = {other: state for other, state in markov.states.items() if other != name}
            fewer.append((Summit.climbed(Markov(states, markov.evidence, markov.slots), summit.values), k))
    for simpler, spare in sorted(fewer, key=lambda pair: -pair[0].log_likelihood)[:1]:
        saved = (len(summit.values) - len(simpler.values)) * np.log(summit.occupancy.sum()) / 4
        too_short = summit.occupancy.sum() < len(summit.values)  # for BIC to hold
        if too_short or summit.log_likelihood - simpler.log_likelihood < saved:
            return simpler, spare
    return None


def refuse_spare_states(summit: Summit) -> None:
    if not (found := _simpler(summit)):
        return
    enough, steps, spare = found[0], summit.occupancy.sum(), summit.occupancy[found[1]]
    while found := _simpler(enough):
        enough = found[0]
    empty = f"one is nearly empty, with about {spare:.0f} of {steps:,.0f} steps"
    cause = empty if spare < max(_FEWEST_STEPS, 0.02 * steps) else "some are nearly identical"
    lost, fewer = max(summit.log_likelihood - enough.log_likelihood, 0), len(enough.markov.names)
    raise InputError(
        f"The data do not support {len(summit.markov.names)} hidden states: {cause}. With {fewer}, the log "
        f"likelihood is only {lost:.1f} lower. Use fewer states, as with --states {fewer}."
    )


def highest_log_likelihood(summits: list[Summit]) -> float:
    """The likelihood's own maximum near these modes, unless it runs off into a spike."""
    found = [summits[0].log_likelihood]
    for summit in summits:
        peak = Summit(summit.markov, *ascend(summit.posterior, priors=False, flat=1e-3))
        if not peak.is_spike and peak.occupancy.min() >= _FEWEST_STEPS:
            found.append(peak.height)
    return float(max(found) + summits[0].markov.polar_offset)
