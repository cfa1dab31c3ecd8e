"""A real Dask scheduler with two worker processes, on loopback."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from helpers import fit

import wayfare as wf
from reference import colony, herd
from wayfare.workers import LostJobError, pool


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def walkers():
    return wf.simulate(wf.Walk("biased"), {"sigma": 50, "zeta": 0.3}, animals=4, steps=150, seed=0)


def assert_same(one, other):
    assert one.draws.keys() == other.draws.keys()
    for name, draws in one.draws.items():
        np.testing.assert_array_equal(draws, other.draws[name], err_msg=name)
    pd.testing.assert_frame_equal(one.summary(), other.summary(), check_exact=True)


def jobs_done(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_chains_and_null_shifts_equal_the_local_run_even_if_a_worker_is_killed(client, small, small_fit):
    client.wait_for_workers(2)
    before = jobs_done(client)
    with ThreadPoolExecutor(1) as background:
        model = colony.model("colony")
        running = background.submit(wf.fit, model, small, seed=0, workers=client, progress=False)
        while min(done - before[worker] for worker, done in jobs_done(client).items()) < 15:
            assert not running.done(), running.result()
            time.sleep(0.05)
        victim, pid = client.run(os.getpid).popitem()
        os.kill(pid, signal.SIGKILL)
        assert not running.done()
        assert_same(running.result(), small_fit)
    assert victim not in client.nthreads()
    assert small_fit.nulls


def test_coupled_states_equal_the_local_run(client):
    tracks = herd.simulate(0, steps=100)
    assert_same(*(fit(herd.MODEL, tracks, shifts=39, draws=1000, workers=where) for where in (client, 1)))


def test_checks_comparisons_and_ranges_equal_the_local_run(client, walkers):
    fits = [fit(wf.Walk(style), walkers) for style in ("random", "biased")]
    for analysis in (
        lambda **where: wf.check(fits[1], replicates=5, **where).simulated,
        lambda **where: wf.compare(fits, **where),
        lambda **where: wf.home_ranges(walkers, **where).summary(),
    ):
        before = sum(jobs_done(client).values())
        there, here = (analysis(seed=1, progress=False, workers=where) for where in (client, 1))
        pd.testing.assert_frame_equal(there, here, check_exact=True)
        assert sum(jobs_done(client).values()) >= before + 4


def test_a_batch_from_the_command_line_equals_the_local_run(client, walkers, tmp_path):
    frame = walkers.to_frame()
    for name, own in frame.groupby("id", observed=True):
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "bad.csv").write_text("a,b\n1,2\n")
    command = [sys.executable, "-m", "wayfare", "batch", ".", "--model", "random", "--seed", "1", "--json"]
    there, here = (
        subprocess.run([*command, *where], cwd=tmp_path, capture_output=True, text=True)
        for where in (["--out", "there", "--scheduler", client.scheduler.address], ["--out", "here"])
    )
    assert (there.returncode, here.returncode) == (2, 2), there.stderr
    assert json.loads(there.stdout) == json.loads(here.stdout)
    assert sorted(row["status"] for row in json.loads(there.stdout)) == ["converged"] * 4 + ["failed"]


def test_a_fit_is_saved_while_a_client_is_the_default(client, walkers, tmp_path):
    result = fit(wf.Walk("random"), walkers)
    with Client(client.scheduler.address):
        result.save(tmp_path / "fit.nc")
        assert_same(wf.load(tmp_path / "fit.nc"), result)


def test_an_error_in_a_job_keeps_its_kind_and_leaves_the_client_open(client):
    with pytest.raises(wf.InputError, match="Unknown"), pool(client) as workers:
        workers.run(lambda name: wf.preset(name), "nonesuch")
    assert client.submit(abs, -1).result() == 1


def test_a_job_that_kills_its_workers_fails_alone(client):
    allowed = client.cluster.scheduler.allowed_failures
    client.cluster.scheduler.allowed_failures = 0
    with pool(client) as workers:
        with pytest.raises(LostJobError, match="died"):
            workers.run(os._exit, 1)
        assert workers.run(abs, -2) == 2
    client.cluster.scheduler.allowed_failures = allowed


def test_a_malformed_address_is_a_clear_error(walkers):
    with pytest.raises(wf.InputError, match="Cannot reach a Dask scheduler"):
        wf.home_ranges(walkers, workers="nonesuch://127.0.0.1:1")
