"""Over-representation of markers in gene sets, by Fisher's exact test."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from theramark.methods.significance import benjamini_hochberg

SMALLEST_SET = 3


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


def fisher_enrichment(
    markers: Collection[str], units: Mapping[str, str], gene_sets: pd.DataFrame
) -> pd.DataFrame:
    """One row per set with enough measured genes, smallest p first. q is over those sets.

    `units` maps each measured gene, case-folded, to its unit; `markers` are distinct units.
    """
    # Slow to import, and no other page needs it.
    from scipy.stats import hypergeom

    unit = pd.array([units.get(gene.casefold()) for gene in gene_sets["gene"].tolist()], "string")
    members = gene_sets[["gene_set"]].assign(unit=unit).dropna().drop_duplicates()
    sizes = members.groupby("gene_set").size()
    sizes = sizes[sizes >= SMALLEST_SET]
    found: dict[str, list[str]] = {name: [] for name in sizes.index}
    for name, hit in members[members["unit"].isin(markers)].itertuples(index=False):
        if name in found:
            found[name].append(hit)
    overlap = pd.Series([len(hits) for hits in found.values()], sizes.index, "int64")
    measured = len(set(units.values()))
    expected = sizes * len(markers) / measured
    p_values = hypergeom.sf(overlap.to_numpy() - 1, measured, sizes.to_numpy(), len(markers))
    columns = {
        "overlap": overlap,
        "measured": sizes,
        "expected": expected,
        "fold": overlap / expected,
        "p_value": p_values,
        "q_value": benjamini_hochberg(np.asarray(p_values)),
        "genes": [", ".join(sorted(hits)) for hits in found.values()],
    }
    table = pd.DataFrame(columns).reset_index()
    return table.sort_values(["p_value", "gene_set"], ignore_index=True)
