"""The simulated files that every interface is given."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.mixed_speed import simulated_screen
from benchmarks.plates import write_screen

HIGHER_IS = "sensitive"
LAYERS = ("rna", "mutations")
_TISSUES, _SET_SIZE = 3, 20


@dataclass(frozen=True)
class Size:
    lines: int
    drugs: int
    features: int
    plates: int

    def __str__(self):
        return (
            f"{self.lines} lines, {self.drugs} drugs and {self.features:,} features, "
            f"or {self.plates} plates"
        )


# The last has ten times the responses, the measurements and the wells of the usual one.
SIZES = {
    "small": Size(lines=60, drugs=8, features=200, plates=3),
    "usual": Size(lines=250, drugs=20, features=2_000, plates=20),
    "tenfold": Size(lines=500, drugs=100, features=10_000, plates=200),
}


@dataclass(frozen=True)
class Screen:
    """The folder `own` has a panel's files, and `other` those of one with half of its lines."""

    folder: Path

    @classmethod
    def write(cls, folder, size):
        mutations = size.features // 10
        panel = simulated_screen(
            size.lines * 3 // 2, size.features - mutations, size.drugs, mutations
        )
        response = panel.response.rename(columns=lambda name: name.replace("D", "Drug"))
        tissues = "tissue" + (panel.samples[["tissue"]].astype(int) % _TISSUES).astype("str")
        tables = {"response": response, "samples": tissues}
        tables |= {name: panel.layers[name].values for name in LAYERS}
        targets = [f"G{number // 2}" for number in range(size.drugs)]
        drugs = pd.DataFrame({"drug": response.columns, "targets": targets})
        for name, lines in (("own", slice(size.lines)), ("other", slice(-size.lines, None))):
            (folder / name).mkdir(parents=True)
            drugs.to_csv(folder / name / "drugs.csv", index=False)
            for table, values in tables.items():
                values[lines].round(3).to_csv(
                    folder / name / f"{table}.csv", index_label="cell_line"
                )
        genes = np.reshape(panel.layers["rna"].values.columns, (-1, _SET_SIZE))
        sets = ("\t".join([f"Set{n}", "simulated", *own]) + "\n" for n, own in enumerate(genes))
        (folder / "sets.gmt").write_text("".join(sets))
        write_screen(folder, size.plates)
        return cls(folder)

    def tables(self, panel="own"):
        """Each file of a panel with its role."""
        roles = {"response": "response", **dict.fromkeys(LAYERS, "layer")}
        roles |= {"samples": "samples", "drugs": "drugs"}
        return [(role, self.file(name, panel)) for name, role in roles.items()]

    def file(self, name, panel="own"):
        return self.folder / panel / f"{name}.csv"

    @property
    def plates(self):
        return sorted((self.folder / "plates").iterdir())

    @property
    def plate_maps(self):
        return [self.folder / "map.csv", self.folder / "lines.csv"]

    @property
    def gene_sets(self):
        return self.folder / "sets.gmt"
