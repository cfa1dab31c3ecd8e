"""States: who is in which and when, and what makes animals switch."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from wayfare.analysis.curves import transition_curves
from wayfare.analysis.states import States, decode
from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.fitting.result import Fit
from wayfare.report import canvas

_COLUMNS, _ROWS, _NAMED, _PERIODS = 600, 400, 24, 60


def activity(fit: Fit, *, states: States | None = None, ax: Axes | None = None) -> Axes:
    """A row for each animal, coloured by its state at up to 600 moments. The most restless are at the top."""
    code, key = _decoded(fit, states)
    data, ax = fit.used, canvas.axes(ax)
    count, known = len(data.ids), code >= 0
    first = np.bincount(data.animal, code == 0) / np.maximum(np.bincount(data.animal, known & data.inside), 1)
    order = np.argsort(first, kind="stable")
    column, edges = _periods(fit, _COLUMNS)
    table = np.full((count, len(edges) - 1), -1, np.int8)
    table[data.animal[known], column[known]] = code[known]
    pixels = to_rgba_array([*key.values(), "white"])[table[order[:: count // _ROWS + 1]]]
    start, end = canvas.time_axis(ax, data, edges[[0, -1]])
    ax.imshow(pixels, aspect="auto", interpolation="nearest", extent=(start, end, count - 0.5, -0.5))
    canvas.name_rows(ax, [data.ids[i] for i in order], _NAMED, "animals")
    canvas.legend(ax, key)
    return ax


def budget(fit: Fit, *, states: States | None = None, ax: Axes | None = None) -> Axes:
    """The share of fixes in each state, through time."""
    code, key = _decoded(fit, states)
    (period, edges), ax = _periods(fit, _PERIODS), canvas.axes(ax)
    counts = np.bincount((period * len(key) + code)[code >= 0], minlength=(len(edges) - 1) * len(key))
    tops = counts.reshape(-1, len(key)).cumsum(axis=1)
    shares, places = tops / np.maximum(tops[:, -1:], 1), canvas.time_axis(ax, fit.used, edges)
    for top, colour in reversed(list(zip(shares.T, key.values(), strict=True))):
        ax.stairs(top, places, fill=True, color=colour, lw=0)
    ax.set(xlim=places[[0, -1]], ylim=(0, 1), ylabel="share of fixes")
    canvas.legend(ax, key)
    return ax


def _decoded(fit: Fit, states: States | None) -> tuple[Index, dict[str, str]]:
    canvas.require(fit, (Fit,))
    state = (states or decode(fit, draws=2)).fixes["state"].cat
    if len(state.codes) != len(fit.tracks):
        raise InputError("states must be wayfare.decode of this fit.")
    return state.codes.to_numpy()[fit.left_out.isna()], canvas.state_colours(state.categories)


def _periods(fit: Fit, most: int) -> tuple[Index, Array]:
    """Each fix's period, and their edges. A period is a whole number of intervals, so that none is empty."""
    time, beat = fit.used.time, 86400 if fit.used.clock == "dates" else fit.steps.scene.interval
    length, start = beat * np.ceil((np.ptp(time) / beat + 1) / most), time.min() - beat / 2
    period = ((time - start) / length).astype(np.int64)
    return period, start + length * np.arange(period.max() + 2)


def transitions(fit: Fit, against: str, *, stationary: bool = False, ax: Axes | None = None) -> Axes:
    """The chance of each switch across a covariate, for the animals that are in the state that it leaves.

    With `stationary`, the long-run share of time in each state instead.
    """
    canvas.require(fit, (Fit,))
    table, ax = transition_curves(fit, against), canvas.axes(ax)
    curves = {
        name: own
        for name, own in table.groupby("quantity", sort=False)
        if (name.startswith("stationary[") if stationary else len(set(name.split("->"))) == 2)
    }
    categories = not pd.api.types.is_numeric_dtype(table["value"])
    places, key = pd.Index(table["value"].unique()), {}
    places = places if categories else places.sort_values()
    for i, (name, own) in enumerate(curves.items()):
        colour, dashes = (
            canvas.PALETTE[i % len(canvas.PALETTE)],
            ("-", "--", ":")[i // len(canvas.PALETTE) % 3],
        )
        key[name.removeprefix("stationary[").removesuffix("]").replace("->", " → ")] = {
            "c": colour,
            "ls": dashes,
        }
        if categories or len(places) <= 2:
            x = places.get_indexer(own["value"]) + 0.5 * ((i + 0.5) / len(curves) - 0.5)
            ax.vlines(x, own["q2.5"], own["q97.5"], color=colour)
            ax.plot(x, own["q50"], "o", color=colour, ms=4)
            labels = [canvas.literal(value if categories else f"{value:g}") for value in places]
            ax.set_xticks(range(len(places)), labels, rotation=90 * (sum(map(len, labels)) > 45))
            ax.set_xlim(-0.5, len(places) - 0.5)
            ax.set_xlabel(canvas.literal(against))
        else:
            x = _covariate_axis(ax, fit, against, own["value"].to_numpy())
            ax.fill_between(x, own["q2.5"], own["q97.5"], color=colour, alpha=0.2, lw=0)
            ax.plot(x, own["q50"], color=colour, ls=dashes)
    if ax.get_xscale() == "log":
        canvas.plain_log(ax.xaxis)
    ax.set(ylim=(0, None), ylabel="long-run share of time" if stationary else "probability per step")
    canvas.legend(ax, key)
    return ax


def _covariate_axis(ax: Axes, fit: Fit, against: str, values: Array) -> Array:
    if against == "time":
        return canvas.time_axis(ax, fit.used, values)
    if (kind := against.partition(":")[0]) == "dwell":
        ax.set(xscale="log", xmargin=0)
    units = {"dwell": "steps", "neighbours": "animals", "pace": "log of recent steps over the usual"}
    ax.set_xlabel(canvas.with_unit(against, fit.used.unit if "distance" in kind else units.get(kind, "")))
    return values
