from dataclasses import replace

import pandas as pd
import pytest

from tests.core.analyses.tissues.panels import public_panel
from tests.core.stored_models.models import stored
from theramark.panel import Layer
from theramark.readers.names.features import match_features
from theramark.stored_models.aligning import align


def matched(ours, theirs):
    return match_features(dict.fromkeys(ours, ()), Layer(pd.DataFrame(columns=theirs)), "protein")


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("HER2_pY1248_Caution", "her2-py1248"),
        ("CD20 _Caution", "CD20"),
        ("Akt_pS473-R-V", "AKT_pS473"),
        ("14-3-3_beta", "X14.3.3_beta"),
        ("BRAF (673)", "BRAF"),
        ("BRAF..673.", "BRAF (ENSG00000157764)"),
        ("B-Raf", "BRAF"),
        ("KRTAP1-1", "KRTAP1.1"),
    ],
)
def test_spellings_of_one_feature_match_both_ways(name, other):
    assert matched([name], [other]) == {name: other}
    assert matched([other], [name]) == {other: name}


@pytest.mark.parametrize(
    ("name", "other"),
    [
        ("KRTAP1-1", "KRTAP11"),
        ("Akt_pS473", "Akt"),
        ("Bim(CST2933)", "Bim(EP1036)"),
        ("PC (36)", "PC (38)"),
        ("CD4+", "CD4-"),
        ("TP53_R213*", "TP53_R213"),
    ],
)
def test_different_features_never_match(name, other):
    assert matched([name], [other]) == {}


def test_the_closest_spelling_wins_and_a_tie_matches_neither():
    assert matched(["gsk-3", "gsk3"], ["GSK3", "GSK_3"]) == {"gsk-3": "GSK_3", "gsk3": "GSK3"}
    assert matched(["Bak"], ["BAK", "Bak_Caution"]) == {}


def test_a_model_finds_all_of_its_antibodies_without_their_caution(data):
    panel = public_panel(data, "ccle24", "sensitive")
    panel = replace(panel, response=panel.response[["PD-0325901"]])
    rppa = panel.layers["rppa"]
    plain = rppa.values.rename(columns=lambda name: name.removesuffix("_Caution"))
    model = stored(panel, layers=("rppa",))[0]
    aligned = align(model, replace(panel, layers={"rppa": replace(rppa, values=plain)}))
    assert aligned.layers["shared"].item() == 214
