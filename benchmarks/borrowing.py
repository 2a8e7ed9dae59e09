"""What a reference screen adds to predictions from few lines, and what it costs.

Each of CCLE's drugs is learned from some lines and scored on the rest, with CTRP as the reference.
The defaults were chosen on CTRP's own drugs and on PRISM's. THERAMARK_TEST_DATA names the folder
of public data.
"""

import argparse
import time
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.lacrosse_screens import panel_of
from theramark import Layer, Panel, apply, predict

QUICK = {"folds": 5, "repeats": 1, "progress": False, "jobs": 1}


def without_lines(reference, lines):
    layers = {
        name: replace(layer, values=layer.values.drop(lines, errors="ignore"))
        for name, layer in reference.layers.items()
    }
    return replace(reference.only(reference.response.index.difference(lines)), layers=layers)


def scored(panel, trained, rows):
    """PVE over all drugs, each standardised by its training lines, and the intervals' coverage."""
    known = panel.response.loc[trained]
    rows = rows.join(panel.response.stack().rename("observed"), on=["cell_line", "drug"])
    rows = rows[rows["observed"].notna()]
    mean, sd = rows["drug"].map(known.mean()), rows["drug"].map(known.std())
    errors, totals = (((rows["observed"] - guess) / sd) ** 2 for guess in (rows["predicted"], mean))
    covered = rows["observed"].between(rows["low"], rows["high"]).mean()
    return {"pve": 1 - errors.sum() / totals.sum(), "covered": covered}


def one_draw(panel, reference, size, rng):
    """The lines outside are a third of the rest, which are taken out of the reference."""
    lines = rng.permutation(panel.response.index)
    trained, rest = pd.Index(lines[:size]), pd.Index(lines[size:])
    inside, outside = rest.intersection(reference.response.index), rest[::3]
    own = panel.only(trained)
    model = predict(own, **QUICK).stored_model()
    untested = replace(panel, response=panel.response.loc[rest] * np.nan)
    alone = apply(untested, stored_model=model, progress=False)["predictions"]
    shuffled = reference.response.set_axis(rng.permutation(reference.response.index))
    cases = {
        "in the reference": (reference, inside),
        "outside it": (without_lines(reference, outside), outside),
        "outside it, as are the training lines": (
            without_lines(reference, outside.union(trained)),
            outside,
        ),
        "in a reference of shuffled lines": (replace(reference, response=shuffled), inside),
    }
    for name, (given, tested) in cases.items():
        borrowed = predict(own, reference=given, **QUICK)["untested"]
        ours, theirs = (
            scored(panel, trained, rows[rows["cell_line"].isin(tested)])
            for rows in (borrowed, alone)
        )
        yield {"trained": size, "lines": name, "without": theirs["pve"], **ours}


def accuracy(options):
    panel, reference = (
        panel_of("ccle24", "sensitive", "rppa"),
        panel_of("ctrp", "resistant", "rppa"),
    )
    rows = []
    for size in options.lines:
        rng = np.random.default_rng(0)
        for _ in range(options.draws):
            rows += one_draw(panel, reference, size, rng)
    return pd.DataFrame(rows).groupby(["trained", "lines"], sort=False).mean()


def speed(options):
    """One drug on 60 lines, with a simulated reference of PRISM's size and DepMap's expression."""
    rng = np.random.default_rng(0)
    lines = pd.Index([f"SIM{line:04}" for line in range(1600)])
    causes = rng.normal(size=(len(lines), 20))

    def frame(rows, columns, prefix):
        values = causes[:rows] @ rng.normal(size=(20, columns)) / 5
        values += rng.normal(size=values.shape)
        return pd.DataFrame(np.asfortranarray(values), lines[:rows]).add_prefix(prefix)

    rna = Layer(frame(1600, 19_000, "G"), "rna")
    reference = Panel(frame(900, 6800, "reference "), "sensitive", {"rna": rna}, simulated=True)
    own = Panel(frame(60, 1, "new "), "sensitive", simulated=True)
    with_rna = replace(own, layers={"rna": replace(rna, values=rna.values[:60])})
    runs = {
        "expression alone": (with_rna, None),
        "the reference alone": (own, reference),
        "both": (with_rna, reference),
    }
    predict(with_rna, **QUICK)
    seconds = {}
    for name, (panel, given) in runs.items():
        start = time.process_time()
        predict(panel, reference=given, progress=False)
        seconds[name] = time.process_time() - start
    return pd.Series(seconds, name="CPU seconds").to_frame()


def main():
    parts = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--lines", nargs="+", type=int, default=[60, 15])
    parser.add_argument("--draws", type=int, default=10)
    options = parser.parse_args()
    for name in options.parts:
        print(f"\n{name}\n{parts[name](options).round(3).to_string()}", flush=True)


if __name__ == "__main__":
    main()
