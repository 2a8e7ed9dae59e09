import numpy as np
import pytest

from tests.core.upgrades.old_runs import stored, stored_table
from theramark.analyses.lacrosse.fitting import FittedLacrosse


def test_the_overall_pve_is_the_one_that_the_run_showed():
    result, drugs = stored("0002", "lacrosse"), stored_table("0002", "lacrosse", "drugs")
    mean = np.average(drugs["pve"], weights=drugs["n"])
    assert result["summary"]["pve"].item() == pytest.approx(mean)
    assert set(result["predictions"]["repeat"]) == {1}
    assert any("earlier Theramark" in note for note in result.page().notes)
    assert "came from 5 folds" in result.methods


def test_a_run_without_sds_or_held_out_predictions_has_the_same_model():
    drugs = stored_table("0002", "lacrosse", "drugs").drop(columns=["sd", "pve"])
    older = stored("0002", "lacrosse", drugs=drugs, predictions=None)
    found, expected = (
        FittedLacrosse.from_tables(result.tables) for result in (older, stored("0002", "lacrosse"))
    )
    assert found.held_out.empty
    assert found.lines == expected.lines != []
    for drug, model in expected.drugs.items():
        np.testing.assert_allclose(found.drugs[drug].weights, model.weights)
        assert found.drugs[drug].response_scale == pytest.approx(model.response_scale)
    assert not any("held-out" in note for note in older.page().notes)
