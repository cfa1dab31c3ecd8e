"""What all plots share: axes, colours, labels that stay text, and the frame of a map."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import shapely
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.report.words import printable
from wayfare.tracks.tracks import Tracks

# Okabe and Ito's colours, which colour-blind readers can tell apart; without their yellow, which is faint.
PALETTE = BLUE, ORANGE, _, RED, _, SKY, INK = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
    "#222222",
)
GREY, PALE = "#777777", "#d9d9d9"
WIDTH, HEIGHT = 5.4, 3.4  # inches; text is still legible at the width of a phone
_LONGEST_LABEL = 44


def axes(ax: Axes | None, height: float = HEIGHT) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=(WIDTH, height), layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def require(what: object, kinds: tuple[type, ...]) -> None:
    if not isinstance(what, kinds):
        names = " or ".join(kind.__name__ for kind in kinds)
        raise InputError(f"Give {names}, not {type(what).__name__}.")


def literal(text: object) -> str:
    """Users' text, which matplotlib must not take for mathematics, nor let crowd out the plot."""
    whole, half = printable(text), _LONGEST_LABEL // 2
    return (whole if len(whole) <= _LONGEST_LABEL else f"{whole[:half]}…{whole[-half:]}").replace("$", r"\$")


def with_unit(name: str, unit: str) -> str:
    return literal(name) + f" ({literal(unit)})" * bool(unit)


def title(ax: Axes, text: str) -> None:
    ax.set_title(literal(text), loc="left", fontsize="medium")


def state_colours(states: Iterable[str]) -> dict[str, str]:
    names = list(states)
    own = [name for name in names if name != "outside"]
    return {name: PALETTE[own.index(name) % len(PALETTE)] if name in own else PALE for name in names}


def legend(ax: Axes, entries: Mapping[str, Any]) -> None:
    """Above the plot. An entry is a colour, or the style of a line."""
    styles = [{"color": own, "lw": 4} if isinstance(own, str) else own for own in entries.values()]
    labels = [literal(name) for name in entries]
    ax.legend(
        [Line2D([], [], **style) for style in styles],
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1),
        ncols=max(1, 60 // (max(map(len, labels)) + 5)),
        frameon=False,
        fontsize="small",
        handlelength=1.3,
        columnspacing=1.2,
        borderaxespad=0.1,
    )


def rows_height(count: int) -> float:
    return 1.2 + 0.24 * count


def name_rows(ax: Axes, names: Sequence[str], most: int, plural: str) -> None:
    """The first is at the top. More than `most` are counted, not named."""
    named = len(names) <= most
    ax.set_yticks(range(len(names) * named), [literal(name) for name in names if named], fontsize="small")
    ax.set(ylim=(len(names) - 0.5, -0.5), ylabel="" if named else f"{len(names):,} {plural}")


def plain_log(axis: Any) -> None:
    """Ticks such as 0.1 and 20 on a logarithmic axis."""
    low, high = sorted(axis.get_view_interval())
    if high < 8 * low:
        axis.set_major_locator(MaxNLocator(5))
    elif high < 300 * low:
        axis.get_major_locator().set_params(subs=(1, 2, 5))
    axis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axis.set_minor_formatter("")


def time_axis(ax: Axes, tracks: Tracks, time: Array) -> Array:
    """Label the x axis with the tracks' clock, and give these times' places on it."""
    if tracks.clock not in ("timestamps", "dates"):
        ax.set_xlabel("step" if tracks.clock == "rows" else with_unit("time", tracks.time_unit))
        return time
    locator = dates.AutoDateLocator(minticks=3, maxticks=7)  # type: ignore[no-untyped-call]
    formatter = dates.ConciseDateFormatter(locator)  # type: ignore[no-untyped-call]
    ax.xaxis.set(major_locator=locator, major_formatter=formatter)
    ax.set_xlabel("time (UTC)")
    return dates.date2num(np.datetime64(0, "s")) + time / 86400  # type: ignore[no-untyped-call]


def outline(shape: shapely.Geometry, **style: Any) -> PathPatch:
    rings = shapely.get_rings(shapely.get_parts(shapely.orient_polygons(shape)))
    paths = (Path(shapely.get_coordinates(ring), closed=True) for ring in rings)
    return PathPatch(Path.make_compound_path(*paths), **{"fill": False} | style)


def map_height(tracks: Tracks) -> float:
    """Of a figure that the tracks fill."""
    places = shapely.get_coordinates(tracks.arena.polygon) if tracks.arena else tracks.xy[tracks.inside]
    across, up = (np.ptp(column) for column in places.T)
    return 1 + (WIDTH - 0.9) * float(np.clip(up / (across or 1), 0.3, 0.9))


def frame(ax: Axes, tracks: Tracks) -> None:
    """Walls, units and equal scales. As in the video, y may run downwards."""
    for zone in tracks.zones.shapes if tracks.zones else ():
        ax.add_patch(outline(zone, edgecolor=GREY, lw=0.5, ls=":", zorder=3))
    if tracks.arena:
        ax.add_patch(outline(tracks.arena.polygon, edgecolor=INK, lw=1, zorder=3))
    x, y = ("east", "north") if tracks.projection else "xy"
    ax.set(xlabel=with_unit(x, tracks.unit), ylabel=with_unit(y, tracks.unit))
    ax.use_sticky_edges = False
    ax.margins(0.02)
    ax.set_aspect("equal", adjustable="box" if tracks.arena else "datalim")
    ax.locator_params(nbins=5)
    ax.ticklabel_format(useOffset=False, scilimits=(-4, 8))
    ax.yaxis.set_inverted(tracks.y_down)
    ax.autoscale_view()
