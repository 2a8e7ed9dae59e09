"""The files that a run on the command line reads: their options, reading them, and their record."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from shlex import quote
from typing import Any

import click

from theramark.assembly.advice import FileQuestionError, Syntax
from theramark.assembly.demo import simulated_panel
from theramark.assembly.files import LoadedPanel, load_panel
from theramark.errors import InputError
from theramark.hashing import sha256_of
from theramark.panel import Direction, Panel
from theramark.readers.formats.container import container_of
from theramark.readers.formats.delimited import read_lines, text_encoding
from theramark.readers.names.matching import Choices, describe_matches
from theramark.readers.names.settling import PANEL
from theramark.readers.source import ReadOptions, Source, option_text
from theramark.runs.analysis import Analysis
from theramark.runs.gene_sets import read_gene_sets
from theramark.runs.inputs import Attachments, SecondPanel
from theramark.runs.panel_file import load_saved_panel
from theramark.runs.provenance import WITH_DEMO_PANEL, InputDigest
from theramark.stored_models.file import load_model
from theramark.wording import quoted

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
TABLE_ROLES = ("samples", "drugs", "features", "genes", "plate_map")
_FLAGS = {"features": "antibodies", "gene_sets": "gene-sets", "plate_map": "plate-map"}
_PURPOSES = {"target": "the screen to test on", "reference": "the reference screen"}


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


class LayerAndFile(click.ParamType[tuple[str, Path]]):
    name = "LAYER:FILE"

    def convert(
        self, value: str, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[str, Path]:
        layer, colon, path = value.partition(":")
        if not (layer and colon):
            self.fail(f'"{value}" names no layer to score from, as in rna:{value}.', param, ctx)
        return layer, Path(str(FILE.convert(str(Path(path).expanduser()), param, ctx)))


# Each option of a panel: its type, whether it repeats, and its help.
_PANEL_OPTIONS: dict[str, tuple[click.ParamType[Any], bool, str]] = {
    "response": (
        click.Path(exists=True, path_type=Path),
        True,
        "The drug responses, or a plate reader's files: a file, a folder or a zip.",
    ),
    "plate-map": (FILE, True, "What the wells of the response's plates held."),
    "higher-is": (
        click.Choice(["sensitive", "resistant"]),
        False,
        "What a higher response means. Required unless the format settles it.",
    ),
    "layer": (Assignment("NAME=FILE", FILE), True, "A layer."),
    "pathways": (
        Assignment("NAME=LAYER:FILE", LayerAndFile()),
        True,
        "A layer of pathway activity, scored from LAYER with the gene sets or weighted signatures "
        "in FILE, as in hallmark=rna:hallmark.gmt.",
    ),
    "samples": (FILE, True, "Tissues, patients, covariates, synonyms."),
    "drugs": (FILE, True, "A table of drugs with their targets."),
    "antibodies": (FILE, True, "A table of features with their genes."),
    "genes": (FILE, True, "A table of genes' former symbols and ids, such as HGNC's."),
    "read": (
        Assignment("FILE.OPTION=VALUE"),
        True,
        "Correct how a file is read, as in rppa.transform=none. FILE is response, samples, "
        "drugs, plate-map or a layer's name. A list has commas, as in response.left_out=P1:A1,P2. "
        f"OPTION is one of {', '.join(ReadOptions.model_fields)}.",
    ),
    "match": (
        Assignment("[FILE/]LINE=NAME"),
        True,
        "Say which cell line is meant, as in TT=TT_THYROID, or its row in one file, as in "
        "rppa/TT=TT_THYROID. An empty NAME means none.",
    ),
}


@dataclass(frozen=True)
class PanelFiles:
    """The arguments of `load_panel`. With no file at all, it is the simulated demo panel."""

    response: Sequence[Path] | Mapping[str, Path] | None = None
    higher_is: Direction | None = None
    layers: Mapping[str, Path] = field(default_factory=dict)
    samples: Sequence[Path] = ()
    drugs: Sequence[Path] = ()
    features: Sequence[Path] = ()
    genes: Sequence[Path] = ()
    plate_map: Sequence[Path] = ()
    pathways: Mapping[str, tuple[str, Path]] = field(default_factory=dict)
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    matches: Mapping[str, Choices] = field(default_factory=dict)

    def read(self, *, untested: bool = False, prefix: str = "") -> tuple[Panel, list[InputDigest]]:
        if not (self.response or self.layers):
            return simulated_panel(), []
        syntax = CommandLine(prefix)
        try:
            loaded = load_panel(**vars(self), untested=untested)
        except FileQuestionError as asked:
            raise InputError(syntax.question(asked.key, asked.question)) from None
        except InputError as error:
            raise InputError(str(error).replace("--higher-is", f"--{prefix}higher-is")) from None
        self._check_direction(loaded.assembly.panel, syntax)
        for line in _what_was_understood(loaded, syntax):
            click.echo(line, err=True)
        digests = [digest for key in loaded.readings for digest in _digests_of(loaded, key)]
        return loaded.assembly.panel, [
            digest.as_pathways(self.pathways[digest.name][0])
            if digest.role == "gene_sets"
            else digest
            for digest in digests
        ]

    def with_samples_of(self, other: "PanelFiles") -> "PanelFiles":
        read = {key: how for key, how in other.options.items() if key.split(":")[0] == "samples"}
        return replace(self, samples=other.samples, options={**read, **self.options})

    def _check_direction(self, panel: Panel, syntax: "CommandLine") -> None:
        """Without a response, the direction of a reference was surely meant for its layers."""
        if self.response or not (self.higher_is and syntax.prefix):
            return
        for name, layer in panel.layers.items():
            if layer.higher_is not in (None, self.higher_is):
                raise InputError(
                    f"--{syntax.prefix}higher-is is about a response, and none was given. In the "
                    f"layer {quoted(name)}, higher is read as more {layer.higher_is}. If that is "
                    f"wrong, give {syntax.option(name, 'higher_is', self.higher_is)} in its place."
                )


@dataclass(frozen=True)
class SavedPanel:
    """A bundle's panel, which is read, matched and screened already."""

    path: Path

    def read(self, *, untested: bool = False, prefix: str = "") -> tuple[Panel, list[InputDigest]]:
        return load_saved_panel(self.path), [_digest(self.path, "panel")]


@dataclass(frozen=True)
class RunFiles:
    """Without `panel`, the stored model stands for the screen that trained it."""

    panel: PanelFiles | SavedPanel | None
    second: Mapping[SecondPanel, PanelFiles | SavedPanel] = field(default_factory=dict)
    stored_model: Path | None = None
    gene_sets: Sequence[Path] = ()

    def read(self, *, untested: bool) -> tuple[Panel, Attachments, list[InputDigest]]:
        model = load_model(self.stored_model) if self.stored_model else None
        if self.panel:
            panel, digests = self.panel.read(untested=untested)
        elif model:
            panel, digests = model.screen(), []
        else:
            raise click.UsageError("Missing option '--response'.")
        second = {}
        for role, files in self.second.items():
            is_reference = role == "reference"
            bridged = (
                self._bridged(files) if is_reference and "synonyms" in panel.samples else files
            )
            second[role], theirs = bridged.read(untested=is_reference, prefix=f"{role}-")
            digests += [digest.of_second(role) for digest in theirs]
        if self.stored_model:
            options = (
                WITH_DEMO_PANEL if isinstance(self.panel, PanelFiles) and panel.simulated else {}
            )
            digests.append(_digest(self.stored_model, "stored_model", options=options))
        digests += [_digest(path, "gene_sets") for path in self.gene_sets]
        sets = {name: s for path in self.gene_sets for name, s in read_gene_sets(path).items()}
        return panel, Attachments(stored_model=model, gene_sets=sets).with_panels(second), digests

    def _bridged(self, files: PanelFiles | SavedPanel) -> PanelFiles | SavedPanel:
        """A reference without a cell-line table takes the panel's, so that one Model.csv serves."""
        if isinstance(files, PanelFiles) and isinstance(self.panel, PanelFiles):
            return files if files.samples else files.with_samples_of(self.panel)
        return files


@dataclass(frozen=True)
class CommandLine(Syntax):
    """Words the answers to a file's question. `prefix` is that of the options, as "target-"."""

    prefix: str = ""

    def option(self, key: str, option: str, value: str | list[str]) -> str:
        return f"--{self.prefix}read {quote(f'{key}.{option}={option_text(value)}')}"

    def match(self, key: str | None, line: str, name: str | None) -> str:
        place = f"{key}/{line}" if key else line
        return f"--{self.prefix}match " + quote(f"{place}={name or ''}")

    def place(self, role: str) -> str:
        prefix = "" if role == "gene_sets" else self.prefix
        return f"--{prefix}{_FLAGS.get(role, role)} {'NAME=FILE' if role == 'layer' else 'FILE'}"


def file_options(analysis: Analysis[Any]) -> list[click.Option]:
    role = analysis.second_panel
    prefixes = {"": "", f"{role}-": _PURPOSES[role]} if role else {"": ""}
    aliases = ["reference-"] if analysis.runs_on_reference else []
    options = [
        click.Option(
            [f"--{prefix}{flag}", *(f"--{alias}{flag}" for alias in aliases), _name(prefix, flag)],
            type=kind,
            multiple=repeats,
            required=prefix + flag == "target-response",
            help=(f"As --{flag}, for {purpose}." if prefix else text)
            + (" Repeatable." if repeats else ""),
        )
        for prefix, purpose in prefixes.items()
        for flag, (kind, repeats, text) in _PANEL_OPTIONS.items()
    ]
    if "stored_model" in analysis.takes:
        text = "A model's file, from --save-models or the app's models page."
        required = analysis.reads_untested
        options.append(click.Option(["--stored-model"], type=FILE, required=required, help=text))
    if "gene_sets" in analysis.takes:
        text = "A GMT file of gene sets. Repeatable."
        options.append(click.Option(["--gene-sets", "gmt"], type=FILE, multiple=True, help=text))
    return options


def take_files(analysis: Analysis[Any], given: MutableMapping[str, Any]) -> RunFiles:
    """Removes the values of `file_options` from those `given`."""
    panel = _take_panel(given, "")
    if analysis.reads_untested and not panel.layers:
        raise click.UsageError("Missing option '--layer'.")
    layers_suffice = panel.layers and (analysis.reads_untested or analysis.runs_on_reference)
    if panel != PanelFiles() and not (panel.response or layers_suffice):
        raise click.UsageError("Missing option '--response'.")
    return RunFiles(
        panel if panel != PanelFiles() else None,
        _take_second(given, analysis.second_panel) if analysis.second_panel else {},
        given.pop("stored_model", None),
        given.pop("gmt", ()),
    )


def list_option(field: str) -> click.Option:
    """For a parameter that is `Pasted`."""
    return click.Option([f"--{field}-file"], type=FILE, help=f"A text file of names for --{field}.")


def take_list(field: str, given: MutableMapping[str, Any]) -> tuple[str, ...]:
    """Removes the value of `list_option` from those `given`, and gives its file's lines."""
    if (path := given.pop(f"{field}_file")) is None:
        return ()
    source = Source("samples", path, path.name, ReadOptions())
    advice = "Save the names as a text file, one on a line."
    if container_of(source) != "text":
        raise InputError(f"{path.name} is not plain text. {advice}")
    lines = tuple(read_lines(source, text_encoding(source))) if path.stat().st_size else ()
    # An empty list would stand for all lines.
    if not any(line.strip(' \t,;"') for line in lines):
        raise InputError(f"{path.name} holds no names. {advice}")
    return lines


def _digest(path: Path, role: str, **known: Any) -> InputDigest:
    return InputDigest.of(role, path.name, sha256_of(path), **known)


def _digests_of(loaded: LoadedPanel, key: str) -> Iterator[InputDigest]:
    """Each of a response's many files has its own name, and the first has the options of all."""
    reading, paths = loaded.readings[key], loaded.paths[key]
    options = reading.understanding.options.model_dump(exclude_none=True)
    known = {"options": options, "matches": loaded.choices.get(key, {})}
    for name, path in paths.items():
        yield _digest(path, reading.role, name=name if len(paths) > 1 else key, **known)
        known = {}


def _what_was_understood(loaded: LoadedPanel, syntax: CommandLine) -> Iterator[str]:
    for key, reading in loaded.readings.items():
        options = reading.understanding.options.model_dump(exclude_none=True)
        texts = {name: option_text(value) for name, value in options.items()}
        settings = "".join(f", {name}={text}" for name, text in texts.items() if text)
        yield f"{loaded.filenames[key]}: {reading.understanding.format}{settings}"
        yield from (f"  {note}" for note in reading.understanding.notes)
        yield from (f"  {part.in_words()}" for part in reading.understanding.left_out)
        if key in loaded.assembly.matches:
            yield f"  Cell lines: {describe_matches(loaded.assembly.matches[key])}."
    yield from loaded.assembly.notes
    yield from (f"Warning: {warning}" for warning in loaded.warnings(syntax))


def _name(prefix: str, flag: str) -> str:
    """Apart from the names of the kind's own parameters, such as `drugs`."""
    return f"file_{prefix}{flag}".replace("-", "_")


def _take_second(
    given: MutableMapping[str, Any], role: SecondPanel
) -> dict[SecondPanel, PanelFiles]:
    used = [flag for flag in _PANEL_OPTIONS if given[_name(f"{role}-", flag)]]
    files = _take_panel(given, f"{role}-")
    if used and not (files.response or files.layers):
        raise click.UsageError(
            f"--{role}-{used[0]} is about a {role}, and none was given. "
            f"Add --{role}-response or --{role}-layer, or leave it out."
        )
    return {role: files} if used else {}


def _take_panel(given: MutableMapping[str, Any], prefix: str) -> PanelFiles:
    values = {flag: given.pop(_name(prefix, flag)) for flag in _PANEL_OPTIONS}
    layers, pathways = dict(values["layer"]), dict(values["pathways"])
    if len(layers | pathways) < len(values["layer"]) + len(values["pathways"]):
        raise click.UsageError("Two layers have one name. Give each its own.")
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for place, value in values["read"]:
        key, _, option = place.rpartition(".")
        if not key:
            raise click.UsageError(
                f'--{prefix}read "{place}={value}" needs the form FILE.OPTION=VALUE.'
            )
        own = options[re.sub("^plate-map(?=:|$)", "plate_map", key)]
        if own.get(option := option.replace("-", "_"), value) != value:
            click.echo(f"Warning: {place} is given twice, and the last holds.", err=True)
        own[option] = value
    matches: dict[str, dict[str, str | None]] = defaultdict(dict)
    for place, value in values["match"]:
        key, _, line = place.partition("/")
        # A line's own name may hold a slash, as A549/ATCC does.
        if not (line and (key in (PANEL, *layers) or key.partition(":")[0] == "samples")):
            key, line = PANEL, place
        matches[key][line] = value or None
    tables = {role: values[_FLAGS.get(role, role)] for role in TABLE_ROLES}
    response, higher_is = values["response"] or None, values["higher-is"]
    return PanelFiles(
        response, higher_is, layers, **tables, pathways=pathways, options=options, matches=matches
    )
