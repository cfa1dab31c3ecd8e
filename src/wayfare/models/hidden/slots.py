"""The beats at which an animal has a hidden state."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Index, Mask, run_starts, spread_stretches
from wayfare.models.scene import MOVE
from wayfare.models.steps import NO_REST, Steps


class Slots(NamedTuple):
    """One for the step that starts at each fix, and one for each missed fix within a burst.

    Where rest is observed, only moving steps have one, and each bout is a chain of its own.
    """

    fix: Index  # where the step starts, or the last fix before a missed one
    missed: Mask  # whether it starts at a missed fix
    follows: Mask  # whether it comes straight after the slot before

    @classmethod
    def of(cls, steps: Steps) -> "Slots":
        moved, inside, elapsed = steps.state == MOVE, steps.tracks.inside, steps.schedule.elapsed
        if steps.threshold == NO_REST:
            count, follows = np.maximum(np.roll(elapsed, -1), 1) * inside, (elapsed > 0) & np.roll(inside, 1)
        else:
            count, follows = np.roll(moved, -1), moved
        fix = np.arange(len(moved)).repeat(count)
        missed = ~run_starts(fix)
        return cls(fix, missed, follows[fix] | missed)

    def excerpt(self, size: int) -> "Slots":
        """About `size` of them, in stretches."""
        if len(kept := spread_stretches(len(self.fix), size)) == len(self.fix):
            return self
        return Slots(
            self.fix[kept], self.missed[kept], self.follows[kept] & ~run_starts(kept - np.arange(len(kept)))
        )
