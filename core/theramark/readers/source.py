"""What goes into a reader and what comes out."""

import csv
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from theramark.errors import Question
from theramark.measure import Measure
from theramark.panel import Direction, LayerKind, Scale, Transform
from theramark.wording import counted, joined, listed

Role = Literal[
    "response", "layer", "samples", "drugs", "features", "genes", "gene_sets", "plate_map"
]
Layout = Literal["wide", "long", "doses", "variants"]
Orientation = Literal["lines-in-rows", "lines-in-columns"]
DecimalMark = Literal["point", "comma"]
DoseUnit = Literal["M", "mM", "µM", "nM", "pM", "mg/mL", "µg/mL", "ng/mL", "pg/mL"]
DoseScale = Literal["linear", "log10", "log2", "ln", "negative-log10"]
ViabilityScale = Literal[
    "fraction",
    "percent",
    "fraction-inhibition",
    "percent-inhibition",
    "negative-percent-inhibition",
    "log2-fold-change",
    "ln-fold-change",
    "log10-fold-change",
    "fraction-or-percent",
    "counts",
    "gr",
]
GrowthSummary = Literal["gr_aoc", "gr50", "gr_max"]
Synergy = Literal["bliss", "hsa", "loewe", "zip"]
Summary = Literal[
    GrowthSummary, "active_area", "dss", "mean_viability", "emax", "ic50", "ec50", Synergy
]
MutationLevel = Literal["gene", "protein-change", "base"]
Part = Literal[
    "file",
    "sheet",
    "row",
    "column",
    "cell",
    "well",
    "plate",
    "call",
    "feature",
    "cell line",
    "drug",
    "gene set",
]


def _split_at_commas(given: object) -> object:
    if not isinstance(given, str):
        return given
    rows = csv.reader(given.splitlines(), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def option_text(value: object) -> str:
    """A read option's value as it is typed. In a list, a name with a comma stands in quotes."""
    if not isinstance(value, list | tuple):
        return str(value)
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(value)
    return text.getvalue()


# On the command line, a list is one text.
Names = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]


def _option(title: str, description: str, **bounds: Any) -> Any:
    return Field(default=None, title=title, description=description, **bounds)


class ReadOptions(BaseModel):
    """How to read a file. `None` leaves the choice to the reader.

    The preview and the CLI derive from these fields: the title is the label, the description the
    help, and the choices come from the type or from `Understanding.choices`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    sheet: str | None = _option("Sheet", "The workbook's sheet to read.")
    layout: Layout | None = _option(
        "Layout", "A matrix (wide), one value a row (long), raw doses, or a list of variants."
    )
    orientation: Orientation | None = _option(
        "Orientation", "Which side of a matrix holds the cell lines."
    )
    line_column: str | None = _option("Cell-line column", "The column that names the cell lines.")
    name_column: str | None = _option(
        "Drug or feature column", "The column that names the drugs or features."
    )
    value_column: str | None = _option("Value column", "The column that holds the measurements.")
    condition_columns: Names | None = _option(
        "Condition columns", "Rows that differ in one of these columns are kept apart."
    )
    replicate_columns: Names | None = _option(
        "Replicate columns", "Rows that differ only in these columns are replicates."
    )
    spellings: Literal["merge", "separate"] | None = _option(
        "Two spellings", "Whether names such as MCF-7 and MCF7 are one cell line."
    )
    numbered_lines: Literal["replicates", "separate"] | None = _option(
        "Numbered names", "Whether names such as GBM1_A and GBM1_B are replicates of one cell line."
    )
    merged_columns: Literal["replicates", "spreads"] | None = _option(
        "Merged headings", "What the smaller, unlabelled columns under a merged heading are."
    )
    different_lines: Names | None = _option(
        "Different lines", "Names that stay apart when spellings are merged."
    )
    measure: str | None = _option(
        "Measure",
        'What the file\'s values are, such as "IC50 (nM)", "ln IC50 (µM)" or "TPM".',
        max_length=80,
    )
    decimal_mark: DecimalMark | None = _option(
        "Decimal mark", 'Whether "1,234" is over a thousand (point) or just over one (comma).'
    )
    kind: LayerKind | None = _option(
        "Layer kind", "What the layer measures. For a response of knockouts, it is dependency."
    )
    higher_is: Direction | None = _option(
        "A higher value is more",
        "For a layer that is a screen. A line that depends on a gene is sensitive to its knockout.",
    )
    scale: Scale | None = _option("Scale", "The scale of the values as they stand in the file.")
    transform: Transform | None = _option(
        "Transform", "What is applied to the values before any analysis."
    )
    zeros: Literal["missing", "value"] | None = _option(
        "Zeros", 'Whether 0 means "not detected", as in mass spectrometry, or is a value.'
    )
    missing_calls: Literal["missing", "wild-type"] | None = _option(
        "NA among mutations", "What NA means in a matrix that marks nothing as wild type."
    )
    dose_column: str | None = _option("Dose column", "The column that holds the doses.")
    dose_unit: DoseUnit | None = _option("Dose unit", "The unit of the doses in the file.")
    dose_scale: DoseScale | None = _option(
        "Dose scale", "Whether the file gives doses or their logs."
    )
    conditions: Literal["separate", "average"] | None = _option(
        "Conditions", "What to do with curves that differ in a further column, such as time."
    )
    viability_scale: ViabilityScale | None = _option(
        "Viability scale", "How the file expresses the effect of a dose."
    )
    impossible_wells: Literal["leave-out", "keep"] | None = _option(
        "Impossible wells", "What to do with a well far beyond any viability, such as 985%."
    )
    left_out: Names | None = _option(
        "Left out", "Plates, and wells written as PLATE:A1, that do not enter the response."
    )
    least_z_prime: float | None = _option(
        "Least Z'", "A plate whose Z' is lower is left out.", le=1, allow_inf_nan=False
    )
    kept_plates: Names | None = _option(
        "Kept plates", "Plates, and control wells as PLATE:A1, that are used though they fail."
    )
    readout: str | None = _option("Readout", "Which of a plate's several readings to use.")
    assay_hours: float | None = _option(
        "Hours with drug", "With doubling times, this gives GR values.", gt=0, le=10_000
    )
    day_zero_wells: Literal["own", "pooled"] | None = _option(
        "Day-zero wells", "Whether a run may use the mean of all day-zero wells of its line."
    )
    drug_name: str | None = _option(
        "Drug name", "The name of the compound, for a file that has only one."
    )
    summary: Summary | None = _option(
        "Curve summary", "The summary of each curve that becomes the response."
    )
    mutation_level: MutationLevel | None = _option(
        "Mutation level", "Whether a feature is a gene, a protein change or a base."
    )
    min_depth: int | None = _option(
        "Least read depth", "Variant calls covered by fewer reads are dropped.", ge=0
    )
    min_allele_fraction: float | None = _option(
        "Least allele fraction",
        "Variant calls supported by a smaller share of the reads are dropped.",
        ge=0,
        le=1,
    )
    max_population_frequency: float | None = _option(
        "Highest population frequency",
        "Variants that are more frequent in any human population are dropped.",
        ge=0,
        le=1,
    )
    min_mutated_lines: int | None = _option(
        "Fewest mutated lines",
        "Mutations found in fewer of the file's cell lines are dropped.",
        ge=1,
    )
    max_mutated_fraction: float | None = _option(
        "Largest mutated share",
        "Mutations found in a larger share of the file's cell lines are dropped.",
        gt=0,
        le=1,
    )
    tissue_column: str | None = _option(
        "Tissue column", "The column that gives each cell line's tissue."
    )
    patient_column: str | None = _option(
        "Patient column", "The column that gives the patient whom each cell line came from."
    )
    targets_column: str | None = _option(
        "Targets column", "The column that lists each drug's targets."
    )
    gene_column: str | None = _option(
        "Gene column", "The column that gives each feature's gene symbols."
    )


@dataclass(frozen=True)
class Source:
    """A file and its role. `filename` is the user's name for it; `path` may be any name.

    `label` is the user's name for a layer, which may tell its kind where the file does not.
    `plate_maps` say what the wells of a response's plates held.
    """

    role: Role
    path: Path
    filename: str
    options: ReadOptions = field(default_factory=ReadOptions)
    label: str = ""
    plate_maps: tuple["Source", ...] = ()

    @property
    def is_measured(self) -> bool:
        """Whether the file holds values, and not annotations."""
        return self.role in ("response", "layer")

    @property
    def stem(self) -> str:
        return PurePath(self.filename.removesuffix(".gz").removesuffix(".zip")).stem


MOST_NAMED = 200


class LeftOut(BaseModel, frozen=True):
    """Parts of a file that were not used, and why. Of many, only the first are named."""

    what: Part
    reason: str
    count: int
    # Row numbers, as the user's program shows them.
    rows: Sequence[int] = ()
    names: Sequence[str] = ()

    @property
    def where(self) -> str:
        """Such as `rows 4, 7 and 9`, or the quoted names."""
        if self.what in ("cell", "well"):
            return "; ".join([*self.names[:4], "and more"] if self.count > 4 else self.names[:4])
        if self.names or not self.rows:
            return listed(self.names, total=self.count)
        noun = "rows" if len(self.rows) > 1 else "row"
        # One line of a file may hold several rows of its table.
        total = self.count if len(self.rows) == MOST_NAMED else 0
        return f"{noun} {joined([str(row) for row in self.rows], total=total)}"

    def in_words(self) -> str:
        where = f": {self.where}" if self.where else ""
        return f"Left out {counted(self.count, self.what)} ({self.reason}){where}."


class Understanding(BaseModel):
    """What a reader made of a file, for the user to check."""

    format: str
    # Every option that applies to this file, as given or as inferred. The others are None.
    options: ReadOptions
    # The values that an option may take in this file, such as its sheets and columns.
    choices: Mapping[str, Sequence[str]] = {}
    # Nothing in the file itself says which side holds the cell lines.
    orientation_guessed: bool = False
    # A response's direction, where the format settles it. A layer that is a screen always has one.
    higher_is: Direction | None = None
    # Of the table's values, after any transform.
    measure: Measure = Measure()
    left_out: Sequence[LeftOut] = ()
    # What is worth an answer, though the file can be used without.
    questions: Sequence[Question] = ()
    # What was merged or converted, and why.
    notes: Sequence[str] = ()
    # What the user should look at before going on.
    warnings: Sequence[str] = ()


@dataclass(frozen=True, eq=False)
class Reading:
    """A file as a table, with the names that the file gives. By role, `table` is:

    - response: cell lines by drugs, or for the "doses" layout the rows of `Panel.doses`, with
      their `hours` of treatment where those differ
    - layer: cell lines by features, transformed
    - samples: indexed by cell line; `tissue`, `patient`, `synonyms` (separated by "|"), covariates
    - drugs: indexed by drug; `targets`, `ids` (separated by "|") and any other column
    - features: indexed by feature; `genes` (separated by ";")
    - genes: one row per other name of a gene; `symbol`, `name` and `kind` (of that name)
    - gene_sets: one row per member; `gene_set`, `gene` and, for signatures, `weight`
    - plate_map: one row per statement, as text; `plate` and `well`, where empty means each, and
      `cell_line`, `drug`, `dose`, `unit`, `partner`, `partner_dose`, `partner_unit`, `kind` (a
      `labels.Kind`, or empty) and any other column

    `genes` holds the symbols that a layer's file gives for its features, and `synonyms` the other
    names and ids that a response's or a layer's file gives for its cell lines. `combinations` and
    `plates` are those of `Panel`.
    """

    role: Role
    table: pd.DataFrame
    understanding: Understanding
    genes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    synonyms: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    combinations: pd.DataFrame | None = None
    plates: pd.DataFrame | None = None
