"""The command that estimates home ranges, and its text."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import wayfare as wf
from wayfare.cli.layout import aligned, dropped, lines, paragraph
from wayfare.cli.options import Json, Quiet, Seed, Where, grouped, pairs
from wayfare.cli.reading import Source, Space
from wayfare.cli.report import write
from wayfare.errors import InputError
from wayfare.files import check_output
from wayfare.report.words import Table

if TYPE_CHECKING:
    from wayfare.api import Ranges


@grouped
def home_range(
    source: Source,
    space: Space,
    geojson: Annotated[
        Path | None, typer.Option(help="Write the 95% and 50% contours, in longitude and latitude.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write the results as one HTML page.")] = None,
    all_outlines: Annotated[
        bool, typer.Option("--all-outlines", help="Add plain KDE and convex polygons to the GeoJSON.")
    ] = False,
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
    seed: Seed = None,
    *,
    where: Where,
    as_json: Json = False,
    quiet: Quiet = False,
) -> None:
    """Estimate each animal's home range, and say whether it has one."""
    from wayfare.analysis.ranges.plane import Coordinates

    for output in filter(None, (geojson, report)):
        check_output(output, source.paths(space))
    if geojson and report and geojson.resolve() == report.resolve():
        raise InputError(f"--geojson and --report both name {report}. Give each its own file.")
    if all_outlines and not geojson:
        raise InputError("--all-outlines adds to the GeoJSON file. Name one with --geojson.")
    tracks = source.read(space)
    if geojson:
        Coordinates.of(tracks, None).require_place()
    result = wf.home_ranges(
        tracks,
        model=model,
        isotropic=isotropic,
        error=_error(error),
        dop=dop,
        priors=pairs("--prior", prior),
        by=by,
        force=force,
        seed=seed,
        workers=where.chosen,
        progress=not quiet and sys.stderr.isatty(),
    )
    try:
        if geojson:
            result.to_geojson(geojson, ("akde", "kde", "mcp") if all_outlines else ("akde",))
            mapped = sum(bool(animal.outlines) for animal in result.animals.values())
            print(f"Wrote the ranges of {mapped} of {len(tracks.ids)} animals to {geojson}.", file=sys.stderr)
        if report:
            write(result, report, progress=False)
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


def _tables(tables: list[Table]) -> list[str]:
    return [
        line
        for own in tables
        if own.rows
        for line in (own.title, aligned([own.header, *own.rows], own.left), "")
    ]


def _text(ranges: "Ranges") -> str:
    from wayfare.report.range_tables import of_animals, together, warning

    notes = list(ranges.notes)
    if ranges.tracks.dropped:
        notes.append(f"Dropped rows: {dropped(ranges.tracks.dropped)}.")
    verdicts = (f"{name}: {a.residency.verdict}. {a.residency.reason}" for name, a in ranges.animals.items())
    return lines(
        *_tables(of_animals(ranges)),
        "Residency",
        *map(paragraph, verdicts),
        "",
        *_tables(together(ranges)),
        *map(paragraph, filter(None, [*notes, warning(ranges)])),
        f"Seed {ranges.seed}.",
    )
