import re
import shlex
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer
from helpers import assert_recovers

import wayfare as wf
from wayfare.cli.commands import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMANDS = typer.main.get_command(app).commands


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def run(page):
    names = {}
    for example in blocks(page, "python"):
        exec(example, names)
    plt.close("all")
    return names


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")


def test_the_tutorial_on_ranges_finds_what_it_says():
    names = run("tutorial-ranges.md")
    assert_recovers(names["fit"], {"zeta": 0.1})
    assert wf.compare(names["fits"])["verdict"]["random"] == "worse"
    assert names["ranges"].summary()["area"].notna().all()
    assert {"ranges.html", "ranges.geojson"} <= {path.name for path in Path().iterdir()}


def test_the_tutorial_on_states_finds_what_it_says():
    names = run("tutorial-states.md")
    assert_recovers(names["fit"], {name: v for name, v in names["truth"].items() if "turn_mean" not in name})
    effects = names["fit"].summary().filter(like="heat", axis=0)
    assert (effects["q2.5"] * effects["q97.5"] > 0).tolist() == [False, True]


def test_the_tutorial_on_a_colony_finds_what_it_says():
    names = run("tutorial-colony.md")
    assert_recovers(names["fit"], {"rest->move[neighbours:move]": 0.3})
    assert names["social"]["beats_null"].tolist() == [True, False]


def test_the_other_examples_run():
    assert set(run("cluster.md")["table"]["status"]) == {"converged"}
    assert run("checks.md")["fit"].converged
    assert run("states.md")["model"].hidden_names == ("feed", "travel")


def test_the_reference_lists_every_command_flag_and_name():
    usage = (ROOT / "docs" / "usage.md").read_text("utf-8")
    assert set(re.findall(r"^\| `wayfare (\w+)", usage, re.MULTILINE)) == set(COMMANDS)
    assert set(wf.__all__) - set(re.findall(r"`(?:wf\.)?(\w+)[`(]", usage)) == set()
    listed = usage.partition("## Python names")[2].partition("\n## ")[0]
    assert set(re.findall(r"`(\w+)`", "".join(re.findall(r"^\|[^|]*", listed, re.MULTILINE)))) <= set(
        wf.__all__
    )
    flags = {flag for own in COMMANDS.values() for p in own.params for flag in p.opts + p.secondary_opts}
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    assert {flag for flag in flags if flag.startswith("--")} - set(re.findall(r"--[\w-]+", manual)) == set()
    assert set(wf.plot.__all__) - set(re.findall(r"`(\w+)\(", manual)) == set()


def test_every_command_that_is_shown_parses():
    for page in PAGES:
        for line in re.findall(
            r"^wayfare (.*--.*)", page.read_text("utf-8").replace("\\\n", ""), re.MULTILINE
        ):
            name, *arguments = shlex.split(line, comments=True)
            COMMANDS[name].make_context(name, arguments)


def test_links_between_pages_lead_somewhere():
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.exists(), f"{page.name}: {file}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
                    page.name
                )


def test_the_model_file_example_reads(tmp_path):
    (example,) = blocks("formats.md", "toml")
    (tmp_path / "model.toml").write_text(example)
    assert wf.read_model(tmp_path / "model.toml").transitions[3] == wf.Place(wf.Surface(10))
