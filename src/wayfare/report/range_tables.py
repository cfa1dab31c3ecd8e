"""Home ranges as tables, for the terminal and the page."""

import math
from typing import Any

from wayfare.analysis.ranges import Ranges
from wayfare.report.words import Table, duration, figure, interval, time_scale

_MOST_PAIRS = 20


def _cell(row: Any, key: str, scale: float = 1) -> str:
    return interval(*(row[key + end] / scale for end in ("", "_low", "_high")))


def _duration(row: Any, key: str, unit: str) -> str:
    name, size = time_scale(row[key], unit)
    return _cell(row, key, size) + f" {name}" * (not math.isnan(row[key]))


def _tracked_together(length: float, unit: str) -> str:
    if math.isnan(length):
        return "unknown"
    return duration(length, unit) if length else "never"


def of_animals(ranges: Ranges) -> list[Table]:
    table = ranges.summary()
    areas = [
        [name, f"{row.fixes:,}", row.resident, _cell(row, "area"), _cell(row, "core_area")]
        + [figure(row[key]) for key in ("gaussian_area", "kde_area", "mcp_area")]
        for name, row in table.iterrows()
    ]
    errors = int(table["error"].notna().any())
    models = [
        [name, row.model, figure(row.effective_n)]
        + [_duration(row, key, ranges.time_unit) for key in ("tau_position", "tau_velocity")]
        + [f"{_cell(row, 'error')} {ranges.coordinates.unit}"] * errors
        for name, row in table.dropna(subset="model").iterrows()
    ]
    return [
        Table(
            f"Areas in {ranges.area_unit}, with 95% intervals",
            ["animal", "fixes", "resident", "95% AKDE", "50% AKDE", "95% Gaussian", "95% KDE", "95% MCP"],
            areas,
            {0, 2},
        ),
        Table(
            "Movement",
            ["animal", "model", "effective n", "crossing time", "velocity persists"] + ["error"] * errors,
            models,
            {0, 1},
        ),
    ]


def together(ranges: Ranges) -> list[Table]:
    population, overlap = (
        ranges.population,
        ranges.overlap.sort_values("akde", ascending=False, kind="stable"),
    )
    means = [
        [name, f"{row.animals:.0f}", interval(row.estimate, row.low, row.high)]
        for name, row in population.iterrows()
        if ranges.groups or row.animals > 1
    ]
    ratios = [
        [
            f"{row.group} / {row.versus}",
            interval(row.estimate, row.low, row.high),
            f"{row.probability_larger:.3f}",
        ]
        for row in ranges.contrasts.itertuples()
    ]
    alike = [
        [
            row.first,
            row.second,
            f"{row.akde:.2f}",
            f"{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})",
            _tracked_together(row.tracked_together, ranges.time_unit),
        ]
        for row in overlap.head(_MOST_PAIRS).itertuples()
    ]
    rest = f": the top {_MOST_PAIRS} of {len(overlap):,} pairs; --json has all" * (len(overlap) > _MOST_PAIRS)
    return [
        Table(
            f"Population mean of 95% AKDE, in {ranges.area_unit}", ["group", "animals", "mean"], means, {0}
        ),
        Table("Ratios of mean areas", ["groups", "ratio", "P(above 1)"], ratios, {0}),
        Table(
            f"Overlap, from 0 to 1{rest}",
            ["animal", "with", "AKDE", "Gaussian", "tracked together"],
            alike,
            {0, 1},
        ),
    ]


def warning(ranges: Ranges) -> str:
    doubtful = ", ".join(name for name, animal in ranges.animals.items() if not animal.converged)
    return f"NOT CONVERGED: do not trust {doubtful}. Try a simpler --model or --error." * bool(doubtful)
