"""Responses that people have summed up already, in the words and arrangements they choose."""

import numpy as np
import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import AmbiguousFileError, InputError

IC50 = {"A549": (0.02, 3.0), "HeLa": (0.5, 0.08), "K562": (4.0, 0.3), "MCF7": (0.1, 12.0)}
DRUGS = ["Erlotinib", "Paclitaxel"]
LOGS = np.log10(list(IC50.values()))


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def matrix(factor=1, lines=IC50):
    return [["Cell line", *DRUGS], *([n, *(v * factor for v in IC50[n])] for n in lines)]


def long(header, cells):
    """`cells` gives the ends of a line's and drug's rows, from their IC50."""
    pairs = [(line, *pair) for line, own in IC50.items() for pair in zip(DRUGS, own, strict=True)]
    rows = ([line, drug, *end] for line, drug, value in pairs for end in cells(value))
    return [["Cell line", "Drug", *header], *rows]


def merged(rows):
    names = [row[0] for row in rows]
    return [[row[0] * (names.index(row[0]) == at), *row[1:]] for at, row in enumerate(rows)]


ARRANGEMENTS = {
    "a subscript": text(long(["IC₅₀ (µM)"], lambda v: [[v]])),
    "beside a viability": text(long(["IC50 (µM)", "Viability (%)"], lambda v: [[v, v + 8]])),
    "a column of measures": text(
        long(["Endpoint", "Value"], lambda v: [["IC50 (µM)", v], ["Emax", 90]])
    ),
    "measures in two units": text(
        long(
            ["Endpoint", "Value"], lambda v: [["IC50 (nM)", v * 1e3] if v < 1 else ["IC50 (µM)", v]]
        )
    ),
    "a column of units": text(long(["Type", "Value", "Units"], lambda v: [["IC50", v, "uM"]])),
    "merged cells": text(merged(long(["IC50 (µM)"], lambda v: [[v]]))),
    "a block for each measure": text([["Emax"], *matrix(7), [], ["IC50 (µM)"], *matrix()]),
    "a block for each unit": text(
        [["IC50 (µM)"], *matrix()[:4], [], ["IC50 (nM)"], *matrix(1000, ["MCF7"])]
    ),
    "in the lines' headings": text(
        [["Compound", *(f"{line} {h}" for line in IC50 for h in ("IC50 (µM)", "Emax"))]]
        + [[d, *(x for v in IC50.values() for x in (v[at], 90))] for at, d in enumerate(DRUGS)]
    ),
    "a failed replicate": text(
        long(["IC50 (µM)", "Curve QC"], lambda v: [[v, "pass"], [999, "fail"]])
    ),
    "rows to include": text(long(["IC50 (µM)", "Include"], lambda v: [[v, 1], [999, 0]])),
    "a remark that is a result": text(
        long(["IC50 (µM)", "Notes"], lambda v: [[v, "failed to reach 50%" * (v > 10)]])
    ),
    "a ratio beside the drugs": text(
        [["Cell line", *(f"{drug} IC50 (µM)" for drug in DRUGS), "Ratio"]]
        + [[line, a, b, a / b] for line, (a, b) in IC50.items()]
    ),
    "marked numbers": text(long(["IC50 (µM)"], lambda v: [[f"{v}*" if v > 3 else v]])),
    "full-width letters": text([["IC50 (µM)"], *matrix()]).replace(
        "A549", "\uff21\uff15\uff14\uff19"
    ),
    "a footnote": text([*matrix(), [], ["Values are IC50 in µM"]]),
    "cells in log phase": text([["IC50 (µM) of LN-229 and others in log phase"], *matrix()]),
    "a top dose": text([["IC50 (µM)"], *matrix(), ["Top dose", 10, 30], ["Cmax", 3, 4]]),
    "a mean": text([["IC50 (µM)"], *matrix(), ["Mean IC50", 1, 2]]),
    "a sheet for each drug, in its own unit": {
        DRUGS[0]: [["Cell line", "IC50 (µM)"], *([n, v[0]] for n, v in IC50.items())],
        DRUGS[1]: [["Cell line", "IC50 (nM)"], *([n, v[1] * 1000] for n, v in IC50.items())],
    },
    "numbered replicates": text(
        [["IC50 (µM)"], ["Cell line", *(f"{drug}_{n}" for drug in DRUGS for n in (1, 2))]]
        + [[line, a, a, b, b] for line, (a, b) in IC50.items()]
    ),
    "each fit's parameters": text(
        [["Cell line", *(f"{d} {h}" for d in DRUGS for h in ("IC50 (µM)", "Hill slope"))]]
        + [[line, a, 1.1, b, 0.9] for line, (a, b) in IC50.items()]
    ),
}


@pytest.mark.parametrize("name", ARRANGEMENTS)
def test_each_arrangement_gives_the_same_potencies(tmp_path, name):
    reading = read(tmp_path, ARRANGEMENTS[name])
    measure = reading.understanding.measure
    assert (measure.name, measure.log) == ("IC50", "log10")
    assert (list(reading.table.index), list(reading.table)) == (list(IC50), DRUGS)
    np.testing.assert_allclose(reading.table - {"µM": 0, "nM": 3}[measure.unit], LOGS)


@pytest.mark.parametrize(
    ("title", "label", "higher_is"),
    [
        ("–log10 IC50 (M)", "−log10 IC50 (M)", "sensitive"),
        ("IC50 [-log M]", "−log IC50 (M)", "sensitive"),
        ("Table 2 - log10 IC50 (nM)", "log10 IC50 (nM)", "resistant"),
        ("lg IC50 (nM)", "log10 IC50 (nM)", "resistant"),
        ("IC50 (nM)\nValues are log10-transformed", "log10 IC50 (nM)", "resistant"),
        ("1/IC50", "1/IC50", "sensitive"),
        ("1-AUC", "1 − AUC", None),
    ],
)
def test_a_turned_or_logged_measure_is_kept_as_it_is(tmp_path, title, label, higher_is):
    reading = read(tmp_path, text([[title], *matrix()]))
    understood = reading.understanding
    assert (understood.measure.label(), understood.higher_is) == (label, higher_is)
    assert reading.table.loc["K562"].tolist() == list(IC50["K562"])


@pytest.mark.parametrize(
    ("heading", "levels"),
    [
        ("Experiment type", ("adherent", "spheroid")),
        ("Experiment", ("normoxia", "hypoxia")),
        ("Plate coating", ("collagen", "plastic")),
        ("Growth medium", ("RPMI", "HPLM")),
        ("Sample type", ("parental", "resistant")),
        ("Experiment", ("siCtrl", "siBRCA1")),
        ("Notes", ("", "with verapamil")),
        ("Target", ("MEK", "EGFR")),
        ("Cell count", (1000, 5000)),
        ("FBS (%)", (1, 10)),
    ],
)
def test_a_familiar_word_in_a_heading_makes_no_replicates(tmp_path, heading, levels):
    rows = long([heading, "AUC"], lambda v: [[levels[0], v], [levels[1], v + 1]])
    with pytest.raises(AmbiguousFileError, match="What is that column"):
        read(tmp_path, text(rows))


def test_blocks_without_titles_are_asked_about(tmp_path):
    with pytest.raises(AmbiguousFileError, match='"part 1", "part 2"'):
        read(tmp_path, text([*matrix(), [], *matrix(2)]))


def test_sections_under_one_header_are_kept_apart(tmp_path):
    header, *rows = matrix()
    table = read(tmp_path, text([["AUC"], header, ["24 h"], *rows, ["72 h"], *matrix(2)[1:]])).table
    assert sorted(table.loc["K562"]) == [0.3, 0.6, 4, 8]


@pytest.mark.parametrize("form", ["{line} cells", "Plate {n}: {line}", "{line} + {drug}", None])
def test_titles_and_headings_name_lines_among_other_words(tmp_path, form):
    def block(title, pairs):
        headings = [drug if title else f"{line}_{drug}" for line, drug in pairs]
        ic50s = [IC50[line][DRUGS.index(drug)] for line, drug in pairs]
        rows = [[dose, *(100 / (1 + dose / ic50) for ic50 in ic50s)] for dose in (0.01, 0.1, 1, 10)]
        headings = ["Viability"] if "+" in title else headings
        return [[title, ""], ["Conc (µM)", *headings], *rows, []]

    pairs = [(line, drug) for line in IC50 for drug in DRUGS]
    blocks = {}
    for line, drug in pairs:
        title = (form or "").format(line=line, drug=drug, n=list(IC50).index(line) + 1)
        blocks.setdefault(title, []).append((line, drug))
    wells = read(tmp_path, text(row for each in blocks.items() for row in block(*each))).table
    at_one = wells.query("dose == 1").set_index(["cell_line", "drug"])["viability"].sort_index()
    assert list(at_one.index) == pairs
    np.testing.assert_allclose(at_one, 1 / (1 + 10 ** -LOGS.ravel()))


@pytest.mark.parametrize("heading", ["Reduction in viability (%)", "TGI (%)"])
def test_a_loss_is_higher_in_sensitive_lines(tmp_path, heading):
    understood = read(tmp_path, text(long([heading], lambda v: [[v]]))).understanding
    assert (understood.higher_is, understood.measure.log) == ("sensitive", None)


def test_the_reduction_of_a_dye_is_viability(tmp_path):
    rows = long(["Viability (MTT reduction)"], lambda v: [[v]])
    assert read(tmp_path, text(rows)).understanding.higher_is == "resistant"


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_smaller_column_under_a_merged_heading_is_asked_about(tmp_path, share):
    rows = [[line, a, a * share, b, b * share] for line, (a, b) in IC50.items()]
    content = text([["IC50 (µM)"], ["Cell line", DRUGS[0], "", DRUGS[1], ""], *rows])
    if share > 0.5:
        with pytest.raises(AmbiguousFileError, match="a spread or a replicate"):
            read(tmp_path, content)
    else:
        assert read(tmp_path, content).understanding.questions
    for answer, factor in (("spreads", 1), ("replicates", (1 + share) / 2)):
        table = read(tmp_path, content, merged_columns=answer).table
        np.testing.assert_allclose(table, LOGS + np.log10(factor))


def test_potencies_of_no_cell_line_are_refused(tmp_path):
    with pytest.raises(InputError, match="does not say which cell line"):
        read(tmp_path, text(row[1:] for row in long(["IC50 (nM)"], lambda v: [[v]])))


@pytest.mark.parametrize("other", ["JQ-1", "JQ1."])
def test_a_drug_that_may_be_spelt_twice_is_named(tmp_path, other):
    reading = read(tmp_path, f"line,drug,AUC\nA549,JQ1,0.2\nMCF7,{other},0.4\n")
    assert "Kept as different drugs" in remarks(reading)


def test_a_lone_minus_one_is_asked_about(tmp_path):
    content = text([["IC50 (µM)"], *matrix(), ["PC9", -1, 10]])
    with pytest.raises(AmbiguousFileError, match="only negative value is -1") as asked:
        read(tmp_path, content)
    answers = asked.value.question.answers
    missing, logs = (read(tmp_path, content, **{a.option: a.value}).table for a in answers)
    np.testing.assert_allclose(missing.loc["PC9"], [np.nan, 1])
    assert logs.loc["PC9"].tolist() == [-1, 10]


def test_a_column_of_signs_reports_censoring(tmp_path):
    rows = long(["Qualifier", "IC50 (µM)"], lambda v: [[">", 3] if v > 3 else ["=", v]])
    assert "Censored: 2 of 8 values" in remarks(read(tmp_path, text(rows)))


def test_antibodies_of_one_gene_are_not_averaged(tmp_path):
    rows = [["Cell line", "Gene", "Antibody", "value"]]
    for line, (total, phospho) in IC50.items():
        rows += [[line, "EGFR", "EGFR", -total], [line, "EGFR", "EGFR_pY1068", phospho]]
    reading = read(tmp_path, text(rows), "layer")
    assert reading.table.loc["K562"].to_dict() == {"EGFR": -4, "EGFR_pY1068": 0.3}
