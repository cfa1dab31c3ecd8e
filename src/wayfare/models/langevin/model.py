"""Moving: a Langevin equation on a potential surface and a motility surface (Russell et al. 2017)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError, unknown
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.inference.posterior import layout
from wayfare.inference.priors import Gamma, LogNormal, Normal
from wayfare.models.langevin.drift import Drift
from wayfare.models.langevin.emission import CoreMap, Moving
from wayfare.models.langevin.kernels import GAP
from wayfare.models.langevin.likelihood import PerStep
from wayfare.models.part import Mover
from wayfare.models.scene import UNKNOWN, Scene, View
from wayfare.models.state import EFFECT_SD, Emission, State
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape, Surface
from wayfare.models.terms.regression import Predictor, Regressors
from wayfare.models.values import Values
from wayfare.space.basis import Basis, Indicators
from wayfare.tracks.tracks import Tracks


@dataclass(frozen=True, kw_only=True, repr=False)
class Langevin(State):
    """Steps with friction, a pull downhill, a push from the walls, and noise, all scaled by motility.

    With d the step, Δ the interval, M motility, H the potential and R the walls' potential:

        d[t] = M(x[t-1]) · ((1 - beta Δ) d[t-1] / M(x[t-2]) - beta Δ² ∇(H + R)(x[t-2]) + Δ^1.5 ε)

    `terms` act on log `motility`, at both ends of a step alike, on the logit of `beta` Δ / 2, and on log
    `dof`. `walls` has no effect without an arena. States that share a potential share the walls' too.
    """

    described = "a discretised Langevin equation (after Russell et al. 2017)"
    potential: Surface | None = None
    motility: Literal["constant", "zone"] | Surface = "constant"
    walls: bool = True
    noise: Literal["student", "gaussian"] = "student"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("potential", self.potential, Surface | None, "a Surface, or left out")
        self._require("walls", self.walls, bool, "true or false")
        if not isinstance(self.motility, Surface) and self.motility not in ("constant", "zone"):
            raise unknown("motility", self.motility, ["constant", "zone", "a Surface"])
        if self.noise not in ("student", "gaussian"):
            raise unknown("noise", self.noise, ["student", "gaussian"])
        if self.noise == "gaussian" and self.terms.get("dof"):
            raise InputError("Gaussian noise has no dof for terms to act on.")

    @property
    def adjustable(self) -> tuple[str, ...]:
        return "motility", "beta", "dof"

    def resolve(self, steps: Steps) -> Self:
        motility = self.motility.resolve(steps) if isinstance(self.motility, Surface) else self.motility
        return replace(
            super().resolve(steps),
            potential=self.potential and self.potential.resolve(steps),
            motility=motility,
        )

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks)

    def usable(self, steps: Steps) -> Mask:
        return super().usable(steps) & np.roll(steps.state != UNKNOWN, 1)

    def _bases(self, scene: Scene) -> tuple[Basis, Basis, list[str]]:
        """The bases of motility and of the potential, and the names of motility's levels."""
        potential = self.potential.basis(scene) if self.potential else Indicators()
        if self.motility == "zone":
            levels = [f"motility[{name}]" for name in scene.zone_names]
            return Indicators(len(levels), scene.zone_locator), potential, levels
        return (
            self.motility.basis(scene) if isinstance(self.motility, Surface) else Indicators(),
            potential,
            ["motility"],
        )

    def _namer(self, prefix: str) -> Callable[[str], str]:
        """A parameter's full name. What states share has no prefix."""
        shared = ["potential", "wall_push", "wall_decay"] * bool(self.potential and self.potential.shared)
        shared += ["motility_surface"] * (isinstance(self.motility, Surface) and self.motility.shared)
        return lambda name: name if name in shared else prefix + name

    def emission(self, steps: Steps, rows: Index, prefix: str) -> Emission:
        scene, interval, full = steps.scene, steps.scene.interval, self._namer(prefix)
        now, before = steps.position(rows - 1), steps.position(rows - 2)
        motility, potential, levels = self._bases(scene)
        arena = scene.arena if self.walls else None
        moves = scene.to_plane(steps.step(rows)), scene.to_plane(steps.step_before(rows))
        regressions = [Regressors.on(steps, self.terms.get(name, ()), rows - 1) for name in self.adjustable]
        per_step = PerStep(
            *moves, now, before, motility, potential, arena, self.noise == "student", regressions
        )

        usual, start = (size / interval**1.5 for size in (steps.scale, np.sqrt(np.mean(moves[0] ** 2))))
        friction = Normal(1 / interval, 100 / interval)  # past 2 / Δ, steps would grow without end
        scalars = [
            Scalar(full("beta"), friction, 0.5 / interval, steps.unit(time=-1), low=0, high=2 / interval)
        ]
        scalars += [
            Scalar(full(name), LogNormal(usual, 2), start, steps.unit(1, -1.5), low=0) for name in levels
        ]
        funnel = None
        if arena:
            gap = per_step.table[GAP]
            decay, funnel = 3 / max(float(np.median(gap)), 1e-3 * arena.extent), _wall_funnel(gap, full)
            scalars += [
                Scalar(full("wall_push"), Normal(0, 2), 0.0),
                Scalar(full("wall_decay"), LogNormal(decay, 0.5), decay, steps.unit(-1), low=0),
            ]
        if self.noise == "student":
            scalars.append(Scalar(full("dof"), Gamma(2, 0.1), 5.0, low=0))
        fields: list[Field] = []
        watched: dict[str, sparse.sparray] = {}
        if isinstance(self.motility, Surface):
            fields.append(self.motility.field(scene, full("motility_surface")))
            watched[full("motility_surface")] = self.motility.watch(scene, now)
        if self.potential:
            fields.append(self.potential.field(scene, full("potential"), steps.scale**2, steps.unit(-2)))
            watched[full("potential")] = self.potential.watch(scene, before)
        effects = []
        for name, own in zip(self.adjustable, regressions, strict=True):
            slopes, smooths = own.parameters(prefix + name, EFFECT_SD)
            effects += [s.name.removeprefix(prefix) for s in slopes] + [
                f.name.removeprefix(prefix) for f in smooths
            ]
            scalars, fields, watched = (
                scalars + slopes,
                fields + smooths,
                watched | own.watched(prefix + name),
            )
        places = {name.removeprefix(prefix): place for name, place in layout(scalars, fields).items()}
        return Moving(
            scalars, fields, watched, funnel, per_step, CoreMap(per_step, places, levels, effects, interval)
        )

    def landscapes(self, scene: Scene, prefix: str = "") -> dict[str, Landscape]:
        full = self._namer(prefix)

        def motility(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return draws[full("motility")][:, None] * np.exp(draws[full("motility_surface")] @ basis.T)

        def potential(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return (
                draws[full("potential")] @ basis.T / (draws[full("beta")][:, None] * np.sqrt(scene.interval))
            )

        found = {}
        if isinstance(self.motility, Surface):
            found[f"{prefix}motility"] = Landscape(motility, self.motility.basis(scene), relative=False)
        if self.potential:
            found[f"{prefix}potential"] = Landscape(potential, self.potential.basis(scene), relative=True)
        return found

    def mover(self, view: View, values: Values, prefix: str) -> Mover:
        scene, full = view.scene, self._namer(prefix)
        motility, potential, levels = self._bases(scene)
        beta = values.number(full("beta"), 0, 2 / scene.interval)
        log_slowness = -np.log([values.positive(full(name)) * scene.interval**1.5 for name in levels])
        if isinstance(self.motility, Surface):
            log_slowness = log_slowness - self.motility.coefficients(
                scene, values, full("motility_surface"), np.log
            )
        hill = np.zeros(1)
        if self.potential:
            hill = self.potential.coefficients(
                scene, values, full("potential"), lambda h: h * beta * np.sqrt(scene.interval)
            )
        push = values.number(full("wall_push"), default=0) if scene.arena and self.walls else 0
        decay = values.number(full("wall_decay"), 0) if push or full("wall_decay") in values else 0
        dof = values.positive(full("dof")) if self.noise == "student" else 0.0
        drift = Drift.of(
            [1 - beta * scene.interval, push, decay, dof, *scene.floor.bounds],
            (motility.locator, motility.polynomials(log_slowness)),
            (potential.locator, potential.polynomials(hill / potential.spacing)),
        )
        return Mover(
            drift,
            tuple(
                Predictor.of(self.terms.get(name, ()), [prefix + name], view, values)
                for name in self.adjustable
            ),
        )


def _wall_funnel(gap: Array, full: Callable[[str], str]) -> Funnel:
    """The faster the push fades, the fewer steps feel it, and the less is known of it."""
    counts, edges = np.histogram(np.sqrt(gap), 64)
    gaps = ((edges[1:] + edges[:-1]) / 2) ** 2

    def log_spread(decay: float) -> tuple[float, float]:
        felt = counts * np.exp(-2 * decay * gaps)
        precision = 0.25 + felt.sum()
        return -0.5 * np.log(precision), felt @ gaps / precision

    return Funnel([full("wall_push")], full("wall_decay"), log_spread)
