"""Ready-made models."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from wayfare.errors import InputError, require_count, unknown
from wayfare.models.formula.model import POOLINGS, Pooling
from wayfare.models.langevin.model import Langevin
from wayfare.models.outside import Outside
from wayfare.models.part import Model
from wayfare.models.rest import Rest
from wayfare.models.step_turn import StepTurn
from wayfare.models.surface import Surface
from wayfare.models.switching import MOST_STATES, Switching
from wayfare.models.terms.measured import Column, Dwell, TimeOfDay
from wayfare.models.terms.own import Animal, Zone
from wayfare.models.terms.pace import Pace
from wayfare.models.terms.social import Near, Neighbours
from wayfare.models.terms.term import Term
from wayfare.models.walk import WALKS, Walk


def preset(name: str, **settings: Any) -> Model:
    """A walk, `hmm`, `colony` or `colony-2017`. The settings are those of the command line, as keywords."""
    if name not in PRESETS:
        raise unknown("model", name, PRESETS)
    known = inspect.signature(PRESETS[name]).parameters
    for setting in sorted(settings.keys() - known.keys()):
        raise InputError(f"The model {name} has no setting {setting!r}. It has: {', '.join(known)}.")
    if settings.get("pooling") not in (None, *POOLINGS):
        raise unknown("pooling", settings["pooling"], POOLINGS)
    return PRESETS[name](**settings)


def _walk(style: str, /, *, pooling: Pooling | None = None, zones: bool = False) -> Walk:
    """Zones serve only its checks."""
    return Walk(style, pooling=pooling)


def _hmm(
    *,
    states: int = 2,
    covariates: Sequence[str] = (),
    labels: str | None = None,
    pooling: Pooling = "complete",
    step: Any = "gamma",
    turn: Any = "von-mises",
    zones: bool = False,
    focal: str | None = None,
    radius: float | None = None,
    through_walls: bool = False,
) -> Switching:
    """Step lengths and turns. With a radius and no focal animal, neighbours in every state are terms."""
    require_count("states", states, 1, MOST_STATES)
    names, animal = [f"state{k + 1}" for k in range(states)], _animal_effects(pooling)
    own = {name: animal for name in StepTurn(step).links if animal and name in ("step_mean", "step_sd")}
    near: list[Term] = [Neighbours(name, radius=radius, through_walls=through_walls) for name in names]
    return Switching(
        states=dict.fromkeys(names, StepTurn(step, turn, terms=own)),
        transitions=near * (radius is not None and focal is None)
        + _terms(focal, radius, through_walls, zones, covariates)
        + animal,
        labels=labels,
    )


def _colony(
    paper: bool,
    /,
    *,
    states: int = 1,
    covariates: Sequence[str] = (),
    labels: str | None = None,
    pooling: Pooling | None = None,
    zones: bool = False,
    focal: str | None = None,
    radius: float | None = None,
    through_walls: bool = False,
    rest_threshold: float = 0.0,
    spacing: float | None = None,
    door: tuple[float, float] | None = None,
) -> Switching:
    """With `paper`, the model of Russell et al. (2017); else ours, chosen by how it simulates real ants."""
    require_count("states", states, 1, MOST_STATES)
    near = partial(Neighbours, radius=radius, through_walls=through_walls, most=None if paper else 5)
    terms: list[Term] = [near("move"), near("rest")]
    terms += _terms(focal, radius, through_walls, zones, covariates) + [Dwell(degree=3), Pace(1)] * (
        not paper
    )
    move = Langevin(potential=Surface(spacing, shared=states > 1))
    if paper:
        move = replace(move, motility="zone" if zones else "constant", noise="gaussian")
    elif states == 1:  # hidden kinds give slow and fast spells and places in another way
        paced = {"motility": [Pace(3)], "beta": [Pace(3, degree=2)], "dof": [Pace(3)]}
        move = replace(move, motility=Surface(spacing), terms=paced)
    names = [f"move{k + 1}" for k in range(states)] if states > 1 else ["move"]
    return Switching(
        states={"rest": Rest(rest_threshold), **dict.fromkeys(names, move)},
        transitions=terms + _animal_effects(pooling or ("complete" if paper else "partial")),
        between=[] if states > 1 else None,
        labels=labels,
        outside=Outside(door),
    )


def _terms(
    focal: str | None,
    radius: float | None,
    through_walls: bool,
    zones: bool,
    covariates: Sequence[str],
) -> list[Term]:
    terms: list[Term] = [] if focal is None else [Near(focal, radius=radius, through_walls=through_walls)]
    written = [_covariate(text) for text in ([covariates] if isinstance(covariates, str) else covariates)]
    # A polynomial holds its lower powers, so slope and slope^2 are one term.
    degrees = {(term.name, term.degree) for term in written if isinstance(term, Column) and not term.spline}
    lower = {Column(name, degree=power) for name, degree in degrees for power in range(1, degree)}
    return terms + [Zone()] * zones + [term for term in written if term not in lower]


def _covariate(text: str) -> Term:
    """NAME, NAME^DEGREE, spline(NAME) or time_of_day."""
    if text == "time_of_day":
        return TimeOfDay()
    if text.startswith("spline(") and text.endswith(")"):
        return Column(text[7:-1], spline=True)
    name, _, degree = text.rpartition("^")
    return Column(name, degree=int(degree)) if name and degree.isdecimal() else Column(text)


def _animal_effects(pooling: Pooling) -> list[Term]:
    if pooling == "none":
        raise InputError(
            "States mean the same for all animals only if pooled. Use --pooling partial or complete, "
            "or fit each animal alone."
        )
    return [Animal()] if pooling == "partial" else []


PRESETS: dict[str, Callable[..., Model]] = {
    **{style: partial(_walk, style) for style in WALKS},
    "hmm": _hmm,
    "colony": partial(_colony, False),
    "colony-2017": partial(_colony, True),
}
