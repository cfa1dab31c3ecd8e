"""From a file, which may be gzipped, to its bytes in UTF-8."""

import mmap
from pathlib import Path

import numpy as np
import pyarrow as pa

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.table import HEAD_ROWS, NoFixes
from wayfare.tracks.threads import in_parallel

Bytes = bytes | mmap.mmap
BLOCK = limits.LINE_BYTES
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_TELLING = 65_536  # bytes, round the first that is not ASCII


def unpacked(path: Path, gzipped: bool) -> Bytes:
    """The file's bytes. A large file is first measured a block at a time, so a refusal costs no memory."""
    packed, size, lines = path.stat().st_size, 0, 0
    blocks: list[bytes] = []
    if not gzipped and packed <= 250 * BLOCK:
        return _mapped(path)
    with pa.input_stream(path, compression="gzip" if gzipped else None) as stream:
        while block := stream.read(BLOCK):
            size += len(block)
            if gzipped:
                limits.check_unpacked(size, packed)
                blocks = [*blocks, block] if size <= 60 * BLOCK else []
            ends = _line_ends(block)
            lines += ends
            limits.check(lines - HEAD_ROWS, limits.ROWS, "rows")
            if not ends and len(block) == BLOCK and b"><" not in block:  # XML needs no line ends
                limits.check(BLOCK + 1, limits.LINE_BYTES, "bytes in a line")
    if not gzipped:
        return _mapped(path)
    if blocks or not size:
        return b"".join(blocks)
    with pa.input_stream(path, compression="gzip") as stream:
        return stream.read(size)


def _mapped(path: Path) -> Bytes:
    with path.open("rb") as file:
        return (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if path.stat().st_size > BLOCK
            else file.read()
        )


def _line_ends(data: bytes | memoryview) -> int:
    codes = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))


def count_lines(data: memoryview) -> int:
    ends = in_parallel(lambda at: _line_ends(data[at : at + BLOCK]), range(0, len(data), BLOCK))
    return sum(ends) + (bytes(data[-1:]) not in b"\r\n")


def as_utf8(data: Bytes, stated: str | None) -> tuple[Bytes, tuple[str, ...]]:
    import chardet

    codes = np.frombuffer(data, np.uint8)
    at = next((at for at in range(0, len(data), _TELLING) if codes[at : at + _TELLING].max() > 127), 0)
    telling = data[at : at + _TELLING]
    encoding = stated or chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise NoFixes("The file is not text, or any other kind that wayfare reads. Save it as 'CSV UTF-8'.")
    if encoding.lower().startswith(("utf-8", "ascii")):
        return data, ()
    try:
        data = str(data, encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file is not {encoding} text. Save it as 'CSV UTF-8', or give --encoding."
        ) from error
    guessed = not stated and "1252" in encoding
    return data, (
        "The text is not UTF-8, and was read as Windows-1252. If names look wrong, give --encoding.",
    ) * guessed
