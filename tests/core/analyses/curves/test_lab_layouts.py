"""Dose files with the headings, marks and extra rows that labs and Prism give them."""

import pytest

from tests.core.analyses.curves.screens import DOSES, IC50, assert_same, read, save, screen, well
from theramark.errors import InputError

ACROSS = [f"{dose} uM" for dose in DOSES]


def wells(line, replicate=1):
    return [well(line, dose, replicate) for dose in DOSES]


@pytest.mark.parametrize(("heading", "factor"), [("dose u M", 1), ("Dose N M", 1000)])
def test_a_unit_written_with_a_space(tmp_path, heading, factor):
    rows = [[line, dose * factor, well(line, dose)] for line in IC50 for dose in DOSES]
    reading = read(save(tmp_path, [["line", heading, "viability"], *rows]))
    assert_same(reading.table, screen())
    assert not reading.understanding.warnings


@pytest.mark.parametrize("heading", ["Cell line", "Culture no"])
def test_tissues_never_stand_in_for_missing_names(tmp_path, heading):
    rows = [["", f"organ {line}", *wells(line)] for line in IC50]
    with pytest.raises(InputError, match="names no cell lines"):
        read(save(tmp_path, [[heading, "Tissue", *ACROSS], *rows]))


def test_names_after_the_tissue_and_statistics_under_them(tmp_path):
    rows = [["lung", line, *wells(line)] for line in IC50]
    rows += [["", name, *wells("A549")] for name in ("Mean", "SEM", "Min", "n")]
    path = save(tmp_path, [["Tissue", "Name", *ACROSS], *rows, ["Note:", "", "72 h"]])
    assert_same(read(path).table, screen())


@pytest.mark.parametrize("names", [["A549", "K562", "SEM"], ["PDX_1", "PDX_2"], ["R1", "S1"]])
def test_lines_are_not_taken_for_statistics_or_replicates(tmp_path, names):
    rows = [["line", *ACROSS], *([name, *wells("A549")] for name in names)]
    for form in (rows, [["Dose", *names], *list(zip(*rows, strict=True))[1:]]):
        table = read(save(tmp_path, form)).table
        assert table.groupby("cell_line")["viability"].agg(list).to_dict() == dict.fromkeys(
            names, wells("A549")
        )


def test_prisms_subcolumns_and_excluded_values(tmp_path):
    columns = [[f"{line}:Y{n}", *wells(line, n)] for line in IC50 for n in (1, 2)]
    columns[1][1] = "0.1*"
    reading = read(save(tmp_path, zip(["Dose (µM)", *DOSES], *columns, strict=True)))
    excluded = "cell_line == 'A549' and replicate == 2 and dose == 0.001"
    assert_same(reading.table, screen(2).query(f"not ({excluded})"))


def test_a_title_over_a_header_of_two_rows_names_the_drug(tmp_path):
    rows = [["Compound:", "JQ1"], ["", "Rep 1", *[""] * 4, "Rep 2"], ["Line", *ACROSS, *ACROSS]]
    rows += [[line, *wells(line), *wells(line, 2)] for line in IC50]
    assert_same(read(save(tmp_path, rows)).table, screen(2, "JQ1"))
