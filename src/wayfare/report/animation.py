"""The real animals beside simulated ones."""

import io
import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, require_count
from wayfare.files import PathLike, check_output, replacing
from wayfare.fitting.result import Fit
from wayfare.fitting.simulate import Replicas
from wayfare.report import canvas
from wayfare.report.words import duration
from wayfare.tracks.tracks import Tracks

_TAIL, _PER_FRAME, _MILLISECONDS = 20, 4, 100  # a frame moves on by at most _PER_FRAME points of a tail
STEPS, FRAMES, _MOST_FRAMES = 400, 100, 5000


def animate(
    fit: Fit,
    path: PathLike,
    simulated: Tracks | None = None,
    *,
    start: int | None = None,
    steps: int = STEPS,
    frames: int = FRAMES,
    seed: int | None = None,
) -> None:
    """Write a GIF of `steps` steps of the real animals beside a simulation from their real starts.

    It begins `start` steps after the first fix; by default, when most of the animals are first tracked at
    once. `simulated` gives other tracks to show, such as those of a changed model.
    """
    canvas.require(fit, (Fit,))
    for name, number, least in (("start", start, 0), ("steps", steps, 1), ("seed", seed, 0)):
        if number is not None:
            require_count(name, number, least)
    require_count("frames", frames, 2, _MOST_FRAMES)
    if Path(path).suffix.lower() != ".gif":
        raise InputError(f"The animation is a GIF. Give a name that ends in .gif, not {path}.")
    check_output(path, fit.inputs)
    if simulated is None:
        simulated = Replicas(fit, fit.steps)(np.random.default_rng(seed))
    canvas.require(simulated, (Tracks,))
    with replacing(path) as draft:
        draft.write_bytes(gif(fit, simulated, start, steps, frames))


def gif(
    fit: Fit, simulated: Tracks, start: int | None = None, steps: int = STEPS, frames: int = FRAMES
) -> bytes:
    pictures, file = _pictures(fit, simulated, start, steps, frames), io.BytesIO()
    first = next(pictures).quantize(64, Image.Quantize.MAXCOVERAGE)
    rest = [own.quantize(palette=first, dither=Image.Dither.NONE) for own in pictures]
    first.save(file, "GIF", save_all=True, append_images=rest, duration=_MILLISECONDS, loop=0, optimize=False)
    return file.getvalue()


def _pictures(
    fit: Fit, simulated: Tracks, start: int | None, steps: int, frames: int
) -> Iterator[Image.Image]:
    """Only what moves is drawn again."""
    real, ticks = fit.used, _ticks(fit.used)
    if start is None:
        moments, present = np.unique(ticks, return_counts=True)
        start = int(moments[np.argmax(present >= 0.8 * present.max())])
    if start > ticks.max():
        raise InputError(f"The tracks end after {ticks.max():,} steps. Give an earlier start.")
    steps = min(steps, int(ticks.max()) - start)
    every = max(math.ceil(steps / (frames * _PER_FRAME)), 1)
    shown = range(start, start + steps + 1, every)

    height = canvas.map_height(real)
    stacked = height < 0.62 * canvas.WIDTH
    size = (canvas.WIDTH, 2 * height) if stacked else (1.3 * canvas.WIDTH, 0.7 * height + 0.3)
    figure = Figure(size, dpi=130, layout="constrained")
    agg, panels = FigureCanvasAgg(figure), figure.subplots(1 + stacked, 2 - stacked)
    tables = [_table(own, shown, fit.steps.threshold) for own in (real, simulated)]
    places = np.vstack([xy.reshape(-1, 2) for xy, _ in tables])
    movers = []
    for ax, name, own, table in zip(panels, ("Real", "Simulated"), (real, simulated), tables, strict=True):
        if not own.arena:
            ax.update_datalim(places)
        canvas.frame(canvas.axes(ax), own)
        canvas.title(ax, name)
        movers.append(_mover(ax, *table))
    if fit.steps.threshold >= 0:
        canvas.legend(panels[0], canvas.state_colours(fit.steps.scene.states))
    clock = panels[1].set_title(" ", loc="right", fontsize="medium")
    agg.draw()  # type: ignore[no-untyped-call]
    background = agg.copy_from_bbox(figure.bbox)  # type: ignore[no-untyped-call]
    for i in range(0, len(shown), math.ceil(len(shown) / (frames + 1))):
        agg.restore_region(background)  # type: ignore[no-untyped-call]
        elapsed = duration(shown[i] * fit.steps.scene.interval, real.time_unit)
        clock.set_text(canvas.literal(elapsed if real.timed else f"step {shown[i]}"))
        for artist in (clock, *(artist for move in movers for artist in move(i))):
            figure.draw_artist(artist)
        yield Image.fromarray(np.asarray(agg.buffer_rgba())).convert("RGB")  # type: ignore[no-untyped-call]


def _ticks(tracks: Tracks) -> Index:
    """Each fix's step on the shared clock; without one, its place in its own track."""
    if tracks.timed:
        return tracks.schedule.tick - tracks.schedule.tick.min()
    return np.arange(len(tracks)) - np.searchsorted(tracks.animal, tracks.animal)


def _table(tracks: Tracks, shown: range, threshold: float) -> tuple[Array, Index]:
    """By animal and moment: where it is, or NaN; and whether its next step moves."""
    moment, between = np.divmod(_ticks(tracks) - shown.start, shown.step)
    rows = np.flatnonzero((between == 0) & (moment >= 0) & (moment < len(shown)))
    xy = np.full((len(tracks.ids), len(shown), 2), np.nan)
    moving, cells = np.zeros(xy.shape[:2], np.int64), (tracks.animal[rows], moment[rows])
    xy[cells], moving[cells] = tracks.xy[rows], ~(tracks.distance[(rows + 1) % len(tracks)] <= threshold)
    return xy, moving


def _mover(ax: Axes, xy: Array, moving: Index) -> Callable[[int], list[Artist]]:
    colours, gap = to_rgba_array(list(canvas.PALETTE[:2])), np.full((len(xy), 1, 2), np.nan)
    (tails,) = ax.plot([], [], color=canvas.GREY, lw=0.7, animated=True)
    heads = ax.scatter([], [], s=22 if len(xy) < 200 else 6, lw=0, animated=True)

    def move(i: int) -> list[Artist]:
        tails.set_data(np.hstack([xy[:, max(i - _TAIL, 0) : i + 1], gap]).reshape(-1, 2).T)
        heads.set(offsets=xy[:, i], facecolor=colours[moving[:, i]])
        return [tails, heads]

    return move
