"""Parameter values for a simulation."""

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from wayfare.arrays import Array
from wayfare.errors import InputError, unknown
from wayfare.inference.parameters import Field


class Values:
    """Hands each value to the part that asks for it, and notices those that none does."""

    def __init__(self, given: Mapping[str, Any], fitted: Mapping[str, Any], rng: np.random.Generator) -> None:
        """What the user has `given` wins over what was `fitted`."""
        self._given, self._known, self._rng = given, {**fitted, **given}, rng
        self._asked: dict[str, None] = {}
        self._fields: dict[str, Array] = {}

    def __contains__(self, name: str) -> bool:
        self._asked[name] = None
        return name in self._known

    def has_any(self, names: Iterable[str]) -> bool:
        return sum(name in self for name in names) > 0

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise InputError(
                f"Simulating this model needs a value for {name}. Give it with --set '{name}=VALUE'."
            )
        return self._known[name]

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, default: float | None = None
    ) -> float:
        value = self[name] if name in self or default is None else default
        if not isinstance(value, (float, Real)) or not (low <= float(value) <= high and math.isfinite(value)):
            raise InputError(f"{name} must be a number from {low:g} to {high:g}; got {value!r}.")
        return float(value)

    def each(
        self,
        name: str,
        ids: Sequence[str | None],
        low: float = -math.inf,
        high: float = math.inf,
        default: Any = None,
    ) -> Array:
        """For each animal, name[ID] or else name. An ID of None asks for name alone."""
        found = []
        for animal, usual in zip(ids, np.broadcast_to(default, len(ids)), strict=True):
            own = name if animal is None else f"{name}[{animal}]"
            overruled = name in self._given and own not in self._given
            found.append(self.number(own if own in self and not overruled else name, low, high, usual))
        return np.array(found)

    def positive(self, name: str) -> float:
        if (value := self.number(name, 0)) == 0:
            raise InputError(f"{name} must be above zero.")
        return value

    def coefficients(self, field: Field) -> Array:
        """As given, whole or by member; else drawn from their prior; and zero if that is not given either."""
        if field.name not in self._fields:  # states may share it
            self._fields[field.name] = self._coefficients(field)
        return self._fields[field.name]

    def _coefficients(self, field: Field) -> Array:
        if any(scalar.name in self._given for scalar in field.hyper):  # fitted ones belong to another prior
            for name in {field.name, *field.members} - self._given.keys():
                self._known.pop(name, None)
        drawn, whole = (
            np.zeros(field.size),
            all(name in self._known for name in field.members or [field.name]),
        )
        if self.has_any([scalar.name for scalar in field.hyper]):
            hyper = [self.number(s.name, s.low, s.high) for s in field.hyper]
            drawn = drawn if whole else field.draw(hyper, self._rng)
        if field.members:
            return np.array(
                [self.number(name, default=value) for name, value in zip(field.members, drawn, strict=True)]
            )
        values = np.asarray(self[field.name], float) if field.name in self else drawn
        if values.shape != drawn.shape or not np.isfinite(values).all():
            raise InputError(f"{field.name} needs a function of (x, y), or {field.size} finite coefficients.")
        return values

    def check_all_used(self) -> None:
        for name in self._given:
            if name not in self._asked:
                raise unknown("parameter", name, self._asked)
