import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from theramark.explorer.search import search
from theramark.panel import Layer, Panel

LINES = ["SK-BR-3", "697", "A375"]


def matrix(columns):
    return pd.DataFrame(np.ones((3, len(columns))), index=LINES, columns=columns)


PANEL = Panel(
    matrix(["Erlotinib", "PD-0325901"]),
    "sensitive",
    {
        "rna": Layer(matrix(["EGFR", "VEGFR"]), genes={"EGFR": ("EGFR",), "VEGFR": ("VEGFR",)}),
        "rppa": Layer(
            matrix(["EGFR_pY1068", "HER2"]), genes={"HER2": ("ERBB2",), "EGFR_pY1068": ("EGFR",)}
        ),
    },
    samples=pd.DataFrame({"synonyms": ["ACH-000219"]}, index=["A375"]),
    drugs=pd.DataFrame({"targets": ["EGFR"]}, index=["Erlotinib"]),
)


def test_whole_names_come_first_then_beginnings_parts_and_targets():
    assert [(hit.noun, hit.name) for hit in search(PANEL, "egfr")] == [
        ("gene", "EGFR"),
        ("feature", "EGFR_pY1068"),
        ("gene", "VEGFR"),
        ("drug", "Erlotinib"),
    ]


@pytest.mark.parametrize(
    ("typed", "link"),
    [
        ("skbr", "explore/line?cell_line=SK-BR-3"),
        ("697", "explore/line?cell_line=697"),
        ("pd 0325", "explore/drug?drug=PD-0325901"),
        ("erbb2", "explore/gene?gene=ERBB2"),
        ("egfr_py", "explore/gene?gene=EGFR_pY1068"),
        ("EGFR_pY1068_Caution", "explore/gene?gene=EGFR_pY1068"),
        ("mirdamet", "explore/drug?drug=PD-0325901"),
        ("erlotinib hydrochloride", "explore/drug?drug=Erlotinib"),
        ("SKBR3_BREAST", "explore/line?cell_line=SK-BR-3"),
        ("ach-000219", "explore/line?cell_line=A375"),
    ],
)
def test_a_name_is_found_however_it_is_spelt(typed, link):
    assert search(PANEL, typed)[0].link == link


def test_features_alone_can_be_asked_for():
    assert [hit.name for hit in search(PANEL, "egfr", only="feature", limit=2)] == [
        "EGFR",
        "EGFR_pY1068",
    ]


@given(st.text(alphabet=".*([\\^$%_ "))
def test_patterns_are_not_interpreted(typed):
    assert search(PANEL, typed) == []
