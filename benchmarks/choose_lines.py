"""What chosen lines gain over random ones on CTRP, and how long choosing takes.

The choice reads the drugs at even places in sorted order, and is judged on those at odd places. A
lab has a random 40% of the lines. The other lines are those to predict, and they alone say which
feature is a drug's marker. With `tuning` on the command line, the even drugs are split in the same
way, and the odd ones are not read. Name `spanning`, `markers` or `speed` to run that part alone.
"""

import sys
import time
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.lacrosse_screens import panel_of
from theramark import Layer, Panel, choose_lines
from theramark.analyses.choose_lines.choosing import scores_of, screen_kernel, to_span, to_test
from theramark.analyses.choose_lines.parameters import ChooseLinesParameters
from theramark.analyses.choose_lines.pool import Pool
from theramark.analyses.choose_lines.power import slopes_of
from theramark.methods.association.scan import scan
from theramark.methods.line_choice.contrast import is_binary, within_tissues
from theramark.methods.line_choice.power import Trial, p_values, simulated_power
from theramark.methods.screening import screened

LABS, SHARE_IN_LAB, RANDOM_SETS = 10, 0.4, 4
COUNTS, MARKER_COUNT = (12, 30, 60), 30
# A drug that many lines lack would favour the lines that happen to have it.
MOST_MISSING = 0.12
# Each marker with the drugs to which it is known to mark sensitivity. Model-compiled.
KNOWN = {
    ("mutations", "BRAF_V600E"): ["PLX-4032", "PLX-4720", "dabrafenib", "GDC-0879", "selumetinib"],
    ("rppa", "HER2_pY1248"): ["lapatinib", "neratinib", "afatinib", "canertinib"],
    ("rppa", "Bcl-2"): ["ABT-199", "ABT-737", "navitoclax"],
    ("expression", "MDM2"): ["nutlin-3", "serdemetan", "HLI 373"],
}


@cache
def screens():
    """The reference, and a panel of the held-out drugs."""
    whole = screened(panel_of("ctrp", "resistant", "rppa", "mutations", "expression"))
    response = whole.response.iloc[:, ::2] if "tuning" in sys.argv else whole.response
    held = response.iloc[:, 1::2]
    held = held.loc[:, held.isna().mean() <= MOST_MISSING]
    return replace(whole, response=response.iloc[:, ::2]), replace(whole, response=held)


def labs():
    lines = screens()[0].response.index
    for seed in range(LABS):
        rng = np.random.default_rng(seed)
        yield rng.random(len(lines)) < SHARE_IN_LAB, rng


def mean_and_error(values):
    return f"{np.mean(values):+.3f} ± {np.std(values, ddof=1) / np.sqrt(len(values)):.3f}"


def explained(kernel, screened_lines, others):
    """The mean PVE of the held-out drugs, by a Gaussian process on the reference's responses."""
    scores, kernel = [], kernel + 10
    for response in screens()[1].response.to_numpy().T:
        lines = [line for line in screened_lines if not np.isnan(response[line])]
        mean, gram = response[lines].mean(), kernel[np.ix_(lines, lines)] + np.eye(len(lines)) / 2
        weights = np.linalg.solve(gram, response[lines] - mean)
        errors = response[others] - mean - weights @ kernel[lines][:, others]
        scores.append(1 - np.nanmean(errors**2) / np.nanvar(response[others]))
    return np.mean(scores)


def spanning():
    reference, defaults = screens()[0], ChooseLinesParameters()
    sources = {
        "responses": reference,
        "layers alone": replace(reference, response=reference.response.iloc[:, :0]),
    }
    kernels = {name: screen_kernel(panel, defaults) for name, panel in sources.items()}
    rows = []
    for has, rng in labs():
        parameters = ChooseLinesParameters(available=reference.response.index[has])
        for count in COUNTS:
            sets = [rng.permutation(np.flatnonzero(has))[:count] for _ in range(RANDOM_SETS)]
            row = {"random": np.mean([explained(kernels["responses"], s, ~has) for s in sets])}
            for name, panel in sources.items():
                lines = to_span(panel, Pool.of(panel, parameters), kernels[name], count).lines
                row[name] = explained(kernels["responses"], lines, ~has)
            rows.append(row | {"count": count})
    print(f"\nPVE of {screens()[1].response.shape[1]} drugs (gain ± standard error over labs)\n")
    print("| Lines | Random | Chosen by responses | Chosen by layers alone |\n|--:|--:|--:|--:|")
    for count, part in pd.DataFrame(rows).groupby("count"):
        cells = [
            f"{part[name].mean():.3f} ({mean_and_error(part[name] - part['random'])})"
            for name in sources
        ]
        print(f"| {count} | {part['random'].mean():.3f} | {' | '.join(cells)} |")


def pairs_of(others):
    """The known pairs, and each drug's best feature of each layer if it passes in these lines."""
    held = screens()[1]
    panel = held.only(held.response.index[others])
    for (layer, feature), drugs in KNOWN.items():
        yield from (("known", layer, feature, d, 1) for d in drugs if d in held.response)
    for name, layer in panel.layers.items():
        table = scan(panel, layer, list(panel.response.columns))
        best = table.sort_values("p_beyond_tissue").drop_duplicates("drug")
        for row in best[best["p_beyond_tissue"] <= 0.05 / layer.values.shape[1]].itertuples():
            yield name, name, row.feature, row.drug, np.sign(row.effect_beyond_tissue)


def effect_in(lines, scores, tissues, response):
    """On the scale of the power curves, or 0 if its sign is wrong."""
    lines = lines & ~np.isnan(scores + response)
    x, y = (within_tissues(values[lines], tissues[lines]) for values in (scores, response))
    slope = max(x @ y, 0) / (x @ x or 1)
    return slope / (y - slope * x).std() if is_binary(scores) else slope * x.std() / y.std()


def markers():
    reference, held = screens()
    kernel, rows = screen_kernel(reference, ChooseLinesParameters()), []
    for has, rng in labs():
        pairs = pd.DataFrame(pairs_of(~has), columns=["set", "layer", "feature", "drug", "sign"])
        for (layer, feature), of_marker in pairs.groupby(["layer", "feature"]):
            pool = Pool.of(reference, ChooseLinesParameters(marker=f"{layer}: {feature}"))
            pool = replace(pool, candidates=pool.candidates & has)
            scores, tissues = scores_of(pool), pool.tissues
            sets = [to_test(reference, pool, kernel, MARKER_COUNT).lines]
            free = np.flatnonzero(pool.candidates)
            sets += [rng.permutation(free)[:MARKER_COUNT] for _ in range(RANDOM_SETS)]
            trials = [Trial(scores[lines], tissues[lines]) for lines in sets]
            for pair in of_marker.itertuples():
                response = pair.sign * held.sign * held.response[pair.drug].to_numpy()
                found = [
                    p_values(trial, response[lines][None])[0] <= 0.05
                    for trial, lines in zip(trials, sets, strict=True)
                ]
                # The lab's own lines did not pick the pair, so they do not flatter its effect.
                effect = np.array([effect_in(has, scores, tissues, response)])
                promised = simulated_power(trials[:1], slopes_of(pool, effect), 1, rng)[0][0]
                rows.append((pair.set, np.mean(found[1:]), found[0], promised))
    table = pd.DataFrame(rows, columns=["set", "random", "chosen", "promised"])
    print(f"\nShare of markers found in {MARKER_COUNT} lines\n")
    print("| Markers | Trials | Random | Chosen | Power stated |\n|---|--:|--:|--:|--:|")
    for name, part in table.groupby("set"):
        cells = [f"{part[column].mean():.2f}" for column in ("random", "chosen", "promised")]
        print(f"| {name} | {len(part)} | {' | '.join(cells)} |")


def speed():
    rng = np.random.default_rng(0)
    lines = pd.Index([f"SIM{number}" for number in range(1000)])
    values = rng.normal(size=(1000, 20)) @ rng.normal(size=(20, 6800))
    values += rng.normal(0, 4, values.shape)
    values[rng.random(values.shape) < 0.1] = np.nan
    response = pd.DataFrame(values, lines).add_prefix("drug")
    rna = Layer(pd.DataFrame(rng.normal(size=(1000, 200)), lines).add_prefix("gene"), "rna")
    samples = pd.DataFrame({"tissue": [f"tissue{n}" for n in rng.integers(25, size=1000)]}, lines)
    panel = Panel(response, "resistant", {"rna": rna}, samples, simulated=True)
    print("\n| 60 of 1,000 simulated lines, 6,800 drugs | CPU seconds |\n|---|--:|")
    for name, marker in {"Spanning": "", "Marker": "gene0"}.items():
        seconds = []
        for _ in range(3):
            start = time.process_time()
            choose_lines(panel, count=60, marker=marker, progress=False).page()
            seconds.append(time.process_time() - start)
        print(f"| {name} | {min(seconds):.2f} |")


def main():
    parts = [spanning, markers, speed]
    for part in [part for part in parts if part.__name__ in sys.argv] or parts:
        part()


if __name__ == "__main__":
    main()
