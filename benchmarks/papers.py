"""Repeat both papers' comparisons on public panels, on two cores, and write docs/papers.md.

THERAMARK_TEST_DATA names the folder of public data.
"""

import argparse
import hashlib
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.lacrosse_screens import panel_of
from benchmarks.papers_text import page
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.layers.analysis import Layers
from theramark.analyses.layers.parameters import LayersParameters
from theramark.methods.models.catalogue import MODELS
from theramark.runs.execute import execute
from theramark.runs.result import Result
from theramark.tables import Tables, write_parquet

CORES = 2
# Rydenfelt et al. keep the drugs whose SD is at least this share of their mean.
LEAST_VARIATION = 0.2
PAGE = Path(__file__).parents[1] / "docs" / "papers.md"


def runs(quick):
    """By name: the analysis, the panel and the parameters. The longest comes first."""
    ccle = panel_of("ccle24", "sensitive", "rppa", "mutations")
    ctrp = panel_of("ctrp", "resistant", "rppa", "expression", "mutations")
    variation = ctrp.response.std() / ctrp.response.mean()
    variable = list(variation.index[variation >= LEAST_VARIATION])
    choices = {
        "layers": {"drugs": variable, "integration": False},
        "one model": {"drugs": variable, "integration": False, "model": "pls"},
        "every drug": {"integration": False},
        "integration": {"drugs": variable, "layers": ["rppa", "expression"]},
        "protein": {"predicted_layer": "rppa", "integration": False},
    }
    less = {"repeats": 1, "folds": 3, "most_variable": 6} if quick else {}
    both = {"fold_column": "fold"} | (
        {"drugs": list(ccle.response)[:4], "sweeps": 20} if quick else {}
    )
    models = CompareParameters(**both, models=["ridge", "lasso", "tissue"] if quick else [])
    published = CompareParameters(**both, models=["lacrosse"], background=False)
    layers = {
        name: (Layers(), ctrp, LayersParameters(**own, **less)) for name, own in choices.items()
    }
    return {
        "models": (Compare(), ccle, models),
        "published": (Compare(), ccle, published),
        **layers,
    }


def place(kept, name, parameters):
    """Results are kept by their settings, so that a changed run is never taken for done."""
    settings = parameters.model_dump_json() + (" ".join(MODELS) if name == "models" else "")
    return kept / f"{name.replace(' ', '-')}-{hashlib.sha256(settings.encode()).hexdigest()[:8]}"


def compute(folder, analysis, panel, parameters):
    start, jobs = time.process_time(), CORES if analysis.kind == "compare" else 1
    result = execute(analysis, panel, parameters, jobs=jobs, progress=False)
    unfinished = folder.with_suffix(".part")
    unfinished.mkdir(parents=True, exist_ok=True)
    for table, spec in analysis.tables.items():
        write_parquet(spec.to_arrow(result[table]), unfinished / f"{table}.parquet")
    unfinished.rename(folder)
    print(f"{folder.name}: {time.process_time() - start:.0f} CPU seconds", file=sys.stderr)
    for unit, reason in result.failures.items():
        print(f"  {unit} failed: {reason}", file=sys.stderr)


def results(kept, quick):
    planned = {name: (place(kept, name, run[-1]), *run) for name, run in runs(quick).items()}
    with ProcessPoolExecutor(CORES) as pool:
        for job in [pool.submit(compute, *run) for run in planned.values() if not run[0].exists()]:
            job.result()
    found = {}
    for name, (folder, analysis, _, parameters) in planned.items():
        parts = {table: [folder / f"{table}.parquet"] for table in analysis.tables}
        found[name] = Result(analysis, parameters, Tables(analysis.tables, parts))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="keep finished results here, and reuse them")
    parser.add_argument("--quick", action="store_true", help="print a small trial of the page")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        text = page(results(options.keep or Path(scratch), options.quick), LEAST_VARIATION)
    if options.quick:
        print(text)
    else:
        PAGE.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
