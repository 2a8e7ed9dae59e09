"""A finished run."""

import logging
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any, cast

import pandas as pd
import plotly.graph_objects as go

from theramark.errors import InputError
from theramark.figures.labels import label_points, labels_of
from theramark.pages import report
from theramark.pages.figure_files import FORMATS, PICTURES, FigureFiles, Format, Picture
from theramark.pages.label import Label, failure_marks
from theramark.pages.measures import (
    Measures,
    measure_sentences,
    stated_page,
    stated_table,
    stored_measures,
)
from theramark.pages.page import Page, View
from theramark.pages.paragraph import paragraph
from theramark.pages.report import Budget, NotebookView
from theramark.pages.templating import WIDTHS, Width
from theramark.pages.verdicts import as_headline
from theramark.panel import Panel
from theramark.runs import screening
from theramark.runs.analysis import Analysis
from theramark.runs.output_folder import OutputFolder
from theramark.runs.parameters import Parameters, run_name
from theramark.runs.provenance import Provenance, PythonData
from theramark.stored_models.model import StoredModel
from theramark.tables import Tables
from theramark.wording import joined, listed, outline

logger = logging.getLogger(__name__)


class Figures(dict[str, go.Figure]):
    """Figures by name. Its repr gives only the names, as a figure's own lists every point."""

    def __repr__(self) -> str:
        return f"Figures({list(self)})"


@dataclass(frozen=True)
class Result:
    """`result["scores"]` is a data frame. `failures` maps each failed unit to its reason."""

    analysis: Analysis[Any]
    parameters: Parameters
    tables: Tables
    failures: Mapping[str, str] = field(default_factory=dict)
    # Only a run in this process has it.
    panel: Panel | None = None

    def __repr__(self) -> str:
        page = self.page()
        facts = {
            "verdict": page.verdict,
            "caveats": " ".join(page.caveats),
            "failed": joined(list(self.failures), 3),
            "tables": ", ".join(self.table_names),
            "models": joined(self.model_names),
        }
        return outline(f"Result: {self.label.subject}", facts)

    def _ipython_display_(self) -> None:
        NotebookView(self.label, self.page(), self.table_names).display(repr(self))

    def _repr_html_(self) -> str:
        return NotebookView(self.label, self.page(), self.table_names).html()

    @property
    def label(self) -> Label:
        """The run's name from its settings, and its mark if a part of it failed."""
        with_reference = self.analysis.attached.reference is not None
        name = run_name(self.analysis.title, self.parameters, with_reference=with_reference)
        return Label(subject=name, marks=failure_marks(self.failures))

    @property
    def table_names(self) -> list[str]:
        """`result[name]` gives each as a data frame."""
        return [name for name, spec in self.tables.specs.items() if spec.public]

    def __getitem__(self, table: str) -> pd.DataFrame:
        if table not in self.tables.specs:
            raise InputError(f'There is no table "{table}". Use {", ".join(self.table_names)}.')
        return stated_table(self.tables, table, self.tables.read(table))

    def chunks(self, table: str) -> Iterator[pd.DataFrame]:
        """As `result[table]`, a piece at a time. The first piece is empty."""
        for rows in self.tables.chunks(table):
            yield stated_table(self.tables, table, rows)

    @property
    def measures(self) -> Measures:
        """What the run's values are, by "response", "dose", "layer:NAME" and so on."""
        return stored_measures(self.tables)

    def page(self, view: View | None = None) -> Page:
        view = view or View()
        page = self.analysis.page(self.parameters, self.tables, view)
        found = view.once(screening.stored_screening, self.tables)
        measures = view.once(stored_measures, self.tables)
        page = screening.with_screening(page, found, measures, self["left_out_features"])
        verdict = as_headline(page.verdict, simulated=self._simulated)
        return stated_page(replace(page, verdict=verdict), measures, view)

    @property
    def verdict(self) -> str:
        """The answer, in one sentence."""
        return self.page().verdict

    @property
    def methods(self) -> str:
        """What this run did, as a paragraph for a paper."""
        return paragraph(
            "The data were simulated." if self._simulated else "",
            self.analysis.methods(self.parameters, self.tables),
            *measure_sentences(self.measures),
            *screening.methods(screening.stored_screening(self.tables), self.parameters),
            "Part of the run failed, and is missing from its results." if self.failures else "",
            f"The analysis was run in Theramark with random seed {self.parameters.seed}.",
        )

    @property
    def _simulated(self) -> bool:
        return any(row["simulated"] for row in self.tables.records("about"))

    @property
    def model_names(self) -> list[str]:
        """Of the final models that this run keeps."""
        return self.analysis.model_names(self.parameters, self.tables)

    def stored_model(self, name: str | None = None) -> StoredModel:
        """One of `model_names`, which may be left out for the only one or that of all layers."""
        names = self.model_names
        if name is None and (main := self.analysis.main_model(self.parameters)) in names:
            name = main
        if not names or self.panel is None:
            raise InputError("This run has no model. Take one from predict, signature or lacrosse.")
        if name not in names and (name is not None or len(names) > 1):
            raise InputError(f"Say which of this run's models to take: {listed(names)}.")
        fits = self.analysis.fits(self.parameters, self.tables, name or names[0])
        return StoredModel.of(self.panel, fits)

    def figures(self, **choices: str | Sequence[str]) -> Figures:
        """The page's figures by name. `choices` are those of its address, such as `drug=`."""
        return Figures({chart.name: chart.figure for chart in self.page(_view(choices)).charts})

    def save_figure(
        self,
        name: str,
        path: str | PathLike[str],
        /,
        *,
        width: Width = "one-column",
        labels: str | Sequence[str] | None = None,
        **choices: str | Sequence[str],
    ) -> None:
        """Write one of `figures(**choices)` for a paper, 89 mm wide or, as "two-columns", 183 mm.

        `path` ends in .svg, .pdf or .png; in .txt for the caption; or in .zip for all of these with
        the data. `labels` names the points to label.
        """
        view, path = _view(choices), Path(path).expanduser()
        page = self.page(view)
        charts = {chart.name: chart for chart in page.charts}
        format = path.suffix.lower().removeprefix(".")
        _check_known("figure", name, charts)
        _check_known("width", width, WIDTHS)
        _check_known("format", format, FORMATS)
        if labels is not None:
            wanted = [labels] if isinstance(labels, str) else labels
            found = labels_of(label_points(charts[name].plot, wanted))
            if unknown := [label for label in wanted if label not in found]:
                raise InputError(f'The figure "{name}" has no point called {listed(unknown)}.')
        files = FigureFiles(charts[name], self.label.showing(page, view), width, self.methods)
        path.write_bytes(files.file(cast(Format, format)))

    def report_html(
        self, label: Label | str, provenance: Provenance | None = None, view: View | None = None
    ) -> str:
        """The result as one HTML file that is headed by `label` and opens on `view`."""
        if isinstance(label, str):
            label = Label(subject=label, marks=self.label.marks)
        budget = Budget.for_run(sum(map(self.tables.rows, self.table_names)))
        page_of = replace(self, tables=self.tables.for_many_reads()).page
        return report.report_html(label, page_of, view or View(), budget, self.methods, provenance)

    def save(
        self, folder: str | PathLike[str], *, models: bool = False, figures: Picture | None = None
    ) -> None:
        """Write the tables, report.html and run.json, as `theramark run --out` does.

        With `models`, also write each final model as model-NAME.zip. With `figures`, such as "pdf",
        also write each figure at both widths, with its caption and data. Raises `InputError`, and
        changes nothing, if the folder holds another run or a file of yours would be replaced.
        """
        if self.panel is None:
            raise InputError("Only a run made in Python can be saved. Take this one's bundle.")
        if figures:
            _check_known("format", figures, PICTURES)
        analysis, attached = self.analysis, self.analysis.attached
        provenance = Provenance.of(analysis.kind, self.parameters, self.panel, [], attached)
        provenance.python_data = PythonData.of(self.panel, attached)
        out = OutputFolder(Path(folder).expanduser(), tell=logger.warning)
        with out.claimed(analysis, provenance):
            self.write(out, provenance, models=models, figures=figures)

    def write(
        self,
        out: OutputFolder,
        provenance: Provenance,
        *,
        models: bool,
        figures: Picture | None = None,
    ) -> None:
        """The step of `save` that the command shares. It claims its folder before it computes."""
        label = self.label
        outcome = {"measures": dict(self.measures), "marks": label.marks}
        provenance = provenance.model_copy(update=outcome)
        with out.staging(provenance):
            for table in self.table_names:
                chunks = partial(self.chunks, table)
                out.write_table(table, chunks, self.tables.rows(table), label.facts)
            if models:
                for name in self.model_names:
                    out.write_model(name, self.stored_model(name))
            for name, content in (self._figure_files(figures) if figures else {}).items():
                out.write_figure(name, content)
            out.write_report(self.report_html(label, provenance))

    def _figure_files(self, format: Picture) -> dict[str, bytes]:
        page = self.page()
        label, methods = self.label.showing(page, View()), self.methods
        return {
            name: content
            for chart, width in product(page.charts, WIDTHS)
            for name, content in FigureFiles(chart, label, width, methods).files([format])
        }


def _check_known(what: str, given: str, known: Collection[str]) -> None:
    if given not in known:
        raise InputError(f'There is no {what} "{given}". Use one of {listed(known, len(known))}.')


def _view(choices: Mapping[str, str | Sequence[str]]) -> View:
    return View({name: [v] if isinstance(v, str) else v for name, v in choices.items()})
