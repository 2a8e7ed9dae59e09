"""A weak or failed plate that was kept is named wherever its responses are used, and only there."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import theramark
from tests.core.explorer.planted import view
from tests.plate_screens import plate_map, read_plate, screen
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.measure import Measure
from theramark.methods.weak_plates import weak_plates
from theramark.panel import Layer
from theramark.runs.analysis import excerpt_of
from theramark.runs.inputs import as_read
from theramark.runs.panel_file import load_saved_panel, save_panel

QUIET = {"jobs": 1, "progress": False}
LINES = [f"SIM-{number:03}" for number in range(1, 15)]


def simulated_panel():
    """Simdrug-C has a plate of its own in each line: a weak one, a failed one and good ones."""
    noise = {"SIM-002": 0.36, "SIM-003": 0.6}
    layout, ec50s = plate_map(["Simdrug-C"]), {"Simdrug-C": 1.0}
    own = [
        read_plate(layout, line, ec50s, plate=f"C{at}", noise=noise.get(line, 0.03), seed=at)
        for at, line in enumerate(LINES, start=1)
    ]
    wells = pd.concat([screen(len(LINES)), *own], ignore_index=True)
    panel = theramark.read_panel(
        wells, options={"response": {"kept_plates": ["C3"], "impossible_wells": "keep"}}
    )
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(14, 2)), LINES, ["EGFR", "MYC"])
    values.loc["SIM-003", "MYC"] = np.nan
    return replace(panel, layers={"rna": Layer(values, "rna")}), wells


@pytest.fixture(scope="module")
def made():
    return simulated_panel()


@pytest.fixture
def panel(made):
    return made[0]


def named(page):
    listing = page.blocks.get("weak_plates")
    plates = [] if listing is None else listing.rows["plate"].tolist()
    assert any("Z'" in note for note in page.notes) == bool(plates)
    return plates


def test_the_plates_are_those_with_a_low_z_prime(made):
    panel, wells = made
    signals = wells.groupby(["Plate", "Drug"])["Signal"].agg(["mean", "std"])
    live, dead = (signals.xs(kind, level="Drug") for kind in ("DMSO", "positive control"))
    z_prime = 1 - 3 * (live["std"] + dead["std"]) / (live["mean"] - dead["mean"])
    found = weak_plates(panel)
    assert {p.plate: p.z_prime for p in found} == pytest.approx(z_prime[z_prime < 0.5].to_dict())
    assert [(p.cell_line, p.drugs) for p in found] == [(n, ("Simdrug-C",)) for n in LINES[1:3]]


def test_a_failed_plate_that_was_left_out_is_behind_no_response(made):
    assert [weak.plate for weak in weak_plates(theramark.read_panel(made[1]))] == ["C2"]


def test_a_synergy_score_draws_on_the_plates_of_its_block(panel):
    blocks = panel.doses.assign(partner="Simdrug-D")
    response = panel.response.add_suffix(" + Simdrug-D")
    measure = Measure(name="Bliss synergy")
    pairs = replace(panel, response=response, measure=measure, doses=None, combinations=blocks)
    assert [weak.drugs for weak in weak_plates(pairs)] == [("Simdrug-C + Simdrug-D",)] * 2


def test_a_result_names_only_the_plates_that_it_draws_on(panel):
    result = theramark.associate(panel, **QUIET)
    assert named(result.page()) == ["C3", "C2"]
    assert "from 1 failed plate and 1 weak plate: C3 (Z'\xa0−" in " ".join(result.page().notes)
    assert "wells of 2 plates with a Z' below 0.5" in result.methods
    assert named(theramark.associate(panel, drugs="Simdrug-A", **QUIET).page()) == []


def test_a_bundle_keeps_the_note_without_the_wells_or_other_plates(panel, tmp_path):
    result = theramark.associate(panel, cell_lines=LINES[2:], **QUIET)
    excerpt = excerpt_of(result.analysis, panel, result.parameters, result.tables)
    save_panel(excerpt.panel, saved := io.BytesIO())
    assert b'"C3"' in saved.getvalue()
    assert b'"C2"' not in saved.getvalue()
    (path := tmp_path / "panel.zip").write_bytes(saved.getvalue())
    bundled = load_saved_panel(path)
    assert not bundled.wells
    assert named(theramark.associate(bundled, **QUIET).page()) == named(result.page()) == ["C3"]
    assert not as_read(replace(panel, combinations=panel.doses)).wells


@pytest.mark.parametrize(
    ("page", "query", "plates"),
    [
        ("overview", {}, ["C3", "C2"]),
        ("line", {"cell_line": "SIM-002"}, ["C2"]),
        ("line", {"cell_line": "SIM-001"}, []),
        ("pair", {"drug": "Simdrug-C", "layer": "rna", "feature": "EGFR"}, ["C3", "C2"]),
        ("pair", {"drug": "Simdrug-C", "layer": "rna", "feature": "MYC"}, ["C2"]),
        ("pair", {"drug": "Simdrug-A", "layer": "rna", "feature": "EGFR"}, []),
    ],
)
def test_so_does_an_explorer_page(panel, page, query, plates):
    assert named(PAGES[page](Context(panel), view(**query))) == plates
