"""Labels what leaves the app, and leaves out whatever its sender has not chosen to send."""

import hashlib
import json
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

from sqlalchemy.orm import Session

from theramark.analyses.kinds import KINDS
from theramark.explorer import acts_like
from theramark.explorer.context import Context
from theramark.pages.label import Label
from theramark.pages.page import Page, View
from theramark.runs.parameters import run_name
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark_backend.accounts.access import Actor
from theramark_backend.db.tables import PanelVersion, Run
from theramark_backend.explorer import context_of, explorer_page
from theramark_backend.runs.inputs import reference_of
from theramark_backend.runs.results import list_runs, marks_of, parameters_of, provenance_of
from theramark_backend.services import Services
from theramark_backend.sharing.passing_on import is_senders_to_give

# What goes out with a view only if its sender ticks it.
Extra = Literal["groups", "other_panels", "reference", "run_names"]

# Without its extra, such a section would only say that there is nothing to show.
_SECTIONS: dict[str, Extra] = {"elsewhere": "other_panels", "models": "run_names"}
_ADJUSTABLE = ("drug", "gene", "pathway", "pair")


def label_of_run(run: Run, included: Collection[Extra] = ()) -> Label:
    """The run's own name may give away a second panel or library files, so it is an extra."""
    title, reference = KINDS[run.kind].title, reference_of(run)
    by_settings = run_name(title, parameters_of(run), with_reference=reference is not None)
    # Published data is always credited.
    is_named = (reference.public or "reference" in included) if reference else False
    second = run.other_version if is_named or "other_panels" in included else None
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


def outgoing_record(run: Run, result: Result) -> Provenance:
    """A run's settings, with no more of its files than their roles and hashes."""
    record = provenance_of(run)
    record.inputs = [
        digest.model_copy(update={"name": "", "filename": "", "options": {}, "matches": {}})
        for digest in record.inputs
    ]
    if record.parameters.get("drug_matches"):
        # As given, they may name drugs that the run left out.
        used = result["drug_matches"].query("used")
        pairs = (used["drug"] + "=" + used["target_drug"]).tolist()
        record.parameters = record.parameters | {"drug_matches": pairs}
    return record


@dataclass(frozen=True)
class OutgoingView:
    """One view of the explorer's page `name`, with the extras that its sender has ticked."""

    name: str
    view: View
    included: Collection[Extra] = ()

    def context(
        self, services: Services, session: Session, sender: Actor, version: PanelVersion
    ) -> Context:
        """The panel, and of its surroundings only what the view names or the sender has ticked."""
        whole = context_of(services, session, sender, version, partial(self._may_go, sender))
        groups = whole.groups if "groups" in self.included else self._groups
        # Field by field, so that one added to `Context` stays behind until it is listed here.
        return Context(
            panel=whole.panel,
            groups={name: lines for name, lines in whole.groups.items() if name in groups},
            origins={name: origin for name, origin in whole.origins.items() if name in groups},
            gene_sets={name: whole.gene_sets[name] for name in self._collections(whole)},
            other_panels=whole.other_panels,
            results=whole.results if "run_names" in self.included else tuple,
        )

    def second_panels(self, session: Session, sender: Actor, version: PanelVersion) -> set[str]:
        """The ids of those behind the runs that it may quote. Its link must end with them."""
        runs = list_runs(session, sender, version.panel_id) if "run_names" in self.included else []
        others = {run.other_version for run in runs if run.other_version}
        return {other.panel_id for other in others if self._may_go(sender, other)}

    def page(self, context: Context, view: View) -> Page:
        page = explorer_page(context, self.name, view)
        withheld = [section for section, extra in _SECTIONS.items() if extra not in self.included]
        withheld.append(acts_like.SECTION)
        return replace(page, sections=[s for s in page.sections if s.name not in withheld])

    def key(self, version: PanelVersion, context: Context) -> str:
        """Equal for two views only if they show the same, whatever their extras.

        An address alone does not tell: a group or a collection of gene sets can change under it.
        """
        groups = [context.groups.get(name) for name in self._groups]
        facts = [version.id, self.name, self.view.chosen, groups, self._collections(context)]
        return hashlib.sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()

    def _may_go(self, sender: Actor, other: PanelVersion) -> bool:
        return "other_panels" in self.included and is_senders_to_give(other, sender)

    @property
    def _groups(self) -> list[str]:
        """Those that the view is about or adjusts for."""
        if self.name == "group":
            return [self.view.text("group")]
        picked = self.view.values("covariate") if self.name in _ADJUSTABLE else []
        return [key.removeprefix("group:") for key in picked if key.startswith("group:")]

    def _collections(self, context: Context) -> list[str]:
        if self.name != "enrichment" or not context.gene_sets:
            return []
        return [self.view.one("collection", list(context.gene_sets))]
