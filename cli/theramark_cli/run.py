"""`theramark run KIND`: one command per analysis kind, its options derived from its parameters."""

from functools import partial
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from theramark.analyses.kinds import KINDS
from theramark.fields import FieldSpec, fields_of
from theramark.runs.analysis import Analysis
from theramark.runs.execute import execute
from theramark.runs.output_folder import OutputFolder
from theramark.runs.parameters import NamesOf, Parameters
from theramark.runs.provenance import Provenance
from theramark_cli.file_options import file_options, take_files
from theramark_cli.inputs import RunFiles

_TYPES = {"string": click.STRING, "integer": click.INT, "number": click.FLOAT}
OUTPUT_OPTIONS = [
    click.Option(["--jobs"], type=click.IntRange(min=1), help="Cores to use. [default: all]"),
    click.Option(
        ["--out"],
        type=click.Path(file_okay=False, path_type=Path),
        required=True,
        help="The folder for the tables, report.html and run.json. "
        "One that holds a run with other settings or inputs is refused.",
    ),
]
_SAVE_MODELS = click.Option(
    ["--save-models"], is_flag=True, help="Also write each final model as model-NAME.zip."
)


def run_on_files(
    analysis: Analysis[Any],
    parameters: Parameters,
    files: RunFiles,
    out: Path,
    jobs: int | None,
    save_models: bool = False,
) -> None:
    panel, attached, inputs = files.read(untested=analysis.reads_untested)
    provenance = Provenance.of(analysis.kind, parameters, panel, inputs, attached.target)
    folder = OutputFolder(out, tell=partial(click.echo, err=True))
    with folder.claimed(analysis, provenance):
        result = execute(analysis.given(attached), panel, parameters, jobs=jobs)
        result.write(folder, provenance, models=save_models)
    for mark in result.label.marks:
        click.echo(f"{mark.name.capitalize()}. {mark.text}")
    click.echo(f"{result.verdict}\nThe tables and report.html are in {out}.")
    if result.failures:
        failed = "; ".join(f"{unit}: {why}" for unit, why in result.failures.items())
        raise click.ClickException(f"Part of the run failed. {failed}")


def _option_for(field: FieldSpec) -> click.Option:
    flag = field.name.replace("_", "-")
    if field.type == "boolean":
        flags, kind = f"--{flag}/--no-{flag}", None
    else:
        singular = flag.removesuffix("es" if flag.endswith("ches") else "s")
        flags = f"--{singular if field.multiple else flag}"
        kind = click.Choice(field.choices) if field.choices else _TYPES[field.type]
    return click.Option(
        [flags, field.name],
        type=kind,
        multiple=field.multiple,
        default=field.default,
        show_default=True,
        help=field.help + (" Repeatable." if field.multiple else ""),
    )


def _command_for(analysis: Analysis[Any]) -> click.Command:
    # --layer already says which layers to use.
    fields = [
        field
        for field in fields_of(analysis.parameters)
        if not (field.name == "layers" and NamesOf("layer") in field.marks)
    ]

    def callback(**given: Any) -> None:
        parameters = _checked(analysis, {field.name: given.pop(field.name) for field in fields})
        run_on_files(analysis, parameters, take_files(analysis, given), **given)

    saving = [_SAVE_MODELS] if analysis.keeps_models else []
    options = [*file_options(analysis), *OUTPUT_OPTIONS, *saving, *map(_option_for, fields)]
    return click.Command(analysis.kind, callback=callback, params=[*options], help=analysis.summary)


def _checked(analysis: Analysis[Any], values: dict[str, Any]) -> Any:
    """The parameters, or an error that names the option as it was typed."""
    try:
        return analysis.parameters(**values)
    except ValidationError as error:
        fault, options = error.errors()[0], click.get_current_context().command.params
        option = next((o for o in options if (o.name,) == fault["loc"][:1]), None)
        raise click.BadParameter(f"{fault['msg']}.", param=option) from error


run = click.Group(
    "run",
    [_command_for(analysis) for analysis in KINDS.values()],
    help="Run an analysis on files, with no server.",
)
