import os
import threading
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import wayfare as wf
from wayfare.inference.priors import constrain
from wayfare.workers import pool
from wayfare.workers.parcels import Parcel, pack, unpack


def until_another_process_answers(workers, work):
    """The last results of `work`, beside the processes that gave them."""
    for _ in range(500):
        found = list(
            workers.map(lambda i: (time.sleep(0.05), os.getpid(), work(i))[1:], range(8), light=True)
        )
        if len({pid for pid, _ in found}) == 2:
            return found
    pytest.fail("no second process started")


def blas_threads(_):
    return {library["num_threads"] for library in threadpool_info()}


def test_long_light_work_gets_a_second_process_which_ends_with_the_pool():
    lock = threading.Lock()
    with pool(2) as workers:
        found = until_another_process_answers(workers, lambda i: (i, blas_threads(i)))
        assert [result for _, result in found] == [(i, {1}) for i in range(8)]
        # What cannot be sent is done here, and an error is the job's own.
        assert set(workers.map(lambda _: lock and os.getpid(), range(8), light=True)) == {os.getpid()}
        with pytest.raises(wf.InputError, match="Unknown"):
            list(workers.map(wf.preset, ["random", "nonesuch"], light=True))
        (other,) = {pid for pid, _ in found} - {os.getpid()}
    with pytest.raises(ProcessLookupError):
        os.kill(other, 0)


def test_work_goes_on_if_the_second_process_is_killed():
    with pool(2) as workers:
        (other,) = {pid for pid, _ in until_another_process_answers(workers, abs)} - {os.getpid()}
        os.kill(other, 9)
        assert list(workers.map(abs, range(-8, 0), light=True)) == list(range(8, 0, -1))


def test_an_error_stops_the_jobs_within_a_job():
    begun, done = threading.Event(), []

    def outer(_):
        with pool(1) as inner:
            for i in range(6000):
                done.append(inner.run(time.sleep, 0.01) or i)
                begun.set()

    def interrupted():
        with pool(1) as workers:
            workers.map(outer, [0])
            begun.wait(60)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert 0 < len(done) < 6000


def test_heavy_jobs_run_at_once_with_one_blas_thread_each():
    both = threading.Barrier(2, timeout=60)
    with pool(2) as workers:
        assert list(workers.map(lambda i: (both.wait(), blas_threads(i))[1], range(2))) == [{1}, {1}]


def test_kernels_travel_by_name_and_arrays_keep_their_strides():
    assert unpack(pack(constrain)) is constrain
    whole = np.arange(24.0).reshape(4, 6)
    for view in (whole[:, 1], whole[::-1, ::2], whole.T[1:, 1:]):
        arrived = unpack(pack(view))
        np.testing.assert_array_equal(arrived, view)
        assert (arrived.strides, arrived.flags.writeable) == (view.strides, True)


def test_bulky_arrays_travel_apart_and_are_not_sent_back():
    large, bulk = np.arange(1e5), []
    packed = pack(lambda i: (large, large[::2], large[i]), bulk, gather=True)
    returned = Parcel(packed).run(pack(7), *(own.copy() for own in bulk))
    assert len(packed) + len(returned) < 5000
    whole, part, one = unpack(returned, bulk)
    assert (whole is large, part.base is large, one) == (True, True, 7)


def test_a_cache_that_fills_while_it_is_packed_is_no_error():
    class Filling:
        def __reduce__(self):
            cache["late"] = 1
            return int, ()

    cache = {"early": Filling(), "other": 2}
    assert unpack(pack(cache)) == {"early": 0, "other": 2, "late": 1}


@pytest.mark.parametrize("workers", [0, -1, 1.5])
def test_a_bad_number_of_workers_is_refused(workers):
    with pytest.raises(wf.InputError, match="workers must be"), pool(workers):
        pass
