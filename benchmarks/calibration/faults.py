"""Faults that calibration must catch. Each is patched into the fit, while the simulation stays right."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np

import wayfare as wf
from benchmarks.calibration.families import FAMILIES
from wayfare.inference.priors import constrain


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


FAULTS = {
    name: replace(FAMILIES[family], name=name, fault=fault, replicates=200)
    for name, family, fault in (
        ("dropped-jacobian", "rest", dropped_jacobian),
        ("doubled-variance", "random", doubled_variance),
        ("late-covariate", "transitions", late_covariate),
    )
}
