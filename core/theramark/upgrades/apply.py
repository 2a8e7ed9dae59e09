"""Runs of `apply` of version 1. Those without `rank` always have predicted responses."""

from theramark.upgrades.old_run import OldRun


def upgrade(run: OldRun) -> None:
    run.fill("facts", one_width=True, unchecked=False)
