"""The panel: drug responses, layers of features, and what is known of the lines and drugs."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from html import escape
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, FiniteFloat, model_validator

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.plates import of_lines
from theramark.response_words import Direction as Direction
from theramark.wording import counted, joined, outline

Treatment = Literal["drug", "knockout"]
LayerKind = Literal[
    "protein", "rna", "mutation", "copy-number", "dependency", "drug-screen", "pathway", "other"
]
SCREEN_KINDS: tuple[LayerKind, ...] = ("dependency", "drug-screen")
# "log" keeps the level of expression; "log-ratio" is centred or batch-corrected, so it does not.
Scale = Literal["counts", "linear", "log", "log-ratio", "z-score", "binary"]
Transform = Literal["none", "log2", "log10", "log2(1+x)", "log2(1+CPM)"]

UNKNOWN_TISSUE = "unknown"
# The fields of a panel that have a row for each well.
WELL_TABLES = ("doses", "combinations", "plates")


class WildValue(BaseModel, frozen=True):
    """`name` is a feature of `layer` or, without a layer, a drug."""

    layer: str | None
    name: str
    cell_line: str
    value: float
    clipped_to: float | None  # None where it counts as missing.


class NearCopy(BaseModel, frozen=True):
    cell_line: str
    other_line: str


class WeakPlate(BaseModel, frozen=True):
    """A plate with a low Z' in this line, and the `drugs` whose responses draw on it."""

    plate: str
    cell_line: str
    z_prime: float
    drugs: tuple[str, ...]


class Screening(BaseModel, frozen=True):
    """What `methods.screening` found in a whole panel, which holds for any part of it."""

    wild: list[WildValue] = []
    copies: list[NearCopy] = []
    plates: list[WeakPlate] = []
    # Of each layer's median feature.
    typical_sd: dict[str, float] = {}

    def about(
        self, lines: Collection[str], drugs: Collection[str], layers: Collection[str]
    ) -> "Screening":
        """The findings that name no other line or drug, and no value of another layer."""
        lines, drugs = set(lines), set(drugs)
        return Screening(
            wild=[
                value
                for value in self.wild
                if value.cell_line in lines
                and (value.name in drugs if value.layer is None else value.layer in layers)
            ],
            copies=[pair for pair in self.copies if {pair.cell_line, pair.other_line} <= lines],
            plates=[
                weak.model_copy(update={"drugs": own})
                for weak in self.plates
                if weak.cell_line in lines and (own := tuple(d for d in weak.drugs if d in drugs))
            ],
            typical_sd={name: sd for name, sd in self.typical_sd.items() if name in layers},
        )


@dataclass(frozen=True)
class FeatureLimits:
    """What a feature must reach on a model's training lines."""

    least_mean: float = -math.inf
    least_sd: float = 0.0
    # For a feature that most lines have at its lowest value, as an undetected one is.
    least_sd_if_undetected: float = 0.0


class SourceFeature(BaseModel, frozen=True):
    genes: tuple[str, ...]
    mean: FiniteFloat


class Pathway(BaseModel, frozen=True):
    """`weights` is by the source's feature. It measures `measured` of the set's `listed` genes."""

    weights: dict[str, FiniteFloat]
    measured: int
    listed: int


class Pathways(BaseModel, frozen=True):
    """How a layer of pathways was scored from the layer `source`: all that scores another line."""

    source: str
    source_kind: LayerKind
    source_measure: Measure
    source_is_centred: bool
    features: dict[str, SourceFeature]
    sets: dict[str, Pathway]
    # The sets that have too few measured genes, with their number.
    left_out: dict[str, int]

    @model_validator(mode="after")
    def _weighs_its_features(self) -> Self:
        each, known = [pathway.weights for pathway in self.sets.values()], self.features.keys()
        if not (each and all(any(own.values()) and own.keys() <= known for own in each)):
            raise ValueError("Each pathway must weigh some of the source's features.")
        return self


@dataclass(frozen=True, eq=False)
class Layer:
    """One kind of measurement.

    `values` is cell lines by features, float64 with NaN for missing, and is ready to analyse:
    `scale` says what the file held and `transform` what has been applied since. It may lack some
    of the panel's lines and hold others. `genes` maps a feature to its gene symbols. A screen, of
    drugs or of knockouts ("dependency"), says in `higher_is` what a higher value means: a line
    that depends on a gene is sensitive to its knockout, so gene effects have "resistant". A screen
    of drugs may have `drugs`, which is to its features as `Panel.drugs` is to the response.
    """

    values: pd.DataFrame
    kind: LayerKind = "other"
    scale: Scale = "log-ratio"
    transform: Transform = "none"
    genes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    limits: FeatureLimits = field(default_factory=FeatureLimits)
    measure: Measure = field(default_factory=Measure)
    higher_is: Direction | None = None
    drugs: pd.DataFrame | None = None
    # Of a layer that was derived from another. Its features are pathways, and have no `genes`.
    pathways: Pathways | None = None
    # For a drug of the panel, the features that its model must not read: its own compound.
    barred: Mapping[str, frozenset[str]] = field(default_factory=dict)
    # It holds a reference screen's responses in SDs, and comes last among a model's layers.
    is_borrowed: bool = False

    def __post_init__(self) -> None:
        _require_unique(self.values, "The layer", "feature")
        if self.is_screen and self.higher_is not in ("sensitive", "resistant"):
            raise InputError(
                f'A layer of kind "{self.kind}" needs higher_is. Use "resistant" for gene effects, '
                'IC50 or viability, and "sensitive" for probabilities of dependency or inhibition.'
            )
        if self.higher_is and not self.is_screen:
            raise InputError(
                f'A layer of kind "{self.kind}" has no direction. Leave higher_is out, or use the '
                'kind "dependency" or "drug-screen".'
            )
        if self.drugs is not None:
            object.__setattr__(self, "drugs", self.drugs.reindex(self.values.columns))

    @property
    def is_screen(self) -> bool:
        return self.kind in SCREEN_KINDS

    @property
    def sign(self) -> int:
        """The factor that makes a screen's higher value mean more dependent or sensitive.

        Every signed statistic of a feature is that of its values times this.
        """
        return -1 if self.higher_is == "resistant" else 1

    @property
    def is_centred(self) -> bool:
        """Whether the values have lost each feature's own level."""
        return self.scale in ("log-ratio", "z-score")

    def __repr__(self) -> str:
        return f"Layer of {self._summary}"

    @property
    def _summary(self) -> str:
        lines, features = self.values.shape
        return f"{counted(lines, 'cell line')} × {counted(features, 'feature')} ({self.kind})"


@dataclass(frozen=True, eq=False)
class Panel:
    """Everything that an analysis reads.

    `response` is cell lines by drugs, and `measure` says what its numbers are. `samples` is indexed
    by cell line and may have `tissue`, `patient` and covariates; `drugs` is indexed by drug and may
    have `targets`, separated by ";". A reference's response may be to knockouts, as
    `treatment` says; its "drugs" are then genes.

    Three tables may hold the wells behind the response. Their doses are in µM if `dose_unit`, the
    user's, is molar, and otherwise as given. That unit is empty if not known.

    - `doses`, of one drug alone: cell_line, drug, replicate, dose and viability (1 is untreated).
      Where known, also the doublings of untreated cells, gr, plate and well.
    - `combinations`, in blocks of one cell_line, drug and partner: replicate, dose, partner_dose
      and viability, and where known plate and well. A block has its wells of each drug alone too,
      in which the other's dose is 0.
    - `plates`, every well that was read: plate, well, plate_row and plate_column (from 0), the
      plate's size, cell_line, drug, dose, partner, partner_dose, kind (treated, control, untreated,
      blank, positive, day-zero or unused), the file's value, signal (the value, such that more
      cells give more), viability, left_out (why, or empty), is_counted (in its plate's quality)
      and fault (why its plate fails, kept or not, or empty).
    """

    response: pd.DataFrame
    higher_is: Direction
    layers: Mapping[str, Layer] = field(default_factory=dict)
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    drugs: pd.DataFrame = field(default_factory=pd.DataFrame)
    doses: pd.DataFrame | None = None
    simulated: bool = False
    screening: Screening | None = None
    measure: Measure = field(default_factory=Measure)
    dose_unit: str = "µM"
    treatment: Treatment = "drug"
    combinations: pd.DataFrame | None = None
    plates: pd.DataFrame | None = None

    def __post_init__(self) -> None:
        if self.higher_is not in ("sensitive", "resistant"):
            raise InputError(f'higher_is is "{self.higher_is}". Use "sensitive" or "resistant".')
        _require_unique(self.response, "The response", "drug")
        # One order, so that the order of a file's rows and columns never changes a result.
        response = self.response.sort_index().sort_index(axis="columns")
        response = response.rename_axis(index="cell_line", columns="drug")
        object.__setattr__(self, "response", response)
        object.__setattr__(self, "samples", self.samples.reindex(response.index))
        object.__setattr__(self, "drugs", self.drugs.reindex(response.columns))

    def __repr__(self) -> str:
        return outline(*self._summary)

    def _repr_html_(self) -> str:
        heading, facts = self._summary
        rows = "".join(
            f'<tr><th>{escape(name)}</th><td style="text-align: left">{escape(text)}</td></tr>'
            for name, text in facts.items()
            if text
        )
        # The classes keep MathJax from reading a name with dollar signs as a formula.
        classes = "tex2jax_ignore mathjax_ignore"
        return f'<div class="{classes}"><b>{heading}</b><table>{rows}</table></div>'

    @property
    def _summary(self) -> tuple[str, dict[str, str]]:
        """A heading, and facts by their names."""
        lines, drugs = self.response.shape
        noun = "Simulated panel" if self.simulated else "Panel"
        higher = self.measure.higher_means(self.higher_is)
        return f"{noun} of {counted(lines, 'cell line')} × {counted(drugs, 'drug')}", {
            "response": f"{self.measure.label('values')}, where higher is {higher}",
            "drugs": joined(self.response.columns.astype("str").tolist(), 4),
            "tissues": joined(self.tissues.value_counts().index.tolist(), 4),
            **{f"layer {name}": layer._summary for name, layer in self.layers.items()},
            "cell-line table": joined(self.samples.columns.astype("str").tolist()),
            "doses": "" if self.doses is None else counted(len(self.doses), "measurement"),
        }

    @property
    def sign(self) -> int:
        """The factor that makes a higher response mean more sensitive."""
        return 1 if self.higher_is == "sensitive" else -1

    @property
    def tissues(self) -> "pd.Series[str]":
        """Each line's tissue; lines without one form a tissue of their own."""
        tissues = _text_column(self.samples, "tissue")
        return tissues.replace("", UNKNOWN_TISSUE) if "" in tissues.to_numpy() else tissues

    @property
    def patients(self) -> "pd.Series[int]":
        """A number per line, shared only by the lines of one patient and by near-copies."""
        if "patient" not in self.samples and not (self.screening and self.screening.copies):
            return pd.Series(np.arange(len(self.samples)), index=self.samples.index)
        patient = _text_column(self.samples, "patient")
        named = zip(patient.index.tolist(), patient.tolist(), strict=True)
        keys = {line: (name, "" if name else line) for line, name in named}
        if self.screening and self.screening.copies:
            from scipy.cluster.hierarchy import DisjointSet  # Slow to load, and seldom needed.

            families = DisjointSet(keys.values())
            for pair in self.screening.copies:
                ends = [keys.get(line, ("", line)) for line in (pair.cell_line, pair.other_line)]
                for end in ends:
                    families.add(end)
                families.merge(*ends)
            keys = {line: families[key] for line, key in keys.items()}
        codes = pd.factorize(np.fromiter(keys.values(), object, len(keys)))[0]
        return pd.Series(codes, index=patient.index)

    @property
    def targets(self) -> dict[str, tuple[str, ...]]:
        """Each drug's targets."""
        return targets_of(self.drugs)

    @property
    def wells(self) -> dict[str, pd.DataFrame]:
        """Those of `WELL_TABLES` that it has."""
        return {name: table for name in WELL_TABLES if (table := getattr(self, name)) is not None}

    def only(self, lines: Collection[str]) -> "Panel":
        """The panel of these cell lines. It shares its layers with this one."""
        if unknown := sorted(set(lines).difference(self.response.index)):
            raise InputError(f'The panel has no cell line "{unknown[0]}". Check its spelling.')
        wells: dict[str, Any] = {
            name: of_lines(rows, lines) if name == "plates" else rows[rows["cell_line"].isin(lines)]
            for name, rows in self.wells.items()
        }
        return replace(self, response=self.response[self.response.index.isin(lines)], **wells)

    def lines_in(self, layer: str) -> "pd.Index[str]":
        """The panel's lines that have at least one value in a layer."""
        return self.response.index[self.has_layer(layer)]

    def has_layer(self, layer: str) -> BoolArray:
        """Whether each of the panel's lines is one of `lines_in`."""
        values = self.layers[layer].values
        rows = values.index.get_indexer(self.response.index)
        has = rows >= 0
        # Most lines have their first feature, which spares a pass over a large matrix.
        doubtful = np.flatnonzero(has)[pd.isna(values.iloc[:, 0].to_numpy()[rows[has]])]
        if doubtful.size:
            has[doubtful] = pd.notna(values.iloc[rows[doubtful]].to_numpy()).any(axis=1)
        return has


def targets_of(drugs: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """By drug, from a table such as `Panel.drugs`."""
    listed = zip(drugs.index.tolist(), _text_column(drugs, "targets").tolist(), strict=True)
    return {str(drug): tuple(filter(None, map(str.strip, own.split(";")))) for drug, own in listed}


def _text_column(table: pd.DataFrame, column: str) -> "pd.Series[str]":
    if column not in table:
        return pd.Series("", index=table.index, name=column)
    texts = table[column]
    texts = texts if texts.dtype == "str" else texts.astype("str")
    return texts.fillna("") if texts.hasnans else texts


def _require_unique(matrix: pd.DataFrame, what: str, column_noun: str) -> None:
    for names, noun in ((matrix.index, "cell line"), (matrix.columns, column_noun)):
        if names.has_duplicates:
            twice = names[names.duplicated()][0]
            raise InputError(f'{what} has the {noun} "{twice}" twice. Keep one, or rename one.')
