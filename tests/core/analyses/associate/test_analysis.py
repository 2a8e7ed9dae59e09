from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from tests.core.analyses.associate.panels import frame, messy_panel, view
from theramark import associate
from theramark.analyses.associate import analysis
from theramark.errors import InputError
from theramark.explorer.associations import drug_associations
from theramark.methods.association.scan import scan
from theramark.panel import Layer, Panel


@pytest.mark.parametrize(
    ("method", "lines"), [("spearman", 90), ("pearson", 90), ("spearman", 2400)]
)
def test_the_table_equals_the_pair_by_pair_path(method, lines):
    panel = messy_panel(lines=lines)
    values = panel.layers["rna"].values
    values = values.assign(flat=0.1, offset=1e6 + values["G0"], tissue=panel.tissues.eq("T1") * 2.0)
    values.loc[["L0005", "elsewhere"]] = np.nan
    response = panel.response.assign(capped=panel.response["D0"].clip(upper=0), flat=0.3, no=np.nan)
    panel = replace(panel, response=response, layers={"rna": Layer(values)})
    table = associate(panel, method=method, progress=False)["associations"]
    plain = scan(panel, panel.layers["rna"], list(panel.response), method=method)
    for name in (
        "n",
        "difference",
        "p_value",
        "p_textbook",
        "effect_beyond_tissue",
        "p_beyond_tissue",
    ):
        assert_allclose(table[name], plain[name], rtol=1e-6, err_msg=name)
    for row in table.dropna(subset="p_value").itertuples():
        pairs = pd.concat([values[row.feature], response[row.drug]], axis=1).dropna()
        assert_allclose(row.spearman, pairs.corr("spearman").iloc[0, 1], atol=1e-9)
        assert_allclose(row.pearson, pairs.corr().iloc[0, 1], atol=1e-9)
    for _, family in table.dropna(subset="p_value").groupby("drug"):
        assert_allclose(family.q_value, stats.false_discovery_control(family.p_value))


@pytest.mark.parametrize("lines", [70, 1800, 2600])
def test_many_drugs_with_gaps_equal_pandas_whatever_the_ties(lines):
    rng = np.random.default_rng(0)
    x, y = frame(rng.normal(size=(lines, 1)), "G"), frame(rng.normal(size=(lines, 35)), "D")
    y.iloc[:, 1:] = y.iloc[:, 1:].mask(rng.random((lines, 34)) < 0.2)
    g = x["G0"]
    x = x.assign(low=g.clip(lower=2), high=g.clip(upper=0), pairs=g.rank() // 2, same=y["D0"])
    x["mutant"] = (y["D0"] > 0).astype(float)
    panel = Panel(y, "sensitive", {"rna": Layer(x)})
    table = associate(panel, progress=False)["associations"]
    for method in ("spearman", "pearson"):
        found = table.pivot(index="feature", columns="drug", values=method)
        assert_allclose(found.loc[x.columns, y.columns], x.join(y).corr(method).iloc[:6, 6:])


def test_an_outlier_does_not_turn_the_verdict_against_the_ranks():
    x, y = np.random.default_rng(0).normal(size=(2, 60, 1))
    y = x + 0.3 * y
    y[x.argmin()] = 1e6
    panel = Panel(frame(y, "D"), "sensitive", {"rna": Layer(frame(x, "G"))})
    assert "higher G0 goes with sensitivity" in associate(panel, progress=False).page().notes[0]


def test_an_outlier_in_a_line_without_the_response_changes_nothing():
    x, y = (frame(a, "X") for a in np.random.default_rng(0).normal(size=(2, 60, 2)))
    x.iloc[0], y.iloc[0, 0], y.iloc[1:, 1] = 1e9, np.nan, np.nan
    y.iloc[1:, 0] = x.iloc[1:, 0] ** 3
    table = associate(Panel(y, "sensitive", {"rna": Layer(x)}), progress=False)["associations"]
    assert_allclose(table["pearson"][:2], x.corrwith(y["X0"]))


def test_infinite_values_count_as_missing():
    def with_value(value):
        panel = messy_panel(drugs=14)
        response, values = panel.response.copy(), panel.layers["rna"].values.copy()
        response.loc["L0003"], values.loc["L0004", "G0"] = value, -value
        return replace(panel, response=response, layers={"rna": Layer(values)})

    panels = [with_value(np.inf), with_value(np.nan)]
    pd.testing.assert_frame_equal(*(associate(p, progress=False)["associations"] for p in panels))
    pd.testing.assert_frame_equal(*(drug_associations(p, "D0") for p in panels))


def test_markers_are_reported_raw_where_every_line_is_its_own_tissue():
    panel = messy_panel()
    panel = replace(panel, samples=panel.samples.assign(tissue=panel.samples.index))
    page = associate(panel, progress=False).page()
    assert page.verdict.endswith("3 of 3 drugs.")
    assert "The strongest: higher G0" in page.notes[0]


def test_few_lines_do_not_give_markers_from_noise():
    rng = np.random.default_rng(0)
    y, x = frame(rng.normal(size=(10, 40)), "D"), frame(rng.normal(size=(10, 10_000)), "G")
    result = associate(Panel(y, "sensitive", {"rna": Layer(x)}), progress=False)
    assert (result["counts"]["found"] > 0).sum() <= 4
    textbook = result["associations"].groupby("drug")["p_textbook"].min()
    assert (textbook < 0.05 / 10_000).sum() > 4


def test_the_size_of_units_does_not_change_the_table(monkeypatch):
    whole = associate(messy_panel(), progress=False)["associations"]
    monkeypatch.setattr(analysis, "_PAIRS_IN_A_UNIT", 1)
    pd.testing.assert_frame_equal(associate(messy_panel(), progress=False)["associations"], whole)


def test_the_page_names_the_planted_marker():
    result = associate(messy_panel(), progress=False)
    assert result.verdict == "Associations were found for 3 of 3 drugs beyond tissue."
    assert "The strongest: higher G0 RNA" in result.page().opening_notes[0]
    assert set(result.page(view(drug="D2")).blocks["leading"].rows["drug"]) == {"D2"}


def test_markers_from_noise_are_put_down_to_chance():
    y, x = np.random.default_rng(0).normal(size=(2, 40, 100))
    panel = Panel(frame(y, "D"), "sensitive", {"rna": Layer(frame(x, "G"))})
    assert associate(panel, progress=False).verdict.endswith("chance alone could give that.")
    assert "chance" not in associate(messy_panel(), progress=False).verdict


def test_one_tissue_is_not_adjusted_for():
    result = associate(messy_panel(), tissues="T0", drugs="D0", progress=False)
    assert result["associations"]["p_beyond_tissue"].isna().all()
    assert "beyond tissue" not in result.verdict


def test_too_few_lines_and_unknown_names_are_refused():
    with pytest.raises(InputError, match="needs 5 cell lines"):
        associate(messy_panel(lines=4), progress=False)
    with pytest.raises(InputError, match='Did you mean "rna"'):
        associate(messy_panel(), layers="rnaa", progress=False)
