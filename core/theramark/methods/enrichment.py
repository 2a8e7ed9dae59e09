"""Whether a list of markers holds more of a gene set than chance would give.

Fisher's exact test is held against the lists that a layer gives for responses of pure noise. Genes
that vary together enter such a list together, as they do a real one.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.significance import benjamini_hochberg

# The cell lines are mixed into this many, which keeps correlations to within about 0.06.
_MIXTURES = 256
_FEWEST_LISTS, _MOST_LISTS = 1000, 4000
# Between those, as many lists as keep features times lists, and length times lists, within these.
_MOST_SCORES, _MOST_LISTED = 30_000_000, 2_000_000
_FEATURES_AT_ONCE, _SCORES_AT_ONCE = 2048, 4_000_000

SMALLEST_SET = 3
_LISTS_AT_ONCE = 250


@dataclass(frozen=True, eq=False)
class ChanceLists:
    """Each of `lists` is one way of choosing markers: lists by their positions in `units`."""

    units: "pd.Index[str]"
    lists: list[IntArray]


def chance_lists(
    values: pd.DataFrame, tissues: "pd.Series[str]", unit_of: Mapping[str, str], length: int
) -> ChanceLists:
    """Lists of the `length` units whose features follow a random response most closely.

    `tissues` names the lines to use, and `unit_of` the features. A pasted list does not say how it
    was chosen, so there are four ways: in one direction or in both, and beyond tissue or not.
    """
    rng = np.random.default_rng(0)
    by_unit = pd.Series(unit_of).sort_index().sort_values(kind="stable")
    codes, units = pd.factorize(by_unit)
    first = np.flatnonzero(np.diff(codes, prepend=-1))
    affordable = min(_MOST_SCORES // len(by_unit), _MOST_LISTED // length)
    count = int(np.clip(affordable, _FEWEST_LISTS, _MOST_LISTS))
    responses = rng.standard_normal((count, _MIXTURES), np.float32)
    batches = np.array_split(responses, 1 + count * len(by_unit) // _SCORES_AT_ONCE)
    groupings = [pd.Series("", tissues.index), *([tissues] if tissues.nunique() > 1 else [])]
    lists = []
    for groups in groupings:
        features = _mixed(values, by_unit.index, groups, rng)
        tops = [
            [_top(scores, first, length), _top(np.abs(scores), first, length)]
            for scores in (batch @ features.T for batch in batches)
        ]
        lists += [np.vstack(way) for way in zip(*tops, strict=True)]
    return ChanceLists(units, lists)


def _mixed(
    values: pd.DataFrame, names: "pd.Index[str]", groups: "pd.Series[str]", rng: np.random.Generator
) -> SingleArray:
    """Features by mixtures of lines, centred within `groups`. Each row has length 1."""
    matrix, lines = values.to_numpy(np.float64).T, values.index.get_indexer(groups.index)
    member = pd.get_dummies(groups).to_numpy(np.float32)
    mixing = rng.standard_normal((len(lines), _MIXTURES), np.float32)
    at = values.columns.get_indexer(names)
    mixed = np.empty((len(at), _MIXTURES), np.float32)
    # In blocks, so that a mapped layer is never copied whole.
    for start in range(0, len(at), _FEATURES_AT_ONCE):
        rows = slice(start, start + _FEATURES_AT_ONCE)
        block = matrix[at[rows]].take(lines, axis=1).astype(np.float32)
        known = np.isfinite(block)
        block[~known] = 0
        size = np.abs(block).max(axis=1, keepdims=True)
        block /= np.where(size > 0, size, 1)
        means = (block @ member) / np.maximum(known.astype(np.float32) @ member, 1)
        mixed[rows] = ((block - means @ member.T) * known) @ mixing
    # A feature that does not vary goes with no other.
    flat = np.abs(mixed).max(axis=1) < 1e-4
    mixed[flat] = rng.standard_normal((flat.sum(), _MIXTURES), np.float32)
    mixed /= np.linalg.norm(mixed, axis=1, keepdims=True)
    return mixed


def _top(scores: SingleArray, first: IntArray, length: int) -> IntArray:
    """Each row's best units. A unit's features lie side by side, beginning at its `first`."""
    if first.size < scores.shape[1]:
        scores = np.maximum.reduceat(scores, first, axis=1)
    best = np.argpartition(scores, -length, axis=1)[:, -length:]
    return best.astype(np.min_scalar_type(first.size))


def gene_units(measured_together: Iterable[Collection[str]]) -> dict[str, str]:
    """The name under which each gene counts, given each feature's genes.

    One antibody against AKT1, AKT2 and AKT3 is one observation. Counted as three, it would make
    every set that holds them look enriched, so genes that share a feature count as one.
    """
    families: dict[str, frozenset[str]] = {}
    for genes in measured_together:
        family = frozenset(genes).union(*(families.get(gene, ()) for gene in genes))
        families.update(dict.fromkeys(family, family))
    return {gene: "/".join(sorted(family)) for gene, family in families.items()}


def set_enrichment(
    markers: Collection[str],
    units: Mapping[str, str],
    gene_sets: pd.DataFrame,
    chance: ChanceLists,
) -> pd.DataFrame:
    """One row per set with enough measured genes, smallest p first. q is over those sets.

    `units` maps each measured gene, case-folded, to its unit; `markers` are distinct units, and
    `chance` has lists of as many. p is the largest that any way of choosing markers gives.
    """
    unit = pd.array([units.get(gene.casefold()) for gene in gene_sets["gene"].tolist()], "string")
    members = gene_sets[["gene_set"]].assign(unit=unit).dropna().drop_duplicates()
    members = members[members.groupby("gene_set")["unit"].transform("size") >= SMALLEST_SET]
    columns, names = pd.factorize(members["gene_set"], sort=True)
    rows = chance.units.get_indexer(pd.Index(members["unit"]))
    shape = (len(chance.units), len(names))
    membership = sparse.csr_array((np.ones(len(rows), np.int32), (rows, columns)), shape)
    found: dict[str, list[str]] = {name: [] for name in names}
    for name, hit in members[members["unit"].isin(markers)].itertuples(index=False):
        found[name].append(hit)
    overlap = np.array([len(hits) for hits in found.values()], np.int64)
    test = _OverlapTest(membership, len(markers), chance.lists)
    expected = test.sizes * len(markers) / len(chance.units)
    p_values = test.p_values(overlap)
    table = {
        "gene_set": names,
        "overlap": overlap,
        "measured": test.sizes,
        "expected": expected,
        "fold": overlap / expected,
        "p_value": p_values,
        "q_value": benjamini_hochberg(p_values),
        "p_if_independent": test.fisher(overlap),
        "genes": [", ".join(sorted(hits)) for hits in found.values()],
    }
    order = ["p_value", "p_if_independent", "gene_set"]
    return pd.DataFrame(table).sort_values(order, ignore_index=True)


class _OverlapTest:
    """How rare an overlap is between each set (a column of `membership`) and a list of `length`.

    Each of `chance` is lists by their units. Every possible overlap of every set has one cell in
    the flat arrays here, and a set's cells begin at its `_start`.
    """

    def __init__(
        self, membership: sparse.csr_array, length: int, chance: Sequence[IntArray]
    ) -> None:
        self._membership, self._length = membership, length
        self.sizes = np.asarray(membership.sum(axis=0), np.int64)
        widths = np.minimum(self.sizes, length) + 1
        self._start = np.cumsum(widths) - widths
        self._set = np.repeat(np.arange(widths.size), widths)
        self._fisher = np.full(self._set.size, np.nan)
        self._counts = [(self._count(lists), len(lists)) for lists in chance]

    def fisher(self, overlap: IntArray) -> FloatArray:
        """One-sided p-values, if every gene is as likely to be listed whatever others are."""
        return self._fisher_at(self._start + overlap)

    def p_values(self, overlap: IntArray) -> FloatArray:
        cells = self._start + overlap
        return np.asarray(np.max([self._against(cells, *each) for each in self._counts], axis=0))

    def _against(self, cells: IntArray, counts: IntArray, lists: int) -> FloatArray:
        """Fisher's p, or the share of chance lists that overlap the set as much, if that is more.

        Past the largest overlap that chance gave, only Fisher's p is left, and it may be far too
        small. So each chance list is judged the same way against the others, and p is at least
        the share of their results, over all sets, that are as good. That keeps q true.
        """
        beyond = np.cumsum(counts[::-1])[::-1]
        as_much = beyond - lists * (self.sizes.size - 1 - self._set)
        own = np.maximum(self._fisher_at(cells), as_much[cells] / lists)
        reached = np.flatnonzero(counts)
        theirs = np.maximum(self._fisher_at(reached), (as_much[reached] - 1) / lists)
        order = np.argsort(theirs)
        running = np.append(0, np.cumsum(counts[reached][order]))
        as_good = running[np.searchsorted(theirs[order], own, side="right")]
        return np.asarray(np.maximum(own, (1 + as_good) / (1 + running[-1])))

    def _count(self, lists: IntArray) -> IntArray:
        """How many of the lists fall in each cell."""
        counts = np.zeros(self._set.size, np.int64)
        for start in range(0, len(lists), _LISTS_AT_ONCE):
            some = lists[start : start + _LISTS_AT_ONCE]
            ends = np.arange(len(some) + 1) * self._length
            shape = (len(some), self._membership.shape[0])
            listed = sparse.csr_array((np.ones(some.size, np.int32), some.ravel(), ends), shape)
            cells = self._start + (listed @ self._membership).toarray()
            counts += np.bincount(cells.ravel(), minlength=counts.size)
        return counts

    def _fisher_at(self, cells: IntArray) -> FloatArray:
        # Slow to import, and no other page needs it.
        from scipy.stats import hypergeom

        new = cells[np.isnan(self._fisher[cells])]
        if new.size:
            # Sets of one size share their tail, which is slow to work out.
            sets = self._set[new]
            cases = np.column_stack([new - self._start[sets], self.sizes[sets]])
            (overlap, size), back = (
                part.T for part in np.unique(cases, axis=0, return_inverse=True)
            )
            genes = self._membership.shape[0]
            self._fisher[new] = hypergeom.sf(overlap - 1, genes, size, self._length)[back]
        return self._fisher[cells]
