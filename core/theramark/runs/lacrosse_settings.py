"""Lacrosse's settings, for every kind that lets the user choose them."""

from dataclasses import replace

from pydantic import BaseModel, Field

from theramark.methods.models.bayesian.lacrosse import LACROSSE, Lacrosse
from theramark.pages.paragraph import KNOWLES
from theramark.wording import counted


class LacrosseSettings(BaseModel):
    background: bool = Field(
        default=LACROSSE.background,
        title="Background",
        description=(
            "Let tissue and many weak features act on each LC, so that markers mean more than "
            "those. Turn it off for the model as published."
        ),
    )
    sweeps: int = Field(
        default=LACROSSE.sweeps,
        ge=20,
        le=100_000,
        title="Sweeps",
        description="Steps of each chain; the first half is warm-up. Raise it if chains disagree.",
    )
    chains: int = Field(
        default=LACROSSE.chains,
        ge=1,
        le=8,
        title="Chains",
        description="Fits from different starting points. Their agreement shows what to trust.",
    )
    max_lcs: int = Field(
        default=LACROSSE.max_lcs,
        ge=1,
        le=100,
        title="Most LCs",
        description="The number of latent characteristics is inferred, up to this limit.",
    )
    target_strength: float = Field(
        default=LACROSSE.target_strength,
        ge=0,
        le=5,
        title="Pull of shared targets",
        description="How strongly drugs with a target in common are drawn to the same LCs.",
    )
    gene_strength: float = Field(
        default=LACROSSE.gene_strength,
        ge=0,
        le=5,
        title="Pull of shared genes",
        description="How strongly features of one gene are drawn to the same LCs.",
    )

    def lacrosse_model(self) -> Lacrosse:
        return replace(LACROSSE, **self.model_dump(include=set(LacrosseSettings.model_fields)))

    def lacrosse_sentences(self) -> str:
        """For a methods paragraph."""
        background = (
            "with a background term added for tissue and for many weak features, and with "
            "Theramark's own priors"
            if self.background
            else "without a background term"
        )
        return (
            f"Lacrosse is the sparse Bayesian factor model of {KNOWLES}, here {background}. It was "
            f"sampled in {counted(self.chains, 'Markov chain')} of "
            f"{counted(self.sweeps, 'sweep')}, the first half discarded, with at most "
            f"{counted(self.max_lcs, 'latent characteristic')} (LCs). Its Markov random fields "
            f"had strength {self.target_strength:g} for drugs that share a target and "
            f"{self.gene_strength:g} for features of one gene."
        )
