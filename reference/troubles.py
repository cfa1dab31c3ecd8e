"""Simulated collar tracks: clean ones, ones with odd but real behaviour, and ones with planted faults.

Each maker takes a generator. A track is a `Track` in metres and hours, whose `bad` marks the planted fixes.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyproj

ORIGIN = np.array([500_000, 5_000_000])  # in UTM zone 33N


@dataclass(frozen=True)
class Track:
    hours: np.ndarray
    xy: np.ndarray
    bad: np.ndarray

    @classmethod
    def of(cls, xy, rng):
        """Every 1 to 4 hours, with GPS error, and in half the cases with missed fixes and late ones."""
        hours, kept = np.arange(len(xy)) * rng.choice([1.0, 2.0, 4.0]), np.ones(len(xy), bool)
        if rng.random() < 0.5:
            hours, kept = hours + rng.random(len(xy)) / 60, rng.random(len(xy)) > 0.1
        return cls(hours[kept], (xy + gps_error(len(xy), rng))[kept], np.zeros(kept.sum(), bool))

    @property
    def brisk(self):
        return np.quantile(np.hypot(*np.diff(self.xy, axis=0).T), 0.99)

    def moved(self, rows, xy, bad):
        places, marks = self.xy.copy(), self.bad.copy()
        places[rows], marks[rows] = xy, bad
        return replace(self, xy=places, bad=marks)

    def frame(self, degrees=False):
        """As a file has it: to 0.1 m on a grid, or to six places in degrees."""
        time = pd.Timestamp("2022-03-01") + pd.to_timedelta(np.rint(self.hours * 3600), unit="s")
        x, y = (self.xy + ORIGIN).T
        if not degrees:
            return pd.DataFrame({"id": "A", "time": time, "x": x.round(1), "y": y.round(1)})
        lon, lat = pyproj.Proj("EPSG:32633")(x, y, inverse=True)
        return pd.DataFrame({"id": "A", "time": time, "lon": lon.round(6), "lat": lat.round(6)})


def gps_error(count, rng):
    return rng.uniform(3, 15) * rng.standard_t(5, (count, 2))


def heading(rng, count=None):
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.stack([np.cos(angle), np.sin(angle)], axis=-1)


def _count(rng):
    return int(rng.choice([100, 300, 600, 2000]))


def resident(rng):
    keep, xy = rng.uniform(0.3, 0.97), rng.standard_normal((_count(rng), 2))
    for i in range(1, len(xy)):
        xy[i] = keep * xy[i - 1] + np.sqrt(1 - keep**2) * xy[i]
    return Track.of(rng.uniform(400, 2000) * xy, rng)


def _walked(lengths, turns, rng):
    angle = np.cumsum(turns)
    return Track.of(
        np.cumsum(lengths[:, None] * np.column_stack([np.cos(angle), np.sin(angle)]), axis=0), rng
    )


def traveller(rng):
    count = _count(rng)
    return _walked(rng.gamma(4, 100, count), rng.vonmises(0, rng.choice([1, 10, 100]), count), rng)


def two_states(rng):
    """Rests of metres, and moves of hundreds."""
    count = _count(rng)
    fast = np.cumsum(rng.random(count) < 0.15) % 2 == 1
    lengths = rng.gamma(1.5, np.where(fast, 400, 10))
    return _walked(lengths, rng.vonmises(np.where(fast, 0, np.pi), np.where(fast, 2, 0.5)), rng)


def heavy_tailed(rng):
    count = _count(rng)
    return _walked(rng.lognormal(np.log(100), 1.5, count), rng.uniform(-np.pi, np.pi, count), rng)


CLEAN = {"resident": resident, "traveller": traveller, "two states": two_states, "heavy-tailed": heavy_tailed}


def _stretch(track, share, rng):
    count = int(share * len(track.xy))
    start = rng.integers(10, len(track.xy) - count - 10)
    return np.arange(start, start + count)


def den(rng):
    track = resident(rng)
    rows = _stretch(track, rng.uniform(0.1, 0.5), rng)
    return track.moved(rows, track.xy[rows[0]] + gps_error(len(rows), rng), False)


def tagged_in_den(rng):
    track = resident(rng)
    count = int(rng.uniform(0.1, 0.5) * len(track.xy))
    return track.moved(np.arange(count), track.xy[count] + gps_error(count, rng), False)


def nest(rng):
    """It sits until the track ends, or throughout, but for trips of one fix."""
    track = resident(rng)
    rows = np.arange(int(rng.choice([0, 0.3, 0.6]) * len(track.xy)), len(track.xy))
    away = (np.arange(len(rows)) + rng.integers(12)) % rng.integers(6, 13) == 0
    trips = away[:, None] * rng.uniform(1000, 3000, (len(rows), 1)) * heading(rng, len(rows))
    return track.moved(rows, track.xy[rows[0]] + gps_error(len(rows), rng) + trips, False)


def excursion(rng):
    """Out at one to three times its brisk pace, a stay, and back."""
    track, legs, stay = resident(rng), rng.integers(1, 8), rng.integers(0, 20)
    along = np.concatenate([np.arange(1, legs + 1), np.full(stay, legs), np.arange(legs - 1, 0, -1)])
    rows = np.arange(len(along)) + rng.integers(10, len(track.xy) - len(along) - 10)
    return track.moved(
        rows, track.xy[rows] + np.outer(along, rng.uniform(1, 3) * track.brisk * heading(rng)), False
    )


def migration(rng):
    """Flights at up to 120 km/h, which may start or end the track, and may come back."""
    track = resident(rng)
    speed, count = np.zeros(len(track.xy)), rng.integers(1, 6)
    starts = rng.integers(0, len(speed) - count, 2)
    for start, way in zip(starts, (1, rng.choice([1, -1])), strict=True):
        speed[start : start + count] = way * rng.uniform(40e3, 120e3, count)
    along = np.cumsum(speed * np.diff(track.hours, prepend=0))
    return replace(
        track, xy=track.xy + np.outer(along, [0.1, 1]) * min(1, 2e6 / np.abs(along).max(initial=1))
    )


BEHAVIOURS = {
    "den": den,
    "tagged in its den": tagged_in_den,
    "nest": nest,
    "excursion": excursion,
    "migration": migration,
}


def _any_clean(rng):
    return (resident, traveller, two_states)[rng.integers(3)](rng)


def wild_fixes(rng):
    """One, or up to 3% of them, at 10 to 300 times a brisk step."""
    track = _any_clean(rng)
    rows = rng.choice(len(track.xy), rng.choice([1, 2, len(track.xy) // 33]), replace=False)
    far = track.brisk * 10 * 30 ** rng.random((len(rows), 1))
    return track.moved(rows, track.xy[rows] + far * heading(rng, len(rows)), True)


def wild_run(rng):
    """Two to eight in a row, together or scattered, at 30 to 300 times a brisk step."""
    track, count = _any_clean(rng), rng.integers(2, 9)
    rows = np.arange(count) + rng.integers(len(track.xy) - count)
    way = heading(rng, rng.choice([1, count]))
    return track.moved(rows, track.xy[rows] + track.brisk * 30 * 10 ** rng.random() * way, True)


def zeros(rng):
    track = _any_clean(rng)
    rows = np.append(rng.choice(len(track.xy), 3), _stretch(track, rng.uniform(0, 0.4), rng))
    return track.moved(rows, -ORIGIN, True)


def workshop(rng):
    """Test fixes 20 to 700 km away, before or after or both, with or without a gap and a fix on the road."""
    track = resident(rng)
    place, gap = rng.uniform(20e3, 700e3) * heading(rng), rng.choice([0, 24, 1500])
    for side in [(1,), (-1,), (1, -1)][rng.integers(3)]:
        count = int(rng.choice([2, 8, 25]))
        rows = np.arange(len(track.xy))[::side][:count]
        xy = place + gps_error(count, rng)
        xy[-1] *= rng.choice([1, 0.7])
        hours = track.hours.copy()
        hours[rows] -= side * gap
        track = replace(track.moved(rows, xy, True), hours=hours)
    return track


def stopped_tag(rng):
    track = _any_clean(rng)
    first = min(
        int(rng.uniform(0.3, 0.9) * len(track.xy)), np.searchsorted(track.hours, track.hours[-1] - 72)
    )
    rows = np.arange(max(first, 15), len(track.xy))
    return track.moved(rows, track.xy[rows[0]] + gps_error(len(rows), rng) * rng.choice([0, 1, 1]), True)


def filled_gaps(rng):
    """A tenth of the fixes, in gaps of one or of up to ten."""
    track, longest = _any_clean(rng), rng.choice([1, 10])
    lost = np.zeros(len(track.xy), bool)
    for start in rng.integers(1, len(lost) - 11, max(len(lost) // (5 + 5 * longest), 1)):
        lost[start : start + rng.integers(1, longest + 1)] = True
    line = [np.interp(track.hours[lost], track.hours[~lost], axis[~lost]) for axis in track.xy.T]
    return track.moved(lost, np.transpose(line), True)


FAULTS = {
    "wild fixes": wild_fixes,
    "a run of wild fixes": wild_run,
    "0,0": zeros,
    "before or after deployment": workshop,
    "stopped tag": stopped_tag,
    "filled gaps": filled_gaps,
}
