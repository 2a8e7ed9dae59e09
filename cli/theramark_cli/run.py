"""`theramark run KIND`: one command per analysis kind, its options derived from its parameters."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from pydantic import ValidationError

from theramark.analyses.base import Analysis
from theramark.analyses.execute import execute
from theramark.analyses.kinds import KINDS
from theramark.analyses.parameters import NamesOf
from theramark.analyses.provenance import InputDigest, Provenance
from theramark.assembly.files import LoadedPanel, load_panel
from theramark.fields import FieldSpec, fields_of
from theramark.readers.matching import describe_matches
from theramark.readers.source import ReadOptions
from theramark_cli.output import claim_folder, write_run

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_TYPES = {"string": click.STRING, "integer": click.INT, "number": click.FLOAT}


class Assignment(click.ParamType[tuple[str, Any]]):
    """NAME=VALUE, the value being of another type."""

    def __init__(self, name: str, value_type: click.ParamType[Any] = click.STRING) -> None:
        self.name, self._value_type = name, value_type

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Any]:
        name, equals, assigned = value.partition("=")
        if not (name and equals):
            self.fail(f'"{value}" is not of the form {self.name}.', param, ctx)
        return name, self._value_type.convert(assigned, param, ctx)


def _shared_options() -> list[click.Parameter]:
    def several(flag: str, name: str, kind: click.ParamType[Any], text: str) -> click.Option:
        return click.Option([flag, name], type=kind, multiple=True, help=f"{text} Repeatable.")

    return [
        click.Option(["--response"], type=_FILE, required=True, help="The drug responses."),
        click.Option(
            ["--higher-is"],
            type=click.Choice(["sensitive", "resistant"]),
            help="What a higher response means. Required unless the format settles it.",
        ),
        several("--layer", "layer_files", Assignment("NAME=FILE", _FILE), "A layer."),
        several("--samples", "sample_files", _FILE, "Tissues, patients, covariates, synonyms."),
        several("--drugs", "drug_files", _FILE, "A table of drugs with their targets."),
        several("--antibodies", "feature_files", _FILE, "A table of features with their genes."),
        several(
            "--read",
            "read_options",
            Assignment("FILE.OPTION=VALUE"),
            "Correct how a file is read, as in rppa.transform=none. FILE is response, samples, "
            f"drugs or a layer's name; OPTION is one of {', '.join(ReadOptions.model_fields)}.",
        ),
        several(
            "--match",
            "line_matches",
            Assignment("FILE/LINE=NAME"),
            "Settle a cell line, as in rppa/TT=TT_THYROID. An empty NAME means absent.",
        ),
        click.Option(["--jobs"], type=click.IntRange(min=1), help="Cores to use. [default: all]"),
        click.Option(
            ["--out"],
            type=click.Path(file_okay=False, path_type=Path),
            required=True,
            help="The folder for the tables, report.html and run.json. "
            "An earlier run of the same kind in it is replaced.",
        ),
    ]


def _option_for(field: FieldSpec) -> click.Option:
    flag = field.name.replace("_", "-")
    if field.type == "boolean":
        flags, kind = f"--{flag}/--no-{flag}", None
    else:
        flags = f"--{flag.removesuffix('s') if field.multiple else flag}"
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
    fields = [f for f in fields_of(analysis.parameters) if NamesOf("layer") not in f.marks]

    def callback(out: Path, jobs: int | None, **given: Any) -> None:
        parameters = _checked(analysis, {field.name: given.pop(field.name) for field in fields})
        loaded, inputs = _load(**given)
        panel = loaded.assembly.panel
        claim_folder(out, analysis)
        result = execute(analysis, panel, parameters, jobs=jobs)
        write_run(out, result, Provenance.of(analysis.kind, parameters, panel, inputs))
        click.echo(f"{result.verdict}\nThe tables and report.html are in {out}.")
        if result.failures:
            failed = "; ".join(f"{unit}: {why}" for unit, why in result.failures.items())
            raise click.ClickException(f"Part of the run failed. {failed}")

    options = [*_shared_options(), *map(_option_for, fields)]
    return click.Command(analysis.kind, callback=callback, params=options, help=analysis.summary)


def _checked(analysis: Analysis[Any], values: dict[str, Any]) -> Any:
    """The parameters, or an error that names the option as it was typed."""
    try:
        return analysis.parameters(**values)
    except ValidationError as error:
        fault, options = error.errors()[0], click.get_current_context().command.params
        option = next((o for o in options if (o.name,) == fault["loc"][:1]), None)
        raise click.BadParameter(f"{fault['msg']}.", param=option) from error


def _load(
    response: Path,
    higher_is: Any,
    layer_files: Sequence[tuple[str, Path]],
    sample_files: Sequence[Path],
    drug_files: Sequence[Path],
    feature_files: Sequence[Path],
    read_options: Sequence[tuple[str, str]],
    line_matches: Sequence[tuple[str, str]],
) -> tuple[LoadedPanel, list[InputDigest]]:
    layers = dict(layer_files)
    if len(layers) < len(layer_files):
        raise click.UsageError("Two layers have one name. Give each its own.")
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for target, value in read_options:
        key, _, option = target.rpartition(".")
        if not key:
            raise click.UsageError(f'--read "{target}={value}" needs the form FILE.OPTION=VALUE.')
        options[key][option.replace("-", "_")] = value
    matches: dict[str, dict[str, str | None]] = defaultdict(dict)
    for target, value in line_matches:
        key, _, line = target.partition("/")
        matches[key][line] = value or None
    loaded = load_panel(
        response,
        higher_is=higher_is,
        layers=layers,
        samples=sample_files,
        drugs=drug_files,
        features=feature_files,
        options=options,
        matches=matches,
    )
    for line in _what_was_understood(loaded):
        click.echo(line, err=True)
    paths = [response, *layers.values(), *sample_files, *drug_files, *feature_files]
    return loaded, [_digest(loaded, *named) for named in zip(loaded.readings, paths, strict=True)]


def _what_was_understood(loaded: LoadedPanel) -> Iterator[str]:
    for key, reading in loaded.readings.items():
        options = reading.understanding.options.model_dump(exclude_none=True)
        settings = "".join(f", {name}={value}" for name, value in options.items())
        yield f"{loaded.filenames[key]}: {reading.understanding.format}{settings}"
        yield from (f"  {note}" for note in reading.understanding.notes)
        if key in loaded.assembly.matches:
            yield f"  Cell lines: {describe_matches(loaded.assembly.matches[key])}."
    yield from loaded.assembly.notes
    yield from (f"Warning: {warning}" for warning in loaded.warnings)


def _digest(loaded: LoadedPanel, key: str, path: Path) -> InputDigest:
    with path.open("rb") as stream:
        sha256 = hashlib.file_digest(stream, "sha256").hexdigest()
    reading = loaded.readings[key]
    options = reading.understanding.options.model_dump(exclude_none=True)
    return InputDigest(
        role=reading.role, name=key, filename=path.name, sha256=sha256, options=options
    )


run = click.Group(
    "run",
    [_command_for(analysis) for analysis in KINDS.values()],
    help="Run an analysis on files, with no server.",
)
