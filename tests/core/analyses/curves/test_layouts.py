"""One simulated screen, laid out in the ways that people lay it out."""

import math
import random

import pandas as pd
import pytest

from tests.core.analyses.curves.screens import (
    DOSES,
    IC50,
    assert_same,
    is_recognised,
    read,
    save,
    screen,
    well,
)
from theramark.errors import AmbiguousFileError, InputError

REPS = (1, 2, 3)
NAMED = ["1 nM", "10 nM", "0.1 µM", "1uM", "10 μM"]
WELLS = [(line, dose, r) for line in IC50 for r in REPS for dose in DOSES]


def series(line, replicate=1):
    return [well(line, dose, replicate) for dose in DOSES]


def by_dose(line):
    return [well(line, dose, r) for dose in DOSES for r in REPS]


def by_line(dose):
    return [well(line, dose, r) for line in IC50 for r in REPS]


def merged(names, width=3):
    return [cell for name in names for cell in [name] + [""] * (width - 1)]


def wide(headings, corner="Cell line"):
    return [[corner, *headings]] + [[line, *series(line)] for line in IC50]


LONG = [["cell_line", "drug", "rep", "dose (µM)", "viability"]] + [
    [line, "TM-1", r, dose, well(line, dose, r)] for line, dose, r in WELLS
]
SINGLE = {
    "bare doses": wide(DOSES),
    "blank corner": wide(DOSES, ""),
    "units in headings": wide(NAMED),
    "words in headings": wide([f"Viability at {name}" for name in NAMED]),
    "drug in headings": wide([f"TM-1 {name}" for name in NAMED]),
    "saved by R": wide([f"X{dose}" for dose in DOSES]),
    "unit in the corner": wide([1, 10, 100, 1000, 10000], "Line / dose (nM)"),
    "unit in a title": [["Concentration (nM)"], *wide([1, 10, 100, 1000, 10000])],
    "other units in titles": [["Read at 570 nm"], ["Operator M"], *wide(DOSES)],
    "molar": wide(["1e-9", "1e-8", "1e-7", "1e-6", "1e-5"]),
    "log molar": wide([-9, -8, -7, -6, -5]),
    "log micromolar": wide([-3, -2, -1, 0, 1]),
    "annotations around": [["Tissue", "Cell line", *DOSES, "IC50", "Notes"]]
    + [["lung", line, *series(line), IC50[line], "ok"] for line in IC50],
    "means and spreads": [["Line", *(f"{n} {s}" for n in NAMED for s in ("mean", "SD"))]]
    + [[line, *(x for value in series(line) for x in (value, 0.02))] for line in IC50],
    "a row of averages": [*wide(DOSES), ["Mean", 1, 0.9, 0.7, 0.5, 0.3]],
    "a nameless row of averages": [*wide(DOSES), ["", 1, 0.9, 0.7, 0.5, 0.3]],
    "doses in rows": [["Dose (µM)", *IC50]] + [[d, *(well(n, d) for n in IC50)] for d in DOSES],
    "doses in rows, blank corner": [["", *IC50]]
    + [[d, *(well(n, d) for n in IC50)] for d in DOSES],
    "log doses in rows": [["log[TM-1], M", *IC50], [0, 1, 1, 1, 1]]
    + [[math.log10(d) - 6, *(well(n, d) for n in IC50)] for d in DOSES],
    "unit column": [["Line", "Conc", "Conc unit", "Viability", "Viability SD"]]
    + [
        [line, *((d * 1000, "nM") if d < 1 else (d, "uM")), well(line, d), 0.02]
        for line in IC50
        for d in DOSES
    ],
    "units in cells": [["Sample", "Treatment", "Viability"]]
    + [[n, text, well(n, d)] for n in IC50 for d, text in zip(DOSES, NAMED, strict=True)],
    "units under the header": [["Cell line", "Dose", "Viability"], ["", "nM", ""]]
    + [[line, d * 1000, well(line, d)] for line in IC50 for d in DOSES],
    "lists in cells": [["Cell line", "Doses (uM)", "Response"]]
    + [[line, ",".join(map(str, DOSES)), ",".join(map(str, series(line)))] for line in IC50],
}
TRIPLICATE = {
    "long": LONG,
    "long, replicates in columns": [["Cell line", "Conc. (uM)", "Rep1", "Rep2", "Rep3", "Mean"]]
    + [[n, d, *(well(n, d, r) for r in REPS), well(n, d, 2)] for n in IC50 for d in DOSES],
    "long, numbered value columns": [["Line", "Dose", *(f"viability_{r}" for r in REPS)]]
    + [[n, d, *(well(n, d, r) for r in REPS)] for n in IC50 for d in DOSES],
    "long, names given once": [["Cell line", "Replicate", "Dose", "Viability", "Well"]]
    + [
        [n * (r == 1 and d == DOSES[0]), str(r) * (d == DOSES[0]), d, well(n, d, r), f"B{r}"]
        for n, d, r in WELLS
    ],
    "lines repeated": [["Line", *DOSES]] + [[n, *series(n, r)] for r in REPS[::-1] for n in IC50],
    "line and tissue given once": [["Cell line", "Tissue", "Rep", *NAMED]]
    + [[n * (r == 1), "lung" * (r == 1), r, *series(n, r)] for n in IC50 for r in REPS],
    "replicates in headings": [["Line", *(f"{name} rep{r}" for name in NAMED for r in REPS)]]
    + [[line, *by_dose(line)] for line in IC50],
    "numbered headings": [["Line", *(f"{dose}_{r}" for dose in DOSES for r in REPS)]]
    + [[line, *by_dose(line)] for line in IC50],
    "repeated headings": [["Line", *(dose for dose in DOSES for _ in REPS)]]
    + [[line, *by_dose(line)] for line in IC50],
    "merged doses": [["Cell line", *merged(DOSES)]] + [[line, *by_dose(line)] for line in IC50],
    "merged doses over replicates": [["Cell line", *merged(NAMED)], ["", *REPS * 5]]
    + [[line, *by_dose(line)] for line in IC50],
    "merged replicates over doses": [
        ["", *merged([f"Replicate {r}" for r in REPS], 5)],
        ["Cell line", *DOSES * 3],
    ]
    + [[line, *(value for r in REPS for value in series(line, r))] for line in IC50],
    "merged lines over doses in rows": [["Dose", *merged(IC50)]]
    + [[dose, *by_line(dose)] for dose in DOSES],
    "merged lines over replicates": [["", *merged(IC50)], ["Dose", *["R1", "R2", "R3"] * 4]]
    + [[dose, *by_line(dose)] for dose in DOSES],
    "numbered lines in columns": [["Dose", *(f"{line}_{r}" for line in IC50 for r in REPS)]]
    + [[dose, *by_line(dose)] for dose in DOSES],
    "a table for each replicate": [
        row
        for r in REPS
        for row in [[f"Experiment {r}"], ["Line", *DOSES], *([n, *series(n, r)] for n in IC50), []]
    ],
}


@pytest.mark.parametrize("layout", SINGLE)
def test_layouts_without_replicates(tmp_path, layout):
    assert_same(read(save(tmp_path, SINGLE[layout])).table, screen())


@pytest.mark.parametrize("layout", TRIPLICATE)
def test_layouts_with_replicates(tmp_path, layout):
    assert_same(read(save(tmp_path, TRIPLICATE[layout])).table, screen(3))


@pytest.mark.parametrize(
    "layout",
    [
        "log doses in rows",
        "unit column",
        "long, replicates in columns",
        "merged replicates over doses",
    ],
)
def test_confirming_the_preview_changes_nothing(tmp_path, layout):
    path = save(tmp_path, (SINGLE | TRIPLICATE)[layout])
    reading = read(path)
    assert_same(read(path, **reading.understanding.options.model_dump()).table, reading.table)


def test_messy_workbook_of_one_compound(tmp_path):
    rows = [
        ["CellTiter-Glo, 72 h"],
        ["Compound:", "TM-9"],
        [],
        ["", "", "", "% viability"],
        ["", "Cell line ", "Tissue", "DMSO", *NAMED, "Comments"],
    ]
    for line in IC50:
        for r in REPS:
            first = [f" {line}", "skin"] if r == 1 else ["", ""]
            rows.append(["", *first, 100, *(100 * value for value in series(line, r))])
        rows.append([])
    rows[5][4], rows[6][5] = "contaminated", "n/a"
    reading = read(save(tmp_path, [*rows, ["", "Plates read twice"]], "final v2.xlsx"))
    assert_same(reading.table, screen(3, "TM-9").drop(index=[15, 21]))
    options = reading.understanding.options
    assert (options.drug_name, options.viability_scale) == ("TM-9", "percent")
    assert "contaminated" in reading.understanding.warnings[0]


def test_the_only_drug_is_named_after_the_sheet_or_file_and_can_be_renamed(tmp_path):
    def drugs(*names, **options):
        return set(read(save(tmp_path, wide(DOSES), *names), **options).table["drug"])

    assert drugs("a.xlsx", "JQ1") == {"JQ1"}
    assert drugs("JQ1.xlsx", "Raw data") == {"JQ1"}
    assert drugs("a.csv", drug_name="JQ1") == {"JQ1"}


@pytest.mark.parametrize(
    "rows",
    [
        [["", *merged("XY", 5)], ["Line", *DOSES * 2]] + [[n, *series(n) * 2] for n in IC50],
        [["X"], *wide(DOSES), [], ["Y"], *wide(DOSES)],
        [["Line", "Dose", "X", "Y"]] + [[n, d, *[well(n, d)] * 2] for n in IC50 for d in DOSES],
        [["Compound", "Line", *DOSES]] + [[d, n, *series(n)] for d in "XY" for n in IC50],
    ],
    ids=["side by side", "stacked", "in columns", "in rows"],
)
def test_two_drugs_are_not_taken_for_replicates(tmp_path, rows):
    assert_same(read(save(tmp_path, rows)).table, pd.concat([screen(1, "X"), screen(1, "Y")]))


def test_lines_with_numbers_in_their_names_are_never_merged(tmp_path):
    names = ["Capan-1", "Capan-2", "NCI-N87", "OVCAR_3", "OVCAR_4", "Calu 1"]
    rows = [["Dose (µM)", *names]] + [[d, *[well("A549", d)] * 6] for d in DOSES]
    assert set(read(save(tmp_path, rows)).table["cell_line"]) == set(names)


@pytest.mark.parametrize("columns", [[0, 1, 2, 3, 4], [0, 1, 3, 4]], ids=["labelled", "unlabelled"])
def test_row_order_never_changes_the_table(tmp_path, columns):
    header, *rows = ([row[at] for at in columns] for row in LONG)
    first = read(save(tmp_path, [header, *rows])).table
    random.Random(0).shuffle(rows)
    pd.testing.assert_frame_equal(read(save(tmp_path, [header, *rows])).table, first)
    assert first.groupby(["cell_line", "dose"])["replicate"].agg(tuple).map(set).eq({*REPS}).all()


def test_conditions_are_kept_apart_unless_averaging_is_chosen(tmp_path):
    rows = [["Cell line", "siRNA", "Dose (µM)", "Viability"]]
    rows += [
        ["BT-549", si, d, well(n, d)] for si, n in [("ctl", "697"), ("KD", "MCF7")] for d in DOSES
    ]
    reading = read(save(tmp_path, rows))
    top = reading.table[reading.table["dose"] == 10].set_index("drug")["viability"].to_dict()
    assert top == {"TM-1 (siRNA KD)": well("MCF7", 10), "TM-1 (siRNA ctl)": well("697", 10)}
    assert "siRNA" in reading.understanding.warnings[0]
    assert set(read(save(tmp_path, rows), conditions="average").table["drug"]) == {"TM-1"}


@pytest.mark.parametrize(
    "rows",
    [
        [["", 697, 968, 5637], ["erlotinib", 0.1, 0.2, 0.3], ["lapatinib", 0.5, 0.2, 0.1]],
        [["", "erlotinib", "JQ1"], [697, 0.1, 0.2], [968, 0.5, 0.2], [5637, 0.3, 0.3]],
        [["line", 1, 2, 3, 4, 5], ["A549", *series("A549")], ["MCF7", *series("MCF7")]],
        [["line", 1, 3, 5, 11, 1003], ["A549", *series("A549")], ["MCF7", *series("MCF7")]],
        [["line", "JQ1 1uM", "ABT 5uM", "DMSO"], ["A549", 0.1, 0.2, 1], ["MCF7", 0.3, 0.4, 1]],
        [["line", "drug", "dose", "viability"]]
        + [[n, drug, dose, 0.5] for n in IC50 for drug, dose in zip("XYZ", DOSES, strict=False)],
        [["CELL_LINE_NAME", "DRUG_ID", "DRUG_NAME", "MIN_CONC", "MAX_CONC", "LN_IC50", "AUC"]]
        + [[n, i, "X", d / 1000, d, 1.5, 0.9] for n in IC50 for i, d in enumerate(DOSES)],
    ],
    ids=["numeric lines", "in rows", "drug ids", "sparse ids", "one dose", "long", "GDSC"],
)
def test_ordinary_responses_are_not_taken_for_doses(tmp_path, rows):
    assert not is_recognised(save(tmp_path, rows))


def test_an_unstated_unit_is_asked_about_and_never_assumed(tmp_path):
    path = save(tmp_path, wide([1, 10, 100, 1000, 10000]))
    reading = read(path)
    assert "no dose unit" in reading.understanding.questions[0].text
    assert reading.understanding.options.dose_unit is None
    with pytest.raises(AmbiguousFileError, match='dose_unit="nM"'):
        read(path, summary="ic50")
    assert_same(read(path, dose_unit="nM").table, screen())


def test_a_column_with_an_unreadable_dose_is_warned_of(tmp_path):
    reading = read(save(tmp_path, wide(["about 1", *NAMED[1:]])))
    assert_same(reading.table, screen().query("dose > 0.001"))
    assert reading.understanding.warnings == ['No dose can be read in the heading of "about 1".']


def test_a_file_without_cell_lines_is_asked_about(tmp_path):
    with pytest.raises(AmbiguousFileError, match="names no cell lines"):
        read(save(tmp_path, [row[1:] for row in LONG]))


def test_doses_by_mass_keep_their_unit(tmp_path):
    path = save(tmp_path, wide([f"{dose} µg/mL" for dose in DOSES]))
    for options in ({}, {"dose_unit": "µM"}):
        reading = read(path, summary="ic50", **options)
        assert_same(reading.table, screen())
        assert reading.understanding.measure.label() == "log10 IC50 (µg/mL)"


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        (4, "1.2.3", 'row 3, column "viability": "1.2.3" is not a number'),
        (3, "high", r'row 3, column "dose \(µM\)": "high" is no dose'),
        (3, "", r'row 3, column "dose \(µM\)": The dose is missing'),
        (3, -1, "negative dose"),
    ],
)
def test_a_bad_cell_is_named(tmp_path, column, cell, message):
    rows = [list(row) for row in LONG]
    rows[2][column] = cell
    with pytest.raises(InputError, match=message):
        read(save(tmp_path, rows))
