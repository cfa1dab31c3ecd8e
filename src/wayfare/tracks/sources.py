"""From whatever the user hands over to the fixes of each table in it."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from wayfare.errors import InputError
from wayfare.files import PathLike
from wayfare.space import layers
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.formats import gis, idtracker, open_file, recognised
from wayfare.tracks.formats.frames import from_memory
from wayfare.tracks.formats.poses import with_part
from wayfare.tracks.options import Options
from wayfare.tracks.settling import settled
from wayfare.tracks.table import NoFixes, Table

# What is read from a folder. Of one recording in several forms, the first is taken.
_SUFFIXES = (".h5", ".hdf5", ".npz", ".parquet", ".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xlsm", ".gpx")
_GIS_SUFFIXES = (*layers.SUFFIXES, ".zip")
# Wildlife Computers' other tables repeat the positions in a tag's Locations.csv, or give rough ones.
_BESIDE_LOCATIONS = (
    r"(-\d+)?(-(All|Argos|RawArgos|FastGPS|FastLoc|FastLocGPS|GPE\d?|Corrupt|HaulOut|Histos|MinMaxDepth|SST|Status|PDTs"
    r"|Series|SeriesRange|Behavior|DailyData|MixLayer|LightLoc|DDN)\.csv|.*\.km[lz])"
)


def files_in(path: PathLike) -> list[Path]:
    """The file itself; or a folder's data files, or if it has none, those of its subfolders."""
    path = Path(path)
    if not path.is_dir():
        return [path]
    try:
        entries = sorted(entry for entry in path.iterdir() if not entry.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    tags = [
        re.escape(found[1])
        for entry in entries
        if (found := re.fullmatch(r"(.+?)(-\d)?-Locations\.csv", entry.name))
    ]
    if tags:
        entries = [
            entry
            for entry in entries
            if not re.fullmatch(f"({'|'.join(tags)}){_BESIDE_LOCATIONS}", entry.name)
        ]
    files = _ending(entries, _SUFFIXES)
    for file in _ending(entries, _GIS_SUFFIXES):
        if _stem(file) not in map(_stem, files) and gis.has_fixes(file):
            files.append(file)
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    return files or [file for folder in folders for file in files_in(folder)] or _ending(entries, (".npy",))


def _ending(entries: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    files = [entry for entry in entries if entry.suffix.lower() in suffixes and entry.is_file()]
    return sorted(files, key=lambda file: (suffixes.index(file.suffix.lower()), len(file.name)))


def side_files(path: PathLike) -> list[Path]:
    """The files beside a file of fixes that decide how it reads, such as a .prj or attributes.json."""
    return [*layers.side_files(path), *idtracker.side_files(Path(path))]


def read_sources(source: Any, options: Options) -> tuple[list[Fixes], list[Path], list[str]]:
    """The fixes of each table, the files with their side files, and notes on what was passed over."""
    sources = list(source) if isinstance(source, list | tuple) else [source]
    paths = [Path(item) for item in sources if isinstance(item, str | os.PathLike)]
    files = {file.resolve(): file for path in paths for file in files_in(path)}.values()
    reader = _Reader(options)
    for number, item in enumerate(sources, 1):
        if not isinstance(item, str | os.PathLike):
            reader.add([from_memory(item)], str(number))
    videos: dict[tuple[Path, str], Path] = {}
    for file, name in zip(files, _recordings(files), strict=True):
        video = file.parent, re.sub("_(tidy|filtered)$", "", _stem(file))
        if video in videos and file not in paths:
            reader.notes.append(f"Passed over {file.name}, as another form of {videos[video].name}.")
            continue
        try:
            tables = open_file(file, options)
            # Two columns of numbers beside files with headings are more likely a calibration.
            if file not in paths and any(not piece.table.headless for piece in reader.pieces):
                tables = [table for table in tables if not table.headless]
            reader.add(tables, name, file)
        except InputError as error:
            if not isinstance(error, NoFixes) or file in paths:
                raise InputError(str(error) if str(file) in str(error) else f"{file}: {error}") from error
            reader.notes.append(f"Passed over {file.name}, which has no coordinates.")
        else:
            if reader.pieces[-1].table.video:
                videos[video] = file
    if not reader.pieces:
        where = ", ".join(map(str, paths)) or "an empty list"
        raise InputError(
            f"Found no file of fixes in {where}. If their columns have unusual names, give --x and --y."
        )
    return reader.pieces, [*files, *(side for file in files for side in side_files(file))], reader.notes


class _Reader:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.part: str | None = None  # the body part that was followed last
        self.pieces: list[Fixes] = []
        self.notes: list[str] = []

    def add(self, tables: list[Table], name: str, file: Path | None = None) -> None:
        """A workbook's sheets without fixes are passed over, unless all are so."""
        read, failures = [], []
        if not self.options.sheet and not all(table.headless for table in tables):
            tables = [table for table in tables if not table.headless]
        for table in tables:
            table, self.part = with_part(recognised(table, file, self.options), self.options, self.part)
            try:
                read.append(settled(table, self.options))
            except NoFixes as failure:
                failures.append(failure)
        if not read:
            raise failures[0] if failures else NoFixes("The file is empty.")
        if len(read) > 1:
            sheets = [piece.table.recording for piece in read]
            self.notes.append(
                f"Read the sheets or layers {sheets} of {name} together. Choose one with --sheet."
            )
        for piece in read:
            recording = f"{name}/{piece.table.recording}" if len(read) > 1 else name
            if piece.table.format == "TRex":  # one file per animal
                recording = re.sub(r"_(id|fish)\d+$", "", recording)
            self.pieces.append(replace(piece, table=replace(piece.table, recording=recording)))


def _stem(file: Path) -> str:
    return re.sub(r"(?i)(\.analysis)?(\.\w{1,7})?(\.gz)?$", "", file.name, count=1) or file.name


def _recordings(files: Iterable[Path]) -> list[str]:
    """A name for each file: its stem, with as many of its folders as tell it from the others."""
    paths = [(*file.absolute().parent.parts, _stem(file)) for file in files]
    depth = 1
    while max(Counter(path[-depth:] for path in set(paths)).values(), default=0) > 1:
        depth += 1
    return ["/".join(path[-depth:]) for path in paths]
