"""Dose-response files as they come from the bench, made from known curves."""

import math

import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.text import labels
from theramark.readers.text.numbers import NumberStyle

IC50 = {"A549": 0.02, "MCF7": 0.5, "K562": 0.1}
DOSES = [0.001, 0.01, 0.1, 1, 10]
HEADINGS = [f"{dose} µM" for dose in DOSES]
PLATE = [[row, *range(100 * at, 100 * at + 12)] for at, row in enumerate("abcdefgh", 1)]
CODES = ["A1", "A2", "A3", "B1", "B2", "B3"]


def alive(line, dose):
    return 0.08 + 0.92 / (1 + dose / IC50[line])


def curve(line, full=100):
    return [full * alive(line, dose) for dose in DOSES]


def across(headings=HEADINGS):
    return [["Cell line", *headings], *([line, *curve(line)] for line in IC50)]


def down(heading="Conc (µM)", written=float):
    return [[heading, *IC50], *([written(d), *(100 * alive(n, d) for n in IC50)] for d in DOSES)]


def long(headings, cells):
    rows = ([line, dose, *cells(alive(line, dose))] for line in IC50 for dose in DOSES)
    return [["Cell line", "Dose (µM)", *headings], *rows]


def read_rows(folder, rows, **options):
    return read(folder, "\n".join("\t".join(map(str, row)) for row in rows), **options)


def assert_curves(reading, drug=None):
    wells = reading.table if drug is None else reading.table[reading.table["drug"] == drug]
    assert set(wells["cell_line"]) == set(IC50)
    assert wells["drug"].nunique() == 1
    assert sorted(set(wells["dose"])) == pytest.approx(DOSES)
    expected = list(map(alive, wells["cell_line"], wells["dose"]))
    assert wells["viability"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "units"),
    [
        *(
            (text, set())
            for text in ("MM cell lines", "UM-164", "MM.1S", "A549 MM-102", "12 MM lines")
        ),
        *((text, {"µM"}) for text in ("UM", "JQ1 (UM)", "IC50_UM", "CONC UM", "IC50 (µM) in MM")),
    ],
)
def test_capitals_are_a_unit_only_where_one_belongs(text, units):
    assert labels.units_in(text) == units
    assert units or labels.name_in(text).endswith(text.split()[-1])


@pytest.mark.parametrize(
    ("text", "dose", "name"),
    [
        *((text, 1e-9, "") for text in ("10^-9 M", "10⁻⁹ M", "10-9 M", "10^(-9)")),
        ("JQ1 2.5 × 10⁻⁷ M", 2.5e-7, "JQ1"),
        ("1 250 nM", 1250, ""),
        ("JQ1 10 000 nM", 10_000, "JQ1"),
        ("Compound 1 100 nM", 100, "Compound 1"),
    ],
)
def test_doses_as_powers_and_with_gaps(text, dose, name):
    label = labels.parse_label(text, NumberStyle())
    assert (label.dose, label.name) == (pytest.approx(dose), name)


@pytest.mark.parametrize(
    ("names", "merged"),
    [
        ("Capan-1 Capan-2 Caki-1 Caki-2 SK-MEL-1 SK-MEL-2", False),
        ("Capan_1 Capan_2 Caki_1 Caki_2 Kasumi_1 Kasumi_2", False),
        ("P1-A P1-B P2-A P2-B P3-A P3-B", False),
        ("A549-R1 A549-R2 HCC827-R1 HCC827-R2", False),
        ("A549 A549_R1 A549_R2", False),
        ("A549-1 A549-2 MCF7-1 MCF7-2", True),
        ("A549_R1 A549_R2", True),
        ("A549 A549.1 A549.2", True),
        ("RKO_1 RKO_2 REH_1 REH_2 RD_1 RD_2", True),
    ],
)
def test_numbered_lines_are_replicates_only_with_evidence(names, merged):
    assert any(number for _, number in labels.split_replicates(names.split())) == merged


@pytest.mark.parametrize(
    "rows",
    [
        down("-log[M]", lambda dose: 6 - math.log10(dose)),
        down("Dose - log conc (nM)", lambda dose: 3 + math.log10(dose)),
        down("ln(dose µM)", math.log),
        down("log2 conc (µM)", math.log2),
        down("Logarithm of dose (nM)", lambda dose: 3 + math.log10(dose)),
        down("logErlotinib (µM)", math.log10),
        long(["Abs 1", "Abs 2"], lambda v: [v, v]),
        [["log10 concentration (nM)"], *across(range(5))],
        [*down(), ["Staurosporine", 2, 3, 2], ["IC50 (µM)", 0.02, ">10", 0.1]],
        [[a, *row] for a, row in zip(["Dilution", 5, 4, 3, 2, 1], down(), strict=True)],
        [[*row, a] for a, row in zip(["Log", -3, -2, -1, 0, 1], down(), strict=True)],
        long(["ln(fold change)"], lambda v: [math.log(v)]),
        long(["log10 viability"], lambda v: [math.log10(v)]),
        long(["Viability 1", "Viability 2"], lambda v: [v, v]),
        long(["Untreated", "DMSO", "RLU"], lambda v: [1200, 1000, 1000 * v]),
    ],
)
def test_the_same_curves_however_they_are_written(tmp_path, rows):
    assert_curves(read_rows(tmp_path, rows))


def test_even_steps_are_doses_under_a_unit_but_not_under_a_potency(tmp_path):
    for title, layout in (("Temozolomide (µM)", "doses"), ("IC50 (µM)", "wide")):
        reading = read_rows(tmp_path, [[title], *across(range(300, 800, 100))])
        assert reading.understanding.options.layout == layout


@pytest.mark.parametrize(
    "controls",
    [["NT"], ["No treatment"], ["Vehicle (0.1% DMSO)"], ["Cells + DMSO"], ["DMSO", "Untreated"]],
)
def test_counts_are_divided_by_the_best_control(tmp_path, controls):
    rows = [[line, *[5000, 6000][: len(controls)], *curve(line, 5000)] for line in IC50]
    reading = read_rows(tmp_path, [["Cell line", *controls, *HEADINGS], *rows])
    assert_curves(reading)
    assert ('"Untreated"' in remarks(reading)) == (len(controls) > 1)


def test_a_column_of_blanks_is_no_cell_line(tmp_path):
    rows = [[d, *(900 + 5000 * alive(line, d) for line in IC50), 900] for d in (0, *DOSES)]
    assert_curves(read_rows(tmp_path, [["Conc (µM)", *IC50, "Blank"], *rows]))


def test_wells_without_a_control_are_accounted_for(tmp_path):
    rows = [*long(["RLU"], lambda v: [5000 * v]), ["MCF7", 0, 5000], ["K562", 0, 5000]]
    (entry,) = read_rows(tmp_path, rows).understanding.left_out
    assert (entry.reason, entry.rows) == ("no usable control", [2, 3, 4, 5, 6])


@pytest.mark.parametrize("drugs", [["Compound 1", "Compound 2"], ["JQ1", "JQ2"]])
@pytest.mark.parametrize("written", [float, round])
def test_numbered_drugs_are_not_replicates(tmp_path, drugs, written):
    wells = read_rows(tmp_path, long(drugs, lambda v: [written(100 * v), written(90 * v)])).table
    assert wells.groupby("drug")["viability"].max().round(1).to_dict() == {
        drugs[0]: 1,
        drugs[1]: 0.9,
    }


@pytest.mark.parametrize("days", [["day 1", "day 2"], ["D3", "D7"]])
def test_days_are_not_replicates(tmp_path, days):
    rows = long([f"Viability {day}" for day in days], lambda v: [v, v / 2])
    with pytest.raises(AmbiguousFileError, match="which column"):
        read_rows(tmp_path, rows)
    assert_curves(read_rows(tmp_path, rows, value_column=rows[0][2]))


def test_drugs_across_take_their_line_from_the_title(tmp_path):
    rows = [["Conc (µM)", "Erlotinib", "Paclitaxel", "JQ1"], *down()[1:]]
    wells = read_rows(tmp_path, [["A549, 72 h"], *rows]).table
    assert (set(wells["cell_line"]), set(wells["drug"])) == ({"A549"}, set(rows[0][1:]))
    with pytest.raises(InputError, match="names no cell lines"):
        read_rows(tmp_path, rows)


@pytest.mark.parametrize("in_percent", [["A549"], ["A549", "K562"]])
def test_fractions_among_percentages_are_converted_and_asked_about(tmp_path, in_percent):
    rows = [across()[0], *([n, *curve(n, 100 if n in in_percent else 1)] for n in IC50)]
    reading = read_rows(tmp_path, rows)
    assert_curves(reading)
    assert "MCF7" in reading.understanding.questions[0].text
    dead = read_rows(tmp_path, rows, viability_scale="percent").table
    assert dead["viability"][dead["cell_line"] == "MCF7"].max() < 0.01


@pytest.mark.parametrize(
    "headings",
    [
        ["Treatment 1", "Dose 1 (µM)", "Treatment 2", "Dose 2 (µM)"],
        ["Drug", "Dose (µM)", "Co-treatment", "Co-treatment dose (µM)"],
        ["Drug", "Dose (µM)", "Drug", "Dose (µM)"],
        ["Erlotinib (µM)", "JQ1 (µM)"],
    ],
)
def test_combinations_give_each_drug_alone(tmp_path, headings):
    rows = [
        [line, *["Erlotinib", a, "JQ1", b][len(headings) == 2 :: 4 // len(headings)], value]
        for line in IC50
        for a in (0, *DOSES)
        for b in (0, 0.1, 1)
        for value in [alive(line, a) / (1 + b)]
    ]
    reading = read_rows(tmp_path, [["Cell line", *headings, "Viability"], *rows])
    assert_curves(reading, "Erlotinib")
    alone = reading.table[reading.table["drug"] == "JQ1"]
    assert alone["viability"].tolist() == pytest.approx((1 / (1 + alone["dose"])).tolist())
    assert len(reading.combinations) == len(rows) - len(IC50)


def test_a_second_drug_beside_doses_across_is_a_combination(tmp_path):
    rows = [[line, b, *curve(line, 100 / (1 + b))] for line in IC50 for b in (0, 0.1, 1)]
    reading = read_rows(tmp_path, [["Cell line", "JQ1 (µM)", *HEADINGS], *rows])
    assert_curves(reading, "data")
    assert set(reading.combinations["partner"]) == {"JQ1"}


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (
            [["", "", *DOSES], *(["JQ1" * (d == 1), d, *curve("A549")] for d in DOSES)],
            "combination",
        ),
        ([["", *range(1, 13)], *PLATE], "plate"),
        (
            [
                ["Well", "Row", "RLU"],
                *([f"{r[0]}{n}", r[0], r[n]] for r in PLATE for n in (1, 2, 3)),
            ],
            "plate",
        ),
        ([row[1:] for row in PLATE], "plate"),
        (
            [
                ["Cell line", "Top conc (µM)", "Dilution", *(f"Dose {n}" for n in range(1, 6))],
                *([line, 10, 10, *curve(line)] for line in IC50),
            ],
            "dilutions",
        ),
        ([["GR values"], *across()], "GR values"),
        (long(["% inhibition"], lambda v: [1.5 - 2.4 * v]), "viability scale"),
    ],
)
def test_what_cannot_be_read_is_refused_for_its_cause(tmp_path, rows, cause):
    with pytest.raises(InputError, match=cause):
        read_rows(tmp_path, rows)


def test_compounds_with_codes_like_wells_are_no_plate(tmp_path):
    rows = [["Cell line", *CODES], *([line, *curve(line, 1), 0.5] for line in IC50)]
    assert list(read_rows(tmp_path, rows).table.columns) == CODES


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (long(["OD450"], lambda v: [0.7 * v]), "raw signal"),
        ([["Absorbance"], *long(["Value"], lambda v: [1.4 * v])], "raw signal"),
        (long(["Percent growth"], lambda v: [160 * v - 60]), "below dead cells"),
        (long(["Caspase (fold change)"], lambda v: [5 - 4 * v]), "apoptosis"),
        (long(["RLU", "DMSO"], lambda v: [9000 - 8000 * v, 1000]), "apoptosis"),
    ],
)
def test_another_readout_is_viability_only_by_the_users_word(tmp_path, rows, cause):
    with pytest.raises(AmbiguousFileError, match=cause) as raised:
        read_rows(tmp_path, rows)
    answer = raised.value.question.answers[0]
    reading = read_rows(tmp_path, rows, **{answer.option: answer.value})
    assert set(reading.table["cell_line"]) == set(IC50)


def test_a_reduction_in_viability_is_inhibition(tmp_path):
    rows = long(["Reduction in viability (%)"], lambda v: [100 - 20 * v])
    assert read_rows(tmp_path, rows).table["viability"].max() < 0.2


def numbered(doses, values):
    headings = [form.format(at) for form in (doses, values) for at in range(5)]
    return [["Cell line", *headings], *([line, *DOSES, *curve(line)] for line in IC50)]


def repeated(form, marks):
    rows = ([form.format(line, mark), *curve(line)] for line in IC50 for mark in marks)
    return [["Cell line", *HEADINGS], *rows]


def pairs(dose, value):
    """Each line has its doses in another order."""
    headings = [form.format(line) for line in IC50 for form in (dose, value)]
    turned = ([(line, DOSES[at - k]) for k, line in enumerate(IC50)] for at in range(5))
    return [headings, *([x for n, d in row for x in (d, alive(n, d))] for row in turned)]


@pytest.mark.parametrize(
    "rows",
    [
        pairs("{} conc (µM)", "{} viability"),
        pairs("{} (µM)", "Viability"),
        [
            ["Conc (µM)", "A549", "Dose (nM)", "MCF7", "K562"],
            *([d, a, 1000 * d, *others] for d, a, *others in down()[1:]),
        ],
        numbered("D{}_conc (µM)", "D{}_viability"),
        numbered("C{}", "DATA{}"),
        repeated("{} BR{}", "123"),
        repeated("{}_{}", "abc"),
        long(["Drug", "Well 1", "Well 2", "Average"], lambda v: ["JQ1", v, v, 0.5]),
        [
            ["Cell line", "BG", "neg", *HEADINGS],
            *([line, 50, 950, *(50 + v for v in curve(line, 900))] for line in IC50),
        ],
    ],
)
def test_each_value_gets_its_own_dose_and_line(tmp_path, rows):
    reading = read_rows(tmp_path, rows)
    assert_curves(reading)
    options = reading.understanding.options.model_dump(exclude_none=True)
    assert_curves(read_rows(tmp_path, rows, **options))


@pytest.mark.parametrize("options", [{}, {"value_column": "JQ1 viability"}])
def test_each_drug_has_its_own_column_of_doses(tmp_path, options):
    header = ["Cell line", "AB-1 conc (µM)", "AB-1 viability", "JQ1 conc (µM)", "JQ1 viability"]
    rows = [[n, 3 * d, alive(n, 9 * d), d, alive(n, d)] for n in IC50 for d in DOSES]
    assert_curves(read_rows(tmp_path, [header, *rows], **options), "JQ1")


def test_doses_that_r_told_apart_are_replicates(tmp_path):
    headings = [f"{1000 * dose:g}{suffix}" for dose in DOSES for suffix in ("", ".1")]
    rows = [[line, *(v for v in curve(line) for _ in "ab")] for line in IC50]
    assert_curves(read_rows(tmp_path, [["Cell line", *headings], *rows], dose_unit="nM"))


def test_one_blocks_title_names_no_other_blocks_line(tmp_path):
    rows = []
    for title in ("A549 as before", "the new culture"):
        rows += [[title], ["Conc (µM)", "Erlotinib", "Paclitaxel"], *(r[:3] for r in down()[1:])]
    try:
        lines = set(read_rows(tmp_path, rows).table["cell_line"])
    except AmbiguousFileError:
        return
    assert len(lines) == 2


def test_a_mistyped_number_in_a_list_of_values_is_named(tmp_path):
    rows = ['A549,X,"0.1,1,10","98,60,12"', 'MCF7,X,"0.1,1,10","95,4.1.2,7"']
    with pytest.raises(InputError, match=r'row 3, column "viability": "4\.1\.2" is not a number'):
        read(tmp_path, "\n".join(["line,drug,dose (µM),viability", *rows]))


def test_wells_that_recur_for_each_drug_keep_the_controls_that_they_share(tmp_path):
    rows = [[f"{row}1", line, "DMSO", 0, 900] for row, line in zip("ABC", IC50, strict=True)]
    rows += [
        [f"{row}{at}", line, drug, dose, 900 * alive(line, dose)]
        for row, line in zip("ABC", IC50, strict=True)
        for at, dose in enumerate(DOSES, 2)
        for drug in "XY"
    ]
    reading = read_rows(tmp_path, [["Well", "Cell line", "Drug", "Dose (µM)", "RLU"], *rows])
    assert_curves(reading, "X")
    assert_curves(reading, "Y")


@pytest.mark.parametrize("drugs", [["D0", "D1"], ["T00", "T01"]])
def test_the_first_of_some_numbered_drugs_is_not_day_zero(tmp_path, drugs):
    heading, *rows = long(["Viability"], lambda share: [share])
    named = [["Drug", *heading], *([drug, *row] for drug in drugs for row in rows)]
    doses = read_rows(tmp_path, named).table
    assert doses["drug"].value_counts().to_dict() == dict.fromkeys(drugs, len(rows))
    assert "gr" not in doses
