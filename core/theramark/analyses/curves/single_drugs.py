"""The tables of the curves of one drug alone."""

import numpy as np
import pandas as pd

from theramark.analyses.curves.text import SHARED_DOSES
from theramark.evaluation.protocol import protocol_table
from theramark.methods.curves.replicates import intraclass_correlation, replicate_areas, well_spread
from theramark.methods.curves.summaries import CURVE, summarise_curves
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress


def compute(wells: pd.DataFrame, progress: Progress) -> Frames:
    """`wells` are the treated rows of `Panel.doses` for a batch of drugs."""
    wells = wells.sort_values(["drug", "cell_line", "replicate", "dose", "viability"])
    summaries = summarise_curves(wells).assign(
        replicates=wells.groupby(CURVE)["replicate"].nunique(), well_sd=well_spread(wells)
    )
    progress(0.9)
    areas = replicate_areas(wells)
    return {
        "summaries": summaries.reset_index().sort_values(["drug", "cell_line"]),
        "points": wells,
        "replicates": areas,
        "agreement": _agreement(summaries, areas),
    }


def combine(panel: Panel) -> Frames:
    return {"protocol": protocol_table(methods=[SHARED_DOSES])}


def _agreement(summaries: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    spread = summaries["well_sd"].dropna().groupby(level="drug")
    icc = {
        drug: intraclass_correlation(rows.set_index("cell_line")["active_area"])
        for drug, rows in areas.groupby("drug")
    }
    agreement = pd.DataFrame({"lines": spread.size(), "well_sd": spread.median()})
    return agreement.assign(icc=[icc.get(drug, np.nan) for drug in agreement.index]).reset_index()
