"""Making, listing and revoking share links."""

from datetime import datetime, timedelta

from fastapi import APIRouter
from pydantic import BaseModel, Field

from theramark.pages.label import Mark
from theramark.pages.page import View
from theramark.wording import listed
from theramark_backend.accounts.access import Actor, Right, links_to, may, visible
from theramark_backend.actions import removal
from theramark_backend.api.dependencies import (
    App,
    Body,
    Consenting,
    Me,
    Origin,
    OwnShare,
    Reader,
    SeenPanel,
    UsablePanel,
    UsableRun,
)
from theramark_backend.api.panels import numbered_version
from theramark_backend.db.connections import now
from theramark_backend.db.queries import find
from theramark_backend.db.tables import PanelRecord, Run, Share
from theramark_backend.panels import view_of
from theramark_backend.runs.results import result_page
from theramark_backend.sharing import links
from theramark_backend.sharing.links import Snapshot
from theramark_backend.sharing.passing_on import check_panel, check_run
from theramark_backend.sharing.redaction import Extra, OutgoingView, label_of_page, label_of_run

router = APIRouter(tags=["Share links"])

_UNSEEN_RUN = "A run that you cannot see, on this panel and another"


class NewShare(Body):
    view: dict[str, list[str]] = Field(default_factory=dict)
    expires_in_days: float | None = Field(default=None, gt=0, le=3650)
    downloads: bool = False
    include: list[Extra] = Field(default=[], description="What else may go out with the view.")

    def share(self, sender: Actor, view: View, **subject: object) -> Share:
        ends = now() + timedelta(days=self.expires_in_days) if self.expires_in_days else None
        return Share(
            user_id=sender.id,
            view=view.chosen,
            expires_at=ends,
            downloads=self.downloads,
            **subject,
        )


class NewViewShare(NewShare):
    version: int | None = None


class ShareOut(BaseModel):
    id: str
    # Only its maker gets the address.
    url: str | None
    subject: str
    view: str = Field(description="The choices that it opens on, in words.")
    include: list[Extra]
    marks: list[Mark]
    panel_id: str
    panel_name: str
    panel_version: int | None
    run_id: str | None
    made_by: str | None
    created_at: datetime
    expires_at: datetime | None
    expired: bool
    downloads: bool

    @classmethod
    def of(cls, origin: str, actor: Actor, share: Share) -> "ShareOut":
        stored = links.link_label(share)
        return cls(
            id=share.id,
            url=f"{origin}/s/{share.token}" if share.user_id == actor.id else None,
            subject=links.title_of(share),
            view=stored.label.view if share.label else _in_words(View(share.view)),
            include=stored.included,
            marks=stored.label.marks,
            panel_id=share.panel_id,
            panel_name=share.panel.name,
            panel_version=share.run.version.number if share.run else stored.label.version,
            run_id=share.run_id,
            made_by=share.user.name if share.user else None,
            created_at=share.created_at,
            expires_at=share.expires_at,
            expired=links.has_expired(share),
            downloads=share.downloads,
        )


def _in_words(view: View) -> str:
    return " · ".join(f"{name}: {listed(values)}" for name, values in view.chosen.items())


@router.post("/runs/{run_id}/shares", status_code=201)
def share_run(
    services: App, reader: Reader, origin: Origin, me: Me, run: UsableRun, body: NewShare
) -> ShareOut:
    """Make a read-only link to a result. `view` is the query of the page that it opens."""
    check_run(run, me, "link", body.include)
    view = view_of(reader, body.view)
    page = result_page(services.files, run, view)
    with services.writing() as session:
        run = find(session, Run, run.id)
        label = label_of_run(run, body.include).showing(page, view)
        share = body.share(me, view, panel_id=run.version.panel_id, run=run)
        return ShareOut.of(origin, me, links.add_link(session, share, label, body.include))


@router.post("/panels/{panel_id}/explore/{page}/shares", status_code=201)
def share_view(
    services: App,
    reader: Reader,
    origin: Origin,
    me: Me,
    panel: UsablePanel,
    page: str,
    body: NewViewShare,
) -> ShareOut:
    """Make a link to a snapshot of one explorer view, of the latest or the given `version`."""
    view, version = view_of(reader, body.view), numbered_version(panel, body.version)
    check_panel(version)
    outgoing = OutgoingView(page, view, body.include)
    context = outgoing.context(services, reader, me, version)
    drawn = outgoing.page(context, view)
    snapshot = Snapshot.of(services.files, drawn, outgoing.second_panels(reader, me, version))
    label, key = label_of_page(version, drawn, view), outgoing.key(version, context)
    with services.writing() as session:
        panel = find(session, PanelRecord, panel.id)
        share = body.share(me, view, panel_id=panel.id, snapshot=snapshot.model_dump(mode="json"))
        return ShareOut.of(origin, me, links.add_link(session, share, label, body.include, key))


@router.get("/panels/{panel_id}/shares")
def list_shares(session: Reader, origin: Origin, me: Me, panel: SeenPanel) -> list[ShareOut]:
    """Your links to a panel's results and views. Its owner also sees those of its editors."""
    shown = []
    for share in visible(session, me, Share, links_to(PanelRecord.id == panel.id)):
        link = ShareOut.of(origin, me, share)
        if share.run and not may(session, me, Right.SEE, share.run):
            link.subject, link.run_id = _UNSEEN_RUN, None
            link.panel_id, link.panel_name, link.panel_version = panel.id, panel.name, None
            link.view, link.marks = "", []
        elif share.user_id != me.id and not share.run and "other_panels" in link.include:
            # Its choices may name one of the maker's other panels, or a drug of theirs.
            link.view = ""
        shown.append(link)
    return shown


@router.get("/shares")
def list_own_shares(session: Reader, origin: Origin, me: Me) -> list[ShareOut]:
    """Every link that you have made."""
    found = visible(session, me, Share, Share.user_id == me.id)
    return [ShareOut.of(origin, me, share) for share in found]


@router.delete("/shares/{share_id}", status_code=204)
def revoke_share(services: App, share: OwnShare, consent: Consenting) -> None:
    """Revoke a share link."""
    removal.revoke_link(services, consent, share)
