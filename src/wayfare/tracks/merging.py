"""Several files or sheets as one data set."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.grids import several_zones, to_degrees
from wayfare.tracks.recordings import SHARED_IDS
from wayfare.tracks.tracks import APART


def merged(pieces: list[Fixes]) -> Fixes:
    pieces = [piece for piece in pieces if piece.kept.any() or piece.dropped.total()] or pieces[:1]
    if len(pieces) == 1:
        return pieces[0]
    pieces = _on_one_grid(pieces)
    first = _check_alike([piece for piece in pieces if piece.kept.any()] or pieces)
    limits.check(sum(len(piece.time) for piece in pieces), limits.ROWS, "rows")
    names, clash = _names(pieces)
    frame = pd.concat([piece.table.frame for piece in pieces], ignore_index=True)
    for name in {name for p in pieces for name in p.table.frame.select_dtypes("category")}:
        if not isinstance(frame[name].dtype, pd.CategoricalDtype):  # the pieces' categories differ
            frame[name] = frame[name].astype("str").astype("category")
    if (clash and first.clock in ("numbers", "rows")) or APART in frame:
        frame[APART] = union_categoricals([_recordings(piece) for piece in pieces])
    ids = sorted({name for own in names for name in own})
    index = pd.Index(ids, object)
    animal = [
        np.append(index.get_indexer(own), -1)[piece.animal] for own, piece in zip(names, pieces, strict=True)
    ]
    return replace(
        first,
        table=replace(first.table, frame=frame, crs=next((p.table.crs for p in pieces if p.table.crs), None)),
        ids=ids,
        animal=np.concatenate(animal),
        time=np.concatenate([piece.time for piece in pieces]),
        xy=np.concatenate([piece.xy for piece in pieces]),
        kept=np.concatenate([piece.kept for piece in pieces]),
        unit=next((piece.unit for piece in pieces if piece.unit), None),
        time_unit=next((piece.time_unit for piece in pieces if piece.time_unit), None),
        roles={
            role: ", ".join(dict.fromkeys(piece.roles[role] for piece in pieces if role in piece.roles))
            for other in pieces
            for role in other.roles
        },
        dropped=sum((piece.dropped for piece in pieces), Counter()),
        notes=list(dict.fromkeys([SHARED_IDS, *_notes(pieces)])) if clash else _notes(pieces),
    )


def _on_one_grid(pieces: list[Fixes]) -> list[Fixes]:
    """Pieces that say they are on different grids, or beside others in degrees, are brought to degrees."""
    stated = {piece.table.crs for piece in pieces if piece.table.crs}
    zones = {piece.table.zone for piece in pieces if piece.table.zone}
    if not (stated or zones):
        return pieces
    import pyproj

    grids = [pyproj.CRS(crs) for crs in stated]
    if zones and len(zones := zones | {(grid.utm_zone or grid.name).rstrip("NS") for grid in grids}) > 1:
        raise several_zones(sorted(zones))
    if all(grid == grids[0] for grid in grids) and not any(piece.degrees for piece in pieces):
        return pieces
    return [
        replace(
            piece,
            xy=to_degrees(piece.xy, piece.table.crs),
            degrees=True,
            table=replace(piece.table, crs=None),
        )
        if piece.table.crs
        else piece
        for piece in pieces
    ]


def _recordings(piece: Fixes) -> pd.Categorical:
    """Each row's file, and its recording within that if there are several."""
    name = str(piece.table.recording)
    if APART not in piece.table.frame:
        return pd.Categorical.from_codes(np.zeros(len(piece.time), int), [name])
    return pd.Categorical(piece.table.frame[APART]).rename_categories(lambda own: f"{name}/{own}")


def _check_alike(pieces: list[Fixes]) -> Fixes:
    seen: dict[str, tuple[str, str | None]] = {}
    for piece in pieces:
        traits = {
            "coordinates": "degrees" if piece.degrees else "planar",
            "clocks": piece.clock,
            "units": piece.unit,
            "units of time": piece.time_unit,
            "y axes": "down" if piece.table.y_down else "up",
        }
        for trait, value in traits.items():
            if value and (earlier := seen.setdefault(trait, (value, piece.table.recording)))[0] != value:
                raise InputError(
                    f"{earlier[1]} and {piece.table.recording} have different {trait} "
                    f"({earlier[0]} and {value}), so they are not one data set. Read them apart."
                )
    return pieces[0]


def _names(pieces: list[Fixes]) -> tuple[list[list[str]], bool]:
    """Each piece's IDs in the whole, and whether they clashed. An unnamed animal gets its file's name."""
    names = [piece.ids or [str(piece.table.recording)] for piece in pieces]
    spans: dict[str, list[tuple[str | None, float, float]]] = {}
    clash = False
    for piece in pieces:
        if not piece.ids or not (piece.table.local_ids or piece.clock in ("numbers", "rows")):
            continue
        times = pd.Series(piece.time[piece.kept]).groupby(piece.animal[piece.kept]).agg(["min", "max"])
        for animal, start, end in times.itertuples():
            others = spans.setdefault(piece.ids[animal], [])
            clash |= any(
                recording != piece.table.recording
                and (piece.table.local_ids or min(end, b) - max(start, a) >= min(end - start, b - a) / 2)
                for recording, a, b in others
            )
            others.append((piece.table.recording, start, end))
    if clash:
        names = [
            [f"{piece.table.recording}/{name}" for name in piece.ids] or own
            for piece, own in zip(pieces, names, strict=True)
        ]
    return names, clash


def _notes(pieces: list[Fixes]) -> list[str]:
    """A note says which file it is about, unless it is about all."""
    counts = Counter(note for piece in pieces for note in piece.notes)
    notes = (
        note if counts[note] == len(pieces) else f"{piece.table.recording}: {note}"
        for piece in pieces
        for note in piece.notes
    )
    return list(dict.fromkeys(notes))
