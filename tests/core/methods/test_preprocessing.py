from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from theramark.evaluation.splits import hold_out
from theramark.methods.preprocessing import Features, paper_limits
from theramark.panel import Layer

WAVE = np.array([-1.0, 1.0] * 6)
VALUES = pd.DataFrame(
    {
        "strong": 5 + WAVE,
        "low": WAVE,
        "quiet": 5 + 0.3 * WAVE,
        "flat": 5 + 0.01 * WAVE,
        "constant": np.full(12, 0.1),
        "varies only when held out": np.r_[np.full(10, 5.0), 0, 50],
        "mostly missing": np.r_[np.full(6, np.nan), 5 + WAVE[:6]],
    }
)


@pytest.mark.parametrize(
    ("kind", "scale", "transform", "kept"),
    [
        ("rna", "log", "none", ["strong"]),
        ("rna", "counts", "log2(1+CPM)", ["strong"]),
        ("rna", "log-ratio", "none", ["strong", "low"]),
        ("rna", "z-score", "none", ["strong", "low", "quiet", "flat"]),
        ("protein", "linear", "log2", ["strong", "low", "quiet"]),
        ("protein", "log-ratio", "none", ["strong", "low", "quiet"]),
        ("protein", "linear", "none", ["strong", "low", "quiet", "flat"]),
        ("other", "log", "none", ["strong", "low", "quiet", "flat"]),
    ],
)
def test_the_papers_filter_suits_the_layer_and_reads_training_lines(kind, scale, transform, kept):
    fold = hold_out(np.arange(12), np.array([10, 11]), np.random.default_rng(0))
    layer = Layer(VALUES, kind, scale, transform)
    (block,) = Features.of(replace(layer, limits=paper_limits(layer))).standardise(fold)
    assert VALUES.columns[block.kept].tolist() == kept
