import socket

import pandas as pd
import pytest

from theramark.assembly import ccle
from theramark.assembly.files import read_panel
from theramark.errors import InputError

LAST = "/" + ccle.FILES[-1].address


def test_the_published_files_make_a_panel(publisher, data, tmp_path):
    address, pages = publisher
    for file in ccle.FILES:
        pages[f"/{file.address}"] = ((data / "ccle" / file.filename).read_bytes(), None)
    shares = []
    ccle.download(tmp_path, base_url=address, progress=shares.append)
    assert shares == sorted(shares)
    assert shares[-1] == 1
    assert {path.name for path in tmp_path.iterdir()} == {file.filename for file in ccle.FILES}
    paths = {file.name: tmp_path / file.filename for file in ccle.FILES}
    panel = read_panel(
        paths["response"],
        layers={name: paths[name] for name in ("rppa", "metabolomics")},
        samples=paths["samples:0"],
        drugs=paths["drugs:0"],
        features=paths["features:0"],
        options={file.name: file.options for file in ccle.FILES},
    )
    assert (panel.response.shape, panel.higher_is) == ((504, 24), "sensitive")
    published = pd.read_csv(paths["response"], index_col=[0, 2])["ActArea"]
    assert published.corr(panel.response.stack().rename_axis(published.index.names)) > 0.95
    rppa = panel.layers["rppa"]
    assert rppa.values.corrwith(panel.response["Lapatinib"]).idxmax() == "HER2_pY1248_Caution"
    assert rppa.genes["Tuberin"] == ("TSC2",)
    assert panel.layers["metabolomics"].values.shape[1] == 225
    assert panel.targets["PF2341066"] == ("c-MET", "ALK")
    assert "RET" in panel.targets["ZD-6474"]
    assert panel.tissues["A375_SKIN"] == "skin"


@pytest.mark.parametrize(
    ("page", "message"),
    [
        (None, "answered 404 Not Found"),
        ((b"<!DOCTYPE html>\n<p>Sign in", None), "sent a web page in place of a table"),
        ((b"", None), "sent something else"),
        ((b"Target_Genes", 500), "could not be fetched"),
        ((b"Target_Genes", 10**9), "is over"),
        ((b"Target_Genes" * 100, "unstated"), "is over"),
    ],
)
def test_a_failed_download_is_named_and_leaves_no_file(
    publisher, tmp_path, monkeypatch, page, message
):
    address, pages = publisher
    monkeypatch.setattr(ccle, "_MAX_BYTES", 1000)
    del pages[LAST]
    if page:
        pages[LAST] = page
    with pytest.raises(InputError, match=f"{LAST} {message}"):
        ccle.download(tmp_path, base_url=address)
    assert not list(tmp_path.iterdir())


def test_a_server_that_never_answers_times_out(tmp_path, monkeypatch):
    monkeypatch.setattr(ccle, "_TIMEOUT_SECONDS", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(InputError, match="could not be fetched: timed out"):
            ccle.download(tmp_path, base_url=address)
