"""A draft's state: what the user has chosen so far, and the steps by which it can be undone."""

from collections.abc import Callable
from pathlib import PurePath

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from theramark.panel import Direction
from theramark.runs.analysis import Unit
from theramark_backend.db.tables import Draft, Job, PanelVersion
from theramark_backend.jobs import ledger
from theramark_backend.uploads.manifest import Preview, Recipe

IMPORT = Unit("import", "Reading the files", seconds=1.0)
MOST_STEPS = 20


class PanelState(BaseModel):
    """All that makes a version of a panel."""

    higher_is: Direction | None
    recipe: Recipe

    @classmethod
    def of(cls, holder: Draft | PanelVersion) -> "PanelState":
        """A copy, which may be changed."""
        preview = preview_of(holder) if isinstance(holder, Draft) else None
        recipe = preview.recipe if preview else Recipe.of(holder)
        return cls(higher_is=holder.higher_is, recipe=recipe)


class Step(BaseModel):
    """`did` words an edit, as in "removed rna.csv"."""

    did: str
    before: PanelState


class History(BaseModel):
    steps: list[Step] = []

    @classmethod
    def of(cls, draft: Draft) -> "History":
        return cls.model_validate(draft.history or {})

    def store(self, draft: Draft) -> None:
        draft.history = History(steps=self.steps[-MOST_STEPS:]).model_dump(mode="json")


def preview_of(draft: Draft) -> Preview | None:
    return Preview.model_validate(draft.job.outcome) if draft.job and draft.job.outcome else None


def direction_of(draft: Draft, preview: Preview | None) -> tuple[Direction | None, bool]:
    """The response's direction, and whether it is beyond the user's choice.

    A curve summary fixes it. A file's format only suggests it, since "AUC" is used both ways.
    """
    if preview is None or (response := preview.recipe.response) is None:
        return draft.higher_is, False
    understood = preview.files[response.id].understanding
    if understood and understood.options.layout == "doses":
        return understood.higher_is, True
    replacement = preview.recipe.replacements.get(response.id)
    kept = replacement.higher_is if replacement else None
    return draft.higher_is or kept or (understood.higher_is if understood else None), False


def name_of(draft: Draft) -> str:
    """The name that was given, or else that of a response file which could be read."""
    if draft.name:
        return draft.name
    preview, response = preview_of(draft), PanelState.of(draft).recipe.response
    if response and (preview is None or not preview.files[response.id].error):
        return default_name(response.filename)
    return ""


def default_name(filename: str) -> str:
    return PurePath(filename.removesuffix(".gz")).stem or filename


def record_edit(session: Session, draft: Draft, state: PanelState, did: str) -> None:
    """Move the draft to a state from which it can go back."""
    if (before := PanelState.of(draft)) != state:
        history = History.of(draft)
        history.steps.append(Step(did=did, before=before))
        history.store(draft)
    store(session, draft, state)


def change_every_state(
    session: Session, draft: Draft, change: Callable[[PanelState], None]
) -> PanelState:
    """Change the draft's state, and each that Undo leads back to. Gives the current one."""
    state, history = PanelState.of(draft), History.of(draft)
    for each in (state, *(step.before for step in history.steps)):
        change(each)
    history.store(draft)
    store(session, draft, state)
    return state


def store(session: Session, draft: Draft, state: PanelState) -> None:
    """The files are read again if they have changed, or if their last reading failed."""
    draft.higher_is = state.higher_is
    failed = draft.job is not None and draft.job.error is not None
    if failed or state.recipe != PanelState.of(draft).recipe:
        draft.recipe = state.recipe.model_dump(mode="json")
        read_again(session, draft)


def read_again(session: Session, draft: Draft) -> None:
    """Replace the draft's job, so that no preview of an earlier state can be saved."""
    session.flush()
    session.execute(delete(Job).filter_by(draft_id=draft.id))
    job = Job(draft_id=draft.id, user_id=draft.user_id)
    session.add(job)
    ledger.add_units(session, job, "import", [IMPORT])
    session.flush()
    session.refresh(draft, ["job"])
