"""A run's held-out predictions, and the run as a stored model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.analyses.lacrosse.simulated import planted_panel
from tests.core.analyses.lacrosse.test_analysis import LINES, SHORT, run
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.analyses.lacrosse.fitting import FittedLacrosse
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.stored_models.model import feature_values
from theramark.tables import Tables, write_parquet

PLAIN = planted_panel()
PANEL = replace(
    PLAIN,
    response=-3 * PLAIN.response,
    higher_is="resistant",
    samples=PLAIN.samples.assign(patient=[f"patient {i // 2}" for i in range(len(LINES))]),
)


@pytest.fixture(scope="module")
def result():
    return run(PANEL, sweeps=500, chains=1)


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
    means = [own["observed"][own["fold"] != fold].mean() for fold in own["fold"]]
    errors = [((own["observed"] - guess) ** 2).sum() for guess in (own["predicted"], means)]
    assert pve["D00"] == pytest.approx(1 - errors[0] / errors[1])
    assert pve[:9].min() > 0.25 > 0.03 > pve[9:].max()
    assert any(f"most for {pve.idxmax()} ({pve.max():.0%})" in n for n in result.page().notes)


def test_a_refit_does_not_read_the_responses_that_it_predicts():
    parameters = LacrosseParameters(**SHORT)
    unit = Lacrosse().plan(PANEL, parameters)[-1]
    first = Lacrosse().compute(PANEL, parameters, unit, lambda share: None)["predictions"]
    response = PANEL.response.copy()
    response.loc[first["cell_line"].unique()] *= -9
    changed = replace(PANEL, response=response)
    second = Lacrosse().compute(changed, parameters, unit, lambda share: None)["predictions"]
    np.testing.assert_array_equal(first["predicted"], second["predicted"])


def test_a_run_stored_without_held_out_predictions_has_a_model_without_intervals(result, tmp_path):
    specs = result.tables.specs
    parts = {name: [tmp_path / name] for name in specs if name != "predictions"}
    for name, (path,) in parts.items():
        table = specs[name].to_arrow(result.tables.read(name))
        write_parquet(table.drop_columns(["sd", "pve"]) if name == "drugs" else table, path)
    old = replace(result, tables=Tables(specs, parts))
    model = assert_predicts_as_the_run(old)
    assert model.accuracy["margin"].isna().all()
    np.testing.assert_allclose(
        model.drugs["D00"].weights, result.stored_model().drugs["D00"].weights
    )
    assert not any("held out" in note for note in old.page().notes)


@pytest.mark.parametrize("patients", [1, 11], ids=["one patient", "few lines"])
def test_a_run_that_cannot_hold_lines_out_still_succeeds(patients):
    few = PANEL.only(LINES[:11])
    samples = few.samples.assign(patient=[f"patient {i % patients}" for i in range(11)])
    result = run(replace(few, samples=samples), **SHORT)
    assert result["predictions"].empty
    assert not result.failures
    assert result["drugs"]["pve"].isna().all()
