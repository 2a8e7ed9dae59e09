"""Runs of `lacrosse` of version 1. The first have no held-out predictions, and no SDs."""

import numpy as np
import pandas as pd

from theramark.upgrades.old_run import OldRun


def upgrade(run: OldRun) -> None:
    run.fill("predictions", repeat=1)
    drugs, named = run.read("drugs"), run.read("activities")
    if named.empty:
        # With no LC, only its predictions say which lines a run has seen.
        named = run.read("predictions")
    run.write("lines", named.reindex(columns=["cell_line", "tissue"]).drop_duplicates("cell_line"))
    if not run.has("drugs", "sd"):
        # A drug's effects have the size of its SD, unless components were cut.
        sizes = run.read("model_drugs").groupby("drug")["effect"].agg(np.linalg.norm)
        run.write("drugs", drugs.assign(sd=drugs["drug"].map(sizes).fillna(1).replace(0, 1)))
    if run.has("drugs", "pve") and len(scored := drugs.dropna(subset="pve")):
        mean = np.average(scored["pve"], weights=scored["n"])
        run.write("summary", pd.DataFrame({"pve": [mean]}))
        run.notes.append(
            "This run is from an earlier Theramark, whose PVE weighs all folds in the response's "
            "own units, and whose overall PVE weighs each drug by its lines."
        )
        run.methods.append(
            "Accuracy on held-out lines came from 5 folds of patients, each predicted by one "
            "shorter chain on the others."
        )
