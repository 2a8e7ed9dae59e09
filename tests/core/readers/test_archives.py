"""Many files as one response: packing them, and reading their tables as one."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.layouts.plates.exports import source_of
from tests.core.readers.reading import read, remarks
from tests.plate_screens import screen
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.container import pack
from theramark.readers.read import read_source

WELLS = screen(3).round(6)
LINES = ["A549", "HeLa", "MCF7"]
WELLS["Cell line"] = WELLS["Plate"].map(dict(zip(["P1", "P2", "P3"], LINES, strict=True)))


def files_by(column, wells=WELLS, without=()):
    return {f"{name}.csv": own.drop(columns=list(without)) for name, own in wells.groupby(column)}


def test_packing_loses_nothing_and_is_the_same_in_any_order(tmp_path):
    for name in "abc":
        (tmp_path / name).write_text(name)
    inner = tmp_path / "inner"
    pack([("x.csv", tmp_path / "a"), ("../../x (2).csv", tmp_path / "b")], inner)
    files = [("more.zip", inner), ("x.csv", tmp_path / "c"), ("a.csv", tmp_path / "c")]
    pack(files, tmp_path / "one")
    pack([files[2], *files[:2]], tmp_path / "two")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "two").read_bytes()
    with zipfile.ZipFile(tmp_path / "one") as archive:
        held = {name: archive.read(name) for name in archive.namelist()}
    assert held == {"a.csv": b"c", "x (2).csv": b"b", "x.csv": b"a", "x (3).csv": b"c"}


def test_the_limit_on_size_holds_for_all_files_together(tmp_path, monkeypatch):
    names = [f"{name}.gz" for name in files_by("Plate")]
    for name, table in zip(names, files_by("Plate").values(), strict=True):
        (tmp_path / name).write_bytes(gzip.compress(table.to_csv(index=False).encode()))
    pack([(name, tmp_path / name) for name in names], tmp_path / "all")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", len(WELLS.to_csv(index=False)) * 0.8)
    with pytest.raises(InputError, match=r"all\.zip is over the limit"):
        read(tmp_path, (tmp_path / "all").read_bytes(), name="all.zip")


@pytest.mark.parametrize(
    "files",
    [
        files_by("Plate"),
        files_by("Plate", without=["Plate"]),
        files_by("Cell line", without=["Cell line"]),
        files_by("Cell line", without=["Cell line", "Plate"]),
        files_by("Cell line", WELLS.assign(Plate=1)),
    ],
    ids=["whole", "no plate", "no line", "neither", "one plate number"],
)
def test_a_table_for_each_plate_gives_what_one_table_does(tmp_path, files):
    expected = read(tmp_path, WELLS.to_csv(index=False))
    reading = read_source(source_of(tmp_path, files))
    columns = ["cell_line", "drug", "dose", "viability"]
    pd.testing.assert_frame_equal(reading.table[columns], expected.table[columns])
    assert reading.plates["plate"].nunique() == 3
    assert not reading.understanding.questions


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda own: own.rename(columns={"Signal": "RLU"}), "P2.csv is not laid out like P1.csv"),
        (lambda own: own[:0], "P2.csv has a header and no rows"),
        (
            lambda own: own.assign(Signal=[*own["Signal"][:-1], "12O4"]),
            'plates.zip, file "P2.csv", row 97',
        ),
    ],
)
def test_a_file_that_cannot_be_read_is_named(tmp_path, spoil, message):
    files = files_by("Plate")
    with pytest.raises(InputError, match=message):
        read_source(source_of(tmp_path, files | {"P2.csv": spoil(files["P2.csv"])}))


@pytest.mark.parametrize(("size", "last"), [(384, "P24"), (1536, "AF48")])
def test_two_rows_of_a_gdsc_well_are_one_combination(tmp_path, size, last):
    doses = 10.0 ** -np.arange(5)
    held = [[("NC-1", "", "", 1010 + n)] for n in (-9, 0, 9)] + [[("B", "", "", 10)]] * 2
    held += [[(f"L1-D{n}-S", 1001, d, 10 + 1000 / (1 + 10 * d))] for n, d in enumerate(doses)]
    held += [[("A1-S", 1002, 2, 510)]]
    for n, dose in enumerate(doses):
        signal = 10 + 500 / (1 + 10 * dose)
        held += [
            [(f"L1-D{n}-C", 1001, dose, signal), ("A1-C", 1002, 2, signal), ("DMSO", "", "", 0)]
        ]
    held += [[(f"A{n}-C", 1000 + n, 1, 50) for n in (1, 2, 3)]]
    rows = [
        (barcode, barcode, line, size - at, *row)
        for barcode, line in enumerate(LINES, start=100)
        for at, well in enumerate(held)
        for row in well
    ]
    header = [
        "BARCODE",
        "SCAN_ID",
        "CELL_LINE_NAME",
        "POSITION",
        "TAG",
        "DRUG_ID",
        "CONC",
        "INTENSITY",
    ]
    reading = read(tmp_path, pd.DataFrame(rows, columns=header).to_csv(index=False))
    assert set(reading.plates["size"]) == {size}
    assert set(reading.plates.loc[reading.plates["well"] == last, "kind"]) == {"control"}
    both = reading.combinations.query("dose > 0 and partner_dose > 0")
    assert len(both) == 15
    np.testing.assert_allclose(both["viability"], 0.5 / (1 + 10 * both["dose"]))
    assert "9 rows (a combination, but not of two drugs)" in remarks(reading)
