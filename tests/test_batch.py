import pandas as pd
import pytest
import shapely

import wayfare as wf

WALK = wf.Walk("random")


def write(path, seed):
    wf.simulate(wf.Walk("biased"), {"sigma": 50, "zeta": 0.3}, animals=2, steps=100, seed=seed).to_csv(path)


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "collars").mkdir()
    write(folder / "a.csv", 0)
    write(folder / "=b.csv", 1)
    (folder / "bad.csv").write_text("a,b\n1,2\n")
    return folder


def batch(model, files, out, **options):
    return wf.batch(model, files, out, **{"workers": 1, "progress": False} | options)


def test_each_file_gives_what_it_gives_alone_and_a_bad_one_says_why(folder, monkeypatch):
    monkeypatch.chdir(folder)
    table = batch(WALK, [".", "gone.csv"], "out", seed=3).set_index("file")
    alone = wf.fit(WALK, wf.read("a.csv"), seed=3, progress=False)
    assert table.loc["a.csv", "mean"] == alone.summary().loc["sigma", "mean"]
    assert wf.load(folder / "out" / table.loc["a.csv", "fit"]).summary().equals(alone.summary())
    assert table["status"].to_dict() == {
        "a.csv": "converged",
        "=b.csv": "converged",
        "bad.csv": "failed",
        "gone.csv": "failed",
    }
    assert "bad.csv" in table.loc["bad.csv", "problem"]
    assert "No such file" in table.loc["gone.csv", "problem"]
    assert list(pd.read_csv("out/results.csv")["file"]) == ["a.csv", "'=b.csv", "bad.csv", "gone.csv"]


def test_a_rerun_does_only_what_is_new_changed_failed_or_deleted(folder):
    def seeds(model=WALK, **options):
        """Seeds are random, so they show which files were fitted again."""
        return batch(model, folder, folder, **options).groupby("file")["seed"].first().to_numpy()

    first = seeds()
    assert (seeds(chains=4, reading={"tolerance": 0.1})[:2] == first[:2]).all()
    write(folder / "a.csv", 5)
    write(folder / "bad.csv", 6)
    second = seeds()
    assert list(second == first) == [True, False, False]
    next(folder.glob("=b-*.nc")).unlink()
    assert list((third := seeds()) == second) == [False, True, True]
    assert (seeds(wf.Walk("correlated"), mode=True) != third).all()
    assert (seeds(priors={"sigma": wf.HalfNormal(100)}) != third).all()
    walled = [seeds(reading={"arena": shapely.box(-r, -r, r, r)}) for r in (1e6, 2e6, 1e6)]
    assert (walled[0] != walled[1]).all()
    assert (walled[0] == walled[2]).all()


def test_ranges_give_a_row_per_animal(folder, tmp_path):
    table = batch("range", folder, tmp_path / "out", seed=1)
    alone = wf.home_ranges(wf.read(folder / "a.csv"), seed=1).summary()
    assert list(table[table["file"] == str(folder / "a.csv")]["area"]) == list(alone["area"])
    assert len(table) == 5


def test_mistakes_are_refused_before_any_work(folder):
    (folder / "results.csv").write_text("mine")
    with pytest.raises(wf.InputError, match="not written by a batch"):
        batch(WALK, folder / "a.csv", folder)
    assert (folder / "results.csv").read_text() == "mine"
    with pytest.raises(wf.InputError, match="Did you mean 'chains'"):
        batch(WALK, folder, folder / "out", chain=2)
    with pytest.raises(wf.InputError, match="no files"):
        batch(WALK, [], folder / "out")
    assert not (folder / "out").exists()
