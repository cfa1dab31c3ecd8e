"""Writing output files whole or not at all."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from wayfare.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the inputs."""
    target = Path(path).resolve()
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: the folder {target.parent} does not exist.")
    if target.exists() and not target.is_file():
        raise InputError(f"Cannot write {path}: it is not an ordinary file. Give a file name.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder is read-only.")
    if target.exists() and any(other and Path(other).exists() and target.samefile(other) for other in inputs):
        raise InputError(f"Cannot write {path}: it is also an input. Choose another name.")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """A draft beside `path`, which takes its place only if the block ends normally."""
    check_output(path)
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}.{target.name}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        draft.unlink(missing_ok=True)


def make_folder(path: PathLike) -> None:
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {path}: {error.strerror}.") from error
