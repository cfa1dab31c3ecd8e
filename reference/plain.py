"""The model's covariates and densities, computed the obvious way."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import shapely
from scipy import stats

REST, MOVE = 0, 1


def grid(tracks, threshold=0.0):
    """Positions (animals, times, 2) and states (-1 if unknown) of tracks that have every fix."""
    xy = tracks.xy.reshape(len(tracks.ids), -1, 2)
    length = np.linalg.norm(np.diff(xy, axis=1, prepend=np.nan), axis=2)
    return xy, np.where(np.isnan(length), -1, length > threshold)


def zone_of(zones, xy):
    return np.argmax([shapely.intersects_xy(shape, *xy.T) for shape in zones.shapes], axis=0)


def transition_rows(tracks, radius, focal, seen=None):
    """A row per animal and time with known states then and next, with straight-line covariates.

    `seen` is (positions, states) of the animals as others see them; by default as they are.
    """
    xy, state = grid(tracks)
    other_xy, other_state = seen or (xy, state)
    queen, frames = tracks.ids.index(focal), []
    for i in range(len(xy)):
        if i == queen:
            continue
        near = np.linalg.norm(other_xy - xy[i], axis=2) <= radius
        near[i] = False
        bout = pd.Series(np.cumsum(np.diff(state[i], prepend=-2) != 0))
        columns = {
            "was": state[i],
            "next": np.append(state[i, 1:], -1),
            "animal": i,
            "intercept": 1.0,
            "neighbours:move": (near & (other_state == MOVE)).sum(axis=0),
            "neighbours:rest": (near & (other_state == REST)).sum(axis=0),
            f"near:{focal}": 1.0 * near[queen],
            "dwell": np.log(bout.groupby(bout).cumcount() + 1),
        }
        if tracks.zones:
            zone = zone_of(tracks.zones, xy[i])
            columns |= {f"zone:{name}": 1.0 * (zone == z) for z, name in enumerate(tracks.zones.names) if z}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames).query("was >= 0 and next >= 0")


def regression(rows, state, terms):
    """The design matrix, and the outcomes, for leaving a state."""
    rows = rows[rows["was"] == state]
    return rows[terms].to_numpy(float), (rows["next"] != state).to_numpy()


def probit_log_likelihood(design, event, coefficients):
    return stats.norm.logcdf(np.where(event, 1, -1) * (design @ coefficients)).sum()


def moving_steps(tracks, basis):
    """What the Langevin equation reads at each moving step. The basis' slopes are finite differences."""
    xy, state = grid(tracks)
    i, t = np.nonzero((state[:, 2:] == MOVE) & (state[:, 1:-1] >= 0))
    before, now, after = xy[i, t], xy[i, t + 1], xy[i, t + 2]
    wall = shapely.get_coordinates(
        shapely.shortest_line(shapely.points(before), tracks.arena.polygon.boundary)
    )
    gap = np.linalg.norm(before - wall[1::2], axis=1)
    nudge = 1e-7 * basis.spacing
    return SimpleNamespace(
        step=after - now,
        last=now - before,
        at_now=basis.matrix(now),
        at_before=basis.matrix(before),
        slopes=[
            (basis.matrix(before + d) - basis.matrix(before - d)) / (2 * nudge) for d in nudge * np.eye(2)
        ],
        zone_now=tracks.zones and zone_of(tracks.zones, now),
        zone_before=tracks.zones and zone_of(tracks.zones, before),
        gap=gap,
        away=(before - wall[1::2]) / gap[:, None],
    )


def moving_log_likelihood(steps, values, interval, zone_names=None):
    """The Langevin equation as it is written, from parameter values by name."""
    beta = values["beta"]
    if "motility" in values:
        field = values.get("motility_surface", np.zeros(steps.at_now.shape[1]))
        now, before = (
            values["motility"] * np.exp(at @ field)[:, None] for at in (steps.at_now, steps.at_before)
        )
    else:
        levels = np.array([values[f"motility[{name}]"] for name in zone_names])
        now, before = levels[steps.zone_now, None], levels[steps.zone_before, None]
    potential = values["potential"] / (beta * interval**0.5)
    r1 = values["wall_decay"]
    r0 = values["wall_push"] / (beta * interval**0.5 * r1)
    gradient = np.column_stack([slope @ potential for slope in steps.slopes])
    gradient -= r0 * r1 * np.exp(-r1 * steps.gap)[:, None] * steps.away
    mean = now / before * (1 - beta * interval) * steps.last - beta * interval**2 * now * gradient
    scale = now * interval**1.5
    noise = (
        stats.multivariate_t([0, 0], df=values["dof"])
        if "dof" in values
        else stats.multivariate_normal([0, 0])
    )
    return noise.logpdf((steps.step - mean) / scale).sum() - 2 * np.log(scale).sum()
