"""Other samplers on wayfare's densities."""

import time

import numpy as np
from scipy import linalg, special

from reference import plain
from wayfare.inference import nuts
from wayfare.inference.laplace import find_mode


def numpyro_nuts(fit, seconds):
    """NUTS on the per-step density of a fit with two surfaces and Gaussian noise, for about `seconds`.

    Compiling and warm-up are free, and it starts from wayfare's last draw with the posterior's own variances
    as its metric. It makes too few draws to estimate an effective sample size, so each counts as
    independent. Returns their number, and the CPU seconds that they took.
    """
    import jax
    import jax.numpy as jnp
    from numpyro.infer.hmc import hmc

    jax.config.update("jax_enable_x64", True)
    scene, priors = fit.steps.scene, fit.model.priors
    basis = fit.model.potential.basis(scene)
    steps, adjacency = plain.moving_steps(fit.tracks, basis), basis.adjacency().tocoo()
    degree = adjacency.sum(axis=1)
    spectrum = linalg.eigvalsh(adjacency.toarray() / np.sqrt(np.outer(degree, degree)))

    def rows(matrix, columns):
        return matrix[np.arange(len(columns))[:, None], columns].toarray()

    now, before = steps.at_now.indices.reshape(-1, 9), steps.at_before.indices.reshape(-1, 9)
    data = {
        "now": now,
        "before": before,
        "at_now": rows(steps.at_now, now),
        "at_before": rows(steps.at_before, before),
        "slopes": np.stack([rows(slope, before) for slope in steps.slopes], axis=1),
    } | {name: getattr(steps, name) for name in ("step", "last", "gap", "away")}

    def unconstrain(name, values):
        return special.logit(values) if name.endswith("rho") else np.log(values) if logged(name) else values

    def logged(name):
        return name in priors and name != "wall_push"

    def log_likelihood(x, data):
        log_now, log_before = (
            jnp.log(x["motility"] * scene.interval**1.5)
            + (data[f"at_{k}"] * x["motility_surface"][data[k]]).sum(axis=1)
            for k in ("now", "before")
        )
        residual = (
            data["step"] * jnp.exp(-log_now)[:, None]
            - (1 - x["beta"] * scene.interval) * data["last"] * jnp.exp(-log_before)[:, None]
            + (data["slopes"] * x["potential"][data["before"]][:, None]).sum(axis=2)
            - (x["wall_push"] * jnp.exp(-x["wall_decay"] * data["gap"]))[:, None] * data["away"]
        )
        return -0.5 * (residual**2).sum() - 2 * log_now.sum() - len(residual) * np.log(2 * np.pi)

    def log_density(z, data):
        x = {
            k: jax.nn.sigmoid(v) if k.endswith("rho") else jnp.exp(v) if logged(k) else v
            for k, v in z.items()
        }
        total = log_likelihood(x, data) + z["beta"]
        total -= 0.5 * sum(((x[k] - priors[k].mean) / priors[k].sd) ** 2 for k in ("beta", "wall_push"))
        total -= 0.5 * sum(
            ((z[k] - np.log(priors[k].median)) / priors[k].log_sd) ** 2 for k in ("motility", "wall_decay")
        )
        for name in ("potential", "motility_surface"):
            field, tau, rho, prior = x[name], x[f"{name}_tau"], x[f"{name}_rho"], priors[f"{name}_tau"]
            rough = degree @ field**2 - rho * field[adjacency.row] @ field[adjacency.col]
            total += (len(field) / 2 + prior.shape) * jnp.log(tau) - tau * (rough / 2 + prior.rate)
            total += 0.5 * jnp.log1p(-rho * spectrum).sum() + jnp.log(rho * (1 - rho))
        return total

    last = {name: values[0, -1] for name, values in fit.draws.items()}
    assert abs(log_likelihood(last, data) - plain.moving_log_likelihood(steps, last, scene.interval)) < 0.01
    known = {name: unconstrain(name, values) for name, values in sorted(fit.draws.items())}
    variances = np.concatenate([np.ravel(values.var(axis=(0, 1))) for values in known.values()])
    start, advance = hmc(potential_fn_gen=lambda data: lambda z: -log_density(z, data))
    warm_up, data = int(np.clip(seconds / 20, 1, 15)), jax.device_put(data)
    state = start(
        {name: values[0, -1] for name, values in known.items()},
        warm_up,
        step_size=0.01,
        inverse_mass_matrix=variances,
        adapt_mass_matrix=False,
        model_args=(data,),
    )
    advance = jax.jit(lambda state, data, advance=advance: advance(state, (data,)))
    for _ in range(warm_up + 1):
        state = jax.block_until_ready(advance(state, data))
    draws, started = 0, time.process_time()
    while time.process_time() - started < seconds:
        state, draws = jax.block_until_ready(advance(state, data)), draws + 1
    return draws, time.process_time() - started


def whitened(model, tracks):
    """The posterior given the smoothing parameters, in coordinates whitened by its Laplace approximation."""
    steps = model.steps(tracks)
    (block,) = model.resolve(steps).blocks(steps)
    return find_mode(block.target.posterior), block.target.posterior.size


def own_nuts(density, size, count, seed):
    rng, step, draws, warm_up = np.random.default_rng(seed), 0.5, [], max(count // 10, 20)
    start = rng.standard_normal(size)
    point = nuts.Point(start, *density(start))
    for iteration in range(1, warm_up + count + 1):
        point, info = nuts.transition(density, point, step, rng)
        step = nuts.adapted(step, info, iteration) if iteration <= warm_up else step
        draws.append(point.u)
    return np.array(draws[warm_up:])


def nutpie_nuts(density, size, count, seed):
    """With its default adaptation, and as long a warm-up as wayfare's kernel has."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    model = from_pyfunc(
        size,
        lambda: lambda u, **_: density(u),
        lambda *_: lambda u, **_: {"u": u},
        [np.dtype(float)],
        [(size,)],
        ["u"],
        make_initial_point_fn=lambda seed: np.random.default_rng(seed).standard_normal(size),
    )
    trace = nutpie.sample(
        model, draws=count, tune=max(count // 10, 20), chains=1, cores=1, seed=seed, progress_bar=False
    )
    return trace.posterior["u"].values[0]


def numpyro_hmm(fit, draws=1000):
    """NUTS on a two-state fit's model and priors, with the animals' forward recursions side by side.

    Compiling and warm-up are free, and it starts in the posterior with its covariance as the metric.
    Returns the draws, and the CPU seconds that they took.
    """
    import jax
    import jax.numpy as jnp
    from jax.scipy.special import gammaln, i0e
    from numpyro.infer import MCMC, NUTS

    jax.config.update("jax_enable_x64", True)
    tracks, priors = fit.tracks, fit.model.priors
    length, turn = (
        own.reshape(len(tracks.ids), -1)[:, 1:].T[..., None] for own in (tracks.distance, tracks.turn)
    )
    logged, known, cos, sin = np.log(length), np.isfinite(turn), *np.nan_to_num([np.cos(turn), np.sin(turn)])

    def both(name):
        return [fit.pooled[f"state{k}.{name}"] for k in (1, 2)]

    changes = ["state1->state2[intercept]", "state2->state1[intercept]"]
    points = np.array(
        [
            *np.log([*both("step_mean"), *both("step_sd"), *both("turn_concentration")]),
            *both("turn_mean"),
            *(fit.pooled[name] for name in changes),
            special.logit(fit.pooled["initial[state1]"]),
        ]
    )

    def log_density(z):
        (mean, sd, kappa), angle, chance = jnp.exp(z[:6]).reshape(3, 2), z[6:8], jax.nn.sigmoid(z[8:])
        shape, rate = (mean / sd) ** 2, mean / sd**2
        emitted = jnp.exp(
            shape * jnp.log(rate) - gammaln(shape) + (shape - 1) * logged - rate * length
            + kappa * (jnp.cos(angle) * cos + jnp.sin(angle) * sin)
            - known * (jnp.log(2 * np.pi * i0e(kappa)) + kappa)
        )  # fmt: skip
        matrix = jnp.array([[1 - chance[0], chance[0]], [chance[1], 1 - chance[1]]])

        def advance(ahead, seen):
            total = (ahead * seen).sum(axis=1)
            return ahead * seen / total[:, None] @ matrix, total

        first = jnp.tile(jnp.array([chance[2], 1 - chance[2]]), (len(tracks.ids), 1))
        total = (
            jnp.log(jax.lax.scan(advance, first, emitted)[1]).sum()
            - (z[10] / priors["initial[state1]"].log_sd) ** 2 / 4
        )
        lengths, concentration = priors["state1.step_mean"], priors["state1.turn_concentration"]
        total -= 0.5 * (((z[:4] - np.log(lengths.median)) / lengths.log_sd) ** 2).sum()
        total -= 0.5 * (((z[4:6] - np.log(concentration.median)) / concentration.log_sd) ** 2).sum()
        return total - 0.5 * ((z[8:10] / priors[changes[0]].sd) ** 2).sum()

    assert abs(log_density(points.mean(axis=1)) - fit.facts["max_loglik"]) < 15
    kernel = NUTS(
        potential_fn=lambda z: -log_density(z),
        dense_mass=True,
        inverse_mass_matrix=np.cov(points),
        adapt_mass_matrix=False,
    )
    chain = MCMC(kernel, num_warmup=50, num_samples=draws, progress_bar=False)
    chain.run(jax.random.key(0), init_params=points[:, 0])
    chain.post_warmup_state = chain.last_state
    chain.run(jax.random.key(1))  # compiles the loop without warm-up
    jax.block_until_ready(chain.get_samples())
    started = time.process_time()
    chain.run(jax.random.key(2))
    found = np.asarray(chain.get_samples())
    return dict(enumerate(found.T[:, None])), time.process_time() - started
