"""A fitted model."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from wayfare.arrays import Array
from wayfare.errors import unknown
from wayfare.files import PathLike
from wayfare.fitting.coverage import coverage
from wayfare.fitting.nulls import Null
from wayfare.inference.diagnostics import MAX_SURFACE_R_HAT, Diagnostics
from wayfare.inference.priors import LogNormal
from wayfare.models.part import Model
from wayfare.models.steps import Steps
from wayfare.notebook import titled
from wayfare.tracks.describe import by_animal
from wayfare.tracks.tracks import Tracks
from wayfare.versions import running_versions

if TYPE_CHECKING:
    import xarray as xr

_LARGEST = 1e100  # a draw beyond this is as good as infinite: its square in a summary could overflow


def not_finite(values: Mapping[str, Any]) -> list[str]:
    """The names that have a NaN, or a number too large to summarise."""
    return [name for name, own in values.items() if not (np.abs(own) < _LARGEST).all()]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit:
    """The posterior of a model, with all that is needed to read, check or repeat it."""

    model: Model  # with every setting and prior as it was used
    tracks: Tracks  # as they were given
    left_out: pd.Categorical  # per fix: why the fit did not use it, or NaN
    seed: int
    draws: Mapping[str, Array]  # (chains, draws), and for a surface (chains, draws, coefficients)
    diagnostics: pd.DataFrame  # per number: r_hat, ess_bulk, ess_tail, unit
    surface_r_hat: Mapping[str, float]  # the worst where animals went
    nulls: Mapping[str, Null]
    counts: Mapping[str, int]  # what each part was fitted to
    notes: tuple[str, ...]
    seconds: float
    facts: Mapping[str, float] = field(default_factory=dict)  # such as max_loglik
    approximate: bool = False  # whether the draws are from the Laplace approximation
    unestimated: tuple[str, ...] = ()  # the parameters whose posterior is their prior
    versions: Mapping[str, str] = field(default_factory=running_versions)  # of the software that fitted it

    def __repr__(self) -> str:
        state = (
            "Laplace approximation"
            if self.approximate
            else "converged"
            if self.converged
            else "NOT converged"
        )
        return f"<Fit of a {type(self.model).__name__} model: {len(self.diagnostics)} parameters, {state}>"

    def _repr_html_(self) -> str:
        own = tuple(self.effects)
        table = self.summary().loc[lambda rows: ~rows.index.str.startswith(own)]
        table = table.astype(object).fillna("").to_html(max_rows=60, float_format="{:.4g}".format)
        return titled(self, table)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The files that it came from, which no output may replace."""
        return *self.tracks.inputs, *self.model.inputs

    @cached_property
    def used(self) -> Tracks:
        """The fixes that were not left out."""
        kept = self.left_out.isna()
        screened = vars(self.tracks).get("used")  # it has its steps' lengths and turns already
        return screened if screened and len(screened) == kept.sum() else self.tracks.subset(kept)

    @cached_property
    def coverage(self) -> pd.DataFrame:
        """A row per animal: its `fixes`, the `suspect` ones, and the `steps` that were fitted.

        Their `share_of_time` is `time_used` over `time_tracked`, from its first sound fix to its last.
        """
        return coverage(self.tracks, self.left_out, self.model.uses(self.steps))

    @property
    def share_of_time(self) -> float:
        """How much of all animals' tracked time the fitted steps cover."""
        return float(self.coverage["time_used"].sum() / self.coverage["time_tracked"].sum())

    @property
    def shape(self) -> tuple[int, int]:
        """The number of chains, and of draws in each."""
        return self.draws[self.diagnostics.index[0]].shape[:2]

    @property
    def pooled(self) -> dict[str, Array]:
        """The draws of all chains, one after another."""
        return {name: values.reshape(-1, *values.shape[2:]) for name, values in self.draws.items()}

    @property
    def centre(self) -> dict[str, Array]:
        """The posterior mean; of the logarithm for a scale, which may trade off against a surface of logs."""
        scales = {name for name, prior in self.model.priors.items() if isinstance(prior, LogNormal)}
        return {
            name: np.exp(np.log(values).mean()) if name in scales else values.mean(axis=0)
            for name, values in self.pooled.items()
        }

    def some_draws(self, count: int) -> list[dict[str, Array]]:
        """Draws by name, spread evenly over the chains."""
        pooled, total = self.pooled, self.shape[0] * self.shape[1]
        return [{name: own[i * total // count] for name, own in pooled.items()} for i in range(count)]

    @cached_property
    def per_animal(self) -> list[str]:
        """How the names start of the parameters that every animal has; the ID and a bracket complete them."""
        end, ids = f"{self.used.ids[0]}]", self.used.ids
        stems = (
            name.removesuffix(end) for name in self.draws if name.endswith((f"[{end}", f"[animal:{end}"))
        )
        return [stem for stem in stems if all(f"{stem}{animal}]" in self.draws for animal in ids)]

    @property
    def effects(self) -> list[str]:
        """Those of `per_animal` that are effects drawn from a population."""
        return [stem for stem in self.per_animal if stem.endswith("[animal:")]

    @property
    def unconverged(self) -> list[str]:
        """The parameters and surfaces that fail the convergence rule."""
        passed = Diagnostics(*self.diagnostics[["r_hat", "ess_bulk", "ess_tail"]].to_numpy().T).passed()
        surfaces = [name for name, r_hat in self.surface_r_hat.items() if not r_hat <= MAX_SURFACE_R_HAT]
        return [*self.diagnostics.index[~passed], *surfaces]

    @property
    def converged(self) -> bool:
        return not self.unconverged

    def summary(self) -> pd.DataFrame:
        """A row per parameter. `ess` is the smaller of the bulk and tail effective sample sizes.

        `estimated` is false where the posterior is still the prior. Social terms have their null band, and
        whether the estimate lies beyond it.
        """
        known = self.diagnostics
        table = describe(np.column_stack([self.draws[name].ravel() for name in known.index])).set_index(
            known.index
        )
        table = table.assign(
            ess=np.minimum(known.ess_bulk, known.ess_tail),
            r_hat=known.r_hat,
            unit=known.unit,
            estimated=~known.index.isin(self.unestimated),
        )
        if not self.nulls:
            return table
        rows = {name: null.verdict(table.loc[name]) for name, null in self.nulls.items()}
        verdicts = pd.DataFrame.from_dict(
            rows, orient="index", columns=["null_low", "null_high", "beats_null"]
        )
        return table.join(verdicts.astype({"beats_null": "boolean"}))

    def to_dict(self) -> dict[str, Any]:
        """The summary as plain JSON types."""
        parameters = {
            name: {
                key: None if pd.isna(value) else value
                for key, value in row.items()
                if name in self.nulls or "null" not in key
            }
            for name, row in self.summary().replace([np.inf], np.nan).to_dict("index").items()
        }
        suspect = by_animal(self.tracks, self.left_out)
        return {
            "converged": self.converged,
            "method": "laplace" if self.approximate else "mcmc",
            **self.facts,
            "parameters": parameters,
            "surface_r_hat": {
                name: value if np.isfinite(value) else None for name, value in self.surface_r_hat.items()
            },
            "interval": self.steps.scene.interval,
            "time_unit": self.tracks.time_unit,
            "share_of_time": self.share_of_time,
            "animals": {
                name: row | {"suspect": suspect.get(name, {})}
                for name, row in self.coverage[["fixes", "steps", "share_of_time"]].to_dict("index").items()
            },
            "counts": dict(self.counts),
            "notes": list(self.notes),
            "seed": self.seed,
        }

    @cached_property
    def steps(self) -> Steps:
        return self.model.steps(self.used)

    def surface(self, name: str, xy: ArrayLike) -> pd.DataFrame:
        """A surface, such as potential or motility, at the points (n, 2): its mean, sd and quantiles.

        One that is defined only up to a constant has mean zero over these points.
        """
        scene = self.steps.scene
        landscapes = self.model.landscapes(scene)
        if name not in landscapes:
            raise unknown("surface", name, landscapes)
        heights, basis, relative = landscapes[name]
        points = np.array(xy, float).reshape(-1, 2)
        matrix = basis.matrix(scene.arena.clamp(points) if scene.arena else points)
        draws = self.pooled
        level = heights(draws, matrix.mean(axis=0)[None]) if relative else 0
        tables = [describe(heights(draws, matrix[i : i + 2000]) - level) for i in range(0, len(points), 2000)]
        return pd.concat(
            [pd.DataFrame(points, columns=["x", "y"]), pd.concat(tables, ignore_index=True)], axis=1
        )

    def to_datatree(self) -> "xr.DataTree":
        """The fit in ArviZ's layout."""
        from wayfare.fitting.storage import to_datatree

        return to_datatree(self)

    def save(self, path: PathLike) -> None:
        """Write a NetCDF file, whole or not at all."""
        from wayfare.fitting.storage import save

        save(self, path)


def load(path: PathLike) -> Fit:
    """Read a fit that `Fit.save` wrote."""
    from wayfare.fitting.storage import load

    return load(path)


def describe(draws: Array) -> pd.DataFrame:
    """draws: (draws, quantities)."""
    low, median, high = np.quantile(draws, [0.025, 0.5, 0.975], axis=0)
    return pd.DataFrame(
        {
            "mean": draws.mean(axis=0),
            "sd": draws.std(axis=0, ddof=1),
            "q2.5": low,
            "q50": median,
            "q97.5": high,
        }
    )
