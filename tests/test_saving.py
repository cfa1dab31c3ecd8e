"""Outputs are written whole or not at all, and never over an input. Fits that were saved stay readable."""

# ruff: noqa: F401, F811  (a fixture is imported)

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest
import shapely
from helpers import fit
from test_cli import SPACE, run

import wayfare as wf
from wayfare.report.methods import fit_methods

SAVED = Path(__file__).parent / "saved"
# The limit on file sizes stands in for a full disk. Its signal, if it is not ignored, kills in mid-write.
LIMITED = """
import resource, signal, sys
import wayfare as wf
from wayfare.cli import main
fit, sys.dont_write_bytecode = wf.load(sys.argv[1]), True
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[2]))
for write in (fit.save, fit.tracks.to_csv):
    try:
        write("out")
    except wf.InputError as error:
        print(error)
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs resource limits and permissions")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def save_within_limit(folder, handling):
    (folder / "out").write_text("earlier")
    command = [sys.executable, "-c", LIMITED, SAVED / "format-1.nc", handling]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


@posix
def test_a_full_disk_spares_the_earlier_file_and_leaves_nothing(tmp_path):
    said = save_within_limit(tmp_path, "SIG_IGN").stdout.splitlines()
    assert said == ["Cannot write out: File too large. The earlier file is unchanged."] * 2
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "earlier")]


@posix
def test_a_kill_spares_the_earlier_file_and_its_draft_passes_for_nothing(tmp_path):
    assert save_within_limit(tmp_path, "SIG_DFL").returncode == -signal.SIGXFSZ
    assert contents(tmp_path) == {"out": b"earlier"}
    assert [draft.stat().st_size for draft in tmp_path.glob(".wayfare-unfinished-*/out")] == [5000]


@posix
def test_a_replaced_file_stays_private_and_a_link_stays_a_link(tmp_path, small):
    name = "a" * 250 + ".csv"
    (tmp_path / name).touch(0o600)
    (tmp_path / "link.csv").symlink_to(name)
    small.to_csv(tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert len(wf.read(tmp_path / name, outside=small.outside)) == len(small)


MODEL = """
kind = "transitions"
terms = [{ kind = "distance_to", name = "well", source = "well.json" }, { kind = "raster", name = "cover", path = "cover.asc" }]
"""  # noqa: E501
INPUTS = ["fixes.csv", "nest.json", "zones.json", "model.toml", "well.json", "cover.asc"]


@pytest.fixture
def fitted(run):
    """In a folder of every kind of input. It is saved as fit.nc."""
    pytest.importorskip("rasterio")
    Path("model.toml").write_text(MODEL)
    Path("well.json").write_text(shapely.to_geojson(shapely.Point(3, 4)))
    Path("cover.asc").write_text("ncols 2\nnrows 1\nxllcorner -1\nyllcorner -1\ncellsize 30\n1 2\n")
    tracks = wf.read("fixes.csv", arena="nest.json", zones="zones.json", outside=(-43, 0))
    result = fit(wf.read_model("model.toml"), tracks, mode=True)
    result.save("fit.nc")
    return result


def forbid_work(monkeypatch):
    for name in ("fit", "demo", "simulate", "home_ranges", "decode"):
        monkeypatch.setattr(wf, name, lambda *_, **__: pytest.fail("the work began"), raising=False)
    for name in ("writing.fit_page", "writing.range_page", "animation.Replicas"):
        monkeypatch.setattr(f"wayfare.report.{name}", lambda *_, **__: pytest.fail("the work began"))


def test_no_function_writes_over_an_input(tmp_path, monkeypatch, fitted):
    loaded, states = wf.load("fit.nc"), wf.decode(fitted, draws=2)
    ranges = wf.home_ranges(replace(fitted.tracks, unit="m"), crs="EPSG:3857", model="independent", seed=0)
    writers = [
        (fitted.tracks.to_csv, INPUTS[:3]),
        (ranges.to_geojson, INPUTS[:3]),
        (lambda path: wf.write_report(ranges, path), INPUTS[:3]),
        (fitted.save, INPUTS),
        (states.to_csv, INPUTS),
        (wf.simulate(fitted, steps=2, seed=0).to_csv, INPUTS),
        (lambda path: wf.animate(fitted, path), INPUTS),
        (lambda path: wf.write_report(loaded, path), ["fit.nc", "cover.asc"]),
        (loaded.save, ["fit.nc", "cover.asc"]),
    ]
    before = contents(tmp_path)
    forbid_work(monkeypatch)
    monkeypatch.chdir(tmp_path.parent)
    for write, inputs in writers:
        for name in inputs:
            (tmp_path / "alias.gif").hardlink_to(tmp_path / name)
            with pytest.raises(wf.InputError, match="also an input"):
                write(tmp_path / "alias.gif")
            (tmp_path / "alias.gif").unlink()
    assert contents(tmp_path) == before


def test_every_command_refuses_a_bad_output_before_its_work(tmp_path, monkeypatch, run, fitted):
    commands = {
        f"fit fixes.csv {SPACE} --model model.toml --out": INPUTS,
        f"simulate {SPACE} --model model.toml --out": INPUTS[1:],
        f"range fixes.csv {SPACE} --geojson": INPUTS[:3],
        f"range fixes.csv {SPACE} --report": INPUTS[:3],
        **{f"{name} fit.nc --out": ["fit.nc", "cover.asc"] for name in ("states", "simulate", "report")},
        "animate fit.nc --out": ["fit.nc"],
        "demo --out": ["fit.nc", "taken"],
    }
    Path("taken/demo.html").mkdir(parents=True)
    Path("folder.gif").mkdir()
    before = contents(tmp_path)
    forbid_work(monkeypatch)
    for command, inputs in commands.items():
        unwritable = ["fixes.csv/a.gif", "a" * 300 + ".gif"]
        for path in inputs + unwritable + ["absent/a.gif", "folder.gif"] * ("demo" not in command):
            status, _, said = run(command, path)
            assert (status, said[:13]) == (2, "Error: Cannot"), (command, path)
    assert contents(tmp_path) == before


def test_a_saved_fit_keeps_what_fitted_it_and_no_paths(fitted):
    replace(fitted, versions={"wayfare": "0.0.7", "NumPy": "1.2"}).save("fit.nc")
    assert "fitted with wayfare 0.0.7 and NumPy 1.2" in fit_methods(wf.load("fit.nc"), None)
    assert os.fsencode(Path.cwd()) not in Path("fit.nc").read_bytes()
    assert wf.load(SAVED / "format-1.nc").versions == {"wayfare": "0.1.0"}


def test_each_unreadable_fit_gets_its_own_reason(tmp_path):
    path, saved = tmp_path / "fit.nc", wf.load(SAVED / "format-2-walk.nc")
    saved.save(path)
    whole = path.read_bytes()
    at = whole.index(saved.draws["sigma"].tobytes()[:64])
    for content, cause in [
        *((whole[:size], "cut short") for size in (4, 100, len(whole) // 2, len(whole) - 1)),
        (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :], "damaged"),
        (b"", "is not a wayfare fit. Give"),
        (b"id,x,y", "is not a wayfare fit. Give"),
    ]:
        path.write_bytes(content)
        with pytest.raises(wf.InputError, match=cause):
            wf.load(path)
    for attributes, cause in [
        ({"wayfare_format": 99}, "wayfare 9.0, in a newer format"),
        ({"model": '{"kind": "flock"}'}, "wayfare 9.0, with a model that is not known here.*'flock'"),
    ]:
        path.write_bytes(whole)
        with h5py.File(path, "a") as file:
            file.attrs.update(attributes | {"wayfare_version": "9.0"})
        with pytest.raises(wf.InputError, match=cause):
            wf.load(path)


def test_a_saved_coupled_herd_still_opens():
    saved, expected = wf.load(SAVED / "format-2-herd.nc"), json.loads((SAVED / "format-2.json").read_bytes())
    assert saved.summary()["mean"].to_dict() == pytest.approx(expected["herd"]["means"])
    assert (len(saved.nulls), saved.versions["wayfare"]) == (4, "0.2.0")
    assert wf.simulate(saved, steps=5, seed=0).ids == saved.tracks.ids


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.nc")), ids=lambda path: path.stem)
def test_a_saved_fit_can_be_saved_again_unchanged(tmp_path, path):
    saved = wf.load(path)
    saved.save(tmp_path / "again.nc")
    again = wf.load(tmp_path / "again.nc")
    assert (again.model, again.to_dict(), again.versions) == (saved.model, saved.to_dict(), saved.versions)
    assert again.tracks.to_frame().equals(saved.tracks.to_frame())


@pytest.mark.parametrize(
    ("number", "version", "suspect", "steps", "crs"),
    [("2", "0.3.0", 0, 149, None), ("3", "0.4.0", 1, 147, "EPSG:32633")],
)
def test_a_saved_fit_keeps_the_fixes_that_it_used(number, version, suspect, steps, crs):
    """Both are of one file, with a wild fix, a collar on another schedule, and a raster of classes."""
    saved = wf.load(SAVED / f"format-{number}-collars.nc")
    means = json.loads((SAVED / "collars.json").read_bytes())[number]
    assert saved.summary()["mean"].to_dict() == pytest.approx(means)
    assert (saved.versions["wayfare"], saved.tracks.crs) == (version, crs)
    assert saved.coverage[["fixes", "suspect", "steps"]].to_dict("split")["data"] == [
        [150, suspect, steps],
        [150, 0, 149],
        [12, 0, 0],
    ]
    assert set(wf.decode(saved, draws=2).budget_by_animal.index.get_level_values("id")) == {"a", "b"}
