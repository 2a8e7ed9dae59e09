"""The tables of the curves of one drug alone."""

import pandas as pd

from theramark.analyses.curves.tables import POINTS, SUMMARIES
from theramark.analyses.curves.text import SHARED_DOSES
from theramark.evaluation.protocol import protocol_table
from theramark.methods.curves.replicates import intraclass_correlation, replicate_areas, well_spread
from theramark.methods.curves.summaries import CURVE, summarise_curves
from theramark.panel import Panel
from theramark.readers.layouts.doses.summary import is_of_gr
from theramark.runs.analysis import Frames, Progress
from theramark.tables import TableSpec


def compute(wells: pd.DataFrame, progress: Progress) -> Frames:
    """`wells` are the treated rows of `Panel.doses` for a batch of drugs."""
    order = ["drug", "cell_line", "replicate", "dose", "viability", "gr", "plate", "well"]
    wells = wells.sort_values([name for name in order if name in wells])
    summaries = summarise_curves(wells).join(
        well_spread(wells).rename(columns={"viability": "well_sd", "gr": "gr_well_sd"})
    )
    summaries["replicates"] = wells.groupby(CURVE)["replicate"].nunique()
    summaries = _filled_out(summaries.reset_index(), SUMMARIES).sort_values(["drug", "cell_line"])
    censored = ["ic50_censored", "ec50_censored", "gr50_censored"]
    summaries[censored] = summaries[censored].fillna("")
    progress(0.9)
    areas = replicate_areas(wells)
    return {
        "summaries": summaries,
        "points": _filled_out(wells, POINTS),
        "replicates": areas,
        "agreement": _agreement(summaries, areas),
    }


def combine(panel: Panel) -> Frames:
    return {
        "protocol": protocol_table(methods=[SHARED_DOSES]),
        "response_kind": pd.DataFrame({"is_gr": [is_of_gr(panel.measure)]}),
    }


def _filled_out(rows: pd.DataFrame, table: TableSpec) -> pd.DataFrame:
    """The columns that these wells cannot give are empty."""
    lacking = {
        name: pd.Series(index=rows.index, dtype="str" if column.type == "text" else float)
        for name, column in table.columns.items()
        if name not in rows
    }
    return rows.assign(**lacking)


def _agreement(summaries: pd.DataFrame, areas: pd.DataFrame) -> pd.DataFrame:
    spreads = ["well_sd", "gr_well_sd"]
    drugs = summaries.dropna(subset=spreads, how="all").groupby("drug")
    agreement = drugs[spreads].median().assign(lines=drugs.size())
    for name, area in (("icc", "active_area"), ("gr_icc", "gr_aoc")):
        by_drug = areas.dropna(subset=area).set_index("cell_line").groupby("drug")[area]
        iccs = {drug: intraclass_correlation(values) for drug, values in by_drug}
        agreement[name] = pd.Series(iccs, dtype=float)
    return agreement.reset_index()
