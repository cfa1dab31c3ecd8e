"""Slow, plain versions of what wayfare does quickly. Tests check against them, and benchmarks race them."""
