import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import KFold, cross_val_predict

from theramark.assembly.demo import PLANTED, simulated_panel

PANEL = simulated_panel()


def within_tissues(values):
    return values - values.groupby(PANEL.tissues).transform("mean")


def test_the_demo_is_repeatable_and_says_that_it_is_simulated():
    assert PANEL.simulated
    assert PANEL.response.shape == (90, 12)
    assert PANEL.response.isna().any(axis=None)
    assert (PANEL.tissues.nunique(), PANEL.patients.nunique()) == (3, 86)
    pd.testing.assert_frame_equal(PANEL.response, simulated_panel().response)
    assert not PANEL.response.equals(simulated_panel(1).response)


@pytest.mark.parametrize("layer", ["protein", "rna"])
@pytest.mark.parametrize("drug", PLANTED)
def test_pls_finds_what_was_planted_and_no_more(drug, layer):
    truth = PLANTED[drug]
    response = PANEL.response.loc[PANEL.lines_in(layer), drug].dropna()
    values = PANEL.layers[layer].values.loc[response.index]
    values = values.mask(values.isna().to_numpy(), np.broadcast_to(values.mean(), values.shape))
    folds = KFold(5, shuffle=True, random_state=0)
    predicted = pd.Series(
        cross_val_predict(PLSRegression(2), values.to_numpy(), response.to_numpy(), cv=folds),
        values.index,
    )
    beyond_tissue = spearmanr(within_tissues(predicted), within_tissues(response)).statistic
    if truth.layer == layer:
        assert beyond_tissue > 0.55
        markers = values[[name for name, _ in truth.markers]].corrwith(response)
        assert list(np.sign(markers)) == [sign for _, sign in truth.markers]
    else:
        assert beyond_tissue < 0.25
    if truth.tissue:
        assert spearmanr(predicted, response).statistic > 0.5
