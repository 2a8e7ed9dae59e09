"""Plate readers' files: each well's value must come out on its own plate, in its own place."""

import numpy as np
import pytest

from tests.core.readers.layouts.plates.exports import (
    assert_plates,
    by_well,
    counts,
    envision,
    gen5,
    lettered,
    plates_in,
    softmax,
    softmax_in_time,
    tecan,
)
from tests.core.readers.layouts.plates.mapped import LAYOUT, grid
from tests.core.readers.reading import CLEAN, read
from theramark.errors import AmbiguousFileError, InputError
from theramark.plates import ROW_NAMES, SHAPES
from theramark.readers import limits

A, B, C, D = map(counts, range(4))
BIG = counts(5, 1536)
PERCENT = (A / 900).round(2)
DOSES = np.tile(10 / 2.0 ** np.arange(12), (8, 1))
WELLS = [well for well, _ in by_well(A)]
MAPS = [*grid(LAYOUT, "Drug"), *lettered(DOSES)]


def only(values, rows=slice(None), columns=slice(None)):
    part = np.full(values.shape, np.nan)
    part[rows, columns] = values[rows, columns]
    return part


def beside(left, right):
    return [[*one, *[""] * (14 - len(one)), *two] for one, two in zip(left, right, strict=True)]


def text(rows):
    return "\n".join(",".join(map(str, row)) for row in rows)


FORMS = {
    "no titles": (lettered(A) + lettered(B), {"Plate 1": A, "Plate 2": B}),
    "titles": (lettered(A, "RAW 264.7") + lettered(B, "A549"), {"RAW 264.7": A, "A549": B}),
    "corners": (lettered(A, corner='"X, 1"') + lettered(B, corner="X:2"), {"X 1": A, "X 2": B}),
    "one title twice": (lettered(A, "A549") + lettered(B, "A549"), {"A549": A, "A549 (2)": B}),
    "side by side": (beside(lettered(A, "P1"), lettered(B, "P2")), {"P1": A, "P2": B}),
    "under one header": (
        [["Plate", *lettered(A, corner="Row")[0]]]
        + [[name, *row] for name, own in (("P1", A), ("P2", B)) for row in lettered(own)[1:-1]],
        {"P1": A, "P2": B},
    ),
    "1,536 wells": (lettered(BIG), {"run": BIG}),
    "a to f": (lettered(BIG, letters=[*ROW_NAMES[:26], *"abcdef"]), {"run": BIG}),
    "numbers alone": ([*A.tolist(), [], *B.tolist()], {"Plate 1": A, "Plate 2": B}),
    "no letters": ([["", *range(1, 13)], *(["", *row] for row in A.tolist())], {"run": A}),
    "no header": (lettered(A)[1:], {"run": A}),
    "double spaced": (text(lettered(A)).replace("\n", "\n\n"), {"run": A}),
    "decimal commas": (text(lettered(A / 8)).replace(",", ";").replace(".", ","), {"run": A / 8}),
    "a row of means": ([*lettered(A)[:-1], ["Mean", *A.mean(axis=0)]], {"run": A}),
    "normalised below": (
        lettered(A, "A549") + lettered(PERCENT, "% of DMSO") + lettered(B, "MCF7"),
        {"A549": A, "MCF7": B},
    ),
    "rescaled without a title": (lettered(A) + lettered(PERCENT), {"run": A}),
    "a mean of plates": (
        lettered(A, "P1") + lettered(B, "P2") + lettered((A + B) / 2, "Mean of both"),
        {"P1": A, "P2": B},
    ),
    "sheets": ({"A549": lettered(A), "Notes": [["72 h"]], "H1": lettered(B)}, {"A549": A, "H1": B}),
    "a sheet of results": ({"Raw": lettered(A), "Viability": lettered(PERCENT)}, {"run": A}),
    "a sheet of doses": ({"Sheet1": lettered(A), "Dose (µM)": lettered(DOSES)}, {"run": A}),
    "a sheet of maps": ({"Sheet1": lettered(A), "Sheet2": MAPS}, {"run": A}),
    "maps above": (MAPS + lettered(A), {"run": A}),
    "list": ([["Well", "RLU"], *by_well(A)], {"run": A}),
    "list without a header": (by_well(A), {"run": A}),
    "list of plates": (
        [["Plate", "Well", "Signal"]]
        + [[name, *row] for name, own in (("P1", A), ("P2", B)) for row in by_well(own)],
        {"P1": A, "P2": B},
    ),
    "list by row and column": (
        [["Row", "Column", "Value"], *([r + 1, c + 1, A[r, c]] for r, c in np.ndindex(8, 12))],
        {"run": A},
    ),
    "wells across": ([["Plate", *WELLS], ["X", *A.flat], ["Y", *B.flat]], {"X": A, "Y": B}),
    "Gen5": (
        gen5("Plate 1", Lum=A, NormLum=PERCENT) + gen5("Plate 2", Lum=B, NormLum=C),
        {"Plate 1": A, "Plate 2": B},
    ),
    "SoftMax": (softmax("X", {"": [A]}) + softmax("Y", {"": [B]}), {"X": A, "Y": B}),
    "SoftMax in time": (softmax_in_time("X", A) + softmax_in_time("Y", B), {"X": A, "Y": B}),
    "SoftMax in part": (
        text(softmax("X", {"": [only(A, slice(2, 7), slice(1, 11))]})).replace("nan", ""),
        {"run": only(A, slice(2, 7), slice(1, 11))},
    ),
    "EnVision": (envision(1, "BC7", A) + envision(2, "", B), {"BC7": A, "Plate 2": B}),
    "EnVision without letters": (envision(1, "BC7", A, bare=True), {"BC7": A}),
    "Tecan": (
        {f"Sheet{n}": tecan(CTG=lettered(own, corner="<>")) for n, own in ((2, A), (3, B))},
        {"Sheet2": A, "Sheet3": B},
    ),
    "Tecan's list": (tecan(CTG=[["<>", "Value", "Time [ms]"], *by_well(A, B)]), {"run": A}),
    "Magellan": (
        [["Well positions", "Layout", "Raw data"], *([w, "SM1", v] for w, v in by_well(A))],
        {"run": A},
    ),
    "files": (
        {
            "run/p10.txt": gen5("Plate 1", Lum=B),
            "run/p2.xlsx": {"Sheet1": lettered(A)},
            "__MACOSX/run/._p2.xlsx": "x",
            "README.txt": "Read on Monday",
        },
        {"p2": A, "p10": B},
    ),
    "folders": ({"A549/p.csv": lettered(A), "H1/p.csv": lettered(B)}, {"A549 p": A, "H1 p": B}),
}


@pytest.mark.parametrize(("content", "expected"), FORMS.values(), ids=FORMS)
def test_each_form_gives_its_raw_plates(tmp_path, content, expected):
    assert_plates(plates_in(tmp_path, content), expected)


@pytest.mark.parametrize("seed", range(25))
def test_any_part_of_any_plate_is_found_wherever_it_stands(tmp_path, seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([96, 384, 1536])
    rows, expected = [["Operator", "AB"], []], {}
    margin = [""] * rng.integers(3)
    for name in ["One", "Two", "Three"][: rng.integers(2, 4)]:
        values = counts(rng, size)
        top, left, bottom, right = rng.integers(3, size=4)
        down, across = slice(top, SHAPES[size][0] - bottom), slice(left, SHAPES[size][1] - right)
        header, *body = ([row[0], *row[1:][across]] for row in lettered(values)[:-1])
        rows += [margin + row for row in ([name], header, *body[down], *[[]] * rng.integers(3))]
        expected[name] = only(values, down, across)
    content = text([*rows, ["End", "10:00"]]).replace(",", rng.choice(list(",;\t")))
    assert_plates(plates_in(tmp_path, content), expected)


SEVERAL = {
    "Gen5": (gen5("Plate 1", **{"450": A, "600": B}), "450", "600"),
    "wavelengths": (softmax("X", {"": [A, B]}, "570 600"), "570 nm", "600 nm"),
    "kinetic": (softmax("X", {"0:00": [A], "5:00": [B]}), "Raw 0:00", "Raw 5:00"),
    "labels": (tecan(GFP=lettered(A), CTG=lettered(B)), "GFP", "CTG"),
    "cycles": (
        tecan(OD=[["Cycle Nr.", 1, 2], ["Time [s]", 0, 60], *by_well(A, B)]),
        *("OD Cycle 1", "OD Cycle 2"),
    ),
    "times across": ([["Time", *WELLS], ["1", *A.flat], ["2", *B.flat]], "Time 1", "Time 2"),
    "columns": ([["Well", "OD570", "OD600"], *by_well(A, B)], "OD570", "OD600"),
    "titles": (lettered(A, "A549 570 nm") + lettered(B, "A549 600 nm"), "570 nm", "600 nm"),
    "margins": (lettered(A, right=["570"]) + lettered(B, right=["600"]), "570", "600"),
    "files": ({"p_24h.csv": lettered(A), "p_72h.csv": lettered(B)}, "24h", "72h"),
    "one barcode": (
        {"a.csv": lettered(A, "Barcode: X1"), "b.csv": lettered(B, "Barcode: X1")},
        *("read 1", "read 2"),
    ),
    "repeats": (
        envision(1, "X", A) + envision(1, "X", B, repeat=2),
        *(f"US LUM(1) - channel 1 (CPS) repeat {n}" for n in (1, 2)),
    ),
}


@pytest.mark.parametrize(("content", "first", "second"), SEVERAL.values(), ids=SEVERAL)
def test_several_raw_readings_of_a_plate_are_asked_about(tmp_path, content, first, second):
    with pytest.raises(AmbiguousFileError, match="several readings") as raised:
        plates_in(tmp_path, content)
    assert {first, second} <= set(raised.value.choices["readout"])
    for readout, values in ((first, A), (second, B)):
        found = plates_in(tmp_path, content, readout=readout)
        assert_plates(found, dict.fromkeys(list(found.sizes)[:1], values))
    with pytest.raises(AmbiguousFileError, match='none is "other"'):
        plates_in(tmp_path, content, readout="other")


def test_readings_may_be_called_different_plates(tmp_path):
    files = {"p_24h.csv": lettered(A), "p_72h.csv": lettered(B)}
    with pytest.raises(AmbiguousFileError) as raised:
        plates_in(tmp_path, files)
    answer = raised.value.question.answers[-1].value
    assert_plates(plates_in(tmp_path, files, readout=answer), {"p_24h": A, "p_72h": B})


def test_a_calculated_reading_is_used_if_it_is_asked_for(tmp_path):
    found = plates_in(tmp_path, gen5("Plate 1", Lum=A, NormLum=PERCENT), readout="NormLum")
    assert_plates(found, {"run": PERCENT})
    assert found.account.choices["readout"] == ["Lum", "NormLum"]


def with_cell(text):
    rows = lettered(A)
    rows[2][3] = text
    return rows


@pytest.mark.parametrize("word", ["OVRFLW", "#SAT", "*1234*", ">4.0"])
def test_a_well_without_a_number_is_reported(tmp_path, word):
    found = plates_in(tmp_path, with_cell(word))
    assert found.wells["value"].isna().tolist() == [well == "B3" for well in WELLS]
    assert f'("{word}" in place of a number): run:B3' in found.account.in_words()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (with_cell("12O4"), 'well B3 .*"12O4" is not a number'),
        (with_cell('"1,204"'), "Which is the decimal mark"),
        (text(lettered(A))[:-30], "row 9: the file ends in the middle of a plate"),
        (lettered(A) + lettered(B)[:5], "after the plate's row D: the file ends"),
        (lettered(A) + lettered(B)[:1], "row 11: the file ends"),
        (softmax("X", {"": [A]})[:7], "row 7: the file ends"),
        (lettered(A, letters="ABCCEFGH"), 'row 5: the row that starts "C '),
        ([*A.tolist(), [], *B.tolist()[:5]], "row 14: .*no row is missing"),
        ([["Well", "RLU"], *by_well(A)[:40], ["D55", 1], *by_well(A)[41:]], "row 42"),
        ({"a.csv": lettered(A), "b.csv": CLEAN}, 'no readings were found in "b.csv"'),
        ({"a.csv": lettered(A), "b.csv": "\0\1\2" * 50}, '"b.csv"'),
    ],
    ids=lambda each: each if isinstance(each, str) and len(each) < 60 else "",
)
def test_damage_is_refused_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        plates_in(tmp_path, content)


def test_doubts_are_warned_of(tmp_path):
    assert "not cut off" in plates_in(tmp_path, lettered(A)[:5]).account.warnings[0]
    copies = plates_in(tmp_path, {"a.csv": lettered(A), "b.csv": lettered(A)})
    assert '"a", "b" have the same reading' in copies.account.warnings[0]


def test_too_many_wells_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_WELLS", 150)
    with pytest.raises(InputError, match="limit of 150"):
        plates_in(tmp_path, {"a.csv": lettered(A), "b.csv": lettered(B)})


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        lettered(A, corner="Cell line"),
        grid(LAYOUT, "Drug"),
        LAYOUT.assign(Signal=A.flat),
        [["Compound", "A549"], *by_well(A)],
        [[f"Drug {n}" for n in range(12)], *A.tolist()],
        {"Raw": lettered(A), "IC50": [["Line", "X"], *([f"L{n}", n] for n in range(9))]},
        {"a.csv": CLEAN, "b.csv": CLEAN},
    ],
    ids=range(8),
)
def test_other_files_are_no_plates(tmp_path, content):
    assert plates_in(tmp_path, content) is None


def test_a_plate_is_a_matrix_only_by_the_users_word(tmp_path):
    content = text(lettered(A))
    with pytest.raises(AmbiguousFileError, match="Add a plate map"):
        read(tmp_path, content)
    with pytest.raises(AmbiguousFileError, match="Add it as the response"):
        read(tmp_path, content, "layer")
    table = read(tmp_path, content, layout="wide", orientation="lines-in-rows").table
    assert table.loc["B", "3"] == A[1, 2]


def test_a_plate_with_a_shifted_header_is_not_lost_in_silence(tmp_path):
    found = plates_in(tmp_path, lettered(A, corner="X, 1") + lettered(B, "P2"))
    assert "not read, from row 1 on" in found.account.warnings[0]
