"""Arenas, zones, distances round walls and spline bases. Knows nothing of tracks or models."""
