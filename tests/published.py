"""Simulated values in the layouts of the catalogue's files, as `Publisher.offer` takes them.

A frame has cell lines in rows, under plain names such as "A375". A lower response is more
sensitive. `drugs` is indexed by drug, with `targets` (separated by ";") and `mechanism`.
"""

import io
import zipfile

import numpy as np
import pandas as pd

from theramark.catalogue.datasets import DATASETS

LINES = ["A375", "A549", "MCF7", "SK-BR-3", "HT-29", *(f"SIM-{n}L" for n in range(35))]
GENES = ["BRAF", "EGFR", "KRAS", "MDM2", "TP53", *(f"GENE{n}" for n in range(15))]
# Screens lack the last lines, which only the layers have.
SCREENED = LINES[:30]
DRUGS = pd.DataFrame(
    {"targets": ["BRAF;KRAS", *GENES[1:12]], "mechanism": [f"{g} inhibitor" for g in GENES[:12]]},
    [f"drug{letter}inib" for letter in "abcdefghijkl"],
)


def screen(response, drugs, tissues=None, layers={}):  # noqa: B006
    """`response` as PRISM's primary screen, its lines as DepMap's models, and layers by key."""
    lines = list(dict.fromkeys(n for frame in (response, *layers.values()) for n in frame.index))
    models = model_table(lines, tissues)
    return {
        "depmap-models": [_csv(models, index=False)],
        "prism-primary": prism_primary(response, drugs, models),
        **{key: [gene_matrix(frame, models)] for key, frame in layers.items()},
    }


def simulated_values():
    """Responses, and each DepMap layer by its key. Each drug acts like its target's knockout."""
    rng, shape = np.random.default_rng(0), (len(LINES), len(GENES))
    values = {
        "depmap-crispr": rng.normal(-0.3, 0.4, shape),
        "depmap-expression": rng.gamma(3, 1.2, shape),
        "depmap-hotspots": rng.choice(3, shape, p=[0.75, 0.2, 0.05]).astype(float),
        "depmap-damaging": rng.choice(3, shape, p=[0.7, 0.2, 0.1]).astype(float),
        "depmap-copy-number": rng.lognormal(0, 0.3, shape),
    }
    layers = {key: pd.DataFrame(each.round(4), LINES, GENES) for key, each in values.items()}
    effects = layers["depmap-crispr"].loc[SCREENED].iloc[:, : len(DRUGS)]
    response = effects.set_axis(DRUGS.index, axis="columns") + rng.normal(0, 0.1, effects.shape)
    return response.round(4), layers


def simulated_datasets():
    """All but CCLE."""
    response, layers = simulated_values()
    models, areas = model_table(LINES), (1 / (1 + np.exp(-response))).round(4)
    sets = "".join(f"HALLMARK_{n}\tabout\t" + "\t".join(GENES[n : n + 9]) + "\n" for n in range(3))
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("ReactomePathways.gmt", sets.replace("HALLMARK_", "Pathway "))
    genes = {"symbol": GENES, "alias_symbol": "", "prev_symbol": [f"OLD{g}" for g in GENES]}
    genes |= {"entrez_id": range(1, len(GENES) + 1), "ensembl_gene_id": ""}
    return screen(response, DRUGS, layers=layers) | {
        "prism-secondary": [prism_secondary(areas, DRUGS, models)],
        **{f"gdsc{n}": gdsc(areas, DRUGS, models, f"GDSC{n}") for n in (1, 2)},
        "hallmark": [sets.encode()],
        "reactome": [zipped.getvalue()],
        "hgnc": [_csv(pd.DataFrame(genes), sep="\t", index=False)],
    }


def ccle(data):
    """The real files, from the folder of public data."""
    return {"ccle": [data / "ccle" / file.filename for file in DATASETS["ccle"].files]}


def model_table(lines, tissues=None):
    names, numbers = pd.Series(lines, lines), pd.Series(range(900_001, 900_001 + len(lines)), lines)
    stripped = names.str.upper().str.replace(r"\W", "", regex=True)
    columns = {
        "ModelID": "ACH-" + numbers.astype("str"),
        "PatientID": "PT-" + numbers.astype("str"),
        "CellLineName": names,
        "StrippedCellLineName": stripped,
        "OncotreeLineage": np.resize(["Skin", "Lung"], len(lines)) if tissues is None else tissues,
        "SangerModelID": "SIDM" + (numbers - 890_000).astype("str"),
        "COSMICID": numbers.astype(float),
    }
    return pd.DataFrame(columns, lines)


def gene_matrix(frame, models):
    headings = [f"{gene} ({number})" for number, gene in enumerate(frame.columns, 1)]
    return _csv(_by_id(frame, models).set_axis(headings, axis="columns"))


def prism_primary(response, drugs, models):
    drugs = _with_ids(drugs.reindex(response.columns))
    ids = "BRD:" + drugs["broad_id"]
    compounds = {"screen": "REP.PRIMARY", "dose": 2.5, "repurposing_target": drugs["targets"]}
    compounds |= {"MOA": drugs["mechanism"], "IDs": ids}
    compounds |= dict.fromkeys(["Drug.Name", "Synonyms"], drugs.index.str.upper())
    matrix = _by_id(response, models).set_axis(ids.tolist(), axis="columns").T
    return [_csv(matrix), _csv(pd.DataFrame(compounds), index=False)]


def prism_secondary(response, drugs, models):
    rows = _long(response, drugs, models)
    fit = np.random.default_rng(0).random((6, len(rows)))
    columns = {
        "broad_id": rows["broad_id"],
        "depmap_id": rows["ModelID"],
        "ccle_name": rows["StrippedCellLineName"] + "_" + rows["OncotreeLineage"].str.upper(),
        "screen_id": "HTS002",
        "upper_limit": 1,
        **dict(zip(["lower_limit", "slope", "r2"], fit[:3], strict=True)),
        "auc": rows["value"],
        "ec50": fit[3],
        "ic50": np.where(fit[4] < 0.5, fit[5], np.nan),
        "name": rows["drug"],
        "moa": rows["mechanism"],
        "target": rows["targets"],
        "disease.area": "oncology",
        "indication": "simulated tumours, of the kinds that a long cell of this column names",
        "smiles": "CC(C)Oc1ccc(cc1)C(=O)Nc1ccc(C)c(Nc2nccc(n2)-c2cccnc2)c1CN1CCN(C)CC1" * 2,
        "phase": "Launched",
        "passed_str_profiling": "TRUE",
        "row_name": rows["ModelID"],
    }
    return _csv(pd.DataFrame(columns), index=False, na_rep="NA")


def gdsc(response, drugs, models, name):
    rows, drugs = _long(response, drugs, models), _with_ids(drugs)
    columns = {
        "DATASET": name,
        "NLME_RESULT_ID": 343,
        "NLME_CURVE_ID": range(15_946_310, 15_946_310 + len(rows)),
        "COSMIC_ID": rows["COSMICID"].astype(int),
        "CELL_LINE_NAME": rows["CellLineName"],
        "SANGER_MODEL_ID": rows["SangerModelID"],
        "TCGA_DESC" if name == "GDSC1" else "CANCER_TYPE": "UNCLASSIFIED",
        "DRUG_ID": rows["number"],
        "DRUG_NAME": rows["drug"],
        "PUTATIVE_TARGET": rows["targets"],
        "PATHWAY_NAME": rows["mechanism"],
        "COMPANY_ID": 1046,
        "WEBRELEASE": "Y",
        "MIN_CONC": 0.01,
        "MAX_CONC": 10,
        "LN_IC50": 8 * rows["value"] - 4,
        "AUC": rows["value"],
        "RMSE": 0.08,
        "Z_SCORE": 5 * rows["value"] - 2,
    }
    pd.DataFrame(columns).to_excel(workbook := io.BytesIO(), index=False, engine="xlsxwriter")
    compounds = {"DRUG_ID": drugs["number"], "SCREENING_SITE": "SANGER", "DRUG_NAME": drugs.index}
    compounds |= {"SYNONYMS": "", "TARGET": drugs["targets"], "TARGET_PATHWAY": drugs["mechanism"]}
    return [workbook.getvalue(), _csv(pd.DataFrame(compounds), index=False)]


def _by_id(frame, models):
    return frame.set_axis(models.loc[frame.index, "ModelID"].tolist())


def _with_ids(drugs):
    drugs = drugs.reindex(columns=["targets", "mechanism"]).astype("str")
    return drugs.assign(
        targets=drugs["targets"].str.replace(";", ", "),
        number=range(1001, 1001 + len(drugs)),
        broad_id=[f"BRD-K9{number:07}-001-01-1" for number in range(len(drugs))],
    )


def _long(response, drugs, models):
    rows = response.rename_axis(index="line", columns="drug").stack().dropna().rename("value")
    return rows.reset_index().join(models, on="line").join(_with_ids(drugs), on="drug")


def _csv(frame, **options):
    return frame.to_csv(lineterminator="\n", **options).encode()
