"""Random walks: plain, correlated, rotated, biased, and fixes that scatter independently."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError, unknown
from wayfare.inference.parameters import Funnel, Scalar
from wayfare.inference.posterior import Quantity
from wayfare.inference.priors import LogNormal, Normal, Uniform
from wayfare.models.formula.model import FRACTION, POSITIVE, REAL, Density, Link, Parameters, Striding
from wayfare.models.part import Block, Rules
from wayfare.models.scene import REST, UNKNOWN, Scene, View
from wayfare.models.simulation.strides import Strides, normal_pairs
from wayfare.models.steps import Steps
from wayfare.models.values import Values

_CENTRE = {"centre_x": REAL, "centre_y": REAL}
WALKS: dict[str, dict[str, Link]] = {
    "random": {},
    "correlated": {"gamma": FRACTION},
    "rotated": {"gamma": FRACTION, "turn": REAL},
    "biased": {"zeta": FRACTION, **_CENTRE},
    "biased-correlated": {"gamma": FRACTION, "turn": REAL, "zeta": FRACTION, **_CENTRE},
    "independent": _CENTRE,
}
_RADIUS_95 = math.sqrt(-2 * math.log(0.05))


@dataclass(frozen=True, repr=False)
class Walk(Striding):
    """s[t] = s[t-1] + gamma Rot(turn) (s[t-1] - s[t-2]) + zeta (centre - s[t-1]) + N(0, sigma² I).

    `style` says which parameters are free. Each animal has its own centre.
    """

    described = "a Gaussian random walk"
    always_own = tuple(_CENTRE)
    style: str = "random"

    def __post_init__(self) -> None:
        if self.style not in WALKS:
            raise unknown("walk", self.style, WALKS)
        super().__post_init__()
        if self.pooling is None and self._independent:
            object.__setattr__(self, "pooling", "none")

    @property
    def _independent(self) -> bool:
        return self.style == "independent"

    @property
    def links(self) -> Mapping[str, Link]:
        return {"sigma": POSITIVE, **WALKS[self.style]}

    def usable(self, steps: Steps) -> Mask:
        if self._independent:
            return steps.seen & (steps.state != REST) & self._has_covariates(steps)
        return super().usable(steps) & (np.roll(steps.state != UNKNOWN, 1) if "gamma" in self.links else True)

    def blocks(self, steps: Steps) -> list[Block]:
        tracks = steps.tracks
        moves = np.bincount(tracks.animal, tracks.distance > 0)
        for animal in np.flatnonzero((moves == 0) & (np.bincount(tracks.animal, tracks.inside) > 1)):
            if self.pooling in ("none", "partial"):
                raise InputError(
                    f"Animal {tracks.ids[animal]!r} never moves, so its own sigma would be zero. "
                    "Leave it out, or use --pooling complete."
                )
        return super().blocks(steps)

    def parameters(self, steps: Steps, rows: Index) -> list[Scalar]:
        axes, unit = [axis.take(rows) for axis in steps.tracks.xy.T], steps.unit(1)
        middle = [axis.mean() for axis in axes]
        spread = float(np.sqrt(np.mean([axis.var() for axis in axes]))) or steps.scale
        reach = 10 * (spread + steps.scale)
        scalars = [
            Scalar(name, Normal(at, reach), at, unit) for name, at in zip(_CENTRE, middle, strict=True)
        ]
        if self._independent:
            return [Scalar("sigma", LogNormal(spread, 2), spread, unit), *scalars]
        step, before = steps.step(rows), steps.step_before(rows)
        carried = step @ before.conj() / (np.vdot(before, before).real or 1)
        gamma = np.clip(abs(carried) if "turn" in self.links else carried.real, 0.02, 0.98)
        size = float(np.sqrt(np.vdot(step, step).real / (2 * len(rows)))) or steps.scale
        return [
            Scalar(
                "sigma",
                LogNormal(steps.scale, 2),
                size * np.sqrt(1 - gamma**2 * ("gamma" in self.links)),
                unit,
            ),
            Scalar("gamma", Uniform(0, 1), gamma),
            Scalar.angle("turn", float(np.angle(carried))),
            Scalar("zeta", Uniform(0, 1), min(0.5 * (size / spread) ** 2, 0.9)),
            *scalars,
        ]

    def funnel(self, steps: Steps, rows: Index, scalars: Mapping[str, Scalar]) -> Funnel | None:
        """Given the pull, the centres are Gaussian. Leaps cope with a few animals unaided."""
        ids, animal = steps.scene.ids, steps.tracks.animal[rows]
        if self.style != "biased" or "zeta" not in scalars or len(ids) < 10:
            return None
        centres = [scalars[f"{axis}[{name}]"] for axis in _CENTRE for name in ids]
        sigma = scalars["sigma"].start

        def totals(by_step: Array) -> Array:
            return np.concatenate([np.bincount(animal, own, len(ids)) for own in by_step.T]) / sigma**2

        origin, vague = np.transpose([(own.start, -2 * own.prior.form().square) for own in centres])
        counts, moves = totals(np.ones((len(rows), 2))), totals(steps.scene.to_plane(steps.step(rows)))
        places = totals(steps.tracks.xy[rows - 1] - origin.reshape(2, -1).T[animal])

        def log_spread(zeta: float) -> tuple[Array, Array]:
            precision = vague + counts * zeta**2
            return -0.5 * np.log(precision), -counts * zeta / precision

        def middle(zeta: float) -> tuple[Array, Array]:
            precision = vague + counts * zeta**2
            shift = zeta * (moves + zeta * places) / precision
            return origin + shift, (moves + 2 * zeta * (places - counts * shift)) / precision

        return Funnel([own.name for own in centres], "zeta", log_spread, middle)

    def density(self, steps: Steps, rows: Index) -> Density:
        """The noise is Σ coefficient · vector, all complex, so its square is linear in their products."""
        scene, animal = steps.scene, steps.tracks.animal[rows]
        vectors = [] if self._independent else [steps.step(rows)]
        if "gamma" in self.links:
            vectors.append(steps.step_before(rows))
        if "centre_x" in self.links:
            place = scene.to_complex(steps.tracks.xy.take(rows if self._independent else rows - 1, axis=0))
            origin = np.full(len(scene.ids), place[0])  # near each animal, or its sums would lose digits
            origin[animal] = place
            vectors += [place - origin[animal], np.ones(len(rows), complex)]
        pairs = list(combinations_with_replacement(range(len(vectors)), 2))
        features = [np.ones(len(rows))]
        for i, j in pairs:
            product = vectors[i] * vectors[j].conj()
            features += [product.real] if i == j else [2 * product.real, -2 * product.imag]

        def weights(p: Parameters, animal: Index) -> list[Any]:
            coefficients: list[Any] = [] if self._independent else [1.0]
            if "gamma" in p:
                coefficients.append(-_carry(p))
            if "centre_x" in p:
                zeta = p.get("zeta", 1.0)
                coefficients += [zeta, zeta * (origin[animal] - p["centre_x"] - scene.up * p["centre_y"])]
            variance = p["sigma"] ** 2
            found = [-np.log(2 * np.pi * variance)]
            for i, j in pairs:
                product = coefficients[i] * np.conj(coefficients[j]) / (-2 * variance)
                found += [product.real] if i == j else [product.real, product.imag]
            return found

        return Density(features, weights)

    def derived(self, p: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """The circle that holds 95% of independent fixes."""
        if not (self._independent and "sigma" in p):
            return {}
        radius, unit = _RADIUS_95 * p["sigma"].draws, p["sigma"].unit
        return {"radius": Quantity(radius, unit), "area": Quantity(np.pi * radius**2, f"{unit}^2")}

    def defaults(self, view: View) -> Parameters:
        return dict(zip(_CENTRE, view.xy.T, strict=True))

    def simulator(self, view: View, values: Values) -> Rules:
        rules, starts = super().simulator(view, values), self.defaults(view)
        if "centre_x" not in self.links:
            return rules
        centres = [values.each(name, view.scene.ids, default=starts[name]) for name in _CENTRE]
        return replace(rules, start=np.column_stack(centres))

    def strides(self, p: Parameters, scene: Scene, rng: np.random.Generator) -> Strides:
        noise, carry = p["sigma"] * normal_pairs(len(p["sigma"]), rng), _carry(p) if "gamma" in p else 0.0
        if "centre_x" not in p:
            return Strides(noise, carry)
        zeta = p.get("zeta", 1.0)
        return Strides(noise + zeta * (p["centre_x"] + scene.up * p["centre_y"]), carry, -zeta)


def _carry(p: Parameters) -> Any:
    """The complex number that takes the last step to its share of the next."""
    return p["gamma"] * np.exp(1j * p["turn"]) if "turn" in p else p["gamma"]
