"""`Ranges`: the animals' home ranges, and what follows from them together."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wayfare.analysis.ranges import geojson, population
from wayfare.analysis.ranges.animal import AREAS, LEVELS, PLAIN_AREAS, AnimalRange
from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.overlap import overlaps
from wayfare.analysis.ranges.periods import Periods
from wayfare.analysis.ranges.plane import Coordinates
from wayfare.arrays import Array
from wayfare.errors import InputError, unknown
from wayfare.files import PathLike, check_output, replacing
from wayfare.notebook import titled
from wayfare.tracks.describe import by_animal
from wayfare.tracks.tracks import Tracks

_METHODS = "akde", "kde", "mcp"
_SCALES = "tau_position", "tau_velocity", "error"


@dataclass(frozen=True, eq=False, repr=False)
class Ranges:
    """Areas are in `area_unit`, times in `time_unit`, and positions in the tracks' coordinates."""

    tracks: Tracks
    animals: Mapping[str, AnimalRange]
    coordinates: Coordinates
    time_unit: str
    groups: Mapping[str, str]  # by animal
    seed: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        mapped = sum(bool(animal.outlines) for animal in self.animals.values())
        return f"<Ranges: {len(self.animals):,} animals, {mapped:,} with an area>"

    def _repr_html_(self) -> str:
        shown = self.summary()[["fixes", "model", "resident", "area", "area_low", "area_high"]]
        shown = shown.rename(columns={"area": f"area ({self.area_unit})"})
        table = shown.to_html(max_rows=60, na_rep="", float_format="{:.4g}".format)
        return titled(self, table)

    @property
    def area_unit(self) -> str:
        return self.coordinates.area_unit

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.tracks.inputs

    @property
    def converged(self) -> bool:
        return all(animal.converged for animal in self.animals.values())

    def summary(self) -> pd.DataFrame:
        """A row per animal. An estimate's interval is in the columns that end in _low and _high."""
        rows = {}
        for name, animal in self.animals.items():
            row = self._facts(name)
            for key in (*AREAS, *_SCALES):
                low, estimate, high = animal.estimates.get(key, (np.nan,) * 3)
                row |= {key: estimate, f"{key}_low": low, f"{key}_high": high}
            row |= {key: animal.plain_areas.get(key, np.nan) for key in PLAIN_AREAS}
            rows[name] = row | {f"centre_{axis}": (animal.centre or {}).get(axis, np.nan) for axis in "xy"}
        table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("id")
        return table.astype({"crossings": float, "effective_n": float})

    def draws(self, animal: str) -> dict[str, Array]:
        """The posterior, by parameter, with draws along the first axis. Empty if no model was fitted."""
        return self._animal(animal).draws

    def variogram(self, animal: str) -> pd.DataFrame:
        """Columns lag, pairs, semivariance, and the fitted curve with its band: fitted, low, high."""
        table = self._animal(animal).variogram
        if table is None:
            raise InputError(f"{animal!r} has no variogram. {self._animal(animal).residency.reason}")
        return table

    def contours(self, level: float = 0.95, method: str = "akde") -> dict[str, shapely.Geometry]:
        """The outline of each animal that has an area. `method` is akde, kde or mcp."""
        if method not in _METHODS:
            raise unknown("method", method, _METHODS)
        if level not in LEVELS:
            raise InputError(f"level must be {' or '.join(map(str, LEVELS))}; got {level!r}.")
        return {
            name: shapely.transform(animal.outlines[method, level], animal.plane.to_tracks)
            for name, animal in self.animals.items()
            if animal.outlines
        }

    @cached_property
    def overlap(self) -> pd.DataFrame:
        """A row per pair: of their kernel densities (akde), and of their Gaussians, with an interval.

        `tracked_together` is the time for which both were tracked, or NaN if the clock cannot tell.
        """
        return overlaps(self.animals, Periods(self.tracks.used))

    @property
    def population(self) -> pd.DataFrame:
        """The mean 95% area: first of all animals, then of each group. A mean needs two animals."""
        rows = [
            ("all" if group is None else group, count, *(Estimate.of(draws) if count > 1 else (np.nan,) * 3))
            for group, (count, draws) in self._means.items()
        ]
        return pd.DataFrame(rows, columns=["group", "animals", *Estimate._fields]).set_index("group")

    @property
    def contrasts(self) -> pd.DataFrame:
        """Ratios of the groups' mean areas."""
        return population.contrasts(
            {group: draws for group, (count, draws) in self._means.items() if group is not None and count > 1}
        )

    def to_dict(self) -> dict[str, Any]:
        """What `wayfare range --json` prints."""
        means = [
            {"animals": count} | self._areas({"mean_area": Estimate.of(draws) if count > 1 else None})
            for count, draws in self._means.values()
        ]
        return {
            "animals": {name: self._record(name) for name in self.animals},
            "population": means[0],
            "groups": dict(zip(list(self._means)[1:], means[1:], strict=True)),
            "contrasts": self.contrasts.to_dict("records"),
            "overlap": self.overlap.replace({np.nan: None}).to_dict("records"),
            "unit": self.coordinates.unit,
            "area_unit": self.area_unit,
            "time_unit": self.time_unit,
            "converged": self.converged,
            "seed": self.seed,
            "dropped": dict(self.tracks.dropped),
            "notes": list(self.notes),
        }

    def to_geojson(self, path: PathLike, methods: tuple[str, ...] = ("akde",)) -> None:
        """Write the 95% and 50% outlines in longitude and latitude. `methods` may add kde and mcp."""
        self.coordinates.require_place()
        for method in set(methods) - set(_METHODS):
            raise unknown("method", method, _METHODS)
        check_output(path, self.inputs)
        features = [
            self._feature(name, method, level)
            for name, animal in self.animals.items()
            for (method, level), shape in animal.outlines.items()
            if method in methods and shape.area
        ]
        with replacing(path) as draft:
            draft.write_text(json.dumps({"type": "FeatureCollection", "features": features}), "utf-8")

    @cached_property
    def _means(self) -> dict[str | None, tuple[int, Array]]:
        """By group, after None for all animals: how many have a range, and draws of their mean area."""
        rng, means = np.random.default_rng(self.seed), {}
        for group in (None, *sorted(set(self.groups.values()))):
            areas = [
                animal.draws["area"]
                for name, animal in self.animals.items()
                if animal.residency.has_range and group in (None, self.groups.get(name))
            ]
            draws = population.mean_area(areas, rng) if len(areas) > 1 else np.empty(0)
            means[group] = len(areas), np.minimum(draws, self.coordinates.largest_area)
        return means

    @cached_property
    def _suspect(self) -> dict[str, dict[str, int]]:
        return by_animal(self.tracks, self.tracks.left_out)

    def _animal(self, name: str) -> AnimalRange:
        if str(name) not in self.animals:
            raise unknown("animal", name, self.animals)
        return self.animals[str(name)]

    def _facts(self, name: str) -> dict[str, Any]:
        animal = self.animals[name]
        return ({"group": self.groups.get(name)} if self.groups else {}) | {
            "fixes": animal.fixes,
            "suspect": sum(self._suspect.get(name, {}).values()),
            "model": animal.model,
            "resident": animal.residency.verdict,
            "reason": animal.residency.reason,
            "crossings": animal.residency.crossings,
            "effective_n": animal.effective_n,
            "converged": animal.converged,
        }

    def _areas(self, areas: Mapping[str, Estimate | float | None]) -> dict[str, Any]:
        """Keys end in _km2. In a unit such as pixels those are null, and plain keys hold the values."""
        values = {key: _plain(area) for key, area in areas.items()}
        if self.coordinates.metres:
            return {f"{key}_km2": value for key, value in values.items()}
        return {f"{key}_km2": None for key in values} | values

    def _record(self, name: str) -> dict[str, Any]:
        animal = self.animals[name]
        return (
            self._facts(name)
            | self._areas({key: animal.estimates.get(key) for key in AREAS})
            | self._areas({key: animal.plain_areas.get(key) for key in PLAIN_AREAS})
            | {key: _plain(animal.estimates.get(key)) for key in _SCALES}
            | {
                "suspect": self._suspect.get(name, {}),
                "centre": animal.centre,
                "model_probabilities": animal.model_probabilities,
                "max_loglik": animal.max_loglik,
                "ess": animal.ess,
                "variogram": None if animal.variogram is None else animal.variogram.to_dict("list"),
            }
        )

    def _feature(self, name: str, method: str, level: float) -> dict[str, Any]:
        animal, facts = self.animals[name], self._facts(name)
        shape = animal.outlines[method, level]
        properties = {"id": name, "method": method, "level": level}
        properties |= {key: facts[key] for key in ("group", "model", "resident") if key in facts}
        properties["area_km2"] = shape.area * self.coordinates.area_scale
        if method == "akde":
            area = animal.estimates[AREAS[LEVELS.index(level)]]
            properties |= {"area_km2_low": area.low, "area_km2_high": area.high}
        return {
            "type": "Feature",
            "properties": properties,
            "geometry": geojson.geometry(shape, animal.plane),
        }


def _plain(value: Estimate | float | None) -> Any:
    return value._asdict() if isinstance(value, Estimate) else value
