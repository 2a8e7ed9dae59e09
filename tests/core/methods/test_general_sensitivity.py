from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.methods.association import general_sensitivity as module
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.panel import Panel


def test_a_share_of_many_drugs_gives_nearly_the_levels_that_all_do(monkeypatch):
    rng = np.random.default_rng(0)
    planted = rng.normal(size=(60, 1))
    response = pd.DataFrame(planted + rng.normal(size=(60, 240))).mask(rng.random((60, 240)) < 0.2)
    panel = Panel(response, "sensitive")
    from_all = general_sensitivity(panel)
    monkeypatch.setattr(module, "MOST_INFORMING", 80)
    from_some = general_sensitivity(replace(panel))
    assert from_some.unrelated.max() == 80 < from_all.unrelated.min()
    assert from_some.levels.corrwith(from_all.levels).min() > 0.98
    assert from_some.levels.corrwith(pd.Series(planted[:, 0])).min() > 0.98


def test_the_levels_among_many_drugs_are_those_of_each_drugs_own_eigenvector(monkeypatch):
    """The gaps lie in blocks, and a family of alike drugs leads the first component of all."""
    rng = np.random.default_rng(0)
    values = 0.5 * rng.normal(size=(120, 1)) + rng.normal(size=(120, 200))
    values[:, :50] += 4 * rng.normal(size=(120, 1))
    values[:30, 60:120] = values[100:, 150:] = np.nan
    response = pd.DataFrame(values)
    drugs = pd.DataFrame({"targets": [f"T{number % 35}" for number in range(200)]})
    monkeypatch.setattr(module, "MOST_INFORMING", 100)
    found = general_sensitivity(Panel(response, "sensitive", drugs=drugs))
    standard, r = (response - response.mean()) / response.std(), response.corr()
    for drug in (0, 1, 70, 71, 199):
        others = [d for d in range(0, 200, 2) if abs(r[drug][d]) <= 0.7 and (d - drug) % 35]
        filled = standard[others].fillna(0).to_numpy()
        loadings = np.linalg.eigh(filled.T @ filled)[1][:, -1]
        loadings *= np.sign(loadings.sum())
        weights = standard[others].notna().to_numpy() @ loadings**2 + 1 / len(others)
        expected = filled @ loadings / weights
        assert found.unrelated[drug] == len(others)
        np.testing.assert_allclose(found.levels[drug], expected, atol=0.002 * expected.std())
        alone = general_sensitivity(Panel(response, "sensitive", drugs=drugs), [drug]).levels
        np.testing.assert_array_equal(alone[drug], found.levels[drug])
