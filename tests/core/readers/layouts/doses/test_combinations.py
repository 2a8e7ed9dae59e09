"""Long tables of simulated combinations, made from known surfaces."""

import itertools
import random

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.reading import read, read_path, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.formats.container import pack

IC50 = {"A549": 0.3, "MCF7": 2}
FIRST, SECOND = (0, 0.1, 1, 10), (0, 0.01, 0.1, 1)
WELLS = list(itertools.product(IC50, FIRST, SECOND))
LOG_MOLAR = {0: "", 0.01: -8, 0.1: -7, 1: -6, 10: -5}
PLAIN = ["Cell line", "Drug 1", "Drug 2", "Dose 1 (µM)", "Dose 2 (µM)", "Viability"]


def alive(line, first, second):
    return 1 / (1 + first / IC50[line]) / (1 + 5 * second)


def plain(drug="Zetanib", partner="Alphanib"):
    return [[line, drug, partner, a, b, 100 * alive(line, a, b)] for line, a, b in WELLS]


def read_rows(folder, rows, **options):
    return read(folder, "\n".join("\t".join(map(str, row)) for row in rows), **options)


def assert_blocks(reading, pair=("Zetanib", "Alphanib"), replicates=1, lines=IC50):
    wells = reading.combinations
    assert set(zip(wells["drug"], wells["partner"], strict=True)) == {pair}
    found = wells[["cell_line", "dose", "partner_dose", "replicate"]].itertuples(index=False)
    numbers = range(1, replicates + 1)
    expected = [(*well, n) for well in WELLS for n in numbers if any(well[1:]) and well[0] in lines]
    assert sorted(map(tuple, found)) == expected
    planted = list(map(alive, wells["cell_line"], wells["dose"], wells["partner_dose"]))
    assert wells["viability"].tolist() == pytest.approx(planted)
    assert len(reading.table) == 6 * len(lines) * replicates


LAYOUTS = {
    "SynergyFinder": (
        "block_id,cell_line_name,drug1,drug2,conc1,conc2,response,conc_unit1,conc_unit2",
        lambda n, a, b, v: [
            len(n + n[0] * (n > "B")),
            n,
            "Zetanib",
            "Alphanib",
            a,
            1000 * b,
            100 - v,
            "uM",
            "nM",
        ],
    ),
    "SynergyFinder on the web": (
        "PairIndex,Cell line,Drug1,Drug2,Conc1,Conc2,Response,ConcUnit",
        lambda n, a, b, v: [1, n, "Zetanib", "Alphanib", 1000 * a, 1000 * b, v, "nM"],
    ),
    "SynergyFinder 1": (
        "BlockID,Cell line,Col,Row,Response,Replicate,DrugCol,DrugRow,ConcCol,ConcRow,ConcColUnit,"
        "ConcRowUnit",
        lambda n, a, b, v: [
            1,
            n,
            SECOND.index(b) + 1,
            FIRST.index(a) + 1,
            v,
            1,
            "Alphanib",
            "Zetanib",
            1000 * b,
            a,
            "nM",
            "uM",
        ],
    ),
    "DrugComb": (
        "block_id,conc_r,conc_c,inhibition,synergy_zip,synergy_bliss,drug_row,drug_col,conc_r_unit,"
        "conc_c_unit,cell_line_name,drug_row_cid,drug_col_cid",
        lambda n, a, b, v: [
            1,
            a,
            b,
            100 - v,
            a - b,
            0,
            "Zetanib",
            "Alphanib",
            "uM",
            "uM",
            n,
            17,
            18,
        ],
    ),
    "anchor and library": (
        "CELL_LINE_NAME,ANCHOR_NAME,ANCHOR_CONC (uM),LIBRARY_NAME,LIBRARY_CONC (uM),VIABILITY",
        lambda n, a, b, v: [n, "Alphanib", b, "Zetanib", a, v / 100],
    ),
    "named after the drugs": (
        "Cell line,Zetanib (µM),Alphanib (nM),Luminescence",
        lambda n, a, b, v: [n, a, 1000 * b, v * 700 * IC50[n]],
    ),
    "an absent drug left empty": (
        "Cell line,Drug A,Drug A conc (µM),Drug B,Drug B conc (µM),Counts",
        lambda n, a, b, v: [
            n,
            "Zetanib" if a else "" if b else "DMSO",
            a or "",
            "Alphanib" if b else "",
            b or "",
            90 * v,
        ],
    ),
    "logarithms": (
        "Cell line,Drug 1,log10 Dose 1 (M),Drug 2,log10 Dose 2 (M),Viability",
        lambda n, a, b, v: [n, "Zetanib", LOG_MOLAR[a], "Alphanib", LOG_MOLAR[b], v],
    ),
    "an absent dose left empty": (
        ",".join(PLAIN),
        lambda n, a, b, v: [n, "Zetanib", "Alphanib", a or "", b or "", v],
    ),
    "the solvent for an absent drug": (
        "Cell line,Compound,Dose,Partner,Partner dose,RLU",
        lambda n, a, b, v: [
            n,
            "Zetanib" if a else "DMSO",
            f"{a} µM",
            "Alphanib" if b else "DMSO",
            f"{1000 * b} nM",
            90 * v,
        ],
    ),
    "a drug alone always first": (
        ",".join(PLAIN),
        lambda n, a, b, v: (
            [n, "Zetanib", "alphanib" if b == 1 else "Alphanib", a, b, v]
            if a and b
            else [n, "Zetanib" if a else "Alphanib", "-", a or b, "-", v]
        ),
    ),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_blocks(tmp_path, name):
    header, row = LAYOUTS[name]
    rows = [row(*well, 100 * alive(*well)) for well in WELLS]
    reading = read_rows(tmp_path, [header.split(","), *rows])
    assert_blocks(reading)
    assert reading.plates is None
    assert [asked.answers[0].value for asked in reading.understanding.questions] == ["bliss"]


def test_published_blocks_have_their_known_scores(data):
    reading = read_path(data / "combinations" / "mathews_2blocks.csv")
    known = pd.read_csv(data.parent / "reference" / "bliss_hsa_mathews.csv", index_col="drug_row")
    for drug, block in reading.combinations.groupby("drug"):
        grid = block.pivot(index="dose", columns="partner_dose", values="viability").to_numpy()
        bliss = 100 * (grid[1:, :1] * grid[:1, 1:] - grid[1:, 1:]).mean()
        assert bliss == pytest.approx(known["bliss_mean"][drug], abs=1e-4)
    assert len(reading.combinations) == 70
    assert "names no cell line" in remarks(reading)


def test_doses_across_with_the_partners_down(tmp_path):
    rows = [
        [line, "Zetanib", "Alphanib", 1000 * b, *(scale * alive(line, a, b) for a in FIRST)]
        for scale in (5000, 9000)
        for line in IC50
        for b in SECOND
    ]
    header = ["Line", "Drug", "Anchor", "Anchor conc (nM)", *(f"{dose} µM" for dose in FIRST)]
    assert_blocks(read_rows(tmp_path, [header, *rows]), replicates=2)


def test_replicates_in_columns(tmp_path):
    header = ["BatchID", "cell_line", "drugA_name", "drugA Conc (µM)", "drugB_name"]
    header += [
        "drugB Conc (µM)",
        "combination_name",
        "viability1",
        "viability2",
        "mu/muMax",
        "X/X0",
    ]
    rows = [
        [1, n, "Zetanib", a, "Alphanib", b, "Zetanib & Alphanib", v, v + 0.01, v - 0.1, v / 2]
        for n, a, b in WELLS
        for v in [alive(n, a, b)]
    ]
    reading = read_rows(tmp_path, [header, *rows])
    reading.combinations["viability"] -= 0.01 * (reading.combinations["replicate"] - 1)
    assert_blocks(reading, replicates=2)


def test_either_order_is_one_pair_in_the_order_of_most_wells(tmp_path):
    turned = [[n, second, first, b, a, v] for n, first, second, a, b, v in plain()]
    assert_blocks(read_rows(tmp_path, [PLAIN, *plain()[:-5], *turned[-5:]]))


def test_a_drug_with_itself_has_both_margins(tmp_path):
    reading = read_rows(tmp_path, [PLAIN, *plain("Zetanib", "Zetanib")])
    assert_blocks(reading, ("Zetanib", "Zetanib"))


def test_rounded_doses_match(tmp_path):
    rows = [
        [
            *row[:4],
            {0.01: 0.0104, 0.1: 0.1004}.get(row[4], row[4]) if not row[3] else row[4],
            row[5],
        ]
        for row in plain()
    ]
    reading = read_rows(tmp_path, [PLAIN, *rows])
    assert_blocks(reading)
    assert 0.1004 in set(reading.table["dose"])


def test_each_block_is_normalised_to_its_own_control_and_has_its_own_margins(tmp_path):
    pairs = {("X", "Y"): 10, ("Y", "Z"): 20, ("X", "Z"): 50}
    rows = [
        [*row[:5], full * (100 if row[5] == 100 else row[5] * (1 - full / 1000))]
        for pair, full in pairs.items()
        for row in plain(*pair)
    ]
    reading = read_rows(tmp_path, [[*PLAIN[:5], "RLU"], *rows])
    wells = reading.combinations
    planted = list(map(alive, wells["cell_line"], wells["dose"], wells["partner_dose"]))
    shift = [1 - pairs[pair] / 1000 for pair in zip(wells["drug"], wells["partner"], strict=True)]
    assert wells["viability"].tolist() == pytest.approx(np.multiply(planted, shift))
    assert len(wells) == 3 * 30
    assert len(reading.table) == 3 * 12


def test_wells_alone_on_other_plates_are_dealt_to_the_replicates(tmp_path):
    rows = [[f"{'C' if r[3] and r[4] else 'S'}{n}", *r] for n in (1, 2) for r in plain()]
    assert_blocks(read_rows(tmp_path, [["Plate", *PLAIN], *rows]), replicates=2)


def test_conditions_stay_apart(tmp_path):
    rows = [[*row, 72] for row in plain()] + [[*row[:5], 100, 24] for row in plain()]
    wells = read_rows(tmp_path, [[*PLAIN, "Time"], *rows]).combinations
    blocks = wells.groupby(["drug", "partner"])["viability"]
    assert blocks.size().to_dict() == {
        (f"Zetanib (Time {hours})", f"Alphanib (Time {hours})"): 30 for hours in (24, 72)
    }
    assert blocks.min().iloc[0] == 1


def test_wells_on_plates_keep_their_place_and_can_be_left_out(tmp_path):
    rows = [
        [row[0], f"{'ABCD'[at % 16 // 4]}{at % 4 + 1}", *row[:5], 80 * row[5]]
        for at, row in enumerate(plain())
    ]
    header = ["Plate", "Well", *PLAIN[:5], "RLU"]
    reading = read_rows(tmp_path, [header, *rows])
    assert_blocks(reading)
    assert len(reading.plates) == 32
    both = reading.combinations.merge(reading.plates, on=["plate", "well"])
    assert both["viability_x"].tolist() == both["viability_y"].tolist()
    assert reading.plates.loc[1, ["drug", "dose", "partner"]].tolist() == ["Alphanib", 0.01, ""]
    fewer = read_rows(tmp_path, [header, *rows], left_out="A549:B2,MCF7:A2")
    assert (len(fewer.combinations), len(fewer.table), len(fewer.plates)) == (28, 11, 32)


def test_blocks_of_one_pair_without_a_line_are_not_averaged_unasked(tmp_path):
    rows = [[1 + (row[0] == "MCF7"), *row[1:]] for row in plain()]
    reading = read_rows(tmp_path, rows := [["block_id", *PLAIN[1:]], *rows])
    assert reading.combinations["cell_line"].nunique() == 2
    (answer,) = reading.understanding.questions[0].answers
    wells = read_rows(tmp_path, rows, **{answer.option: answer.value}).combinations
    assert wells.groupby(["cell_line", "replicate"]).size().tolist() == [15, 15]


@pytest.mark.parametrize("seed", range(4))
def test_the_order_of_the_rows_changes_nothing(tmp_path, seed):
    chance = random.Random(seed)
    rows = [
        [f"P{plate}", *row[:5], round(row[5] + chance.gauss(0, 3), 2)]
        for plate, pair in enumerate(["XY", "XY", "YX", "XZ", "ZZ"])
        for row in plain(*pair) * chance.choice([1, 2])
        if chance.random() < 0.9
    ]
    first, second = (
        read_rows(tmp_path, [["Plate", *PLAIN], *chance.sample(rows, len(rows))]) for _ in range(2)
    )
    pd.testing.assert_frame_equal(first.combinations, second.combinations)
    both = first.combinations.query("dose > 0 and partner_dose > 0")
    assert len(both) == sum(bool(row[4] and row[5]) for row in rows)
    assert len(first.table) == sum(bool(row[4]) != bool(row[5]) for row in rows)


def test_strong_inhibition_without_controls_is_not_taken_for_viability(tmp_path):
    rows = [[*row[:5], 100 - row[5] / 6] for row in plain() if row[3] or row[4]]
    with pytest.raises(AmbiguousFileError, match="viability or inhibition"):
        read_rows(tmp_path, [[*PLAIN[:5], "Response"], *rows])


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([PLAIN, *(row for row in plain() if row[3] and row[4])], "each drug alone"),
        ([[*PLAIN, "Drug 3", "Dose 3"], *([*row, "X", 1] for row in plain())], "row 2.*third drug"),
        ([PLAIN, *plain()[:5], ["A549", "X", "Y", 1, "high", 3]], 'row 7.*"high" is no dose'),
        ([PLAIN, *plain()[:5], ["A549", "X", "Y", 1, "", 3], *plain()[5:]], "row 7.*is missing"),
    ],
)
def test_what_cannot_be_scored_is_refused_for_its_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path, rows)


def joined(*parts):
    return " + ".join(filter(None, parts)) or "DMSO"


JOINED = {
    "doses in the names": (
        "Cell line,Treatment,Viability",
        lambda a, b: [joined(a and f"Zetanib {a} µM", b and f"Alphanib ({1000 * b:g} nM)")],
    ),
    "both doses in a cell": (
        "Cell line,Drug,Dose (µM),Viability",
        lambda a, b: [
            joined(a and "Zetanib", b and "Alphanib"),
            "/".join(str(d) for d in (a, b) if d),
        ],
    ),
    "a column for each dose": (
        "Cell line,Drug,Conc 1 (µM),Conc 2 (nM),Viability",
        lambda a, b: [joined(a and "Zetanib", b and "Alphanib"), a, 1000 * b],
    ),
    "a fixed dose in the name": (
        "Cell line,Drug,Dose (µM),Viability",
        lambda a, b: [joined("Zetanib", b and f"{b} µM Alphanib"), a],
    ),
    "an anchor with its dose": (
        "Cell line,Drug,Dose (µM),Anchor,Viability",
        lambda a, b: ["Zetanib", a, f"Alphanib {b} µM" if b else "none"],
    ),
}


@pytest.mark.parametrize("name", JOINED)
def test_drugs_written_in_one_cell(tmp_path, name):
    header, cells = JOINED[name]
    rows = [[line, *cells(a, b), 100 * alive(line, a, b)] for line, a, b in WELLS]
    assert_blocks(read_rows(tmp_path, [header.split(","), *rows]))


def test_a_mixture_with_one_dose_stays_a_drug_of_its_own(tmp_path):
    drugs = ["(+)-JQ1", "Zetanib", "Zetanib + (+)-JQ1"]
    rows = [["A549", drug, a, alive("A549", a, 0)] for drug in drugs for a in FIRST]
    reading = read_rows(tmp_path, [["Cell line", "Drug", "Dose (µM)", "Viability"], *rows])
    assert sorted(set(reading.table["drug"])) == drugs
    assert reading.combinations is None


def test_almanac(tmp_path):
    header = (
        "COMBODRUGSEQ,SCREENER,STUDY,TESTDATE,PLATE,PANELNBR,CELLNBR,PREFIX1,NSC1,SAMPLE1,CONCINDEX1,"
        "CONC1,CONCUNIT1,PREFIX2,NSC2,SAMPLE2,CONCINDEX2,CONC2,CONCUNIT2,PERCENTGROWTH,"
        "PERCENTGROWTHNOTZ,TESTVALUE,CONTROLVALUE,TZVALUE,EXPECTEDGROWTH,SCORE,VALID,PANEL,CELLNAME"
    )
    rows = []
    for at, (line, a, b) in enumerate(well for well in WELLS if any(well[1:])):
        given = [
            ["S", nsc, 3, doses.index(d), f"{d}E-6", "M"]
            for nsc, doses, d in ((752, FIRST, a), (740, SECOND, b))
            if d
        ]
        first, second = [*given, ["", "", "", 0, "", ""]][:2]
        v = 100 * alive(line, a, b)
        values = [1.25 * v - 25, v, 9 * v, 900, 180, "", ""]
        rows.append(
            [at, "FF", "S1", "03/01/2011", line, 1, 4, *first, *second, *values, "Y", "Lung", line]
        )
    assert_blocks(read_rows(tmp_path, [header.split(","), *rows]), ("752", "740"))


def test_drugs_alone_in_a_file_of_their_own(tmp_path):
    pairs = [[n, x, a, y, b, v] for n, x, y, a, b, v in plain() if a and b]
    alone = [[n, x if a else y, a or b, v] for n, x, y, a, b, v in plain() if bool(a) != bool(b)]
    files = {
        "pairs.csv": [
            "cell_line,drugA_name,drugA Conc (µM),drugB_name,drugB Conc (µM),viability",
            pairs,
        ],
        "alone.csv": ["cell_line,drug_name,Drug_concentration (µM),viability", alone],
    }
    for name, (header, rows) in files.items():
        (tmp_path / name).write_text("\n".join([header, *(",".join(map(str, r)) for r in rows)]))
    pack([(name, tmp_path / name) for name in files], tmp_path / "both.zip")
    assert_blocks(read_path(tmp_path / "both.zip"))


def test_a_drug_dosed_by_mass_keeps_its_own_unit(tmp_path):
    reading = read_rows(tmp_path, [[*PLAIN[:4], "Dose 2 (µg/mL)", "Viability"], *plain()])
    assert_blocks(reading, ("Zetanib", "Alphanib (µg/mL)"))
    assert reading.understanding.options.dose_unit is None


SCORES = [["A549", "X", "Y", 1.5, -2], ["MCF7", "Y", "X", -3, 4], ["K562", "X", "Y", 7, 0.5]]


@pytest.mark.parametrize(
    ("rows", "options", "model", "at"),
    [
        ([["Line", "Drug 1", "Drug 2", "ZIP", "Bliss"], *SCORES], {}, "Bliss", 4),
        ([["Line", "drug_row", "drug_col", "synergy_zip", "ic50_row"], *SCORES], {}, "ZIP", 3),
        (
            [["Line", "Drug A", "Drug B", "Loewe", "HSA"], *SCORES],
            {"value_column": "Loewe"},
            "Loewe",
            3,
        ),
        (
            [["Line", "Combination", "HSA score"], *([r[0], "X + Y", r[3]] for r in SCORES)],
            {},
            "HSA",
            3,
        ),
        (
            [["ZIP scores"], ["Line", "X + Y", "X + Z"], *([r[0], *r[3:]] for r in SCORES)],
            {},
            "ZIP",
            3,
        ),
    ],
)
def test_ready_scores_are_a_plain_response(tmp_path, rows, options, model, at):
    reading = read_rows(tmp_path, rows, **options)
    assert reading.table["X + Y"].to_dict() == {row[0]: row[at] for row in SCORES}
    understood = reading.understanding
    assert (understood.measure.name, understood.higher_is) == (f"{model} synergy", "sensitive")


def test_columns_of_a_third_drug_that_no_well_has(tmp_path):
    rows = [[*PLAIN, "Drug 3", "Dose 3 (µM)"], *([*row, "X", 0] for row in plain())]
    assert_blocks(read_rows(tmp_path, rows))
