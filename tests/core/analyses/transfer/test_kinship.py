"""A line that the model was trained on is never unseen, however the target keys it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.analyses.transfer.test_analysis import run
from tests.core.stored_models.models import stored
from theramark import InputError, Layer, Panel
from theramark.analyses.transfer.analysis import Transfer
from theramark.runs.inputs import Attachments
from theramark.stored_models.kinship import already_tested

NAMES = [f"Line-{number}" for number in range(100)]
IDS = [f"ACH-{number:06d}" for number in range(100)]
ALIASES = [f"Vial {number}" for number in range(100)]
CATALOGUE = pd.DataFrame({"ModelID": IDS, "CellLineName": NAMES, "tissue": "lung"})
FEATURES = [f"P{number}" for number in range(40)]


def levels(seed):
    return np.random.default_rng(seed).normal(np.arange(40) / 10, size=(100, 40))


def screen(keys, rows, values, samples=()):
    noise = pd.DataFrame({"D1": np.random.default_rng(9).normal(size=100)}, keys)
    layer = pd.DataFrame(values, keys, FEATURES)
    return theramark.read_panel(
        noise[rows], higher_is="sensitive", layers={"protein": layer[rows]}, samples=samples
    )


TRAINED, TESTED = slice(0, 70), slice(40, 100)
TRAINING = screen(NAMES, TRAINED, levels(0))


def unseen(result):
    return result["predictions"].query("not seen")["cell_line"].tolist()


def reason(result):
    return result["models"]["unsure"].item()


@pytest.mark.parametrize("side", ["training", "target", "stored"])
def test_a_catalogue_on_one_side_joins_the_keys_though_the_data_differ(side):
    ours, theirs = ((), CATALOGUE) if side == "target" else (CATALOGUE, ())
    training, target = (
        screen(NAMES, TRAINED, levels(0), ours),
        screen(IDS, TESTED, levels(1), theirs),
    )
    model = stored(training)[0] if side == "stored" else None
    assert unseen(run(model.screen() if model else training, target, model)) == IDS[70:]


@pytest.mark.parametrize("keys", [IDS, ALIASES])
def test_without_a_catalogue_the_lines_own_data_join_them(keys):
    result = run(TRAINING, screen(keys, TESTED, 3 + 2 * (levels(0) + 0.1 * levels(1))))
    assert unseen(result) == keys[70:]
    assert result["scores"]["screen_agreement"].tolist() == pytest.approx([1, 1])


def test_where_copies_are_too_noisy_for_all_to_be_found_no_line_is_called_unseen():
    result = run(TRAINING, screen(ALIASES, TESTED, levels(0) + 0.6 * (levels(1) - levels(2)) / 1.4))
    assert unseen(result) == []
    assert "under other names" in reason(result)


def test_ids_that_nothing_joins_are_not_taken_for_new_lines():
    target, model = screen(IDS, TESTED, levels(1)), stored(TRAINING)[0]
    for result in (run(TRAINING, target), run(model.screen(), target, model)):
        assert unseen(result) == []
        assert result.verdict == reason(result)
        assert "Model.csv" in result.verdict
    with pytest.raises(InputError, match="different kinds of id"):
        theramark.apply(replace(target, response=target.response * np.nan), stored_model=model)


@pytest.mark.parametrize(
    ("keys", "own"), [(NAMES, "2313287_STOMACH"), (NAMES, "23132/87"), (IDS, "PDX-0012")]
)
def test_a_line_of_an_unusual_name_is_still_untested(keys, own):
    model = stored(screen(keys, TRAINED, levels(0)))[0]
    lines = screen([*keys[:99], own], TESTED, levels(0))
    tested = already_tested(model, replace(lines, response=lines.response * np.nan))["D1"]
    assert set(tested.index[tested]) == set(keys[40:70])


def test_a_model_without_its_panel_knows_its_training_table_under_other_names():
    model = stored(TRAINING)[0]
    same, other = (screen(ALIASES, TRAINED, levels(seed)) for seed in (0, 1))
    assert unseen(run(model.screen(), same, model)) == []
    assert len(unseen(run(model.screen(), other, model))) == 70


def test_a_line_with_too_few_mutations_to_tell_may_be_any_that_it_equals():
    rng = np.random.default_rng(0)
    calls = (rng.random((100, 200)) < np.tile([0.002, 0.2], 50)[:, None]).astype(float)

    def mutated(keys):
        layer = Layer(pd.DataFrame(calls, keys).add_prefix("G"), "mutation", "binary")
        return Panel(pd.DataFrame({"D1": rng.normal(size=100)}, keys), "sensitive", {"m": layer})

    assert unseen(run(mutated(NAMES), mutated(ALIASES))) == []


def test_the_forms_counts_add_up_and_are_the_runs():
    target = screen(NAMES, TESTED, levels(0))
    result = run(TRAINING, target, cell_lines=NAMES[:60])
    analysis, parameters = Transfer(Attachments(target=target)), result.parameters
    (scope,) = analysis.scope(parameters.narrow(TRAINING), parameters)
    assert scope.notes[0] == (
        "Trained on 60 lines. Of the target’s 60, 20 count as seen and 40 as new to the model."
    )
    assert len(unseen(result)) == 40


def test_noise_is_not_confirmed_in_the_same_table_keyed_by_depmap_ids(data):
    rppa, catalogue = data / "panels/ccle24/rppa.csv", data / "depmap/Model.csv"
    lines = pd.read_csv(rppa, usecols=[0]).iloc[:, 0]
    noise = pd.DataFrame(np.random.default_rng(0).normal(size=(len(lines), 2)), lines, ["a", "b"])
    ids = pd.read_csv(catalogue).drop_duplicates("CCLEName").set_index("CCLEName")["ModelID"]
    keyed = noise[noise.index.isin(ids.index)].rename(ids)
    files = {"higher_is": "sensitive", "layers": {"rppa": rppa}}
    training = theramark.read_panel(noise, **files)
    target = theramark.read_panel(keyed, **files, samples=catalogue)
    as_once_stored = replace(
        target, samples=target.samples.drop(columns="synonyms", errors="ignore")
    )
    for each in (target, as_once_stored):
        result = run(training, each)
        assert unseen(result) == []
        assert result["models"]["target_lines"].item() > 400
