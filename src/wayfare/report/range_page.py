"""What the report of home ranges finds and shows."""

import math
from collections.abc import Iterator

from wayfare.analysis.ranges import Ranges
from wayfare.report import canvas, plot
from wayfare.report.estimates import ranked_height
from wayfare.report.methods import extent, range_methods
from wayfare.report.page import Page, Picture, Section
from wayfare.report.range_tables import of_animals, together, warning
from wayfare.report.suspect_section import suspect_section
from wayfare.report.words import Table, counted, duration, interval, listed, tallied

_PICTURED = 12


def range_page(found: Ranges) -> Page:
    caption, height = (
        "The contours that hold 95% and 50% of each animal's time.",
        canvas.map_height(found.tracks.used),
    )
    overview = [Picture.of(caption, plot.ranges, found, height=height)]
    if mapped := sum(bool(animal.outlines) for animal in found.animals.values()):
        overview.append(
            Picture.of("Areas, with 95% intervals.", plot.areas, found, height=ranked_height(mapped))
        )
    fitted, each = [name for name, animal in found.animals.items() if animal.variogram is not None], []
    for name in fitted[:_PICTURED]:
        animal = found.animals[name]
        each += [
            Picture.of(
                f"{name}. Resident: {animal.residency.verdict}. {animal.residency.reason}",
                plot.ranges,
                found,
                name,
            ),
            Picture.of(
                f"The variogram of {name}, under the model {animal.model}.", plot.variogram, found, name
            ),
        ]
    text = ["A variogram that levels off shows a range. If the model is right, the points follow its curve."]
    text += [f"These are the first {_PICTURED} of {len(fitted):,} animals."] * (len(fitted) > _PICTURED)
    verdicts = [[name, own.residency.verdict, own.residency.reason] for name, own in found.animals.items()]
    return Page(
        title="Home ranges",
        subtitle=extent(found.tracks.used),
        warning=warning(found),
        findings=[*_findings(found), *found.notes],
        sections=[
            Section("Ranges", (), overview, [*of_animals(found), *together(found)]),
            Section("Each animal", text * bool(each), each),
            suspect_section(found.tracks, found.tracks),
            Section(
                "Diagnostics",
                [
                    warning(found) or "Every posterior has enough effective draws.",
                    f"Dropped rows: {tallied(found.tracks.dropped) or 'none'}.",
                ],
                tables=[Table("Residency", ["animal", "resident", "reason"], verdicts, {0, 1, 2})],
            ),
        ],
        methods=range_methods(found),
    )


def _findings(found: Ranges) -> Iterator[str]:
    """Forced areas are no home ranges, and so no findings."""
    table, unit = found.summary(), found.area_unit
    for verdict, meaning in (
        ("yes", "Resident"),
        ("unclear", "Not clearly resident"),
        ("no", "Not resident"),
    ):
        if names := list(table.index[table["resident"] == verdict]):
            yield f"{meaning}: {len(names):,} of {counted(len(table), 'animal')} ({listed(names)})."
    ranged = table[[animal.residency.has_range for animal in found.animals.values()]].sort_values("area")
    areas = [f"{interval(r.area, r.area_low, r.area_high)} {unit} for {r.Index}" for r in ranged.itertuples()]
    if len(areas) < 2:
        yield (
            f"The 95% home range is {areas[0]}."
            if areas
            else "No animal has a home range that can be measured."
        )
        return
    yield f"The 95% home ranges run from {areas[0]} to {areas[-1]}."
    mean = found.population.iloc[0]
    yield f"The population's mean range is {interval(mean.estimate, mean.low, mean.high)} {unit}."
    for row in found.contrasts.itertuples():
        verdict = "a clear difference" if row.low > 1 or row.high < 1 else "no clear difference"
        ratio = interval(row.estimate, row.low, row.high)
        yield f"The mean range of group {row.group} is {ratio} times that of group {row.versus}: {verdict}."
    pairs = found.overlap[found.overlap[["first", "second"]].isin(list(ranged.index)).all(axis=1)]
    for row in pairs.nlargest(1, "akde").itertuples():
        most = f"{row.first} and {row.second} overlap the most: {row.akde:.2f} on a scale from 0 to 1."
        when = _simultaneity(row.tracked_together, found.time_unit)
        yield f"{most} {when}" if row.akde >= 0.005 else "No two ranges overlap."


def _simultaneity(together: float, unit: str) -> str:
    if math.isnan(together):
        return "The clock cannot tell whether they were tracked at the same time."
    if together:
        return f"They were tracked at the same time for {duration(together, unit)}."
    return "They were never tracked at the same time, so they may not have shared that land."
