"""Home ranges from continuous-time models."""

from wayfare.analysis.ranges.request import home_ranges
from wayfare.analysis.ranges.result import Ranges

__all__ = ["Ranges", "home_ranges"]
