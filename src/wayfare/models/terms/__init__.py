"""Covariates, and the regressions that are made of them."""
