"""The one definition of an analysis kind, which the library, the CLI and the workers all run."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from theramark.methods.progress import Progress as Progress
from theramark.methods.screening import screened
from theramark.pages.measures import TABLES as MEASURES
from theramark.pages.measures import Measures, measures_of, measures_table
from theramark.pages.page import Page, View
from theramark.panel import Panel, Screening
from theramark.runs.inputs import (
    SECOND_PANELS,
    Attachment,
    Attachments,
    Excerpt,
    SecondPanel,
    excerpt_of_panel,
    without_patient_ids,
)
from theramark.runs.parameters import Parameters
from theramark.runs.screening import TABLES, screening_tables
from theramark.runs.unit import Unit as Unit
from theramark.stored_models.fits import Fits
from theramark.tables import Column, Tables, TableSpec


@dataclass(frozen=True)
class Scope:
    """The lines and drugs of a run, or of the part that reads `layer` on its own.

    `lines` counts the cell lines that enter the result for any of `drugs`. `notes` are sentences.
    """

    lines: int
    drugs: Sequence[str]
    layer: str = ""
    notes: Sequence[str] = ()
    # What one of the `lines`, and one of the `drugs`, is called.
    line_noun: str = "cell line"
    drug_noun: str = "drug"

    @classmethod
    def of(cls, responses: pd.DataFrame, layer: str = "") -> "Scope":
        """The lines (rows) and drugs (columns) that have a value among the responses used."""
        used = np.isfinite(responses.to_numpy(np.float64))
        return cls(int(used.any(axis=1).sum()), sorted(responses.columns[used.any(axis=0)]), layer)


P = TypeVar("P", bound=Parameters)
# Raise it, and add an upgrade, whenever a kind's tables change.
RESULT_VERSION = 2
_ABOUT = TableSpec(
    "The run",
    {"version": Column("integer", "Version"), "simulated": Column("flag", "Simulated")},
    public=False,
)
Frames = Mapping[str, pd.DataFrame]


@dataclass(frozen=True)
class Sequel(Generic[P]):
    """A longer run. The shorter one's `tables` stand in for the units whose keys start so."""

    parameters: P
    replaces: str
    tables: Sequence[str]


def seeded_rng(seed: int, *names: str) -> np.random.Generator:
    """A stream that depends on the seed and the names alone, not on order, retries or workers."""
    digest = hashlib.sha256(repr(names).encode()).digest()
    return np.random.default_rng([seed, int.from_bytes(digest)])


class Question(StrEnum):
    """The headings under which a panel's page offers the kinds, in its order."""

    MARKERS = "What marks sensitivity?"
    ACTS_LIKE = "What does it act like?"
    BEST_PREDICTOR = "What predicts best?"
    ELSEWHERE = "Does it hold elsewhere?"
    BENCH = "What next at the bench?"


class Analysis(ABC, Generic[P]):
    """`plan` and `page` also run in the web process, so they are quick and import no numba."""

    kind: ClassVar[str]
    title: ClassVar[str]
    summary: ClassVar[str]
    question: ClassVar[Question]
    # Its own, narrower question, by which a panel's page offers it.
    asks: ClassVar[str]
    # The page of docs/ that its form and its results link to.
    manual_page: ClassVar[str] = "index"
    tables: ClassVar[Mapping[str, TableSpec]]
    # Added to `tables`, unless the kind has its own form of one.
    shared_tables: ClassVar[Mapping[str, TableSpec]] = {**TABLES, **MEASURES, "about": _ABOUT}
    takes: ClassVar[tuple[Attachment, ...]] = ()
    # Its panel also has the layers' lines that have no response, and need have no response at all.
    reads_untested: ClassVar[bool] = False
    # Its panel is itself a reference screen, which may be layers alone.
    runs_on_reference: ClassVar[bool] = False
    parameters: type[P]
    # Its plan checks a request and times it, but is not one to compute.
    in_outline = False

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if own := vars(cls).get("tables"):
            cls.tables = {**own, **cls.shared_tables, **own}

    def __init__(self, attached: Attachments | None = None) -> None:
        attached = attached or Attachments()
        self.attached = replace(attached, target=attached.target and screened(attached.target))

    def given(self, attached: Attachments) -> Self:
        """The analysis with what it `takes`, which every step but `page` may read."""
        return type(self)(attached)

    def for_estimates(self) -> Self:
        """The analysis as the web process asks it. One whose plan is slow answers `in_outline`."""
        return self

    @property
    def second_panel(self) -> SecondPanel | None:
        """What the other panel that it `takes` is to it. No kind takes two."""
        return next((role for role in SECOND_PANELS if role in self.takes), None)

    @property
    def public_tables(self) -> list[str]:
        return [name for name, spec in self.tables.items() if spec.public]

    @property
    def keeps_models(self) -> bool:
        return type(self).fits is not Analysis.fits

    def warm_up(self) -> None:
        """Compile whatever `compute` needs. Workers call it as they start."""
        return

    @abstractmethod
    def obstacle(self, panel: Panel) -> str | None:
        """Why this kind cannot run on the panel whatever the parameters, if it cannot."""

    def lacks_reference(self, panel: Panel) -> bool:
        """Whether a reference is all that the panel needs. The panel itself stands in for one."""
        if "reference" not in self.takes or self.attached.reference or not self.obstacle(panel):
            return False
        return not self.given(replace(self.attached, reference=panel)).obstacle(panel)

    @abstractmethod
    def plan(self, panel: Panel, parameters: P) -> list[Unit]:
        """The units of work, with their expected time on one core. Raises `InputError`."""

    @abstractmethod
    def scope(self, panel: Panel, parameters: P) -> list[Scope]:
        """The lines and drugs that `plan` has accepted, from the same code, for a form to show."""

    @abstractmethod
    def compute(self, panel: Panel, parameters: P, unit: Unit, progress: Progress) -> Frames:
        """One unit's rows of each table. Pure."""

    def extend(self, panel: Panel, parameters: P, computed: Tables) -> list[Unit]:
        """Further units that the rows so far call for. Keys planned before are ignored."""
        return []

    @abstractmethod
    def combine(self, panel: Panel, parameters: P, computed: Tables) -> Frames:
        """The tables that need every unit. The others are the units' rows, in the order planned.

        Rows of failed units are absent from `computed`.
        """

    def finish(self, panel: Panel, parameters: P, computed: Tables) -> Frames:
        """The tables of `combine`, and those that every kind has."""
        found = self.screening(panel, parameters)
        shared = screening_tables(panel, parameters, found)
        measures = measures_table(self.measures(panel, parameters))
        model = self.attached.stored_model
        sources = panel, *self.attached.panels.values(), model and model.about
        simulated = any(source and source.simulated for source in sources)
        about = pd.DataFrame([{"version": RESULT_VERSION, "simulated": simulated}])
        own = self.combine(panel, parameters, computed)
        return {**own, **shared, "measures": measures, "about": about}

    def measures(self, panel: Panel, parameters: P) -> Measures:
        """What the run's values are. A link shows it, so it names only what the run reads."""
        return measures_of(panel, parameters.layers_read(panel))

    def screening(self, panel: Panel, parameters: P) -> Screening:
        """What was found in the data that the run reads. A link shows it, so it holds no more."""
        read = parameters.drugs_read(panel), parameters.layers_read(panel)
        return (panel.screening or Screening()).about(panel.response.index, *read)

    def excerpt(self, panel: Panel, parameters: P, tables: Tables) -> Excerpt:
        """The least of a finished run's inputs that gives the same `tables`, for a bundle."""
        return excerpt_of_panel(panel, parameters, self.attached)

    @abstractmethod
    def page(self, parameters: P, tables: Tables, view: View) -> Page:
        """The result. It reads no panel, so a share link cannot reach beyond the run's tables.

        Its verdict starts in lower case, as "In simulated data," may be put before it.
        """

    @abstractmethod
    def methods(self, parameters: P, tables: Tables) -> str:
        """What this run did, as a paragraph for a paper. Like `page`, it reads no panel."""

    def sequel(self, parameters: P, tables: Tables) -> Sequel[P] | None:
        """How a run that stopped short can go on."""
        return None

    def main_model(self, parameters: P) -> str | None:
        """The name of the model to take if none is named, should the run have it."""
        return None

    def model_names(self, parameters: P, tables: Tables) -> list[str]:
        """A name for each model that a finished run holds, such as the layer that it reads."""
        return []

    def fits(self, parameters: P, tables: Tables, name: str) -> Fits:
        """The model of one of `model_names`."""
        raise LookupError(name)


def excerpt_of(analysis: Analysis[P], panel: Panel, parameters: P, tables: Tables) -> Excerpt:
    """What a run's bundle holds. `analysis` has its attachments, and `panel` is the whole one."""
    return without_patient_ids(analysis.excerpt(parameters.narrow(panel), parameters, tables))
