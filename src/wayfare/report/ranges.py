"""Home ranges: their outlines, areas and variograms."""

from typing import Any

import numpy as np
import shapely
from matplotlib.axes import Axes

from wayfare.analysis.ranges import Ranges
from wayfare.errors import InputError
from wayfare.fitting.result import Fit
from wayfare.report import canvas
from wayfare.report.estimates import ranked
from wayfare.report.maps import Animals, choose, density
from wayfare.report.words import time_scale

_FIXES, _OUTLINES = 20_000, 50
_AREA, _CORE, _BOUND = {"lw": 1.6}, {"lw": 1.2, "ls": "--"}, {"lw": 0.7, "ls": ":"}


def ranges(source: Ranges | Fit, animals: Animals = None, *, ax: Axes | None = None) -> Axes:
    """Over the tracks: the 95% and 50% contours of `Ranges`, or the 95% circles of an independent walk.

    Unless `animals` are named, at most 50 are drawn.
    """
    canvas.require(source, (Ranges, Fit))
    data = source.used if isinstance(source, Fit) else source.tracks.used
    chosen, ax = choose(data, animals), canvas.axes(ax, canvas.map_height(data))
    if animals is None and len(chosen) > _OUTLINES:
        chosen = [i * len(chosen) // _OUTLINES for i in range(_OUTLINES)]
        canvas.title(ax, f"{_OUTLINES} of {len(data.ids):,} animals")
    outlines = _circles(source) if isinstance(source, Fit) else _contours(source)
    key: dict[str, Any] = {data.ids[a]: canvas.PALETTE[i % len(canvas.PALETTE)] for i, a in enumerate(chosen)}
    fixes, starts = np.isin(data.animal, chosen), np.searchsorted(data.animal, np.arange(len(data.ids) + 1))
    if many := fixes.sum() > _FIXES:
        density(ax, data.xy[fixes & data.inside])
    for animal, (name, colour) in zip(chosen, key.items(), strict=True):
        if not many:
            path = data.xy[starts[animal] : starts[animal + 1]].T
            shade = colour if len(chosen) > 1 else canvas.GREY
            ax.plot(*path, ".-", color=shade, lw=0.3, ms=2.5, mew=0, alpha=0.6, zorder=1, rasterized=True)
        for style, shapes in outlines.values():
            if name in shapes and shapes[name].area:
                ax.add_artist(canvas.outline(shapes[name], edgecolor=colour, zorder=2, **style))
                ax.update_datalim(np.reshape(shapes[name].bounds, (2, 2)))
    styles = {name: {"color": canvas.INK} | style for name, (style, shapes) in outlines.items()}
    canvas.legend(ax, (key if len(key) <= len(canvas.PALETTE) else {}) | styles)
    canvas.frame(ax, data)
    return ax


def has_circles(fit: Fit) -> bool:
    return bool(_circle_names(fit))


def _circle_names(fit: Fit) -> dict[str, tuple[str, str, str]]:
    """By animal: the parameters for its centre and its radius, which may be pooled."""
    names = {
        name: (f"centre_x[{name}]", f"centre_y[{name}]", own if own in fit.draws else "radius")
        for name in fit.used.ids
        for own in [f"radius[{name}]"]
    }
    return {name: three for name, three in names.items() if all(key in fit.draws for key in three)}


def _circles(fit: Fit) -> dict[str, tuple[dict[str, Any], dict[str, shapely.Geometry]]]:
    if not (names := _circle_names(fit)):
        raise InputError(f"{fit.model} has no ranges. Use wayfare.home_ranges, or fit the independent walk.")
    circles, bounds = {}, {}
    for name, (x, y, radius) in names.items():
        centre = shapely.Point(fit.draws[x].mean(), fit.draws[y].mean())
        inner, circles[name], outer = shapely.buffer(
            centre, np.quantile(fit.draws[radius], [0.025, 0.5, 0.975]), quad_segs=24
        )
        bounds[name] = outer - inner
    return {"95% circle": (_AREA, circles), "its interval": (_BOUND, bounds)}


def _contours(found: Ranges) -> dict[str, tuple[dict[str, Any], dict[str, shapely.Geometry]]]:
    return {"95%": (_AREA, found.contours(0.95)), "50%": (_CORE, found.contours(0.5))}


def areas(found: Ranges, *, ax: Axes | None = None) -> Axes:
    """Each animal's 95% area, with its interval."""
    canvas.require(found, (Ranges,))
    table = found.summary()[["area_low", "area", "area_high"]].dropna()
    if table.empty:
        raise InputError("No animal has an area. The column `reason` of the summary says why.")
    ax = ranked(table, ax)
    ax.set(xscale="log", xlabel=canvas.with_unit("95% home range", found.area_unit))
    canvas.plain_log(ax.xaxis)
    return ax


def variogram(found: Ranges, animal: str, *, ax: Axes | None = None) -> Axes:
    """Semivariance against lag, as observed and as fitted. It levels off if the animal keeps to a range."""
    canvas.require(found, (Ranges,))
    table, ax = found.variogram(animal), canvas.axes(ax)
    unit, size = time_scale(table["lag"].max() / 3, found.time_unit)
    lag, scale = table["lag"] / size, found.coordinates.area_scale
    ax.fill_between(lag, table["low"] * scale, table["high"] * scale, color=canvas.BLUE, alpha=0.2, lw=0)
    ax.plot(lag, table["fitted"] * scale, color=canvas.BLUE)
    ax.plot(lag, table["semivariance"] * scale, "o", color=canvas.INK, ms=3)
    top = 2 * scale * max(table["semivariance"].max(), table["fitted"].max())
    ax.set(xscale="log", ylim=(0, min(ax.get_ylim()[1], top)))
    ax.set(xlabel=canvas.with_unit("lag", unit), ylabel=canvas.with_unit("semivariance", found.area_unit))
    canvas.plain_log(ax.xaxis)
    canvas.legend(
        ax, {"observed": {"color": canvas.INK, "marker": "o", "ms": 3, "ls": ""}, "fitted": canvas.BLUE}
    )
    canvas.title(ax, animal)
    return ax
