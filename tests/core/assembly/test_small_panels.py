"""Small and oddly shaped files and data frames, from end to end."""

import numpy as np
import pandas as pd
import pytest

from theramark.assembly.files import load_panel
from theramark.errors import InputError

LINES = ["A549", "H460", "MCF7", "T47D"]
TISSUES = ["lung", "lung", "breast", "breast"]
RESPONSE = pd.DataFrame({"JQ1": [0.1 + 0.2, 1 / 3, 2e-17, 1.234]}, index=LINES)


def load(response=RESPONSE, **files):
    return load_panel(response, higher_is="resistant", **files)


def saved(folder, text, name="table.csv"):
    (folder / name).write_text(text)
    return folder / name


@pytest.mark.parametrize(
    "frame",
    [
        RESPONSE["JQ1"],
        RESPONSE.reset_index(names="line"),
        RESPONSE.stack().rename_axis(["line", "drug"]).to_frame("AUC"),
    ],
    ids=["series", "names in a column", "two-level index"],
)
def test_a_data_frames_values_survive_to_the_last_digit(frame):
    assert load(frame).assembly.panel.response.to_dict() == RESPONSE.to_dict()


@pytest.mark.parametrize("as_file", [False, True])
def test_lines_named_1_2_3_find_their_tissues(tmp_path, as_file):
    samples = pd.DataFrame({"tissue": TISSUES}, index=range(1, 5))
    table = saved(tmp_path, samples.to_csv()) if as_file else samples
    panel = load(RESPONSE.set_axis(samples.index), samples=table).assembly.panel
    assert panel.tissues.to_dict() == dict(zip("1234", TISSUES, strict=True))


@pytest.mark.parametrize(
    "text",
    [
        "Cell line,Origin\nA549,lung\nH460,lung\nMCF7,breast\nT47D,breast",
        "Cancer type,Cell line\nlung,A549\n,H460\nbreast,MCF7\n,T47D",
        '"lineage"\n"A549" "lung"\n"H460" "lung"\n"MCF7" "breast"\n"T47D" "breast"',
    ],
)
def test_a_samples_file_of_tissues_alone(tmp_path, text):
    assert load(samples=saved(tmp_path, text)).assembly.panel.tissues[LINES].tolist() == TISSUES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cell_line,tissue,fold\n,lung,1\n,skin,2\n,lung,1", "no column with a name"),
        ("tissue,fold\nlung,1\nskin,2\nlung,3", "no column with a name"),
        ("tissue\nlung\nskin\nlung", "no column with a name"),
        ("A549,lung\nH460,lung\nMCF7,breast", "not with a header"),
    ],
)
def test_a_samples_file_without_names_or_header_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(samples=saved(tmp_path, text))


def test_a_samples_file_of_other_lines_is_warned_of(tmp_path):
    loaded = load(samples=saved(tmp_path, "line,tissue\nK562,blood\nHeLa,cervix"))
    assert "names none of the response's cell lines" in loaded.warnings()[0]


def test_a_guessed_orientation_is_warned_of():
    assert not load().warnings()
    assert 'taken to be "p", "q", "r"' in load(RESPONSE.set_axis(list("pqrs"))).warnings()[0]


def test_a_layers_name_tells_its_kind_and_only_layers_call_for_tissues(tmp_path):
    ratios = pd.DataFrame({"a": [0.5, 1, 2, 0.25], "b": [1, 0.5, 4, 1]}, index=LINES)
    assembly = load(layers={"rppa": saved(tmp_path, ratios.to_csv())}).assembly
    assert assembly.panel.layers["rppa"].values.to_dict() == np.log2(ratios).to_dict()
    assert "No line has a tissue" in assembly.notes[0]
    assert not load().assembly.notes
