import re
from pathlib import Path

import pytest

import wayfare as wf

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("page", ["walks.md", "states.md", "colony.md", "checks.md"])
def test_the_python_example_runs(tmp_path, monkeypatch, page):
    monkeypatch.chdir(tmp_path)
    (example,), names = blocks(page, "python"), {}
    exec(example, names)
    assert names["fit"].converged


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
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
