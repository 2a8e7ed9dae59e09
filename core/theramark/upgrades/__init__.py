"""Brings stored results up to date as they are opened. Nothing on disk changes.

A result of version 1 has no table `about`, and may lack any column or table that came after the
first release. An upgrade knows tables and columns by name and imports no kind, so that it stays the
same when a kind changes.
"""

from collections.abc import Collection, Mapping
from typing import Any

from theramark.errors import InputError
from theramark.runs.analysis import RESULT_VERSION
from theramark.runs.parameters import Modelling, Parameters
from theramark.tables import Tables
from theramark.upgrades.old_run import OldRun
from theramark.upgrades.version_1 import STEPS, upgrade_any

# By kind, today's name for the model that it once recommended. These kinds now store the name of
# the model that they ran, so only an earlier run says "recommended".
_ONCE_RECOMMENDED = {"predict": "paper", "transfer": "paper"}


def upgraded_parameters(kind: str, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Stored parameters in today's words. Call it before they are validated, shown or run again."""
    if kind in _ONCE_RECOMMENDED and stored.get("model", "recommended") == "recommended":
        return {**stored, "model": _ONCE_RECOMMENDED[kind]}
    return dict(stored)


def upgraded(kind: str, parameters: Mapping[str, Any], tables: Tables) -> Tables:
    """A finished run's tables as of today's version. `parameters` are as they were stored."""
    version = tables.read("about")["version"].item() if "about" in tables.parts else 1
    if version == RESULT_VERSION:
        return tables
    if version > RESULT_VERSION:
        raise InputError("A later version of Theramark made this run. Upgrade to open it.")
    run = OldRun(parameters, tables)
    upgrade_any(run)
    STEPS[kind](run)
    return run.tables()


def parameters_used(parameters: Parameters, stored: Collection[str]) -> Parameters:
    """With what a finished run did in place of an option that came later."""
    if "about" in stored or not isinstance(parameters, Modelling):
        return parameters
    if "feature_filter" in parameters.model_fields_set:
        return parameters
    return parameters.model_copy(update={"feature_filter": "paper"})
