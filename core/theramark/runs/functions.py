"""Each analysis kind as a plain Python function."""

import logging
from collections.abc import Callable, Collection, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from theramark.errors import InputError
from theramark.fields import fields_of
from theramark.panel import Panel
from theramark.readers.read import read_source
from theramark.readers.source import ReadOptions, Source
from theramark.runs.analysis import Analysis, P
from theramark.runs.attachments import Attachments, gene_sets_of
from theramark.runs.execute import execute
from theramark.runs.marks import failure_marks
from theramark.runs.result import Result

logger = logging.getLogger(__name__)

GeneSets = Mapping[str, Collection[str]]
_ATTACHED = {
    "target": "The panel to test on.",
    "stored_model": "From `Result.stored_model` or `load_model`.",
    "gene_sets": "A GMT file, or each set's gene symbols by its name.",
}


def as_function(analysis: Analysis[P]) -> Callable[..., Result]:
    """The kind as a function of a panel, with its parameters and attachments as keywords."""
    fields = fields_of(analysis.parameters)
    lists = {field.name for field in fields if field.multiple}

    def function(
        panel: Panel | None = None,
        *,
        jobs: int | None = None,
        progress: bool = True,
        **options: Any,
    ) -> Result:
        given = {name: options.pop(name) for name in analysis.takes if name in options}
        if isinstance(given.get("gene_sets"), str | PathLike):
            given["gene_sets"] = read_gene_sets(Path(given["gene_sets"]))
        attached = Attachments(**given)
        one_names = {k: [v] for k, v in options.items() if k in lists and isinstance(v, str)}
        parameters = analysis.parameters.model_validate(options | one_names)
        if panel is None and attached.stored_model and attached.target:
            panel = attached.stored_model.screen()
        if panel is None:
            raise InputError(f"{analysis.kind} needs a panel. Give one, as from read_panel.")
        result = execute(analysis.given(attached), panel, parameters, jobs=jobs, progress=progress)
        for mark in failure_marks(result.failures):
            logger.warning("%s %s", mark.text, " ".join(mark.details))
        return result

    described = [f"{name}: {_ATTACHED[name]}" for name in analysis.takes]
    described += [f"{field.name} (default {field.default!r}): {field.help}" for field in fields]
    function.__name__ = function.__qualname__ = analysis.kind
    function.__doc__ = "\n".join([analysis.summary, "", *described])
    return function


def read_gene_sets(path: Path) -> GeneSets:
    source = Source("gene_sets", path.expanduser(), path.name, ReadOptions())
    return gene_sets_of(read_source(source).table)
