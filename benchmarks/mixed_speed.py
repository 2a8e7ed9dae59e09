"""The whole default `predict` run, test and markers included, beside two peers.

One peer is the script that users write, on a simulated screen. The other is release 0.2.0's
default run on CCLE, which is read from this repository's history and THERAMARK_TEST_DATA. Each
runs in a process of its own, after its kernels are compiled.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import theramark
from theramark.panel import Layer, Panel

RELEASE = "5058de5"
FOLDS, SCREENED = 10, 300


def simulated_screen(lines, features, drugs, mutations=0, seed=0):
    """Tissues and shared programmes drive features and drugs. Half of the drugs have a marker."""
    rng = np.random.default_rng(seed)
    tissues = rng.choice(25, lines, p=rng.dirichlet(np.full(25, 2)))
    programmes = rng.normal(size=(60, lines)) + 0.7 * rng.normal(size=(60, 25))[:, tissues]
    programmes /= np.sqrt(np.arange(2, 62))[:, None]
    values = rng.normal(size=(features, lines))
    for block in np.array_split(values, 1 + features // 1000):
        block += 0.5 * rng.normal(size=(len(block), 60)) @ programmes
    responses = rng.normal(size=(drugs, lines)) + 0.3 * rng.normal(size=(drugs, 25))[:, tissues]
    responses += 0.25 * rng.normal(size=(drugs, 60)) @ programmes
    responses[::2] += 0.3 * values[rng.choice(features, len(responses[::2]))]
    responses[rng.random(responses.shape) < rng.uniform(0.02, 0.3, (drugs, 1))] = np.nan
    index = pd.Index([f"L{line:04}" for line in range(lines)])
    names = [f"G{feature}" for feature in range(features)]
    layers = {"rna": Layer(pd.DataFrame(values.T, index, names, copy=False), "rna")}
    if mutations:
        calls = rng.random((lines, mutations)) < rng.beta(1, 20, mutations)
        frame = pd.DataFrame(calls.astype(float), index).add_prefix("G")
        layers["mutations"] = Layer(frame, "mutation", "binary")
    samples = pd.DataFrame({"tissue": tissues.astype(str), "fold": np.arange(lines) % FOLDS}, index)
    response = pd.DataFrame(responses.T, index).add_prefix("D")
    return Panel(response, "sensitive", layers, samples, simulated=True)


def ccle():
    folder = Path(os.environ["THERAMARK_TEST_DATA"], "panels", "ccle24")

    def read(name):
        return pd.read_csv(folder / f"{name}.csv", index_col=0)

    layers = {
        "rppa": Layer(read("rppa"), "protein"),
        "mutations": Layer(read("mutations").astype(float), "mutation", "binary"),
    }
    return Panel(read("response"), "sensitive", layers, read("samples"))


def screened_elastic_net(panel, drugs):
    """Its held-out PVE, from the best-correlated features of each fold and tissue."""
    from sklearn.linear_model import ElasticNetCV

    values = np.hstack([layer.values.to_numpy() for layer in panel.layers.values()])
    tissues, folds = pd.get_dummies(panel.tissues).to_numpy(float), panel.samples["fold"].to_numpy()
    errors = totals = 0
    for drug in drugs:
        response = panel.response[drug].to_numpy()
        for fold in range(FOLDS):
            train, test = (np.isfinite(response) & side for side in (folds != fold, folds == fold))
            y, x = (response - response[train].mean()) / response[train].std(ddof=1), values[train]
            centre, scale = x.mean(axis=0), x.std(axis=0).clip(1e-9)
            best = np.argsort(-np.abs(y[train] @ x / scale))[:SCREENED]
            chosen = np.hstack([(values[:, best] - centre[best]) / scale[best], tissues])
            predicted = ElasticNetCV().fit(chosen[train], y[train]).predict(chosen[test])
            errors += ((y[test] - predicted) ** 2).sum()
            totals += (y[test] ** 2).sum()
    return 1 - errors / totals


def measure(name, options):
    """Runs in the child."""
    panel = ccle() if name == "ccle" else simulated_screen(*options.shape)
    sample = list(panel.response)[:: max(panel.response.shape[1] // options.peer_drugs, 1) | 1]
    if name == "peer":
        warnings.simplefilter("ignore")
    else:
        theramark.predict(panel.only(panel.response.index[:200]), drugs=sample[:1], progress=False)
    cpu, wall, found = time.process_time(), time.perf_counter(), {"scale": 1}
    if name == "peer":
        found = {"pve": screened_elastic_net(panel, sample)}
        found["scale"] = panel.response.shape[1] / len(sample)
    elif name == "ccle":
        theramark.predict(panel, progress=False)
    else:
        scores = theramark.predict(panel, fold_column="fold", progress=False)["scores"]
        rows = scores[scores["drug"].isin(sample) & (scores["layer"] == scores["layer"].min())]
        found["pve"] = np.average(rows["pve"], weights=rows["n"])
    found["cpu"], found["wall"] = time.process_time() - cpu, time.perf_counter() - wall
    print(json.dumps(found | {"mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}))


def in_child(name, **environment):
    command = [sys.executable, __file__, *sys.argv[1:], "--child", name]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **environment}
    return json.loads(subprocess.check_output(command, env=environment))


def released_on_ccle():
    with TemporaryDirectory() as folder:
        root = Path(__file__).parents[1]
        archive = subprocess.check_output(["git", "archive", RELEASE, "core"], cwd=root)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        return in_child("ccle", PYTHONPATH=str(Path(folder, "core")))


def row(title, ours, peer):
    theirs = peer["cpu"] * peer["scale"]
    scores = f"{ours['pve']:.3f} against {peer['pve']:.3f}" if "pve" in ours else ""
    print(
        f"| {title} | {theirs:,.0f} s | {ours['cpu']:.1f} s | {theirs / ours['cpu']:.0f} "
        f"| {ours['wall']:.1f} s | {ours['mb']:,.0f} MB | {scores} |",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", default=["screen", "ccle"])
    parser.add_argument(
        "--shape",
        nargs="+",
        type=int,
        default=[900, 20_000, 286],
        help="lines, features and drugs, and perhaps mutations",
    )
    parser.add_argument("--peer-drugs", type=int, default=12, help="its time is scaled from these")
    parser.add_argument("--child", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.child:
        return measure(options.child, options)
    print("| Run | Peer | Theramark | Ratio | On two cores | Memory | PVE |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    if "screen" in options.parts:
        row(" × ".join(f"{n:,}" for n in options.shape), in_child("screen"), in_child("peer"))
    if "ccle" in options.parts:
        row("CCLE", in_child("ccle"), released_on_ccle())
    return None


if __name__ == "__main__":
    main()
