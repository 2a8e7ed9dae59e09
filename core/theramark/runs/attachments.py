"""What a run reads besides its panel."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from theramark.panel import Panel
from theramark.stored_models.model import StoredModel

Attachment = Literal["target", "stored_model", "gene_sets"]


@dataclass(frozen=True, eq=False)
class Attachments:
    """`target` is a second panel. `gene_sets` maps each set's name to its gene symbols."""

    target: Panel | None = None
    stored_model: StoredModel | None = None
    gene_sets: Mapping[str, Collection[str]] = field(default_factory=dict)


def gene_sets_of(members: pd.DataFrame) -> dict[str, list[str]]:
    """From the rows (gene_set, gene) that a GMT file is read as."""
    return {str(name): genes.tolist() for name, genes in members.groupby("gene_set")["gene"]}
