"""What an analysis used of the tracks, as tables and sentences for the terminal and the page."""

from typing import TYPE_CHECKING

from wayfare.report.words import Table, counted, percent

if TYPE_CHECKING:
    from wayfare.fitting.result import Fit


def steps_used(fit: "Fit") -> str:
    """Such as '1,200 steps of 1 h, which cover 96% of the tracked time'."""
    from wayfare.tracks.units import written

    steps = counted(int(fit.coverage["steps"].sum()), "step")
    interval = written(fit.steps.scene.interval, fit.tracks.time_unit)
    pace = f"of {interval}" if fit.tracks.timed else "between consecutive fixes"
    return f"{steps} {pace}, which cover {percent(fit.share_of_time)} of the tracked time"


def coverage_table(fit: "Fit") -> Table:
    """The animals that are covered least come first."""
    table = fit.coverage.sort_values("share_of_time", kind="stable")
    rows = [
        [row.Index, f"{row.fixes:,}", f"{row.suspect:,}", f"{row.steps:,}", percent(row.share_of_time)]
        for row in table.itertuples()
    ]
    return Table("What was used", ["animal", "fixes", "suspect", "steps used", "share of time"], rows, {0})
