"""Fits as NetCDF files. Nothing is pickled. The layout is described in docs/formats.md."""

import io
import json
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import h5netcdf
import numpy as np
import pandas as pd
import shapely
import xarray as xr

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.files import PathLike, files_among, replacing
from wayfare.fitting.modelfile import from_plain, to_plain
from wayfare.fitting.nulls import Null
from wayfare.fitting.result import Fit
from wayfare.models.part import Model
from wayfare.space.arena import Arena
from wayfare.space.zones import Zones
from wayfare.tracks.tracks import Tracks

FORMAT = 3
_HDF5 = b"\x89HDF"
_APART = ("animal", "time", "xy", "columns", "arena", "zones", "inputs")  # paths are private, and not saved


def _variable(name: str) -> str:
    """NetCDF names cannot hold a slash; the true name is the variable's `name` attribute."""
    return "".join(quote(c, safe="") if c in "/%" or not c.isprintable() else c for c in name)


def _posterior_to_dataset(fit: Fit) -> xr.Dataset:
    """A parameter that every animal has is one variable, whose name ends in {}] for the ID."""
    arrays, ids = {}, fit.used.ids
    stems = {f"{stem}{animal}]": stem for stem in fit.per_animal for animal in ids}
    for name, values in fit.draws.items():
        if name not in stems:
            dims = ("chain", "draw", f"{_variable(name)}_coefficient")[: values.ndim]
            arrays[_variable(name)] = dims, values, {"name": name}
        elif (key := _variable(stems[name].removesuffix(":") + "]")) not in arrays:
            each = np.stack([fit.draws[f"{stems[name]}{animal}]"] for animal in ids], axis=-1)
            arrays[key] = ("chain", "draw", "animal"), each, {"name": f"{stems[name]}{{}}]"}
    chains, draws = fit.shape
    return xr.Dataset(
        arrays, {"chain": np.arange(chains), "draw": np.arange(draws), "animal": np.array(ids, object)}
    )


def _posterior_from_dataset(data: xr.Dataset) -> dict[str, Array]:
    draws: dict[str, Array] = {}
    for array in data.data_vars.values():
        name, values = array.attrs["name"], array.values
        if "animal" in array.dims:
            draws |= {
                f"{name[:-3]}{animal}]": values[..., i] for i, animal in enumerate(data["animal"].values)
            }
        else:
            draws[name] = values
    return draws


def to_datatree(fit: Fit) -> xr.DataTree:
    about = {
        "surface_r_hat": fit.surface_r_hat,
        "counts": fit.counts,
        "notes": fit.notes,
        "seconds": fit.seconds,
        "facts": fit.facts,
        "approximate": fit.approximate,
        "unestimated": fit.unestimated,
    }
    root = {
        "wayfare_format": FORMAT,
        "wayfare_version": version("wayfare"),
        "fitted_with": json.dumps(dict(fit.versions)),
        "model": json.dumps(to_plain(fit.model)),
        "seed": str(fit.seed),
        "about": json.dumps(about),
    }
    groups = {
        "/": xr.Dataset(attrs=root),
        "posterior": _posterior_to_dataset(fit),
        "diagnostics": xr.Dataset(
            {name: ("parameter", column.to_numpy()) for name, column in fit.diagnostics.items()},
            {"parameter": fit.diagnostics.index.to_numpy()},
        ),
        "observed_data": _tracks_to_dataset(fit.tracks).assign(
            left_out=("fix", fit.left_out.codes, {"reasons": json.dumps(list(fit.left_out.categories))})
        ),
    }
    if fit.nulls:
        groups["nulls"] = xr.Dataset(
            {
                "observed": ("term", [null.observed for null in fit.nulls.values()]),
                "shifted": (("term", "shift"), [null.shifted for null in fit.nulls.values()]),
            },
            {"term": np.array(list(fit.nulls), object)},
        )
    return xr.DataTree.from_dict(groups)


def _tracks_to_dataset(tracks: Tracks) -> xr.Dataset:
    x, y = tracks.xy.T
    arrays: dict[str, Any] = {
        "animal": ("fix", tracks.animal),
        "time": ("fix", tracks.time),
        "x": ("fix", x),
        "y": ("fix", y),
    }
    for i, (name, column) in enumerate(tracks.columns.items()):
        if isinstance(column, pd.Categorical):
            arrays[f"column{i}"] = "fix", column.codes, {"name": name}
            arrays[f"column{i}_categories"] = (
                f"column{i}_category",
                np.array([str(c) for c in column.categories], object),
            )
        else:
            arrays[f"column{i}"] = "fix", column, {"name": name}
    about = {spec.name: getattr(tracks, spec.name) for spec in fields(tracks) if spec.name not in _APART}
    about["arena"] = tracks.arena and tracks.arena.polygon.wkb_hex
    about["zones"] = tracks.zones and dict(
        zip(tracks.zones.names, (s.wkb_hex for s in tracks.zones.shapes), strict=True)
    )
    return xr.Dataset(arrays, attrs={"about": json.dumps(to_plain(about))})


def _tracks_from_dataset(data: xr.Dataset) -> Tracks:
    about: dict[str, Any] = {
        key: tuple(value) if isinstance(value, list) else value
        for key, value in json.loads(data.attrs["about"]).items()
    }
    about["arena"] = about["arena"] and Arena(shapely.from_wkb(about["arena"]))
    about["zones"] = about["zones"] and Zones(
        tuple(about["zones"]), tuple(shapely.from_wkb(list(about["zones"].values())))
    )
    columns = {}
    for key, column in data.data_vars.items():
        if "name" in column.attrs:
            categories = data.get(f"{key}_categories")
            columns[column.attrs["name"]] = (
                column.values
                if categories is None
                else pd.Categorical.from_codes(column.values, categories.values.tolist())
            )
    xy = np.column_stack([data["x"], data["y"]])
    return Tracks(animal=data["animal"].values, time=data["time"].values, xy=xy, columns=columns, **about)


def save(fit: Fit, path: PathLike) -> None:
    """Numbers carry a checksum, so that damage is noticed."""
    with replacing(path, fit.inputs) as draft:
        with h5netcdf.File(image := io.BytesIO(), "w") as file:
            for group in to_datatree(fit).subtree:
                encoding = {
                    name: {"fletcher32": True}
                    | ({"zlib": True, "complevel": 1} if "fix" in array.dims else {})
                    for name, array in group.data_vars.items()
                    if array.dtype.kind in "if"
                }
                # `to_netcdf` would ask any Dask scheduler that is in use for a lock.
                store = xr.backends.H5NetCDFStore(file, group=group.path, mode="w", lock=False)
                group.to_dataset().dump_to_store(store, encoding=encoding)
        draft.write_bytes(image.getbuffer())


def load(path: PathLike) -> Fit:
    foreign = InputError(f"{path} is not a wayfare fit. Give a file that `wayfare fit --out` wrote.")
    if not Path(path).is_file():
        raise InputError(f"Cannot read {path}: there is no such file.")
    try:
        with Path(path).open("rb") as file:
            if file.read(len(_HDF5)) != _HDF5:
                raise foreign
        with xr.open_datatree(path, engine="h5netcdf", decode_times=False, phony_dims="sort") as tree:
            if "wayfare_format" not in tree.attrs:
                raise foreign
            model = _model(tree.attrs, path)
            fit = _from_datatree(tree.load(), model)
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (OSError, LookupError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            f"{path} is cut short or damaged, or is not a wayfare fit. Copy it again, or repeat the fit."
        ) from error
    return replace(fit, tracks=replace(fit.tracks, inputs=files_among(path)))


def _model(root: Any, path: PathLike) -> Model:
    saved = f"{path} was saved by wayfare {root['wayfare_version']}"
    if root["wayfare_format"] > FORMAT:
        raise InputError(f"{saved}, in a newer format. Upgrade wayfare.")
    try:
        return from_plain(json.loads(root["model"]))
    except InputError as error:
        raise InputError(
            f"{saved}, with a model that is not known here. {error} "
            "Upgrade wayfare, or if the part is your own, import it first."
        ) from error


def _from_datatree(tree: Any, model: Model) -> Fit:
    about, nulls = json.loads(tree.attrs["about"]), {}
    if "nulls" in tree:
        columns = (tree["nulls"][name].values for name in ("term", "observed", "shifted"))
        nulls = {
            str(term): Null(float(observed), shifted)
            for term, observed, shifted in zip(*columns, strict=True)
        }
    observed = tree["observed_data"].to_dataset()
    return Fit(
        model=model,
        tracks=_tracks_from_dataset(observed),
        left_out=_left_out(observed),
        seed=int(tree.attrs["seed"]),
        draws=_posterior_from_dataset(tree["posterior"].to_dataset()),
        diagnostics=tree["diagnostics"].to_dataset().to_dataframe(),
        nulls=nulls,
        versions={"wayfare": tree.attrs["wayfare_version"]} | json.loads(tree.attrs.get("fitted_with", "{}")),
        **about | {name: tuple(about.get(name, ())) for name in ("notes", "unestimated")},
    )


def _left_out(observed: xr.Dataset) -> pd.Categorical:
    if "left_out" not in observed:  # formats 1 and 2 used every fix
        return pd.Categorical.from_codes(np.full(observed.sizes["fix"], -1), [])
    return pd.Categorical.from_codes(
        observed["left_out"].values, json.loads(observed["left_out"].attrs["reasons"])
    )
