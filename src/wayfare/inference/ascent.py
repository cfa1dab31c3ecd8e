"""Quick local maximisation over a posterior's scalars, for searches from many starts."""

from dataclasses import dataclass

import numpy as np
from scipy import optimize, sparse

from wayfare.arrays import Array
from wayfare.inference.likelihood import Likelihood
from wayfare.inference.nuts import Density
from wayfare.inference.posterior import Posterior


@dataclass(frozen=True)
class FlatFields(Likelihood):
    """A likelihood of the scalars alone, with its fields' coefficients at zero."""

    whole: Likelihood
    size: int

    def padded(self, x: Array) -> Array:
        return np.append(x, np.zeros(self.size - len(x)))

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, gradient = self.whole(self.padded(x))
        return value, gradient[: len(x)]

    def value(self, x: Array) -> float:
        return self.whole.value(self.padded(x))

    def information(self, x: Array) -> sparse.sparray:
        return self.whole.information(self.padded(x)).tocsr()[: len(x), : len(x)]


@np.errstate(all="ignore")
def ascend(posterior: Posterior, *, priors: bool = True, flat: float = 0.02) -> tuple[Posterior, float]:
    """The posterior with its scalars starting at a local maximum, and the height there.

    It is reached when no slope is above `flat` per standard deviation.
    """
    for evaluations in (20, 50, 100, 200):
        z = posterior.start()[0]
        density = posterior if priors else posterior.unpenalised
        z, height, arrived = _climb(density, z, posterior.information(z).toarray(), evaluations, flat)
        posterior = posterior.started_at(
            dict(zip(posterior.places, posterior.natural(z, z[:0]), strict=True))
        )
        if arrived:
            break
    return posterior, height


def _climb(
    density: Density, z: Array, information: Array, evaluations: int, flat: float
) -> tuple[Array, float, bool]:
    """L-BFGS, in the coordinates that the information matrix whitens."""
    scale = np.diag(information) ** -0.5
    sizes, axes = np.linalg.eigh(np.nan_to_num(information * np.outer(scale, scale)))
    colour = scale[:, None] * axes / np.sqrt(np.maximum(sizes, 1e-12))
    start = density(z)

    def loss(u: Array) -> tuple[float, Array]:
        value, gradient = density(z + colour @ u) if u.any() else start
        finite = np.isfinite(value) and np.isfinite(gradient).all()
        return (start[0] - value, -gradient @ colour) if finite else (1e10, np.zeros(len(u)))

    options = {"maxfun": evaluations, "gtol": flat, "ftol": 0, "maxcor": 30}
    best = optimize.minimize(loss, np.zeros(len(z)), jac=True, method="L-BFGS-B", options=options)
    return z + colour @ best.x, start[0] - best.fun, best.status != 1
