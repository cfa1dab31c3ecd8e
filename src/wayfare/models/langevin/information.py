"""The information that the moving steps hold about the Langevin model."""

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.models.langevin.gram import Columns, gram, total
from wayfare.models.langevin.kernels import AWAY_X, BEFORE_DX, DX, GAP
from wayfare.models.langevin.likelihood import DECAY, DOF, PHI, PUSH, Chunk, PerStep

_LINKED = 6  # the longest step, in knot spacings, whose two ends the matrix links
_WIDEST = 300  # on a fine surface: that step times the knots along a side, which sets the matrix's bandwidth


def information(steps: PerStep, y: Array) -> sparse.csr_array:
    """Fisher's, with each step's location part weighted by its observed curvature."""
    own = steps.modulation.per_step(steps.by_level(y))
    parts = (
        part(steps, y, chunk, own[:, chunk.steps])
        for chunk in steps.chunks()
        for part in (_location, _spread)
    )
    return total(list(parts))


def _location(steps: PerStep, y: Array, chunk: Chunk, own: Array) -> sparse.sparray:
    """To keep it banded, motility is treated as the same at both ends of a very long step."""
    (table, rows, now, before, hill), (added, phi, inverse_dof) = chunk, own
    motility, potential, first = steps.motility, steps.potential, steps.effects.start
    values, values_before, slopes = motility.values(now), motility.values(before), potential.slopes(hill)
    w = np.exp(added + motility.combine(y[steps.slow], now, values))
    w_before = np.exp(added + motility.combine(y[steps.slow], before, values_before))
    carried = table[BEFORE_DX : BEFORE_DX + 2] * w_before
    off_wall = table[AWAY_X : AWAY_X + 2] * np.exp(-y[DECAY] * table[GAP])
    drift = y[PUSH] * off_wall - potential.combine(y[steps.hill], hill, slopes)
    mean = phi * carried + drift
    squared = ((table[DX : DX + 2] * w - mean) ** 2).sum(axis=0)
    linked = min(_LINKED, _WIDEST / np.sqrt(motility.size)) * motility.spacing
    far = np.hypot(*table[BEFORE_DX : BEFORE_DX + 2]) > linked
    by_scalars = [-carried * (1 - phi**2) / (1 - y[PHI] ** 2), -off_wall, y[PUSH] * table[GAP] * off_wall]
    slow_columns = steps.slow.start + motility.columns
    blocks: list[Columns] = [
        (np.stack(by_scalars, axis=1), None, np.array([PHI, PUSH, DECAY])),
        (
            mean[:, None] * np.where(far, values_before, values),
            np.where(far, before.piece, now.piece),
            slow_columns,
        ),
        ((-phi * carried)[:, None] * values_before, before.piece, slow_columns),
        (slopes, hill.piece, steps.hill.start + potential.columns),
        *steps.modulation.columns(0, rows, -drift, first),
        *steps.modulation.columns(1, rows, carried * (1 - phi**2) / 2, first),
    ]
    return gram(
        blocks, steps.size, steps.counts[rows] * (1 + 2 * inverse_dof) / (1 + inverse_dof * squared) ** 2
    )


def _spread(steps: PerStep, y: Array, chunk: Chunk, own: Array) -> sparse.sparray:
    """Of the noise's log scale, with what it shares with log dof; and what is left of log dof's own."""
    rows, inverse_dof, first = chunk.steps, own[2], steps.effects.start
    scale, ones = 4 / (1 + 4 * inverse_dof), np.ones((1, len(inverse_dof)))
    shared = scale * inverse_dof / (1 + 2 * inverse_dof)
    left = np.maximum(2 * inverse_dof * shared - shared**2 / scale, 0)

    def by_log_dof(factor: Array) -> list[Columns]:
        return [
            (factor[None] / y[DOF], None, np.array([DOF])),
            *steps.modulation.columns(2, rows, factor, first),
        ]

    blocks = [
        (steps.motility.values(chunk.now)[None], chunk.now.piece, steps.slow.start + steps.motility.columns),
        *steps.modulation.columns(0, rows, -ones, first),
        *by_log_dof(ones * shared / scale),
    ]
    counts = steps.counts[rows]
    return gram(blocks, steps.size, counts * scale) + gram(by_log_dof(ones), steps.size, counts * left)
