"""The options that name a run's files."""

from collections import defaultdict
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import click

from theramark.readers.names.settling import PANEL
from theramark.readers.source import ReadOptions
from theramark.runs.analysis import Analysis
from theramark_cli.inputs import TARGET, PanelFiles, RunFiles

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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


# Each option of a panel: its type, whether it repeats, and its help.
_PANEL_OPTIONS: dict[str, tuple[click.ParamType[Any], bool, str]] = {
    "response": (FILE, False, "The drug responses."),
    "higher-is": (
        click.Choice(["sensitive", "resistant"]),
        False,
        "What a higher response means. Required unless the format settles it.",
    ),
    "layer": (Assignment("NAME=FILE", FILE), True, "A layer."),
    "samples": (FILE, True, "Tissues, patients, covariates, synonyms."),
    "drugs": (FILE, True, "A table of drugs with their targets."),
    "antibodies": (FILE, True, "A table of features with their genes."),
    "genes": (FILE, True, "A table of genes' former symbols and ids, such as HGNC's."),
    "read": (
        Assignment("FILE.OPTION=VALUE"),
        True,
        "Correct how a file is read, as in rppa.transform=none. FILE is response, samples, "
        f"drugs or a layer's name; OPTION is one of {', '.join(ReadOptions.model_fields)}.",
    ),
    "match": (
        Assignment("[FILE/]LINE=NAME"),
        True,
        "Say which cell line is meant, as in TT=TT_THYROID, or its row in one file, as in "
        "rppa/TT=TT_THYROID. An empty NAME means none.",
    ),
}


def file_options(analysis: Analysis[Any]) -> list[click.Option]:
    prefixes = ["", TARGET] if "target" in analysis.takes else [""]
    options = [
        click.Option(
            [f"--{prefix}{flag}", _name(prefix, flag)],
            type=kind,
            multiple=repeats,
            required=(prefix, flag) == (TARGET, "response"),
            help=(f"As --{flag}, for the screen to test on." if prefix else text)
            + (" Repeatable." if repeats else ""),
        )
        for prefix in prefixes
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
    if panel != PanelFiles() and not (panel.response or analysis.reads_untested):
        raise click.UsageError("Missing option '--response'.")
    return RunFiles(
        panel if panel != PanelFiles() else None,
        _take_panel(given, TARGET) if "target" in analysis.takes else None,
        given.pop("stored_model", None),
        given.pop("gmt", ()),
    )


def _name(prefix: str, flag: str) -> str:
    """Apart from the names of the kind's own parameters, such as `drugs`."""
    return f"file_{prefix}{flag}".replace("-", "_")


def _take_panel(given: MutableMapping[str, Any], prefix: str) -> PanelFiles:
    values = {flag: given.pop(_name(prefix, flag)) for flag in _PANEL_OPTIONS}
    layers = dict(values["layer"])
    if len(layers) < len(values["layer"]):
        raise click.UsageError("Two layers have one name. Give each its own.")
    options: dict[str, dict[str, str]] = defaultdict(dict)
    for place, value in values["read"]:
        key, _, option = place.rpartition(".")
        if not key:
            raise click.UsageError(
                f'--{prefix}read "{place}={value}" needs the form FILE.OPTION=VALUE.'
            )
        options[key][option.replace("-", "_")] = value
    matches: dict[str, dict[str, str | None]] = defaultdict(dict)
    for place, value in values["match"]:
        key, _, line = place.partition("/")
        # A line's own name may hold a slash, as A549/ATCC does.
        if not (line and (key in (PANEL, *layers) or key.partition(":")[0] == "samples")):
            key, line = PANEL, place
        matches[key][line] = value or None
    return PanelFiles(
        response=values["response"],
        higher_is=values["higher-is"],
        layers=layers,
        samples=values["samples"],
        drugs=values["drugs"],
        features=values["antibodies"],
        genes=values["genes"],
        options=options,
        matches=matches,
    )
