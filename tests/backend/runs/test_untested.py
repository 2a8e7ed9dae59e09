"""Which lines the app calls untested."""

from dataclasses import replace

from tests.backend.runs.test_attachments import done, request, shelve
from tests.screens import FIRST_DRUGS, QUICK, first_screen, screen_files
from theramark.errors import InputError
from theramark_backend.runs.inputs import with_untested
from theramark_backend.uploads.parse_cache import CachingReader

AS_TRAINED = {"scaling": "as-trained"}


def test_a_librarys_line_that_the_models_panel_measured_is_not_untested(client):
    panel = first_screen(client)
    model = {"run_id": client.result(panel, tissues=["lung"], **QUICK)["id"]}
    entries = shelve(client, screen_files("sima-", FIRST_DRUGS, 1, seed=1)[1:2])
    run = done(client, request(panel, "apply", stored_model=model, layer_ids=[entries["layer"]]))
    lines = client.table(run, "predictions")["cell_line"]
    assert set(lines) == {f"sima-{number}" for number in range(40, 50)}


def test_a_panel_keeps_its_values_though_its_files_are_now_read_otherwise(client, monkeypatch):
    panel = first_screen(client)
    model = {"run_id": client.result(panel, tissues=["lung"], **QUICK)["id"]}

    def applied():
        run = done(client, request(panel, "apply", stored_model=model, parameters=AS_TRAINED))
        return [client.csv(run, table) for table in ("predictions", "drugs", "layers")]

    def read_otherwise(reader, source):
        if source.role == "response":
            raise InputError("Which column holds the drugs?")
        reading = read(reader, source)
        return replace(reading, table=2 * reading.table) if source.role == "layer" else reading

    before, read = applied(), CachingReader.read
    monkeypatch.setattr(CachingReader, "read", read_otherwise)
    with_untested.cache_clear()
    assert applied() == before


def test_a_panel_with_matches_is_analysed_though_its_files_are_now_refused(client, monkeypatch):
    draft = client.draft(panel_id=first_screen(client)["id"])
    layer = f"/drafts/{draft['id']}/files/{draft['files'][1]['id']}"
    client.call("PATCH", layer, {"matches": {"SIMA3": None}})
    panel = client.save(draft)

    def refuse(reader, source):
        raise InputError("Which column holds the drugs?")

    monkeypatch.setattr(CachingReader, "read", refuse)
    inputs = client.result(panel, tissues=["lung"], **QUICK)["provenance"]["inputs"]
    assert {"SIMA3": None} in [each["matches"] for each in inputs]
