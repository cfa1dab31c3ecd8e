"""Estimated surfaces, inside the walls."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from wayfare.arrays import Array
from wayfare.errors import InputError, unknown
from wayfare.fitting.result import Fit
from wayfare.report import canvas
from wayfare.report.names import role

_PIXELS, _ARROWS, _DRAWS, _VISITS = 12_000, 260, 200, 2000


def surface(fit: Fit, name: str, *, uncertainty: bool = False, ax: Axes | None = None) -> Axes:
    """The posterior mean of a surface such as potential or motility, or with `uncertainty` its sd.

    A potential has arrows for its force. One that is defined up to a constant is zero on average where
    animals went. Motility's sd is that of its logarithm.
    """
    canvas.require(fit, (Fit,))
    scene, ax = fit.steps.scene, canvas.axes(ax, canvas.map_height(fit.used) + 0.6)
    grid, kind = _grid(scene.floor, _PIXELS), role(name)
    drawn = heights(fit, name, grid.reshape(-1, 2)).reshape(-1, *grid.shape[:2])
    values, inside = drawn.mean(axis=0), shapely.contains_xy(scene.floor, grid[..., 0], grid[..., 1])
    if not np.isfinite(drawn).all():
        raise InputError(f"The data leave {name} unbounded in places, so it has no scale of colours.")
    units = {"potential": fit.steps.unit(1, 0.5), "motility": fit.steps.unit(1, -1.5)}
    label, colours, norm = canvas.with_unit(name, units.get(kind, "")), "viridis", Normalize
    if uncertainty and kind == "motility":
        values, label = np.log(drawn).std(axis=0), canvas.literal(f"sd of log {name}")
    elif uncertainty:
        values, label = drawn.std(axis=0), f"sd of {label}"
    elif kind == "motility":
        colours, norm = "cividis", LogNorm
    left, bottom, right, top = scene.floor.bounds
    image = ax.imshow(
        values,
        "Purples" if uncertainty else colours,
        norm(0 if uncertainty else values[inside].min(), values[inside].max()),
        extent=(left, right, bottom, top),
        origin="lower",
        interpolation="bilinear",
    )
    image.set_clip_path(canvas.outline(scene.floor, transform=ax.transData))
    if kind == "potential" and not uncertainty:
        _force(ax, fit, name)
    bar = ax.figure.colorbar(image, ax=ax, location="top", label=label, shrink=0.7, aspect=30, pad=0.03)
    if norm is LogNorm:
        canvas.plain_log(bar.ax.xaxis)
    else:
        bar.ax.locator_params(nbins=5)
    canvas.frame(ax, fit.used)
    return ax


def visited(fit: Fit) -> Array:
    """A sample of the places that animals stepped to."""
    return fit.steps.spots[:: len(fit.steps.spots) // _VISITS + 1]


@np.errstate(over="ignore")
def heights(fit: Fit, name: str, xy: Array) -> Array:
    """Shape (draws, points), for as many draws as a picture needs."""
    scene = fit.steps.scene
    if name not in (landscapes := fit.model.landscapes(scene)):
        raise unknown("surface", name, landscapes)
    read, basis, relative = landscapes[name]
    draws = {key: own[:: max(len(own) // _DRAWS, 1)] for key, own in fit.pooled.items()}
    level = read(draws, basis.matrix(visited(fit)).mean(axis=0)[None]) if relative else 0
    return read(draws, basis.matrix(scene.arena.clamp(xy) if scene.arena else xy)) - level


def _grid(floor: shapely.Polygon, count: int) -> Array:
    """The centres of about this many cells over its bounds: shape (rows, columns, 2)."""
    low, high = np.reshape(floor.bounds, (2, 2))
    cells = np.ceil((high - low) / np.sqrt((high - low).prod() / count))
    return low + (high - low) * np.dstack(np.meshgrid(*((np.arange(n) + 0.5) / n for n in cells)))


def _force(ax: Axes, fit: Fit, name: str) -> None:
    """Minus the gradient. The strongest tenth are cut to one length, so that arrows do not cross."""
    floor = fit.steps.scene.floor
    gap = np.sqrt(floor.envelope.area / _ARROWS)
    points, nudge = _grid(floor, _ARROWS).reshape(-1, 2), 1e-3 * gap
    points = points[shapely.contains_xy(floor.buffer(-0.2 * gap), points)]
    nudged = points + nudge * np.eye(3, 2, -1)[:, None]
    if not len(points):
        return
    here, *along = heights(fit, name, nudged.reshape(-1, 2)).mean(axis=0).reshape(3, -1)
    force = (here - np.array(along)) / nudge
    strength = np.hypot(*force)
    force *= 0.85 * gap / np.maximum(strength, np.quantile(strength, 0.9) or 1)
    style: Any = {"color": "white", "edgecolor": canvas.INK, "lw": 0.25, "width": 0.004, "pivot": "mid"}
    ax.quiver(*points.T, *force, angles="xy", scale_units="xy", scale=1, **style)
