import re
from pathlib import Path

import wayfare as wf

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL)


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,), names = blocks("usage.md", "python"), {}
    exec(example, names)
    assert names["fit"].converged
    assert len(names["loners"]) == len(names["tracks"])


def test_the_model_file_example_reads(tmp_path):
    (example,) = blocks("formats.md", "toml")
    (tmp_path / "model.toml").write_text(example)
    assert wf.read_model(tmp_path / "model.toml").transitions[3] == wf.Place(wf.Surface(10))
