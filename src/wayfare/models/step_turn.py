"""Step lengths and turning angles, each with its own distribution."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
from scipy.special import gammaln, i0e

from wayfare.arrays import Array, Index
from wayfare.errors import unknown
from wayfare.inference.parameters import Scalar
from wayfare.inference.posterior import Quantity
from wayfare.inference.priors import Beta, LogNormal
from wayfare.models.formula.model import FRACTION, POSITIVE, REAL, Density, Link, Parameters, Striding
from wayfare.models.scene import Scene
from wayfare.models.simulation.strides import Strides
from wayfare.models.steps import Steps


class _Gamma:
    links: ClassVar = {"step_mean": POSITIVE, "step_sd": POSITIVE}

    def density(self, length: Array) -> Density:
        def weights(p: Parameters, _: Index) -> list[Any]:
            shape, rate = self._natural(p)
            return [shape * np.log(rate) - gammaln(shape), shape - 2, -rate]

        return Density([np.ones(len(length)), np.log(length), length], weights)

    def _natural(self, p: Parameters) -> tuple[Any, Any]:
        rate = p["step_mean"] / p["step_sd"] ** 2
        return p["step_mean"] * rate, rate

    def draw(self, p: Parameters, rng: np.random.Generator) -> Array:
        shape, rate = self._natural(p)
        return rng.standard_gamma(shape) / rate


class _LogNormal:
    links: ClassVar = _Gamma.links

    def density(self, length: Array) -> Density:
        def weights(p: Parameters, _: Index) -> list[Any]:
            mean, variance = self._natural(p)
            return [
                -0.5 * (np.log(2 * np.pi * variance) + mean**2 / variance),
                mean / variance - 2,
                -0.5 / variance,
            ]

        return Density([np.ones(len(length)), np.log(length), np.log(length) ** 2], weights)

    def _natural(self, p: Parameters) -> tuple[Any, Any]:
        variance = np.log1p((p["step_sd"] / p["step_mean"]) ** 2)
        return np.log(p["step_mean"]) - variance / 2, variance

    def draw(self, p: Parameters, rng: np.random.Generator) -> Array:
        mean, variance = self._natural(p)
        return rng.lognormal(mean, np.sqrt(variance))


class _Weibull:
    links: ClassVar = {"step_mean": POSITIVE, "step_shape": POSITIVE}

    def density(self, length: Array) -> Density:
        logged = np.log(length)
        return Density(
            [np.ones(len(length)), logged],
            lambda p, _: [
                np.log(p["step_shape"]) - p["step_shape"] * self._log_scale(p),
                p["step_shape"] - 2,
            ],
            lambda p: -np.exp(p["step_shape"] * (logged - self._log_scale(p))),
        )

    def _log_scale(self, p: Parameters) -> Any:
        return np.log(p["step_mean"]) - gammaln(1 + 1 / p["step_shape"])

    def draw(self, p: Parameters, rng: np.random.Generator) -> Array:
        return np.exp(self._log_scale(p)) * rng.weibull(p["step_shape"])


class _VonMises:
    links: ClassVar = {"turn_mean": REAL, "turn_concentration": POSITIVE}

    def density(self, known: Array, cos: Array, sin: Array) -> Density:
        def weights(p: Parameters, _: Index) -> list[Any]:
            mean, kappa = p["turn_mean"], p["turn_concentration"]
            return [-np.log(i0e(kappa)) - kappa, kappa * np.cos(mean), kappa * np.sin(mean)]

        return Density([known, cos, sin], weights)

    def concentration(self, resultant: float) -> Scalar:
        start = resultant * (2 - resultant**2) / (1 - resultant**2)
        return Scalar("turn_concentration", LogNormal(3, 1.5), start)

    def draw(self, p: Parameters, rng: np.random.Generator) -> Any:
        return rng.vonmises(p["turn_mean"], p["turn_concentration"])


class _WrappedCauchy:
    links: ClassVar = {"turn_mean": REAL, "turn_concentration": FRACTION}

    def density(self, known: Array, cos: Array, sin: Array) -> Density:
        def curved(p: Parameters) -> Array:
            mean, rho = p["turn_mean"], p["turn_concentration"]
            return -np.log(1 + rho**2 * known - 2 * rho * np.cos(mean) * cos - 2 * rho * np.sin(mean) * sin)

        return Density([known], lambda p, _: [np.log1p(-(p["turn_concentration"] ** 2))], curved)

    def concentration(self, resultant: float) -> Scalar:
        return Scalar("turn_concentration", Beta(1, 1), resultant)

    def draw(self, p: Parameters, rng: np.random.Generator) -> Array:
        rho = p["turn_concentration"]
        return p["turn_mean"] + 2 * np.arctan((1 - rho) / (1 + rho) * rng.standard_cauchy(len(rho)))


# A length's density is divided by the length, and a turn's is relative to a uniform one.
_STEPS: dict[str, _Gamma | _Weibull | _LogNormal] = {
    "gamma": _Gamma(),
    "weibull": _Weibull(),
    "log-normal": _LogNormal(),
}
_TURNS: dict[str, _VonMises | _WrappedCauchy] = {"von-mises": _VonMises(), "wrapped-cauchy": _WrappedCauchy()}


@dataclass(frozen=True, repr=False)
class StepTurn(Striding):
    """A step length, and a turn from the step before. Without one, or after a zero step, it is uniform."""

    described = "distributions of step length and turning angle"
    polar = True
    step: Literal["gamma", "weibull", "log-normal"] = "gamma"
    turn: Literal["von-mises", "wrapped-cauchy"] = "von-mises"

    def __post_init__(self) -> None:
        if self.step not in _STEPS:
            raise unknown("step distribution", self.step, _STEPS)
        if self.turn not in _TURNS:
            raise unknown("turn distribution", self.turn, _TURNS)
        super().__post_init__()

    @property
    def links(self) -> Mapping[str, Link]:
        return _STEPS[self.step].links | _TURNS[self.turn].links

    def parameters(self, steps: Steps, rows: Index) -> list[Scalar]:
        length, turn = steps.tracks.distance[rows], steps.turn[rows]
        mean, turn = length.mean(), turn[np.isfinite(turn)]
        sd = max(length.std(), 0.3 * mean)
        resultant = complex(np.cos(turn).sum(), np.sin(turn).sum()) / (len(turn) + 1)
        return [
            Scalar("step_mean", LogNormal(steps.scale, 2.5), mean, steps.unit(1)),
            Scalar("step_sd", LogNormal(steps.scale, 2.5), sd, steps.unit(1)),
            Scalar("step_shape", LogNormal(1.5, 1), mean / sd),
            Scalar.angle("turn_mean", float(np.angle(resultant))),
            _TURNS[self.turn].concentration(float(np.clip(abs(resultant), 0.05, 0.98))),
        ]

    def density(self, steps: Steps, rows: Index) -> Density:
        turn = steps.turn[rows]
        lengths = _STEPS[self.step].density(steps.tracks.distance[rows])
        turns = _TURNS[self.turn].density(
            1.0 * np.isfinite(turn), *np.nan_to_num([np.cos(turn), np.sin(turn)])
        )
        curves = [curved for curved in (lengths.curved, turns.curved) if curved]

        def weights(p: Parameters, animal: Index) -> list[Any]:
            constant, *others = lengths.weights(p, animal)
            return [constant - np.log(2 * np.pi), *others, *turns.weights(p, animal)]

        def curved(p: Parameters) -> Any:
            return sum(curve(p) for curve in curves)

        return Density([*lengths.features, *turns.features], weights, curved if curves else None)

    def derived(self, p: Mapping[str, Quantity]) -> dict[str, Quantity]:
        if not {"step_mean", "step_shape"} <= p.keys():
            return {}
        mean, shape = p["step_mean"], p["step_shape"].draws
        variation = np.sqrt(np.expm1(gammaln(1 + 2 / shape) - 2 * gammaln(1 + 1 / shape)))
        return {"step_sd": mean._replace(draws=mean.draws * variation)}

    def strides(self, p: Parameters, scene: Scene, rng: np.random.Generator) -> Strides:
        return Strides(ahead=np.exp(1j * _TURNS[self.turn].draw(p, rng)) * _STEPS[self.step].draw(p, rng))
