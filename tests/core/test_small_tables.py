import pandas as pd
import pytest

from theramark import tables
from theramark.tables import Column, Tables, TableSpec, write_parquet

SPEC = TableSpec("Scores", {"drug": Column("text", "Drug"), "n": Column("integer", "Lines")})
ROWS = pd.DataFrame({"drug": ["a", None, "b", "a"], "n": [1, 2, None, 4]})


@pytest.mark.parametrize(
    "choice", [{}, {"drug": "a"}, {"drug": []}, {"drug": ["b", "a"], "columns": ["n"]}]
)
def test_a_kept_table_reads_as_its_files_do_also_after_it_grows(tmp_path, monkeypatch, choice):
    parts = {"scores": []}
    kept = Tables({"scores": SPEC}, parts)
    for number in range(3):
        with monkeypatch.context() as patch:
            patch.setattr(tables, "_SMALL_BYTES", -1)
            plain = Tables({"scores": SPEC}, parts).read("scores", **choice)
        changed = kept.read("scores")
        changed.loc[:, "n"] = 0
        pd.testing.assert_frame_equal(kept.read("scores", **choice), plain)
        assert kept.rows("scores") == number * len(ROWS)
        parts["scores"].append(tmp_path / f"{number}.parquet")
        write_parquet(SPEC.to_arrow(ROWS), parts["scores"][-1])
