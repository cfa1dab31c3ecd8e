"""Resting: standing still, or jittering on the spot."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Index, Mask
from wayfare.errors import InputError, require_positive
from wayfare.inference.parameters import Scalar
from wayfare.inference.priors import LogNormal
from wayfare.models.formula.model import POSITIVE, Density, Link, Parameters, Striding
from wayfare.models.part import Block, Forecaster, Rules
from wayfare.models.scene import REST, Scene, View
from wayfare.models.simulation.strides import Strides, normal_pairs
from wayfare.models.steps import Steps
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks


@dataclass(frozen=True, repr=False)
class Rest(Striding):
    """A step no longer than `threshold` is rest, and is N(0, kappa² I). If `hidden`, any step may be.

    Where every such step is exactly zero, rest is a point mass and there is no kappa.
    """

    threshold: float = 0.0
    hidden: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("The rest threshold", self.threshold, or_zero=True)
        self._require("hidden", self.hidden, bool, "true or false")
        if self.hidden and self.threshold:
            raise InputError("Rest is either hidden or has a threshold, not both.")

    @property
    def links(self) -> Mapping[str, Link]:
        return {"kappa": POSITIVE}

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, self.threshold)

    def uses(self, steps: Steps) -> Mask:
        return (steps.state == REST) & self._has_covariates(steps)

    def blocks(self, steps: Steps) -> list[Block]:
        rows = steps.ending_in(REST)
        if not steps.tracks.distance[rows].any():
            return []
        return [self._block(steps, rows[self._has_covariates(steps)[rows]], "resting")]

    def measure(self, steps: Steps) -> str:
        return f"a density for steps no longer than {steps.threshold:g} alone"

    def forecaster(self, steps: Steps) -> Forecaster:
        resting = steps.state == REST
        if not steps.tracks.distance[resting].any():
            return lambda _: np.zeros(len(resting))
        return self._forecaster(steps, np.flatnonzero(resting & self._has_covariates(steps)), resting)

    def parameters(self, steps: Steps, rows: Index) -> list[Scalar]:
        usual = self.threshold / 3 or steps.scale / 10
        start = float(np.sqrt(np.mean(steps.tracks.distance[rows] ** 2) / 2))
        return [Scalar("kappa", LogNormal(usual, 2), start or usual, steps.unit(1))]

    def density(self, steps: Steps, rows: Index) -> Density:
        return Density(
            [np.ones(len(rows)), steps.tracks.distance[rows] ** 2],
            lambda p, _: [-np.log(2 * np.pi * p["kappa"] ** 2), -0.5 / p["kappa"] ** 2],
        )

    def defaults(self, view: View) -> Parameters:
        return {"kappa": 0.0}

    def strides(self, p: Parameters, scene: Scene, rng: np.random.Generator) -> Strides:
        return Strides(p["kappa"] * normal_pairs(len(p["kappa"]), rng))

    def simulator(self, view: View, values: Values) -> Rules:
        mover, ids = self.mover(view, values, ""), view.scene.ids
        return Rules(rest=mover if values.each("kappa", ids, default=0).any() else None, moves=())
