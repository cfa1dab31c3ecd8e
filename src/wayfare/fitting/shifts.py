"""Tracks shifted in time, so that no animal can be responding to another."""

import numpy as np

from wayfare.arrays import run_bounds
from wayfare.models.scene import View
from wayfare.models.steps import Steps


class Shifts:
    def __init__(self, steps: Steps) -> None:
        self._view, self._rows = steps.view, steps.view.present
        self._counts = np.diff(run_bounds(steps.tracks.animal[self._rows], steps.schedule.period[self._rows]))

    def draw(self, rng: np.random.Generator) -> View:
        """A view in which each track is shifted circularly in time, by its own amount in each period."""
        rows, count = self._rows, self._counts
        shift = rng.integers(count)
        lengths, offsets = np.column_stack([count - shift, shift]), np.column_stack([shift, shift - count])
        stand_in = np.arange(len(self._view))
        stand_in[rows] = rows[np.arange(len(rows)) + offsets.ravel().repeat(lengths.ravel())]
        return self._view.shifted(stand_in)
