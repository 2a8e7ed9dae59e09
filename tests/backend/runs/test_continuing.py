"""A Lacrosse run that stopped short goes on from where it was."""

import pytest

from theramark.analyses.lacrosse import analysis
from theramark.analyses.lacrosse.chains import compute_stretch


def test_a_continued_run_equals_a_longer_one_and_repeats_no_round(client, monkeypatch):
    panel, options, spans = client.panel(), {"chains": 2, "folds": 3}, []
    short = client.result(panel, "lacrosse", **options, max_sweeps=55)
    before = client.csv(short, "lcs")
    assert "Continue the run" in client.http.get(f"/runs/{short['id']}").text

    def watched(cohort, parameters, unit, progress):
        spans.append((unit.spec["start"], unit.spec["stop"]))
        return compute_stretch(cohort, parameters, unit, progress)

    monkeypatch.setattr(analysis, "compute_stretch", watched)
    continued = client.finished(client.call("POST", f"/runs/{short['id']}/continue"))
    assert spans == [(50, 220)] * 2
    longer = client.result(panel, "lacrosse", **options, max_sweeps=220)
    assert continued["parameters"] == longer["parameters"]
    for table in longer["tables"]:
        assert client.csv(continued, table) == client.csv(longer, table), table
    assert client.csv(short, "lcs") == before


def test_another_kind_has_nothing_to_continue(client):
    run = client.result(client.panel(), "associate")
    assert "nothing to continue" in client.refusal("POST", f"/runs/{run['id']}/continue")


def test_the_estimate_gives_the_limit_as_a_time(client):
    body = {"panel_id": client.panel()["id"], "kind": "lacrosse"}
    open_ended = client.call("POST", "/runs/estimate", body)
    fixed = client.call("POST", "/runs/estimate", body | {"parameters": {"sweeps": 12_800}})
    assert open_ended["seconds"] < open_ended["most_seconds"] / 2
    assert (
        fixed["seconds"]
        == fixed["most_seconds"]
        == pytest.approx(open_ended["most_seconds"], rel=0.02)
    )
