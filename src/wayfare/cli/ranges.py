"""The command that estimates home ranges, and its text."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, dropped, lines, paragraph
from wayfare.cli.options import Json, Quiet, Seed, Workers, grouped, pairs
from wayfare.cli.reading import Source, Space
from wayfare.errors import InputError
from wayfare.files import check_output

if TYPE_CHECKING:
    from wayfare.api import Ranges

_MOST_PAIRS = 20
_DURATIONS = {"d": 86400, "h": 3600, "min": 60}


@grouped
def home_range(
    source: Source,
    space: Space,
    geojson: Annotated[
        Path | None, typer.Option(help="Write the 95% and 50% contours, in longitude and latitude.")
    ] = None,
    all_outlines: Annotated[
        bool, typer.Option("--all-outlines", help="Add plain KDE and convex polygons to the GeoJSON.")
    ] = False,
    crs: Annotated[str | None, typer.Option(help="The grid that x and y are on, such as EPSG:26915.")] = None,
    by: Annotated[
        str | None, typer.Option(help="Compare mean areas between groups, such as sex.", metavar="COLUMN")
    ] = None,
    model: Annotated[
        str | None, typer.Option(help="independent, ou or ouf; by default the data choose.")
    ] = None,
    isotropic: Annotated[
        bool | None,
        typer.Option("--isotropic/--anisotropic", help="Round or elongated; by default the data choose."),
    ] = None,
    error: Annotated[
        str | None,
        typer.Option(
            help="Location error: its sd per axis at HDOP 1, or fit to estimate it.", metavar="SD|fit"
        ),
    ] = None,
    dop: Annotated[
        str | None,
        typer.Option(help="The column that scales error; by default HDOP or DOP.", metavar="COLUMN"),
    ] = None,
    prior: Annotated[
        list[str] | None, typer.Option(help="Replace a prior, as in 'sigma=LogNormal(500, 0.5)'.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Give areas to animals that show no range.")] = False,
    keep_spikes: Annotated[
        bool, typer.Option("--keep-spikes", help="Keep lone fixes far beyond a range.")
    ] = False,
    seed: Seed = None,
    workers: Workers = None,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Estimate each animal's home range, and say whether it has one."""
    from wayfare.analysis.ranges.plane import Coordinates

    if geojson:
        check_output(geojson, [*source.paths(), space.arena, space.zones])
    elif all_outlines:
        raise InputError("--all-outlines adds to the GeoJSON file. Name one with --geojson.")
    tracks = source.read(space)
    if geojson:
        Coordinates.of(tracks, crs).require_place()
    result = wf.home_ranges(
        tracks,
        model=model,
        isotropic=isotropic,
        error=_error(error),
        dop=dop,
        priors=pairs("--prior", prior),
        by=by,
        crs=crs,
        force=force,
        keep_spikes=keep_spikes,
        seed=seed,
        workers=workers,
        progress=not quiet and sys.stderr.isatty(),
    )
    try:
        if geojson:
            result.to_geojson(geojson, ("akde", "kde", "mcp") if all_outlines else ("akde",))
            mapped = sum(bool(animal.outlines) for animal in result.animals.values())
            print(f"Wrote the ranges of {mapped} of {len(tracks.ids)} animals to {geojson}.", file=sys.stderr)
    finally:  # a full disk must not cost the result
        print(json.dumps(result.to_dict(), indent=2) if as_json else _text(result))
    raise typer.Exit(0 if result.converged else 3)


def _error(text: str | None) -> Any:
    try:
        return text if text in (None, "fit") else float(text or "")
    except ValueError:
        raise InputError(
            f"--error takes a number without a unit, such as 10, or fit; got {text!r}."
        ) from None


def _figure(value: float) -> str:
    """To three digits."""
    if math.isnan(value):
        return "-"
    places = 2 - math.floor(math.log10(value)) if value else 0
    return f"{value:,.{max(places, 0)}f}" if -7 < places < 8 else f"{value:.2e}"


def _interval(estimate: float, low: float, high: float) -> str:
    return "-" if math.isnan(estimate) else f"{_figure(estimate)} ({_figure(low)} to {_figure(high)})"


def _cell(row: Any, key: str, scale: float = 1) -> str:
    return _interval(*(row[key + end] / scale for end in ("", "_low", "_high")))


def _duration(row: Any, key: str, unit: str) -> str:
    fitting = (name for name, length in _DURATIONS.items() if unit == "s" and row[key] >= length)
    name = next(fitting, unit)
    return _cell(row, key, _DURATIONS[name] if name != unit else 1) + f" {name}" * (not math.isnan(row[key]))


def _table(title: str, header: list[str], rows: list[list[str]], left: set[int]) -> list[str]:
    return [title, aligned([header, *rows], left), ""] if rows else []


def _animals(ranges: "Ranges") -> list[str]:
    table = ranges.summary()
    areas = [
        [name, f"{row.fixes:,}", row.resident, _cell(row, "area"), _cell(row, "core_area")]
        + [_figure(row[key]) for key in ("gaussian_area", "kde_area", "mcp_area")]
        for name, row in table.iterrows()
    ]
    errors = int(table["error"].notna().any())
    models = [
        [name, row.model, _figure(row.effective_n)]
        + [_duration(row, key, ranges.time_unit) for key in ("tau_position", "tau_velocity")]
        + [f"{_cell(row, 'error')} {ranges.coordinates.unit}"] * errors
        for name, row in table.dropna(subset="model").iterrows()
    ]
    return [
        *_table(
            f"Areas in {ranges.area_unit}, with 95% intervals",
            ["animal", "fixes", "resident", "95% AKDE", "50% AKDE", "95% Gaussian", "95% KDE", "95% MCP"],
            areas,
            {0, 2},
        ),
        *_table(
            "Movement",
            ["animal", "model", "effective n", "crossing time", "velocity persists"] + ["error"] * errors,
            models,
            {0, 1},
        ),
        "Residency",
        *(paragraph(f"{name}: {row.resident}. {row.reason}") for name, row in table.iterrows()),
        "",
    ]


def _together(ranges: "Ranges") -> list[str]:
    population, overlap = (
        ranges.population,
        ranges.overlap.sort_values("akde", ascending=False, kind="stable"),
    )
    means = [
        [name, f"{row.animals:.0f}", _interval(row.estimate, row.low, row.high)]
        for name, row in population.iterrows()
        if ranges.groups or row.animals > 1
    ]
    ratios = [
        [
            f"{row.group} / {row.versus}",
            _interval(row.estimate, row.low, row.high),
            f"{row.probability_larger:.3f}",
        ]
        for row in ranges.contrasts.itertuples()
    ]
    alike = [
        [row.first, row.second, f"{row.akde:.2f}", f"{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})"]
        for row in overlap.head(_MOST_PAIRS).itertuples()
    ]
    rest = f": the top {_MOST_PAIRS} of {len(overlap):,} pairs; --json has all" * (len(overlap) > _MOST_PAIRS)
    return [
        *_table(
            f"Population mean of 95% AKDE, in {ranges.area_unit}", ["group", "animals", "mean"], means, {0}
        ),
        *_table("Ratios of mean areas", ["groups", "ratio", "P(above 1)"], ratios, {0}),
        *_table(f"Overlap, from 0 to 1{rest}", ["animal", "with", "AKDE", "Gaussian"], alike, {0, 1}),
    ]


def _text(ranges: "Ranges") -> str:
    notes = list(ranges.notes)
    if ranges.tracks.dropped:
        notes.append(f"Dropped rows: {dropped(ranges.tracks.dropped)}.")
    if doubtful := [name for name, animal in ranges.animals.items() if not animal.converged]:
        notes.append(f"NOT CONVERGED: do not trust {', '.join(doubtful)}. Try a simpler --model or --error.")
    return lines(*_animals(ranges), *_together(ranges), *map(paragraph, notes), f"Seed {ranges.seed}.")
