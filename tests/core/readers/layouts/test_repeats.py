"""Rows are averaged only where they are known to be replicates."""

import pytest

from tests.core.readers.reading import read, remarks
from theramark.errors import AmbiguousFileError

ROWS = "A549,p,0.2\nA549,q,0.8\nMCF7,p,0.3\nMCF7,q,0.5\n"
DOSES = "".join(
    f"{line},{level},{dose},{round(100 / (1 + dose / ic50))}\n"
    for line in ("A549", "MCF7")
    for level, ic50 in (("p", 1), ("q", 10))
    for dose in (0.1, 1, 10, 100)
)


def answered(folder, text, role="response"):
    """The reading after each answer to the file's question."""
    with pytest.raises(AmbiguousFileError, match='column "Thing", which holds "p", "q"') as asked:
        read(folder, text, role)
    assert 'replicate_columns="Thing"' in str(asked.value)
    answers = asked.value.question.answers
    return {a.option: read(folder, text, role, **{a.option: a.value}).table for a in answers}


def test_an_unknown_column_may_be_the_drug_a_condition_or_a_replicate(tmp_path):
    tables = answered(tmp_path, "cell line,Thing,AUC\n" + ROWS)
    assert {option: table.loc["A549"].to_dict() for option, table in tables.items()} == {
        "name_column": {"p": 0.2, "q": 0.8},
        "condition_columns": {"data (Thing p)": 0.2, "data (Thing q)": 0.8},
        "replicate_columns": {"data": 0.5},
    }


def test_beside_a_drug_column_it_is_no_drug(tmp_path):
    tables = answered(
        tmp_path, "drug,cell line,Thing,AUC\n" + ROWS.replace("A5", "X,A5").replace("MC", "X,MC")
    )
    assert list(tables) == ["condition_columns", "replicate_columns"]


@pytest.mark.parametrize(("role", "name"), [("response", "JQ1"), ("layer", "EGFR")])
def test_the_same_holds_in_a_matrix(tmp_path, role, name):
    text = f"cell line,Thing,{name},other\n" + ROWS.replace("\n", ",-1\n")
    tables = answered(tmp_path, text, role)
    assert tables["condition_columns"].loc["A549", f"{name} (Thing q)"] == 0.8
    assert tables["replicate_columns"].loc["MCF7", name] == 0.4


def test_and_with_doses(tmp_path):
    tables = answered(tmp_path, "cell line,Thing,dose (nM),viability\n" + DOSES)
    assert {option: set(wells["drug"]) for option, wells in tables.items()} == {
        "name_column": {"p", "q"},
        "condition_columns": {"data (Thing p)", "data (Thing q)"},
        "replicate_columns": {"data"},
    }


@pytest.mark.parametrize("heading", ["Time", "siRNA", "Dose", "Condition"])
def test_a_known_condition_is_kept_apart_unasked(tmp_path, heading):
    reading = read(tmp_path, f"cell line,{heading},AUC\n" + ROWS)
    assert list(reading.table) == [f"data ({heading} p)", f"data ({heading} q)"]


@pytest.mark.parametrize("heading", ["Replicate", "Experiment", "Plate", "Batch"])
def test_a_known_replicate_is_averaged_unasked(tmp_path, heading):
    reading = read(tmp_path, f"cell line,{heading},AUC\n" + ROWS)
    assert reading.table["data"].tolist() == [0.5, 0.4]
    assert not reading.understanding.warnings


@pytest.mark.parametrize("line", ["Organoid", "Sample", "Model"])
@pytest.mark.parametrize("drug", ["Cmpd", "Agent", "Perturbagen"])
def test_headings_mean_the_same_in_every_layout(tmp_path, line, drug):
    assert list(read(tmp_path, f"{line},{drug},AUC\n" + ROWS).table) == ["p", "q"]
    wells = read(tmp_path, f"{line},{drug},dose (nM),viability\n" + DOSES).table
    assert wells.groupby(["cell_line", "drug"]).size().tolist() == [4] * 4


def test_lettered_columns_without_a_mean_are_asked_about(tmp_path):
    rows = "".join(f"A549,{dose},{v},{v - 2}\n" for dose, v in ((1, 98), (10, 60), (100, 9)))
    text = "line,dose (nM),A,B\n" + rows
    with pytest.raises(AmbiguousFileError, match="replicates, or different drugs") as asked:
        read(tmp_path, text)
    same, different = (
        read(tmp_path, text, **{a.option: a.value}).table for a in asked.value.question.answers
    )
    assert (set(same["drug"]), set(different["drug"])) == ({"data"}, {"A", "B"})


@pytest.mark.parametrize(
    "rows",
    [
        "line,stat,a,b\nA549,Mean,1.5,2\nA549,SD,0.1,0.2\nMCF7,Mean,3,4\nMCF7,SD,0.3,0.1",
        "line,a,b\nA549 mean,1.5,2\nA549 SD,0.1,0.2\nMCF7 mean,3,4\nMCF7 SD,0.3,0.1",
        "line,rep,a,b\nA549,1,1,2\nA549,2,2,2\nA549,Mean,1.5,2\nA549,SD,0.7,0\nMCF7,1,3,4",
        "line,a,,b,\n,Mean,SD,Mean,SD\nA549,1.5,0.1,2,0.2\nMCF7,3,0.3,4,0.1",
    ],
)
def test_a_spread_is_never_averaged_with_its_mean(tmp_path, rows):
    reading = read(tmp_path, rows)
    assert reading.table.to_dict("list") == {"a": [1.5, 3], "b": [2, 4]}
    assert "a mean, spread or other statistic" in remarks(reading)


def test_a_line_that_a_list_of_calls_spells_in_two_ways_is_asked_about(tmp_path):
    text = "sample,gene,protein change\nMCF7,KRAS,p.G12D\nMCF-7,TP53,p.R175H\nA549,TP53,p.R273H\n"
    with pytest.raises(AmbiguousFileError, match='"MCF-7" and "MCF7"'):
        read(tmp_path, text, "layer")
    calls = read(tmp_path, text, "layer", spellings="merge", min_mutated_lines=1).table
    assert calls.sum(axis=1).tolist() == [1, 2]


def test_numbered_names_of_unknown_lines_are_asked_about(tmp_path):
    rows = [f"GBM{n}_{part},{n + shift}" for n in (1, 2, 3) for shift, part in enumerate("AB")]
    text = "\n".join(["cell line,JQ1", *rows])
    with pytest.raises(AmbiguousFileError, match="replicates, or different cell lines"):
        read(tmp_path, text)
    assert read(tmp_path, text, numbered_lines="replicates").table["JQ1"].tolist() == [
        1.5,
        2.5,
        3.5,
    ]
    assert len(read(tmp_path, text, numbered_lines="separate").table) == 6
