"""What people add around a response: statistics, replicates, notes and further sheets."""

import numpy as np
import pandas as pd
import pytest

from tests.core.readers.reading import CLEAN, assert_table, read
from theramark.errors import InputError

HEADER, *ROWS = CLEAN.splitlines()
LINES = ["A549", "HeLa", "MCF7"]


def with_columns(heading, cells):
    return "\n".join([HEADER + heading, *(row + cells for row in ROWS)])


def turned(text):
    return "\n".join(map(",".join, zip(*(row.split(",") for row in text.split("\n")), strict=True)))


STATISTICS = "".join(f"\n{name},1.5,2" for name in ["Min", "Max", "Mean:", "Std. Dev.", "SEM", "n"])
ADDITIONS = {
    "statistics in rows": CLEAN.strip() + STATISTICS,
    "statistics of lines in columns": turned(CLEAN.strip() + STATISTICS),
    "a group's mean": CLEAN.replace("A549", "Mean,1,2\nA549"),
    "mean and SD in a cell": CLEAN.replace("1.5", "1.5 ± 0.2") + "Mean ± SD,1 ± 2,3 ± 4\n",
    "statistics in columns": with_columns(",Mean,SEM,CV", ",1.5,2,3"),
    "each drug's spread": with_columns(",Zetanib SD,alpha (SEM)", ",0.1,0.2"),
    "an annotation between drugs": "line,Zetanib,Passage,alpha\nMCF7,1.5,4,0.25\nA549,,9,3\n"
    "HeLa,-2.125,5,4.5\n",
    "a note with commas": CLEAN + "Note: 72 h, three plates\n",
    "a note beside its label": CLEAN + "Notes:,by luminescence,\n* not done, lost\n",
    "a row of units": CLEAN.replace("MCF7", ",µM,nM\nMCF7"),
    "a row of tissues": turned(with_columns("", "")).replace("Zetanib", "Tissue,a,b,c\nZetanib"),
    "R's subset": '"","x","Zetanib","alpha"\n'
    + "".join(f"{3 * at + 2},{row}\n" for at, row in enumerate(ROWS)),
    "replicate columns": "line,Zetanib rep1,Zetanib rep2,alpha_rep1,alpha_rep2\n"
    "MCF7,1,2,0.25,\nA549,,,2,4\nHeLa,-2,-2.25,4,5\n",
    "long with replicate columns": "line,drug,rep1,rep2,rep3,rep4\nMCF7,Zetanib,1,2,1,2\n"
    "MCF7,alpha,0.25,,,\nA549,alpha,2,4,3,3\nHeLa,Zetanib,-2,-2.25,,\nHeLa,alpha,4,5,4,5\n"
    "Mean,alpha,1,1,1,1\n",
}


@pytest.mark.parametrize("form", ADDITIONS)
def test_additions_leave_the_table_as_it_is(tmp_path, form):
    assert_table(read(tmp_path, ADDITIONS[form]))


@pytest.mark.parametrize(
    "text",
    [
        "line,IC50 (uM),SEM,n\nA549,1.5,0.1,3\nHeLa,2,0.1,3\nMCF7,3,0.2,2",
        "line,IC50,Hill slope,R2,Top\nA549,1.5,1.1,0.9,99\nHeLa,2,1,0.8,98\nMCF7,3,2,0.7,97",
        ",A549,HeLa,MCF7\nTop,99,98,97\nLogIC50,0.18,0.3,0.48\nHillSlope,-1,-2,-1\nIC50,1.5,2,3",
        "line,IC50_1,IC50_2,Mean,SD\nA549,1,2,1.5,0.7\nHeLa,2,,2,\nMCF7,2,4,3,1.4",
        '"IC50"\n"A549" 1.5\n"HeLa" 2\n"MCF7" 3',
    ],
)
def test_one_compounds_fit_is_one_drug(tmp_path, text):
    reading = read(tmp_path, text)
    assert (10 ** reading.table.squeeze()).to_dict() == pytest.approx(
        {"A549": 1.5, "HeLa": 2, "MCF7": 3}
    )
    assert reading.understanding.higher_is == "resistant"


def test_the_line_sem_and_the_gene_max_are_no_statistics(tmp_path):
    text = "line,EGFR,MAX,Mean\nA549,-1.5,2,0\nSEM,3,4,0\nMean,1,3,0\n"
    table = read(tmp_path, text, "layer").table
    assert table.to_dict("index") == {
        "A549": {"EGFR": -1.5, "MAX": 2},
        "SEM": {"EGFR": 3, "MAX": 4},
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("line,IC50,unit\nA549,10,nM\nMCF7,2,ug/ml\n", 'values in "nM", "µg/mL"'),
        ("A549,50\nMCF7,40\nHeLa,30\n", "not a header"),
        (b"%PDF-1.4\n1 0 obj\n", "Save it as"),
        (bytes(range(256)) * 4, "Save it as"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_short_utf8_with_symbols_is_not_taken_for_windows_text(tmp_path):
    table = read(tmp_path, "line,a\nA549,−1.5\nHeLa,≥8\nMCF7,1 ± 2\n").table
    assert table["a"].tolist() == [-1.5, 8, 1]


def test_another_sheet_with_the_same_header_is_asked_about(tmp_path):
    rows = [row.split(",") for row in CLEAN.splitlines()]
    sheets = {"Response": rows, "Repeat": rows[:3], "Lines": [["line", "age"], ["A549", 58]]}
    reading = read(tmp_path, sheets)
    assert_table(reading)
    assert 'but "Repeat" is laid out alike' in reading.understanding.questions[0].text
    assert not read(tmp_path, sheets, sheet="Response").understanding.questions


@pytest.mark.parametrize(
    ("name", "draw", "transform"),
    [
        ("data.csv", lambda rng, shape: rng.lognormal(0, 0.6, shape), np.log2),
        ("protein.csv", lambda rng, shape: rng.lognormal(1, 0.6, shape), np.log2),
        ("data.csv", lambda rng, shape: rng.lognormal(16, 2, shape).round(), np.log2),
        ("protein.csv", lambda rng, shape: rng.normal(1.5, 0.2, shape), np.positive),
        ("data.csv", lambda rng, shape: 3 + rng.gamma(2, 1.2, shape), np.positive),
    ],
)
def test_positive_values_are_logged_only_if_linear(tmp_path, name, draw, transform):
    values = draw(np.random.default_rng(0), (3, 300))
    table = pd.DataFrame(values, LINES, [f"p{at:03}" for at in range(300)])
    assert_table(read(tmp_path, table.to_csv(), "layer", name), transform(table))


def test_hundreds_of_rows_that_are_left_out_are_all_counted(tmp_path):
    rows = ["Cell line,Drug,AUC", "A549,TM-1,0.5", "MCF7,TM-1,0.7", *[",TM-1,"] * 500]
    (part,) = read(tmp_path, "\n".join(rows)).understanding.left_out
    assert part.where == "rows 4, 5, 6, 7, 8, 9 and 494 more"
