"""`mechanism` against CTRP: how often it finds a drug's target, how often it finds one in noise,
and how long it takes against a simulated reference of the size of PRISM and DepMap's CRISPR screen.

Name `targets`, `few`, `chance` or `speed` on the command line to run that part alone.
"""

import os
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import theramark
from benchmarks.lacrosse_screens import panel_of
from theramark import Layer, Panel
from theramark.analyses.mechanism.comparing import comparisons_of
from theramark.analyses.mechanism.findings import tested
from theramark.analyses.mechanism.sources import sources_of
from theramark.methods.correlations import correlations_with_gaps
from theramark.methods.significance import passes
from theramark.readers.names.drugs import compound_key
from theramark.screens.same_compound import BY_NAME, same_compounds

SEED = 1
DRAWS = {"ctrp": 4, "ccle24": 10, "prism11": 10}
NULL_DRAWS = 150
# The genes behind the labels of CCLE's drugs that CTRP lacks. The list is model-compiled.
CCLE_TARGETS = {
    "AEW541": {"IGF1R"},
    "Irinotecan": {"TOP1"},
    "LBW242": {"XIAP"},
    "PD-0325901": {"MAP2K1", "MAP2K2"},
    "PD-0332991": {"CDK4", "CDK6"},
    "PHA-665752": {"MET"},
    "TKI258": {"FGFR1", "FGFR3", "FLT3"},
}


def screens():
    data = Path(os.environ["THERAMARK_TEST_DATA"])
    prism = theramark.read_panel(
        data / "panels/prism11/response.csv",
        higher_is="resistant",
        drugs=data / "panels/prism11/drugs.csv",
        samples=data / "depmap/Model.csv",
    )
    ctrp, ccle = panel_of("ctrp", "resistant"), panel_of("ccle24", "sensitive")
    return {"ctrp": ctrp, "ccle24": ccle, "prism11": prism}


def of_some_lines(response, source, size, rng):
    """The response in a random `size` of the lines that count, or None if it has fewer."""
    lines = source.lines_for(response)
    if len(lines) < size:
        return None
    return response.where(response.index.isin(rng.choice(lines, size, replace=False)))


def trials(name, panel, ctrp, rng):
    """For each drug that shares a target with some other in CTRP, whether each method finds one."""
    (source,) = sources_of(panel, ctrp)
    known = pd.Series(ctrp.targets).map(set)
    same = same_compounds(panel, list(panel.response), source.screen)
    for place, drug in enumerate(panel.response):
        own = same[same["drug"] == drug].set_index("reference_drug")["reason"]
        truth = set(panel.targets[drug])
        if name == "ccle24":
            truth = CCLE_TARGETS.get(drug, set()).union(*known[own.index[own == BY_NAME]])
        candidates = known.map(bool).to_numpy() & ~known.index.isin(own.index)
        shares = known.map(truth.intersection).map(bool).to_numpy()
        if not compound_key(drug) or not (shares & candidates).any():
            continue
        for size in (60, 120):
            for _ in range(DRAWS[name]):
                response = of_some_lines(panel.response[drug], source, size, rng)
                if response is None:
                    break
                drawn = replace(panel, response=response.to_frame())
                (c,) = comparisons_of(drawn, drug, [source], {source: own.to_dict()})
                (plain,) = correlations_with_gaps(
                    c.likeness.sensitivity[None], source.screen.sensitivity(c.lines)
                )
                allowed = np.flatnonzero(candidates & c.profiles.testable)
                ours, theirs = (
                    shares[allowed[scores[allowed].argmax()]]
                    for scores in (c.matches.similarity, plain)
                )
                best = tested([c]).targets.iloc[0]
                right, named = best["target"] in truth, passes(best["q_value"])
                yield name, drug, place % 2, size, theirs, ours, right, bool(named)


def targets():
    panels, rng = screens(), np.random.default_rng(SEED)
    rows = pd.DataFrame(
        [row for name, panel in panels.items() for row in trials(name, panel, panels["ctrp"], rng)],
        columns=["screen", "drug", "odd", "lines", "pearson", "ours", "right", "named"],
    )
    parts = {
        "CTRP, odd places": rows.query("screen == 'ctrp' and odd == 1"),
        "CTRP, all": rows.query("screen == 'ctrp'"),
        "CCLE": rows.query("screen == 'ccle24'"),
        "PRISM": rows.query("screen == 'prism11'"),
    }
    print(
        "| Queries | Drugs | Lines | Pearson | Theramark | Ratio | A target passes | It is right |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for name, part in parts.items():
        for lines, own in part.groupby("lines"):
            plain, ours, named = own["pearson"].mean(), own["ours"].mean(), own[own["named"]]
            print(
                f"| {name} | {own['drug'].nunique()} | {lines} | {plain:.2f} | {ours:.2f} | "
                f"{ours / plain:.2f} | {own['named'].mean():.2f} | {named['right'].mean():.2f} |"
            )


def nulls(ctrp):
    """Simulated responses without a mechanism, each as a function of a random stream."""
    values = -ctrp.response
    scores = (values - values.mean()) / values.std()
    first = np.linalg.svd(scores.fillna(0), full_matrices=False)[0][:, 0]
    means = [scores.mean(axis=1), values.mean(axis=1), scores.median(axis=1), first]
    means = [np.asarray((mean - mean.mean()) / mean.std()) for mean in means]
    means[-1] *= np.sign(means[-1] @ means[0])
    lines = len(values)
    is_blood = ctrp.tissues.str.contains("haem", case=False).to_numpy()

    def general(noise):
        return lambda rng: means[rng.integers(len(means))] + noise * rng.normal(size=lines)

    return {
        "Normal noise": lambda rng: rng.normal(size=lines),
        "Log-normal noise": lambda rng: rng.lognormal(size=lines),
        "Noise, 85% at a cap": lambda rng: rng.normal(size=lines).clip(1.04),
        "Noise, three times as wide in blood lines": lambda rng: (
            rng.normal(size=lines) * (1 + 2 * is_blood)
        ),
        "General sensitivity": general(0),
        "General sensitivity, noise of 0.5 SDs": general(0.5),
        "General sensitivity, noise of 1 SD": general(1),
    }


def chance():
    ctrp, rng, sizes = panel_of("ctrp", "resistant"), np.random.default_rng(SEED), (60, 600)
    (source,) = sources_of(ctrp, ctrp)
    print("| Any neighbour; any target; either |", " | ".join(f"{n} lines" for n in sizes), "|")
    print("|---|" + "--:|" * len(sizes))
    for name, draw in nulls(ctrp).items():
        cells = []
        for size in sizes:
            found = []
            for _ in range(NULL_DRAWS):
                response = pd.Series(draw(rng), ctrp.response.index, name="null")
                response = of_some_lines(response, source, size, rng).to_frame()
                panel = replace(ctrp, response=response, higher_is="sensitive")
                if comparisons := comparisons_of(panel, "null", [source], {source: {}}):
                    result = tested(comparisons)
                    each = [passes(t["q_value"]).any() for t in (*result.by_screen, result.targets)]
                    found.append([*each, any(each)])
            cells.append("; ".join(f"{share:.3f}" for share in np.mean(found, axis=0)))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def few():
    """References of a few random drugs of CTRP, of which one shares a target with the query."""
    ctrp, rng = panel_of("ctrp", "resistant"), np.random.default_rng(SEED)
    (whole,) = sources_of(ctrp, ctrp)
    general = nulls(ctrp)["General sensitivity, noise of 0.5 SDs"]
    is_common = ctrp.response.count() > len(ctrp.response) / 2
    drugs = [drug for drug in ctrp.response.columns[1::2] if is_common[drug] and compound_key(drug)]
    own = same_compounds(ctrp, drugs, whole.screen).groupby("drug")["reference_drug"].agg(set)

    known = {drug: set(genes) for drug, genes in ctrp.targets.items()}

    def compared(response, lines, others):
        response = of_some_lines(response.rename("query"), whole, lines, rng).to_frame()
        source = replace(whole, screen=replace(whole.screen, values=ctrp.response[others]))
        (c,) = comparisons_of(replace(ctrp, response=response), "query", [source], {source: {}})
        return c, c.neighbours(1)["q_value"]

    print("| Drugs | First by Pearson | First by Theramark | It passes | General passes |")
    print("|--:|--:|--:|--:|--:|")
    for size in (3, 9, 10, 20, 40, 100):
        found, false = [], []
        for drug in drugs * 2:
            others = [name for name in drugs if name not in own[drug]]
            alike = [name for name in others if known[name] & known[drug]]
            if not alike:
                continue
            rest = rng.choice([name for name in others if name not in alike], size - 1, False)
            c, q_values = compared(ctrp.response[drug], 60, [rng.choice(alike), *rest])
            (plain,) = correlations_with_gaps(c.likeness.sensitivity[None], c.values)
            firsts = [np.nanargmax(scores) == 0 for scores in (plain, c.matches.similarity)]
            found.append([*firsts, passes(q_values.get(0, 1.0))])
        for _ in range(NULL_DRAWS):
            response = -pd.Series(general(rng), ctrp.response.index)
            _, q_values = compared(response, 300, rng.choice(drugs, size, False))
            false.append(passes(q_values).any())
        cells = [*np.mean(found, axis=0), np.mean(false)]
        print(f"| {size} | {' | '.join(f'{share:.2f}' for share in cells)} |", flush=True)


def large_reference(rng, lines=900, drugs=6800, genes=18_000):
    """Simulated, with annotated drugs, and gaps in blocks as PRISM has."""
    names = pd.Index([f"SIM-{number:04}" for number in range(lines)])
    factors = rng.normal(size=(lines, 10))

    def screen(prefix, size):
        values = factors @ rng.normal(0, 0.2, (10, size)) + rng.normal(size=(lines, size))
        return pd.DataFrame(values, names, [f"{prefix}{number}" for number in range(size)])

    response = screen("Simdrug-", drugs)
    response.iloc[::3, drugs // 2 :] = np.nan
    described = pd.DataFrame(
        {
            "targets": [f"SIMG{a};SIMG{b}" for a, b in rng.integers(2000, size=(drugs, 2))],
            "mechanism": [f"class {number}" for number in rng.integers(1000, size=drugs)],
        },
        response.columns,
    )
    crispr = Layer(screen("SIMG", genes), "dependency", higher_is="resistant")
    return Panel(response, "resistant", {"crispr": crispr}, drugs=described, simulated=True)


def speed():
    rng = np.random.default_rng(SEED)
    reference = large_reference(rng)
    print("| Lines | Seconds | CPU seconds |\n|--:|--:|--:|")
    for size in (60, 400, 900):
        like = reference.response.iloc[:, 0].sample(size, random_state=rng)
        panel = Panel((like + rng.normal(size=size)).to_frame("New"), "resistant")
        times = []
        for _ in range(6):
            start = time.perf_counter(), time.process_time()
            theramark.mechanism(panel, reference=reference, jobs=1, progress=False)
            times.append([time.perf_counter() - start[0], time.process_time() - start[1]])
        print("| {} | {:.2f} | {:.2f} |".format(size, *np.median(times[1:], axis=0)), flush=True)


if __name__ == "__main__":
    for part in (targets, few, chance, speed):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
