"""What the Share dialog offers on a page."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy.orm import Session

from theramark.explorer.context import Context
from theramark.pages.page import View
from theramark_backend.accounts.access import Actor, visible
from theramark_backend.api.shares import ShareOut
from theramark_backend.db.tables import PanelVersion, Run, Share
from theramark_backend.sharing.export_labels import Extra, label_of_run
from theramark_backend.sharing.links import has_expired, link_label
from theramark_backend.sharing.redaction import OutgoingView

_EXTRAS: Mapping[str, Mapping[Extra, str]] = {
    "gene": {
        "other_panels": "Your other panels and public ones, by name, with their correlations",
        "run_names": "This panel’s runs, by name, with their models’ weights",
    },
    "line": {"groups": "The names of the saved groups that hold this line"},
    "group": {"groups": "In a report, the panel’s other groups, with their members and results"},
}


@dataclass(frozen=True)
class ShareDialog:
    """`links` are the user's own to this very view. `version` is that of a snapshot's panel."""

    address: str
    view: View
    links: Sequence[ShareOut]
    extras: Mapping[Extra, str]
    version: int | None = None


def run_dialog(session: Session, origin: str, me: Actor, run: Run, view: View) -> ShareDialog:
    own = visible(session, me, Share, Share.run_id == run.id, Share.user_id == me.id)
    links = [share for share in own if View(share.view).chosen == view.chosen]
    extras: dict[Extra, str] = {}
    if run.name != label_of_run(run).subject:
        extras["run_names"] = f"The run’s name, “{run.name}”"
    if run.other_version:
        extras["other_panels"] = f"The name of the second panel, “{run.other_version.panel.name}”"
    return ShareDialog(f"/runs/{run.id}", view, _open(origin, me, links), extras)


def explorer_dialog(
    session: Session,
    origin: str,
    me: Actor,
    version: PanelVersion,
    context: Context,
    shown: OutgoingView,
) -> ShareDialog:
    snapshots = (Share.panel_id == version.panel_id) & Share.run_id.is_(None)
    own = visible(session, me, Share, snapshots, Share.user_id == me.id)
    key = shown.key(version, context)
    links = [share for share in own if link_label(share).key == key]
    address = f"/panels/{version.panel_id}/explore/{shown.name}"
    return ShareDialog(
        address, shown.view, _open(origin, me, links), _EXTRAS.get(shown.name, {}), version.number
    )


def _open(origin: str, me: Actor, links: Sequence[Share]) -> list[ShareOut]:
    return [ShareOut.of(origin, me, share) for share in links if not has_expired(share)]
