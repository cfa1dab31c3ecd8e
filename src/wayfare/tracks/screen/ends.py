"""The ends of a track, when the tag may not have been on a living animal."""

import numpy as np
from scipy import ndimage

from wayfare.tracks.screen.path import GPS_SCATTER, Path, longest, norm, upper
from wayfare.tracks.screen.wild import FAR, SHORT_RUN

_FEW, _FEWEST_AT_HOME = 3, 20  # fixes: too few to show that a tag moves, and enough to show a range
_FEWEST_STILL = 12  # fixes
_SHORTEST_STILL, _SHORTEST_STOP = 43200, 2 * 86400  # seconds
_RARE = 3  # a stopped tag has lain this many times as long as the animal ever did
_RARE_UNTIMED = 30
_UNWALKABLE = 100  # times its longest step


def elsewhere(path: Path) -> tuple[int, bool]:
    """How many of the first fixes may be from a workshop and the road from it, and whether they surely are.

    Jumps cut the track into pieces. In question are those before the first in which the tag moves about.
    """
    limit = FAR * upper(path.steps, 0.95)
    jumps = (path.steps > limit) & (np.diff(path.visit) == 0)
    if jumps.any() and not path.outdoors:  # in a gap of the video, it may have walked across its arena
        jumps &= (path.strides > limit) | (path.steps > _UNWALKABLE * longest(path.steps))
    if len(path) < _FEWEST_AT_HOME or not jumps.any():
        return 0, False
    bounds = np.array([0, *np.flatnonzero(jumps) + 1, len(path)])
    travelled = np.append(0, np.cumsum(np.where(jumps, 0, path.steps)))
    main = int(np.argmax(np.diff(travelled[np.minimum(bounds, len(path) - 1)])))

    def piece(i: int) -> Path:
        return path[bounds[i] : bounds[i + 1]]

    def is_alive(i: int) -> bool:
        return i == main or (bounds[i + 1] - bounds[i] > _FEW and not _lies_still(piece(i), piece(main)))

    def ends_too_fast(i: int) -> bool:
        count, jump = len(piece(i)), bounds[i + 1] - 1
        short = count <= SHORT_RUN and path.strides[jump] > 2 * FAR * np.sqrt(count) * longest(path.strides)
        return bool(short or (path.impossible[jump] and count <= len(path) / 10))

    first = next(i for i in range(main + 1) if i == main or (is_alive(i) and not ends_too_fast(i)))
    last = next(i for i in reversed(range(len(bounds) - 1)) if is_alive(i))
    home, sure, doubtful = path[bounds[first] : bounds[last + 1]], 0, 0
    for i in range(first if len(home) >= _FEWEST_AT_HOME else 0):
        apart, few = norm(home.places - piece(i).centre).min(), len(piece(i)) <= _FEW
        beyond = FAR * home.radius(0.95) if few else home.radius(1)
        if ends_too_fast(i) or apart > max(limit, beyond):
            sure = bounds[i + 1]
        elif apart > limit and path.outdoors and not few:
            doubtful = bounds[i + 1]
    return int(sure or doubtful), bool(sure)


def _lies_still(piece: Path, main: Path) -> bool:
    """Its scatter is slight beside the animal's range, or is that of GPS errors with no path through it."""
    scatter = piece.radius(0.5)
    if not (piece.metres and piece.outdoors):
        return scatter < main.radius(0.5) / 20
    slight = scatter < max(main.radius(0.5) / 20, 2 * float(np.median(piece.steps)))
    return slight and scatter * piece.metres < GPS_SCATTER


def stillness(path: Path) -> tuple[int, bool]:
    """How many of the last fixes lie at one spot for long, and whether the tag has surely stopped there."""
    if len(path) < 2 * _FEWEST_STILL or (path.seconds and np.ptp(path.time) * path.seconds < _SHORTEST_STILL):
        return 0, False
    scatter = path[-_FEWEST_STILL:].radius(0.5)
    if (path.metres and scatter * path.metres > GPS_SCATTER) or not (
        scatter or path.seconds or path.outdoors
    ):
        return 0, False  # in a video, an exact rest is a rest
    count = _at_the_spot(path, path[-_FEWEST_STILL:])
    if count >= _FEWEST_STILL:  # all its fixes place the spot better
        count = _at_the_spot(path, path[-count:])
    if not _FEWEST_STILL <= count <= len(path) - _FEWEST_STILL:
        return 0, False
    alive, still = path[:-count], path[-count:]
    scatter, lain = still.radius(0.5), float(np.ptp(still.time))
    if alive.radius(0.5) <= 10 * scatter or (path.seconds and lain * path.seconds < _SHORTEST_STILL):
        return 0, False
    rest = _longest_rest(alive, scatter)
    if path.seconds and lain * path.seconds >= _SHORTEST_STOP:
        return count, lain > _RARE * rest
    if lain > (_RARE if path.seconds else _RARE_UNTIMED) * rest:
        return count, path.outdoors and not path.seconds
    return 0, False


def _at_the_spot(path: Path, spot: Path) -> int:
    """The most last fixes that keep to it. Errors may stray a little or seldom; a nesting bird does more."""
    distance, scatter = norm(path.places[::-1] - spot.centre), spot.radius(0.5)
    credit = np.select([distance <= 5 * scatter, distance <= 20 * scatter], [1, -3], -50)
    return int(np.argmax(np.append(0, np.cumsum(credit))))


def _longest_rest(path: Path, scatter: float) -> float:
    """The longest time for which its steps were no more than such scatter; at least a usual gap."""
    moving = ndimage.median_filter(path.steps, 5) > 3 * scatter
    return float(max(np.bincount(np.cumsum(moving), path.gaps * ~moving).max(), np.median(path.gaps)))
