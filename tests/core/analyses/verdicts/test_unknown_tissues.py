"""The demo's Simdrug-D1 follows tissue alone."""

from dataclasses import replace

import numpy as np
import pytest

import theramark


@pytest.mark.parametrize("choice", [{}, {"model": "pls", "permutations": 99}], ids=str)
def test_nothing_is_beyond_tissue_where_most_lines_have_none(choice):
    panel = theramark.simulated_panel()
    tissues = panel.tissues.where(np.arange(len(panel.tissues)) % 5 == 0)
    panel = replace(panel, samples=panel.samples.assign(tissue=tissues))
    options = {"drugs": "Simdrug-D1", "layers": "protein", "repeats": 1, "progress": False}
    result = theramark.predict(panel, **options, **choice)
    assert result["scores"]["verdict"].tolist() == ["Predictable; tissue not ruled out"]
    assert result.page().caveats[0].startswith("Most cell lines have no tissue")
