"""Lacrosse on real screens, on two cores: held-out accuracy on CCLE, and a whole fit of CTRP.

PVE is 1 - SSE/SST over all held-out responses, each drug standardised by its training lines. All
settings are the defaults, but for the paper's model's `background`. Name `ccle` or `ctrp` on the
command line to run that part alone.
"""

import os
import sys
import time
from functools import cache
from pathlib import Path

from theramark import compare
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.assembly.files import read_panel
from theramark.runs.execute import execute

CORES = 2


@cache
def panel_of(name, higher_is, *layers):
    folder = Path(os.environ["THERAMARK_TEST_DATA"]) / "panels" / name
    return read_panel(
        folder / "response.csv",
        higher_is=higher_is,
        layers={layer: folder / f"{layer}.csv" for layer in layers},
        samples=folder / "samples.csv",
        drugs=folder / "drugs.csv",
    )


def ccle():
    panel = panel_of("ccle24", "sensitive", "rppa", "mutations")
    choices = {
        "tissue alone": {"models": "tissue"},
        "paper's model": {"models": "lacrosse", "background": False},
        "default": {"models": "lacrosse"},
    }
    for name, own in choices.items():
        result = compare(panel, fold_column="fold", jobs=CORES, progress=False, **own)
        yield f"CCLE, RPPA and mutations, PVE: {name}", f"{result['summary']['pve'].item():.3f}"


def ctrp():
    panel = panel_of("ctrp", "resistant", "rppa", "mutations", "expression")
    start, cpu = time.perf_counter(), time.process_time()
    result = execute(Lacrosse(), panel, LacrosseParameters(), jobs=CORES, progress=False)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    yield "CTRP, 545 drugs, three layers: seconds (CPU seconds)", f"{seconds:.0f} ({cpu:.0f})"
    lcs = result["lcs"]
    yield "CTRP: LCs reported (in all chains)", f"{len(lcs)} ({(lcs['chains'] == 4).sum()})"
    for row in result["diagnostics"].itertuples():
        name = f"CTRP: effective samples per second (R-hat): {row.quantity}"
        yield name, f"{row.ess / seconds:.2f} ({row.r_hat:.2f})"


def main():
    Lacrosse().warm_up()
    print("| Measure | Result |\n|---|---|")
    for part in (ccle, ctrp):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            for name, value in part():
                print(f"| {name} | {value} |", flush=True)


if __name__ == "__main__":
    main()
