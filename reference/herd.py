"""A simulated herd with two hidden states, whose members may follow each other's."""

import wayfare as wf

MODEL = wf.preset("hmm", radius=25)
ALONE = {
    "state1.step_mean": 0.3,
    "state1.step_sd": 0.25,
    "state1.turn_mean": 3.0,
    "state1.turn_concentration": 0.7,
    "state2.step_mean": 1.2,
    "state2.step_sd": 0.7,
    "state2.turn_mean": 0.0,
    "state2.turn_concentration": 2.0,
    "state1->state2[intercept]": -2.5,
    "state2->state1[intercept]": -1.2,
}
SOCIAL = {
    "state1->state2[neighbours:state1]": 0.0,
    "state1->state2[neighbours:state2]": 0.6,
    "state2->state1[neighbours:state1]": 0.0,
    "state2->state1[neighbours:state2]": -0.3,
}


def simulate(seed, social=True, steps=500):
    """Ten animals that start close together."""
    values = ALONE | (SOCIAL if social else {})
    return wf.simulate(MODEL, values, animals=10, steps=steps, box=(0, 0, 40, 40), seed=seed, states=True)


def recover(seed, social):
    """For each social term: whether its interval holds the truth, and whether it beats its null."""
    fit = wf.fit(MODEL, simulate(seed, social), seed=seed, workers=1, progress=False)
    table, truth = fit.summary().loc[list(SOCIAL)], [value * social for value in SOCIAL.values()]
    return table.assign(covered=(table["q2.5"] < truth) & (table["q97.5"] > truth), converged=fit.converged)
