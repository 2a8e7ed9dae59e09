"""The plates of a curves run: their tables and page, and what a narrower run may tell."""

import io
from dataclasses import replace
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest

import theramark
from tests.combination_screens import as_file, block, independent
from tests.plate_layouts import simulated_plates
from theramark.pages.page import View
from theramark.pages.templating import links_of
from theramark.plates import well_name
from theramark.runs.analysis import excerpt_of
from theramark.runs.execute import execute
from theramark.runs.panel_file import load_saved_panel, save_panel

DRUG, OTHER = "Simdrug-8-0", "Simdrug-9-0"


def curves(panel, **chosen):
    return theramark.curves(panel, progress=False, **chosen)


@pytest.fixture(scope="module")
def panel():
    """Two lines a plate, with dead wells in the upper line's half only. P3 has failed."""
    wells = simulated_plates("a line for each half", 4, repeats=2, edge_effect=-0.2, noise=0.03)
    is_lower = wells["Well"].str[0] >= "I"
    wells = wells[~(is_lower & (wells["Drug"] == "positive control"))].copy()
    wells.loc[(wells["Plate"] == "P3") & (wells["Drug"] == "DMSO"), "Signal"] = 400
    # A vehicle well may be written as a drug's dose 0.
    wells.loc[wells["Well"] == "J24", ["Drug", "Dose (µM)"]] = OTHER, 0
    return theramark.read_panel(wells, options={"response": {"left_out": "P1:I3"}})


@pytest.fixture(scope="module")
def whole(panel):
    return curves(panel)


def page_of(result, **view):
    view = View({name: [value] for name, value in view.items()})
    return result.analysis.page(result.parameters, result.tables, view)


def test_breezes_first_plate_comes_first(data):
    plates = curves(theramark.read_panel(data / "plates" / "Raw_Data_Demo_FULL.xlsx"))["plates"]
    assert list(plates)[:4] == ["plate", "z_prime", "ssmd", "cell_line"]
    assert (round(plates["z_prime"][0], 2), round(plates["ssmd"][0], 1)) == (0.68, 10.6)


def test_a_narrow_run_has_the_true_quality_and_no_other_wells(panel, whole, tmp_path):
    narrow = curves(panel, drugs=DRUG, cell_lines="SIM-002")
    expected = whole["plates"].query("cell_line == 'SIM-002'").reset_index(drop=True)
    assert expected[["z_prime", "edge_effect", "replicate_gap"]].notna().all(axis=None)
    pd.testing.assert_frame_equal(narrow["plates"], expected)

    part = excerpt_of(narrow.analysis, panel, narrow.parameters, narrow.tables)
    save_panel(part.panel, stream := io.BytesIO())
    (tmp_path / "panel.zip").write_bytes(stream.getvalue())
    bundled = load_saved_panel(tmp_path / "panel.zip")
    for wells in (narrow["wells"], bundled.plates):
        assert set(wells["cell_line"]) == {"SIM-002", ""}
        assert set(wells["drug"]) == {DRUG, ""}
        assert wells["kind"].value_counts().to_dict() == {
            "treated": 22,
            "control": 16,
            "positive": 16,
        }
    again = execute(narrow.analysis, bundled, part.parameters, progress=False)
    for table in ("plates", "wells"):
        pd.testing.assert_frame_equal(again[table], narrow[table])


def test_the_page_opens_on_the_worst_plate_and_says_what_was_left_out(whole):
    page = page_of(whole)
    assert page.blocks["plate"].title == "Plate P3"
    assert "Plates were left out: 1 failed (P3 (SIM-003) and P3 (SIM-004))." in page.notes
    methods = whole.analysis.methods(whole.parameters, whole.tables)
    assert "left out 1 failed plate and 1 well by choice" in methods


def test_a_chosen_well_is_outlined_and_described_and_leads_to_its_curve(panel, whole):
    page = page_of(whole, plate="P1", well="I3")
    raw = panel.plates.query("plate == 'P1' and well == 'I3'")["value"].item()
    text = page.sections[-1].text
    assert f"Well I3: {DRUG} 3.33 µM, SIM-002. Raw value {raw:,.0f}" in text
    assert text.endswith("Left out: by your choice.")
    figure = page.blocks["plate"].figure
    assert (figure.layout.shapes[0].x0, figure.layout.shapes[0].y0) == (1.5, 7.5)
    assert figure.data[0].customdata[8][2] == f"?drug={DRUG}&cell_line=SIM-002#viewer"
    assert {"V", "P", "×"} == set(figure.data[1].text)


def test_a_well_of_two_drugs_leads_to_its_block():
    wells = as_file(block(independent())).drop(columns="Replicate")
    wells = wells.assign(Well=[well_name(*divmod(at, 8)) for at in range(64)])
    page = page_of(curves(theramark.read_panel(wells)))
    links = [urlsplit(link) for link in links_of(page.blocks["plate"])]
    to_block = [parse_qs(link.query) for link in links if link.fragment == "synergy"]
    assert to_block == [{"pair": ["A + B"], "cell_line": ["SIM-001"]}] * 49


def test_a_run_that_was_stored_without_plates_opens(whole):
    parts = {
        name: own for name, own in whole.tables.parts.items() if name not in ("plates", "wells")
    }
    old = replace(whole, tables=whole.tables.with_parts(parts))
    assert "plates" not in [section.name for section in page_of(old).sections]
    assert "plate" not in old.analysis.methods(old.parameters, old.tables)
