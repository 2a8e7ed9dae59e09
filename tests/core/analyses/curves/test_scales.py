"""Viability on every scale, raw counts, and the public files."""

import math

import pandas as pd
import pytest

from tests.core.analyses.curves.screens import DOSES, IC50, assert_same, read, save, screen, well
from theramark.errors import AmbiguousFileError, InputError
from theramark.methods.curves.summaries import summarise_curves

SCALES = {
    "fraction": lambda v: v,
    "percent": lambda v: 100 * v,
    "fraction-inhibition": lambda v: 1 - v,
    "percent-inhibition": lambda v: 100 - 100 * v,
    "negative-percent-inhibition": lambda v: 100 * v - 100,
    "log2-fold-change": math.log2,
}
SEEDED = dict(zip(IC50, [900, 52_000, 3_100, 18_000], strict=True))


@pytest.fixture(scope="module")
def summaries():
    return summarise_curves(screen())


@pytest.mark.parametrize("doses", [DOSES, [0, *DOSES]], ids=["no control", "control"])
@pytest.mark.parametrize("scale", SCALES)
def test_every_viability_scale_gives_the_same_summaries_and_is_shown(
    tmp_path, summaries, scale, doses
):
    rows = [["Line", *doses]] + [[n, *(SCALES[scale](well(n, d)) for d in doses)] for n in IC50]
    reading = read(save(tmp_path, [["Growth inhibition assay"], *rows][scale.startswith("log") :]))
    assert reading.understanding.options.viability_scale == scale
    pd.testing.assert_frame_equal(summarise_curves(reading.table), summaries)


def test_an_inactive_drug_near_zero_is_asked_about(tmp_path):
    rows = [["Line", *DOSES]] + [[line, 0.1, -0.2, 0.3, 0.0, 0.1] for line in IC50]
    with pytest.raises(AmbiguousFileError, match="viability scale") as caught:
        read(save(tmp_path, rows))
    assert "log2-fold-change" in caught.value.choices["viability_scale"]


def test_flat_100_percent_viability_reads_as_1(tmp_path):
    rows = [["Line", *DOSES]] + [[line, *[100] * 5] for line in IC50]
    assert_same(read(save(tmp_path, rows)).table, screen().assign(viability=1.0))


@pytest.mark.parametrize("gain", [1, 1 / 20_000], ids=["luminescence", "absorbance"])
def test_signal_is_normalised_to_its_own_row_after_subtracting_blanks(tmp_path, gain):
    rows = [["Line", "Blank", "DMSO", *DOSES]] + [
        [n, gain * 200, *(gain * (200 + r * SEEDED[n] * well(n, d, r)) for d in [0, *DOSES])]
        for n in IC50
        for r in (1, 2)
    ]
    reading = read(save(tmp_path, rows))
    assert reading.understanding.options.viability_scale == "counts"
    assert_same(reading.table, screen(2))


def test_counts_use_the_controls_of_their_own_plate(tmp_path):
    rows = [["Plate", "Cell line", "Compound", "Conc (uM)", "RLU"]]
    for plate in (1, 2):
        rows += [[plate, "", "blank", "", 50 * plate]]
        for n in IC50:
            full = plate * SEEDED[n]
            rows += [[plate, n, "DMSO", "", 50 * plate + full + error] for error in (-9, 9)]
            rows += [[plate, n, "TM-1", d, 50 * plate + full * well(n, d, plate)] for d in DOSES]
    assert_same(read(save(tmp_path, rows)).table, screen(2))


def test_each_condition_uses_its_own_controls(tmp_path):
    rows = [["Line", "Time", "Dose (µM)", "Count"]]
    rows += [
        [n, t, d, t * SEEDED[n] * well(n, d)] for n in IC50 for t in (24, 72) for d in [0, *DOSES]
    ]
    expected = pd.concat([screen(1, "TM-1 (Time 24)"), screen(1, "TM-1 (Time 72)")])
    assert_same(read(save(tmp_path, rows)).table, expected)


def test_counts_without_controls_are_refused(tmp_path):
    rows = [["Line", *DOSES]] + [[n, *(SEEDED[n] * well(n, d) for d in DOSES)] for n in IC50]
    with pytest.raises(AmbiguousFileError, match="DMSO"):
        read(save(tmp_path, rows))
    with pytest.raises(InputError, match="no untreated wells"):
        read(save(tmp_path, rows), viability_scale="counts")


def test_a_line_without_a_control_is_left_out_and_named(tmp_path):
    rows = [["Line", "DMSO", *DOSES]]
    rows += [[n, *(SEEDED[n] * well(n, d) for d in [0, *DOSES])] for n in IC50]
    rows[1][1] = ""
    reading = read(save(tmp_path, rows))
    assert_same(reading.table, screen().query("cell_line != 'A549'"))
    assert '"A549"' in reading.understanding.warnings[-1]


@pytest.mark.parametrize(
    ("summary", "direction"),
    [
        (None, "sensitive"),
        ("emax", "sensitive"),
        ("mean_viability", "resistant"),
        ("ic50", "resistant"),
    ],
)
def test_the_summary_sets_the_direction(tmp_path, summary, direction):
    rows = [["Line", *DOSES]] + [[n, *(well(n, d) for d in DOSES)] for n in IC50]
    reading = read(save(tmp_path, rows), summary=summary, dose_unit="µM")
    assert reading.understanding.higher_is == direction


def test_ccle_lists_are_negative_percent_inhibition(ccle, ccle_file):
    published = pd.read_csv(ccle_file).iloc[1]
    table = ccle.table.set_index(["cell_line", "drug"])
    wells = table.loc[published["CCLE Cell Line Name"], published["Compound"]]
    activities = [float(cell) for cell in published["Activity Data (median)"].split(",")]
    assert wells["viability"].tolist() == pytest.approx([1 + a / 100 for a in activities])
    assert table.index.nunique() == 11_670
    assert ccle.understanding.warnings == []


def test_prism_headings_hold_compound_and_dose_and_its_values_are_logs(data):
    path = data / "formats" / "repurposing-secondary-dose_score.csv"
    published, table = pd.read_csv(path, index_col=0), read(path).table
    assert len(table) == published.count().sum()
    for row in table.sample(20, random_state=0).itertuples():
        value = published.loc[row.cell_line, f"{row.drug}::{row.dose:g}::HTS002"]
        assert row.viability == pytest.approx(2**value)


def test_gr_calculator_counts_keep_time_and_perturbation_apart(data):
    path = data / "formats" / "toy_example_input1.tsv"
    rows = pd.read_csv(path, sep="\t").eval("viability = cell_count / cell_count__ctrl")
    rows["drug"] = [
        f"{r.agent} (perturbation {r.perturbation}, time {r.time})" for r in rows.itertuples()
    ]
    expected = rows.rename(columns={"concentration": "dose"})[list(screen())]
    assert_same(read(path).table[list(screen())], expected)
