"""One table, in the forms that people and programs save it in."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.core.readers.reading import CLEAN, TABLE, assert_table, read, remarks
from theramark.errors import AmbiguousFileError, InputError

HEADER, *ROWS = CLEAN.splitlines()
BODY = "\n".join(ROWS) + "\n"
TRANSPOSED = "drug,MCF7,A549,HeLa\nZetanib,1.5,,-2.125\nalpha,0.25,3,4.5\n"
LONG = "MCF7,Zetanib,1.5\nMCF7,alpha,0.25\nA549,alpha,3\nHeLa,Zetanib,-2.125\nHeLa,alpha,4.5\n"


def each_row(change):
    return "".join(change(at, row) + "\n" for at, row in enumerate(CLEAN.splitlines()))


LAYOUTS = {
    "lines in rows": CLEAN,
    "lines in columns": TRANSPOSED,
    "transposed under the old corner": TRANSPOSED.replace("drug", "cell_line"),
    "long": "cell_line,drug,auc\n" + LONG,
    "long with unknown headings": "a,b,c\n" + LONG,
    "blank corner": CLEAN.replace("cell_line", ""),
    "missing corner": CLEAN.replace("cell_line,", ""),
    "annotations first": each_row(lambda at, row: ("lung,7," if at else "tissue,COSMIC_ID,") + row),
    "annotations after the names": TRANSPOSED.replace("drug,", "drug,target,PubChem,")
    .replace("nib,", "nib,EGFR,12,")
    .replace("alpha,", "alpha,,13,"),
    "names last": each_row(lambda at, row: ",".join(row.split(",")[::-1])),
    "row numbers": each_row(lambda at, row: f"{at - 1 if at else ''},{row}"),
    "margins": ",,,,\n" + each_row(lambda at, row: f",{row},"),
    "remarks column": each_row(lambda at, row: row + (",see lab book" if at else ",Seen")),
    "summary row and column": each_row(lambda at, row: row + (",9.5" if at else ",Mean"))
    + "Average,1,2,3\nTotal,1,2,3\n",
}
SPELLINGS = {
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "quoted decimal commas": 'cell_line,Zetanib,alpha\nMCF7,"1,5","0,25"\nA549,,3\n'
    'HeLa,"-2,125","4,5"\n',
    "tabs": CLEAN.replace(",", "\t"),
    "spaces from R": '"Zetanib" "alpha"\n"MCF7" 1.5 0.25\n"A549" NA 3\n"HeLa" -2.125 4.5\n',
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "title rows": "Screen of May, repeated\nDate:,2024-05-01\n\n" + CLEAN,
    "padded title rows": "Screen,,\n,,\n" + CLEAN,
    "group names over the header": ",Kinases,\n" + CLEAN,
    "comment rows": f'# a 5" plate\n#units, none\n{HEADER}\n# first batch\n{BODY}',
    "commented header": "#" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "repeated header": CLEAN.replace("A549", HEADER + "\nA549"),
    "footnote": CLEAN + "\nMeasured after three days\n",
    "padded numbers": CLEAN.replace(",", " ,\xa0 "),
    "quoted throughout": each_row(lambda at, row: ",".join(f'"{c}"' for c in row.split(","))),
    "typographic minus": CLEAN.replace("-", "−"),
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.strip(),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", LAYOUTS)
def test_any_orientation_or_layout_gives_the_same_table(tmp_path, form):
    assert_table(read(tmp_path, LAYOUTS[form]))


@pytest.mark.parametrize("form", SPELLINGS)
def test_any_spelling_gives_the_same_table(tmp_path, form):
    assert_table(read(tmp_path, SPELLINGS[form]))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_utf16_and_windows_text(tmp_path, encoding):
    reading = read(tmp_path, CLEAN.replace("alpha", "é-µ–x").encode(encoding))
    assert_table(reading, TABLE.rename(columns={"alpha": "é-µ–x"}))


def test_utf8_in_mixed_scripts_is_not_taken_for_windows_text(tmp_path):
    names = ["Zoë µ", "剧沟诞咖" * 5]
    reading = read(tmp_path, CLEAN.replace("MCF7", names[0]).replace("HeLa", names[1]))
    assert list(reading.table.index) == ["A549", *names]


@pytest.mark.parametrize("marker", ["", "NA", "NaN", "#N/A", "n/a", "null", "-", "#DIV/0!", " NA "])
def test_a_missing_marker_is_missing_and_affects_one_cell(tmp_path, marker):
    assert_table(read(tmp_path, CLEAN.replace("A549,,", f"A549,{marker},")))


@pytest.mark.parametrize("corner", ["cell_line", ""])
def test_identifiers_are_kept_as_typed(tmp_path, corner):
    text = f"{corner},NA,1E4,007\nNA,1.5,2,3\n5637,NA,5,6\n697,7,8,9\n1E4,1,2,3\n"
    table = read(tmp_path, text).table
    assert list(table.index) == ["1E4", "5637", "697", "NA"]
    assert list(table.columns) == ["007", "1E4", "NA"]
    assert table.loc["NA", "NA"] == 1.5


def test_lines_named_by_digits_are_not_row_numbers(tmp_path):
    table = read(tmp_path, ",TP53,KRAS\n697,wt,p.G12D\n5637,p.R280T,wt\n", "layer").table
    assert table.to_dict("index") == {"5637": {"KRAS": 0, "TP53": 1}, "697": {"KRAS": 1, "TP53": 0}}


def test_orientation_is_flagged_when_guessed_and_can_be_set(tmp_path):
    text = ",p,q,r\nx,1.5,2,3\ny,4,5,6\n"
    guessed = read(tmp_path, text)
    assert guessed.understanding.orientation_guessed
    assert not read(tmp_path, CLEAN).understanding.orientation_guessed
    options = guessed.understanding.options.model_dump() | {"orientation": "lines-in-columns"}
    assert_table(read(tmp_path, text, **options), guessed.table.T)


@pytest.mark.parametrize(("mark", "meant"), [(",", "point"), (".", "comma")])
def test_a_mark_that_could_group_thousands_is_asked_about(tmp_path, mark, meant):
    text = f"cell_line;a;b\nMCF7;1{mark}234;12\nA549;987;45{mark}000\n"
    with pytest.raises(AmbiguousFileError, match=r'row 2, column "a"') as refusal:
        read(tmp_path, text)
    assert refusal.value.choices == {"decimal_mark": ["point", "comma"]}
    assert read(tmp_path, text, decimal_mark=meant).table.loc["MCF7", "a"] == 1234


@pytest.mark.parametrize("cells", ["1,234;1,000.5", "1.234;1.000,5", "1 234;1000,5"])
def test_thousands_marks_that_another_cell_settles(tmp_path, cells):
    table = read(tmp_path, f"cell_line;a;b\nMCF7;{cells}\nA549;1;2\n").table
    assert list(table.loc["MCF7"]) == [1234, 1000.5]


def test_rows_without_their_empty_last_cells(tmp_path):
    reading = read(tmp_path, "cell_line,a,b\nA549,1.5\nHeLa,2,3\nMCF7,4\n")
    np.testing.assert_array_equal(reading.table, [[1.5, np.nan], [2, 3], [4, np.nan]])
    assert "row 2 and 1 more" in remarks(reading)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\n" + CLEAN.replace("4.5", "1.2.3"), 'row 6, column "alpha": "1.2.3" is not a'),
        ("cell_line,a,b\nA549,1 uM,2\nHeLa,2 uM,3\n", 'row 2, column "a": "1 uM" is not a'),
        ("cell_line,drug,auc\n" + LONG.replace("4.5", "x"), 'row 6, column "auc": "x" is not a'),
        (CLEAN.replace("4.5", "4,5"), "row 4: there are 4 cells, but the table has 3"),
        (CLEAN.replace(",0.25", ""), "row 2: there are 2 cells, but the table has 3"),
        (CLEAN.replace("A549", '"A549'), "row 3: a quotation mark"),
        (CLEAN.replace("A549", ""), "row 3: the row has values and no name"),
        ("cell_line,,b\nA549,1.5,2\nHeLa,2,3\n", "column 2: the column has values and no heading"),
        ("cell_line,a,b\nA549,weak,2\nHeLa,weak,4\nMCF7,3,1\n", 'row 2, column "a": "weak"'),
        (BODY, "starts with a row of values"),
        ("a,b\n1.5,2.5\n3.5,4.5\n", "no column of names"),
        ("cell_line,tissue\nA549,lung\nMCF7,breast\n", "looks like a table of cell lines"),
        ("cell_line,colour\nA549,red\nMCF7,blue\n", "no column of numbers"),
        ("cell_line,a\nA549,NA\n", "no values"),
        (HEADER, "no rows"),
        ("", "no table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "damaged or incomplete gzip"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not UTF-8"),
    ],
)
def test_a_bad_file_gets_its_place_and_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(tmp_path, text, name="mine.csv")
    assert str(refusal.value).startswith("mine.csv")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"line_column": "nope"}, 'no column "nope"'),
        ({"sheet": "One"}, "not a workbook"),
        ({"layout": "variants"}, "is for a layer"),
        ({"line_column": "alpha", "name_column": "alpha"}, "a column each"),
    ],
)
def test_an_impossible_option_gets_a_message(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, CLEAN, **options)


names = st.text('abcXYZ019 ,;"é-', min_size=1, max_size=6).map(lambda text: f"k{text}k")
values = st.floats(-1e6, 1e6) | st.just(np.nan)
reuses_folder = settings(suppress_health_check=list(HealthCheck), max_examples=20)


@reuses_folder
@given(st.data(), st.sampled_from(",\t;"), st.booleans())
def test_what_pandas_writes_is_read_back_exactly(tmp_path, data, separator, transposed):
    distinct = st.lists(names.filter(lambda n: "  " not in n), min_size=3, max_size=5, unique=True)
    lines, drugs = sorted(data.draw(distinct)), sorted(data.draw(distinct))
    table = pd.DataFrame([[data.draw(values) for _ in drugs] for _ in lines], lines, drugs)
    table.iloc[0, :] = table.iloc[:, 0] = 0.5
    written = table.T.rename_axis("drug") if transposed else table.rename_axis("cell_line")
    reading = read(tmp_path, written.to_csv(sep=separator), layout="wide")
    assert_table(reading, table)


@reuses_folder
@given(st.text('ab1.,;\t"#>\n-', max_size=40), st.sampled_from(["response", "layer"]))
def test_any_text_is_read_or_refused_with_a_message(tmp_path, text, role):
    try:
        assert read(tmp_path, text, role, layout="wide").table.size
    except InputError as refusal:
        assert "data.csv" in str(refusal)  # noqa: PT017


@pytest.mark.parametrize("transposed", [False, True])
def test_a_matrix_of_many_blocks_equals_pandas(tmp_path, transposed):
    rng = np.random.default_rng(0)
    lines = [f"ACH-{n:06}" for n in rng.permutation(300)]
    table = pd.DataFrame(rng.normal(size=(300, 500)), lines, [f"f{n}" for n in range(500)])
    table = table.mask(table > 2)
    text = (table.T if transposed else table).to_csv()
    assert_table(read(tmp_path, text, "layer"), table.sort_index().sort_index(axis=1))
    last_row = len(text.splitlines())
    with pytest.raises(InputError, match=f"row {last_row}, column"):
        read(tmp_path, text.strip() + "x\n", "layer")
