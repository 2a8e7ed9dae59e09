"""What holds for the old runs of every kind."""

import pandas as pd
import pyarrow.parquet as pq
import pytest

from tests.core.upgrades.old_runs import opened, stored, stored_runs, stored_table
from theramark.analyses.kinds import KINDS
from theramark.errors import InputError
from theramark.pages.measures import STATEMENTS
from theramark.runs.analysis import RESULT_VERSION
from theramark.tables import Column, Tables, TableSpec
from theramark.upgrades import upgraded
from theramark.upgrades.old_run import OldRun

RUNS = [(folder, kind) for folder in ("0001", "0002") for kind in stored_runs(folder)]


def test_the_last_release_left_a_run_of_every_kind_that_it_had():
    assert set(stored_runs("0002")) == {
        *("apply", "associate", "compare", "curves", "lacrosse"),
        *("layers", "predict", "signature", "tissues", "transfer"),
    }


@pytest.mark.parametrize(("folder", "kind"), RUNS)
def test_stored_columns_keep_their_values_and_types_and_gain_no_measure(folder, kind):
    result = stored(folder, kind)
    for table in set(result.table_names) & set(stored_runs(folder)[kind][1]):
        then, now = stored_table(folder, kind, table), result[table]
        pd.testing.assert_frame_equal(now[then.columns], then, check_exact=True, obj=table)
        assert list(now.columns) == list(result.tables.specs[table].columns)
        assert all(set(now[name].dropna()) <= {""} for name in STATEMENTS if name in now)


@pytest.mark.parametrize(("folder", "kind"), RUNS)
def test_an_upgraded_run_is_current(folder, kind):
    tables = stored(folder, kind).tables
    assert tables.read("about").to_dict("records") == [
        {"version": RESULT_VERSION, "simulated": False}
    ]
    assert upgraded(kind, {}, tables) is tables


def test_simulated_data_are_still_said_to_be():
    facts = stored_table("0002", "associate", "facts").assign(simulated=True)
    result = stored("0002", "associate", facts=facts)
    assert result.verdict.startswith("In simulated data")
    assert result.methods.startswith("The data were simulated.")


def test_measures_come_from_the_stored_directions():
    def directions(kind):
        return {of: readout.higher_is for of, readout in stored("0002", kind).measures.items()}

    assert directions("predict") == {"response": "sensitive"}
    assert directions("associate") == {"response": None}
    assert directions("transfer") == {
        "training": "sensitive",
        "model": "sensitive",
        "target": "resistant",
    }
    assert stored("0002", "curves").measures["dose"].unit == "µM"


def test_a_run_from_before_the_choice_of_filter_had_the_papers():
    assert "RNA had to reach an SD of 0.5" in stored("0002", "predict").methods
    later = stored("0002", "predict", {"feature_filter": "recommended"})
    assert "a tenth of its layer's median SD" in later.methods


def test_a_run_of_a_later_version_is_refused():
    about = pd.DataFrame([{"version": RESULT_VERSION + 1, "simulated": False}])
    with pytest.raises(InputError, match="A later version of Theramark made this run"):
        stored("0002", "predict", about=about)


@pytest.mark.parametrize(("folder", "kind"), RUNS)
def test_no_rows_of_large_tables_are_read(folder, kind, tmp_path):
    parameters, parts = stored_runs(folder)[kind]
    for table in {"predictions", "coefficients", "associations", "points"} & set(parts):
        whole = parts[table][0].read_bytes()
        # Only the footer, which has the columns' names, stays readable.
        body = len(whole) - pq.read_metadata(parts[table][0]).serialized_size - 8
        parts[table] = [tmp_path / table]
        parts[table][0].write_bytes(whole[:4] + bytes(body - 4) + whole[body:])
    assert set(opened(kind, parameters, parts).table_names) >= set(KINDS[kind].public_tables)


@pytest.mark.parametrize("rows", [3, 100_000], ids=["small", "large"])
def test_columns_are_filled_copied_and_kept(rows, tmp_path):
    old = TableSpec("Old", {"drug": Column("text", "Drug"), "was": Column("integer", "Was")})
    frame = pd.DataFrame({"drug": "a", "was": range(rows)})
    pq.write_table(old.to_arrow(frame), tmp_path / "part")
    types = {"drug": "text", "now": "number", "tissue": "text", "empty": "number"}
    today = TableSpec("New", {name: Column(type, name) for name, type in types.items()})
    parts = {name: [tmp_path / "part"] for name in ("scores", "private")}
    run = OldRun({}, Tables({"scores": today}, parts))
    run.fill("scores", tissue="all", drug="not used")
    run.copy("scores", now="was", empty="never stored")
    tables = run.tables()

    expected = frame.assign(now=frame["was"] * 1.0, tissue="all", empty=float("nan"))
    expected = expected[[*types, "was"]]
    pd.testing.assert_frame_equal(tables.read("scores", tissue="all"), expected)
    pd.testing.assert_frame_equal(pd.concat(tables.chunks("scores"), ignore_index=True), expected)
    assert tables.read("scores", columns=["now"], tissue="lung").empty
    assert list(tables.specs) == ["scores"]
