"""The labels of what leaves the app: a run, or a page of the explorer."""

from collections.abc import Collection
from typing import Literal

from theramark.analyses.kinds import KINDS
from theramark.pages.label import Label
from theramark.pages.page import Page, View
from theramark.runs.parameters import run_name
from theramark_backend.db.tables import PanelVersion, Run
from theramark_backend.runs.marks import marks_of
from theramark_backend.runs.results import parameters_of

# What goes out with a view only if its sender ticks it.
Extra = Literal["groups", "other_panels", "run_names"]


def label_of_run(run: Run, included: Collection[Extra] = ()) -> Label:
    """The run's own name may give away a second panel or library files, so it is an extra."""
    by_settings = run_name(KINDS[run.kind].title, parameters_of(run))
    second = run.other_version if "other_panels" in included else None
    return Label(
        subject=run.name if "run_names" in included else by_settings,
        panel=run.version.panel.name,
        version=run.version.number,
        second_panel=f"{second.panel.name}, version {second.number}" if second else "",
        run=run.id[:4],
        marks=marks_of(run),
    )


def label_of_page(version: PanelVersion, page: Page, view: View) -> Label:
    """For an explorer page."""
    label = Label(subject=page.subject, panel=version.panel.name, version=version.number)
    return label.showing(page, view)
