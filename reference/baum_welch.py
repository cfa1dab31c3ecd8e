"""A step-and-turn hidden Markov model climbed by Baum-Welch, one step at a time, from any start.

A state is a row of: zero mass, two parameters of length, and the turn's mean and concentration. Those of
length are shape and rate (gamma), shape and log scale (Weibull), or mean and variance of the log.
"""

import math

import numpy as np
from numba import njit
from scipy import special

STEPS, TURNS = ("gamma", "weibull", "log-normal"), ("von-mises", "wrapped-cauchy")
GAMMA, WEIBULL, VON_MISES = 0, 1, 0


def state_row(step, turn, zero, mean, variation, direction, resultant):
    """From moments, which for Weibull and von Mises are only about right."""
    shape, spread = variation**-1.086, math.log1p(variation**2)
    length = {
        "gamma": (variation**-2, variation**-2 / mean),
        "weibull": (shape, math.log(mean) - math.lgamma(1 + 1 / shape)),
        "log-normal": (math.log(mean) - spread / 2, spread),
    }
    kappa = resultant * (2 - resultant**2) / (1 - resultant**2)
    return [zero, *length[step], direction, kappa if turn == "von-mises" else resultant]


def named(step, rows, matrix):
    """Under wayfare's names."""
    values = {}
    for k, (zero, a, b, direction, concentration) in enumerate(rows):
        if step == "gamma":
            own = {"step_mean": a / b, "step_sd": a**0.5 / b}
        elif step == "weibull":
            own = {"step_mean": np.exp(b) * special.gamma(1 + 1 / a), "step_shape": a}
        else:
            own = {"step_mean": np.exp(a + b / 2), "step_sd": np.exp(a + b / 2) * np.expm1(b) ** 0.5}
        own |= {"zero_mass": max(zero, 1e-4), "turn_mean": direction, "turn_concentration": concentration}
        values |= {f"state{k + 1}.{name}": float(value) for name, value in own.items()}
        for j in set(range(len(rows))) - {k}:
            values[f"state{k + 1}->state{j + 1}[intercept]"] = math.log(matrix[k, j] / matrix[k, k])
    return values


@njit(fastmath=True)
def _bessel(kappa):
    """log I0, and I1 / I0, by the trapezoid rule over the angles that have any mass."""
    reach, total, first = min(math.pi, 9 / math.sqrt(kappa)), 0.0, 0.0
    for i in range(16):
        cos = math.cos(reach * (i + 0.5) / 16)
        weight = math.exp(kappa * (cos - 1))
        total, first = total + weight, first + weight * cos
    return kappa + math.log(total * reach / (16 * math.pi)), first / total


@njit(fastmath=True)
def _emit(step, turn, row, data, density, power, closeness):
    length, logged, turned, cos, sin = data[0], data[1], data[2], data[3], data[4]
    zero, a, b, direction, concentration = row
    along, across = concentration * math.cos(direction), concentration * math.sin(direction)
    gamma = a * math.log(b) - math.lgamma(a) if step == GAMMA else 0.0
    constant = math.log(a) if step == WEIBULL else -0.5 * math.log(2 * math.pi * abs(b))
    bessel = _bessel(concentration)[0]
    for t in range(len(length)):
        if step == GAMMA:  # each is the density of the log length
            value = gamma + a * logged[t] - b * length[t]
        elif step == WEIBULL:
            power[t] = math.exp(min(a * (logged[t] - b), 200))
            value = constant + a * (logged[t] - b) - power[t]
        else:
            value = constant - (logged[t] - a) ** 2 / (2 * b)
        factor, pull = 1 - zero, along * cos[t] + across * sin[t]
        if turn == VON_MISES:
            value += pull - turned[t] * bessel
        elif turned[t]:
            closeness[t] = 1 / (1 + concentration**2 - 2 * pull)
            factor *= (1 - concentration**2) * closeness[t]
        density[t] = factor * math.exp(max(value, -150)) if length[t] else zero


@njit(fastmath=True)
def _refit(step, turn, row, data, weight, power, closeness):
    """Returns whether the state is still more than a spike."""
    length, logged, turned, cos, sin = data[0], data[1], data[2], data[3], data[4]
    n = mean = mean_log = square = s0 = s1 = s2 = turns = x = y = 0.0
    for t in range(len(length)):
        w = weight[t] if length[t] else 0.0
        n, mean = n + w, mean + w * length[t]
        mean_log, square = mean_log + w * logged[t], square + w * logged[t] ** 2
        s0, s1, s2 = s0 + w * power[t], s1 + w * power[t] * logged[t], s2 + w * power[t] * logged[t] ** 2
        w *= turned[t] * closeness[t]
        turns, x, y = turns + w, x + w * cos[t], y + w * sin[t]
    if n < 2 or turns < 1e-6 or square / n - (mean_log / n) ** 2 < 1e-4:
        return False
    mean, mean_log, resultant = mean / n, mean_log / n, min(max(math.hypot(x, y) / turns, 1e-3), 1 - 1e-6)
    row[0], row[3] = max(1 - n / weight.sum(), 1e-9), math.atan2(y, x)
    if step == GAMMA:  # Minka's approximation
        gap = math.log(mean) - mean_log
        row[1] = (3 - gap + math.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
        row[2] = row[1] / mean
    elif step == WEIBULL:  # a Newton step on the profile likelihood
        a, tilted, spread = row[1], s1 / s0, s2 / s0 - (s1 / s0) ** 2
        change = min(max((1 / a + mean_log - tilted) / (a**-2 + spread), -a / 3), a / 3)
        row[1] = a + change
        row[2] = (math.log(s0 / n) + a * row[2] + change * tilted + change**2 * spread / 2) / row[1]
    else:
        row[1], row[2] = mean_log, square / n - mean_log**2
    if turn == VON_MISES:
        kappa = resultant * (2 - resultant**2) / (1 - resultant**2)
        ratio = _bessel(kappa)[1]
        row[4] = kappa - (ratio - resultant) / (1 - ratio / kappa - ratio**2) if kappa < 100 else kappa
    else:  # Kent and Tyler's reweighting
        row[4] = (1 - math.sqrt(1 - resultant**2)) / resultant
    return True


@njit(fastmath=True)
def _climb(states, step, turn, data, first, rows, matrix):
    count, n = len(states), len(first)
    density, power, closeness = np.empty((count, n)), np.ones((count, n)), np.ones((count, n))
    weight, scale, initial = np.empty((count, n)), np.empty(n), np.full(count, 1 / count)
    future, ahead, last = np.empty(count), np.empty(count), -1e300
    for _ in range(300):
        for k in range(count):
            _emit(step, turn, rows[k], data, density[k], power[k], closeness[k])
        value, product = 0.0, 1.0
        for t in range(n):
            total = 0.0
            for k in range(count):
                into = 0.0
                for j in range(count):
                    into += weight[j, max(t - 1, 0)] * matrix[j, k] if not first[t] else initial[k] / count
                ahead[k] = into * density[k, t]
                total += ahead[k]
            scale[t], product = 1 / total, product * total
            for k in range(count):
                weight[k, t] = ahead[k] * scale[t]
            if not 1e-100 < product < 1e100:
                value, product = value + math.log(product), 1.0
        value += math.log(product)
        if abs(value - last) < 2e-3:
            break
        last, counts, starts = value, np.full((count, count), 0.01), np.full(count, 0.01)
        future[:] = 1
        for t in range(n - 1, -1, -1):
            for k in range(count):
                weight[k, t] *= future[k]
                ahead[k] = future[k] * density[k, t] * scale[t]
            if first[t]:
                starts += weight[:, t]
                future[:] = 1
                continue
            for j in range(count):
                onward = 0.0
                for k in range(count):
                    onward += matrix[j, k] * ahead[k]
                    counts[j, k] += weight[j, t - 1] * matrix[j, k] * ahead[k]
                future[j] = onward
        initial = starts / starts.sum()
        for k in range(count):
            matrix[k] = counts[k] / counts[k].sum()
            if not _refit(step, turn, rows[k], data, weight[k], power[k], closeness[k]):
                return -1e300
    return value


def climber(step, turn, length, angle, first):
    """`angle` is NaN where there is no turn, and `first` marks each animal's first step.

    It gives a function from a start to its mode's log likelihood, up to a constant, and named values.
    """
    logged = np.log(np.where(length > 0, length, 1))
    data = np.nan_to_num([length, logged, np.isfinite(angle), np.cos(angle), np.sin(angle)])

    def climb(rows, matrix):
        rows, matrix = np.array(rows, float), np.array(matrix, float)
        value = _climb((0,) * len(rows), STEPS.index(step), TURNS.index(turn), data, first, rows, matrix)
        return (value, named(step, rows, matrix)) if value > -1e300 else (-np.inf, {})

    return climb
