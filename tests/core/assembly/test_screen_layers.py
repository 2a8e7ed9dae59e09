"""A screen as a layer: its kind, direction, values and names."""

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.readers.values.test_values import GDSC
from theramark.errors import InputError
from theramark.panel import Layer
from theramark.runs.panel_file import load_saved_panel, save_panel
from theramark.screens.screen import own_screens, reference_screens

LINES = [f"ACH-{number:06}" for number in range(1, 31)]
GENES = ["BRAF", "CDK6", "EGFR", "KRAS", "MDM2", "TP53"]


def matrix(columns, seed=0):
    values = np.random.default_rng(seed).normal(-0.3, 0.4, (len(LINES), len(columns)))
    return pd.DataFrame(values.round(4), LINES, columns)


def with_layer(table, options=None, **files):
    response = matrix(["Alphanib", "Betanib"], seed=1)
    layers, options = {"screen": table}, {"screen": options or {}}
    return theramark.read_panel(
        response, higher_is="sensitive", layers=layers, options=options, **files
    )


@pytest.mark.parametrize("kind", ["dependency", "drug-screen"])
def test_a_screen_keeps_its_values_and_direction_through_a_bundle(tmp_path, kind):
    values = 100 * matrix(GENES).abs()
    with (tmp_path / "panel.zip").open("wb") as file:
        save_panel(with_layer(values, {"kind": kind, "higher_is": "resistant"}), file)
    layer = load_saved_panel(tmp_path / "panel.zip").layers["screen"]
    assert (layer.kind, layer.higher_is, layer.transform) == (kind, "resistant", "none")
    np.testing.assert_array_equal(layer.values, values)


def test_a_direction_is_never_guessed():
    with pytest.raises(InputError, match='"higher_is": "resistant"'):
        with_layer(matrix(GENES), {"kind": "dependency"})
    with pytest.raises(InputError, match="needs higher_is"):
        Layer(matrix(GENES), "drug-screen")
    with pytest.raises(InputError, match="no direction"):
        Layer(matrix(GENES), "rna", higher_is="sensitive")


WITH_IDS = [f"{gene} ({number})" for number, gene in enumerate(GENES, 670)]
EFFECTS = matrix(WITH_IDS)
PROBABILITIES = (-EFFECTS).clip(0, 1)
RIBOSOME = matrix([f"RPL{number}" for number in range(3, 25)]) - 1
GENOME = pd.concat([RIBOSOME, matrix([f"ZNF{number}" for number in range(200)]) + 0.3], axis=1)
IC50S = (10 ** (3 * matrix(["AZD6244", "PLX4720", "XL184"]) + 3)).round(3)


def saved(folder, name, table):
    table.to_csv(folder / name)
    return folder / name


@pytest.mark.parametrize(
    ("filename", "table", "measure", "higher_is"),
    [
        ("CRISPRGeneEffect.csv", EFFECTS, "gene effect", "resistant"),
        ("CRISPR_(DepMap_Public_24Q4+Score,_Chronos).csv", EFFECTS, "gene effect", "resistant"),
        ("D2_combined_gene_dep_scores.csv", EFFECTS.T, "gene effect", "resistant"),
        ("CRISPRGeneDependency.csv", PROBABILITIES, "probability of dependency", "sensitive"),
    ],
)
def test_a_file_of_knockouts_needs_no_option(tmp_path, filename, table, measure, higher_is):
    path = saved(tmp_path, filename, table)
    panel, reference = with_layer(path), theramark.read_panel(path)
    assert panel.layers["screen"].genes == {gene: (gene,) for gene in GENES}
    for screen in (*own_screens(panel), *reference_screens(panel, reference)):
        assert (screen.treatment, screen.values.columns.tolist()) == ("knockout", GENES)
        assert (screen.readout.label(), screen.readout.higher_is) == (measure, higher_is)
        np.testing.assert_array_equal(screen.values, table if len(table) == 30 else table.T)


def test_gene_effects_are_known_by_the_genes_that_every_line_needs(tmp_path):
    layer = with_layer(saved(tmp_path, "download.csv", GENOME)).layers["screen"]
    assert (layer.kind, layer.higher_is) == ("dependency", "resistant")


@pytest.mark.parametrize(
    ("filename", "table"),
    [
        ("crispr.csv", EFFECTS),
        ("gene_effect_negated.csv", -EFFECTS),
        ("gene_dependency.csv", EFFECTS),
        ("auc.csv", matrix(["erlotinib", "lapatinib", "paclitaxel"]) + 2),
    ],
)
def test_a_name_that_the_values_do_not_bear_out_settles_no_direction(tmp_path, filename, table):
    path = saved(tmp_path, filename, table)
    with pytest.raises(InputError, match="which way its values run"):
        with_layer(path)
    assert with_layer(path, {"higher_is": "sensitive"}).layers["screen"].higher_is == "sensitive"
    assert with_layer(path, {"kind": "other"}).layers["screen"].higher_is is None


@pytest.mark.parametrize(
    ("filename", "table", "kind"),
    [
        ("CRISPR_guides.csv", (1000 * EFFECTS.abs()).round(), "other"),
        ("CRISPR_clones_proteomics.csv", EFFECTS, "protein"),
        ("download.csv", GENOME + 5, "other"),
    ],
)
def test_other_layers_are_no_screens(tmp_path, filename, table, kind):
    assert with_layer(saved(tmp_path, filename, table)).layers["screen"].kind == kind


def test_a_row_of_several_genes_has_each_and_twice_a_symbol_keeps_its_ids(tmp_path):
    table = matrix(["HBA1&HBA2 (3039&3040)", "TEC (7006)", "TEC (100124696)", *WITH_IDS])
    genes = with_layer(saved(tmp_path, "RNAi_DEMETER2.csv", table)).layers["screen"].genes
    assert genes["HBA1&HBA2 (3039&3040)"] == ("HBA1", "HBA2")
    assert genes["TEC (7006)"] == genes["TEC (100124696)"] == ("TEC",)


DOSES = "cell_line,drug,dose (uM),viability\n" + "".join(
    f"{line},Alphanib,{dose},{1 / (1 + dose / at):.3f}\n"
    for at, line in enumerate(LINES[:4], 1)
    for dose in (0.01, 0.1, 1, 10)
)


@pytest.mark.parametrize(
    ("filename", "text", "options"),
    [
        ("fitted.csv", GDSC, {}),
        ("fitted.csv", GDSC, {"value_column": "LN_IC50"}),
        ("IC50_nM.csv", IC50S.to_csv(), {"higher_is": "resistant"}),
        ("wells.csv", DOSES, {"kind": "drug-screen"}),
    ],
    ids=["GDSC", "its IC50s", "IC50s", "doses"],
)
def test_a_drug_screen_is_read_as_a_response_is(tmp_path, filename, text, options):
    (path := tmp_path / filename).write_text(text)
    given = {"higher_is": options.get("higher_is"), "options": {"response": options}}
    response = theramark.read_panel(path, **given)
    layer = theramark.read_panel(layers={"other": path}, options={"other": options}).layers["other"]
    assert (layer.kind, layer.genes) == ("drug-screen", {})
    assert (layer.measure, layer.higher_is) == (response.measure, response.higher_is)
    pd.testing.assert_frame_equal(layer.values, response.response)


def test_a_drug_table_names_and_describes_a_screens_drugs(tmp_path):
    ids = [f"BRD:BRD-K9000000{number}-001-01-1" for number in range(2)]
    table = {"IDs": ids, "Drug.Name": ["ONE", "TWO"], "repurposing_target": ["EGFR", "BRAF"]}
    table |= {"MOA": ["inhibitor", "degrader"], "Synonyms": ["uno", "due"], "price": [1, 2]}
    panel = with_layer(saved(tmp_path, "matrix.csv", matrix(ids).T), drugs=pd.DataFrame(table))
    with (tmp_path / "panel.zip").open("wb") as file:
        save_panel(panel, file)
    (screen,) = own_screens(load_saved_panel(tmp_path / "panel.zip"))
    assert screen.readout.description == "log2 fold change, where higher is more resistant"
    assert screen.values["TWO"].tolist() == matrix(ids)[ids[1]].tolist()
    known = {"targets": "BRAF", "mechanism": "degrader", "Synonyms": "due"}
    assert screen.described.loc["TWO"].to_dict() == known
