"""The units that score the layers. Each is all layers and repeats for some drugs of one tissue."""

from collections.abc import Iterator, Mapping

from theramark.analyses.layers.design import FEWEST_PATIENTS, Cohort, Design
from theramark.analyses.layers.tables import POOLED
from theramark.errors import InputError
from theramark.methods.held_out import WEIGHING_FOLDS
from theramark.methods.models.base import DrugModel, Shape
from theramark.methods.models.inputs import Inputs
from theramark.runs.analysis import Unit
from theramark.wording import quoted

UNIT_SECONDS = 15
_FOLD_OVERHEAD_SECONDS = 4e-4
# Scoring holds drugs by pairs of a fold's lines.
_MOST_PAIRS = 4_000_000


def layer_units(design: Design) -> list[Unit]:
    units: list[Unit] = []
    for tissue in design.scopes:
        groups: list[tuple[list[list[int]], list[float]]] = []
        for batch, seconds in _batches(design, tissue):
            if not groups or sum(groups[-1][1]) + seconds > UNIT_SECONDS:
                groups.append(([], []))
            groups[-1][0].append(batch)
            groups[-1][1].append(seconds)
        if tissue == POOLED and not groups:
            raise InputError(
                f"Nothing to predict varies among {FEWEST_PATIENTS} lines of different patients "
                "that have every layer. Choose fewer layers, more lines or other drugs."
            )
        units += [
            Unit(
                key=f"layers/{list(design.scopes).index(tissue)}/{number}",
                label=f"{tissue}, part {number} of {len(groups)}",
                seconds=sum(seconds),
                spec={"tissue": tissue, "batches": batches},
            )
            for number, (batches, seconds) in enumerate(groups, 1)
        ]
    return units


def drugs_at_once(design: Design, cohort: Cohort) -> int:
    held_out = cohort.lines.size / cohort.fold_count(design.parameters)
    return max(1, int(_MOST_PAIRS / held_out**2))


def fold_seconds(model: DrugModel, shape: Shape, cohort: Cohort) -> tuple[float, float]:
    """The time of a fold's set-up, and that of each drug in it."""
    seconds = model.seconds(shape)
    each = seconds.shuffle + 2e-7 * shape.lines + cohort.share_with_gaps * model.gap_seconds(shape)
    return _FOLD_OVERHEAD_SECONDS + seconds.set_up, each


def _batches(design: Design, tissue: str) -> Iterator[tuple[list[int], float]]:
    """A cohort's number with a range of its drugs, and their time."""
    learners = design.learners(tissue)
    for number, cohort in enumerate(design.cohorts(tissue)):
        set_up, each = _seconds(design, cohort, learners)
        most = max(1, int(max(UNIT_SECONDS - set_up, set_up) / each))
        step, drugs = min(most, drugs_at_once(design, cohort)), len(cohort.drugs)
        for start in range(0, drugs, step):
            yield [number, start, start + step], set_up + each * min(step, drugs - start)


def _seconds(
    design: Design, cohort: Cohort, learners: Mapping[str, tuple[DrugModel, Inputs]]
) -> tuple[float, float]:
    folds = cohort.fold_count(design.parameters)
    lines = cohort.lines.size * (folds - 1) // folds
    set_up = each = 0.0
    for source, (model, inputs) in learners.items():
        if obstacle := model.obstacle(Shape.of(inputs, lines)):
            raise InputError(f"For {quoted(source)} ({cohort.tissue}): {obstacle}")
        weighed = design.integrates and source in design.panel.layers
        inner = lines * (WEIGHING_FOLDS - 1) // WEIGHING_FOLDS
        for size, fits in ((lines, 1), (inner, WEIGHING_FOLDS * weighed)):
            shared, own = fold_seconds(model, Shape.of(inputs, size), cohort)
            set_up, each = set_up + fits * shared, each + fits * own
    return folds * design.parameters.repeats * set_up, folds * design.parameters.repeats * each
