"""One animal's home range, from its fixes alone."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import shapely

from wayfare.analysis.ranges.density import Density, akde, convex_polygon, plain_kde
from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.model import Error, Fixes
from wayfare.analysis.ranges.pairs import Pairs
from wayfare.analysis.ranges.plane import Coordinates, Plane
from wayfare.analysis.ranges.posterior import DRAWS, RangePosterior, candidates
from wayfare.analysis.ranges.residency import Residency, judge
from wayfare.analysis.ranges.variogram import variogram
from wayfare.arrays import Array
from wayfare.inference.diagnostics import MIN_ESS
from wayfare.inference.priors import Prior

LEVELS = 0.95, 0.5
AREAS = "area", "core_area", "gaussian_area", "gaussian_core_area"
PLAIN_AREAS = "kde_area", "mcp_area"
_FEWEST_FIXES = 5
_THINNEST = 1e-3  # width over length; anything thinner is a line


@dataclass(frozen=True, kw_only=True, eq=False)
class AnimalRange:
    """What could be learnt of one animal. Positions are in the tracks' coordinates."""

    fixes: int  # that were used
    residency: Residency
    model: str | None = None
    model_probabilities: dict[str, float] = field(default_factory=dict)
    priors: dict[str, Prior] = field(default_factory=dict)  # those that replaced defaults
    error: Error = None  # as it was asked for
    max_loglik: float | None = None
    effective_n: float | None = None
    ess: float | None = None
    estimates: dict[str, Estimate] = field(default_factory=dict)
    plain_areas: dict[str, float] = field(default_factory=dict)
    centre: dict[str, float] | None = None  # x and y, and lon and lat where they are known
    draws: dict[str, Array] = field(default_factory=dict)
    variogram: pd.DataFrame | None = None
    density: Density | None = None
    plane: Plane = field(default_factory=Plane)
    outlines: dict[tuple[str, float], shapely.Geometry] = field(default_factory=dict)  # on the plane

    @property
    def converged(self) -> bool:
        return self.ess is None or self.ess >= MIN_ESS


@dataclass(frozen=True)
class Job:
    """Everything that one animal's range depends on."""

    fixes: Fixes  # in the tracks' coordinates
    coordinates: Coordinates
    time_scales: int | None
    isotropic: bool | None
    force: bool
    time_unit: str
    seed: np.random.SeedSequence

    def run(self) -> AnimalRange:
        count = len(self.fixes)
        if count < _FEWEST_FIXES:
            reason = f"Too few fixes: it has {count}, and a range needs at least {_FEWEST_FIXES}."
            return AnimalRange(fixes=count, residency=Residency("unclear", reason))
        plane, xy = Plane.around(self.fixes.xy, self.coordinates.crs)
        fixes = replace(self.fixes, xy=xy)
        if obstacle := _flaw(fixes.xy):
            return AnimalRange(fixes=count, residency=Residency("unclear", obstacle))

        rng = np.random.default_rng(self.seed)
        posterior = RangePosterior.of(candidates(fixes), rng)
        # The verdict comes from the data's own choice, since an imposed model can make anything resident.
        residency = judge(fixes, posterior.draws, self.time_unit, rng)
        if self.time_scales is not None or self.isotropic is not None:
            posterior = RangePosterior.of(candidates(fixes, self.time_scales, self.isotropic), rng)
        pairs = Pairs.of(fixes.time)
        offset, matrix = plane.tangent()
        shown = ["tau_position", "tau_velocity"][: posterior.best.time_scales]
        fitted = AnimalRange(
            fixes=count,
            residency=residency,
            model=posterior.best.name,
            model_probabilities=posterior.probabilities,
            priors={name: own.prior for name, own in fixes.priors.items()},
            error=fixes.error,
            max_loglik=posterior.max_log_likelihood(),
            effective_n=posterior.effective_n,
            ess=posterior.ess,
            estimates={name: posterior.estimate(name) for name in shown + ["error"] * (fixes.error == "fit")},
            draws={name: posterior.draws[name] for name in ("tau_position", "tau_velocity", "error")}
            | {
                "sigma": np.sqrt(posterior.draws["variance"]),
                "centre": offset + posterior.draws["centre"] @ matrix,
                "covariance": matrix.T @ posterior.draws["covariance"] @ matrix,
            },
            variogram=variogram(fixes, pairs, posterior.draws),
            plane=plane,
        )
        wanted = residency.has_range or (self.force and residency.moves)
        return self._mapped(fitted, fixes, pairs, posterior, rng) if wanted else fitted

    def _mapped(
        self,
        fitted: AnimalRange,
        fixes: Fixes,
        pairs: Pairs,
        posterior: RangePosterior,
        rng: np.random.Generator,
    ) -> AnimalRange:
        """With the range's outlines and areas."""
        scales = (float(posterior.typical(name)) for name in ("tau_position", "tau_velocity", "error"))
        kernels = akde(fixes, pairs, posterior.typical("covariance"), *scales)
        density = kernels.density
        methods = {"akde": density.contour, "kde": plain_kde(fixes.xy).contour}
        outlines = {
            (name, level): fitted.plane.clip(contour(level))
            for name, contour in methods.items()
            for level in LEVELS
        }
        outlines |= {("mcp", level): convex_polygon(fixes.xy, level) for level in LEVELS}

        # Every area is as uncertain as the range's variance, and a contour's has some noise of its own.
        variance, unit = float(posterior.typical("variance")), self.coordinates.area_scale
        values = [outlines["akde", level].area * unit for level in LEVELS]
        values += [-2 * math.pi * math.log1p(-level) * variance * unit for level in LEVELS]
        noise = np.sqrt([*map(kernels.excess_variance, LEVELS), 0, 0])
        ratios = posterior.draws["variance"] / variance * np.exp(np.outer(noise, rng.standard_normal(DRAWS)))
        most = self.coordinates.largest_area
        draws = dict(zip(AREAS, np.minimum(np.array(values)[:, None] * ratios, most), strict=True))
        estimates = {
            name: Estimate.of(draws[name], min(value, most))
            for name, value in zip(AREAS, values, strict=True)
        }
        offset, matrix = fitted.plane.tangent()
        return replace(
            fitted,
            estimates=estimates | fitted.estimates,
            plain_areas={f"{name}_area": outlines[name, LEVELS[0]].area * unit for name in ("kde", "mcp")},
            centre=fitted.plane.locate(posterior.typical("centre")),
            draws=draws | fitted.draws,
            density=Density(density.mass, offset + density.origin @ matrix, density.basis @ matrix),
            outlines=outlines,
        )


def _flaw(xy: Array) -> str | None:
    """Why these fixes have no area, if they have none."""
    places = len(pd.unique(xy @ [1, 1j]))
    if places == 1:
        return "Every fix is at the same place."
    if places < _FEWEST_FIXES:
        return f"Its fixes are at only {places} places, and a range needs at least {_FEWEST_FIXES}."
    width, length = np.linalg.svd(xy - xy.mean(axis=0), compute_uv=False)[::-1]
    return "Its fixes lie on a line, which has no area." if width < _THINNEST * length else None
