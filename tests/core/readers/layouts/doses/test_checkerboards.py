"""Grids of simulated combinations, with one drug's doses down and the other's across."""

import pytest

from tests.core.readers.layouts.doses.test_combinations import (
    FIRST,
    IC50,
    SECOND,
    alive,
    assert_blocks,
    read_rows,
)
from tests.core.readers.reading import read, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.container import pack
from theramark.readers.source import Source
from theramark.readers.tables.opening import open_table

CORNER = "Zetanib (µM) \\ Alphanib (nM)"
NANOMOLAR = [round(1000 * dose) for dose in SECOND]


def grid(line, corner="", across=NANOMOLAR, full=100, start=0):
    body = [[a, *(start + full * alive(line, a, b) for b in SECOND)] for a in FIRST]
    return [[corner, *across], *body]


def in_margins(line):
    header, *body = grid(line, full=40_000 * IC50[line])
    side = ["", "Zetanib (µM)", "", ""]
    rows = [[name, *row] for name, row in zip(side, body, strict=True)]
    return [[f"{line} cells"], ["", "", "", "Alphanib (nM)"], ["", *header], *rows, []]


def combenefit(line):
    header, *body = grid(line)
    keys = [["Agent1", "Zetanib"], ["Agent2", "Alphanib"], ["Unit1", "\\muM"], ["Unit2", "nM"]]
    return [[*header, "(=Agent 2)"], *body, ["(=Agent 1)"], *keys, ["Title", line]]


def labelled(line):
    header, *body = grid(line, line, ["DMSO", *(f"Alphanib {b} nM" for b in NANOMOLAR[1:])])
    return [header, *([f"Zetanib {a} µM" if a else "DMSO", *rest] for a, *rest in body)]


LAYOUTS = {
    "corner": lambda line: [[line], *grid(line, CORNER), []],
    "corner and top": lambda line: [[line, "Alphanib (nM)"], *grid(line, "Zetanib (µM)")],
    "margins": in_margins,
    "Combenefit": combenefit,
    "labels": labelled,
    "SynergyFinder": lambda line: [
        *(["Drug1:", "Zetanib"], ["Drug2:", "Alphanib"], ["Cell:", line], ["ConcUnit:", "uM"]),
        *grid(line, "", SECOND, full=-100, start=100),
    ],
    "title": lambda line: [
        [f"{line}: Alphanib (columns) x Zetanib (rows), µM"],
        *grid(line, "", SECOND, full=1),
    ],
    "title and corner": lambda line: [
        [f"Alphanib + Zetanib in {line}, % viability"],
        *grid(line, "Zetanib (µM)", SECOND),
    ],
    "scores after each": lambda line: [
        *([f"{line} viability"], *grid(line, CORNER)),
        *(["Excess over Bliss"], *grid(line, CORNER, full=3)),
    ],
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_blocks(tmp_path, name):
    reading = read_rows(tmp_path, [row for line in IC50 for row in LAYOUTS[name](line)])
    assert_blocks(reading)
    assert not reading.understanding.warnings


def test_a_sheet_for_each_line_with_replicates_side_by_side(tmp_path):
    def sheet(line):
        both = zip(grid(line, CORNER, full=900), grid(line, CORNER, full=700), strict=True)
        return [["Rep 1", *[""] * 5, "Rep 2"], *([*a, "", *b] for a, b in both)]

    sheets = {line: sheet(line) for line in IC50} | {"Mean": grid("A549", CORNER)}
    assert_blocks(read(tmp_path, sheets, name="grids.xlsx"), replicates=2)
    assert_blocks(read(tmp_path, sheets, name="g.xlsx", sheet="MCF7"), replicates=2, lines=["MCF7"])


def test_a_sheet_for_each_replicate(tmp_path):
    rows = [row for line in IC50 for row in LAYOUTS["corner"](line)]
    assert_blocks(read(tmp_path, {"Exp 1": rows, "Exp 2": rows}, name="g.xlsx"), replicates=2)


def test_a_file_for_each_block(tmp_path):
    files = []
    for line in IC50:
        (path := tmp_path / line).write_text(
            "\n".join(",".join(map(str, r)) for r in combenefit(line))
        )
        files += [(f"Zetanib.Alphanib.{line}.Rep{n}.csv", path) for n in (1, 2)]
    pack(files, tmp_path / "all.zip")
    assert_blocks(read(tmp_path, (tmp_path / "all.zip").read_bytes(), name="a.zip"), replicates=2)


def test_titles_that_tell_grids_apart_are_their_lines(tmp_path):
    rows = [row for line in IC50 for row in [[f"Patient {line[0]}"], *grid(line, CORNER)]]
    assert set(read_rows(tmp_path, rows).combinations["cell_line"]) == {"Patient A", "Patient M"}


def test_merged_doses_over_replicates_and_a_column_of_blanks(tmp_path):
    header, *body = grid("A549", CORNER, full=5000, start=300)
    rows = [[a, *(v for v in rest for _ in range(2)), 300, 300] for a, *rest in body]
    header = [CORNER, *(cell for dose in [*NANOMOLAR, "Blank"] for cell in (dose, ""))]
    assert_blocks(read_rows(tmp_path, [["A549"], header, *rows]), replicates=2, lines=["A549"])


def test_decimal_commas(tmp_path):
    rows = [["A549"], *grid("A549", "Zetanib / Alphanib (µM)", SECOND)]
    text = "\n".join(";".join(str(cell).replace(".", ",") for cell in row) for row in rows)
    assert_blocks(read(tmp_path, text), lines=["A549"])


def test_a_title_alone_does_not_say_which_drug_goes_down(tmp_path):
    rows = [["A549"], ["Alphanib + Zetanib (µM)"], *grid("A549", "", SECOND)]
    with pytest.raises(AmbiguousFileError, match="down the side"):
        read_rows(tmp_path, rows)
    assert_blocks(read_rows(tmp_path, rows, drug_name="Zetanib"), lines=["A549"])


def test_a_bare_grid_is_read_under_plain_names(tmp_path):
    reading = read_rows(tmp_path, grid("A549"))
    assert set(reading.table["drug"]) == {"Drug of the rows", "Drug of the columns"}
    assert "names no dose unit" in remarks(reading)


@pytest.mark.parametrize(
    ("row", "column", "cause"), [(0, 4, 'row 1: "1o"'), (4, 0, 'row 5: "1o"'), (2, 2, "row 3")]
)
def test_a_slip_is_named_with_its_row(tmp_path, row, column, cause):
    rows = grid("A549", CORNER)
    rows[row][column] = "1o"
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path, rows)


@pytest.mark.parametrize(
    ("titles", "lines", "conditions"),
    [
        ([["A549"], ["GBM43"]], {"A549", "GBM43"}, [""]),
        ([["Screen of May", "GBM12"], ["GBM43"]], {"GBM12", "GBM43"}, [""]),
        ([["A549", "Rep 1"], ["Rep 2"]], {"A549"}, [""]),
        ([["A549", "normoxia"], ["hypoxia"]], {"A549"}, [" (hypoxia)", " (normoxia)"]),
        ([["A549 24 h"], ["A549 72 h"]], {"A549"}, [" (Time 24 h)", " (Time 72 h)"]),
        ([["A549 cells with EGF"], ["A549"]], {"A549"}, ["", " (with EGF)"]),
        ([["A549: Zetanib + Alphanib"], ["A549"]], {"A549"}, [""]),
    ],
)
def test_what_titles_say_holds_until_another_says_otherwise(tmp_path, titles, lines, conditions):
    rows = [row for own in titles for row in [*([text] for text in own), *grid("A549", CORNER)]]
    wells = read_rows(tmp_path, rows).combinations
    assert set(wells["cell_line"]) == lines
    assert sorted(set(wells["drug"])) == [f"Zetanib{each}" for each in conditions]


def test_names_of_two_words_or_like_a_line(tmp_path):
    rows = [["Mitomycin C + Nutlin 3a (µM)"], *grid("A549", "", SECOND)]
    wells = read_rows(tmp_path, rows, drug_name="Nutlin 3a").combinations
    assert wells.loc[0, ["drug", "partner"]].tolist() == ["Nutlin 3a", "Mitomycin C"]
    wells = read_rows(tmp_path, [["", "BT-11 (nM)"], *grid("A549", "5-FU (µM)")]).combinations
    assert wells.loc[0, ["drug", "partner"]].tolist() == ["5-FU", "BT-11"]


@pytest.mark.parametrize("above", [[], [["", "Time (h)"]]])
def test_hours_across_are_no_second_drug(tmp_path, above):
    rows = [*above, *grid("A549", "Zetanib (µM)", [0, 24, 48, 72])]
    (tmp_path / "a.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    assert "grids" not in open_table(Source("response", tmp_path / "a.csv", "a.csv")).format


def test_a_line_is_not_lost_for_having_another_readout(tmp_path):
    rows = [["A549 viability"], *grid("A549", CORNER), ["MCF7 inhibition"], *grid("MCF7", CORNER)]
    with pytest.raises(InputError, match='"MCF7" hold the inhibition'):
        read_rows(tmp_path, rows)
