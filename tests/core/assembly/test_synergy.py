import numpy as np
import pandas as pd
import pytest

import theramark
from tests.combination_screens import DOSES, as_file, block, hill, independent
from theramark.assembly.synergy import synergy_response
from theramark.errors import InputError
from theramark.methods.synergy.scores import score_blocks

SURFACE = independent(hill(3, 1, 0.5), hill(3, 1, 0.5), boost=0.8)
FULL = block(SURFACE)
A, B = FULL["dose"], FULL["partner_dose"]
HIGHER = np.geomspace(0.05, 50, 9)


def lines(wells, batch, count=4):
    return pd.concat(wells.assign(cell_line=f"{batch}{number}") for number in range(count))


@pytest.mark.parametrize("model", ["bliss", "hsa", "loewe", "zip"])
def test_lines_with_the_same_doses_have_their_blocks_scores(model):
    wells = pd.concat([FULL, block(independent(), line="SIM-002"), FULL.assign(partner="C")])
    matrix, notes = synergy_response(wells, model)
    assert matrix.columns.tolist() == ["A + B", "A + C"]
    assert matrix.stack().dropna().tolist() == pytest.approx(score_blocks(wells).scores[model])
    assert len(notes) == 1


def diagonal(wells):
    a, b = wells["dose"], wells["partner_dose"]
    return wells[(a == b) | (a * b == 0)]


@pytest.mark.parametrize(
    ("usual", "other"),
    [
        (FULL, block(SURFACE, DOSES[2:])),
        (FULL, block(SURFACE, HIGHER)),
        (FULL, block(SURFACE, HIGHER, DOSES)),
        (diagonal(FULL), diagonal(block(SURFACE, HIGHER))),
        (block(SURFACE, [1.0], DOSES), block(SURFACE, [1.0], HIGHER)),
    ],
)
def test_equal_lines_that_were_tested_over_other_doses_get_equal_responses(usual, other):
    wells = pd.concat([lines(usual, "usual", 5), lines(other, "other")])
    assert np.ptp(score_blocks(wells, ["bliss"]).scores["bliss"]) > 3
    matrix, notes = synergy_response(wells, "bliss")
    assert matrix.count().item() == 9
    assert np.ptp(matrix["A + B"]) < 0.5
    assert "compared over the doses that nearly all of them share" in notes[-1]


def test_one_odd_line_does_not_narrow_the_doses_of_the_rest():
    lost = FULL[~(A.eq(DOSES[3]) & B.eq(0))].assign(cell_line="lost")
    wells = pd.concat([lines(FULL, "usual", 20), lost, block(SURFACE, DOSES[:3], line="short")])
    matrix, notes = synergy_response(wells, "bliss")
    response, own = matrix["A + B"], score_blocks(FULL).scores["bliss"].item()
    assert response["usual0"] == pytest.approx(own)
    assert response["lost"] == pytest.approx(own, rel=0.03)
    assert np.isnan(response["short"])
    assert notes[-1].endswith("left missing: 1.")


def test_a_batch_with_no_doses_in_common_is_left_missing():
    wells = pd.concat([lines(FULL, "usual", 5), lines(block(SURFACE, 1e4 * DOSES), "other")])
    matrix, _ = synergy_response(wells, "bliss")
    assert matrix.dropna().index.tolist() == [f"usual{number}" for number in range(5)]


def test_undefined_blocks_are_missing_and_a_model_without_any_score_is_refused():
    anchored = block(SURFACE, [1.0], DOSES, line="SIM-002")
    matrix, notes = synergy_response(pd.concat([FULL, anchored]), "zip")
    assert matrix["A + B"].notna().tolist() == [True, False]
    assert "1 of 2. A + B in SIM-002: A alone has fewer than 3 doses" in notes[1]
    with pytest.raises(InputError, match=r"ZIP synergy is undefined for every dose.*Bliss or HSA"):
        synergy_response(anchored, "zip")


def test_predict_and_the_explorer_find_a_planted_marker_of_synergy(tmp_path):
    """One protein marks the lines in which the pair works, and another those that A kills alone."""
    rng = np.random.default_rng(0)
    names = [f"SIM-{number:03}" for number in range(40)]
    protein = pd.DataFrame(rng.normal(size=(40, 20)), names).add_prefix("PROT")
    truth = pd.concat(
        block(
            independent(hill(10 ** (0.3 * own["PROT7"]), 1, 0.5), boost=0.3 + 0.2 * own["PROT3"]),
            DOSES[2:6],
            line=line,
        )
        for line, own in protein.iterrows()
    )
    wells = truth.assign(viability=rng.normal(truth["viability"], 0.03))
    as_file(wells).to_csv(tmp_path / "pairs.csv", index=False)
    panel = theramark.read_panel(
        tmp_path / "pairs.csv",
        layers={"protein": protein},
        options={"response": {"summary": "bliss"}},
    )
    assert (panel.response.columns.tolist(), panel.measure.name) == (["A + B"], "Bliss synergy")
    best = theramark.drug_associations(panel, "A + B").iloc[0]
    assert (best["feature"], best["effect"] > 0.7) == ("PROT3", True)
    markers = theramark.predict(panel, progress=False, jobs=1)["markers"]
    best = markers.sort_values("inclusion").iloc[-1]
    assert (best["feature"], best["effect"] > 0, best["inclusion"] > 0.9) == ("PROT3", True, True)
    scores = theramark.curves(panel, progress=False, jobs=1)["synergy"]
    assert scores["bliss"].tolist() == pytest.approx(panel.response["A + B"].tolist())
