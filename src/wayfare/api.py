"""The public names, which `wayfare` passes on."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from wayfare.analysis.batches import batch
from wayfare.analysis.checking import Check, check
from wayfare.analysis.comparing import compare
from wayfare.analysis.curves import transition_curves
from wayfare.analysis.ranges import Ranges, home_ranges
from wayfare.analysis.states import States, decode
from wayfare.errors import InputError
from wayfare.fitting.demo import demo
from wayfare.fitting.fit import fit, priors, resolve
from wayfare.fitting.modelfile import read_model, to_toml
from wayfare.fitting.result import Fit, load
from wayfare.fitting.simulate import simulate
from wayfare.inference.priors import Beta, Gamma, HalfNormal, LogNormal, Normal, RootInverseGamma, Uniform
from wayfare.models.langevin.model import Langevin
from wayfare.models.outside import Outside
from wayfare.models.part import Model
from wayfare.models.presets import preset
from wayfare.models.rest import Rest
from wayfare.models.step_turn import StepTurn
from wayfare.models.surface import Surface
from wayfare.models.switching import Switching
from wayfare.models.terms.maps import DistanceTo, Raster
from wayfare.models.terms.measured import Column, Dwell, Time, TimeOfDay
from wayfare.models.terms.own import Animal, Place, Zone
from wayfare.models.terms.pace import Pace
from wayfare.models.terms.social import Distance, Near, Neighbours
from wayfare.models.transitions import Transitions
from wayfare.models.walk import Walk
from wayfare.tracks.describe import inspect
from wayfare.tracks.read import read
from wayfare.tracks.tracks import Tracks

if TYPE_CHECKING:
    from wayfare.report import plot
    from wayfare.report.animation import animate
    from wayfare.report.writing import write_report
else:

    def __getattr__(name: str) -> Any:
        """Pictures load on first use, so that nothing else waits for matplotlib."""
        if name == "plot":
            return import_module("wayfare.report.plot")
        if module := {"animate": "animation", "write_report": "writing"}.get(name):
            return getattr(import_module(f"wayfare.report.{module}"), name)
        raise AttributeError(f"module 'wayfare' has no attribute {name!r}")


__all__ = [
    "Animal",
    "Beta",
    "Check",
    "Column",
    "Distance",
    "DistanceTo",
    "Dwell",
    "Fit",
    "Gamma",
    "HalfNormal",
    "InputError",
    "Langevin",
    "LogNormal",
    "Model",
    "Near",
    "Neighbours",
    "Normal",
    "Outside",
    "Pace",
    "Place",
    "Ranges",
    "Raster",
    "Rest",
    "RootInverseGamma",
    "States",
    "StepTurn",
    "Surface",
    "Switching",
    "Time",
    "TimeOfDay",
    "Tracks",
    "Transitions",
    "Uniform",
    "Walk",
    "Zone",
    "animate",
    "batch",
    "check",
    "compare",
    "decode",
    "demo",
    "fit",
    "home_ranges",
    "inspect",
    "load",
    "plot",
    "preset",
    "priors",
    "read",
    "read_model",
    "resolve",
    "simulate",
    "to_toml",
    "transition_curves",
    "write_report",
]  # fmt: skip
