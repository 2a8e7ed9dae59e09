"""Lacrosse's held-out accuracy on CCLE's own folds, on two cores.

PVE is 1 - SSE/SST over all held-out responses, each drug standardised by its training lines. All
settings are the defaults, but for the paper's model's `background`.
"""

import os
from functools import cache
from pathlib import Path

from theramark import compare
from theramark.assembly.files import read_panel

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


def main():
    panel = panel_of("ccle24", "sensitive", "rppa", "mutations")
    choices = {
        "tissue alone": {"models": "tissue"},
        "paper's model": {"models": "lacrosse", "background": False},
        "default": {"models": "lacrosse"},
    }
    for name, own in choices.items():
        result = compare(panel, fold_column="fold", jobs=CORES, progress=False, **own)
        print(f"{name}: {result['summary']['pve'].item():.3f}", flush=True)


if __name__ == "__main__":
    main()
