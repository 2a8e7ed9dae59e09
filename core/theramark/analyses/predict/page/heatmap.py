"""The section that clusters drugs and features by their coefficients."""

import numpy as np
import pandas as pd

from theramark.analyses.predict.page.findings import Focus
from theramark.analyses.predict.tables import TOP_MARKERS
from theramark.figures.heatmaps import heatmap_figure
from theramark.figures.marks import short
from theramark.figures.style import MUTED
from theramark.methods.clustering import cluster_rows
from theramark.pages.page import Chart, Control, Section, View
from theramark.wording import capitalised

MOST_DRUGS, MOST_FEATURES = 50, 48


def clustered_drugs(focus: Focus, view: View) -> list[str]:
    return _asked_for(focus, view)["drug"].head(MOST_DRUGS).tolist()


def _asked_for(focus: Focus, view: View) -> pd.DataFrame:
    hits = focus.models[focus.models["predictable"]]
    return focus.models if hits.empty or view.text("heatmap") == "all" else hits


def heatmap_sections(focus: Focus, view: View, coefficients: pd.DataFrame) -> list[Section]:
    hits = focus.models[focus.models["predictable"]]
    models, drugs = _asked_for(focus, view), clustered_drugs(focus, view)
    matrix = coefficients.loc[drugs].dropna(axis="columns", how="all")
    if matrix.empty:
        return []
    text = "Drugs with similar markers sit together, as do markers of the same drugs."
    if focus.findings.beyond_tissue:
        text += " Markers that many unrelated drugs share may reflect tissue."
    if hits.empty:
        text = (
            f"No drug was shown to be {focus.predictable} from {focus.scope}, "
            f"so do not read these {focus.weight}s as markers."
        )
    caption = (
        f"{capitalised(focus.weight)}s of the features that rank highest for these drugs, "
        "clustered by complete linkage on Euclidean distance. Targets follow each drug's name. "
        "Click a cell to see the cell lines behind it."
    )
    if len(drugs) < len(models):
        caption += f" The best {len(drugs)} of {len(models):,} drugs are drawn."
    if len(drugs) > len(hits):
        caption += f" † Not shown to be {focus.predictable}: its {focus.weight}s are not markers."
    options = {"predictable": f"Predictable ({len(hits):,})", "all": f"All ({len(focus.models):,})"}
    control = Control("heatmap", "Drugs", options, [view.one("heatmap", list(options))])
    controls = [control] if 0 < len(hits) < len(focus.models) else []
    chart = _chart(focus, matrix[_features(focus, matrix)], caption)
    return [Section("heatmap", "Heatmap", text, controls, [chart])]


def _features(focus: Focus, matrix: pd.DataFrame) -> list[str]:
    """Each drug's first marker, then each one's second, and so on, if its values were kept."""
    order = np.argsort(-np.abs(matrix.to_numpy()).round(12), axis=1, kind="stable")
    top = order[:, :TOP_MARKERS]
    used = np.take_along_axis(matrix.notna().to_numpy(), top, axis=1)
    ranked: list[str] = matrix.columns[top.T[used.T]].unique().tolist()
    tables = focus.findings.tables
    values = tables.read("marker_values", columns=["feature"], layer=focus.layer, feature=ranked)
    stored = set(values["feature"].unique())
    return ([feature for feature in ranked if feature in stored] or ranked)[:MOST_FEATURES]


def _chart(focus: Focus, matrix: pd.DataFrame, caption: str) -> Chart:
    # A feature that a model does not use has no weight in it.
    weights = np.nan_to_num(matrix.to_numpy()).round(12)
    drug_tree, feature_tree = cluster_rows(weights), cluster_rows(weights.T)
    matrix = matrix.iloc[drug_tree.order, feature_tree.order]
    models = focus.models.loc[matrix.index, ["drug", "targets", "predictable"]]
    labels = [
        short(drug, 22)
        + ("" if predictable else " †")
        + f'  <span style="color:{MUTED}">{short(targets.replace(";", ", "), 20)}</span>'
        for drug, targets, predictable in models.to_numpy(object)
    ]
    features = matrix.columns.tolist()
    links = [[focus.marker_link(drug, feature) for feature in features] for drug in matrix.index]
    figure = heatmap_figure(
        matrix, labels, links, (drug_tree, feature_tree), capitalised(focus.weight)
    )
    data = matrix.melt(var_name="feature", value_name="coefficient", ignore_index=False)
    data = data.rename_axis("drug").reset_index()
    data["verdict"] = data["drug"].map(focus.models["verdict"])
    return Chart(
        "coefficients", f"{capitalised(focus.weight)}s of {focus.scope}", caption, figure, data
    )
