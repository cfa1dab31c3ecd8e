"""The part of a report that shows the fixes which were left out."""

from wayfare.fitting.result import Fit
from wayfare.report import canvas, plot
from wayfare.report.page import Picture, Section
from wayfare.report.words import Table, tallied
from wayfare.tracks.describe import by_animal
from wayfare.tracks.tracks import Tracks


def suspect_section(source: Fit | Tracks, tracks: Tracks) -> Section:
    """`tracks` are all the fixes of `source`."""
    rows = [[name, tallied(counts)] for name, counts in by_animal(tracks, source.left_out).items()]
    if not rows:
        return Section("Data", ["No fix was left out as suspect."])
    caption = "The suspect fixes, which were left out. To use them, give --keep-suspect."
    return Section(
        "Data",
        pictures=[Picture.of(caption, plot.suspects, source, height=canvas.map_height(tracks))],
        tables=[Table("Suspect fixes", ["animal", "fixes, by reason"], rows, {0, 1})],
    )
