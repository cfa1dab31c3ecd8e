"""Whether the sampler converged, and whether the model describes the animals."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from wayfare.analysis.checking import Check
from wayfare.analysis.residuals import Residuals
from wayfare.errors import unknown
from wayfare.fitting.result import Fit
from wayfare.report import canvas

TRACE_HEIGHT = 2.1
_FOLD = 8  # ratios beyond it are drawn at the edge


def trace(fit: Fit, parameter: str, *, ax: Axes | None = None) -> Axes:
    """Each chain's draws, under their R-hat and the smaller of the bulk and tail effective sample sizes."""
    canvas.require(fit, (Fit,))
    if parameter not in fit.diagnostics.index:
        raise unknown("parameter", parameter, fit.diagnostics.index)
    row, ax = fit.diagnostics.loc[parameter], canvas.axes(ax, TRACE_HEIGHT)
    for i, chain in enumerate(fit.draws[parameter]):
        ax.plot(chain, color=canvas.PALETTE[i % len(canvas.PALETTE)], lw=0.5, alpha=0.8)
    verdict = f"R-hat {row.r_hat:.3f}, ESS {min(row.ess_bulk, row.ess_tail):,.0f}"
    colour = canvas.RED if parameter in fit.unconverged else canvas.GREY
    ax.set_title("Laplace draws" if fit.approximate else verdict, loc="right", fontsize="small", color=colour)
    ax.set(xlabel="draw", ylabel=canvas.literal(row.unit), xmargin=0)
    canvas.title(ax, parameter)
    return ax


def statistics(found: Check, *, ax: Axes | None = None) -> Axes:
    """Simulated statistics as multiples of the observed. The turns', which have a sign, are left out."""
    canvas.require(found, (Check,))
    table = found.statistics[
        (found.statistics["observed"] > 0) & ~found.statistics.index.str.startswith("turn")
    ]
    ax, rows = canvas.axes(ax, canvas.rows_height(len(table))), np.arange(len(table))
    ratios = table[["low", "median", "high"]].div(table["observed"], axis=0).clip(1 / _FOLD, _FOLD)
    ax.axvline(1, color=canvas.INK, lw=0.8)
    key = {}
    for name, own, colour, marker in (
        ("matches", table["ok"], canvas.BLUE, "o"),
        ("misses", ~table["ok"], canvas.RED, "D"),
    ):
        ax.hlines(rows[own], ratios["low"][own], ratios["high"][own], color=colour, lw=2)
        key[name] = {"color": colour, "marker": marker, "ms": 4, "ls": ""}
        ax.plot(ratios["median"][own], rows[own], **key[name])  # type: ignore[arg-type]
    ax.set(xscale="log", xlabel=f"simulated ÷ observed, cut at {_FOLD}-fold")
    canvas.plain_log(ax.xaxis)
    canvas.name_rows(ax, list(table.index), len(table), "statistics")
    canvas.legend(ax, key)
    return ax


def quantiles(found: Check, kind: str = "step", *, ax: Axes | None = None) -> Axes:
    """Residuals of step, turn or switching against the standard normal. A right model's lie on the line."""
    (expected, observed), ax = _residuals(found, kind).quantiles(), canvas.axes(ax)
    ax.axline((0, 0), slope=1, color=canvas.GREY, lw=0.8)
    ax.plot(expected, observed, "o", color=canvas.BLUE, ms=3)
    ax.set(xlabel="standard normal quantile", ylabel=f"{kind} residual")
    return ax


def autocorrelation(found: Check, kind: str = "step", *, ax: Axes | None = None) -> Axes:
    """Of residuals, over the band that holds 95% of independent ones'."""
    (values, band), ax = _residuals(found, kind).autocorrelation(), canvas.axes(ax)
    lags = np.arange(1, len(values) + 1)
    ax.fill_between(lags, -band, band, color=canvas.PALE, lw=0)
    ax.axhline(0, color=canvas.GREY, lw=0.8)
    ax.vlines(lags, 0, values, color=canvas.BLUE, lw=3)
    ax.set(xlabel="lag (steps)", ylabel=f"{kind} autocorrelation")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    return ax


def _residuals(found: Check, kind: str) -> Residuals:
    canvas.require(found, (Check,))
    if kind not in found.residuals:
        raise unknown("kind of residual", kind, found.residuals)
    return found.residuals[kind]
