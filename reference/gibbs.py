"""A plain Gibbs sampler for the model of Russell et al. (2017), with each update derived from the model.

It is vectorised over steps. Each class holds one part's state in `values`, by wayfare's parameter names,
and takes its priors from `wayfare.priors(...)["prior"]`.
"""

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit, ndtr, ndtri

from reference import plain


class AlbertChib:
    """Probit regression through truncated normal latent variables (Albert and Chib 1993)."""

    def __init__(self, design, event, names, priors, start):
        self.design, self.sign, self.names = np.asfortranarray(design), np.where(event, 1.0, -1.0), names
        self.factor = linalg.cholesky(design.T @ design + np.diag([priors[name].sd ** -2 for name in names]))
        self.values = {name: start[name] for name in names}

    def update(self, rng):
        mean = self.design @ np.array(list(self.values.values()))
        latent = mean - self.sign * ndtri(rng.random(len(mean)) * ndtr(self.sign * mean))
        self.values = dict(zip(self.names, _gaussian(self.factor, latent @ self.design, rng), strict=True))


def _gaussian(factor, linear, rng):
    """A draw with precision factorᵀ factor, and mean precision⁻¹ linear."""
    white = linalg.solve_triangular(factor, linear, trans="T", check_finite=False)
    return linalg.solve_triangular(factor, white + rng.standard_normal(len(white)), check_finite=False)


def _metropolis(value, log_density, scale, rng):
    proposal = value + scale * rng.standard_normal()
    return proposal if np.log(rng.random()) < log_density(proposal) - log_density(value) else value


def _log_normal(log_value, prior):
    return -0.5 * ((log_value - np.log(prior.median)) / prior.log_sd) ** 2


class Moving:
    """Gaussian noise, motility per zone, a potential with its CAR prior, and walls."""

    def __init__(self, tracks, basis, priors, start):
        self.steps, self.priors, self.interval = (
            plain.moving_steps(tracks, basis),
            priors,
            tracks.schedule.interval,
        )
        self.levels = [f"motility[{name}]" for name in tracks.zones.names]
        names = [
            "beta",
            *self.levels,
            "potential",
            "potential_tau",
            "potential_rho",
            "wall_push",
            "wall_decay",
        ]
        self.values = {name: start[name] for name in names}
        self.slopes = sparse.vstack(self.steps.slopes, format="csr")
        self.gram = (self.slopes.T @ self.slopes).toarray()
        self.adjacency = basis.adjacency().toarray()
        self.degree = self.adjacency.sum(axis=1)
        self.spectrum = linalg.eigvalsh(self.adjacency / np.sqrt(np.outer(self.degree, self.degree)))
        self.step, self.last, self.away = (
            a.T.copy() for a in (self.steps.step, self.steps.last, self.steps.away)
        )
        self.touching = [
            np.flatnonzero((self.steps.zone_now == z) | (self.steps.zone_before == z))
            for z in range(len(self.levels))
        ]

    def update(self, rng):
        v, steps, priors, interval = self.values, self.steps, self.priors, self.interval
        sd = np.array([v[name] for name in self.levels]) * interval**1.5
        step, last = self.step / sd[steps.zone_now], self.last / sd[steps.zone_before]
        wall = np.exp(-v["wall_decay"] * steps.gap) * self.away

        # The residual is step - (1 - beta Δ) last + hill - push · wall, and is standard normal.
        free = step - (1 - v["beta"] * interval) * last
        car = np.diag(self.degree) - v["potential_rho"] * self.adjacency
        factor = linalg.cholesky(self.gram + v["potential_tau"] * car, check_finite=False)
        g = v["potential"] = _gaussian(factor, self.slopes.T @ (v["wall_push"] * wall - free).ravel(), rng)
        hill = (self.slopes @ g).reshape(2, -1)

        tau = v["potential_tau"] = rng.gamma(
            priors["potential_tau"].shape + len(g) / 2, 1 / (priors["potential_tau"].rate + g @ car @ g / 2)
        )
        smooth = g @ self.adjacency @ g

        def of_rho(odds):
            rho = expit(odds)
            return 0.5 * (np.log1p(-rho * self.spectrum).sum() + tau * rho * smooth) + np.log(rho * (1 - rho))

        v["potential_rho"] = expit(_metropolis(logit(v["potential_rho"]), of_rho, 2.0, rng))

        unexplained = free + hill
        precision = np.vdot(wall, wall) + priors["wall_push"].sd ** -2
        v["wall_push"] = np.vdot(wall, unexplained) / precision + rng.standard_normal() / np.sqrt(precision)

        def of_decay(log_decay):
            residual = unexplained - v["wall_push"] * np.exp(-np.exp(log_decay) * steps.gap) * self.away
            return _log_normal(log_decay, priors["wall_decay"]) - 0.5 * np.vdot(residual, residual)

        v["wall_decay"] = np.exp(_metropolis(np.log(v["wall_decay"]), of_decay, 0.3, rng))
        forces = hill - v["wall_push"] * np.exp(-v["wall_decay"] * steps.gap) * self.away

        prior = priors["beta"]
        precision = interval**2 * np.vdot(last, last) + prior.sd**-2
        mean = (prior.mean / prior.sd**2 - interval * np.vdot(last, step - last + forces)) / precision
        v["beta"] = mean - ndtri(rng.random() * ndtr(mean * np.sqrt(precision))) / np.sqrt(precision)

        for z, (name, rows) in enumerate(zip(self.levels, self.touching, strict=True)):
            now, before = steps.zone_now[rows], steps.zone_before[rows]
            parts = self.step[:, rows], (1 - v["beta"] * interval) * self.last[:, rows], forces[:, rows]

            def of_motility(log_motility, z=z, name=name, now=now, before=before, parts=parts):
                sd[z] = np.exp(log_motility) * interval**1.5
                residual = parts[0] / sd[now] - parts[1] / sd[before] + parts[2]
                jacobian = 2 * np.log(sd)[now].sum()
                return _log_normal(log_motility, priors[name]) - jacobian - 0.5 * np.vdot(residual, residual)

            v[name] = np.exp(_metropolis(np.log(v[name]), of_motility, 1.2 / np.sqrt(len(rows)), rng))
            sd[z] = v[name] * interval**1.5


class Returning:
    """The chance of returning, and the mean and variance of where."""

    def __init__(self, tracks, priors, start):
        xy, _ = plain.grid(tracks)
        out = np.isnan(xy[..., 0])
        self.places, self.stayed = xy[:, 1:][out[:, :-1] & ~out[:, 1:]], (out[:, :-1] & out[:, 1:]).sum()
        names = ["return_probability", "return_mean[x]", "return_mean[y]", "return_sd[x]", "return_sd[y]"]
        self.priors, self.values = priors, {name: start[name] for name in names}

    def update(self, rng):
        v, n, chance = self.values, len(self.places), self.priors["return_probability"]
        v["return_probability"] = rng.beta(chance.a + n, chance.b + self.stayed)
        for axis, places in zip("xy", self.places.T, strict=True):
            mean, sd = f"return_mean[{axis}]", f"return_sd[{axis}]"
            prior = self.priors[mean]
            precision = n / v[sd] ** 2 + prior.sd**-2
            v[mean] = rng.normal(
                (places.sum() / v[sd] ** 2 + prior.mean / prior.sd**2) / precision, precision**-0.5
            )
            prior = self.priors[sd]
            v[sd] = (
                rng.gamma(prior.shape + n / 2, 1 / (prior.scale + ((places - v[mean]) ** 2).sum() / 2))
                ** -0.5
            )


def starting_and_stopping(tracks, radius, focal, priors, start):
    rows = plain.transition_rows(tracks, radius, focal)
    terms = [term for term in rows if f"rest->move[{term}]" in priors]
    return [
        AlbertChib(
            *plain.regression(rows, state, terms), [f"{name}[{term}]" for term in terms], priors, start
        )
        for state, name in ((plain.REST, "rest->move"), (plain.MOVE, "move->rest"))
    ]


def run(parts, iterations, rng):
    """Draws by name, each with the iterations along its first axis."""
    history = []
    for _ in range(iterations):
        for part in parts:
            part.update(rng)
        history.append({name: value for part in parts for name, value in part.values.items()})
    return {name: np.array([values[name] for values in history]) for name in history[0]}
