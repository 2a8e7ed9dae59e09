"""Whose numbers may leave the app in a link, a report or a bundle.

The right to read a panel is not the right to hand it to others.
"""

from collections.abc import Collection
from typing import Literal

from theramark.wording import quoted
from theramark_backend.accounts.access import Actor, ForbiddenError
from theramark_backend.db.tables import PanelRecord, Run
from theramark_backend.panels import may_be_passed_on
from theramark_backend.runs.inputs import reference_of

Way = Literal["link", "report", "bundle"]


def is_senders_to_give(panel: PanelRecord, sender: Actor) -> bool:
    """A colleague could neither see nor revoke what was sent, which would outlast their grant."""
    return may_be_passed_on(panel) if panel.public else panel.user_id == sender.id


def panel_refusal(panel: PanelRecord) -> str | None:
    """Why no link or bundle may be made of the panel's own results."""
    if not _is_restricted(panel):
        return None
    return (
        f"The terms of {quoted(panel.name)} keep its data for your own research, so no link or "
        "bundle may hold them. Colleagues with an account can open the same panel."
    )


def run_refusal(run: Run, sender: Actor, way: Way) -> str | None:
    """Why the result may not go out this way, whatever the sender ticks."""
    other = run.other_version and run.other_version.panel
    if other and _is_restricted(other):
        return (
            f"This result holds data of {quoted(other.name)}, whose terms forbid passing them on "
            "in a link, report or bundle. Run it again with another screen, or give colleagues "
            "a right to your panel."
        )
    if (reference := reference_of(run)) and not is_senders_to_give(reference, sender):
        return (
            f"This result holds data of the reference {quoted(reference.name)}, which only its "
            "owner may pass on in a link, report or bundle. Ask them to, or run it again with a "
            "public reference or your own."
        )
    return None if way == "report" else panel_refusal(run.version.panel)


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


def check_panel(panel: PanelRecord) -> None:
    if refusal := panel_refusal(panel):
        raise ForbiddenError(refusal)


def _is_restricted(panel: PanelRecord) -> bool:
    return panel.public and not may_be_passed_on(panel)
