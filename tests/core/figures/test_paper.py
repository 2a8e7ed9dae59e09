"""Figures as files for a paper."""

import io
import re
import zipfile
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from PIL import Image

import theramark
from tests.core.explorer.planted import view
from theramark.explorer.context import Context
from theramark.explorer.pages import PAGES
from theramark.figures.paper.sheet import sheet_of
from theramark.pages.figure_files import FigureFiles
from theramark.pages.label import Label
from theramark.pages.page import rows_to_download

FEATURE = "TGF-β1 $x$ <b>&amp; a name that a page cuts short"
LINES = [f"L{number:02}" for number in range(80)]


@pytest.fixture(scope="module")
def panel():
    """Simulated."""
    values = np.random.default_rng(0).normal(size=(80, 43))
    layer = pd.DataFrame(values[:, :40], LINES, [FEATURE, *(f"gene{n}" for n in range(39))])
    layer["tissue"] = (values[:, 1] > 0) * 1.0
    response = pd.DataFrame(
        values[:, :3] + 0.5 * values[:, 40:], LINES, ["drugA", "drugB", "drugC"]
    )
    measure = theramark.Measure(name="IC50", unit="µM", log="log10")
    return theramark.Panel(response, "resistant", {"rna": theramark.Layer(layer)}, measure=measure)


@pytest.fixture(scope="module")
def result(panel):
    return theramark.associate(panel, drugs="drugA", jobs=1, progress=False)


def explored(panel, page, **query):
    return PAGES[page](Context(panel), view(**query))


def pair(panel, feature):
    return explored(panel, "pair", drug="drugA", layer="rna", feature=feature).blocks


def words_in(svg):
    texts = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return " ".join(text.text for text in texts)


@pytest.mark.parametrize(("width", "millimetres"), [("one-column", 89), ("two-columns", 183)])
def test_each_format_has_the_width_and_keeps_text_as_text(panel, width, millimetres):
    chart = pair(panel, FEATURE)["scatter"]
    chart = replace(chart, basis=f"{chart.basis} q ≤ 0.05")
    with matplotlib.style.context("dark_background"):
        archive = FigureFiles(chart, Label(subject="Pair", panel="P", version=2), width).file("zip")
    files = zipfile.ZipFile(io.BytesIO(archive))
    svg, pdf, png, caption, data = map(files.read, files.namelist())
    assert files.namelist()[1] == f"P_v2_Pair_scatter-{millimetres}mm.pdf"
    points = pytest.approx(millimetres / 25.4 * 72, abs=0.01)
    assert float(ElementTree.fromstring(svg).get("width").removesuffix("pt")) == points
    assert float(re.search(rb"/MediaBox \[ 0 0 (\S+)", pdf)[1]) == points
    picture = Image.open(io.BytesIO(png))
    assert picture.width / picture.info["dpi"][0] * 25.4 == pytest.approx(millimetres, abs=0.1)
    assert picture.getpixel((0, 0)) == (255, 255, 255, 255)
    for words in ("IC50 (µM)", FEATURE, "n = 80 cell lines", "Pearson's correlation", "q ≤ 0.05"):
        assert words in words_in(svg)
    assert b"/ToUnicode" in pdf
    assert b"/Type3" not in pdf
    assert "n = 80" in caption.decode()
    assert "Panel: P, version 2" in caption.decode()
    assert "Click" not in caption.decode()
    rows = pd.read_csv(io.BytesIO(data), index_col="cell_line")
    assert rows[FEATURE].tolist() == pytest.approx(panel.layers["rna"].values[FEATURE].tolist())


def test_no_text_overlaps_or_leaves_one_column_and_no_mark_is_a_bitmap(panel, monkeypatch):
    drawn, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = Text.get_window_extent(text, renderer).padded(-0.5)

    monkeypatch.setattr(Text, "draw", record)
    overview = explored(panel, "overview", show="layer:rna")
    for chart in [*overview.charts, pair(panel, "tissue")["scatter"]]:
        with sheet_of(chart.plot, 89, chart.basis, [FEATURE]) as sheet:
            assert b"<image" not in sheet.file("svg")
            drawn.clear()
            sheet.page.draw_without_rendering()
        assert len(drawn) > 5
        assert all(box.x0 >= 0 and box.x1 <= sheet.page.bbox.x1 for box in drawn.values())
        assert not [(a, b) for a, b in combinations(drawn, 2) if drawn[a].overlaps(drawn[b])]


def test_a_download_heads_the_markers_column_with_its_name(panel):
    assert FEATURE in rows_to_download(pair(panel, FEATURE)["lines"])
    columns = rows_to_download(pair(panel, "tissue")["lines"]).columns
    assert columns.is_unique
    assert {"tissue", "tissue_value"} <= set(columns)


def test_python_saves_a_figure_with_the_labels_asked_for(result, tmp_path):
    result.save_figure("volcano", tmp_path / "figure.svg", labels=["gene30"])
    assert re.findall(r"gene\d+", words_in((tmp_path / "figure.svg").read_bytes())) == ["gene30"]
    for name, path, labels, advice in (
        ("vulcano", "a.pdf", None, '"volcano"'),
        ("volcano", "a.tiff", None, '"pdf"'),
        ("volcano", "a.pdf", ["gene99"], 'no point called "gene99"'),
    ):
        with pytest.raises(theramark.InputError, match=advice):
            result.save_figure(name, tmp_path / path, labels=labels)


def test_a_saved_run_can_hold_its_figures_with_their_captions_and_data(result, tmp_path):
    result.save(tmp_path, figures="pdf")
    endings = sorted(path.name.partition("_volcano")[2] for path in tmp_path.glob("*_volcano*"))
    assert endings == ["-183mm.pdf", "-89mm.pdf", "-caption.txt", ".csv"]
    assert result.methods in next(tmp_path.glob("*caption.txt")).read_text(encoding="utf-8")
