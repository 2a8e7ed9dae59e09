"""A line is asked about once for a panel, and one answer holds in all of its files."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tests.core.assembly.readings import matrix, reading
from tests.core.readers.names.test_matching import CATALOGUE
from theramark.assembly.assemble import assemble
from theramark.assembly.files import read_panel
from theramark.errors import InputError

BY_NAME = ["TT_THYROID", "TT_OESOPHAGUS", "SKBR3_BREAST"]
BY_ID = ["ID-2", "ID-3", "ID-1"]


def with_synonyms(role, lines, synonyms):
    return replace(reading(role, matrix(lines)), synonyms=synonyms)


def build(lines=("TT", "SKBR3"), choices=None, catalogue=True, **layers):
    layers = layers or {"names": BY_NAME, "ids": BY_ID, "one": ["TT_THYROID"]}
    return assemble(
        response=reading("response", matrix(lines)),
        higher_is="sensitive",
        layers={name: reading("layer", matrix(rows)) for name, rows in layers.items()},
        samples=[reading("samples", CATALOGUE.rename_axis(None))] if catalogue else [],
        choices=choices or {},
    )


def rows_of(assembly, line="TT"):
    found = (m for matches in assembly.matches.values() for m in matches if m.line == line)
    return [match.match or match.status for match in found]


def test_a_name_is_asked_once_with_each_candidate_once():
    (asked,) = build().lines.questions
    assert (asked.line, asked.settled) == ("TT", False)
    assert [(c.name, c.label, c.tissue) for c in asked.candidates] == [
        ("ID-2", "ID-2", "Thyroid"),
        ("ID-3", "ID-3", "Oesophagus"),
    ]


@pytest.mark.parametrize(
    "choices",
    [
        {"response": {"TT": "ID-3"}},
        {"response": {"TT": "T.T"}},
        {"names": {"TT": "TT_OESOPHAGUS"}},
        {"ids": {"TT": "ID-3"}},
        {"samples:0": {"TT": "ID-3"}, "names": {"TT": "TT_OESOPHAGUS"}},
    ],
)
def test_one_answer_settles_every_file(choices):
    assembly = build(choices=choices)
    assert rows_of(assembly) == ["ID-3", "TT_OESOPHAGUS", "ID-3", "absent"]
    assert assembly.panel.tissues["TT"] == "Oesophagus"
    assert [(q.settled, q.chosen) for q in assembly.lines.questions] == [(True, "ID-3")]
    assert not assembly.lines.contradictions


def test_an_answer_outranks_the_name_that_was_in_doubt():
    assembly = build(choices={"response": {"TT": "ID-3"}}, bare=["TT", "T.T"])
    assert rows_of(assembly) == ["ID-3", "T.T"]


def test_none_of_these_keeps_what_was_never_in_doubt():
    layers = {"own": ["H-292"], "public": ["NCIH292_LUNG"]}
    assembly = build(["H292"], {"response": {"H292": None}}, catalogue=False, **layers)
    assert rows_of(assembly, "H292") == ["H-292", "absent"]
    assert [(q.settled, q.chosen) for q in assembly.lines.questions] == [(True, None)]


def test_a_file_that_the_answer_says_nothing_of_is_asked_about():
    layers = {"x": ["KMH-2", "KM-H2"], "y": ["KMH2_THYROID"]}
    choices = {"response": {"KMH2": "KMH-2"}}
    questions = build(["KMH2"], choices, catalogue=False, **layers).lines.questions
    assert [(q.file, q.settled) for q in questions] == [(None, True), ("y", False)]
    choices["y"] = {"KMH2": "KMH2_THYROID"}
    assembly = build(["KMH2"], choices, catalogue=False, **layers)
    assert rows_of(assembly, "KMH2") == ["KMH-2", "KMH2_THYROID"]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"names": {"TT": "TT_THYROID"}, "ids": {"TT": "ID-3"}}, "Those are two cell lines"),
        ({"one": {"TT": "TT_THYROID"}, "response": {"TT": "ID-3"}}, "for the whole panel"),
        ({"names": {"TT": "TT_THYROID"}, "ids": {"tt": "ID-2"}}, "only one of the two"),
        ({"response": {"TT": "TT_THYROID", "tt": "ID-2"}}, "only one of the two"),
    ],
)
def test_answers_that_contradict_each_other_are_named(choices, cause):
    lines = build(["TT", "tt"], choices).lines
    assert cause in lines.contradiction({key: key for key in lines.matches})
    assert not lines.questions[0].settled


def test_a_candidate_that_one_line_took_is_closed_to_the_other():
    _, other = build(["TT", "tt"], {"response": {"TT": "ID-2"}}).lines.questions
    assert [c.taken_by for c in other.candidates] == ["TT", None]


def test_labels_that_hold_in_one_file_stay_there():
    choices = {"x": {"A": "S1", "B": "S2"}, "y": {"A": "S2", "B": "S1"}, "z": {"A": "B", "B": "A"}}
    layers = {"x": ["S1", "S2"], "y": ["S1", "S2"], "z": "AB", "plain": "AB", "other": ["S1"]}
    assembly = build("AB", choices, catalogue=False, **layers)
    assert rows_of(assembly, "A") == ["S1", "S2", "B", "A", "absent"]
    assert not assembly.lines.contradictions


def test_the_names_that_files_give_their_own_lines_are_matched_and_kept():
    response = with_synonyms("response", ["ACH-000001"], {"ACH-000001": ("A549_LUNG",)})
    layers = {
        "both": with_synonyms("layer", ["SIDM00001", "SIDM00002"], {"SIDM00001": ("A-549",)}),
        "names": reading("layer", matrix(["A549"])),
        "sanger": reading("layer", matrix(["SIDM00002", "SIDM00001"])),
    }
    assembly = assemble(response=response, higher_is="sensitive", layers=layers)
    assert rows_of(assembly, "ACH-000001") == ["SIDM00001", "A549", "SIDM00001"]
    assert assembly.panel.samples["synonyms"].item() == "A549_LUNG|SIDM00001|A-549"


@pytest.mark.parametrize(
    ("first", "later", "expected"),
    [
        (["large_intestine", None], [None, "Bowel"], "large_intestine"),
        (["gut", None], ["Bowel", "Bowel"], "gut"),
        (["gut", None], ["Lung", "Skin"], "Skin"),
        (["gut", None], [None, "Bowel"], "unknown"),
        (["lung", None], ["Skin", "Skin"], "Skin"),
        (["stomach", "oesophagus", None], [None, None, "Esophagus/Stomach"], "unknown"),
    ],
)
def test_a_later_table_never_adds_a_second_name_for_a_tissue(first, later, expected):
    lines = list("ABC")[: len(first)]
    tables = [reading("samples", pd.DataFrame({"tissue": t}, lines)) for t in (first, later)]
    response = reading("response", matrix(lines))
    panel = assemble(response=response, higher_is="sensitive", layers={}, samples=tables).panel
    assert panel.tissues.tolist() == [*first[:-1], expected]


def test_python_settles_a_line_once_and_refuses_the_response_as_a_layer(caplog):
    lines = pd.Index(["TT", *(f"LINE{n}" for n in range(9))], name="cell_line")
    response, layer = (
        pd.DataFrame(np.random.default_rng(seed).random((10, 2)), lines, columns)
        for seed, columns in enumerate([["one", "two"], ["EGFR", "KRAS"]])
    )
    layer = layer.rename({"TT": "TT_THYROID"})

    def read(other=layer, **rest):
        return read_panel(response, higher_is="sensitive", layers={"x": layer, "y": other}, **rest)

    read()
    assert caplog.text.count('Is "TT"') == 1
    assert "TT" in read(matches={"TT": "TT_THYROID"}).lines_in("y")
    with pytest.raises(InputError, match="names no one cell line"):
        read(matches={"TT": "HELA"})
    for copy in (response, np.log(response), response.set_axis(layer.columns, axis=1)):
        with pytest.raises(InputError, match="same values as the response"):
            read(copy, options={"y": {"transform": "none"}})
