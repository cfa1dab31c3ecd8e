"""Simulation-based calibration: if the truth is drawn from the prior, its rank among the draws is uniform."""
