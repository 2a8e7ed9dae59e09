"""Brings stored results up to date as they are opened. Nothing on disk changes.

A result of version 1 has no table `about`, and may lack any column or table that came after the
first release. An upgrade knows tables and columns by name and imports no kind, so that it stays the
same when a kind changes.
"""

from collections.abc import Callable, Collection, Mapping
from typing import Any

from theramark.errors import InputError
from theramark.runs.analysis import RESULT_VERSION
from theramark.runs.parameters import Modelling, Parameters
from theramark.tables import Tables
from theramark.upgrades import (
    apply,
    associate,
    compare,
    curves,
    lacrosse,
    layers,
    predict,
    shared,
    signature,
    tissues,
    transfer,
)
from theramark.upgrades.old_run import OldRun

# What a kind needs after the shared steps.
_UPGRADES: dict[str, Callable[[OldRun], None]] = {
    "apply": apply.upgrade,
    "associate": associate.upgrade,
    "compare": compare.upgrade,
    "curves": curves.upgrade,
    "lacrosse": lacrosse.upgrade,
    "layers": layers.upgrade,
    "predict": predict.upgrade,
    "signature": signature.upgrade,
    "tissues": tissues.upgrade,
    "transfer": transfer.upgrade,
}
# By kind, the titles of the tables that version 1 gave out and new runs do not.
_RETIRED_TABLES: dict[str, dict[str, str]] = {}


def upgraded(kind: str, parameters: Mapping[str, Any], tables: Tables) -> Tables:
    """A finished run's tables as of today's version. `parameters` are as they were stored."""
    version = tables.read("about")["version"].item() if "about" in tables.parts else 1
    if version == RESULT_VERSION:
        return tables
    if version > RESULT_VERSION:
        raise InputError("A later version of Theramark made this run. Upgrade to open it.")
    run = OldRun(parameters, tables)
    shared.upgrade(run)
    if kind in _UPGRADES:
        _UPGRADES[kind](run)
    return run.tables(retired_tables(kind, tables.parts))


def parameters_used(parameters: Parameters, stored: Collection[str]) -> Parameters:
    """With what a finished run did in place of an option that came later."""
    if "about" in stored or not isinstance(parameters, Modelling):
        return parameters
    if "feature_filter" in parameters.model_fields_set:
        return parameters
    return parameters.model_copy(update={"feature_filter": "paper"})


def retired_tables(kind: str, stored: Collection[str]) -> dict[str, str]:
    """The titles of the tables that a run gives out, though new runs do not. It opens no file."""
    if "about" in stored:
        return {}
    return {name: title for name, title in _RETIRED_TABLES.get(kind, {}).items() if name in stored}
