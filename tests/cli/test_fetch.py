"""`theramark fetch`, from a local stand-in for the publishers."""

import subprocess
import sys
import threading

import pandas as pd

from tests import published
from tests.client import ADMIN
from tests.in_process import theramark
from tests.programs import wait_for
from tests.publisher import Quirk
from theramark.catalogue.datasets import DATASETS
from theramark_backend.db.tables import PanelRecord
from theramark_backend.jobs import ledger
from theramark_backend.panels import open_panel
from theramark_backend.settings import Settings

SETS = b"HALLMARK_A\tabout\tBRAF\tKRAS\nHALLMARK_B\tabout\tEGFR\tMDM2\n"


def test_ccle_becomes_a_panel_for_everyone(lab, services, publisher, data):
    publisher.offer(files := published.ccle(data))
    colleague = lab.user("colleague")
    assert DATASETS["ccle"].terms.url in theramark(services.settings, "fetch", "ccle")
    (shown,) = colleague.call("GET", "/panels")
    assert (shown["public"], shown["owner"], shown["role"]) == (True, ADMIN, "guest")
    assert [run["kind"] for run in colleague.call("GET", "/runs")] == ["curves"]
    with services.reading() as session:
        panel = open_panel(services.files, session.get(PanelRecord, shown["id"]).latest)
    assert (panel.response.shape, panel.higher_is) == ((504, 24), "sensitive")
    theirs = pd.read_csv(files["ccle"][0], index_col=[0, 2])["ActArea"]
    assert theirs.corr(panel.response.stack().rename_axis(theirs.index.names)) > 0.95
    rppa = panel.layers["rppa"]
    assert rppa.values.corrwith(panel.response["Lapatinib"]).idxmax() == "HER2_pY1248_Caution"
    assert rppa.genes["Tuberin"] == ("TSC2",)
    assert panel.layers["metabolomics"].values.shape[1] == 225
    assert panel.targets["PF2341066"] == ("c-MET", "ALK")
    assert "RET" in panel.targets["ZD-6474"]
    assert panel.tissues["A375_SKIN"] == "skin"


def test_the_list_gives_sizes_and_terms_and_a_failure_its_cause(services, publisher):
    def row(key):
        rows = theramark(services.settings, "fetch").splitlines()
        return next(" ".join(row.split()) for row in rows if row.startswith(key))

    assert row("gdsc2") == "gdsc2 22.1 MB Internal research only no GDSC2"
    assert "answered 404" in theramark(services.settings, "fetch", "hallmark", status=1)
    publisher.offer({"hallmark": [SETS]})
    said = theramark(services.settings, "fetch", "hallmark", "hallmark")
    assert "to the library: 2 gene sets.\nHallmark gene sets is here already." in said
    assert " yes " in row("hallmark")


def test_a_download_goes_on_after_its_process_was_killed(services, publisher):
    (file,), release = DATASETS["hallmark"].files, threading.Event()
    publisher.offer({"hallmark": [SETS]})
    publisher.misbehave(file, Quirk(cut_at=20, until=release))
    folder = f"--data-dir={services.settings.data_dir}"
    with subprocess.Popen(
        [sys.executable, "-m", "theramark_cli", "fetch", "hallmark", folder]
    ) as it:
        try:
            saved = services.files.root.glob
            wait_for(lambda: any(path.stat().st_size for path in saved("downloads/*/file/*.gmt")))
        finally:
            it.kill()
            release.set()
    # In place of waiting for its heartbeat to lapse.
    ledger.retry_units_of(services, "fetch")
    assert "2 gene sets" in theramark(services.settings, "fetch", "hallmark")
    assert publisher.ranges_asked(file) == [None, "bytes=20-"]


def test_the_mirror_has_its_earlier_name_too(monkeypatch, publisher):
    monkeypatch.delenv("THERAMARK_CATALOGUE_URL")
    monkeypatch.setenv("THERAMARK_CCLE_URL", publisher.address)
    assert Settings().catalogue_url == publisher.address
