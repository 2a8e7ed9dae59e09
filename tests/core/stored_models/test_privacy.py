"""A model file gives away neither a patient's id nor a single line's measurements."""

import io
import zipfile
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.core.methods.models.planted import planted_panel
from tests.core.stored_models.models import save_as_format_1, stored
from theramark import load_model, predict, save_model
from theramark.stored_models.aligning import align, known_lines
from theramark.stored_models.privacy import TissueLevels

PANEL = planted_panel(lines=40, features=5, drugs=2)
LINES = PANEL.response.index
IDS = {line: f"Quillfeather-{number // 2}" for number, line in enumerate(LINES)}


def contents(model):
    save_model(model, stream := io.BytesIO())
    with zipfile.ZipFile(stream) as archive:
        parts = [name for name in archive.namelist() if name.endswith(".parquet")]
        tables = {name[:-8]: pd.read_parquet(io.BytesIO(archive.read(name))) for name in parts}
        return archive.read("model.json").decode(), tables


@pytest.mark.parametrize("old", [False, True])
def test_a_file_tells_a_patients_other_lines_without_the_id(old, tmp_path):
    panel = replace(PANEL, samples=PANEL.samples.assign(patient=pd.Series(IDS)))
    model = stored(panel)[0]
    if old:
        model = load_model(save_as_format_1(model, tmp_path / "old.zip", IDS))
    header, tables = contents(model)
    assert "Quillfeather" not in header + "".join(table.to_csv() for table in tables.values())
    assert not any(digest in tables["lines"].to_csv() for digest in tables["patients"]["digest"])
    assert tables["lines"]["patient"].nunique() == 20

    save_model(model, tmp_path / "new.zip")
    loaded = load_model(tmp_path / "new.zip")
    assert align(loaded, PANEL).predictions().equals(align(model, PANEL).predictions())
    ids = pd.Series({"a": "Quillfeather-7", "b": "Quillfeather-70", "c": "1", "d": None})
    target = replace(PANEL, response=pd.DataFrame(index=ids.index), samples=ids.to_frame("patient"))
    assert known_lines(loaded, target)["seen"].tolist() == [True, False, False, False]
    renamed = replace(loaded, patients=loaded.patients.renamed({"Quillfeather-7": "1"}))
    assert known_lines(renamed, target)["seen"].tolist() == [False, False, True, False]


def test_two_drugs_centres_do_not_give_away_the_line_that_one_lacks():
    response = PANEL.response.copy()
    response.iloc[0, 1] = np.nan
    weights = contents(stored(replace(PANEL, response=response))[0])[1]["weights"]
    assert (weights.groupby("feature")[["centre", "scale"]].nunique() == 1).all(axis=None)


def test_a_model_of_tissue_means_does_not_hold_a_lone_lines_response():
    samples = PANEL.samples.copy()
    samples.iloc[0, 0] = "eye"
    panel = replace(PANEL, samples=samples)
    predicted = align(stored(panel, "tissue")[0], panel).predictions()["D0"]
    assert predicted.round(9).value_counts().min() >= 5
    means = panel.response["D0"].groupby(predicted.round(9)).transform("mean")
    assert predicted.tolist() == pytest.approx(means.tolist())


@pytest.mark.parametrize("lone_lines", [1, 6])
def test_a_mixed_model_holds_no_effect_of_a_lone_line_nor_its_remainder(lone_lines):
    names = {line: f"only {line}" for line in LINES[:lone_lines]}
    tissues = pd.Series(names).combine_first(PANEL.tissues)
    medium = pd.Series(names).reindex(LINES).fillna(pd.Series(["a", "b"] * 20, LINES))
    panel = replace(PANEL, samples=pd.DataFrame({"tissue": tissues, "medium": medium}))
    run = predict(panel, layers="protein", drugs="D0", covariates="medium", jobs=1, progress=False)
    tables = contents(run.stored_model())[1]
    for table, column in (("tissue_effects", "tissue"), ("covariates", "category")):
        effects = tables[table].set_index(column)["effect"]
        lone = effects.filter(like="only")
        assert (len(lone), lone.nunique(), lone.any()) == (lone_lines, 1, lone_lines > 1)
        assert effects.sum() == pytest.approx(0, abs=1e-9)
        assert effects.drop(lone.index).all()


@given(st.lists(st.tuples(st.sampled_from("aaaabbbcde"), st.booleans()), min_size=12, max_size=60))
def test_no_tissue_mean_or_remainder_is_of_a_few_lines(lines):
    """Each line has a feature that is 1 for it alone, so the means show who is in each group."""
    tissues, gaps = (pd.Series(column) for column in zip(*lines, strict=True))
    for lacking in (gaps, gaps & False):
        values = pd.DataFrame(np.eye(len(lines)))
        values.loc[lacking] = np.nan
        means = TissueLevels.of(values, tissues, tissues.index.to_series()).mean.dropna()
        sizes = (means > 0).sum(axis="columns")
        assert (sizes >= 5).all()
        assert sizes.empty or (~lacking).sum() - sizes.sum() not in range(1, 5)
