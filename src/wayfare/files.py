"""Writing output files whole or not at all, and never over an input."""

import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wayfare.errors import InputError

PathLike = str | os.PathLike[str]


def files_among(*sources: object) -> tuple[str, ...]:
    """The full names of those that are paths, which stay true if the working folder changes."""
    return tuple(dict.fromkeys(os.path.realpath(s) for s in sources if isinstance(s, str | os.PathLike)))


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    with _draft(path, inputs) as (draft, _):
        draft.touch()


@contextmanager
def replacing(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """A draft, which takes the place and permissions of `path` only if the block ends normally."""
    with _draft(path, inputs) as (draft, target):
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


@contextmanager
def _draft(path: PathLike, inputs: Iterable[PathLike | None]) -> Iterator[tuple[Path, Path]]:
    """A draft has its target's name. Its hidden folder says what it is, should a kill leave it behind."""
    target = Path(os.path.realpath(path))
    folder = target.parent / f".wayfare-unfinished-{secrets.token_hex(4)}"
    try:
        if obstacle := _obstacle(target, inputs):
            raise InputError(f"Cannot write {path}: {obstacle}")
        folder.mkdir()
        yield folder / target.name, target
    except OSError as error:
        spared = " The earlier file is unchanged." * os.path.isfile(target)  # noqa: PTH113 - never raises
        raise InputError(f"Cannot write {path}: {error.strerror or error}.{spared}") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _obstacle(target: Path, inputs: Iterable[PathLike | None]) -> str | None:
    if not target.parent.is_dir():
        return f"the folder {target.parent} does not exist."
    if not os.path.lexists(target):
        return None
    if not target.is_file():
        return "it is not an ordinary file. Give a file name."
    if any(other and Path(other).exists() and target.samefile(other) for other in inputs):
        return "it is also an input. Choose another name."
    return None if os.access(target, os.W_OK) else "it is read-only. Choose another name."


def make_folder(path: PathLike) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
