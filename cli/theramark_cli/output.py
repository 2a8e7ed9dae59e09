"""The files that `theramark run` writes."""

from itertools import count
from pathlib import Path

import click

from theramark.analyses.export import MOST_SHEET_ROWS, csv_bytes, excel_misreads, write_workbook
from theramark.runs.parameters import run_name
from theramark.runs.provenance import Provenance
from theramark.runs.result import Result
from theramark.stored_models.file import model_filename, save_model
from theramark_cli.output_folder import REPORT, OutputFolder
from theramark_frontend.report import report_html


def write_run(
    out: OutputFolder, result: Result, provenance: Provenance, *, save_models: bool
) -> None:
    name = run_name(result.analysis.title, result.parameters)
    about = {"Result": name} | {mark.name.capitalize(): mark.text for mark in provenance.marks}
    with out.staging(provenance) as folder:
        for table in result.table_names:
            _write_table(out, folder, result, table, about)
        for model in result.model_names if save_models else ():
            save_model(result.stored_model(model), folder / _free_name(out, model_filename(model)))
        (folder / REPORT).write_text(report_html(name, result, provenance), encoding="utf-8")


def _write_table(
    out: OutputFolder, folder: Path, result: Result, table: str, about: dict[str, str]
) -> None:
    with (folder / f"{table}.csv").open("wb") as stream:
        stream.writelines(csv_bytes(result.chunks(table)))
    if result.tables.rows(table) <= MOST_SHEET_ROWS and excel_misreads(result.chunks(table)):
        workbook = _free_name(out, f"{table}.xlsx")
        with (folder / workbook).open("wb") as stream:
            write_workbook(result.chunks(table), stream, about=about | {"Table": table})
        click.echo(f"Excel would change names in {table}.csv; open {workbook} there.", err=True)


def _free_name(out: OutputFolder, wanted: str) -> str:
    """Workbooks and models are not known before the run, so they give way to the user's files."""
    if not out.holds_users_own(wanted):
        return wanted
    stem, _, suffix = wanted.rpartition(".")
    numbered = (f"{stem}.{number}.{suffix}" for number in count(2))
    name = next(name for name in numbered if not out.holds_users_own(name))
    click.echo(f"{wanted} is a file of your own, so this run's is called {name}.", err=True)
    return name
