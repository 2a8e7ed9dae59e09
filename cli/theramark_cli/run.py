"""Runs on files, with no server: `theramark run KIND` and `theramark reproduce`.

Each analysis kind has a command, whose options are derived from its parameters.
"""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.fields import FieldSpec, fields_of
from theramark.hashing import sha256_of
from theramark.pages.figure_files import PICTURES, Picture
from theramark.panel import Direction
from theramark.runs.analysis import Analysis
from theramark.runs.execute import execute
from theramark.runs.output_folder import OutputFolder
from theramark.runs.parameters import NamesOf, Parameters, Pasted
from theramark.runs.provenance import (
    SOURCE_LAYER,
    WITH_DEMO_PANEL,
    InputDigest,
    Provenance,
)
from theramark.upgrades import upgraded_parameters
from theramark.validation import fault_text
from theramark.wording import quoted
from theramark_cli.inputs import (
    FILE,
    TABLE_ROLES,
    PanelFiles,
    RunFiles,
    SavedPanel,
    file_options,
    list_option,
    take_files,
    take_list,
)
from theramark_cli.lazy import LazyCommand, LazyGroup

_TYPES = {"string": click.STRING, "integer": click.INT, "number": click.FLOAT}
_OUTPUT_OPTIONS = [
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
    ["--save-models"],
    is_flag=True,
    help="Also write each final model as model-NAME.zip. That of all layers is model-all.zip.",
)
_FIGURES = click.Option(
    ["--figures"],
    type=click.Choice(PICTURES),
    help="Also write each figure in this format, 89 and 183 mm wide, with its caption and data.",
)
_Found = Sequence[tuple[InputDigest, Path]]


@click.command(params=[*_OUTPUT_OPTIONS])
@click.argument("record", type=FILE)
@click.option(
    "--inputs",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Where to look for the files, subfolders included. [default: the folder of RECORD]",
)
def reproduce(record: Path, inputs: Path | None, out: Path, jobs: int | None) -> None:
    """Repeat the run that RECORD, a run.json, describes. Its files are checked by their hashes."""
    try:
        past = Provenance.model_validate_json(record.read_bytes())
        analysis = KINDS[past.kind]
        settings = upgraded_parameters(past.kind, past.parameters)
        parameters = analysis.parameters.model_validate(settings)
    except (ValidationError, KeyError) as error:
        raise InputError(
            f"{record} is not a run.json that this version of Theramark can read. Give the one "
            "from a bundle or from the folder of `theramark run`, or upgrade."
        ) from error
    if past.python_data:
        raise InputError(
            f"{record} was saved from Python, so it records no input files to repeat the run "
            "from. Run the script that made it again, or make the run with `theramark run`."
        )
    if (then := past.versions.get("theramark")) != version("theramark"):
        click.echo(f"Warning: the run was made by version {then}, so results may differ.", err=True)
    folder = inputs or record.parent
    present = [path for path in folder.rglob("*") if path.is_file()]
    found = [(digest, _find(digest, folder, present)) for digest in past.inputs]
    model = next((path for digest, path in found if digest.role == "stored_model"), None)
    own = [(d, p) for d, p in found if not d.belongs_to and d.role not in analysis.takes]
    second = {}
    if role := analysis.second_panel:
        theirs = [(digest, path) for digest, path in found if digest.belongs_to]
        # The simulated panel has a direction and no file.
        if theirs or past.direction_of(role):
            second[role] = _panel_files(theirs, past.direction_of(role))
    with_demo = any(digest.options == WITH_DEMO_PANEL for digest in past.inputs)
    only_model = model and past.target_higher_is and not (own or with_demo)
    files = RunFiles(
        None if only_model else _panel_files(own, past.higher_is),
        second,
        model,
        [path for digest, path in found if digest.role == "gene_sets"],
    )
    _run_on_files(analysis, parameters, files, out, jobs)


def _run_on_files(
    analysis: Analysis[Any],
    parameters: Parameters,
    files: RunFiles,
    out: Path,
    jobs: int | None,
    save_models: bool = False,
    figures: Picture | None = None,
) -> None:
    panel, attached, inputs = files.read(untested=analysis.reads_untested)
    provenance = Provenance.of(analysis.kind, parameters, panel, inputs, attached)
    folder = OutputFolder(out, tell=partial(click.echo, err=True))
    with folder.claimed(analysis, provenance):
        result = execute(analysis.given(attached), panel, parameters, jobs=jobs)
        result.write(folder, provenance, models=save_models, figures=figures)
    for mark in result.label.marks:
        click.echo(f"{mark.name.capitalize()}. {mark.text}")
    page = result.page()
    click.echo(page.verdict)
    for note in page.ranked_notes:
        click.echo(f"  {'Caveat' if note in page.caveats else 'Note'}: {note}", err=True)
    click.echo(f"The tables and report.html are in {out}.")
    if result.failures:
        failed = "; ".join(f"{unit}: {why}" for unit, why in result.failures.items())
        raise click.ClickException(f"Part of the run failed. {failed}")


def _option_for(field: FieldSpec) -> click.Option:
    # --layer gives a file, which may be wanted only as the source of pathways.
    is_layers = field.name == "layers" and NamesOf("layer") in field.marks
    flag = "use-layers" if is_layers else field.name.replace("_", "-")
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


def _checked(analysis: Analysis[Any], values: dict[str, Any]) -> Any:
    """The parameters, or an error that names the option as it was typed."""
    try:
        return analysis.parameters(**values)
    except ValidationError as error:
        fault, options = error.errors()[0], click.get_current_context().command.params
        option = next((o for o in options if (o.name,) == fault["loc"][:1]), None)
        raise click.BadParameter(fault_text("It", fault), param=option) from error


def _warn_of_unused(parameters: Parameters) -> None:
    for field in parameters.set_in_vain():
        option = _option_for(field)
        flag = (option.secondary_opts or option.opts)[0]
        click.echo(f"Warning: {flag} does not apply to this model. See --model.", err=True)


def _find(digest: InputDigest, folder: Path, candidates: Sequence[Path]) -> Path:
    """A bundle does not name a file that it leaves out, so any file may be that one."""
    if digest.filename:
        names = (digest.filename, digest.safe_filename)
        candidates = [path for path in candidates if path.name in names]
    for path in candidates:
        if sha256_of(path) == digest.sha256:
            return path
    if not digest.filename:
        raise InputError(
            f"The run read a file from a library, which is not in {folder}. Ask whoever started "
            "the run for their bundle of it."
        )
    state = "has changed since the run" if candidates else "is not there"
    raise InputError(
        f"In {folder}, {quoted(digest.filename)} {state}. "
        "Say with --inputs where the original files are."
    )


def _panel_files(found: _Found, higher_is: Direction | None) -> PanelFiles | SavedPanel:
    def paths(role: str) -> list[Path]:
        return [path for digest, path in found if digest.role == role]

    if saved := paths("panel"):
        return SavedPanel(saved[0])
    options: dict[str, Any] = {}
    matches: dict[str, Any] = {}
    counts: Counter[str] = Counter()
    for digest, _ in found:
        named = {"response": "response", "layer": digest.name, "pathways": digest.name}
        key = named.get(digest.role, f"{digest.role}:{counts[digest.role]}")
        counts[digest.role] += 1
        own = {name: how for name, how in digest.options.items() if name != SOURCE_LAYER}
        options.setdefault(key, own)
        if digest.matches:
            matches[key] = digest.matches
    layers = {digest.name: path for digest, path in found if digest.role == "layer"}
    pathways = {
        d.name: (d.options.get(SOURCE_LAYER, ""), path) for d, path in found if d.role == "pathways"
    }
    tables = {role: paths(role) for role in TABLE_ROLES}
    parts = {digest.name: path for digest, path in found if digest.role == "response"}
    response = parts if len(parts) > 1 else paths("response") or None
    return PanelFiles(
        response, higher_is, layers, **tables, pathways=pathways, options=options, matches=matches
    )


def _command_for(kind: str) -> click.Command:
    analysis = KINDS[kind]
    fields = fields_of(analysis.parameters)

    pasted = [field.name for field in fields if Pasted() in field.marks]

    def callback(**given: Any) -> None:
        for field in pasted:
            given[field] += take_list(field, given)
        parameters = _checked(analysis, {field.name: given.pop(field.name) for field in fields})
        _warn_of_unused(parameters)
        _run_on_files(analysis, parameters, take_files(analysis, given), **given)

    saving = [_FIGURES, _SAVE_MODELS] if analysis.keeps_models else [_FIGURES]
    options = [*file_options(analysis), *_OUTPUT_OPTIONS, *saving, *map(_option_for, fields)]
    options += map(list_option, pasted)
    return click.Command(
        _name_of(kind), callback=callback, params=[*options], help=analysis.summary
    )


def _name_of(kind: str) -> str:
    return kind.replace("_", "-")


run = LazyGroup(
    "run",
    [LazyCommand(_name_of(kind), partial(_command_for, kind)) for kind in KINDS],
    help="Run an analysis on files, with no server.",
)
