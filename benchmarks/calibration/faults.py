"""Faults that calibration must catch. Each is patched into the fit, while the simulation stays right."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

import wayfare as wf
from benchmarks.calibration.families import FAMILIES
from wayfare.inference.priors import constrain
from wayfare.models.step_turn import _Gamma
from wayfare.models.steps import Steps


def dropped_jacobian():
    """Of the map from the real line to a bounded parameter."""

    def faulty(z, shapes):
        total, x, stretch, gradient = constrain(z, shapes)
        _, _, _, own = constrain(z, np.where(np.arange(shapes.shape[1]) < 2, shapes, 0))  # bounds alone
        return total - np.log(np.abs(stretch)).sum(), x, stretch, gradient - own

    def each(points, shapes):
        return map(np.array, zip(*(faulty(z, shapes)[:2] for z in points), strict=True))

    return patch.multiple("wayfare.inference.posterior", constrain=faulty, constrain_each=each)


def doubled_variance():
    """Of a walk's noise."""
    right = wf.Walk.density

    def faulty(self, steps, rows):
        density = right(self, steps, rows)
        return density._replace(
            weights=lambda p, who: density.weights({**p, "sigma": p["sigma"] * 2**0.5}, who)
        )

    return patch.object(wf.Walk, "density", faulty)


def late_covariate():
    right = wf.Column.measure
    return patch.object(wf.Column, "measure", lambda self, view: np.roll(right(self, view), 1))


def stretched_lengths():
    """Of a step-and-turn state, threefold, as by a wrong unit."""
    right = _Gamma.density
    return patch.object(_Gamma, "density", lambda self, length: right(self, 3 * length))


def stretched_steps():
    """Of a Langevin state, threefold, as by a wrong unit."""
    right = Steps.step
    return patch.object(Steps, "step", lambda self, rows: 3 * right(self, rows))


FAULTS = {
    name: replace(FAMILIES[family], name=name, fault=fault, replicates=replicates)
    for name, family, fault, replicates in (
        ("dropped-jacobian", "rest", dropped_jacobian, 200),
        ("doubled-variance", "random", doubled_variance, 200),
        ("late-covariate", "transitions", late_covariate, 200),
        ("stretched-lengths", "coupled", stretched_lengths, 1),
        ("stretched-steps", "colony", stretched_steps, 1),
    )
}
