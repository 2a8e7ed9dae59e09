"""The choices of a `lacrosse` run."""

from typing import Annotated

from pydantic import Field

from theramark.runs.parameters import Basic, NamesOf, Parameters


class LacrosseParameters(Parameters):
    layers: Annotated[tuple[str, ...], NamesOf("layer"), Basic()] = Field(
        default=(),
        title="Layers",
        description="The measurements to find markers in, all together. Leave empty for all.",
    )
    drugs: Annotated[tuple[str, ...], NamesOf("drug"), Basic()] = Field(
        default=(),
        title="Drugs",
        description="The drugs to model together. Leave empty for all.",
    )
    background: bool = Field(
        default=True,
        title="Background",
        description=(
            "Let tissue and many weak features act on each LC, so that markers mean more than "
            "those. Turn it off for the model as published."
        ),
    )
    sweeps: int = Field(
        default=2000,
        ge=20,
        le=100_000,
        title="Sweeps",
        description="Steps of each chain; the first half is warm-up. Raise it if chains disagree.",
    )
    chains: int = Field(
        default=4,
        ge=1,
        le=8,
        title="Chains",
        description="Fits from different starting points. Their agreement shows what to trust.",
    )
    max_lcs: int = Field(
        default=50,
        ge=1,
        le=100,
        title="Most LCs",
        description="The number of latent characteristics is inferred, up to this limit.",
    )
    target_strength: float = Field(
        default=1.0,
        ge=0,
        le=5,
        title="Pull of shared targets",
        description="How strongly drugs with a target in common are drawn to the same LCs.",
    )
    gene_strength: float = Field(
        default=1.0,
        ge=0,
        le=5,
        title="Pull of shared genes",
        description="How strongly features of one gene are drawn to the same LCs.",
    )
