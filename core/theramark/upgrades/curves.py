"""Runs of `curves` of version 1."""

from theramark.upgrades.old_run import OldRun

_OWN_DOSES = (
    "Each area was taken over the curve's own doses, so areas over different ranges are less "
    "comparable."
)
_SHARED_DOSES = (
    "All lines of a drug were compared over the range of doses that nearly all of them shared."
)


def upgrade(run: OldRun) -> None:
    run.methods.append(_SHARED_DOSES if run.has("summaries", "area_to") else _OWN_DOSES)
