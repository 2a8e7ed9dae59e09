"""The files that a run on the command line reads, and the record that is kept of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click

from theramark.assembly.advice import FileQuestionError
from theramark.assembly.demo import simulated_panel
from theramark.assembly.files import LoadedPanel, load_panel
from theramark.errors import InputError
from theramark.panel import Direction, Panel
from theramark.readers.names.matching import Choices, describe_matches
from theramark.runs.attachments import Attachments
from theramark.runs.functions import read_gene_sets
from theramark.runs.panel_file import load_saved_panel
from theramark.runs.provenance import InputDigest, sha256_of
from theramark.stored_models.file import load_model
from theramark_cli.advice import CommandLine

TARGET = "target-"
# The options of a stored model that was read beside the demo panel, which has no file to record.
WITH_DEMO_PANEL = {"with_demo_panel": True}


@dataclass(frozen=True)
class PanelFiles:
    """The arguments of `load_panel`. With no file at all, it is the simulated demo panel."""

    response: Path | None = None
    higher_is: Direction | None = None
    layers: Mapping[str, Path] = field(default_factory=dict)
    samples: Sequence[Path] = ()
    drugs: Sequence[Path] = ()
    features: Sequence[Path] = ()
    genes: Sequence[Path] = ()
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
        for line in _what_was_understood(loaded, syntax):
            click.echo(line, err=True)
        tables = [*self.samples, *self.drugs, *self.features, *self.genes]
        paths = [self.response, *self.layers.values(), *tables]
        digests = [
            _digest(
                path,
                reading.role,
                name=key,
                options=reading.understanding.options.model_dump(exclude_none=True),
                matches=loaded.choices.get(key, {}),
            )
            for (key, reading), path in zip(
                loaded.readings.items(), filter(None, paths), strict=True
            )
        ]
        return loaded.assembly.panel, digests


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
    target: PanelFiles | SavedPanel | None = None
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
        target, theirs = self.target.read(prefix=TARGET) if self.target else (None, [])
        digests += [digest.model_copy(update={"of_target": True}) for digest in theirs]
        if self.stored_model:
            options = (
                WITH_DEMO_PANEL if isinstance(self.panel, PanelFiles) and panel.simulated else {}
            )
            digests.append(_digest(self.stored_model, "stored_model", options=options))
        digests += [_digest(path, "gene_sets") for path in self.gene_sets]
        sets = {name: s for path in self.gene_sets for name, s in read_gene_sets(path).items()}
        return panel, Attachments(target, model, sets), digests


def _digest(path: Path, role: str, **known: Any) -> InputDigest:
    facts = {"name": role, "options": {}} | known
    return InputDigest(role=role, filename=path.name, sha256=sha256_of(path), **facts)


def _what_was_understood(loaded: LoadedPanel, syntax: CommandLine) -> Iterator[str]:
    for key, reading in loaded.readings.items():
        options = reading.understanding.options.model_dump(exclude_none=True)
        settings = "".join(
            f", {name}={','.join(value) if isinstance(value, tuple) else value}"
            for name, value in options.items()
        )
        yield f"{loaded.filenames[key]}: {reading.understanding.format}{settings}"
        yield from (f"  {note}" for note in reading.understanding.notes)
        yield from (f"  {part.in_words()}" for part in reading.understanding.left_out)
        if key in loaded.assembly.matches:
            yield f"  Cell lines: {describe_matches(loaded.assembly.matches[key])}."
    yield from loaded.assembly.notes
    yield from (f"Warning: {warning}" for warning in loaded.warnings(syntax))
