"""A run's held-out predictions, and the run as a stored model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.lacrosse.simulated import planted_panel
from tests.core.analyses.lacrosse.test_analysis import LINES, SHORT, run
from theramark.analyses.compare.analysis import Compare
from theramark.analyses.compare.parameters import CompareParameters
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.analyses.lacrosse.fitting import FittedLacrosse
from theramark.errors import InputError
from theramark.evaluation.scores import REPORTED
from theramark.methods.models.catalogue import MODELS
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute
from theramark.stored_models.model import feature_values

PLAIN = planted_panel()
PANEL = replace(
    PLAIN,
    response=-3 * PLAIN.response,
    higher_is="resistant",
    samples=PLAIN.samples.assign(patient=[f"patient {i // 2}" for i in range(len(LINES))]),
)


@pytest.fixture(scope="module")
def result():
    return run(PANEL, sweeps=300, chains=2)


def assert_predicts_as_the_run(result):
    new = planted_panel(lines=30, seed=3)
    new.layers["protein"].values.iloc[::4, 3] = np.nan
    new = replace(new, samples=new.samples.replace("colon", "bone"))
    model, lines = result.stored_model(), LINES[:30]
    predicted = model.predict(feature_values(new, model.features, lines), new.tissues.tolist())
    expected = FittedLacrosse.from_tables(result.tables).predict(new, lines)
    np.testing.assert_allclose(predicted, expected, rtol=1e-10)
    return model


def test_the_stored_model_predicts_as_the_run_with_intervals(result):
    model = assert_predicts_as_the_run(result)
    drug = model.drugs["D00"]
    weights = pd.Series(drug.weights, model.features["feature"].iloc[drug.kept])
    assert set(weights.nlargest(2).index) == {"P03", "P17"}
    assert drug.response_scale == pytest.approx(-PANEL.response["D00"].std())
    assert model.accuracy["coverage"].between(0.85, 0.95).all()
    assert list(model.lines.index) == LINES


def test_every_response_is_held_out_once_with_its_patient(result):
    rows = result["predictions"]
    observed = rows.pivot(index="cell_line", columns="drug", values="observed")
    np.testing.assert_array_equal(observed, PANEL.response)
    assert (rows.groupby(rows["cell_line"].map(PANEL.patients))["fold"].nunique() == 1).all()
    pve = result["drugs"].set_index("drug")["pve"]
    own = rows.query("drug == 'D00'")
    others = [own["observed"][own["fold"] != fold] for fold in own["fold"]]
    means, sds = np.transpose([(other.mean(), other.std()) for other in others])
    errors = [(((own["observed"] - guess) / sds) ** 2).sum() for guess in (own["predicted"], means)]
    assert pve["D00"] == pytest.approx(1 - errors[0] / errors[1])
    assert pve[:9].min() > 0.25 > 0.03 > pve[9:].max()
    assert any(f"most for {pve.idxmax()} ({pve.max():.0%})" in n for n in result.page().notes)


def test_the_refits_are_those_of_compare_with_one_short_chain():
    panel = replace(PANEL, samples=PANEL.samples.assign(part=np.arange(len(LINES)) // 2 % 3))
    options = {"fold_column": "part", "repeats": 2, "max_lcs": 4, "drugs": ("D00", "D01", "D04")}
    result = run(panel, sweeps=150, chains=2, **options)
    short = {"models": ["lacrosse"], "sweeps": 12, "chains": 1}
    parameters = CompareParameters(**options).model_copy(update=short)
    compared = execute(Compare(), panel, parameters, jobs=1, progress=False)
    assert result["predictions"]["predicted"].equals(compared["predictions"]["predicted"])
    scores = list(REPORTED)
    pd.testing.assert_frame_equal(result["drugs"][scores], compared["by_drug"][scores])
    pd.testing.assert_frame_equal(result["summary"][scores], compared["summary"][scores])
    part = excerpt_of(Lacrosse(), panel, result.parameters, result.tables)
    assert run(part.panel, **part.parameters.model_dump())["drugs"].equals(result["drugs"])


def test_a_run_whose_refits_fail_keeps_its_lcs_and_its_model(monkeypatch):
    def fail(*_):
        raise np.linalg.LinAlgError

    monkeypatch.setattr(type(MODELS["lacrosse"]), "fit", fail)
    result = run(PANEL, **SHORT)
    assert result.failures
    assert len(result["lcs"])
    assert result["drugs"]["pve"].isna().all()
    assert not any("held-out" in note for note in result.page().notes)
    assert assert_predicts_as_the_run(result).accuracy["margin"].isna().all()


def test_ten_patients_are_enough_to_hold_lines_out():
    few = PANEL.only(LINES[:20])
    assert run(few, **SHORT)["drugs"]["pve"].notna().all()
    with pytest.raises(InputError, match="10 from different patients"):
        run(few.only(LINES[:18]), **SHORT)
