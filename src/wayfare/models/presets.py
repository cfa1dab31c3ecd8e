"""Ready-made models."""

from wayfare.errors import unknown
from wayfare.models.langevin import Langevin
from wayfare.models.outside import Outside
from wayfare.models.rest import Rest
from wayfare.models.social import Near, Neighbours
from wayfare.models.surface import Surface
from wayfare.models.switching import Switching
from wayfare.models.terms import Animal, Dwell, Term, Zone

PRESETS = ("colony", "colony-2017")


def preset(
    name: str,
    *,
    zones: bool = False,
    focal: str | None = None,
    radius: float | None = None,
    through_walls: bool = False,
    rest_threshold: float = 0.0,
    spacing: float | None = None,
    door: tuple[float, float] | None = None,
) -> Switching:
    """`colony-2017` is the model of Russell et al. (2017): Gaussian noise, and motility per zone.

    `colony` has Student-t noise, a motility surface, dwell time and an intercept per animal.
    """
    if name not in PRESETS:
        raise unknown("model", name, PRESETS)
    terms: list[Term] = [
        Neighbours(state, radius=radius, through_walls=through_walls) for state in ("move", "rest")
    ]
    if focal is not None:
        terms.append(Near(focal, radius=radius, through_walls=through_walls))
    if zones:
        terms.append(Zone())
    if name == "colony":
        move = Langevin(potential=Surface(spacing), motility=Surface(spacing))
        terms += [Dwell(), Animal()]
    else:
        move = Langevin(
            potential=Surface(spacing), motility="zone" if zones else "constant", noise="gaussian"
        )
    return Switching(
        states={"rest": Rest(rest_threshold), "move": move}, transitions=terms, outside=Outside(door)
    )
