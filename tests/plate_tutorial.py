"""Writes the simulated files of docs/from-plates.md: python -m tests.plate_tutorial"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from tests.plate_screens import gen5_text, plate_map, read_plate
from theramark.readers.formats.container import pack

FOLDER = Path(__file__).parents[1] / "docs/examples"
PLATES, PROTEINS, MAP = (
    FOLDER / f"simulated-{name}" for name in ("plates.zip", "proteins.csv", "map.csv")
)
LINES = [f"SIM-{number:03}" for number in range(1, 31)]
MARKER, FAILED_LINE = "SIMPROT07", "SIM-012"


def write():
    rng = np.random.default_rng(0)
    proteins = pd.DataFrame(
        rng.normal(size=(len(LINES), 40)).round(2),
        pd.Index(LINES, name="Cell line"),
        [f"SIMPROT{number:02}" for number in range(1, 41)],
    )
    texts = {}
    for at, line in enumerate(LINES):
        logs = {"Simdrug-A": -1 - 0.6 * proteins.loc[line, MARKER], "Simdrug-B": -0.5}
        ec50s = {drug: 10 ** rng.normal(log, 0.3) for drug, log in logs.items()}
        vehicle = rng.uniform(30_000, 70_000)
        signals = read_plate(plate_map(), line, ec50s, vehicle=vehicle, seed=at)["Signal"]
        if line == FAILED_LINE:
            # Its cells were seeded in clumps, so the plate was done again.
            texts[f"{line} rep2.txt"] = gen5_text(signals)
            signals = signals * rng.lognormal(0, 0.6, len(signals))
        texts[f"{line}.txt"] = gen5_text(signals)
    with TemporaryDirectory() as scratch:
        for name, text in texts.items():
            Path(scratch, name).write_text(text)
        pack([(name, Path(scratch, name)) for name in texts], PLATES)
    proteins.to_csv(PROTEINS)
    plate_map().to_csv(MAP, index=False, float_format="%.6g")


if __name__ == "__main__":
    write()
