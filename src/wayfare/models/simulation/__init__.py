"""Stepping a group of animals forward under a model's rules."""
