import numpy as np
import pandas as pd

from tests.backend.runs.test_attachments import done, request
from theramark.assembly import annotate
from theramark_backend.db.tables import PanelRecord

NAMES = [f"Line-{number}" for number in range(50)]
IDS = [f"ACH-{number:06d}" for number in range(50)]


def files(keys, seed):
    values = pd.DataFrame(np.random.default_rng(seed).normal(size=(len(keys), 9)), keys)
    values = values.add_prefix("P").rename_axis("cell_line")
    return [
        ("response", "response.csv", values[["P0"]].add_prefix("drug").to_csv()),
        ("layer", "protein.csv", values.drop(columns="P0").to_csv()),
    ]


def test_a_panel_that_was_stored_without_its_synonyms_finds_them_again(
    client, services, monkeypatch
):
    catalogue = pd.DataFrame({"ModelID": IDS, "CellLineName": NAMES}).to_csv(index=False)
    with monkeypatch.context() as once:
        once.setattr(annotate, "line_synonyms", lambda *_: pd.Series(), raising=False)
        target = client.panel(
            [*files(IDS[10:], 1), ("samples", "Model.csv", catalogue)], "sensitive"
        )
    with services.writing() as session:
        version = session.get(PanelRecord, target["id"]).latest
        version.contents = {k: v for k, v in version.contents.items() if k != "keeps_synonyms"}
    training = client.panel(files(NAMES[:30], 0), "sensitive")
    body = request(training, "transfer", {"permutations": 99}, target_panel_id=target["id"])
    lines = client.table(done(client, body), "predictions")
    assert lines.query("not seen")["cell_line"].tolist() == IDS[30:]
