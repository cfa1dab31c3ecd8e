"""The plots, as `wayfare.plot`. Each draws on the axes `ax`, or on new ones, and returns them."""

from wayfare.report.behaviour import activity, budget, transitions
from wayfare.report.checks import autocorrelation, quantiles, statistics, trace
from wayfare.report.estimates import animals, effects
from wayfare.report.maps import suspects, tracks
from wayfare.report.ranges import areas, ranges, variogram
from wayfare.report.surfaces import surface

__all__ = [
    "activity",
    "animals",
    "areas",
    "autocorrelation",
    "budget",
    "effects",
    "quantiles",
    "ranges",
    "statistics",
    "surface",
    "suspects",
    "trace",
    "tracks",
    "transitions",
    "variogram",
]
