"""Where an animal spends its time: kernel densities and the convex polygon."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import shapely
from scipy import ndimage, special

from wayfare.analysis.ranges.kalman import correlation
from wayfare.analysis.ranges.model import Fixes
from wayfare.analysis.ranges.pairs import Pairs, class_means
from wayfare.arrays import Array

_CELLS_PER_BANDWIDTH, _MARGIN = 8, 4.5  # the margin is in bandwidths
_MOST_CELLS = 1024  # along each axis


@dataclass(frozen=True, eq=False)
class Density:
    """A distribution on a grid, which may be rotated: cell (i, j) is centred on origin + (i, j) @ basis."""

    mass: Array  # per cell; it sums to 1
    origin: Array
    basis: Array

    @property
    def cell_area(self) -> float:
        return abs(float(np.linalg.det(self.basis)))

    def centres(self) -> Array:
        """The cells' positions, with the shape of `mass` and then 2."""
        return self.origin + np.moveaxis(np.indices(self.mass.shape), 0, -1) @ self.basis

    def at(self, xy: Array) -> Array:
        """Probability per unit area at points (n, 2)."""
        cells = (xy - self.origin) @ np.linalg.inv(self.basis)
        return ndimage.map_coordinates(self.mass, cells.T, order=1) / self.cell_area

    def contour(self, level: float) -> shapely.MultiPolygon:
        """The smallest region that holds this share of the mass."""
        import contourpy

        ranked = np.sort(self.mass[self.mass > 0])[::-1]
        height = np.interp(level, ranked.cumsum() - ranked / 2, ranked)
        tracer = contourpy.contour_generator(z=self.mass.T, name="serial", fill_type="OuterOffset")
        traced: Any = tracer.filled(height, np.inf)
        polygons = []
        for points, offsets in zip(*traced, strict=True):
            shell, *holes = np.split(self.origin + points @ self.basis, offsets[1:-1])
            polygons.append(shapely.Polygon(shell, holes))
        return shapely.MultiPolygon(polygons)

    def deflated(self, inflation: float) -> "Density":
        """With the same family of contours, each level's moved to enclose its area over `inflation`."""
        order = np.argsort(-self.mass, axis=None)
        cells = np.arange(len(order) + 1)
        within = np.interp(cells * inflation, cells, np.append(0, self.mass.flat[order].cumsum()))
        mass = np.empty(self.mass.size)
        mass[order] = np.diff(within) / within[-1]
        return replace(self, mass=mass.reshape(self.mass.shape))


def kernel_density(xy: Array, weight: Array, bandwidth: Array) -> Density:
    """Gaussian kernels of covariance `bandwidth`, by linear binning on a grid along their axes."""
    variances, directions = np.linalg.eigh(bandwidth)
    white = xy @ directions / np.sqrt(variances)
    corner, extent = white.min(axis=0) - _MARGIN, np.ptp(white, axis=0) + 2 * _MARGIN
    shape = np.minimum(np.ceil(extent * _CELLS_PER_BANDWIDTH).astype(int), _MOST_CELLS) + 1
    cell = extent / (shape - 1)
    share, whole = np.modf((white - corner) / cell)
    first = whole[:, 0].astype(int) * shape[1] + whole[:, 1].astype(int)
    counts = np.zeros(shape.prod())
    for row, along in enumerate([1 - share[:, 0], share[:, 0]]):
        for column, across in enumerate([1 - share[:, 1], share[:, 1]]):
            counts += np.bincount(first + row * shape[1] + column, weight * along * across, len(counts))
    spread = np.sqrt(np.maximum(cell**-2 - 1 / 6, 0))  # binning has added a sixth of a squared cell
    mass = ndimage.gaussian_filter(counts.reshape(shape), spread, mode="constant", truncate=_MARGIN)
    axes = (directions * np.sqrt(variances)).T
    return Density(mass / mass.sum(), corner @ axes, cell[:, None] * axes)


@dataclass(frozen=True, eq=False)
class Akde:
    density: Density
    scale: float  # the kernel's covariance over the range's
    shares: Array  # of all ordered pairs of fixes
    alike: Array  # their correlations

    def excess_variance(self, level: float) -> float:
        """The sampling variance of a contour's log area, beyond that of the range's log variance.

        Being inside the contour is a Laguerre series in squared radius, whose first term is the variance.
        Term k has the correlation of positions to the power 2k, and smoothing divides it by (1 + scale)^k.
        """
        k = np.arange(2, 100)
        terms = special.eval_genlaguerre(k - 1, 1, -math.log1p(-level)) / k / (1 + self.scale) ** k
        return float(self.shares @ self.alike[:, None] ** (2 * k) @ terms**2)


def akde(
    fixes: Fixes, pairs: Pairs, covariance: Array, tau_position: float, tau_velocity: float, error: float
) -> Akde:
    """The area-corrected autocorrelated kernel density (Fleming et al. 2015; Fleming and Calabrese 2017)."""
    variance = math.sqrt(np.linalg.det(covariance))
    noise = (error * fixes.dop) ** 2
    weight = 1 / (1 + noise / variance)  # a poor fix says little of where the animal was
    weight /= weight.sum()
    shares, lag = class_means(
        pairs.classes(100), pairs.weight * weight[pairs.first] * weight[pairs.second], pairs.lag
    )
    itself = weight @ weight
    shares = np.append(itself, shares / shares.sum() * (1 - itself))
    unlike = np.append(0, 1 - correlation(lag, tau_position, tau_velocity))
    scale = bandwidth_scale(shares, unlike)
    # Kernels and error widen the estimate, while correlated fixes fall short of the range's spread.
    expected = (shares @ unlike + scale) * covariance + weight @ noise * np.eye(2)
    inflation = math.sqrt(np.linalg.det(expected)) / variance
    density = kernel_density(fixes.xy, weight, scale * covariance).deflated(inflation)
    return Akde(density, scale, shares, 1 - unlike)


def bandwidth_scale(shares: Array, unlike: Array) -> float:
    """The multiple of a Gaussian range's covariance that minimises the mean integrated squared error.

    `shares` of all ordered pairs of fixes have correlation 1 - `unlike`.
    """
    scales = np.geomspace(1e-3, 3, 1000)
    errors = 0.5 / (unlike + scales[:, None]) @ shares - 2 / (2 + scales)
    return float(scales[errors.argmin()])


def plain_kde(xy: Array) -> Density:
    """With the reference bandwidth for independent fixes, and no correction."""
    return kernel_density(xy, np.ones(len(xy)), len(xy) ** (-1 / 3) * np.cov(xy.T))


def convex_polygon(xy: Array, level: float) -> shapely.Geometry:
    """The hull of the fixes within this quantile of the distances from their mean, as in adehabitatHR."""
    distance = np.hypot(*(xy - xy.mean(axis=0)).T)
    return shapely.linestrings(xy[distance <= np.quantile(distance, level)]).convex_hull
