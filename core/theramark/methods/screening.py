"""What would mislead every analysis, found once in a panel: wild values, copies, weak plates.

A wild value lies so far from all others that it would decide a correlation or a model on its own.
Near-copies lie far closer to each other than to any other line, as replicates and clones do.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray, IntArray
from theramark.methods.weak_plates import weak_plates
from theramark.panel import Layer, NearCopy, Panel, Screening, WildValue

_VALUES_AT_ONCE = 250_000
_QUARTILE_RANGE_IN_SDS = 1.349

_FEWEST_VALUES = 10
# Gaps, in ranges of the other values. One value among few weighs more, so less is allowed it.
_LONE_GAP_BY_LINES = {30: 1.5, 100: 2.5}
_GROSS_GAP = 10.0
_SHARED_GAP = 20.0
_BEYOND_USUAL = 2.0
# Clipped values stay this share of the range apart, so that no rank changes.
_STEP = 0.001

# Fewer levels than this cannot show that two lines differ.
_FEATURES_TO_SETTLE = 20
_screened: WeakKeyDictionary[Panel, Panel] = WeakKeyDictionary()
_turns: WeakKeyDictionary[Panel, threading.Lock] = WeakKeyDictionary()
_findings: WeakKeyDictionary[Panel, Screening] = WeakKeyDictionary()

# A line is judged against this neighbour, so up to as many copies of it are found.
_NEIGHBOUR = 12
# A copy's squared distance is under this share of that neighbour's.
_NEAR = 0.25
# With few independent features lines meet by chance, which may happen in this share of panels.
_CHANCE = 0.01
_ROUNDING = 1e-4
_FEWEST_LINES, _FEWEST_FEATURES = 9, 5
# Lines that share a few mutations, and lack all others, are no copies.
_TELLING_FEATURES = 12
_FARTHEST_Z = 4.0
_LINES_AT_ONCE = 500


def screened(panel: Panel) -> Panel:
    """The panel with its `screening`: no value is wild, and near-copies share a patient."""
    if panel.screening is not None:
        return panel
    # Threads that come at the same time wait for one of them to do it.
    with _turns.setdefault(panel, threading.Lock()):
        if panel not in _screened:
            _screened[panel] = _screen(panel)
    return _screened[panel]


def findings(panel: Panel) -> Screening:
    """The `screening` of the `screened` panel, whose clipped copies of layers are not kept."""
    if panel not in _findings:
        found = panel.screening or (_screened.get(panel) or _screen(panel)).screening
        _findings[panel] = found or Screening()
    return _findings[panel]


def screened_part(panel: Panel, drug: str, feature: tuple[str, str] | None = None) -> Panel:
    """One drug and at most one feature, given as layer and name, of the `screened` panel."""
    found = findings(panel)

    def column(table: pd.DataFrame, layer: str | None, name: str) -> pd.DataFrame:
        wild = [value for value in found.wild if (value.layer, value.name) == (layer, name)]
        return _clipped(table[[name]], [] if panel.screening else wild)

    layers = {}
    if feature:
        whole = panel.layers[feature[0]]
        layers[feature[0]] = replace(whole, values=column(whole.values, *feature))
    response = column(panel.response, None, drug)
    return replace(panel, response=response, layers=layers, drugs=pd.DataFrame(), screening=found)


def _screen(panel: Panel) -> Panel:
    spreads = {
        name: _Spread.of(_by_column(layer.values))
        for name, layer in sorted(panel.layers.items())
        if layer.scale != "binary" and layer.values.size
    }
    wild = list(_wild_in(panel, spreads))
    layers = {
        name: replace(layer, values=_clipped(layer.values, own))
        if (own := [value for value in wild if value.layer == name])
        else layer
        for name, layer in panel.layers.items()
    }
    response = _clipped(panel.response, [value for value in wild if value.layer is None])
    panel = replace(panel, response=response, layers=layers)
    screening = Screening(
        wild=wild,
        copies=list(dict.fromkeys(_copies_in(panel, spreads))),
        plates=weak_plates(panel),
        typical_sd={name: spread.typical_sd for name, spread in spreads.items()},
    )
    return replace(panel, screening=screening)


def _by_column(table: pd.DataFrame) -> FloatArray:
    return table.to_numpy(np.float64).T


@dataclass(frozen=True, eq=False)
class _Spread:
    """How each row's values spread, by measures that no single value can move.

    A row's core is all values but the `_outermost` at each end, and `reach` is how far its farthest
    value lies from the core. A row without values has NaN.
    """

    measured: IntArray
    core_range: FloatArray
    reach: FloatArray
    quartile_range: FloatArray

    @classmethod
    def of(cls, matrix: FloatArray) -> "_Spread":
        step = 1 + _VALUES_AT_ONCE // matrix.shape[1]
        blocks = [_measures(matrix[start : start + step]) for start in range(0, len(matrix), step)]
        return cls(*map(np.concatenate, zip(*blocks, strict=True)))

    @property
    def typical_range(self) -> float:
        return _typical(self.core_range[self.quartile_range > 0])

    @property
    def widest_range(self) -> float:
        return float(np.fmax.reduce(self.core_range, initial=0.0))

    @property
    def typical_sd(self) -> float:
        return _typical(self.quartile_range[self.quartile_range > 0]) / _QUARTILE_RANGE_IN_SDS


def _outermost(measured: IntArray) -> IntArray:
    """How many values at one end may be wild together. More that agree are a finding."""
    return np.minimum(measured // 5, np.maximum(3, measured // 50))


def _measures(block: FloatArray) -> tuple[IntArray, FloatArray, FloatArray, FloatArray]:
    ordered = np.where(np.isfinite(block), block, np.nan)
    ordered.sort(axis=1)
    measured = ordered.shape[1] - np.isnan(ordered).sum(axis=1)
    rows = np.arange(len(block))

    def ends(trimmed: IntArray | int) -> tuple[FloatArray, FloatArray]:
        return ordered[rows, trimmed], ordered[rows, measured - 1 - trimmed]

    (lowest, highest), (low, high) = ends(0), ends(_outermost(measured))
    lower_quartile, upper_quartile = ends(measured // 4)
    reach = np.maximum(highest - high, low - lowest)
    return measured, high - low, reach, upper_quartile - lower_quartile


def _typical(values: FloatArray) -> float:
    return float(np.median(values)) if values.size else 0.0


def _wild_in(panel: Panel, spreads: Mapping[str, _Spread]) -> Iterator[WildValue]:
    tables: list[tuple[str | None, pd.DataFrame, _Spread, float]] = [
        (name, panel.layers[name].values, spread, _least_range(panel.layers[name], spread))
        for name, spread in spreads.items()
    ]
    if panel.response.size:
        tables.insert(0, (None, panel.response, _Spread.of(_by_column(panel.response)), 0))
    for layer, table, spread, least_range in tables:
        matrix = _by_column(table)
        found = [
            WildValue(
                layer=layer,
                name=table.columns[column],
                cell_line=table.index[line],
                value=matrix[column, line],
                # A response stays, or its line would pass for untested.
                clipped_to=None if is_gross and layer is not None else clipped_to,
            )
            for column, line, clipped_to, is_gross in _wild_values(matrix, spread, least_range)
            if table.index[line] in panel.response.index
        ]
        yield from sorted(found, key=lambda value: (value.name, value.cell_line))


def without_wild_values(layer: Layer) -> tuple[Layer, int]:
    """A layer on its own as `screened` would leave it, and the number of its wild values."""
    alone = Panel(pd.DataFrame(index=layer.values.index), "sensitive", {"layer": layer})
    wild = list(_wild_in(alone, {"layer": _Spread.of(_by_column(layer.values))}))
    return replace(layer, values=_clipped(layer.values, wild)), len(wild)


def without_wild(values: FloatArray) -> FloatArray:
    """One measurement of each line, such as a covariate, with NaN for a wild value."""
    row, kept = np.ascontiguousarray(values)[None], values.copy()
    kept[[wild[1] for wild in _wild_values(row, _Spread.of(row), 0)]] = np.nan
    return kept


def _least_range(layer: Layer, spread: _Spread) -> float:
    """No feature counts as narrower: a gene that one line alone expresses, or needs, is no mistake.

    Logarithms and z-scores have one unit. Linear features may each have their own. Most of a
    screen's treatments do nothing, so there the widest shows what a real effect can be.
    """
    if layer.is_screen:
        return spread.widest_range
    has_one_unit = layer.transform != "none" or layer.scale not in ("linear", "counts")
    return spread.typical_range if has_one_unit else 0


def _clipped(table: pd.DataFrame, wild: Sequence[WildValue]) -> pd.DataFrame:
    if not wild:
        return table
    matrix = np.array(_by_column(table), order="C")
    columns = table.columns.get_indexer(pd.Index([value.name for value in wild]))
    lines = table.index.get_indexer(pd.Index([value.cell_line for value in wild]))
    matrix[columns, lines] = np.array([value.clipped_to for value in wild], np.float64)
    return pd.DataFrame(matrix.T, table.index, table.columns, copy=False)


class _Wild(NamedTuple):
    """A value that `is_gross` is no measurement at all, so that even its rank means nothing."""

    row: int
    column: int
    clipped_to: float
    is_gross: bool


def _wild_values(matrix: FloatArray, spread: _Spread, least_range: float) -> Iterator[_Wild]:
    """Each wild value of rows that are features or drugs."""
    own_range = np.where(spread.core_range == 0, spread.typical_range, spread.core_range)
    core_range = np.maximum(own_range, least_range)
    lone_gap = np.interp(spread.measured, [*_LONE_GAP_BY_LINES], [*_LONE_GAP_BY_LINES.values()])
    can_judge = (spread.measured >= _FEWEST_VALUES) & (core_range > 0)
    least_gap = _usual_reach(spread.reach[can_judge] / core_range[can_judge]) * core_range
    is_suspect = spread.reach > np.maximum(lone_gap * core_range, least_gap)
    for row in np.flatnonzero(can_judge & is_suspect):
        columns = np.flatnonzero(np.isfinite(matrix[row]))
        columns = columns[np.argsort(matrix[row, columns])]
        values = matrix[row, columns]
        clipped = _clip_row(values, core_range[row], lone_gap[row], least_gap[row])
        for at in np.flatnonzero(clipped != values):
            is_gross = abs(values[at] - clipped[at]) > _GROSS_GAP * core_range[row]
            yield _Wild(int(row), int(columns[at]), float(clipped[at]), bool(is_gross))


def _usual_reach(reaches: FloatArray) -> float:
    """Where many rows have a long tail, one more is biology. The farthest few may be wild."""
    farthest_first = np.sort(reaches)[::-1]
    usual = farthest_first[max(3, reaches.size // 100) :].max(initial=0)
    return min(_BEYOND_USUAL * float(usual), _SHARED_GAP)


def _clip_row(
    ordered: FloatArray, core_range: float, lone_gap: float, least_gap: float
) -> FloatArray:
    most = int(_outermost(np.array(ordered.size)))
    wide = np.flatnonzero(np.diff(ordered) > _SHARED_GAP * core_range)
    first = 1 + wide[wide < most].max(initial=-1)
    last = wide[wide >= ordered.size - 1 - most].min(initial=ordered.size - 1)
    others_range = max(ordered[last - 1] - ordered[first + 1], core_range)
    allowed = max(lone_gap * others_range, least_gap)
    first += ordered[first + 1] - ordered[first] > allowed
    last -= ordered[last] - ordered[last - 1] > allowed
    ranks = np.unique(ordered, return_inverse=True)[1]
    places_beyond = ranks - ranks.clip(ranks[first], ranks[last])
    within = ordered.clip(ordered[first], ordered[last])
    return np.asarray(within + _STEP * core_range * places_beyond)


def _copies_in(panel: Panel, spreads: Mapping[str, _Spread]) -> Iterator[NearCopy]:
    """Mutations decide only where levels cannot: lines can share them and differ in all else."""
    patients = panel.patients
    by_levels: list[set[str]] = []
    for name in [*spreads, *sorted(panel.layers.keys() - spreads.keys())]:
        if panel.layers[name].pathways:
            continue  # Its source tells more, and is asked too.
        lines = panel.lines_in(name) if panel.layers[name].values.size else panel.response.index[:0]
        if lines.empty or (name not in spreads and any(set(lines) <= seen for seen in by_levels)):
            continue
        for one, other in near_copies(_most_variable(panel.layers[name], spreads.get(name), lines)):
            pair = {lines[one], lines[other]}
            is_settled = name not in spreads and any(pair <= seen for seen in by_levels)
            if patients[lines[one]] != patients[lines[other]] and not is_settled:
                yield NearCopy(cell_line=lines[one], other_line=lines[other])
        if name in spreads and len(spreads[name].measured) >= _FEATURES_TO_SETTLE:
            by_levels.append(set(lines))


def _most_variable(layer: Layer, spread: _Spread | None, lines: "pd.Index[str]") -> FloatArray:
    """Lines by features, in an order that the file's own does not decide."""
    matrix = _by_column(layer.values)
    variation = spread.core_range if spread else matrix.sum(axis=1, where=~np.isnan(matrix))
    by_name = layer.values.columns.argsort()
    chosen = by_name[np.argsort(-variation[by_name], kind="stable")]
    chosen = chosen[: _features_to_compare(len(lines))]
    return matrix[np.ix_(chosen, layer.values.index.get_indexer(lines))].T


def near_copies(values: FloatArray) -> list[tuple[int, int]]:
    """The pairs of rows that are near-copies, each once. `values` is lines by features."""
    scores = _z_scores(values)
    known = np.isfinite(scores)
    described = np.flatnonzero(2 * known.sum(axis=1) > known.shape[1])
    if described.size < _FEWEST_LINES or scores.shape[1] < _FEWEST_FEATURES:
        return []
    scores = scores[described]
    rank = min(_NEIGHBOUR, len(scores) // 3)
    nearest, distances = _neighbours(scores, 2 * rank)
    reference = distances[:, rank - 1]
    differing = (np.abs(scores - scores[nearest[:, rank - 1]]) > 0).sum(axis=1)
    is_telling = differing >= np.minimum(_TELLING_FEATURES, known[described].sum(axis=1))
    limit = np.where(is_telling, reference * (_nearness(distances, rank) - _ROUNDING), 0)
    lines, places = np.nonzero(distances < np.minimum(limit[:, None], limit[nearest]))
    pairs = np.sort(described[np.column_stack([lines, nearest[lines, places]])], axis=1)
    return [(int(one), int(other)) for one, other in np.unique(pairs, axis=0)]


def copies_between(ours: pd.DataFrame, theirs: pd.DataFrame) -> list[tuple[str, str]]:
    """The lines of two tables that are near-copies, by the features that both name alike."""
    shared = ours.columns.intersection(theirs.columns).sort_values()
    shared = shared[:: 1 + len(shared) // _features_to_compare(len(ours) + len(theirs))]
    tables = [table[shared] for table in (ours, theirs)]
    # One side may have been shifted or scaled.
    standardised = [(table - table.mean()) / table.std() for table in tables]
    pairs = {
        pair
        for both in (tables, standardised)
        for pair in near_copies(np.vstack([table.to_numpy(np.float64) for table in both]))
    }
    count = len(ours)
    return [(ours.index[a], theirs.index[b - count]) for a, b in sorted(pairs) if a < count <= b]


def _features_to_compare(lines: int) -> int:
    """Comparing all pairs of lines grows with their square."""
    return int(np.clip(2e9 / max(lines, 1) ** 2, 100, 2000))


def _z_scores(values: FloatArray) -> FloatArray:
    """Of the features that vary. Zeros and ones stay, or one rare mutation would outweigh all."""
    known = np.isfinite(values)
    highest = values.max(axis=0, where=known, initial=-np.inf)
    varies = highest > values.min(axis=0, where=known, initial=np.inf)
    table = np.where(known, values, np.nan)[:, varies]
    if ((table == 0) | (table == 1) | np.isnan(table)).all():
        return table
    scores: FloatArray = (table - np.nanmean(table, axis=0)) / np.nanstd(table, axis=0, ddof=1)
    return scores.clip(-_FARTHEST_Z, _FARTHEST_Z)


def _neighbours(scores: FloatArray, count: int) -> tuple[IntArray, FloatArray]:
    """Each line's nearest other lines in order, and its squared distances to them."""
    nearest, distances = [], []
    for block in _distances(scores):
        some = np.argpartition(block, count - 1, axis=1)[:, :count]
        some = np.take_along_axis(some, np.take_along_axis(block, some, 1).argsort(axis=1), 1)
        nearest.append(some)
        distances.append(np.take_along_axis(block, some, 1))
    return np.concatenate(nearest), np.concatenate(distances)


def _distances(scores: FloatArray) -> Iterator[FloatArray]:
    """Some lines by all lines: the mean squared difference over the features that both have."""
    known = np.isfinite(scores).astype(np.float64)
    filled = np.nan_to_num(scores)
    squares = filled**2
    for start in range(0, len(scores), _LINES_AT_ONCE):
        some = slice(start, start + _LINES_AT_ONCE)
        if known.all():
            lengths = squares.sum(axis=1)
            sums, shared = lengths[some, None] + lengths, scores.shape[1]
        else:
            sums, shared = squares[some] @ known.T + known[some] @ squares.T, known[some] @ known.T
        block = (sums - 2 * filled[some] @ filled.T).clip(min=0) / shared
        np.fill_diagonal(block[:, start:], np.inf)
        yield block


def _nearness(distances: FloatArray, rank: int) -> float:
    """`_NEAR`, or less where chance would bring lines that near.

    In d dimensions, twice the neighbours lie within 2^(2/d) times the squared distance, and a line
    has a neighbour within a share t of the squared distance about t^(d/2) times as often.
    """
    reference, farther = distances[:, rank - 1], distances[:, -1]
    apart = reference > 0
    if not apart.any():
        return 0.0
    two_over_dimension = np.log2(np.median(farther[apart] / reference[apart]))
    return min(_NEAR, float((_CHANCE / (rank * len(distances))) ** two_over_dimension))
