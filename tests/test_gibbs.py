import numpy as np
from helpers import assert_agree, fit, moments

from reference import colony, gibbs


def test_the_posterior_equals_that_of_the_papers_gibbs_sampler():
    settings = {"through_walls": True, "spacing": 11}
    tracks = colony.simulate("colony-2017", seed=3, animals=10, steps=300, **settings)
    result = fit(colony.model("colony-2017", **settings), tracks, draws=6000)
    priors, basis = result.model.priors, result.model.states["move"].potential.basis(result.steps.scene)
    start = colony.TRUTH["colony-2017"] | {"potential": np.zeros(basis.size)}
    parts = [
        gibbs.Moving(tracks, basis, priors, start),
        gibbs.Returning(tracks, priors, start),
        *gibbs.starting_and_stopping(tracks, colony.RADIUS, "1", priors, start),
    ]
    expected = gibbs.run(parts, 21_000, np.random.default_rng(0))

    checks = len(expected) + basis.size
    for name, draws in expected.items():
        theirs, ours = draws[None, 1000:], result.draws[name]
        if name == "potential":  # its level is free, and has tails too heavy for moments
            theirs, ours = (values - values.mean(axis=2, keepdims=True) for values in (theirs, ours))
        for index in np.ndindex(ours.shape[2:]):
            assert_agree(moments(ours[:, :, *index]), moments(theirs[:, :, *index]), checks, f"{name}{index}")
