"""Whose numbers may leave the app in a link, a report or a bundle.

The right to read a panel is not the right to hand it to others.
"""

from collections.abc import Collection
from typing import Literal

from theramark.wording import quoted
from theramark_backend.accounts.access import Actor, ForbiddenError
from theramark_backend.db.tables import PanelRecord, PanelVersion, Run
from theramark_backend.panels import restricted_by
from theramark_backend.runs.inputs import reference_of

Way = Literal["link", "report", "bundle"]


def is_senders_to_give(version: PanelVersion, sender: Actor) -> bool:
    """A colleague could neither see nor revoke what was sent, which would outlast their grant."""
    panel = version.panel
    return (panel.public or panel.user_id == sender.id) and not restricted_by(version)


def panel_refusal(version: PanelVersion) -> str | None:
    """Why no link or bundle may be made of the panel's own results."""
    if not (screen := restricted_by(version)):
        return None
    return (
        f"The terms of {quoted(screen)} keep its data for your own research, so no link or "
        "bundle may hold them. Colleagues with an account can open the same panel."
    )


def run_refusal(run: Run, sender: Actor, way: Way) -> str | None:
    """Why the result may not go out this way, whatever the sender ticks."""
    other = run.other_version
    if other and (screen := restricted_by(other)):
        return (
            f"This result holds data of {quoted(screen)}, whose terms forbid passing them on "
            "in a link, report or bundle. Run it again with another screen, or give colleagues "
            "a right to your panel."
        )
    if other and (reference := reference_of(run)) and not is_senders_to_give(other, sender):
        return (
            f"This result holds data of the reference {quoted(reference.name)}, which only its "
            "owner may pass on in a link, report or bundle. Ask them to, or run it again with a "
            "public reference or your own."
        )
    return None if way == "report" else panel_refusal(run.version)


def private_reference(run: Run) -> PanelRecord | None:
    """The reference that goes out only if its owner says so."""
    reference = reference_of(run)
    return reference if reference and not reference.public else None


def check_run(run: Run, sender: Actor, way: Way, included: Collection[str]) -> None:
    if refusal := run_refusal(run, sender, way):
        raise ForbiddenError(refusal)
    if (reference := private_reference(run)) and "reference" not in included:
        raise ForbiddenError(
            f"A {way} of this result gives out names and values from your reference "
            f"{quoted(reference.name)}. If you mean to, tick it under Share, or in the API put "
            '"reference" in include.'
        )


def check_panel(version: PanelVersion) -> None:
    if refusal := panel_refusal(version):
        raise ForbiddenError(refusal)
