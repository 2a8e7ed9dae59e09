"""Every form of a plate map gives what a tidy table of the same wells gives."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.core.readers.layouts.plates.mapped import (
    LAYOUT,
    PLATE_LIST,
    WELLS,
    grid,
    read_mapped,
    with_wells,
    write,
)
from tests.core.readers.reading import read, read_path, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.plates import WIDTH
from theramark.readers.layouts.plates.maps.words import places_in, wells_in_words

DOSE = "Dose (µM)"
IN_NM = LAYOUT.assign(nM=(LAYOUT[DOSE] * 1000).round(3))
IN_CELLS = LAYOUT.assign(
    cell=LAYOUT["Drug"] + LAYOUT[DOSE].map(" {} µM".format, na_action="ignore").fillna("")
)
HEADINGS = "plate,well,cell_line,drug,dose,unit,partner,partner_dose,partner_unit,kind,replicate\n"


def drawn():
    kinds = {"DMSO": "control", "blank": "blank", "positive control": "positive"}
    rows = [
        f",{well},,,,,,,,{kinds[drug]},"
        if drug in kinds
        else f",{well},,{drug},{dose},µM,,,,treated,"
        for well, drug, dose in LAYOUT.itertuples(index=False)
    ]
    rows += [f"{plate},,{line},,,,,,,," for plate, line in PLATE_LIST.itertuples(index=False)]
    return HEADINGS + "\n".join(rows)


def in_ranges():
    rows = ['"A1, C1 E1;G1",medium,', '"B1,D1,F1,H1",POSCON,', "a12:h12,NEGCON,"]
    treated = LAYOUT.dropna().itertuples(index=False)
    return "\n".join(["Wells,Compound,Conc.", *rows, *(f"{w},{d},{c} uM" for w, d, c in treated)])


def by_row_and_column():
    table = LAYOUT.assign(Row=LAYOUT["Well"].str[0], Column=LAYOUT["Well"].str[1:])
    return table.drop(columns="Well").to_csv(index=False, sep=";", decimal=",")


def for_each_plate():
    return {
        plate.replace("P", "Plate "): [
            *grid(own, "Drug", "Drug"),
            *grid(own, DOSE, DOSE),
            *grid(own, "Cell line", "Cell line"),
        ]
        for plate, own in WELLS.groupby("Plate")
    }


FORMS = {
    "drawn": lambda: [drawn()],
    "table": lambda: [LAYOUT, PLATE_LIST],
    "every well": lambda: [WELLS.drop(columns="Signal")],
    "ranges": lambda: [
        in_ranges(),
        "Barcode,Cell line\np1.csv,SIM-001\nPlate 02,SIM-002\n3,SIM-003",
    ],
    "row and column": lambda: [by_row_and_column(), PLATE_LIST],
    "stacked": lambda: [grid(IN_NM, "Drug", "Drug") + grid(IN_NM, "nM", "Dose (nM)"), PLATE_LIST],
    "one grid": lambda: [grid(IN_CELLS, "cell"), PLATE_LIST],
    "a file each": lambda: [
        ("drugs.csv", grid(LAYOUT, "Drug")),
        ("dose_uM.csv", grid(LAYOUT, DOSE)),
        PLATE_LIST,
    ],
    "a sheet each": lambda: [
        {
            "Drug map": grid(LAYOUT, "Drug"),
            DOSE: grid(LAYOUT, DOSE),
            "Plates": [list(PLATE_LIST), *PLATE_LIST.to_numpy().tolist()],
            "Notes": [["Seeded on Monday"]],
        }
    ],
    "a sheet a plate": lambda: [for_each_plate()],
    "a file a plate": lambda: [
        (f"{plate}_map.csv", own.drop(columns=["Plate", "Signal"]))
        for plate, own in WELLS.groupby("Plate")
    ],
}


@pytest.fixture(scope="module")
def tidy(tmp_path_factory):
    return read(tmp_path_factory.mktemp("tidy"), WELLS.to_csv(index=False))


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_tidy_tables_curves(tmp_path, tidy, form):
    reading = read_mapped(tmp_path, *FORMS[form]())
    pd.testing.assert_frame_equal(reading.table, tidy.table)
    kept = ["plate", "well", "kind", "value", "viability"]
    pd.testing.assert_frame_equal(reading.plates[kept], tidy.plates[kept])
    assert not reading.understanding.warnings


def test_a_map_completes_a_table_of_wells(tmp_path, tidy):
    wells = WELLS[["Plate", "Well", "Cell line", "Signal"]].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(read_mapped(tmp_path, LAYOUT, response=wells).table, tidy.table)


def test_merged_cells_hold_for_all_of_their_wells(tmp_path):
    first_only = with_wells(LAYOUT, "[A-H]([3-9]|1[01])", Drug="")
    rows = grid(first_only, "Drug", "Drug") + grid(LAYOUT, DOSE, DOSE)
    said = read_path(write(tmp_path / "map.csv", rows), "plate_map").table
    assert said["drug"].tolist() == LAYOUT["Drug"].tolist()

    lines = LAYOUT.assign(line=LAYOUT["Well"].map({"A1": "A549", "E1": "MCF7"}))
    rows = [["", "", *row] for row in grid(lines, "line", "Cell line")]
    book = openpyxl.load_workbook(write(tmp_path / "map.xlsx", {"Map": [[], *rows]}))
    for cells in ("D4:O7", "D8:N11"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "map.xlsx")
    said = read_path(tmp_path / "map.xlsx", "plate_map").table.set_index("well")["cell_line"]
    assert said.value_counts().to_dict() == {"A549": 48, "MCF7": 44}
    assert said[["D12", "E1", "H11"]].tolist() == ["A549", "MCF7", "MCF7"]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("Erlotinib 10 µM", "Erlotinib|10|µM|||"),
        ("AT-7519 (0.5 uM)", "AT-7519|0.5|µM|||"),
        ("Compound #1 100 nM", "Compound #1|100|nM|||"),
        ("(+)-JQ1_1e-3mM", "(+)-JQ1|0.001|mM|||"),
        ("Erlotinib 1 µM + (+)-JQ1 30 nM", "Erlotinib|1|µM|(+)-JQ1|30|nM"),
        ("A 1uM+B 2uM", "A|1|µM|B|2|µM"),
        ("Erlotinib 1 µM + DMSO", "Erlotinib|1|µM|||"),
        ("0.1% DMSO", "0.1% DMSO|||||"),
    ],
)
def test_a_cell_names_drugs_and_doses(tmp_path, cell, expected):
    said = read(tmp_path, f"Well,Treatment\nA1,{cell}\nA2,DMSO", "plate_map").table
    assert "|".join(said.loc[0, "drug":"partner_unit"]) == expected


def test_wells_in_words_are_read_back():
    rng = np.random.default_rng(0)
    for _ in range(200):
        corners = np.sort(rng.integers(0, (32, 48), (2, 2, 2)), axis=1)
        places = {
            row * WIDTH + column
            for (top, left), (bottom, right) in corners.tolist()
            for row in range(top, bottom + 1)
            for column in range(left, right + 1)
        }
        assert places_in(wells_in_words(places).replace(" and", ",")) == sorted(places)
    assert places_in("B2-11") == places_in("b02 to B11") == list(range(WIDTH + 1, WIDTH + 11))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("Well,Drug,Dose\nA1,X,1\nA99,X,2", 'row 3, column "Well": "A99" is no well'),
        ("Well,Drug,Dose\nA1,X,1\nA2,X,1.2.3", 'row 3, column "Dose": "1.2.3" is no dose'),
        ("Drug,Dose\nX,1\nX,2", "names neither wells nor plates"),
        ("Well,Drug,Dose\nA1,D0,1\nA2,D1,1", '"D0" may be a drug, or mark the wells of day zero'),
        ("Well,Drug\nA1,A 1 nM + B 1 nM + C 1 nM", "more than two drugs"),
        (grid(LAYOUT, "Drug", "Drug") + grid(LAYOUT, DOSE), "row 12: nothing says what this grid"),
        (grid(LAYOUT, "Drug", "Drug") * 2, 'a second grid of "Drug"'),
        ("Well,Drug\n" + "A1:AF48,X\n" * 4000, "over 5,000,000 wells"),
    ],
)
def test_a_map_that_cannot_be_read_says_where(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read_path(write(tmp_path / "map.csv", content), "plate_map")


@pytest.mark.parametrize("form", ["drawn", "every well", "stacked", "one grid"])
def test_a_map_given_as_the_response_is_told_its_place(tmp_path, form):
    with pytest.raises(AmbiguousFileError) as error:
        read_path(write(tmp_path / "map.csv", FORMS[form]()[0]))
    assert error.value.question.answers[0].role == "plate_map"


def test_readings_given_as_a_map_are_told_theirs(tmp_path):
    with pytest.raises(AmbiguousFileError) as error:
        read_path(write(tmp_path / "P1.csv", grid(WELLS[:96], "Signal")), "plate_map")
    assert error.value.question.answers[0].role == "response"


def test_a_map_that_is_not_needed_is_said_to_be_unused(tmp_path):
    assert "No use is made of map1.csv" in remarks(read_mapped(tmp_path, LAYOUT, response=WELLS))
