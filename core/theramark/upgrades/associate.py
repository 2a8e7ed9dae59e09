"""Runs of `associate` of version 1."""

from theramark.upgrades.old_run import OldRun

_ONE_SPREAD = (
    "Where outliers, ties or small groups could distort it, a p-value under 0.05 was checked "
    "against a moment approximation of its permutation p-value (Zhou and Wright, 2015), and "
    "for two groups against Student's t-test; the larger of these was reported if it was over "
    "twice as large."
)
_OWN_SPREADS = (
    "The variance of each test statistic allowed each tissue its own spread. Small p-values "
    "were checked against a four-moment approximation of the permutation p-value (Zhou and "
    "Wright, 2015), with cell lines permuted within tissues where tissue was a covariate, and "
    "for two groups against Student's t-test; the largest was reported."
)


def upgrade(run: OldRun) -> None:
    run.methods.append(_OWN_SPREADS if run.facts.get("own_spreads") else _ONE_SPREAD)
