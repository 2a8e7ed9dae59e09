"""Every analysis kind. Each gets its form, REST resource and command from here.

A kind registers as its function is imported, so the list of kinds is in `theramark/__init__.py`.
"""

from collections.abc import Callable
from inspect import getdoc
from typing import Any, TypeVar

from theramark.runs.analysis import Analysis
from theramark.runs.functions import parameters_help
from theramark.runs.result import Result

_Function = TypeVar("_Function", bound=Callable[..., Result])

KINDS: dict[str, Analysis[Any]] = {}


def register(analysis: type[Analysis[Any]]) -> Callable[[_Function], _Function]:
    """Decorates a kind's function: adds the kind to `KINDS`, and its options to the docstring."""

    def decorate(function: _Function) -> _Function:
        KINDS[analysis.kind] = analysis()
        function.__doc__ = f"{getdoc(function)}\n\n{parameters_help(KINDS[analysis.kind])}"
        return function

    return decorate
