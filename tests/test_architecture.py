import ast
import subprocess
import sys
from pathlib import Path

import pytest

import wayfare

MAY_IMPORT = {
    "space": set(),
    "tracks": {"space"},
    "inference": set(),
    "models": {"space", "tracks", "inference"},
    "fitting": {"space", "tracks", "inference", "models"},
    "analysis": {"space", "tracks", "inference", "models", "fitting"},
    "report": {"space", "tracks", "inference", "models", "fitting", "analysis"},
}


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_point_one_way(package):
    trees = [
        ast.parse(path.read_text("utf-8")) for path in (Path(wayfare.__file__).parent / package).rglob("*.py")
    ]
    modules = {node.module for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)}
    used = {module.split(".")[1] for module in modules if module.startswith("wayfare.")}
    assert used & {*MAY_IMPORT, "cli", "api"} <= MAY_IMPORT[package] | {package}


def test_the_command_line_starts_without_the_numerical_libraries():
    code = "import sys, wayfare.cli.commands; print(sorted({'numpy', 'numba', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
