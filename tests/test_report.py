import base64
import html
import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest

import wayfare as wf
from reference import colony
from wayfare.report.findings import findings
from wayfare.report.methods import range_methods

NAMES = ("<b>x</b>", "$x^$", "=1+1", "鹿\x1b[31m")


def written(source, folder, **options):
    wf.write_report(source, folder / "page.html", progress=False, **{"replicates": 3} | options)
    page = (folder / "page.html").read_text("utf-8")
    assert "could not be drawn" not in page
    return page


def words(page):
    return html.unescape(re.sub(r"<[^>]*>", " ", page.partition("<body>")[2]))


def picture_texts(page):
    pictures = (base64.b64decode(data) for data in re.findall(r'svg\+xml;base64,([^"]*)', page))
    return {text for picture in pictures for text in ElementTree.fromstring(picture).itertext()}


@pytest.fixture(scope="module")
def awkward(small):
    tracks = replace(small, ids=(*NAMES, *small.ids[4:]))
    return wf.fit(
        colony.model("colony", focal=NAMES[0]), tracks, seed=0, mode=True, shifts=39, progress=False
    )


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    return written(awkward, tmp_path_factory.mktemp("page"))


def test_the_page_leads_with_findings_and_ends_with_methods(page, awkward):
    headings = re.findall("<h2>(.*)</h2>", page)
    assert (headings[0], headings[-1]) == ("Findings", "Methods")
    assert headings[1:-1] == [
        "Data",
        "Tracks",
        "Surfaces",
        "States",
        "Effects",
        "Checks",
        "Estimates",
        "Diagnostics",
    ]
    assert words(page).index("Laplace approximation") < words(page).index("Findings")
    methods = words(page).rpartition("Methods")[2]
    for fact in (
        "Langevin",
        "seed 0",
        f"wayfare {wf.__version__}",
        f"{awkward.model.priors['beta']} for beta",
    ):
        assert fact in methods
    assert {address[:5] for address in re.findall(r'src="([^"]*)', page)} == {"data:"}
    assert "image/gif" in page


def test_names_stay_text_in_the_page_its_pictures_and_a_notebook(page, awkward):
    assert "<b>" not in page
    assert "\x1b" not in page
    assert all(name in words(page) for name in NAMES[:3])
    assert picture_texts(page) >= {*NAMES[:3], r"鹿\x1b[31m"}
    for shown in (awkward, awkward.tracks):
        assert "&lt;b&gt;x" in shown._repr_html_()
        assert "<b>" not in shown._repr_html_()
    assert "share of steps" in wf.decode(awkward, draws=2)._repr_html_()


def test_a_social_effect_is_a_finding_only_if_it_beats_its_null(small_fit):
    def said(fit):
        return " ".join(findings(fit, fit.summary(), None, ""))

    name, claim = "rest->move[neighbours:move]", "more likely to start moving with more moving neighbours"
    assert claim in said(small_fit)
    null = small_fit.nulls[name]
    beaten = replace(
        small_fit, nulls={**small_fit.nulls, name: replace(null, shifted=null.shifted + null.observed)}
    )
    assert claim not in said(beaten)
    assert f"no evidence of interaction in {name}" in said(beaten)
    assert claim not in said(replace(small_fit, nulls={}))
    assert "leave[distance]" not in said(small_fit)


def test_a_spline_is_a_finding_only_where_it_bends():
    heat, noise = np.random.default_rng(0).uniform(-1, 1, (2, 4, 1001))
    truth = {"rest->move[intercept]": 0, "rest->move[column:heat^2]": -1.5, "move->rest[intercept]": -0.5}
    world, columns = wf.Transitions([wf.Column("heat", degree=2)]), {"heat": heat, "noise": noise}
    tracks = wf.simulate(world, truth, animals=4, steps=1000, columns=columns, seed=0)
    model = wf.Transitions([wf.Column(name, spline=True) for name in columns])
    fit = wf.fit(model, tracks, seed=0, mode=True, progress=False)
    said = " ".join(findings(fit, fit.summary(), None, ""))
    assert "heat affects how readily animals start moving, with more in the middle of its range" in said
    assert (said.count("Along a smooth curve"), said.count("The data do not show")) == (1, 3)


def test_the_methods_of_ranges_state_the_users_own_assumptions():
    tracks = wf.simulate(wf.Walk("biased"), {"sigma": 50, "zeta": 0.3}, animals=1, steps=100, seed=1)
    priors = {"sigma": "LogNormal(70, 0.5)"}
    said = range_methods(wf.home_ranges(tracks, model="ou", isotropic=True, error=5, priors=priors, seed=1))
    for fact in ("were OU isotropic, with", "LogNormal(70, 0.5) in m for sigma", "fixed at 5 m per axis"):
        assert fact in said
    assert "tau_velocity" not in said


def test_an_unconverged_fit_says_so_first(tmp_path):
    fit = wf.fit(wf.Walk(), wf.simulate(wf.Walk(), {"sigma": 2}, steps=50, seed=1), seed=1, progress=False)
    assert "did not converge" not in written(fit, tmp_path, replicates=0)
    text = words(written(replace(fit, diagnostics=fit.diagnostics.assign(r_hat=1.3)), tmp_path, replicates=0))
    assert text.index("did not converge") < text.index("Findings")
    assert "did NOT meet" in text
    assert "not checked" in text


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (wf.Walk("independent"), "The circle that holds 95%"),
        (wf.Walk("biased-correlated", pooling="partial"), "How animals differ in gamma"),
        (wf.preset("hmm"), "In state2, the mean step is"),
        (wf.Transitions([wf.Dwell(spline=True)]), "Switching against dwell"),
        (wf.Outside(), "forecasts none of their steps"),
    ],
    ids=lambda own: type(own).__name__,
)
def test_every_kind_of_model_has_a_report(small, tmp_path, model, expected):
    tracks = replace(small, y_down=True)
    if isinstance(model, wf.Walk | wf.Switching):
        tracks = wf.simulate(wf.Walk("correlated"), {"sigma": 2, "gamma": 0.5}, animals=3, steps=150, seed=1)
    text = words(written(wf.fit(model, tracks, seed=1, mode=True, progress=False), tmp_path))
    assert expected in text
    assert not re.search(r"\bnan\b", text)
    assert ("quantile of moving steps" in text) == isinstance(model, wf.Walk | wf.Switching)


def test_a_fit_saved_in_the_first_format_has_a_report(tmp_path):
    fit = wf.load(Path(__file__).parent / "saved" / "format-1.nc")
    assert f"seed {fit.seed}" in written(fit, tmp_path)


def test_a_report_of_ranges_gives_their_areas(tmp_path):
    tracks = wf.simulate(wf.Walk("biased"), {"sigma": 50, "zeta": 0.3}, animals=4, steps=300, seed=1)
    ranges = wf.home_ranges(replace(tracks, ids=NAMES), seed=1)
    page, smallest = written(ranges, tmp_path), ranges.summary()["area"].min()
    assert f"run from {smallest:#.3g}" in words(page)
    assert "<b>" not in page + ranges._repr_html_()
    assert picture_texts(page) >= {*NAMES[:3], "semivariance (km²)"}

    lost = wf.home_ranges(wf.simulate(wf.Walk(), {"sigma": 1}, animals=2, steps=2, seed=1), seed=1)
    assert "No animal has a home range" in written(lost, tmp_path)


def test_only_pictures_load_matplotlib_and_their_names_survive_any_import():
    code = (
        "import sys, wayfare as wf, wayfare.cli.commands, wayfare.report.range_tables; wf.fit;"
        "assert 'matplotlib' not in sys.modules; import wayfare.report.writing;"
        "assert callable(wf.write_report) and callable(wf.animate) and callable(wf.plot.tracks)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


MEASURE = """<body><script>
function measure(frame) {
  const page = frame.contentDocument, images = [...page.images];
  frame.textContent = JSON.stringify({
    width: page.documentElement.scrollWidth,
    broken: images.filter(image => !image.naturalWidth).length,
    columns: new Set(images.map(image => image.x)).size,
    narrowest: Math.min(...images.map(image => image.width)),
    bold: page.querySelectorAll("b").length,
    named: page.body.innerText.includes("<" + "b>x<" + "/b>"),
  });
}
</script>
<iframe src="page.html" width="360" onload="measure(this)"></iframe>
<iframe src="page.html" width="1280" onload="measure(this)"></iframe>"""


def test_the_page_fits_a_phone_and_a_desktop_in_chromium(page, tmp_path):
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("WAYFARE_REQUIRE_CHROMIUM") else pytest.skip)("no chromium")
    (tmp_path / "page.html").write_text(page, "utf-8")
    (tmp_path / "frames.html").write_text(MEASURE)
    flags = [
        *("--headless", "--disable-gpu", "--no-first-run", "--hide-scrollbars", "--dump-dom"),
        *(
            "--disable-quic",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
        ),
        "--host-resolver-rules=MAP * ~NOTFOUND",  # offline
        "--allow-file-access-from-files",  # so that the frames can be measured
        f"--user-data-dir={tmp_path / 'profile'}",
        *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
    ]
    dom = subprocess.check_output(
        [chromium, *flags, (tmp_path / "frames.html").as_uri()], text=True, timeout=120
    )
    phone, desktop = map(json.loads, re.findall(r">(\{.*\})</iframe>", dom))
    for seen, width, columns in ((phone, 360, 1), (desktop, 1280, 2)):
        assert seen.pop("narrowest") >= 320
        assert seen == {"width": width, "broken": 0, "columns": columns, "bold": 0, "named": True}


def test_the_example_in_the_docs_runs_and_a_fit_always_gives_the_same_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    text, names = (Path(__file__).parents[1] / "docs" / "pictures.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", text, re.DOTALL)[1], names)
    assert written(names["fit"], tmp_path, replicates=None, workers=1) == Path("walk.html").read_text("utf-8")
