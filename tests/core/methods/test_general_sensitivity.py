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
