"""Cells as papers print them, and columns under a merged heading that are no replicates."""

import numpy as np
import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import InputError

LINES = ["A549", "HCT116", "K562", "MCF7"]
IC50S = [[20, 310], [75.5, 1200], [260, 48], [930, 5.5]]
DOSES = ["0.01 µM", "0.1 µM", "1 µM", "10 µM"]
ALIVE = [[98, 85, 40, 9], [95, 70, 31, 3], [99, 93, 66, 25], [91, 52, 12, 2]]


def csv(*rows):
    return "".join(";".join(map(str, row)) + "\n" for row in rows)


def table(title, header, values, cells):
    rows = [[n, *(c for x in own for c in cells(x))] for n, own in zip(LINES, values, strict=True)]
    return csv(*[[title]] * bool(title), ["Cell line", *header], *rows)


def ic50s(title, cell):
    return table(title, ["Erlotinib", "JQ1"], IC50S, lambda x: [cell(x)])


def merged(title, names, values, cells):
    header = [h for name in names for h in [name, *[""] * (len(cells(1)) - 1)]]
    return table(title, header, values, cells)


def assert_nanomolar(reading, expected=IC50S):
    assert reading.understanding.measure.unit == "nM"
    np.testing.assert_allclose(10 ** reading.table.to_numpy(), expected)


def assert_alive(reading, replicates):
    assert reading.table["drug"].nunique() == 1
    assert reading.table["replicate"].max() == replicates
    means = reading.table.groupby(["cell_line", "dose"])["viability"].mean()
    np.testing.assert_allclose(100 * means, np.ravel(ALIVE))


def with_unit(x):
    return f"{x} nM" if x < 500 else f"{x / 1000} µM"


@pytest.mark.parametrize(
    ("title", "cell"),
    [
        ("IC50 (nM)", lambda x: f"{x} +/- 3.2"),
        ("IC50 (nM)", lambda x: f"{x} ({x / 2}–{x * 2})"),
        ("IC50 (nM)", lambda x: f"{x} [{x / 2} to {x * 2}]*"),
        ("IC50 (nM)", lambda x: x if x < 1000 else ">1.2 µM"),
        ("IC50 (nM)", lambda x: f"{x / 1000} ± 0.002 uM"),
        ("IC50", with_unit),
        ("IC50", lambda x: with_unit(x).replace(".", ",")),
        ("", with_unit),
    ],
)
def test_printed_cells_give_their_number_in_the_tables_unit(tmp_path, title, cell):
    assert_nanomolar(read(tmp_path, ic50s(title, cell)))


def test_a_long_tables_doses_are_not_taken_for_its_values(tmp_path):
    rows = [
        [line, drug, "10 µM", with_unit(x)]
        for line, own in zip(LINES, IC50S, strict=True)
        for drug, x in zip(["Erlotinib", "JQ1"], own, strict=True)
    ]
    assert_nanomolar(read(tmp_path, csv(["Cell line", "Drug", "Tested to", "IC50"], *rows)))


def test_a_cell_is_converted_to_its_own_columns_unit(tmp_path):
    header = ["Erlotinib (nM)", "JQ1 (µM)"]
    text = table("IC50", header, IC50S, lambda x: [with_unit(x)])
    reading = read(tmp_path, text)
    factor = {"nM": 1, "µM": 1000}[reading.understanding.measure.unit]
    np.testing.assert_allclose(factor * 10 ** reading.table.to_numpy(), IC50S)


@pytest.mark.parametrize("word", ["NR", "inactive", "> max"])
def test_no_effect_is_the_most_resistant_concentration(tmp_path, word):
    reading = read(tmp_path, ic50s("IC50 (nM)", lambda x: word if x == 20 else x))
    assert_nanomolar(reading, [[930, 310], *IC50S[1:]])
    assert word in remarks(reading)


@pytest.mark.parametrize(
    ("title", "cell", "advice"),
    [
        ("IC50", ">10 µM", "one unit"),
        ("IC50", "20 ± 3 nM", "one unit"),
        ("IC50 (nM)", "2 µg/mL", "one unit"),
        ("log10 IC50 (nM)", ">10 µM", "one unit"),
        ("AUC", "inactive", "no effect"),
        ("pIC50", "NR", "no effect"),
        ("IC50 (nM)", "20 (precipitated)", "not a number"),
    ],
)
def test_a_cell_that_could_be_misread_is_refused(tmp_path, title, cell, advice):
    with pytest.raises(InputError, match=advice):
        read(tmp_path, ic50s(title, lambda x: cell if x == 20 else x))


@pytest.mark.parametrize(
    ("title", "cells", "left_out"),
    [
        ("IC50 (nM)", lambda x: [x, x / 8], 2),
        ("IC50 (nM), mean ± SD", lambda x: [x, x * 0.625], 2),
        ("IC50 (nM)", lambda x: [x, "±", x], 4),
        ("IC50 (nM) with 95% CI", lambda x: [x, x * 0.875, x * 2], 4),
        ("IC50 (nM), mean ± SD", lambda x: [x, x], 0),
    ],
)
def test_an_unlabelled_spread_is_no_replicate(tmp_path, title, cells, left_out):
    reading = read(tmp_path, merged(title, ["Erlotinib", "JQ1"], IC50S, cells))
    assert_nanomolar(reading)
    assert sum(e.count for e in reading.understanding.left_out if e.what == "column") == left_out


@pytest.mark.parametrize(
    ("cells", "replicates"),
    [
        (lambda x: [x, 2.5, 3], 1),
        (lambda x: [x - 1, x + 2, x - 1, x, 1.7], 3),
        (lambda x: [x - 1, x + 2, x - 1], 3),
    ],
)
def test_wells_end_where_their_statistics_begin(tmp_path, cells, replicates):
    assert_alive(read(tmp_path, merged("", DOSES, ALIVE, cells)), replicates)


@pytest.mark.parametrize(
    ("banners", "replicates"),
    [
        ({"Mean": lambda x: x, "SD": lambda x: 2.5}, 1),
        ({"Raw": lambda x: 300 * x, "Normalised": lambda x: x}, 1),
        ({"% viability": lambda x: x, "% inhibition": lambda x: 100 - x}, 1),
        ({"Rep 1": lambda x: x - 1, "Rep 2": lambda x: x + 1, "Mean": lambda x: x}, 2),
    ],
)
def test_a_banner_that_names_a_measure_is_no_drug(tmp_path, banners, replicates):
    rows = [
        [line, *(change(x) for change in banners.values() for x in own)]
        for line, own in zip(LINES, ALIVE, strict=True)
    ]
    top = ["", *(cell for banner in banners for cell in (banner, "", "", ""))]
    text = csv(top, ["Cell line", *DOSES * len(banners)], *rows)
    assert_alive(read(tmp_path, text), replicates)


def test_titled_blocks_of_two_columns_keep_their_header(tmp_path):
    blocks = [
        csv([line], ["Conc (µM)", "Viability"], *zip([0.01, 0.1, 1, 10], own, strict=True))
        for line, own in zip(LINES, ALIVE, strict=True)
    ]
    assert_alive(read(tmp_path, "\n".join(blocks)), 1)


def test_a_cell_may_spell_out_its_unit_as_a_heading_may(tmp_path):
    assert_nanomolar(read(tmp_path, ic50s("IC50 (nM)", lambda x: f"{x / 1000} micromolar")))
