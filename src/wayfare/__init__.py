"""Bayesian animal-movement models, from one collared deer to a whole ant colony."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wayfare.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The library loads on first use, so that `wayfare --help` need not wait for it."""
    if name == "__version__":
        return import_module("importlib.metadata").version("wayfare")
    if name == "__all__" or not (name.startswith("_") or find_spec(f"wayfare.{name}")):
        return getattr(import_module("wayfare.api"), name)
    raise AttributeError(f"module 'wayfare' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(import_module("wayfare.api").__all__)
