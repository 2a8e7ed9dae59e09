"""Pathway activity: its speed beside decoupler, why it is scored so, and known biology.

decoupler wants other versions of pandas, so give the Python of its own environment with `--peer`.
Times are CPU seconds on one thread. The score was chosen on CTRP, and the biology is CCLE's.
"""

import argparse
import logging
import os
import subprocess
import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.lacrosse_screens import panel_of
from theramark import Layer, Panel, add_pathways, drug_associations, read_panel

LINES, GENES, SETS = 1_000, 20_000, 2_000
HALLMARK, REACTOME = "h.all.v7.0.symbols.gmt", "ReactomePathways.gmt"
# Named before any was looked at: a drug, the sets, and the pathway that should sensitise to it.
EXPECTED = [
    ("PD-0325901", "progeny_top100.gmt", "PROGENY_MAPK"),
    ("AZD6244", "progeny_top100.gmt", "PROGENY_MAPK"),
    ("Erlotinib", "progeny_top100.gmt", "PROGENY_EGFR"),
    ("Nutlin-3", "progeny_top100.gmt", "PROGENY_p53"),
    ("PD-0325901", HALLMARK, "HALLMARK_KRAS_SIGNALING"),
    ("Nutlin-3", HALLMARK, "HALLMARK_P53_PATHWAY"),
]
PEER = """
import sys, time, decoupler, numpy, pandas
folder = sys.argv[1]
net, levels = pandas.read_csv(folder + "/net.csv"), numpy.load(folder + "/levels.npy")
levels = pandas.DataFrame(levels).rename(index=str, columns="G{}".format)
decoupler.mt.ulm(levels[:5], net[:2000])  # Compiles it.
start = time.process_time()
decoupler.mt.ulm(levels, net)
print(f"| decoupler {decoupler.__version__}, ULM | {time.process_time() - start:.1f} |")
"""


def data(name):
    return Path(os.environ["THERAMARK_TEST_DATA"]) / name


def speed(peer):
    """From a matrix in memory. Theramark's time includes reading the sets and the data checks."""
    rng, genes = np.random.default_rng(0), np.array([f"G{number}" for number in range(GENES)])
    levels = rng.normal(rng.uniform(2, 10, (GENES, 1)), 1, (GENES, LINES)).T
    sizes = rng.integers(15, 186, SETS)
    net = pd.DataFrame({"source": np.repeat([f"Set{number}" for number in range(SETS)], sizes)})
    net["target"] = np.concatenate([rng.choice(genes, size, replace=False) for size in sizes])
    net["weight"] = rng.normal(size=len(net))
    print("| Scored by | Seconds |")
    with TemporaryDirectory() as folder:
        net.to_csv(path := Path(folder) / "net.csv", index=False)
        gappy = np.where(rng.random(levels.shape[::-1]) < 0.1, np.nan, levels.T).T
        for name, matrix in {"Theramark": levels, "Theramark, 10% missing": gappy}.items():
            values = pd.DataFrame(matrix, map(str, range(LINES)), genes, copy=False)
            layer = Layer(values, "rna", "log", genes={gene: (gene,) for gene in values})
            panel, start = Panel(values[["G0"]], "sensitive", {"rna": layer}), time.process_time()
            add_pathways(panel, path, source="rna")
            print(f"| {name} | {time.process_time() - start:.1f} |", flush=True)
        if peer:
            np.save(Path(folder) / "levels.npy", np.ascontiguousarray(levels))
            threads = dict.fromkeys(("OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"), "1")
            subprocess.run([peer, "-I", "-c", PEER, folder], check=True, env=os.environ | threads)


def weighted_mean(values, weights):
    known = np.isfinite(values)
    return np.where(known, values, 0) @ weights / (known @ np.abs(weights))


def linear_model(values, weights):
    """decoupler's ULM: the t of a line's values, regressed on each set's weights."""
    known = np.isfinite(values).astype(float)
    z = (values - np.nanmean(values, 1, keepdims=True)) / np.nanstd(values, 1, keepdims=True)
    n = known.sum(axis=1, keepdims=True)
    r = (
        np.nan_to_num(z)
        @ weights
        / n
        / np.sqrt(known @ weights**2 / n - (known @ weights / n) ** 2)
    )
    return r * np.sqrt((n - 2) / (1 - r**2))


SCORES = {
    "Mean of centred values": lambda x, w, mean, sd: weighted_mean(x - mean, w),
    "Mean z-score": lambda x, w, mean, sd: weighted_mean((x - mean) / sd, w),
    "Linear model (ULM)": lambda x, w, mean, sd: linear_model(x, w),
    "Mean rank (singscore)": lambda x, w, mean, sd: weighted_mean(
        pd.DataFrame(x).rank(axis="columns", pct=True).to_numpy(), w
    ),
}


def held_out_pve(scores, response):
    """Of a kernel ridge with one fixed penalty, leaving out each line in turn."""
    z = np.nan_to_num((scores - scores.mean(axis=0)) / scores.std(axis=0))
    kernel = z @ z.T / z.shape[1]
    hat = kernel @ np.linalg.inv(kernel + 4 * np.eye(len(kernel)))
    errors = (response - hat @ response) / (1 - np.diag(hat))[:, None]
    return np.mean(1 - (errors**2).sum(axis=0) / (response**2).sum(axis=0))


def choice():
    layers = {name: data(f"panels/ctrp/{name}.csv") for name in ("rppa", "expression")}
    layers["tpm"] = data("depmap/OmicsExpressionProteinCodingGenesTPMLogp1.csv")
    panel = read_panel(
        data("panels/ctrp/response.csv"),
        higher_is="resistant",
        layers=layers,
        samples=data("depmap/Model.csv"),
        pathways={f"of {name}": (name, data("gene_sets") / REACTOME) for name in layers},
    )
    rng = np.random.default_rng(0)
    print(
        "| Layer | Score | PVE | r with 10% of values missing | Shift without 20% of genes, SDs |"
    )
    for name in layers:
        lines, sets = panel.lines_in(name), panel.layers[f"of {name}"].pathways.sets
        values, response = panel.layers[name].values.loc[lines], panel.response.loc[lines]
        response = ((response - response.mean()) / response.std()).dropna(axis=1, how="all")
        weights = pd.DataFrame({key: each.weights for key, each in sets.items()}, values.columns)
        x, w, y = values.to_numpy(), weights.fillna(0).to_numpy(), response.fillna(0).to_numpy()
        mean, sd = np.nanmean(x, axis=0), np.nanstd(x, axis=0)
        gappy, kept = np.where(rng.random(x.shape) < 0.1, np.nan, x), rng.random(len(w)) > 0.2
        for label, score in SCORES.items():
            whole = score(x, w, mean, sd)
            r = pd.DataFrame(whole).corrwith(pd.DataFrame(score(gappy, w, mean, sd))).median()
            moved = score(x[:, kept], w[kept], mean[kept], sd[kept]) - whole
            shift = np.nanmedian(np.abs(moved.mean(axis=0)) / whole.std(axis=0))
            print(f"| {name} | {label} | {held_out_pve(whole, y):.3f} | {r:.2f} | {shift:.2f} |")


def biology():
    panel = panel_of("ccle24", "sensitive", "expression")
    print("| Drug | Pathway | Measured genes | r beyond tissue | q | Rank |")
    for drug, sets, pathway in EXPECTED:
        layer = add_pathways(panel, data("gene_sets") / sets, source="expression").layers[
            "pathways"
        ]
        if pathway not in layer.values:
            print(f"| {drug} | {pathway} | {layer.pathways.left_out[pathway]} | left out | | |")
            continue
        table = drug_associations(replace(panel, layers={"own": layer}), drug).set_index("feature")
        r, q = table["effect_beyond_tissue"], table["q_beyond_tissue"]
        rank = f"{r.rank(ascending=False)[pathway]:.0f} of {len(r)}"
        genes = layer.pathways.sets[pathway].measured
        print(f"| {drug} | {pathway} | {genes} | {r[pathway]:.2f} | {q[pathway]:.1g} | {rank} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["speed", "choice", "biology"])
    parser.add_argument("--peer", help="A Python that has decoupler")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    parts = {"speed": lambda: speed(options.peer), "choice": choice, "biology": biology}
    with np.errstate(invalid="ignore"):
        for part in options.parts:
            parts[part]()


if __name__ == "__main__":
    main()
