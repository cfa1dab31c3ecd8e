import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import wayfare

USE = "import numpy; from wayfare.inference.nuts import _opposed as f; print(f(*numpy.ones((4, 2))))"


@pytest.fixture
def run_read_only(tmp_path):
    """Files stand where the caches' folders would go, which stops even root."""
    package = tmp_path / "site" / "wayfare"
    shutil.copytree(Path(wayfare.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [package, *(path for path in package.rglob("*") if path.is_dir())]:
        (folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {"PYTHONPATH": package.parent, "HOME": tmp_path / "home", "TMPDIR": tmp_path}

    def run():
        done = subprocess.run([sys.executable, "-c", USE], env=environment, capture_output=True, text=True)
        assert done.stdout == "False\n", done.stderr
        return "Compiling" in done.stderr

    return run


def test_a_read_only_install_with_a_read_only_home_compiles_once(run_read_only):
    assert [run_read_only(), run_read_only()] == [True, False]


def test_a_temporary_folder_that_others_can_write_is_not_trusted(run_read_only, tmp_path):
    (shared := tmp_path / f"wayfare-{os.getuid()}").mkdir()
    shared.chmod(0o777)
    assert run_read_only()
    assert not list(shared.iterdir())
