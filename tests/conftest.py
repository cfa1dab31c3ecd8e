import os
from pathlib import Path

import pytest

import wayfare as wf
from benchmarks.measure import read_ants
from reference import colony


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("WAYFARE_DATA", Path(__file__).parents[2] / "shared")) / "data"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("WAYFARE_REQUIRE_DATA") else pytest.skip)(f"no real data in {folder}")
    return folder


@pytest.fixture(scope="session")
def ants(data):
    return read_ants(data)


@pytest.fixture(scope="session")
def small():
    return colony.simulate("colony", seed=0)


@pytest.fixture(scope="session")
def small_fit(small):
    return wf.fit(colony.model("colony"), small, seed=0, progress=False)
