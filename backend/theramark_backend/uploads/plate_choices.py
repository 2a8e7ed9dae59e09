"""Leaving one plate or well of a draft out of its response, and keeping one that failed."""

from typing import Literal

from theramark.errors import InputError
from theramark.plates import split_entry, well_entry, well_name, well_place
from theramark.wording import quoted
from theramark_backend.services import Services
from theramark_backend.uploads.draft_states import record_edit
from theramark_backend.uploads.drafts import editing

Action = Literal["leave-out", "put-back", "keep", "stop-keeping"]
# The read option, whether it then lists the plate or well, and what the step is called.
_ACTIONS: dict[Action, tuple[str, bool, str]] = {
    "leave-out": ("left_out", True, "left out"),
    "put-back": ("left_out", False, "put back"),
    "keep": ("kept_plates", True, "kept"),
    "stop-keeping": ("kept_plates", False, "stopped keeping"),
}


def decide(services: Services, draft_id: str, action: Action, plate: str, well: str) -> None:
    """Adds or removes one entry, so that requests which cross lose nothing of each other."""
    if well:
        if (place := well_place(well)) is None:
            raise InputError(f"{quoted(well)} is no well. Give its row and column, such as B3.")
        well = well_name(*place)
    option, is_listed, verb = _ACTIONS[action]
    entry = well_entry(plate, well)
    with editing(services, draft_id) as (session, draft, state):
        if (file := state.recipe.response) is None:
            raise InputError("This draft has no plates. Add the response first.")
        before = getattr(file.options, option) or ()
        # An entry may have been typed as "P1:a01".
        others = tuple(e for e in before if e != entry and split_entry(e) != (plate, well))
        if is_listed == (others != before):
            return
        after = (*others, entry) if is_listed else others
        file.options = file.options.model_copy(update={option: after or None})
        what = f"well {well} of plate {plate}" if well else f"plate {plate}"
        record_edit(session, draft, state, f"{verb} {what}")
