"""What a run would work on, and how long it would take as asked and with each model in turn."""

from collections.abc import Iterator

from pydantic import BaseModel

from theramark.errors import InputError
from theramark.fields import fields_of
from theramark.runs.parameters import ModelChoice, Parameters
from theramark.runs.scope import Scope
from theramark.wording import counted
from theramark_backend.runs.inputs import OpenedRun


class ScopeOut(BaseModel):
    """The lines and drugs of a run, or of the part that reads `layer` on its own."""

    layer: str
    lines: int
    drugs: list[str]
    summary: str
    notes: list[str]

    @classmethod
    def of(cls, scope: Scope) -> "ScopeOut":
        lines = counted(scope.lines, scope.line_noun)
        drugs = counted(len(scope.drugs), scope.drug_noun)
        counts = f"{drugs} in {lines}."
        return cls(
            layer=scope.layer,
            lines=scope.lines,
            drugs=list(scope.drugs),
            summary=f"{scope.layer}: {counts}" if scope.layer else counts,
            notes=list(scope.notes),
        )


class Estimate(BaseModel):
    units: int
    cpu_seconds: float
    seconds: float
    scope: list[ScopeOut] = []


class ModelEstimate(BaseModel):
    """The run's time with this model, or why it cannot run."""

    model: str
    seconds: float | None = None
    obstacle: str | None = None


def estimate(opened: OpenedRun, parameters: Parameters, workers: int) -> Estimate:
    timed = _estimate_time(opened, parameters, workers)
    scopes = opened.analysis.scope(parameters.narrow(opened.panel), parameters)
    return timed.model_copy(update={"scope": list(map(ScopeOut.of, scopes))})


def _estimate_time(opened: OpenedRun, parameters: Parameters, workers: int) -> Estimate:
    seconds = [unit.seconds + unit.seconds_after for unit in opened.plan(parameters)]
    waited = max(sum(seconds) / workers, *seconds)
    return Estimate(units=len(seconds), cpu_seconds=sum(seconds), seconds=waited)


def estimate_models(
    opened: OpenedRun, parameters: Parameters, workers: int
) -> Iterator[ModelEstimate]:
    for field in fields_of(type(parameters)):
        if ModelChoice() not in field.marks:
            continue
        for name in field.choices:
            choice = (name,) if field.multiple else name
            changed = parameters.model_copy(update={field.name: choice})
            try:
                yield ModelEstimate(
                    model=name, seconds=_estimate_time(opened, changed, workers).seconds
                )
            except InputError as error:
                yield ModelEstimate(model=name, obstacle=str(error))
