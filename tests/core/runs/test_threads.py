from threadpoolctl import threadpool_info, threadpool_limits

from tests.core.analyses.predict.simulated import panel_of, planted, run
from theramark.analyses.predict.analysis import Predict


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_a_run_uses_one_blas_thread_and_gives_the_others_back(monkeypatch):
    compute, during = Predict.compute, set()

    def watched(*given):
        during.update(blas_threads())
        return compute(*given)

    monkeypatch.setattr(Predict, "compute", watched)
    with threadpool_limits(2, "blas"):
        before = blas_threads()
        run(panel_of(*planted()), repeats=1, permutations=1)
        assert blas_threads() == before
    assert during == {1}
