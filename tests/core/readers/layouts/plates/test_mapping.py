"""Maps laid over plates: controls, day zero, lines from names, and maps that do not fit."""

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.layouts.plates.mapped import (
    LAYOUT,
    PLATE_LIST,
    WELLS,
    grid,
    read_mapped,
    with_wells,
)
from tests.core.readers.reading import remarks
from tests.plate_screens import plate_map, read_plate
from theramark.errors import AmbiguousFileError, InputError
from theramark.plates import WIDTH
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.plates.mapping.contents import Wells, lay_out
from theramark.readers.layouts.plates.mapping.names import lines_of, said_by
from theramark.readers.layouts.plates.mapping.statements import EACH, Statements
from theramark.readers.layouts.plates.maps.columns import FACTS

NAN = np.nan


def renamed(*names):
    return WELLS.assign(Plate=WELLS["Plate"].map(dict(zip(["P1", "P2", "P3"], names, strict=True))))


def kinds(reading, plate="P1"):
    return reading.plates[reading.plates["plate"] == plate].set_index("well")["kind"]


def test_wells_outside_the_map_stay_as_unused(tmp_path):
    reading = read_mapped(tmp_path, LAYOUT[LAYOUT["Well"].str[0] != "C"], PLATE_LIST)
    assert len(reading.plates) == len(WELLS)
    assert set(kinds(reading).filter(like="C")) == {"unused"}
    assert "Left out 36 wells (not used): P1:C1; P1:C2" in remarks(reading)


def test_pbs_at_the_edge_is_a_vehicle_only_for_lack_of_any_other(tmp_path):
    layout = with_wells(LAYOUT, "[AH].*", Drug="PBS", Dose=NAN)
    layout = with_wells(with_wells(layout, "B1", Drug="empty"), "B12", Drug="cells")
    found = kinds(read_mapped(tmp_path, layout, PLATE_LIST))
    assert found[["A5", "B1", "B12", "C12"]].tolist() == [
        "unused",
        "unused",
        "untreated",
        "control",
    ]

    layout = LAYOUT.replace({"DMSO": "water", "blank": "empty"})
    reading = read_mapped(tmp_path, layout[layout["Drug"] != "positive control"], PLATE_LIST)
    assert kinds(reading)[["A1", "A12"]].tolist() == ["blank", "control"]
    assert '"water" are the vehicle: A12:H12 of every plate' in remarks(reading)


def test_staurosporine_at_one_dose_is_the_positive_control(tmp_path):
    layout = with_wells(LAYOUT, "[BDFH]1", Drug="Staurosporine", Dose=1.0)
    assert kinds(read_mapped(tmp_path, layout, PLATE_LIST))["B1"] == "positive"


@pytest.mark.parametrize(
    ("name", "plate_list"),
    [
        ("P0", "Plate,Cell line,Type\nP0,SIM-001,day zero\nP1,SIM-001,"),
        ("P0", "Plate,Cell line,Time (h)\nP0,SIM-001,0\nP1,SIM-001,72"),
        ("P0_day0", "Plate,Cell line\nP0_day0,SIM-001\nP1,SIM-001"),
    ],
)
def test_on_a_day_zero_plate_every_well_with_cells_counts_them(tmp_path, name, plate_list):
    later = read_plate(LAYOUT, "SIM-001", {"Simdrug-A": 1, "Simdrug-B": 1}, plate="P1", noise=0)
    first = later.assign(Plate=name, Signal=np.where(later["Drug"] == "blank", 500, 13_000))
    reading = read_mapped(tmp_path, LAYOUT, plate_list, wells=pd.concat([first, later]))
    assert kinds(reading, name).value_counts().to_dict() == {"day-zero": 92, "blank": 4}
    np.testing.assert_allclose(reading.table["doublings"], np.log2(50_000 / 12_500))
    assert set(reading.table["drug"]) == {"Simdrug-A", "Simdrug-B"}


@pytest.mark.parametrize("seeded", ["[A-H][2-4]", ".*"])
@pytest.mark.parametrize("names", [("A549_T0", "A549"), ("A549_0h", "A549_72h")])
def test_a_day_zero_plate_may_be_seeded_in_fewer_wells_or_in_all(tmp_path, seeded, names):
    later = read_plate(LAYOUT, "A549", {"Simdrug-A": 1, "Simdrug-B": 1}, plate=names[1], noise=0)
    signals = np.where(later["Well"].str.fullmatch(seeded), 13_000, 500)
    wells = pd.concat([later.assign(Plate=names[0], Signal=signals), later])
    np.testing.assert_allclose(read_mapped(tmp_path, LAYOUT, wells=wells).table["doublings"], 2)


def test_two_grids_titled_with_their_drugs_are_a_checkerboard(tmp_path):
    wells = WELLS[WELLS["Plate"] == "P1"].assign(
        down=lambda w: w["Well"].str[0].map(lambda row: "ABCDEFGH".index(row) / 4),
        across=lambda w: 100 * (w["Well"].str[1:].astype(int) - 1),
        Signal=lambda w: (50_000 / (1 + w["down"]) / (1 + w["across"] / 500)).round(),
    )
    grids = [*grid(wells, "down", "Erlotinib (µM)"), *grid(wells, "across", "JQ1 (nM)")]
    pairs = read_mapped(tmp_path, grids, "Plate,Cell line\nplates,A549", wells=wells).combinations
    assert pairs[["drug", "partner"]].drop_duplicates().to_numpy().tolist() == [
        ["Erlotinib", "JQ1"]
    ]
    assert pairs[["dose", "partner_dose"]].max().tolist() == pytest.approx([1.75, 1.1])


def test_a_plate_on_its_side_is_named_as_that(tmp_path):
    rows = grid(WELLS[WELLS["Plate"] == "P1"], "Signal")[:-1]
    with pytest.raises(InputError, match="a plate on its side"):
        read_mapped(tmp_path, LAYOUT, response=list(zip(*rows, strict=True)))


def test_a_further_column_keeps_plates_apart(tmp_path):
    plate_list = "Plate,Cell line,Matrix,Rep\nP1,A549,2D,1\nP2,A549,2D,2\nP3,A549,collagen,1"
    curves = read_mapped(tmp_path, LAYOUT, plate_list).table
    plates = curves.groupby("drug")["plate"].unique().map(sorted)
    assert plates["Simdrug-A (Matrix 2D)"] == ["P1", "P2"]
    assert plates["Simdrug-A (Matrix collagen)"] == ["P3"]


def test_a_list_gives_each_plate_its_layout(tmp_path):
    other = LAYOUT.assign(Drug=LAYOUT["Drug"].str.replace("Simdrug", "Other"))
    plate_list = PLATE_LIST.assign(Layout=["L1", "L2", "L1"])
    curves = read_mapped(tmp_path, ("L1.csv", LAYOUT), ("L2.csv", other), plate_list).table
    drugs = curves.groupby("plate")["drug"].min().to_dict()
    assert drugs == {"P1": "Simdrug-A", "P2": "Other-A", "P3": "Simdrug-A"}


def test_laying_out_agrees_with_a_loop_over_the_wells():
    rng = np.random.default_rng(0)
    names, places, outcomes = ["P1", "P2", "P3"], np.array([0, 1, WIDTH]), set()
    for _ in range(60):
        plates, at = rng.choice([EACH, 0, 1, 2], 4), rng.choice([EACH, *places], 4)
        texts = rng.choice(["", "x", "x", "y"], 4).tolist()
        rows = list(zip(plates, at, texts, strict=True))
        expected = [
            {text for p, w, text in rows if p in (EACH, plate) and w in (EACH, place) and text}
            for plate in range(3)
            for place in places
        ]
        facts = dict.fromkeys(FACTS, Cells.blank(4)) | {"cell_line": Cells.of(texts)}
        said = Statements(plates, at, Cells.constant("map.csv", 4), facts)
        wells = Wells(names, np.full(3, 96), places)
        outcomes.add(contradicts := max(map(len, expected)) > 1)
        if contradicts:
            with pytest.raises(InputError, match="given twice"):
                lay_out(wells, said)
        else:
            lay_out(wells, said)
            assert wells.facts["cell_line"].tolist() == list(map("".join, expected))
    assert outcomes == {True, False}


def test_a_table_of_bare_wells_asks_for_a_map(tmp_path):
    with pytest.raises(InputError, match="Add a plate map"):
        read_mapped(tmp_path, response=WELLS[["Plate", "Well", "Cell line", "Signal"]])


def test_two_drugs_in_a_well_are_a_combination(tmp_path):
    layout = LAYOUT.assign(**{"Drug 2": "", "Dose 2 (nM)": NAN})
    layout = with_wells(layout, "[CE]([2-9]|1[01])", **{"Drug 2": "Simdrug-B", "Dose 2 (nM)": 1e4})
    pairs = read_mapped(tmp_path, layout, PLATE_LIST).combinations
    pairs = pairs[(pairs["dose"] > 0) & (pairs["partner_dose"] > 0)]
    assert (len(pairs), set(pairs["partner"]), set(pairs["partner_dose"])) == (
        60,
        {"Simdrug-B"},
        {10},
    )


def test_doses_may_be_logs(tmp_path):
    logs = LAYOUT.drop(columns="Dose (µM)").assign(
        **{"log2 conc (nM)": np.log2(LAYOUT["Dose (µM)"] * 1e3)}
    )
    doses = read_mapped(tmp_path, logs, PLATE_LIST).table["dose"]
    np.testing.assert_allclose(sorted(set(doses)), sorted(set(LAYOUT["Dose (µM)"].dropna())))


def test_lines_come_from_the_plates_names(tmp_path):
    reading = read_mapped(tmp_path, LAYOUT, wells=renamed("A549_rep1", "A549_rep2", "MCF7"))
    assert reading.table.groupby("cell_line")["plate"].nunique().to_dict() == {"A549": 2, "MCF7": 1}
    assert 'A549 for "A549_rep2"' in remarks(reading)


@pytest.mark.parametrize(
    ("names", "lines"),
    [
        (["2024-03-01_A549_1.txt", "2024-03-08_A549_2.txt"], ["A549", "A549"]),
        (["CTG MDA_MB_231 plate 1", "CTG HCT 116 plate 2"], ["MDA-MB-231", "HCT-116"]),
        (["A549-rep1_72h", "A549-rep1_day0", "RKO-rep1_72h"], ["A549", "A549", "RKO"]),
        (["A549_WT", "A549_KO"], None),
        (["A549 clone 1", "A549 clone 2"], None),
        (["A549_Erlotinib", "A549_JQ1", "MCF7_JQ1"], None),
        (["A549_MCF7"], None),
        (["Plate 1", "Plate 2"], None),
        (["GBM_1", "GBM_2"], None),
    ],
)
def test_only_a_clear_name_gives_a_line(names, lines):
    said = {name: said_by([name]) for name in names}
    if lines:
        assert lines_of(said, "map.csv", is_told=False) == lines
    else:
        with pytest.raises(InputError, match='columns "Plate" and "Cell line"'):
            lines_of(said, "map.csv", is_told=False)


def test_unknown_names_are_asked_about(tmp_path):
    wells = renamed("KB3_rep1", "KB3_rep2", "KB8_rep1")
    with pytest.raises(AmbiguousFileError) as error:
        read_mapped(tmp_path, LAYOUT, wells=wells)
    (answer,) = error.value.question.answers
    reading = read_mapped(tmp_path, LAYOUT, wells=wells, **{answer.option: answer.value})
    assert set(reading.table["cell_line"]) == {"KB3", "KB8"}
    again = read_mapped(tmp_path, LAYOUT, wells=wells, **reading.understanding.options.model_dump())
    assert again.table.equals(reading.table)


def test_a_kept_maps_line_does_not_cover_other_lines_plates(tmp_path):
    layout = LAYOUT.assign(Line="A549")
    with pytest.raises(InputError, match='the names of "HeLa", "MCF7" say another'):
        read_mapped(tmp_path, layout, wells=renamed("A549", "HeLa", "MCF7"))


@pytest.mark.parametrize(
    ("maps", "message"),
    [
        ([], "plates.zip looks like a plate reader.s readings, of 3 plates .*Add a plate map"),
        ([plate_map(size=384)], "a plate of 96 wells lacks: A13:H24 and I1:P24 of every plate"),
        ([with_wells(LAYOUT, "B[2-4]", Dose=NAN), PLATE_LIST], "without a dose: B2:B4 of every"),
        ([with_wells(LAYOUT, "B5", Drug=""), PLATE_LIST], "without a drug: B5 of every plate"),
        (
            [LAYOUT, "Plate,Well,Drug\nP2,B2:B3,JQ1"],
            'map1.csv and map2.csv: the drug is given twice and differs, as "Simdrug-B" and '
            '"JQ1", in B2:B3 of "P2"',
        ),
        ([pd.concat([LAYOUT, with_wells(LAYOUT, "C4", Dose=7)])], "dose is given twice .* C4 of"),
        ([LAYOUT.assign(Line="A549"), PLATE_LIST], 'as "A549" and "SIM-001"'),
        ([LAYOUT, PLATE_LIST[:2]], 'no cell line is given for "P3"'),
        ([LAYOUT, "Plate,Line\nX,A549"], 'not among the files: "X". The files have "P1"'),
        ([LAYOUT[LAYOUT["Drug"] != "DMSO"], PLATE_LIST], "no vehicle .* A2:H11 of every plate"),
        (
            [LAYOUT, "Well,Line\nA1:H5,A549\nA6:H12,MCF7"],
            'no vehicle well with a reading for "A549".* A2:H5 of every plate',
        ),
        ([LAYOUT, "Well,Line\nA1:G12,A549"], "without a cell line: H2:H12 of every plate"),
    ],
)
def test_a_map_that_does_not_fit_names_plates_and_wells(tmp_path, maps, message):
    with pytest.raises(InputError, match=message):
        read_mapped(tmp_path, *maps)


def test_a_small_map_does_not_pass_for_a_large_plates(tmp_path):
    plate = read_plate(plate_map(size=384), "A549", {"Simdrug-A": 1, "Simdrug-B": 1})
    with pytest.raises(InputError, match=r"map of 96 wells.* A13:H24 and I1:P24 of"):
        read_mapped(tmp_path, LAYOUT, response=grid(plate, "Signal", "Plate: A549"))


def test_a_plate_without_a_map_can_be_left_out(tmp_path):
    maps = WELLS[WELLS["Plate"] != "P2"].drop(columns="Signal")
    with pytest.raises(AmbiguousFileError, match='what the wells of "P2" held') as error:
        read_mapped(tmp_path, maps)
    (answer,) = error.value.question.answers
    reading = read_mapped(tmp_path, maps, **{answer.option: answer.value})
    assert set(reading.table["plate"]) == {"P1", "P3"}
    assert len(reading.plates) == len(WELLS)


def test_what_the_files_lack_is_warned_of(tmp_path):
    wells = WELLS[(WELLS["Plate"] != "P3") & ((WELLS["Well"] != "C5") | (WELLS["Plate"] != "P2"))]
    warnings = " ".join(
        read_mapped(tmp_path, LAYOUT, PLATE_LIST, wells=wells).understanding.warnings
    )
    assert 'not among the files: "P3"' in warnings
    assert 'without a reading: C5 of "P2"' in warnings
