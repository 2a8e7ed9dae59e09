"""Small simulated screens. The first two have the same drugs, and responses of opposite sign."""

import numpy as np
import pandas as pd

GENES = ["EGFR", "BRAF", "KRAS", "TP53", "MYC", "PTEN"]
# Alike but for case, a synonym, unlike, and the same.
FIRST_DRUGS = ["erlotinib", "selumetinib", "Compound 7", "lapatinib"]
SECOND_DRUGS = ["Erlotinib", "AZD6244", "Our inhibitor", "lapatinib"]
# The drugs of `covariate_files` that follow the RNA of the first genes, in turn.
MARKED = ["drug0", "drug1", "drug2"]
QUICK = {"repeats": 1, "folds": 3}
# One line's response to each of the reference's drugs in `borrowing_files`.
PLANTED_VALUE = 0.7654321


def screen_files(prefix, drugs, sign, seed):
    """Fifty lines with a layer and a tissue, of which the first forty were tested."""
    rng = np.random.default_rng(seed)
    lines = pd.Index([f"{prefix}{number}" for number in range(50)], name="cell_line")
    layer = pd.DataFrame(rng.normal(size=(50, len(GENES))), lines, GENES)
    response = pd.DataFrame(sign * layer.values[:, :4] + rng.normal(0, 0.3, (50, 4)), lines, drugs)
    samples = pd.DataFrame({"tissue": ["lung", "skin"] * 25}, lines)
    return [
        ("response", "response.csv", response[:40].to_csv()),
        ("layer", "rna.csv", layer.to_csv()),
        ("samples", "samples.csv", samples.to_csv()),
    ]


def first_screen(client):
    files = screen_files("SIMA", FIRST_DRUGS, 1, seed=1)
    return client.panel(files, "sensitive", name="Simulated first")


def second_screen(client):
    files = screen_files("SIMB", SECOND_DRUGS, -1, seed=2)
    return client.panel(files, "resistant", name="Simulated second")


def library_files():
    """A layer and a cell-line table of lines that neither screen has."""
    return screen_files("SIMC", FIRST_DRUGS, 1, seed=3)[1:]


def covariate_files(drugs=14):
    """A screen with two covariates, and two layers that each lack some lines."""
    rng = np.random.default_rng(4)
    lines = pd.Index([f"SIMD{number}" for number in range(40)], name="cell_line")
    rna, protein = (pd.DataFrame(x, lines, GENES) for x in rng.normal(size=(2, 40, len(GENES))))
    growth = rng.normal(size=40)
    values = 0.5 * growth[:, None] + rng.normal(size=(40, drugs))
    values[:, : len(MARKED)] += 3 * rna.values[:, : len(MARKED)]
    response = pd.DataFrame(values, lines, [f"drug{number}" for number in range(drugs)])
    columns = {"tissue": ["lung", "skin"] * 20, "growth": growth}
    samples = pd.DataFrame(columns | {"medium": ["RPMI", "RPMI", "DMEM", "DMEM"] * 10}, lines)
    return [
        ("response", "response.csv", response.to_csv()),
        ("layer", "RNA.csv", rna[4:].to_csv()),
        ("layer", "protein.csv", protein[:-6].to_csv()),
        ("samples", "samples.csv", samples.to_csv()),
    ]


def borrowing_files(word="ref"):
    """One compound on 30 lines with a layer of 50, and a reference of 60 that goes by other ids.

    `word` is in the names of the reference's drugs and knockouts, and of its lines' patients.
    """
    rng = np.random.default_rng(5)
    names = pd.Index([f"SIME{number}" for number in range(60)], name="cell_line")
    ids = pd.Index([f"ACH-{900_000 + number}" for number in range(60)], name="ModelID")
    rna = rng.normal(size=(60, len(GENES)))
    drugs = [f"{word}drug{letter}" for letter in "abcdefghijkl"]
    theirs = np.tile(rna, 2) + rng.normal(size=(60, len(drugs)))
    theirs[3] = PLANTED_VALUE
    ours = pd.DataFrame({"compound": theirs[:, 0] + rng.normal(0, 0.3, 60)}, names)
    knockouts = pd.DataFrame(-0.3 - theirs[:, :6] / 3, ids, [f"{word}feature{n}" for n in range(6)])
    facts = {"CellLineName": names, "tissue": ["lung", "skin"] * 30}
    table = pd.DataFrame(facts | {"PatientID": [f"{word}patient{n}" for n in range(60)]}, ids)
    aims = pd.DataFrame({"drug": drugs, "targets": GENES * 2})
    panel = [
        ("response", "compound.csv", ours[:30].to_csv()),
        ("layer", "rna.csv", pd.DataFrame(rna, names, GENES)[:50].to_csv()),
    ]
    reference = [
        ("response", "screen.csv", pd.DataFrame(theirs, ids, drugs)[:45].to_csv()),
        ("layer", "CRISPRGeneEffect.csv", knockouts.to_csv()),
        ("samples", "Model.csv", table.to_csv()),
        ("drugs", "compounds.csv", aims.to_csv(index=False)),
    ]
    return panel, reference
