"""Models as plain data: TOML for people, JSON inside a saved fit. Nothing is evaluated as code."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, replace
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np
import shapely.geometry
import tomli_w

from wayfare.errors import InputError, unknown
from wayfare.files import PathLike
from wayfare.inference.priors import Prior
from wayfare.models import presets  # noqa: F401 - importing the parts registers their kinds
from wayfare.models.part import Model, Part
from wayfare.models.terms import maps  # noqa: F401

_TINY, _HUGE = 1e-50, 1e50
_FORMS = {
    bool: "true or false",
    str: "text, in quotes",
    int: "a whole number",
    float: "a number of ordinary size",
    tuple: "a list of numbers",
    Sequence: "a list",
    Mapping: "a table",
}


def to_plain(value: Any) -> Any:
    """A part becomes a table of its `kind` and its settings, leaving out those that are unset."""
    if isinstance(value, Part):
        settings = {spec.name: to_plain(getattr(value, spec.name)) for spec in fields(value) if spec.compare}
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


def from_plain(value: Any, typed: bool = False) -> Any:
    """What a person has `typed` is first held to each setting's annotation."""
    if isinstance(value, list):
        return [from_plain(item, typed) for item in value]
    if not isinstance(value, dict):
        return value
    settings = {name: from_plain(item, typed) for name, item in value.items()}
    if not isinstance(kind := settings.get("kind"), str):
        return settings
    if kind not in Part.kinds:
        raise unknown("kind of model part", kind, Part.kinds)
    del settings["kind"]
    specs = {spec.name: spec for spec in fields(Part.kinds[kind]) if spec.compare}
    for name in settings.keys() - specs.keys():
        raise unknown(f"setting of {kind}", name, specs)
    for name, spec in specs.items():
        if name not in settings and spec.default is MISSING and spec.default_factory is MISSING:
            raise InputError(f"A {kind} needs the setting {name!r}.")
        if typed and name in settings and not _fits(settings[name], spec.type):
            raise InputError(f"The {name} of a {kind} must be {_wanted(spec.type)}; got {value[name]!r}.")
    return Part.kinds[kind](**settings)


def _fits(value: Any, kind: Any) -> bool:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return any(_fits(value, member) for member in members)
    if origin is tuple:
        return isinstance(value, list) and all(_fits(item, members[0]) for item in value)
    if kind in (int, float):
        return type(value) in (int, kind) and (value == 0 or _TINY < abs(value) < _HUGE)
    return kind is Any or isinstance(value, str if origin is Literal else origin or kind)


def _wanted(kind: Any) -> str:
    origin, members = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        return " or ".join(_wanted(member) for member in members if member is not NoneType)
    if origin is Literal:
        return " or ".join(f'"{member}"' for member in members)
    return _FORMS.get(origin or kind) or f"a {kind.__name__}, as a table with its kind"


def read_model(path: PathLike) -> Model:
    """Read a TOML model file."""
    try:
        model = from_plain(tomllib.loads(Path(path).read_text("utf-8-sig")), typed=True)
    except OSError as error:
        raise InputError(f"Cannot read the model file {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise InputError(f"The model file {path} is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"In the model file {path}: {error}") from error
    if not isinstance(model, Model):
        kinds = ", ".join(kind for kind, part in Part.kinds.items() if issubclass(part, Model))
        raise InputError(f'The model file {path} must start with kind = "...", one of: {kinds}.')
    return replace(model, inputs=(str(path), *model.inputs))


def to_toml(model: Model) -> str:
    """The text of a model file for this model."""
    return tomli_w.dumps(to_plain(model))
