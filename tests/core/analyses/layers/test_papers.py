import pytest

from benchmarks.papers_claims import alike, more, no_more


@pytest.mark.parametrize(
    ("interval", "findings"),
    [
        ((0.2, 0.1, 0.3), ["agrees", "disagrees", "disagrees"]),
        ((-0.2, -0.3, -0.1), ["disagrees", "disagrees", "agrees"]),
        ((0.01, -0.02, 0.04), ["same order, within noise", "agrees", "agrees"]),
        ((-0.01, -0.2, 0.18), ["other order, within noise", "undecided", "undecided"]),
    ],
)
def test_a_papers_claim_is_judged_by_the_interval(interval, findings):
    assert [rule(*interval, 0.05) for rule in (more, alike, no_more)] == findings
