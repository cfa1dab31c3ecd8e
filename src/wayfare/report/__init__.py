"""Plots, the animation and the HTML page. Knows nothing of the command line."""
