"""Files past each limit are refused by name, in a process that has too little memory to hold them."""

import gzip
import json
import subprocess
import sys
import zipfile

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet
import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")

CAPPED = """
import json, re, resource, sys
import chardet, h5py, pyarrow, pyarrow.parquet, python_calamine
from wayfare.errors import InputError
from wayfare.tracks.read import read
pyarrow.set_cpu_count(2)
used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (used + 1_500_000_000,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
said = {}
for path in sys.argv[1:]:
    try:
        said[path] = repr(read(path))
    except InputError as error:
        said[path] = str(error)
print(json.dumps(said))
"""
CAUSES = {
    "rows.csv.gz": "100,000,000 rows",
    "padding.csv.gz": "unpacked size",
    "line.csv.gz": "bytes in a line",
    "columns.csv": "20,000 columns",
    "cells.csv": "2,000,000,000 cells",
    "animals.csv": "100,000 animals",
    "padding.xlsx": "unpacked size",
    "corner.xlsx": "limit",
    "padding.npz": "unpacked size",
    "claim.npz": "100,000,000 rows",
    "hollow.h5": "unpacked size",
    "link.h5": "other files",
    "rows.parquet": "100,000,000 rows",
    "text.parquet": "unpacked size",
    "entities.gpx": "entities",
}


def make(folder):
    for name, block in (("rows", b"1,1\n"), ("padding", b"1,1" + b" " * 996 + b"\n"), ("line", b"1")):
        member = gzip.compress(block * (10_000_000 // len(block)))
        start = gzip.compress(b"x,y\n") + gzip.compress(np.random.default_rng(0).bytes(3_000_000)) * (
            name == "rows"
        )
        (folder / f"{name}.csv.gz").write_bytes(start + member * 500)
    (folder / "columns.csv").write_text("x,y" + ",c" * 20_000 + "\n1,2\n")
    (folder / "cells.csv").write_text("x,y" + ",c" * 10_000 + "\n1,2" * 300_000)
    (folder / "animals.csv").write_text("id,x,y\n" + "".join(f"{i},1,2\n" for i in range(100_001)))
    for name, member in (("padding.xlsx", "xl/workbook.xml"), ("padding.npz", "frame.npy")):
        with zipfile.ZipFile(folder / name, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr(member, b" " * 1000)
            archive.filelist[0].file_size = 3_000_000_000
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(folder / "corner.xlsx")
    with zipfile.ZipFile(folder / "claim.npz", "w") as archive, archive.open("frame.npy", "w") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (10**10,)}
        )
    with h5py.File(folder / "hollow.h5", "w") as file:
        file.create_dataset("trajectories", (10**9, 8, 2), float, chunks=(1000, 8, 2))
    with h5py.File(folder / "link.h5", "w") as file:
        file["trajectories"] = h5py.ExternalLink("hollow.h5", "trajectories")
    nothing = pa.table({"x": pa.nulls(5_000_000, pa.int8())})
    pyarrow.parquet.write_table(pa.concat_tables([nothing] * 21), folder / "rows.parquet")
    text = pa.DictionaryArray.from_arrays(np.zeros(100_000, np.int32), ["a" * 100_000])
    pyarrow.parquet.write_table(pa.table({"id": text}), folder / "text.parquet", store_schema=False)
    entities = "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    (folder / "entities.gpx").write_text(f'<!DOCTYPE gpx [<!ENTITY e0 "a">{entities}]><gpx>&e10;</gpx>')


def test_each_limit_is_named(tmp_path):
    make(tmp_path)
    said = json.loads(subprocess.check_output([sys.executable, "-c", CAPPED, *CAUSES], cwd=tmp_path))
    assert {name: said[name] for name, cause in CAUSES.items() if cause not in said[name]} == {}
