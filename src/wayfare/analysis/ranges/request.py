"""`home_ranges`: from tracks and options to one job per animal."""

import hashlib
from collections.abc import Iterator, Mapping

import numpy as np

from wayfare.analysis.ranges import columns
from wayfare.analysis.ranges.animal import AnimalRange, Job
from wayfare.analysis.ranges.model import KINDS, Error, Fixes
from wayfare.analysis.ranges.plane import Coordinates, Plane
from wayfare.analysis.ranges.priors import chosen
from wayfare.analysis.ranges.result import Ranges
from wayfare.arrays import Array
from wayfare.errors import InputError, chosen_seed, require_positive, unknown
from wayfare.inference.priors import Prior
from wayfare.progress import showing
from wayfare.tracks.describe import doubts, suspects
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import UNSTATED_LENGTH
from wayfare.workers import LIGHT_FIXES, Workers, pool

_LEAST_ERROR, _MOST_ERROR = 1e-15, 1000  # times the tracks' width


def home_ranges(
    tracks: Tracks,
    *,
    model: str | None = None,
    isotropic: bool | None = None,
    error: Error = None,
    dop: str | None = None,
    priors: Mapping[str, Prior | str] | None = None,
    by: str | None = None,
    crs: str | int | None = None,
    force: bool = False,
    seed: int | None = None,
    workers: Workers = None,
    progress: bool = False,
) -> Ranges:
    """Each animal's home range, or the reason that it has none.

    The data choose the model unless `model` ("independent", "ou" or "ouf") or `isotropic` is given. `error`
    is the location error's standard deviation per axis, or "fit" to estimate it; it is scaled by the
    column `dop`, which by default is found by its name. `by` is a column that puts the animals in groups.
    `crs` places grid coordinates on Earth, if `read` was not told it. `force` gives areas to animals that
    show no range. `priors` replaces the defaults for tau_position, tau_velocity, sigma or error.
    Suspect fixes are left out.
    """
    if not isinstance(tracks, Tracks):
        raise InputError(
            f"home_ranges takes Tracks, not {type(tracks).__name__}. Make them with wayfare.read."
        )
    kinds = [kind.lower() for kind in KINDS]
    if model is not None and str(model).lower() not in kinds:
        raise unknown("range model", model, kinds)
    if error not in (None, "fit"):
        require_positive("error, unless it is 'fit',", error, or_zero=True)
    if dop and not error:
        raise InputError("--dop scales location error. Give --error too: a standard deviation, or fit.")
    seed = chosen_seed(seed)

    own = chosen(priors or {}, error == "fit")
    coordinates = Coordinates.of(tracks, crs)
    notes = [*tracks.notes, *suspects(tracks, tracks.left_out), *doubts(tracks)]
    if tracks.unit == UNSTATED_LENGTH and not coordinates.crs:
        notes.append("Coordinates are taken as metres. If they are not, give --unit or --crs.")
    time, time_unit = columns.continuous_time(tracks, notes)
    dilution = columns.dilution(tracks, dop, notes) if error else np.ones(len(tracks))
    groups = {} if by is None else columns.groups(tracks, by, notes)

    used = np.flatnonzero(tracks.inside & tracks.left_out.isna())
    _require_plausible(error, tracks.xy[used], coordinates)
    by_animal = np.split(used, np.searchsorted(tracks.animal[used], np.arange(1, len(tracks.ids))))
    jobs = [
        Job(
            Fixes(time[rows], tracks.xy[rows], dilution[rows], error or None, own),
            coordinates,
            None if model is None else kinds.index(model.lower()),
            None if isotropic is None else bool(isotropic),
            force,
            time_unit,
            # Keyed by ID, so that an animal's result does not depend on which others are in the file.
            np.random.SeedSequence([seed, *hashlib.sha256(name.encode()).digest()[:8]]),
        )
        for name, rows in zip(tracks.ids, by_animal, strict=True)
    ]
    animals: dict[str, AnimalRange] = {}
    light = len(tracks) < LIGHT_FIXES * len(jobs)
    with pool(workers) as executor, showing(progress) as bars:
        bars.show("Home ranges", 0, len(jobs))
        for name, animal in zip(tracks.ids, executor.map(Job.run, jobs, light=light), strict=True):
            animals[name] = animal
            bars.show("Home ranges", len(animals), len(jobs))
    if model is not None and model.lower() == "independent":
        notes.append("The independent model ignores autocorrelation, so its intervals may be far too narrow.")
    return Ranges(tracks, animals, coordinates, time_unit, groups, seed, (*notes, *_caveats(animals)))


def _require_plausible(error: Error, xy: Array, coordinates: Coordinates) -> None:
    if isinstance(error, str) or not error or not len(xy):
        return
    width = float(np.nanmax(np.ptp(Plane.around(xy, coordinates.crs)[1], axis=0)))
    if width and not _LEAST_ERROR < error / width < _MOST_ERROR:
        size = "larger than" if error > width else "as nothing beside"
        raise InputError(
            f"--error {error:g} is {size} the tracks, which span {width:,.6g}. Give the standard "
            f"deviation of a fix's error in {coordinates.unit}."
        )


def _caveats(animals: Mapping[str, AnimalRange]) -> Iterator[str]:
    if forced := [name for name, a in animals.items() if a.density and not a.residency.has_range]:
        yield f"These areas were forced, and are not home ranges: {', '.join(forced)}."
    if 1 < (ranged := sum(animal.residency.has_range for animal in animals.values())) < len(animals):
        yield f"Population means describe only the {ranged} of {len(animals)} animals with a range."
