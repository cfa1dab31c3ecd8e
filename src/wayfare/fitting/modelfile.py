"""Models as plain data: TOML for people, JSON inside a saved fit. Nothing is evaluated as code."""

import tomllib
from collections.abc import Mapping
from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np
import shapely.geometry
import tomli_w

from wayfare.errors import InputError, unknown
from wayfare.files import PathLike
from wayfare.inference.priors import Prior
from wayfare.models import presets  # noqa: F401 - importing the parts registers their kinds
from wayfare.models.part import Model, Part


def to_plain(value: Any) -> Any:
    """A part becomes a table of its `kind` and its settings, leaving out those that are unset."""
    if isinstance(value, Part):
        settings = {spec.name: to_plain(getattr(value, spec.name)) for spec in fields(value)}
        return {"kind": value.kind} | {
            name: given for name, given in settings.items() if given not in (None, {})
        }
    if isinstance(value, Prior):
        return value.text()
    if isinstance(value, shapely.Geometry):
        value = shapely.geometry.mapping(value)
    if isinstance(value, Mapping):
        return {name: to_plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_plain(value: Any) -> Any:
    if isinstance(value, list):
        return [from_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    settings = {name: from_plain(item) for name, item in value.items()}
    if not isinstance(kind := settings.get("kind"), str):
        return settings
    if kind not in Part.kinds:
        raise unknown("kind of model part", kind, Part.kinds)
    del settings["kind"]
    specs = {spec.name: spec for spec in fields(Part.kinds[kind])}
    for name in settings.keys() - specs.keys():
        raise unknown(f"setting of {kind}", name, specs)
    for name, spec in specs.items():
        if name not in settings and spec.default is MISSING and spec.default_factory is MISSING:
            raise InputError(f"A {kind} needs the setting {name!r}.")
    return Part.kinds[kind](**settings)


def read_model(path: PathLike) -> Model:
    """Read a TOML model file."""
    try:
        model = from_plain(tomllib.loads(Path(path).read_text("utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The model file {path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, InputError) as error:
        raise InputError(f"In the model file {path}: {error}") from error
    if not isinstance(model, Model):
        kinds = ", ".join(kind for kind, part in Part.kinds.items() if issubclass(part, Model))
        raise InputError(f'The model file {path} must start with kind = "...", one of: {kinds}.')
    return model


def to_toml(model: Model) -> str:
    """The text of a model file for this model."""
    return tomli_w.dumps(to_plain(model))
