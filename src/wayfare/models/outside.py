"""Leaving the observed window, and returning to it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Binomial, Likelihood, Sum
from wayfare.inference.parameters import Scalar
from wayfare.inference.posterior import Posterior
from wayfare.inference.priors import Beta, LogNormal, Normal, Prior, RootInverseGamma
from wayfare.inference.target import Target
from wayfare.models.part import Block, Door, Model, Rules
from wayfare.models.probit import Probit
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.steps import Steps
from wayfare.models.values import Values
from wayfare.space.paths import path_lengths

_DISTANCE_NODES = 2000


@dataclass(frozen=True, repr=False)
class Outside(Model):
    """An animal leaves with probability Φ(intercept + slope · distance to the door).

    Outside, it returns with one probability each step, at a normal position, and then rests with
    another. `door` is (x, y), by default the most central of the places from which animals left.
    """

    door: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.door is not None:
            try:
                x, y = map(float, self.door)
            except (TypeError, ValueError):
                x = y = np.nan
            if not np.isfinite([x, y]).all():
                raise InputError(f"The door must be two numbers, x and y; got {self.door!r}.")
            object.__setattr__(self, "door", (x, y))

    def resolve(self, steps: Steps) -> Self:
        inside = steps.tracks.inside
        if self.door or inside.all():
            return self
        exits, returns = _exits(steps), _returns(steps)
        places = steps.position(exits if len(exits) else returns if len(returns) else np.flatnonzero(inside))
        return replace(self, door=tuple(places[np.hypot(*(places - np.median(places, axis=0)).T).argmin()]))

    def uses(self, steps: Steps) -> Mask:
        return steps.schedule.follows

    def blocks(self, steps: Steps) -> list[Block]:
        return [] if steps.tracks.inside.all() else [self._leaving(steps), _returning(steps)]

    def _place(self, scene: Scene) -> Array:
        """Of the door: shape (1, 2)."""
        if self.door is None:
            raise InputError("Simulating exits needs the place of the door. Give it with --door X,Y.")
        return scene.arena.clamp(np.array([self.door])) if scene.arena else np.array([self.door])

    def _leaving(self, steps: Steps) -> Block:
        """Steps that stay are shared out between the two nearest of a fixed set of distances."""
        inside = steps.tracks.inside
        door = self._place(steps.scene).repeat(len(steps.spots), axis=0)
        distance = path_lengths(door, steps.spots, *steps.scene.obstacles(), np.inf)
        exits = distance[steps.spot[_exits(steps)]]
        stays = np.bincount(steps.spot[inside & _next_is(steps, inside)], minlength=len(distance))
        knee = steps.scale
        nodes = knee * np.expm1(np.linspace(0, np.log1p(distance.max() / knee + 1), _DISTANCE_NODES))
        below = np.searchsorted(nodes, distance, side="right") - 1
        share = (distance - nodes[below]) / np.diff(nodes)[below]
        weight: np.ndarray = np.bincount(below, stays * (1 - share), len(nodes)) + np.bincount(
            below + 1, stays * share, len(nodes)
        )

        at, weight = np.append(exits, nodes[weight > 0]), np.append(np.ones(len(exits)), weight[weight > 0])
        design = Design(np.array([[np.ones(len(at)), at]]), np.array([[0, 1]]), np.array([0, len(at)]), 2)
        scalars = [
            Scalar("leave[intercept]", Normal(0, 2.5), ndtri((len(exits) + 0.5) / (weight.sum() + 1))),
            Scalar("leave[distance]", Normal(0, 1 / steps.scale), -1 / nodes[-1], steps.unit(-1), high=0),
        ]
        posterior = Posterior(Probit(design, np.arange(len(at)) < len(exits), weight), scalars)
        return Block(Target("leaving", posterior), {"exits": len(exits)})

    def simulator(self, view: View, values: Values) -> Rules:
        if not values.has_any(["leave[intercept]", "leave[distance]", "return_probability"]):
            return Rules()
        slope = values.number("leave[distance]", high=0, default=0)
        door = Door(
            place=self._place(view.scene)[0] if slope else np.zeros(2),
            intercept=values.number("leave[intercept]"),
            slope=slope,
            return_probability=values.number("return_probability", 0, 1),
            mean=np.array([values.number(f"return_mean[{axis}]") for axis in "xy"]),
            sd=np.array([values.number(f"return_sd[{axis}]", 0) for axis in "xy"]),
            rest_probability=values.number("return_rest_probability", 0, 1, 0.0),
        )
        return Rules(door=door)


def _next_is(steps: Steps, condition: Mask) -> Mask:
    """Whether each fix is followed, one interval later, by one that meets the condition."""
    return np.roll(steps.schedule.follows & condition, -1)


def _exits(steps: Steps) -> Index:
    """The last fixes before animals leave."""
    return np.flatnonzero(steps.tracks.inside & _next_is(steps, ~steps.tracks.inside))


def _returns(steps: Steps) -> Index:
    """The first fixes after animals return."""
    return np.flatnonzero(~steps.tracks.inside & _next_is(steps, steps.tracks.inside)) + 1


def _returning(steps: Steps) -> Block:
    """The paper's priors are nearly improper, so they give way to weak ones where there are few returns."""
    inside, xy = steps.tracks.inside, steps.tracks.xy
    returns = _returns(steps)
    stayed = int((~inside & _next_is(steps, ~inside)).sum())
    first_states = np.append(steps.state, UNKNOWN)[returns + 1]
    counts = np.array([[len(returns), (first_states == REST).sum()], [stayed, (first_states == MOVE).sum()]])

    low, high = np.reshape(steps.scene.floor.bounds, (2, 2))
    centre, extent, unit = (low + high) / 2, float(np.hypot(*(high - low))), steps.unit(1)
    plenty = min(len(returns), stayed) >= 5
    spread: Prior = RootInverseGamma(0.01, 0.01 * steps.scale**2) if plenty else LogNormal(extent / 10, 0.5)
    mean = xy[returns].mean(axis=0) if len(returns) else centre
    squares = ((xy[returns] - mean) ** 2).sum(axis=0)
    chance, sd = (
        (counts[0] + 0.5) / (counts.sum(axis=0) + 1),
        np.sqrt((squares + steps.scale**2) / (len(returns) + 1)),
    )
    scalars = [
        Scalar(
            "return_probability", Beta(0.001, 0.001) if plenty else Beta(0.5, 0.5), chance[0], low=0, high=1
        ),
        Scalar("return_rest_probability", Beta(1, 1), chance[1], low=0, high=1),
        *(
            Scalar(f"return_mean[{a}]", Normal(centre[i], 10 * extent), mean[i], unit)
            for i, a in enumerate("xy")
        ),
        *(Scalar(f"return_sd[{a}]", spread, sd[i], unit, low=0) for i, a in enumerate("xy")),
    ]
    parts = [(Binomial(*counts), np.arange(2)), (_Normals(len(returns), mean, squares), np.arange(2, 6))]
    posterior = Posterior(Sum(parts), scalars)
    return Block(Target("returning", posterior), {"returns": len(returns), "steps outside": stayed})


@dataclass(frozen=True)
class _Normals(Likelihood):
    """x is two means, and then two standard deviations."""

    n: int
    mean: Array
    squares: Array

    def __call__(self, x: Array) -> tuple[float, Array]:
        offset, sd = x[:2] - self.mean, x[2:]
        misfit = (self.squares + self.n * offset**2) / sd**2
        value = -(self.n * np.log(np.sqrt(2 * np.pi) * sd) + 0.5 * misfit).sum()
        return float(value), np.concatenate([-self.n * offset / sd**2, (misfit - self.n) / sd])

    def information(self, x: Array) -> sparse.sparray:
        return sparse.diags_array(np.concatenate([self.n / x[2:] ** 2, 2 * self.n / x[2:] ** 2]))
