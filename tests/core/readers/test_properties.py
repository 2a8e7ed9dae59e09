"""One simulated screen gives one panel in any layout, and no cell goes unaccounted for."""

import csv
import io
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.core.readers.reading import write_workbook
from theramark import read_panel
from theramark.errors import InputError
from theramark.readers.formats.delimited import parse_body
from theramark.readers.read import read_source
from theramark.readers.source import Source

LINES = ["A549", "SK-BR-3", "697", "HCT 116", "MCF7", "NCI-H1975", "T47D", "Capan-1"]
DRUGS = ["Erlotinib", "JQ1", "SD-208", "17-AAG", "Lapatinib", "CI-1040"]
DOSES = [1, 10, 100, 1000, 10000]
REPS = [1, 2]
quick = settings(suppress_health_check=list(HealthCheck), max_examples=4)


@st.composite
def screens(draw):
    """Lines, drugs, and a value for any replicate, with and without a dose."""
    lines = ["A549", "MCF7", *draw(st.lists(st.sampled_from(LINES[1:4]), max_size=2, unique=True))]
    drugs = [
        "Erlotinib",
        *draw(st.lists(st.sampled_from(DRUGS[1:]), min_size=1, max_size=2, unique=True)),
    ]
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    ic50 = {
        (n, d, r): round(rng.uniform(20, 900), 2) + 0.001 * r
        for n in lines
        for d in drugs
        for r in REPS
    }

    def value(line, drug, rep, dose=None):
        own = round(ic50[line, drug, rep], 4) + 0.0001
        return round(own, 4) if dose is None else round(100 / (1 + dose / own), 2)

    return draw(st.permutations(lines)), draw(st.permutations(drugs)), value


def spread(names, width):
    return [cell for name in names for cell in [name] + [""] * (width - 1)]


def summary_layouts(lines, drugs, v):
    pairs = [(d, r) for d in drugs for r in REPS]
    title = [["IC50 (nM)"]]
    return {
        "long": [["Line", "Agent", "Rep", "IC50 (nM)"]]
        + [[n, d, r, v(n, d, r)] for n in lines for d, r in pairs],
        "long with a unit column": [["Model", "Cmpd", "IC50", "unit"]]
        + [[n, d, v(n, d, r), "nM"] for d, r in pairs for n in lines],
        "replicates in columns": [["Sample", "Drug", "IC50 (nM) rep1", "IC50 (nM) rep2"]]
        + [[n, d, v(n, d, 1), v(n, d, 2)] for n in lines for d in drugs],
        "replicates in headings": [["Organoid", *(f"{d} IC50 (nM) rep {r}" for d, r in pairs)]]
        + [[n, *(v(n, *pair) for pair in pairs)] for n in lines],
        "merged headings": [
            *title,
            ["Cell line", *spread(drugs, 2)],
            ["", *["Rep 1", "Rep 2"] * len(drugs)],
        ]
        + [[n, *(v(n, *pair) for pair in pairs)] for n in lines],
        "replicates in names": [*title, ["Cell line", *drugs]]
        + [[f"{n} rep{r}", *(v(n, d, r) for d in drugs)] for n in lines for r in REPS],
        "lines in columns": [*title, ["Drug", "Replicate", *lines]]
        + [[d, r, *(v(n, d, r) for n in lines)] for d, r in pairs],
        "a sheet for each replicate": {
            f"Rep {r}": [
                *title,
                ["Cell line", *drugs],
                *([n, *(v(n, d, r) for d in drugs)] for n in lines),
            ]
            for r in REPS
        },
        "a block for each drug": [
            row
            for d in drugs
            for row in [
                [d],
                ["Cell line", "IC50 (nM)"],
                *([n, v(n, d, r)] for n in lines for r in REPS),
                [],
            ]
        ],
    }


def dose_layouts(lines, drugs, v):
    across = [f"{dose} nM" for dose in DOSES]
    curves = [(n, d, r) for n in lines for d in drugs for r in REPS]

    def curve(*key):
        return [v(*key, dose) for dose in DOSES]

    def down(n, d):
        return [
            ["Dose (nM)", "Rep 1", "Rep 2"],
            *([x, v(n, d, 1, x), v(n, d, 2, x)] for x in DOSES),
        ]

    numbered = [f"{word}.{at}" for word in ("Dose (nM)", "Viability") for at in range(1, 6)]
    return {
        "a row for each well": [["Cell line", "Drug", "Rep", "Conc (nM)", "Viability (%)"]]
        + [[*key, x, v(*key, x)] for key in curves for x in DOSES],
        "doses across": [["Cell line", "Compound", "Rep", *across]]
        + [[*key, *curve(*key)] for key in curves],
        "replicates in names": [["Sample", "Agent", *across]]
        + [[f"{n}_rep{r}", d, *curve(n, d, r)] for n, d, r in curves],
        "numbered doses": [["Line", "Drug", "Rep", *numbered]]
        + [[*key, *DOSES, *curve(*key)] for key in curves],
        "lettered replicates": [["Line", "Drug", "Dose (nM)", "A", "B"]]
        + [[n, d, x, v(n, d, 1, x), v(n, d, 2, x)] for n in lines for d in drugs for x in DOSES],
        "a sheet for each replicate": {
            f"Exp {r}": [
                ["Line", "Drug", *across],
                *([n, d, *curve(n, d, r)] for n in lines for d in drugs),
            ]
            for r in REPS
        },
        "a block for each curve": [
            row
            for n in lines
            for d in drugs
            for row in [[f"Cell line: {n}"], [f"Compound: {d}"], *down(n, d), []]
        ],
        "a sheet for each line": {
            n: [row for d in drugs for row in [[d], *down(n, d), []]] for n in lines
        },
        "a block for each drug, lines across": [
            row
            for d in drugs
            for row in [
                [d],
                ["Dose (nM)", *(f"{n} rep {r}" for n in lines for r in REPS)],
                *([x, *(v(n, d, r, x) for n in lines for r in REPS)] for x in DOSES),
            ]
        ],
    }


def saved(folder, content):
    path = folder / "screen"
    if isinstance(content, dict):
        blanked = {
            name: [[None if cell == "" else cell for cell in row] for row in rows]
            for name, rows in content.items()
        }
        write_workbook(path, blanked)
    else:
        text = io.StringIO()
        csv.writer(text).writerows(content)
        path.write_text(text.getvalue(), encoding="utf-8")
    return path


EXAMPLE = (LINES[:2], DRUGS[:2], lambda *key: 1)


@pytest.mark.parametrize("layout", summary_layouts(*EXAMPLE))
@quick
@given(screen=screens())
def test_ic50s_give_one_panel_in_any_layout(tmp_path, layout, screen):
    lines, drugs, value = screen
    panel = read_panel(saved(tmp_path, summary_layouts(*screen)[layout]))
    means = {d: {n: (value(n, d, 1) + value(n, d, 2)) / 2 for n in lines} for d in drugs}
    expected = np.log10(pd.DataFrame(means).sort_index().sort_index(axis=1))
    pd.testing.assert_frame_equal(panel.response, expected, check_names=False)
    assert (panel.measure.label(), panel.higher_is) == ("log10 IC50 (nM)", "resistant")


@pytest.mark.parametrize("layout", dose_layouts(*EXAMPLE))
@quick
@given(screen=screens())
def test_doses_give_one_panel_in_any_layout(tmp_path, layout, screen):
    lines, drugs, value = screen
    panel = read_panel(saved(tmp_path, dose_layouts(*screen)[layout]))
    wells = sorted(
        (n, d, r, x / 1000, value(n, d, r, x) / 100)
        for n in lines
        for d in drugs
        for r in REPS
        for x in DOSES
    )
    pd.testing.assert_frame_equal(panel.doses, pd.DataFrame(wells, columns=panel.doses.columns))
    assert panel.dose_unit == "nM"


def with_asides(rows):
    """A column that is not used, a row of means and a note."""
    header = next(at for at, row in enumerate(rows) if len(row) > 1)
    body = [[*row, "" if at else "Notes"] for at, row in enumerate(rows[header:])]
    means = ["Mean", *rows[-1][1:], "x"]
    return [*rows[:header], *body, means, [], ["Note: read twice"]]


def read_table(folder, rows):
    return read_source(Source("response", saved(folder, rows), "screen.csv"))


def is_reported(reading, rows, row, column):
    heading = str(next(cells for cells in rows if len(cells) > 1)[column])
    return any(
        row + 1 in each.rows or (each.what == "column" and heading in each.names)
        for each in reading.understanding.left_out
    )


@pytest.mark.parametrize(
    ("layouts", "layout"),
    [
        (summary_layouts, "replicates in headings"),
        (summary_layouts, "replicates in columns"),
        (summary_layouts, "long with a unit column"),
        (dose_layouts, "doses across"),
        (dose_layouts, "a row for each well"),
        (dose_layouts, "lettered replicates"),
    ],
)
@settings(quick, max_examples=12)
@given(screen=screens(), data=st.data())
def test_changing_any_cell_changes_the_reading_or_is_reported(
    tmp_path, layouts, layout, screen, data
):
    rows = with_asides(layouts(*screen)[layout])
    before = read_table(tmp_path, rows)
    places = [(row, at) for row, cells in enumerate(rows) for at in range(len(cells)) if row]
    row, column = data.draw(st.sampled_from(places))
    cell = rows[row][column]
    rows[row][column] = f"{cell}Z" if isinstance(cell, str) else math.floor(cell) + 7
    try:
        after = read_table(tmp_path, rows)
    except InputError as refusal:
        assert "screen.csv" in str(refusal)  # noqa: PT017
    else:
        assert not after.table.equals(before.table) or is_reported(after, rows, row, column)


CELLS = [
    "A549",
    " MCF7",
    "",
    "1.5",
    "NA",
    '"a,b"',
    '"say ""x"""',
    "# no",
    "Total",
    "Note: x",
    "drug",
]


@settings(quick, max_examples=60)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from("\n\r"))
def test_arrow_reads_a_body_as_the_plain_reader_does(tmp_path, monkeypatch, rows, ending):
    lines = ["line,drug,auc", "HeLa,a,0.5", *map(",".join, rows), "K562,b,0.25"]
    (path := tmp_path / "rows.csv").write_text(ending.join(lines), newline="")

    def outcome(parse):
        monkeypatch.setattr("theramark.readers.tables.opening.parse_body", parse)
        try:
            reading = read_source(Source("samples", path, path.name))
        except InputError as refusal:
            return str(refusal)
        return reading.table.to_csv(), reading.understanding

    assert outcome(parse_body) == outcome(lambda *_: None)
