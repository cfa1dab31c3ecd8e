"""Frozen model parts, each with its posterior and its simulator. Knows nothing of files or plots."""
