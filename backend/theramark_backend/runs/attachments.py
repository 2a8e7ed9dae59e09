"""What a run names besides its panel, as a request gives it and as the run keeps it."""

from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from theramark.readers.source import Role
from theramark.stored_models.model import StoredModel
from theramark_backend.db.tables import PanelVersion

MOST_ENTRIES = 20


class ModelId(BaseModel, extra="forbid"):
    """A finished run, and the name of one of its models. A run's only model needs no name."""

    run_id: str
    name: str | None = None


class Requested(BaseModel, extra="forbid"):
    """Only what the kind takes. Without a choice of lines, `apply` takes its own panel's."""

    target_panel_id: str | None = Field(None, description="The panel to test on.")
    stored_model: ModelId | None = Field(
        None, description="The run_id and name of one of /api/models."
    )
    gene_set_ids: list[str] = Field(
        [], max_length=MOST_ENTRIES, description="Library entries of gene sets."
    )
    lines_panel_id: str | None = Field(None, description="The panel whose lines to predict.")
    layer_ids: list[str] = Field(
        [], max_length=MOST_ENTRIES, description="Or library layers whose lines to predict."
    )
    samples_id: str | None = Field(None, description="A cell-line table for those layers.")


class NamedEntry(BaseModel):
    """A library entry. Its file is not named, so that removing the entry frees the file."""

    id: str
    role: Role
    name: str


class Attached(BaseModel):
    """`model_file` is the run's own copy of its stored model, which outlasts the model's run."""

    requested: Requested = Requested()
    entries: list[NamedEntry] = []
    model_file: str | None = None


@dataclass(frozen=True)
class RunInputs:
    """All that a run reads. `other` is a transfer's target, or holds the lines to predict."""

    version: PanelVersion
    other: PanelVersion | None = None
    attached: Attached = field(default_factory=Attached)
    model: StoredModel | None = None
