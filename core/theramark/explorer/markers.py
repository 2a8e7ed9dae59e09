"""The markers that a default `predict` run finds for a drug, without a run."""

import threading
from collections.abc import Mapping
from contextlib import nullcontext
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.evaluation.cohort import NO_LAYER_TO_READ, Cohort, select
from theramark.evaluation.definition import NO_FEATURE
from theramark.evaluation.prediction import KEPT_BYTES
from theramark.evaluation.splits import final_fold
from theramark.explorer.lookup import known_drug
from theramark.explorer.summaries import per_panel
from theramark.methods.models.base import Shape
from theramark.methods.models.mixed.learner import MixedLearner
from theramark.methods.models.mixed.model import MIXED
from theramark.methods.screening import screened
from theramark.panel import Layer, Panel
from theramark.runs.parameters import Modelling

# A page waits this long for the set-up that a panel's drugs share, by the model's own estimate.
_QUICK_SECONDS = 0.5
# Enough for an answer that needs no set-up.
_MOMENT_SECONDS = 0.05


class Markers(NamedTuple):
    """`rows` of a run's table `markers`, from so many `lines`. Without a model, an `obstacle`."""

    rows: pd.DataFrame
    obstacle: str = ""
    lines: int = 0


def drug_markers(panel: Panel, drug: str) -> pd.DataFrame:
    """One drug's rows of the table `markers` of a default `predict` run, without the run.

    `inclusion` is the probability that a feature has an effect of its own, and the features of one
    `credible_set` hold one marker between them. A positive `effect` means more sensitive.

    Examples
    --------
    >>> import theramark
    >>> markers = theramark.drug_markers(theramark.simulated_panel(), "Simdrug-A1")
    >>> list(markers)
    ['drug', 'layer', 'feature', 'effect', 'inclusion', 'credible_set']
    """
    panel = screened(panel)
    rows, obstacle, _ = markers_of(panel, known_drug(panel, drug))
    if obstacle:
        raise InputError(obstacle)
    return rows.copy()


@per_panel
def markers_of(panel: Panel, drug: str) -> Markers:
    if not panel.layers:
        return Markers(pd.DataFrame(), NO_LAYER_TO_READ)
    outline = _outline(panel)
    if drug in outline.left_out:
        return _unmodelled(drug, outline.left_out[drug])
    if MIXED.obstacle(shape := outline.shape):
        return _unmodelled(
            drug,
            f"With {shape.lines:,} cell lines and {shape.features:,} features, the panel is too "
            "large to model at once. Run a prediction on some of its tissues or layers",
        )
    learner, response = _learners.of(panel, drug), outline.responses[drug]
    if not learner.features.kept.size:
        return _unmodelled(drug, NO_FEATURE)
    rows = pd.DataFrame({"drug": drug, **learner.markers(response)})
    rows = rows.astype(dict.fromkeys(("drug", "layer", "feature"), "str"))
    return Markers(rows, lines=int(np.isfinite(response).sum()))


def start_markers(panel: Panel, drug: str) -> threading.Thread | None:
    """Look for a large panel's markers in the background, while the page does its other work."""
    return _started(panel, drug) if _is_slow(panel) else None


def markers_if_ready(panel: Panel, drug: str) -> Markers | None:
    """As `markers_of`, but None while a slow set-up is under way, so ask again."""
    if thread := start_markers(panel, drug):
        thread.join(None if _learners.find(panel, drug) else _MOMENT_SECONDS)
        if thread.is_alive():
            return None
    return markers_of(panel, drug)


def warm_up() -> None:
    """Compile or load the model's kernels."""
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)))
    values = values.rename(index=str, columns=str)
    panel = Panel(values[["0", "1"]], "sensitive", {"noise": Layer(values)})
    # A panel's later drugs take a quicker path.
    for drug in panel.response.columns:
        markers_of(panel, drug)


def _cohort(panel: Panel) -> Cohort:
    """Of all drugs, as they decide the lines. Not kept, as it comes to hold copies of layers."""
    drugs = panel.response.columns.tolist()
    return select(Modelling().narrow(panel), drugs, list(panel.layers), "any")


def _unmodelled(drug: str, reason: str) -> Markers:
    return Markers(pd.DataFrame(), f"Markers of {drug} cannot be looked for. {reason}.")


class _Outline(NamedTuple):
    """Drugs share a number in `groups`, and so a learner, if the same features are barred."""

    shape: Shape
    groups: dict[str, int]
    responses: dict[str, FloatArray]
    left_out: Mapping[str, str]


@per_panel
def _outline(panel: Panel) -> _Outline:
    cohort = _cohort(panel)
    rows_of_groups = enumerate(cohort.rows_by_features())
    groups = {cohort.drugs[row]: number for number, rows in rows_of_groups for row in rows}
    responses = dict(zip(cohort.drugs, cohort.responses, strict=True))
    return _Outline(cohort.shape(), groups, responses, cohort.left_out)


def _is_slow(panel: Panel) -> bool:
    return MIXED.seconds(_outline(panel).shape).set_up > _QUICK_SECONDS


@per_panel
def _started(panel: Panel, drug: str) -> threading.Thread:
    thread = threading.Thread(target=markers_of, args=(panel, drug), daemon=True)
    thread.start()
    return thread


class _Kept(NamedTuple):
    learner: MixedLearner
    size: int
    group: int


class _Learners:
    """The latest learner, and the last of as many other panels as fit in `most_bytes` with it."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        # The one that was used last is at the end.
        self._kept: WeakKeyDictionary[Panel, _Kept] = WeakKeyDictionary()
        self._changing, self._setting_up = threading.Lock(), threading.Lock()

    def find(self, panel: Panel, drug: str) -> _Kept | None:
        with self._changing:
            entry = self._kept.get(panel)
        groups = _outline(panel).groups
        return entry if entry and entry.group == groups.get(drug, entry.group) else None

    def of(self, panel: Panel, drug: str) -> MixedLearner:
        # Large set-ups take turns: none is then made twice, and their peaks of memory do not add.
        with self._setting_up if _is_slow(panel) and not self.find(panel, drug) else nullcontext():
            if (entry := self.find(panel, drug)) is None:
                cohort = _cohort(panel).of_drugs([drug])
                learner = MixedLearner(cohort.inputs, final_fold(cohort, Modelling().seed))
                size = learner.nbytes + _copied_bytes(cohort)
                entry = _Kept(learner, size, _outline(panel).groups[drug])
            self._keep(panel, entry)
        return entry.learner

    def _keep(self, panel: Panel, entry: _Kept) -> None:
        with self._changing:
            self._kept.pop(panel, None)
            room = self.most_bytes - entry.size
            for other, kept in reversed(list(self._kept.items())):
                if (room := room - kept.size) < 0:
                    del self._kept[other]
            self._kept[panel] = entry


def _copied_bytes(cohort: Cohort) -> int:
    """A layer is read where it lies unless it is not stored feature by feature."""
    layers = zip(cohort.inputs.features, cohort.inputs.layers.values(), strict=True)
    return sum(
        features.matrix.nbytes
        for features, layer in layers
        if not np.may_share_memory(features.matrix, layer.values.iloc[:, 0].to_numpy())
    )


_learners = _Learners(KEPT_BYTES)
