"""Whether a stored run is superseded or partial. It can change, so it is asked at each showing."""

from collections.abc import Iterator

from theramark.analyses.kinds import KINDS
from theramark.pages.marks import Mark, failure_marks
from theramark.runs.provenance import Provenance
from theramark_backend.db.tables import PanelVersion, Run
from theramark_backend.runs.inputs import attached_to
from theramark_backend.runs.results import outcome_of


def marks_of(run: Run) -> list[Mark]:
    """They name no panel, so they may be shown to anyone. The run's session must be open."""
    changes = " ".join(_changes_since(run))
    superseded = [Mark(name="superseded", text=changes)] if changes else []
    return superseded + failure_marks(outcome_of(run).failures if run.job.outcome else {})


def provenance_of(run: Run) -> Provenance:
    """The record of a finished run, with its marks as of now."""
    return outcome_of(run).provenance.model_copy(update={"marks": marks_of(run)})


def _changes_since(run: Run) -> Iterator[str]:
    # A run with a stored model belongs to the version that trained the model.
    has_model = attached_to(run).model_file is not None
    own = "This run’s model was trained on" if has_model else "This run was made from"
    yield from _change(run.version, own, "its panel")
    if run.other_version is None:
        return
    if KINDS[run.kind].reads_untested:
        yield from _change(run.other_version, "The predicted lines are from", "their panel")
    else:
        yield from _change(run.other_version, "It was tested on", "the target panel")


def _change(version: PanelVersion, use: str, panel: str) -> Iterator[str]:
    latest = version.panel.latest
    if latest.id != version.id:
        yield f"{use} version {version.number} of {panel}, which is now at version {latest.number}."
        if latest.higher_is != version.higher_is:
            yield (
                f"A higher response was taken as more {version.higher_is}, "
                f"and is now more {latest.higher_is}."
            )
