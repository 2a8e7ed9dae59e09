"""DepMap's later files, with simulated values, are read as they come."""

import pandas as pd
import pytest

from tests import published
from theramark.catalogue.datasets import BY_BROWSER
from theramark.readers.read import read_source
from theramark.readers.source import Source

_, LAYERS = published.simulated_values()
_, CRISPR, EXPRESSION, HOTSPOTS, DAMAGING, COPIES = BY_BROWSER
IDS = published.model_table(published.LINES)["ModelID"].tolist()


@pytest.mark.parametrize(
    ("filename", "key", "kind"),
    [
        (CRISPR, "depmap-crispr", "dependency"),
        (EXPRESSION, "depmap-expression", "rna"),
        (HOTSPOTS, "depmap-hotspots", "mutation"),
        (DAMAGING, "depmap-damaging", "mutation"),
        (COPIES, "depmap-copy-number", "copy-number"),
    ],
)
@pytest.mark.parametrize(
    ("headings", "yes", "no"),
    [
        (
            "SequencingID ModelConditionID ModelID IsDefaultEntryForMC IsDefaultEntryForModel",
            "Yes",
            "No",
        ),
        ("ProfileID is_default_entry ModelID", "True", "False"),
        ("ModelID ProfileID is_default_entry", "True", ""),
    ],
)
def test_only_each_models_default_profile_is_read(tmp_path, filename, key, kind, headings, yes, no):
    values = LAYERS[key].set_axis(IDS).rename(columns="{} (1)".format)
    rows = pd.concat([values.tail(5).set_axis(IDS[:5]), values])
    cells = {"ModelID": rows.index, "IsDefaultEntryForMC": yes}
    for heading, prefix in {
        "SequencingID": "CDS",
        "ProfileID": "PR",
        "ModelConditionID": "MC",
    }.items():
        cells[heading] = [f"{prefix}-{number:06}" for number in range(len(rows))]
    cells["IsDefaultEntryForModel"] = cells["is_default_entry"] = [no] * 5 + [yes] * len(IDS)
    pd.DataFrame(cells)[headings.split()].join(rows.reset_index(drop=True)).to_csv(tmp_path / "a")
    reading = read_source(Source("layer", tmp_path / "a", filename))
    expected = values.clip(upper=1) if kind == "mutation" else values
    assert reading.understanding.options.kind == kind
    assert reading.table.index.tolist() == IDS
    assert reading.table.to_numpy().tolist() == expected.sort_index(axis=1).to_numpy().tolist()
