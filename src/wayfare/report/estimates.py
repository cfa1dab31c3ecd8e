"""Parameters with their intervals."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from wayfare.errors import InputError, unknown
from wayfare.fitting.result import Fit, describe
from wayfare.report import canvas
from wayfare.report.names import coefficients, is_social, split

_NAMED = 30


def effects(fit: Fit, regression: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The coefficients of one regression, such as rest->move, or of all; social ones over their null bands.

    A point is filled if its 95% interval excludes zero and, if it is social, it beats its null.
    """
    canvas.require(fit, (Fit,))
    known = coefficients(fit)
    if not known:
        raise InputError(f"{fit.model} has no covariates, and so no effects to plot.")
    if regression is not None and regression not in known:
        raise unknown("regression", regression, known)
    table = fit.summary().loc[known[regression] if regression else [n for own in known.values() for n in own]]
    ax, rows, clear = canvas.axes(ax, canvas.rows_height(len(table))), np.arange(len(table)), credible(table)
    ax.axvline(0, color=canvas.GREY, lw=0.8)
    if "null_low" in table and table["null_low"].notna().any():
        low, width = table["null_low"], table["null_high"] - table["null_low"]
        band = low.notna().to_numpy()
        ax.barh(rows[band], width[band], 0.7, low[band], color=canvas.ORANGE, alpha=0.6, ec=canvas.ORANGE)
        canvas.legend(ax, {"null band": {"color": canvas.ORANGE, "lw": 6, "alpha": 0.6}})
    ax.hlines(rows, table["q2.5"], table["q97.5"], color=canvas.BLUE, lw=2)
    faces = np.where(clear, canvas.BLUE, "white")
    ax.scatter(table["mean"], rows, s=22, c=faces, edgecolors=canvas.BLUE, zorder=3)
    labels = [
        (split(name)[1] if regression else name) + f" ({unit})" * bool(unit)
        for name, unit in table["unit"].items()
    ]
    canvas.name_rows(ax, labels, len(labels), "effects")
    ax.use_sticky_edges = False
    ax.set_xlabel(canvas.literal(f"effect on {regression}" if regression else "coefficient"))
    ax.locator_params(axis="x", nbins=5)
    ax.ticklabel_format(axis="x", scilimits=(-2, 4), useMathText=True)  # long decimals would collide
    return ax


def credible(table: pd.DataFrame) -> pd.Series:
    """Which rows of a summary are findings. A social term that has no null band is not one."""
    social = np.array([is_social(name) for name in table.index], bool)
    beats = table["beats_null"].fillna(False).astype(bool) if "beats_null" in table else False
    return ((table["q2.5"] > 0) | (table["q97.5"] < 0)) & (beats | ~social) & table["estimated"]


def animals(fit: Fit, parameter: str, *, ax: Axes | None = None) -> Axes:
    """Each animal's value of a parameter such as sigma, or else its effect on one such as rest->move."""
    canvas.require(fit, (Fit,))
    stems = {split(stem)[0]: stem for stem in sorted(fit.per_animal, key=len, reverse=True)}
    if parameter not in stems:
        raise unknown("parameter of each animal", parameter, stems)
    names = [f"{stems[parameter]}{animal}]" for animal in fit.used.ids]
    table = describe(np.column_stack([fit.draws[name].ravel() for name in names]))
    ax = ranked(table[["q2.5", "q50", "q97.5"]].set_axis(list(fit.used.ids)), ax)
    if effect := stems[parameter] in fit.effects:
        ax.axvline(0, color=canvas.GREY, lw=0.8)
    ax.set_xlabel(canvas.with_unit("effect on " * effect + parameter, fit.diagnostics["unit"][names[0]]))
    return ax


def ranked(table: pd.DataFrame, ax: Axes | None) -> Axes:
    """Animals from highest to lowest. The columns are low, estimate and high."""
    table, few = table.sort_values(table.columns[1], ascending=False), len(table) <= _NAMED
    ax, rows = canvas.axes(ax, ranked_height(len(table))), np.arange(len(table))
    low, middle, high = table.to_numpy().T
    ax.hlines(rows, low, high, color=canvas.SKY, lw=2 if few else 0.8, rasterized=not few)
    ax.plot(middle, rows, "o", color=canvas.BLUE, ms=4 if few else 1.5, rasterized=not few)
    canvas.name_rows(ax, list(table.index), _NAMED, "animals")
    return ax


def ranked_height(count: int) -> float:
    return 1.2 + 0.16 * count if count <= _NAMED else canvas.HEIGHT
