"""What a parameter's name says about it."""

import re

from wayfare.fitting.result import Fit
from wayfare.models.part import Part
from wayfare.models.terms.term import Term


def split(name: str) -> tuple[str, str]:
    """rest->move[dwell] has the regression rest->move and the label dwell."""
    regression, _, label = name.partition("[")
    return regression, label[:-1]


def role(name: str) -> str:
    """Without its state: move2.potential is a potential."""
    return split(name)[0].rpartition(".")[2]


def term_of(name: str) -> type[Term] | None:
    """A label starts with the kind of its term. Leaving has no terms: its distance is to the door."""
    kind = Part.kinds.get(re.split(r"[:^]", split(name)[1])[0])
    return kind if kind and issubclass(kind, Term) and split(name)[0] != "leave" else None


def is_social(name: str) -> bool:
    return bool((term := term_of(name)) and term.social)


def shared(fit: Fit) -> list[str]:
    """The scalar parameters that belong to no one animal."""
    own = {f"{stem}{animal}]" for stem in fit.per_animal for animal in fit.used.ids}
    return [name for name in fit.diagnostics.index if name not in own]


def coefficients(fit: Fit) -> dict[str, list[str]]:
    """By regression: the coefficients of its terms."""
    found: dict[str, list[str]] = {}
    for name in filter(term_of, shared(fit)):
        found.setdefault(split(name)[0], []).append(name)
    return found


def distinct_surfaces(fit: Fit) -> list[str]:
    """One of each. Where hidden states share a surface, theirs differ only in scale."""
    fields = {name.removesuffix("_surface") for name, draws in fit.draws.items() if draws.ndim == 3}
    found: dict[str, str] = {}
    for name in fit.model.landscapes(fit.steps.scene):
        found.setdefault(role(name) if role(name) in fields else name, name)
    return sorted(found.values(), key=lambda name: role(name) != "potential")
