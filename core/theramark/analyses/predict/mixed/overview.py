"""The section that ranks all drugs, and shows which marker goes with which."""

import numpy as np
import pandas as pd

from theramark.analyses.predict.mixed.findings import MixedFindings
from theramark.analyses.predict.tables import TABLES
from theramark.figures.heatmaps import signed_map
from theramark.figures.markers import label_with_layer
from theramark.figures.marks import short
from theramark.figures.scores import gain_volcano
from theramark.figures.style import plain
from theramark.methods.significance import p_text
from theramark.pages.basis import n_is
from theramark.pages.features import with_sign_note
from theramark.pages.markers import POSTERIOR, marker_hover, marker_key, sets_in_brief
from theramark.pages.page import Chart, Listing, Section
from theramark.tables import Column
from theramark.wording import signed

_MOST_POINTS, _MOST_ROWS, _MOST_COLUMNS, _MOST_OF_A_DRUG = 3000, 24, 24, 3
# A feature outside the credible sets is drawn from this chance on.
_WORTH_DRAWING = 0.25


def overview_section(findings: MixedFindings, tissue: str) -> Section:
    drugs = findings.drugs[findings.drugs["tissue"] == tissue]
    markers = findings.markers[findings.markers["tissue"] == tissue]
    blocks: list[Chart | Listing] = []
    if len(drugs) > 1 and drugs["p"].notna().any():
        cells = _cells(drugs, markers)
        blocks.append(_volcano(findings, drugs.dropna(subset="p"), beside=not cells.empty))
        blocks += [_heatmap(findings, cells, tissue)] if len(cells) else []
    blocks.append(_every_drug(findings))
    if len(overall := findings.tables.read("overall")) > 1 and len(findings.drugs) > 1:
        blocks.append(_every_model(findings, overall))
    return Section("scores", "Drugs", blocks=blocks)


def _volcano(findings: MixedFindings, drugs: pd.DataFrame, *, beside: bool) -> Chart:
    shown = drugs.head(_MOST_POINTS)
    columns = ["drug", "verdict", "gain", "p", "q"]
    hover = [
        f"<b>{plain(drug)}</b><br>{verdict}<br>Gain {signed(gain, '.0%')}<br>"
        f"p {p_text(p)}, q {p_text(q)}"
        for drug, verdict, gain, p, q in shown[columns].to_numpy(object)
    ]
    drawn = shown.assign(hover=hover, link=_links(findings, shown))
    caption = (
        f"One point for each drug. Higher is stronger evidence of signal{findings.beyond}. Further "
        f"right is more variance explained than by {findings.baseline}. Click a point to open it."
    )
    if len(shown) < len(drugs):
        caption += f" The best {len(shown):,} of {len(drugs):,} are drawn."
    figure = gain_volcano(drawn)
    data = shown[["drug", "gain", "gain_low", "gain_high", "p", "q", "verdict"]]
    test = f"Kernel and single-feature tests{findings.beyond}, joined by Simes's rule."
    basis = f"{n_is(shown['n'], each='drug')} {test}"
    return Chart(
        "volcano", "Gain and significance", caption, figure, data, half_width=beside, basis=basis
    )


def _cells(drugs: pd.DataFrame, markers: pd.DataFrame) -> pd.DataFrame:
    """The clearest markers of the best drugs that show signal, drug by drug."""
    own = drugs.loc[drugs["signal"], ["drug"]].merge(markers)
    is_clear = own["credible_set"].notna() | (own["inclusion"] >= _WORTH_DRAWING)
    clear = own[is_clear].groupby("drug").head(_MOST_OF_A_DRUG)
    columns = clear[["layer", "feature"]].drop_duplicates().head(_MOST_COLUMNS)
    rows = clear.merge(columns)["drug"].drop_duplicates().head(_MOST_ROWS)
    columns = clear[clear["drug"].isin(rows)].merge(columns)[["layer", "feature"]].drop_duplicates()
    return rows.to_frame().merge(columns, how="cross").merge(own, how="left")


def _heatmap(findings: MixedFindings, cells: pd.DataFrame, tissue: str) -> Chart:
    drugs = findings.drugs[findings.drugs["tissue"] == tissue].merge(cells[["drug"]])
    is_listed = cells["inclusion"].notna()
    names = cells[["drug", "layer", "feature"]].to_numpy(object)
    hover = [
        f"<b>{plain(drug)}</b><br>{text if listed else plain(feature)}"
        for (drug, _, feature), text, listed in zip(
            names, marker_hover(cells), is_listed, strict=True
        )
    ]
    links = [
        findings.drug_link("markers", drug, tissue, marker_key(layer, feature), is_foreign=not own)
        for (drug, layer, feature), own in zip(names, is_listed, strict=True)
    ]
    value = (np.sign(cells["effect"]) * cells["inclusion"]).fillna(0)
    features = [label_with_layer(*pair) for pair in dict.fromkeys(map(tuple, names[:, [2, 1]]))]
    labels = [short(drug, 18) for drug in cells["drug"].unique()], features
    words = findings.words
    low, high = words.low.label, words.high.label
    drawn = cells.assign(value=value, hover=hover, link=links)
    figure = signed_map(drawn, labels, 1, 190, words, "Probability of being a marker")
    figure.data[0]["colorbar"]["ticktext"] = [f"100%<br>{low}", "0", f"100%<br>{high}"]
    figure.update_layout(meta={"min_width": max(160 + 14 * len(features), 420)})
    caption = (
        "The clearest markers of the best drugs. The deeper the colour, the likelier that this "
        f"very feature matters; orange marks {high} lines, and blue {low} ones. Click a cell "
        "to see the lines."
    )
    caption = with_sign_note(caption, findings.layers.merge(cells[["layer"]])["kind"])
    data = cells[is_listed].drop(columns="tissue")
    basis = f"{n_is(drugs['n'], each='drug')} {POSTERIOR}"
    return Chart(
        "heatmap", "Drugs and their markers", caption, figure, data, half_width=True, basis=basis
    )


def _every_drug(findings: MixedFindings) -> Listing:
    drugs = findings.drugs
    named = sets_in_brief(findings.markers, ["drug", "tissue"])
    rows = drugs.join(named, on=["drug", "tissue"]).fillna({"markers": ""})
    rows["markers"] = rows["markers"].where(rows["signal"], "")
    names = ["drug", "tissue", "verdict", "markers", "n", "pve", "gain", "gain_low", "gain_high"]
    rows = findings.without_pooled_tissue(rows[[*names, "q_corrected"]])
    markers = Column("text", "Markers", "The likeliest feature of each 95% credible set.")
    known = {**TABLES["scores"].columns, "markers": markers}
    columns = {name: known[name] for name in rows.columns}
    caption = "Click a heading to sort, or a drug to see its cell lines and markers."
    return Listing("models", "Every drug", rows, columns, caption, _links(findings, drugs))


def _every_model(findings: MixedFindings, overall: pd.DataFrame) -> Listing:
    signals = findings.models.groupby(["layer", "tissue"])["signal"].sum()
    rows = overall.join(signals, on=["layer", "tissue"]).sort_values("gain", ascending=False)
    names = ["layer", "tissue", "drugs", "signal", "pve", "baseline_pve", "gain"]
    rows = findings.without_pooled_tissue(rows[[*names, "gain_low", "gain_high"]])
    known = {**TABLES["overall"].columns, "signal": Column("integer", "With signal")}
    caption = "Each model is scored on its own lines. More lines make a signal easier to find."
    title = "Each tissue" if findings.by_tissue else "Each layer, and all together"
    return Listing("overall", title, rows, {name: known[name] for name in rows.columns}, caption)


def _links(findings: MixedFindings, drugs: pd.DataFrame) -> list[str]:
    pairs = zip(drugs["drug"], drugs["tissue"], strict=True)
    return [findings.drug_link("drug", drug, tissue) for drug, tissue in pairs]
