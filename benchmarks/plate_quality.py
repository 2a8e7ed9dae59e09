"""How often sound plates are flagged and planted faults are found, on simulated plates.

PYTHONPATH=. python benchmarks/plate_quality.py [--plates N]
"""

import argparse
import time
from typing import Any

import pandas as pd

from tests.plate_layouts import LAYOUTS, simulated_plates
from theramark.assembly.files import load_panel
from theramark.methods.plates.quality import assess

PLANTED = {"edge_effect": -0.2, "row_drift": 0.3, "column_drift": 0.3}


def read(layout: str, plates: int, **settings: Any) -> pd.DataFrame:
    wells = load_panel(simulated_plates(layout, plates, **settings)).assembly.panel.plates
    assert wells is not None
    return wells


def judged(layout: str, plates: int, **settings: Any) -> pd.DataFrame:
    return assess(read(layout, plates, **settings)).plates


def report_layout(layout: str, plates: int) -> None:
    print(f"\n{layout}")
    flags = [f"has_{name}" for name in PLANTED]
    for noise in (0.03, 0.06, 0.12):
        sound = judged(layout, plates, noise=noise, repeats=2)
        print(
            f"  sound, CV {noise:.0%}: any effect {sound[flags].any(axis=1).mean():.1%}, "
            f"disagrees {sound['disagrees'].mean():.1%}, "
            f"names a control {(sound['outlying_wells'] != '').mean():.1%}, "
            f"fails {(sound['status'] == 'failed').mean():.1%}"
        )
    for name, size in PLANTED.items():
        found = judged(layout, plates, seed=1, **{name: size})
        others = found[flags].drop(columns=f"has_{name}").any(axis=1)
        print(
            f"  {name} {size:+.0%}: told {found[name].notna().mean():.0%}, "
            f"flagged {found[f'has_{name}'].mean():.0%}, mean {found[name].mean():+.1f}%, "
            f"another effect flagged {others.mean():.1%}"
        )
    for factor in (3, 10):
        found = judged(layout, plates, repeats=3, seed=2, misdosed=factor)
        is_wrong = found["plate"].str[1:].astype(int) % 3 == 1
        print(
            f"  one of three given {factor} times the dose: flagged "
            f"{found['disagrees'][is_wrong].mean():.0%}, its replicates "
            f"{found['disagrees'][~is_wrong].mean():.1%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plates", type=int, default=600)
    plates = parser.parse_args().plates
    for layout in LAYOUTS:
        report_layout(layout, plates)
    wells = read("scattered", 1000, repeats=2)
    start = time.process_time()
    assess(wells)
    print(f"\n1,000 plates of 384 wells: {time.process_time() - start:.2f} CPU seconds")


if __name__ == "__main__":
    main()
