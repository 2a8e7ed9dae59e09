"""The steps that the runs of every kind take."""

import numpy as np
import pandas as pd

from theramark.evaluation.tables import POOLED
from theramark.pages.measures import Measures, measures_table
from theramark.readout import Readout
from theramark.runs.analysis import RESULT_VERSION
from theramark.stored_models.aligning import OWN_LINES
from theramark.upgrades.old_run import OldRun


def upgrade(run: OldRun) -> None:
    about = {"version": RESULT_VERSION, "simulated": run.facts.get("simulated", False)}
    run.write("about", pd.DataFrame([about]))
    if not run.has("measures"):
        run.write("measures", measures_table(_measures(run)))
    if run.has("facts", "layer"):
        run.write("layers", run.read("facts"))
    run.fill("skipped", tissue=POOLED)
    # How `apply` and `transfer` brought new lines onto a model's scale.
    for table in ("layers", "features"):
        if run.has(table, "scaling") and not run.has(table, "anchor"):
            rescaled = run.read(table)["scaling"] != "as-trained"
            run.write(table, run.read(table).assign(anchor=np.where(rescaled, OWN_LINES, "")))
            run.fill(table, measure="", target_measure="", converted=False)


def _measures(run: OldRun) -> Measures:
    """A run knew only its directions. One of curves, which has no `facts`, had its doses in µM."""
    if not run.has("facts"):
        return {"dose": Readout(name="dose", unit="µM")}
    own = Readout(higher_is=run.facts.get("higher_is"))
    if direction := run.facts.get("target_higher_is"):
        return {"training": own, "model": own, "target": Readout(higher_is=direction)}
    return {"response": own}
