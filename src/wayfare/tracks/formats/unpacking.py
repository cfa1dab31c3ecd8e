"""From a file, which may be gzipped, to its bytes in UTF-8."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.table import HEAD_ROWS, NoFixes
from wayfare.tracks.threads import in_parallel

BLOCK = limits.LINE_BYTES
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def unpacked(path: Path, gzipped: bool) -> bytes:
    """The file's bytes. A large file is first measured a block at a time, so a refusal costs no memory."""
    packed, size, lines = path.stat().st_size, 0, 0
    blocks: list[bytes] = []
    if not gzipped and packed <= 250 * BLOCK:
        return path.read_bytes()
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
        return path.read_bytes()
    if blocks or not size:
        return b"".join(blocks)
    with pa.input_stream(path, compression="gzip") as stream:
        return stream.read(size)


def _line_ends(data: bytes | memoryview) -> int:
    codes = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))


def count_lines(data: memoryview) -> int:
    ends = in_parallel(lambda at: _line_ends(data[at : at + BLOCK]), range(0, len(data), BLOCK))
    return sum(ends) + (bytes(data[-1:]) not in b"\r\n")


def as_utf8(data: bytes, stated: str | None) -> tuple[bytes, tuple[str, ...]]:
    """The text as UTF-8, and a note if it was taken for Windows-1252."""
    import chardet

    encoding = (
        stated or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    )
    if encoding is None:
        raise NoFixes("The file is not text, or any other kind that wayfare reads. Save it as 'CSV UTF-8'.")
    if not stated and encoding in ("ascii", "utf-8"):
        return data, ()
    try:
        data = data.decode(encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file is not {encoding.upper()} text. Save it as 'CSV UTF-8', or give --encoding."
        ) from error
    if stated or "1252" not in encoding:
        return data, ()
    return data, (
        "The text is not UTF-8, and was read as Windows-1252. If names look wrong, give --encoding.",
    )
