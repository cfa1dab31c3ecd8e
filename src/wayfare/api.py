"""The public names, which `wayfare` passes on."""

from wayfare.analysis.ranges import Ranges, home_ranges
from wayfare.errors import InputError
from wayfare.fitting.demo import demo
from wayfare.fitting.fit import fit, priors, resolve
from wayfare.fitting.modelfile import read_model, to_toml
from wayfare.fitting.result import Fit
from wayfare.fitting.simulate import simulate
from wayfare.fitting.storage import load
from wayfare.inference.priors import Beta, Gamma, HalfNormal, LogNormal, Normal, RootInverseGamma, Uniform
from wayfare.models.langevin import Langevin
from wayfare.models.outside import Outside
from wayfare.models.part import Model
from wayfare.models.presets import preset
from wayfare.models.rest import Rest
from wayfare.models.social import Distance, Near, Neighbours
from wayfare.models.surface import Surface
from wayfare.models.switching import Switching
from wayfare.models.terms import Animal, Column, Dwell, Place, Zone
from wayfare.models.transitions import Transitions
from wayfare.tracks.describe import inspect
from wayfare.tracks.read import read
from wayfare.tracks.tracks import Tracks

__all__ = [
    "Animal", "Beta", "Column", "Distance", "Dwell", "Fit", "Gamma", "HalfNormal", "InputError", "Langevin",
    "LogNormal", "Model", "Near", "Neighbours", "Normal", "Outside", "Place", "Rest", "RootInverseGamma",
    "Surface", "Switching", "Tracks", "Transitions", "Uniform", "Zone",
    "demo", "fit", "inspect", "load", "preset", "priors", "read", "read_model", "resolve", "simulate",
    "to_toml", "Ranges", "home_ranges",
]  # fmt: skip
