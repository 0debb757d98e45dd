"""Thread limits are respected, and the limit on BLAS is always restored."""

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from solisom import GASOM, SOLI, SOM, SOLINoveltyDetector
from solisom._kernels import threads

X = np.random.default_rng(0).normal(size=(6000, 20))


def get_blas_thread_counts():
    return [info["num_threads"] for info in threadpool_info() if info["user_api"] == "blas"]


@pytest.fixture
def pool_submissions(monkeypatch):
    """A list with one entry for each task that is submitted to the thread pool."""
    if threads.get_thread_count() < 2:
        pytest.skip("Only one thread is available.")
    submissions = []
    get_pool = threads._get_pool

    def record_submission(process_id):
        submissions.append(process_id)
        return get_pool(process_id)

    monkeypatch.setattr(threads, "_get_pool", record_submission)
    return submissions


@pytest.mark.parametrize("model", [SOM(n_epochs=3), SOLI(2000), SOLINoveltyDetector()], ids=repr)
def test_threadpoolctl_limit_keeps_fit_on_one_thread(pool_submissions, model):
    with threadpool_limits(1):
        model.fit(X)
    assert not pool_submissions
    model.fit(X)
    assert pool_submissions


def test_n_jobs_1_uses_one_thread(pool_submissions):
    search = GASOM(population=3, generations=1, epochs=4, refinements=1, random_state=0)
    serial_codebook = search.set_params(n_jobs=1).fit(X).codebook_
    assert not pool_submissions
    np.testing.assert_array_equal(search.set_params(n_jobs=-1).fit(X).codebook_, serial_codebook)
    assert pool_submissions


def test_overlapping_blas_limits_are_restored_by_last_exit():
    # With a default of one thread, the limited and the restored state would be indistinguishable.
    with threadpool_limits(2, user_api="blas"):
        original_counts = get_blas_thread_counts()
        if 2 not in original_counts:
            pytest.skip("No BLAS library can be set to two threads.")
        first_limit = threads.limit_blas_threads()
        second_limit = threads.limit_blas_threads()
        first_limit.__enter__()
        second_limit.__enter__()
        first_limit.__exit__(None, None, None)
        counts_after_first_exit = get_blas_thread_counts()
        second_limit.__exit__(None, None, None)
        assert set(counts_after_first_exit) == {1}
        assert get_blas_thread_counts() == original_counts
