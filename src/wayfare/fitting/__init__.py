"""Fitting, null bands, simulation from a fit, and saving and loading. Knows nothing of plots."""
