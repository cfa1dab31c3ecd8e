"""A fitted `colony` preset simulated by a plain NumPy loop over time, vectorised over the animals."""

import numpy as np
from scipy.special import expit, logit, ndtr


def blocked(start, end, walls):
    """Whether each line from start to end, both (..., 2), crosses one of the walls."""

    def side(a, b, c):
        return (b[..., 0] - a[..., 0]) * (c[..., 1] - a[..., 1]) > (b[..., 1] - a[..., 1]) * (
            c[..., 0] - a[..., 0]
        )

    p, q, a, b = start[..., None, :], end[..., None, :], walls[:, :2], walls[:, 2:]
    return ((side(p, q, a) != side(p, q, b)) & (side(a, b, p) != side(a, b, q))).any(axis=-1)


def path_lengths(start, end, obstacles):
    """Straight where that is clear, and otherwise by the corners."""
    walls, corners, between = obstacles
    lengths, round_about = np.hypot(*(end - start).T), blocked(start, end, walls)
    if round_about.any():
        points = np.stack([start[round_about], end[round_about]])[:, :, None]
        legs = np.where(blocked(points, corners, walls), np.inf, np.linalg.norm(points - corners, axis=-1))
        lengths[round_about] = (legs[0][:, :, None] + between + legs[1][:, None]).min(axis=(1, 2))
    return lengths


def simulate(fit, values, steps, rng):
    """Positions, (steps + 1, animals, 2). wayfare's kernels find cells, zones and nearest walls for it."""
    scene, move, (moving, _, near, _, dwelling, pacing, _) = (
        fit.steps.scene,
        fit.model.states["move"],
        fit.model.transitions,
    )
    arena, basis, centre = scene.arena, move.potential.basis(scene), move.terms["motility"][0].centre
    n, queen, delta = len(scene.ids), scene.animal(near.focal), scene.interval
    labels = [
        "intercept",
        "neighbours:move",
        "neighbours:rest",
        f"near:{near.focal}",
        "dwell",
        "dwell^2",
        "dwell^3",
        "pace:1",
    ]

    def both(labels):
        return np.array(
            [[values.get(f"{name}[{label}]", 0) for label in labels] for name in ("rest->move", "move->rest")]
        )

    slopes, zones = both(labels), both([f"zone:{name}" for name in scene.zone_names])
    own, door = (
        both([f"animal:{name}" for name in scene.ids]),
        arena.clamp(np.array([fit.model.outside.door])),
    )
    home, spread = (np.array([values[f"return_{what}[{axis}]"] for axis in "xy"]) for what in ("mean", "sd"))

    def pace(mean):
        return np.rint(3 * np.clip(np.log(mean / pacing.scale + 1e-9), -5, 3)) / 3

    def motility(xy):
        at = basis.locate(xy)
        return (
            values["motility"]
            * delta**1.5
            * np.exp(basis.combine(values["motility_surface"], at, basis.values(at)))
        )

    first = fit.tracks.xy[np.searchsorted(fit.tracks.animal, range(n))]
    inside, path = ~np.isnan(first[:, 0]), [first]
    now = arena.clamp(np.where(inside[:, None], first, door))
    before, last, state, dwell = now.copy(), np.zeros((n, 2)), np.full(n, -1), np.ones(n)
    total, weight, to_door = (
        np.zeros(n),
        np.zeros(n),
        path_lengths(door.repeat(n, axis=0), now, arena.obstacles),
    )
    for _ in range(steps):
        length, known = np.hypot(*last.T), state >= 0
        total, weight = (2 / 3 * total + length) * known, (2 / 3 * weight + 1) * known
        close = (
            np.triu(np.linalg.norm(now[:, None] - now, axis=2) <= moving.radius, 1) & inside & inside[:, None]
        )
        one, other = close.nonzero()
        close[one, other] = path_lengths(now[one], now[other], arena.obstacles) <= moving.radius
        close |= close.T
        counts = [np.minimum((close & (state == code)).sum(axis=1), moving.most) for code in (1, 0)]
        logged = np.minimum(np.log(dwell), dwelling.span[1])
        terms = [np.ones(n), *counts, close[queen], logged, logged**2, logged**3, pace(length)]
        chance = ndtr(np.where(state == 0, *(slopes @ terms + zones[:, scene.zone(now)] + own)))
        luck = rng.random((3, n))
        after = np.where(known, state ^ (luck[0] < chance), luck[0] >= values["return_rest_probability"])
        returning = ~inside & (luck[1] < values["return_probability"])
        inside &= luck[2] >= ndtr(values["leave[intercept]"] + values["leave[distance]"] * to_door)
        after[~inside] = -1

        who = np.flatnonzero(after == 1)
        recent = np.where(known, pace(total / np.maximum(weight, 1)), 0)[who] - centre
        vigour, dof = (
            np.exp(values["motility[pace:3]"] * recent),
            values["dof"] * np.exp(values["dof[pace:3]"] * recent),
        )
        friction = (
            logit(values["beta"] * delta / 2)
            + values["beta[pace:3]"] * recent
            + values["beta[pace:3^2]"] * recent**2
        )
        at, (gap, away) = basis.locate(before[who]), arena.nearest_wall(before[who])
        mean = last[who] * ((1 - 2 * expit(friction)) / (motility(before[who]) * vigour))[:, None]
        mean += values["wall_push"] * np.exp(-values["wall_decay"] * gap)[:, None] * away
        mean -= basis.combine(values["potential"], at, basis.slopes(at)).T
        scale, last, todo = motility(now[who]) * vigour, np.zeros((n, 2)), np.arange(len(who))
        for tries in range(100):
            noise = (
                rng.standard_normal((len(todo), 2)) * np.sqrt(dof[todo] / rng.chisquare(dof[todo]))[:, None]
            )
            last[who[todo]] = (mean[todo] + noise) * scale[todo, None] if tries <= 20 else last[who[todo]] / 2
            if not len(todo := todo[blocked(now[who[todo]], now[who[todo]] + last[who[todo]], arena.edges)]):
                break

        before, now = now, now + last
        for animal in np.flatnonzero(returning):
            places = home + spread * rng.standard_normal((100, 2))
            before[animal] = now[animal] = arena.clamp(places)[np.argmax(arena.overshoot(places) <= 0)]
        moved = np.flatnonzero((after == 1) | returning)
        now[moved] = arena.clamp(now[moved])
        to_door[moved] = path_lengths(door.repeat(len(moved), axis=0), now[moved], arena.obstacles)
        dwell, state, inside = np.where(known & (after == state), dwell + 1, 1), after, inside | returning
        path.append(np.where(inside[:, None], now, np.nan))
    return np.array(path)
