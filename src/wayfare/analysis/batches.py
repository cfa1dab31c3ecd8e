"""One analysis of many files, as one table."""

import hashlib
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from wayfare.analysis.ranges import home_ranges
from wayfare.errors import InputError, unknown
from wayfare.files import PathLike, check_output, make_folder, replacing
from wayfare.fitting.fit import fit
from wayfare.fitting.modelfile import to_plain
from wayfare.models.part import Model
from wayfare.progress import showing
from wayfare.space.arena import Arena
from wayfare.space.polygons import Features, read_polygons
from wayfare.space.zones import Zones
from wayfare.tracks.deployments import read_deployments
from wayfare.tracks.read import read
from wayfare.tracks.sources import files_in, side_files
from wayfare.tracks.writing import write_csv
from wayfare.workers import LostJobError, Pool, Workers, pool, side_by_side

Rows = list[dict[str, Any]]
_TABLE, _FINISHED = "results.csv", ".finished"


def batch(
    model: Model | Literal["range"],
    files: PathLike | Iterable[PathLike],
    out: PathLike,
    /,
    *,
    reading: Mapping[str, Any] | None = None,
    workers: Workers = None,
    progress: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Fit a model to each file on its own, or find its home ranges, and write the table to `out`/results.csv.

    A folder stands for its files. `reading` has options of `read`, and the others are those of `fit` or
    `home_ranges`. A file that fails gets a row that says why. One that was finished with the same contents
    and settings is not done again.
    """
    if not (isinstance(model, Model) or model == "range"):
        raise InputError(f"Give a model, such as wayfare.preset('hmm'), or 'range'; got {model!r}.")
    job = _Job(model, Path(out).resolve(), _changed(read, reading or {}), _changed(_analysis(model), options))
    paths = _listed(files, job.out)
    make_folder(job.out / _FINISHED)
    check_output(job.out / _TABLE, paths)
    rows: Rows = []
    with showing(progress) as bars, pool(workers) as executor:
        found = side_by_side(lambda path: job.rows(path, executor), paths, executor.width)
        for done, (path, own) in enumerate(zip(paths, found, strict=True), 1):
            rows += [{"file": str(path)} | row for row in own]
            bars.show("Files", done, len(paths))
    table = pd.DataFrame(rows)
    table = table.reindex(columns=[*table.columns.drop("problem", errors="ignore"), "problem"])
    write_csv(table, job.out / _TABLE)
    return table


def _analysis(model: Model | str) -> Any:
    return fit if isinstance(model, Model) else home_ranges


def _changed(function: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are not at their defaults. Other files are read now, and not once for each file."""
    parameters = inspect.signature(function).parameters
    known = {name: p.default for name, p in parameters.items() if p.kind == p.KEYWORD_ONLY}
    for name in options.keys() - known.keys():
        raise unknown(f"option of {function.__name__}:", name, known)
    return {
        name: _loaded(name, value, options)
        for name, value in sorted(options.items())
        if isinstance(value, pd.DataFrame | pd.Series) or value not in (known[name], {})
    }


def _loaded(name: str, value: Any, options: Mapping[str, Any]) -> Any:
    if name in ("arena", "zones") and not isinstance(value, Arena | Zones):
        return read_polygons(value, name)
    return read_deployments(value, options.get("encoding")) if name == "deployments" else value


def _listed(files: Any, out: Path) -> list[Path]:
    """Each file once. An earlier table that a folder or a wildcard takes in is not one of them."""
    given = [files] if isinstance(files, str | os.PathLike) else files
    paths = {file.resolve(): file for own in given for file in files_in(own)}
    if (out / _FINISHED).is_dir():
        paths.pop(out / _TABLE, None)
    elif (out / _TABLE).exists():
        raise InputError(f"{out / _TABLE} was not written by a batch. Choose another folder for the results.")
    if not paths:
        raise InputError("There are no files of fixes in the batch.")
    return list(paths.values())


@dataclass(frozen=True)
class _Job:
    model: Model | str
    out: Path
    reading: Mapping[str, Any]
    options: Mapping[str, Any]

    @cached_property
    def _settings(self) -> bytes:
        """All that decides a file's result, beside the file."""
        others = (*self.model.files_read(), *self.model.side_files()) if isinstance(self.model, Model) else ()
        settings = [version("wayfare"), self.model, self.reading, self.options, [*map(_digest, others)]]
        return json.dumps(to_plain(settings), default=lambda other: to_plain(_fields(other))).encode()

    def rows(self, path: Path, workers: Pool) -> Rows:
        """Those of an earlier run if there are any, and else those that a worker gives."""
        try:
            key = _digest(path, self._settings + "".join(map(_digest, side_files(path))).encode())
        except InputError as error:
            return _failed(str(error))
        name = f"{path.name.split('.')[0][:100]}-{key}"
        with suppress(OSError, ValueError):
            rows = json.loads((self.out / _FINISHED / f"{name}.json").read_bytes())
            if "fit" not in rows[0] or (self.out / rows[0]["fit"]).is_file():
                return rows
        try:
            return workers.run(self, (path.resolve(), name), light=True)
        except LostJobError as error:
            return _failed(f"{path}: {error}")

    def __call__(self, job: tuple[Path, str]) -> Rows:
        path, name = job
        try:
            text = json.dumps(self._analyse(path, name))
            with replacing(self.out / _FINISHED / f"{name}.json") as draft:
                draft.write_text(text, "utf-8")
        except Exception as error:  # whatever it is, the other files go on
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return _failed(cause if str(path) in cause else f"{path}: {cause}")
        return json.loads(text)

    def _analyse(self, path: Path, name: str) -> Rows:
        tracks, options = read(path, **self.reading), {**self.options, "workers": 1, "progress": False}
        result: Any
        if isinstance(self.model, Model):
            result = fit(self.model, tracks, **options)
            result.save(self.out / f"{name}.nc")
            extra = {
                **result.facts,
                "interval": result.steps.scene.interval,
                "share_of_time": result.share_of_time,
                "fit": f"{name}.nc",
            }
            status = "mode" if result.approximate else "converged" if result.converged else "not converged"
        else:
            result = home_ranges(tracks, **options)
            extra = {"area_unit": result.area_unit, "time_unit": result.time_unit}
            status = "converged" if result.converged else "not converged"
        extra |= {
            "dropped": sum(tracks.dropped.values()),
            "suspect": int(tracks.left_out.notna().sum()),
            "seed": result.seed,
            "notes": " ".join(result.notes),
        }
        table = result.summary().reset_index().astype(object)
        return [
            {"status": status} | row | extra for row in table.where(table.notna(), None).to_dict("records")
        ]


def _digest(path: PathLike, first: bytes = b"") -> str:
    try:
        with Path(path).open("rb") as file:
            return hashlib.file_digest(file, lambda: hashlib.sha256(first)).hexdigest()[:12]
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _fields(value: Any) -> Any:
    if isinstance(value, Features):
        return value.names, value.shapes, value.crs
    if isinstance(value, pd.DataFrame):
        return value.to_csv()
    return astuple(value) if isinstance(value, Arena | Zones) else str(value)


def _failed(problem: str) -> Rows:
    return [{"status": "failed", "problem": problem}]
