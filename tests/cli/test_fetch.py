"""Fetching CCLE from a local stand-in for its publisher."""

from click.testing import CliRunner

from tests.client import ADMIN
from theramark.assembly import ccle
from theramark_cli.main import main


def fetch(services, address):
    arguments = ["fetch", "ccle", f"--data-dir={services.settings.data_dir}"]
    return CliRunner().invoke(main, arguments, env={"THERAMARK_CCLE_URL": address})


def test_the_command_and_the_button_build_the_real_panel(client, services, publisher, data):
    address, pages = publisher
    for file in ccle.FILES:
        pages[f"/{file.address}"] = (data / "ccle" / file.filename).read_bytes(), None
    command = fetch(services, address)
    assert command.exit_code == 0, command.output
    assert ccle.TERMS in command.output
    (panel,) = client.call("GET", "/panels")
    assert (panel["lines"], panel["drugs"], panel["higher_is"]) == (504, 24, "sensitive")
    assert [layer["name"] for layer in panel["layers"]] == ["rppa", "metabolomics"]

    assert ccle.TERMS_URL in client.http.get("/").text
    services.settings.ccle_url = address
    by_button = client.save(client.draft(fetch_ccle=True))
    assert by_button["layers"] == panel["layers"]
    assert {run["kind"] for run in client.call("GET", "/runs")} == {"curves"}


def test_a_fetched_panel_is_for_everyone(lab, services, publisher, data):
    address, pages = publisher
    for file in ccle.FILES:
        pages[f"/{file.address}"] = (data / "ccle" / file.filename).read_bytes(), None
    colleague = lab.user("colleague")
    assert fetch(services, address).exit_code == 0
    (panel,) = colleague.call("GET", "/panels")
    assert (panel["public"], panel["owner"], panel["role"]) == (True, ADMIN, "guest")
    assert [run["kind"] for run in colleague.call("GET", "/runs")] == ["curves"]


def test_a_failed_download_leaves_nothing(client, services, publisher):
    address, pages = publisher
    del pages[f"/{ccle.FILES[1].address}"]
    command = fetch(services, address)
    assert command.exit_code == 1
    assert "answered 404" in command.output
    assert client.call("GET", "/panels") == []
    assert "Not saved yet" not in client.http.get("/").text
