"""Tracks on a map."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, to_rgba_array

from wayfare.analysis.states import States
from wayfare.arrays import Array, spread_stretches
from wayfare.errors import InputError, unknown
from wayfare.fitting.result import Fit
from wayfare.report import canvas
from wayfare.tracks.screen import REASONS
from wayfare.tracks.tracks import Tracks

Animals = str | Sequence[str] | None
_STEPS, _STRETCHES, _RESTS, _ARROWS, _CELLS = 5000, 100, 400, 40, 220


def tracks(
    source: Tracks | Fit, animals: Animals = None, *, states: States | None = None, ax: Axes | None = None
) -> Axes:
    """The tracks of some `animals` or of all, with arrows, coloured by animal or by decoded `states`.

    Fixes that analyses leave out are not drawn. Of more than 5,000 steps, evenly spread stretches are drawn
    over the density of every fix, in grey.
    """
    canvas.require(source, (Tracks, Fit))
    data, given = source.used, source.tracks if isinstance(source, Fit) else source
    chosen, ax = choose(data, animals), canvas.axes(ax, canvas.map_height(data))
    fixes = np.isin(data.animal, chosen) & data.inside
    if states is None:
        code = np.argsort(np.argsort(~np.isin(np.arange(len(data.ids)), chosen), kind="stable"))[data.animal]
        key = {data.ids[own]: canvas.PALETTE[i % len(canvas.PALETTE)] for i, own in enumerate(chosen)}
    elif not isinstance(states, States) or len(states.fixes) != len(given):
        raise InputError("states must be wayfare.decode of a fit to these tracks.")
    else:
        code, key = (
            states.fixes["state"].cat.codes.to_numpy()[source.left_out.isna()],
            canvas.state_colours(states.budget.index),
        )
    colours = to_rgba_array([*key.values(), canvas.GREY])  # the last is for a fix with no state

    ahead = np.roll(data.distance, -1)
    moves, still = np.flatnonzero(fixes & (ahead > 0)), fixes & ~(ahead > 0)
    rests = np.flatnonzero(still & ~(np.roll(still, 1) & (data.distance == 0)))  # one dot for each bout
    if len(moves) > _STEPS:
        density(ax, data.xy[fixes])
        moves = moves[spread_stretches(len(moves), _STEPS, _STRETCHES)]
    rests = rests[:: len(rests) // _RESTS + 1]
    ends, width = np.stack([data.xy[moves], data.xy[moves + 1]], axis=1), 0.8 if len(moves) > 1000 else 1.1
    ax.add_collection(LineCollection(list(ends), colors=colours[code[moves]], lw=width, rasterized=True))
    x, y = data.xy[rests].T
    ax.scatter(x, y, s=5, c=colours[code[rests]], lw=0, zorder=2.5, rasterized=True)
    _arrows(ax, ends, colours[code[moves]])
    if len(key) <= len(canvas.PALETTE):
        canvas.legend(ax, key)
    canvas.frame(ax, data)
    return ax


def suspects(source: Tracks | Fit, *, ax: Axes | None = None) -> Axes:
    """The suspect fixes that are left out, marked by reason, over the others in grey."""
    canvas.require(source, (Tracks, Fit))
    data, reasons = source.tracks if isinstance(source, Fit) else source, source.left_out
    ax, key = (
        canvas.axes(ax, canvas.map_height(data)),
        {"kept": {"color": canvas.PALE, "marker": ".", "ls": ""}},
    )
    layers = [(~reasons.isin(REASONS) & data.inside, key["kept"])]
    for reason, colour, marker in zip(REASONS, canvas.PALETTE, "sx^vo+d", strict=False):
        if (rows := reasons == reason).any():
            key[reason] = {"color": colour, "marker": marker, "ls": "", "mfc": "none"}
            layers.append((rows, key[reason]))
    for rows, style in layers:
        x, y = data.xy[rows][:: rows.sum() // (4 * _STEPS) + 1].T
        ax.plot(x, y, ms=5, rasterized=True, **style)  # type: ignore[arg-type]
    canvas.legend(ax, key)
    canvas.frame(ax, data)
    return ax


def choose(data: Tracks, animals: Animals) -> list[int]:
    """Their places among the IDs."""
    places = {name: i for i, name in enumerate(data.ids)}
    names = data.ids if animals is None else [str(name) for name in np.ravel(np.array(animals, object))]
    for name in set(names) - places.keys():
        raise unknown("animal", name, data.ids)
    if not names:
        raise InputError("Name at least one animal, or leave animals out for all of them.")
    return [places[name] for name in dict.fromkeys(names)]


def density(ax: Axes, xy: Array) -> None:
    low, extent = xy.min(axis=0), np.ptp(xy, axis=0)
    size = extent.max() / _CELLS or 1
    (across, up), cell = (extent / size).astype(int) + 1, ((xy - low) / size).astype(int)
    counts = np.bincount(cell[:, 1] * across + cell[:, 0], minlength=across * up).reshape(up, across)
    box = (low[0], low[0] + across * size, low[1], low[1] + up * size)
    shades = LogNorm(0.3, 30.0 * counts.max())
    image = ax.imshow(np.ma.masked_equal(counts, 0), "Greys", shades, extent=box, origin="lower", alpha=0.7)
    image.set_interpolation("none")


def _arrows(ax: Axes, ends: Array, colours: Array) -> None:
    """Heads of one size, on the longest step of each stretch."""
    if not len(ends):
        return
    steps = ends[:, 1] - ends[:, 0]
    lengths = np.hypot(*steps.T)
    stretches = np.array_split(np.arange(len(ends)), min(_ARROWS, len(ends)))
    rows = [own[lengths[own].argmax()] for own in stretches]
    nudge = 1e-3 * lengths[rows].min()
    heads: Any = {"width": 0.02, "headwidth": 4, "headlength": 5, "headaxislength": 4, "minlength": 0}
    ax.quiver(
        *ends[rows].mean(axis=1).T,
        *(steps[rows].T / lengths[rows] * nudge),
        color=colours[rows],
        angles="xy",
        pivot="mid",
        units="inches",
        scale=10 * nudge,
        edgecolor=canvas.INK,
        lw=0.5,
        zorder=4,
        **heads,
    )
