"""Priors, modes, samplers and the stopping rule, on any likelihood. Knows nothing of animals."""
