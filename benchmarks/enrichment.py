"""How often the markers of pure noise are called enriched, on a layer's real correlations.

Each list is the genes that follow a random response most closely. With no true enrichment, a false
discovery rate of 5% allows a finding for 5% of lists. For power, a third of a random list is
exchanged for members of one set.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from theramark import enrich, read_panel
from theramark.methods.significance import benjamini_hochberg, passes
from theramark.readers.read import read_source
from theramark.readers.source import Source


def findings(table):
    """The sets that pass by Fisher's p alone, and by Theramark's."""
    by_fisher = benjamini_hochberg(table["p_if_independent"].to_numpy())
    return [set(table["gene_set"][passes(q)]) for q in (by_fisher, table["q_value"])]


def measure(panel, name, sets, length, trials):
    rng, layer = np.random.default_rng(0), panel.layers[name]
    values = layer.values.loc[panel.lines_in(name), list(layer.genes)]
    scores = ((values - values.mean()) / values.std()).fillna(0).T
    genes = sorted({gene for listed in layer.genes.values() for gene in listed})
    members = sets[sets["gene"].isin(genes)]
    large = members.groupby("gene_set")["gene"].agg(list).loc[lambda s: s.map(len) >= length // 3]
    false, true = [], []
    for _ in range(trials):
        top = (scores @ rng.exponential(size=len(values))).sort_values(ascending=False).index
        noise = pd.unique(np.array([layer.genes[feature][0] for feature in top]))[:length]
        false.append([bool(found) for found in findings(enrich(panel, name, noise, members))])
        planted = rng.choice(large.index)
        own = rng.choice(large[planted], length // 3, replace=False)
        markers = pd.unique(np.append(own, rng.permutation(genes)))[:length]
        true.append([planted in found for found in findings(enrich(panel, name, markers, members))])
    return np.mean(false, axis=0), np.mean(true, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("panel", type=Path, help="A folder with response.csv, samples.csv, layers")
    parser.add_argument("gene_sets", type=Path)
    parser.add_argument("--layer", default="expression")
    parser.add_argument("--lengths", type=int, nargs="+", default=[30, 100])
    parser.add_argument("--trials", type=int, default=200)
    options = parser.parse_args()
    panel = read_panel(
        options.panel / "response.csv",
        higher_is="sensitive",
        layers={options.layer: options.panel / f"{options.layer}.csv"},
        samples=options.panel / "samples.csv",
    )
    sets = read_source(Source("gene_sets", options.gene_sets, options.gene_sets.name)).table
    print("| Genes listed | False, Fisher | False, Theramark | Found, Fisher | Found, Theramark |")
    for length in options.lengths:
        rates = np.concatenate(measure(panel, options.layer, sets, length, options.trials))
        print(f"| {length} | {' | '.join(f'{rate:.1%}' for rate in rates)} |", flush=True)


if __name__ == "__main__":
    main()
