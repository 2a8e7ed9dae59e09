"""What a report's views share is made once, and is what each would have made alone."""

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.plate_screens import screen
from theramark.pages import report
from theramark.pages.page import View
from theramark.tables import Column, Tables, TableSpec, write_parquet

QUIET = {"jobs": 1, "progress": False}
QUICK = {"folds": 3, "repeats": 1, **QUIET}
RUNS = {
    "mixed": lambda panel: theramark.predict(panel, layers="rna", **QUICK),
    "pls": lambda panel: theramark.predict(panel, model="pls", permutations=9, **QUICK),
    "associate": lambda panel: theramark.associate(panel, **QUIET),
    "curves": lambda _: theramark.curves(theramark.read_panel(screen(lines=2)), **QUIET),
}


@pytest.fixture(scope="module")
def panel():
    """Simulated."""
    rng, lines = np.random.default_rng(0), [f"LINE{number}" for number in range(24)]
    rna, protein = (pd.DataFrame(rng.normal(size=(24, 3)), lines, list("ABC")) for _ in range(2))
    response = (rna + protein).add_prefix("drug")
    layers = {"rna": theramark.Layer(rna), "protein": theramark.Layer(protein)}
    return theramark.Panel(response, "resistant", layers)


@pytest.mark.parametrize("run", RUNS)
def test_sharing_between_views_changes_no_byte(panel, run, monkeypatch):
    monkeypatch.setattr(report, "get_plotlyjs", str)
    monkeypatch.setattr(report.Budget, "for_run", lambda _: report.Budget(views=3, details=1))
    result = RUNS[run](panel)
    shared = result.report_html("Simulated")
    monkeypatch.setattr(View, "once", lambda _, make, *given: make(*given))
    assert "holds 3 views" in shared
    assert result.report_html("Simulated") == shared


def test_once_tells_names_by_value_and_data_by_identity():
    view, rows, made = View({"drug": ["A"], "layer": ["rna"]}), pd.DataFrame(), []
    other = View({"drug": ["B"], "layer": ["rna"]})
    for given in (["A"], ["A"], ["B"], rows, rows, rows.copy(), view.only("layer")):
        view.once(made.append, given)
    view.once(made.append, other.only("layer"))
    assert len(made) == 5


def test_a_large_table_that_is_kept_gives_the_rows_that_a_scan_does(tmp_path):
    columns = {name: Column("text", name) for name in ("layer", "drug")}
    spec, rng = TableSpec("", columns | {"x": Column("number", "x")}), np.random.default_rng(0)
    names = rng.choice(np.array(["a", "b", "c", None]), (2, 20_000))
    rows = pd.DataFrame({"layer": names[0], "drug": names[1], "x": rng.random(20_000)})
    write_parquet(spec.to_arrow(rows), tmp_path / "rows")
    tables = Tables({"rows": spec}, {"rows": [tmp_path / "rows"]})
    kept, scanned = (
        each.read("rows", layer=["a", "b"], drug="c") for each in (tables.for_many_reads(), tables)
    )
    assert len(scanned) > 2000
    pd.testing.assert_frame_equal(kept, scanned)
