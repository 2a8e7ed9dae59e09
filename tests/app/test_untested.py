"""Which lines the app calls untested."""

from tests.app.test_attachments import done, request, shelve
from tests.screens import FIRST_DRUGS, QUICK, first_screen, screen_files


def test_a_librarys_line_that_the_models_panel_measured_is_not_untested(client):
    panel = first_screen(client)
    model = {"run_id": client.result(panel, tissues=["lung"], **QUICK)["id"]}
    entries = shelve(client, screen_files("sima-", FIRST_DRUGS, 1, seed=1)[1:2])
    run = done(client, request(panel, "apply", stored_model=model, layer_ids=[entries["layer"]]))
    lines = client.table(run, "predictions")["cell_line"]
    assert set(lines) == {f"sima-{number}" for number in range(40, 50)}
