"""Moving: a Langevin equation on a potential surface and a motility surface (Russell et al. 2017)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import InputError, unknown
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.inference.posterior import Likelihood, Posterior, layout
from wayfare.inference.priors import Gamma, LogNormal, Normal
from wayfare.inference.sampling import Target
from wayfare.models.langevin_kernels import GAP
from wayfare.models.langevin_likelihood import DECAY, DOF, PHI, PUSH, Compressed, PerStep
from wayfare.models.part import Block, Model, Rules
from wayfare.models.scene import MOVE, UNKNOWN, Scene, View
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape, Surface
from wayfare.models.values import Values
from wayfare.space.basis import Basis, Indicators


@dataclass(frozen=True, kw_only=True, repr=False)
class Langevin(Model):
    """Steps with friction, a pull downhill, a push from the walls, and noise, all scaled by motility.

    With d the step, Δ the interval, M motility, H the potential and R the walls' potential:

        d[t] = M(x[t-1]) · ((1 - beta Δ) d[t-1] / M(x[t-2]) - beta Δ² ∇(H + R)(x[t-2]) + Δ^1.5 ε)

    `walls` has no effect without an arena.
    """

    is_state = True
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

    def resolve(self, steps: Steps) -> Self:
        motility = self.motility.resolve(steps) if isinstance(self.motility, Surface) else self.motility
        return replace(self, potential=self.potential and self.potential.resolve(steps), motility=motility)

    def _bases(self, scene: Scene) -> tuple[Basis, Basis, list[str]]:
        """The bases of motility and of the potential, and the names of motility's levels."""
        potential = self.potential.basis(scene) if self.potential else Indicators()
        if self.motility == "zone":
            levels = [f"motility[{name}]" for name in scene.zone_names]
            return Indicators(len(levels), scene.zone), potential, levels
        return (
            self.motility.basis(scene) if isinstance(self.motility, Surface) else Indicators(),
            potential,
            ["motility"],
        )

    def blocks(self, steps: Steps) -> list[Block]:
        scene, moves, interval = steps.scene, steps.tracks.displacement, steps.scene.interval
        rows = steps.ending_in(MOVE)
        rows = rows[steps.state[rows - 1] != UNKNOWN]
        if not len(rows):
            raise InputError(
                "There are no moving steps to fit: each needs the two fixes before it, one interval apart."
            )
        now, before = steps.position(rows - 1), steps.position(rows - 2)
        motility, potential, levels = self._bases(scene)
        arena = scene.arena if self.walls else None
        step_before = moves[rows - 1] * (steps.state[rows - 1, None] == MOVE)
        per_step = PerStep(
            moves[rows], step_before, now, before, motility, potential, arena, self.noise == "student"
        )

        usual = steps.scale / interval**1.5
        friction = Normal(1 / interval, 100 / interval)  # past 2 / Δ, steps would grow without end
        scalars = [Scalar("beta", friction, 0.5 / interval, steps.unit(time=-1), low=0, high=2 / interval)]
        scalars += [Scalar(name, LogNormal(usual, 2), usual, steps.unit(1, -1.5), low=0) for name in levels]
        funnel = None
        if arena:
            gap = per_step.table[GAP]
            decay, funnel = 3 / max(float(np.median(gap)), 1e-3 * arena.extent), _wall_funnel(gap)
            scalars += [
                Scalar("wall_push", Normal(0, 2), 0.0),
                Scalar("wall_decay", LogNormal(decay, 0.5), decay, steps.unit(-1), low=0),
            ]
        if self.noise == "student":
            scalars.append(Scalar("dof", Gamma(2, 0.1), 5.0, low=0))
        fields: list[Field] = []
        watched = {}
        if isinstance(self.motility, Surface):
            fields.append(self.motility.field(scene, "motility_surface"))
            watched["motility_surface"] = self.motility.watch(scene, now)
        if self.potential:
            fields.append(self.potential.field(scene, "potential", steps.scale**2, steps.unit(-2)))
            watched["potential"] = self.potential.watch(scene, before)
        core = Compressed(per_step) if Compressed.pays(per_step) else per_step
        likelihood = _Natural(core, per_step, layout(scalars, fields), levels, interval)
        return [
            Block(
                Target("moving", Posterior(likelihood, scalars, fields, funnel), watched),
                {"moving steps": len(rows)},
            )
        ]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        def motility(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return draws["motility"][:, None] * np.exp(draws["motility_surface"] @ basis.T)

        def potential(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return draws["potential"] @ basis.T / (draws["beta"][:, None] * np.sqrt(scene.interval))

        found = {}
        if isinstance(self.motility, Surface):
            found["motility"] = Landscape(motility, self.motility.basis(scene), relative=False)
        if self.potential:
            found["potential"] = Landscape(potential, self.potential.basis(scene), relative=True)
        return found

    def simulator(self, view: View, values: Values) -> Rules:
        scene = view.scene
        motility, potential, levels = self._bases(scene)
        beta = values.number("beta", 0, 2 / scene.interval)
        log_slowness = -np.log([values.positive(name) * scene.interval**1.5 for name in levels])
        if isinstance(self.motility, Surface):
            log_slowness = log_slowness - self.motility.coefficients(
                scene, values, "motility_surface", np.log
            )
        hill = np.zeros(1)
        if self.potential:
            hill = self.potential.coefficients(
                scene, values, "potential", lambda h: h * beta * np.sqrt(scene.interval)
            )
        push = values.number("wall_push", default=0) if scene.arena and self.walls else 0
        decay = values.number("wall_decay", 0) if push or "wall_decay" in values else 0
        dof = values.positive("dof") if self.noise == "student" else None
        corners = np.reshape(scene.floor.bounds, (2, 2))

        def w(xy: Array) -> Array:
            at = motility.locate(xy)
            return np.exp(motility.combine(log_slowness, at, motility.values(at)))[:, None]

        def step(now: Array, before: Array, step_before: Array, rng: np.random.Generator) -> Array:
            at = potential.locate(before)
            on_floor = (corners[0] <= before) & (before <= corners[1])
            drift = -potential.combine(hill, at, potential.slopes(at)).T * on_floor
            if scene.arena and push:
                gap, away = scene.arena.nearest_wall(before)
                drift += push * np.exp(-decay * gap)[:, None] * away
            noise = rng.standard_normal(now.shape)
            if dof:
                noise *= np.sqrt(dof / rng.chisquare(dof, (len(now), 1)))
            return ((1 - beta * scene.interval) * step_before * w(before) + drift + noise) / w(now)

        return Rules(move=step)


def _wall_funnel(gap: Array) -> Funnel:
    """The faster the push fades, the fewer steps feel it, and the less is known of it."""
    counts, edges = np.histogram(np.sqrt(gap), 64)
    gaps = ((edges[1:] + edges[:-1]) / 2) ** 2

    def log_spread(decay: float) -> tuple[float, float]:
        felt = counts * np.exp(-2 * decay * gaps)
        precision = 0.25 + felt.sum()
        return -0.5 * np.log(precision), felt @ gaps / precision

    return Funnel("wall_push", "wall_decay", log_spread)


class _Natural(Likelihood):
    """The likelihood in the model's own parameters. The core's are linear in them and in log motility."""

    def __init__(
        self,
        core: PerStep | Compressed,
        steps: PerStep,
        places: dict[str, range],
        levels: list[str],
        interval: float,
    ) -> None:
        self.core, self._levels = core, slice(places[levels[0]].start, places[levels[-1]].stop)
        slow, hill = range(steps.size)[steps.slow], range(steps.size)[steps.hill]
        links: list[tuple[Any, Any, float]] = [
            ([PHI], places["beta"], -interval),
            (slow, np.arange(self._levels.start, self._levels.stop), -1),
        ]
        optional = {
            "wall_push": [PUSH],
            "wall_decay": [DECAY],
            "dof": [DOF],
            "motility_surface": slow,
            "potential": hill,
        }
        links += [
            (to, places[name], -1 if to is slow else 1) for name, to in optional.items() if name in places
        ]
        to, source, weight = np.hstack([np.broadcast_arrays(*link) for link in links])
        self._to, self._source, self._weight = to.astype(int), source.astype(int), weight
        self._offset = np.zeros(steps.size)
        self._offset[PHI], self._offset[steps.slow] = 1, -1.5 * np.log(interval)
        self._offset[DOF] = "dof" not in places

    def _to_core(self, x: Array) -> Array:
        x = x.copy()
        x[self._levels] = np.log(x[self._levels])
        return self._offset + np.bincount(self._to, self._weight * x[self._source], len(self._offset))

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, by_core = self.core(self._to_core(x))
        gradient = np.bincount(self._source, self._weight * by_core[self._to], len(x)).astype(
            float, copy=False
        )
        gradient[self._levels] /= x[self._levels]
        return value, gradient

    def information(self, x: Array) -> sparse.sparray:
        stretch = np.ones(len(x))
        stretch[self._levels] /= x[self._levels]
        entries = self._weight * stretch[self._source], (self._to, self._source)
        jacobian = sparse.csr_array(entries, shape=(len(self._offset), len(x)))
        return jacobian.T @ self.core.information(self._to_core(x)) @ jacobian
