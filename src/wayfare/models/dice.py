"""Random numbers in kernels, straight from a generator's bits. Numba's own are slow to compile."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wayfare.compiling import lean


class Dice(NamedTuple):
    """It advances the generator that it is made from, which must outlive it."""

    next_double: Callable[[int], float]
    address: np.uint64

    @classmethod
    def of(cls, rng: np.random.Generator) -> "Dice":
        bits = rng.bit_generator.ctypes
        return cls(bits.next_double, np.uint64(bits.state_address))


@lean
def uniform(dice: Dice) -> float:
    return dice.next_double(dice.address)  # type: ignore[arg-type]


@lean
def happens(probit: float, dice: Dice) -> bool:
    """With chance Φ(probit). A bound on the tail settles most draws."""
    share, half_square = 2 * uniform(dice), probit * probit / 2
    if probit < 0 and share * (1 + half_square * (1 + half_square / 2)) > 1:
        return False
    return share < math.erfc(-probit * 0.5**0.5)


@lean
def noise(dof: float, dice: Dice) -> tuple[float, float]:
    """A bivariate Student's t, or with no `dof` two standard normals, by the polar method."""
    x = y = square = 0.0
    for _ in range(1000):
        x, y = 2 * uniform(dice) - 1, 2 * uniform(dice) - 1
        square = x * x + y * y
        if 0 < square < 1:
            break
    radius_squared = -2 * np.log(square)
    by = np.sqrt((dof * np.expm1(radius_squared / dof) if dof else radius_squared) / square)
    return by * x, by * y
