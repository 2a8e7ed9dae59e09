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


@pytest.mark.parametrize("stored", [SPEC, TableSpec("Earlier", SPEC.without("n"))])
def test_a_table_reads_alike_from_memory_and_from_small_or_large_files(
    tmp_path, monkeypatch, stored
):
    parts = [stored.to_arrow(ROWS[:2]), stored.to_arrow(ROWS[2:])]
    paths = [tmp_path / f"{number}.parquet" for number in range(2)]
    for part, path in zip(parts, paths, strict=True):
        write_parquet(part, path)

    def readings(own):
        found = Tables({"scores": SPEC}, {"scores": own})
        return found.records("scores"), [found.read("scores"), *found.chunks("scores")]

    # Only files can lack a column that came later.
    quick = [readings(paths), *([readings(parts)] if stored is SPEC else [])]
    monkeypatch.setattr(tables, "_SMALL_BYTES", -1)
    records, frames = readings(paths)
    assert records[1]["drug"] is records[2]["n"] is None
    for own_records, own_frames in quick:
        assert own_records == records
        for own, plain in zip(own_frames, frames, strict=True):
            pd.testing.assert_frame_equal(own, plain)
