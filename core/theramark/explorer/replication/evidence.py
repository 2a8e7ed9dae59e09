"""A pair's test in each screen, and those tests pooled."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.explorer.context import Named
from theramark.explorer.lookup import Feature
from theramark.explorer.replication.families import families_of, usual_ids
from theramark.explorer.replication.matching import Match, matches, own_match, same_drugs
from theramark.methods.association.pair import Pair
from theramark.methods.association.statistics import FEWEST_LINES, Method, in_words
from theramark.methods.pooling import error_covariance, pooled
from theramark.methods.significance import passes
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.screens.same_compound import COPY_CORRELATION

HERE = Named("This panel", "")
ALL, SAME, NEW = "All screens", "Other screens, same lines", "Other screens, new lines"
_Z_95 = special.ndtri(0.975)
# Fisher's z of a perfect correlation is infinite.
_HIGHEST_R = 0.999


class Question(NamedTuple):
    drug: str
    feature: Feature
    method: Method
    beyond_tissue: bool


class Estimate(NamedTuple):
    n: int
    effect: float
    low: float
    high: float
    p: float


class Pool(NamedTuple):
    """`n` counts a line once, however many of the `screens` have it."""

    screens: int
    n: int
    effect: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Tested:
    """The pair in one screen. If it has no `estimate`, the `obstacle` says why."""

    screen: Named
    panel: Panel
    match: Match
    pair: Pair
    within_tissues: bool
    estimate: Estimate
    obstacle: str

    @classmethod
    def of(cls, screen: Named, panel: Panel, match: Match, question: Question) -> "Tested":
        pair = Pair.of(match.part, match.drug, match.layer, match.feature, question.method)
        stages = pair.on_subsets(np.ones((1, len(pair.counted)), bool), pair.test)
        within = question.beyond_tissue and bool((pair.counted["tissue"] != UNKNOWN_TISSUE).any())
        within = within and not np.isnan(stages[1]["p_value"].item())
        (estimate,) = _estimates(stages[within])
        obstacle = str(in_words(stages[0]["left_out"][0])[0]) if np.isnan(estimate.p) else ""
        return cls(screen, panel, match, pair, within, estimate, obstacle)


@dataclass(frozen=True, eq=False)
class Evidence:
    """`screens` has a row for each of the `tests`, our own first.

    The `confirming` screens are those others that have a share in any of the `pools`.
    """

    tests: Sequence[Tested]
    untested: Sequence[Tested]
    screens: pd.DataFrame
    pools: Mapping[str, Pool]
    confirming: Sequence[Named]

    @property
    def pooled(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.pools.values()), pd.Index(list(self.pools), name="pool"))

    @property
    def left_out(self) -> pd.DataFrame:
        """A row for each of the `untested`."""
        rows = [(t.screen.name, t.match.drug, t.estimate.n, t.obstacle) for t in self.untested]
        return pd.DataFrame(rows, columns=["panel", "drug", "n", "reason"])


class _Share(NamedTuple):
    """What some lines of one screen add to a pool."""

    screen: Named
    estimate: Estimate
    families: IntArray
    influences: FloatArray


def evidence_of(
    panel: Panel, question: Question, others: Sequence[tuple[Named, Panel]]
) -> Evidence:
    here = Tested.of(HERE, panel, own_match(panel, question.drug, question.feature), question)
    found = list(_elsewhere(panel, question, others))
    tests = [here, *sorted((t for t in found if not t.obstacle), key=lambda t: -t.estimate.n)]
    by_line = families_of([test.panel for test in tests])
    families = [
        np.asarray(f[t.pair.counted.index], np.int64) for t, f in zip(tests, by_line, strict=True)
    ]
    rows = []
    shares: dict[str, list[_Share]] = {ALL: [], SAME: [], NEW: []}
    for test, own, (kept, remark) in zip(tests, families, _poolable(tests, families), strict=True):
        seen = np.isin(own, families[0])
        subsets = {ALL: kept} if test is here else {ALL: kept, SAME: kept & seen, NEW: kept & ~seen}
        for name, share in _shares(test, own, subsets):
            shares[name].append(share)
        is_known = test is not here and usual_ids(test.panel) & usual_ids(panel)
        rows.append(_row(test, question, seen.sum() if is_known else np.nan, remark))
    pools = {name: _pool(some) for name, some in shares.items() if some}
    confirming = list(dict.fromkeys(share.screen for share in shares[SAME] + shares[NEW]))
    return Evidence(tests, [t for t in found if t.obstacle], pd.DataFrame(rows), pools, confirming)


def _elsewhere(
    panel: Panel, question: Question, others: Sequence[tuple[Named, Panel]]
) -> Iterator[Tested]:
    """One test of each drug that is ours: the first that can be made, or else the last tried."""
    for screen, other in others:
        for drug in same_drugs(panel, other)[question.drug]:
            for match in matches(panel, question.feature, other, drug):
                if not (test := Tested.of(screen, other, match, question)).obstacle:
                    break
            yield test


def _poolable(
    tests: Sequence[Tested], families: Sequence[IntArray]
) -> Iterator[tuple[BoolArray, str]]:
    """Each test's lines that may be pooled, and why any may not. A response counts only once."""
    responses = [
        test.pair.counted["observed"].groupby(own).first()
        for test, own in zip(tests, families, strict=True)
    ]
    agreement = pd.concat(responses, axis="columns").corr("spearman", FEWEST_LINES).to_numpy()
    earlier: list[int] = []
    for place, (test, own) in enumerate(zip(tests, families, strict=True)):
        kept, ids = np.ones(len(own), bool), usual_ids(test.panel)
        if unlike := [tests[e] for e in earlier if not ids & usual_ids(tests[e].panel)]:
            unknown = f"its lines have other kinds of id than in {_in_text(unlike[0].screen)}"
            yield ~kept, f"Not pooled: {unknown}. Add a cell-line table that has both."
            continue
        copied = [e for e in earlier if abs(agreement[place, e]) >= COPY_CORRELATION]
        for source in copied:
            kept &= ~np.isin(own, families[source])
        earlier.append(place)
        source_name = _in_text(tests[copied[0]].screen) if copied else ""
        yield kept, source_name and f"Repeats responses of {source_name}."


def _in_text(screen: Named) -> str:
    return "this panel" if screen is HERE else screen.name


def _estimates(stage: dict[str, FloatArray]) -> list[Estimate]:
    rows = np.hstack([stage[name] for name in ("n", "effect", "low", "high", "p_value")])
    return [Estimate(int(n), *rest) for n, *rest in rows.tolist()]


def _shares(
    test: Tested, families: IntArray, subsets: dict[str, BoolArray]
) -> Iterator[tuple[str, _Share]]:
    pair, within = test.pair, test.within_tissues
    estimates = _estimates(pair.on_subsets(np.array(list(subsets.values())), pair.test)[within])
    for (name, lines), estimate in zip(subsets.items(), estimates, strict=True):
        if not np.isnan(estimate.p):
            influences = pair.influences(lines, within_tissues=within)
            yield name, _Share(test.screen, estimate, families[lines], influences)


def _pool(shares: Sequence[_Share]) -> Pool:
    families = np.unique(np.concatenate([share.families for share in shares]))
    influences = np.zeros((len(shares), len(families)))
    for row, share in zip(influences, shares, strict=True):
        np.add.at(row, families.searchsorted(share.families), share.influences)
    effects, errors = np.array([_as_fishers_z(share.estimate) for share in shares]).T
    effect, low, high = np.tanh(pooled(effects, error_covariance(influences, errors))).tolist()
    # Doubtful namesakes are one family, but two lines of the screen that has both.
    lines = max(len(families), *(share.estimate.n for share in shares))
    return Pool(len({share.screen for share in shares}), lines, effect, low, high)


def _as_fishers_z(estimate: Estimate) -> tuple[float, float]:
    """With its standard error, from the interval, which allows for tissues and unequal groups."""
    n, r, low, high, p = estimate
    z, lowest, highest = np.arctanh(np.clip([r, low, high], -_HIGHEST_R, _HIGHEST_R))
    # Welch's interval is even about r, and so not about z. The side that faces zero decides.
    error = max((z - lowest if r > 0 else highest - z) / _Z_95, 1 / np.sqrt(n - 3))
    if low * high > 0 and not passes(p):
        # Shuffling does not bear the interval out.
        error = max(error, abs(z) / max(-special.ndtri(p / 2), 1e-3))
    return z, error


def _row(test: Tested, question: Question, shared: float, remark: str) -> dict[str, Any]:
    match = test.match
    is_raw = question.beyond_tissue and not test.within_tissues
    remarks = {
        remark: bool(remark),
        "This panel's feature values.": match.borrowed,
        "Not beyond tissue.": is_raw,
    }
    return {
        "panel": test.screen.name,
        "drug": match.drug,
        "feature": match.feature,
        "layer": match.layer,
        **test.estimate._asdict(),
        "shared": shared,
        "adjusted": test.within_tissues,
        "borrowed": match.borrowed,
        "wholly_pooled": not remark,
        "remark": " ".join(text for text, applies in remarks.items() if applies),
    }
