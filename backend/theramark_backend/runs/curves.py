"""Where the curves behind a version's responses are."""

from sqlalchemy.orm import Session

from theramark.analyses.curves.parameters import CurvesParameters
from theramark.pages.curve_links import Curves
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.db.tables import PanelVersion, Run
from theramark_backend.panels import contents_of
from theramark_backend.runs.results import outcome_of, parameters_of


def curves_of(version: PanelVersion) -> Curves | None:
    """The address is the version's and not a run's, which may be deleted or never start."""
    contents = contents_of(version)
    if not (contents.doses or contents.combinations):
        return None
    address = f"/panels/{version.panel_id}/versions/{version.number}/curves"
    return Curves(address, contents.measure)


def curves_behind(run: Run) -> dict[str, Curves]:
    """By `Measured.screen`. Whoever sees a run may see both of its panels."""
    versions = {"response": run.version, "target": run.other_version}
    found = {screen: version and curves_of(version) for screen, version in versions.items()}
    return {screen: curves for screen, curves in found.items() if curves}


def run_with_curves(session: Session, actor: Actor, version: PanelVersion, drug: str) -> Run | None:
    """The first that is complete and has this drug in every line.

    A run of fewer lines may compare them over other doses, and so show other summaries.
    """
    for run in visible(session, actor, Run, Run.version_id == version.id, Run.kind == "curves"):
        if run.job.state != "done" or outcome_of(run).failures:
            continue
        chosen = parameters_of(run)
        assert isinstance(chosen, CurvesParameters)
        if not (chosen.tissues or chosen.cell_lines) and drug in (chosen.drugs or [drug]):
            return run
    return None
