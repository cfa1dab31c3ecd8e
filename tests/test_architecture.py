"""Imports point one way, and a new movement model needs one file."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest
from helpers import assert_recovers, fit
from test_docs import blocks

import wayfare as wf
from wayfare.models.part import Part

SOURCE = Path(wf.__file__).parent
LAYERS = ["space", "tracks", "inference", "models", "fitting", "analysis", "report", "api", "cli", "__main__"]
STRANGERS = {"inference": {"space", "tracks"}}
LIBRARIES = {"matplotlib": "report", "jinja2": "report", "PIL": "report", "typer": "cli"}  # and their lowest


def imported(text, package):
    """Every module that some code imports, in any of the ways to say so."""
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def wrong_way(text, module):
    """The small modules beside the packages come before them all. `wayfare` itself stands for its api."""
    own = module.split(".")[1]
    above = LAYERS[LAYERS.index(own) + 1 :] if own in LAYERS else LAYERS
    found = set()
    for name in imported(text, module.rpartition(".")[0]):
        top, part, *_ = *name.split("."), ""
        layer = LIBRARIES.get(top)
        if top == "wayfare":
            layer = part if part and any(SOURCE.glob(f"{part}*")) else "api"
        if layer in {*above, *STRANGERS.get(own, ())}:
            found.add(name)
    return found


def test_imports_point_one_way():
    assert {path.parent.name for path in SOURCE.glob("*/__init__.py")} <= {*LAYERS, "workers"}
    for path in set(SOURCE.rglob("*.py")) - {SOURCE / "__init__.py"}:
        module = ".".join(path.relative_to(SOURCE.parent).with_suffix("").parts)
        assert wrong_way(path.read_text("utf-8"), module) == set(), module


@pytest.mark.parametrize(
    ("module", "line"),
    [
        ("models.walk", "from wayfare.fitting.fit import fit"),
        ("models.walk", "def f():\n    import wayfare.report.plot"),
        ("models.walk", "from wayfare import analysis"),
        ("models.walk", "from wayfare import Fit"),
        ("models.walk", "import wayfare as wf"),
        ("models.walk", "from ..fitting import result"),
        ("models.walk", "import matplotlib.pyplot"),
        ("inference.nuts", "from wayfare.tracks.tracks import Tracks"),
        ("files", "from wayfare.space import arena"),
    ],
)
def test_an_import_that_points_the_wrong_way_is_caught(module, line):
    assert wrong_way(line, f"wayfare.{module}")


def test_the_command_line_starts_without_the_numerical_libraries():
    code = "import sys, wayfare.cli.commands; print(sorted({'numpy', 'numba', 'pandas'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.fixture
def flight(monkeypatch):
    """The model on the architecture page. Other tests do not see its kind."""
    (code,), names = blocks("architecture.md", "python"), {"__name__": __name__}
    assert len(code.splitlines()) < 80
    monkeypatch.setattr(Part, "kinds", dict(Part.kinds))
    exec(code, names)
    return names["Flight"]


def test_a_new_model_is_simulated_and_fitted_alone(flight):
    truth = {"reach": 3, "tail": 1.5}
    assert_recovers(fit(flight(), wf.simulate(flight(), truth, animals=2, steps=500, seed=0)), truth)


def test_a_new_model_is_a_hidden_state_that_is_saved_simulated_and_reported(flight, tmp_path):
    model = wf.Switching(states={"feed": wf.Walk(), "fly": flight()})
    truth = {"feed.sigma": 0.5, "fly.reach": 20, "fly.tail": 1.5}
    truth |= {"feed->fly[intercept]": -2, "fly->feed[intercept]": -1.5}
    fit(model, wf.simulate(model, truth, animals=2, steps=500, seed=0)).save(tmp_path / "fit.nc")
    saved = wf.load(tmp_path / "fit.nc")
    assert_recovers(saved, truth)
    assert set(wf.simulate(saved, seed=0, states=True).columns["state"].categories) == {"feed", "fly"}
    wf.write_report(saved, tmp_path / "fit.html", replicates=3, progress=False)
    page = (tmp_path / "fit.html").read_text("utf-8")
    for fact in ("fly.reach", "flights with a power-law tail", "Residuals of step"):
        assert fact in page
