"""The sections on the chosen drug: its predictions, its null and its markers."""

import pandas as pd

from theramark.analyses.page import Chart, Control, Listing, Section, View
from theramark.analyses.predict.page import findings as judged
from theramark.analyses.predict.page.findings import Focus, largest
from theramark.analyses.predict.page.overview import NULL_NAMES
from theramark.analyses.predict.tables import TOP_MARKERS
from theramark.analyses.tables import Column
from theramark.figures.lines import marker_figure, prediction_figure
from theramark.figures.markers import marker_bars
from theramark.figures.marks import signed
from theramark.figures.scores import null_histogram
from theramark.figures.style import explore
from theramark.wording import capitalised

_CLAIMS = {
    judged.BEYOND_TISSUE: "{scope} predict sensitivity to {drug} beyond tissue",
    judged.PREDICTABLE: "{scope} predict sensitivity to {drug}",
    judged.TISSUE_UNKNOWN: "{scope} predict sensitivity to {drug}, though tissue may be the cause",
    judged.UNDECIDED: "it takes more shuffles to tell if {scope} predict sensitivity to {drug}",
    judged.MAYBE_TISSUE: "{scope} predict sensitivity to {drug}, but tissue alone may explain that",
    judged.NOT_PREDICTABLE: "there is no evidence that {scope} predict sensitivity to {drug}",
}


def drug_sections(focus: Focus, view: View, coefficients: pd.DataFrame) -> list[Section]:
    rows = focus.read("predictions", ["cell_line", "observed", "predicted"], drug=focus.drug)
    lines = rows.groupby("cell_line", as_index=False).agg(
        {"observed": "first", "predicted": "mean"}
    )
    lines.insert(1, "tissue", lines["cell_line"].map(focus.findings.line_tissues))
    options = {drug: drug for drug in sorted(focus.models.index, key=str.casefold)}
    controls = [Control("drug", "Drug", options, [focus.drug])] if len(options) > 1 else []
    blocks = [_predictions(focus, lines), _null(focus)]
    links = {f"Explore {focus.drug}": explore("drug", drug=focus.drug)}
    section = Section("drug", focus.drug, _sentence(focus, view), controls, blocks, links)
    model = coefficients.loc[[focus.drug]].iloc[0].dropna().rename("coefficient")
    return [section, _markers_section(focus, view, lines, model)]


def _sentence(focus: Focus, view: View) -> str:
    model = focus.models.loc[[focus.drug]].to_dict("records")[0]
    claim = capitalised(_CLAIMS[model["verdict"]].format(scope=focus.scope, drug=focus.drug))
    interval = f"95% interval {signed(model['spearman_low'])} to {signed(model['spearman_high'])}"
    test = " beyond tissue" if focus.findings.beyond_tissue else ""
    text = (
        f"{claim}: Spearman {signed(model['spearman'])} ({interval}) over {model['n']:,} cell "
        f"lines, p{test}\xa0=\xa0{model['p']:.2g}, q\xa0=\xa0{model['q']:.2g}."
    )
    if pd.notna(model["tissue_spearman"]):
        text += f" Tissue alone scores {signed(model['tissue_spearman'])}."
    if model["predictable"] and model["tissue_spearman"] > model["spearman"]:
        text += " So the model finds signal within tissues, but tissue is the better predictor."
    if model["spearman"] < 0:
        text += " A negative score is no inverse marker."
    asked = view.many("drug", focus.findings.models["drug"].unique().tolist())
    if asked and asked[0] != focus.drug:
        text = f"{asked[0]} was not modelled from {focus.scope}, so the best drug is shown. {text}"
    return text


def _higher_is(focus: Focus) -> str:
    return str(focus.findings.facts["higher_is"].iloc[0])


def _predictions(focus: Focus, lines: pd.DataFrame) -> Chart:
    caption = (
        "One point for each cell line, in the response's own units, with predictions averaged over "
        "repeats. Perfect predictions would lie on the dotted line."
    )
    figure = prediction_figure(lines, _higher_is(focus))
    return Chart("predictions", "Predicted and measured", caption, figure, lines, half_width=True)


def _null(focus: Focus) -> Chart:
    bins = focus.read("nulls", ["null", "low", "high", "count"], drug=focus.drug)
    bins["share"] = bins["count"] / bins.groupby("null")["count"].transform("sum")
    nulls = {
        f"{NULL_NAMES[str(null)]} ({part['count'].sum():,})": part
        for null, part in bins.groupby("null")
    }
    score, tissue = focus.models.loc[[focus.drug], ["spearman", "tissue_spearman"]].to_numpy()[0]
    caption = "The whole analysis was repeated with the responses shuffled among the cell lines."
    if focus.findings.beyond_tissue:
        caption += " Shuffles within tissue keep what tissue explains, and remove the rest."
    figure = null_histogram(nulls, score, tissue)
    return Chart("null", "What chance would score", caption, figure, bins, half_width=True)


def _markers_section(
    focus: Focus, view: View, lines: pd.DataFrame, model: "pd.Series[float]"
) -> Section:
    top = model[largest(model, TOP_MARKERS)].reset_index()
    by_size = top.sort_values("coefficient", key=lambda c: -c.abs().round(12), kind="stable")
    wanted = [*view.query.get("feature", ())[:1], *by_size["feature"]]
    values = focus.findings.tables.read("marker_values", layer=focus.layer, feature=wanted)
    stored = set(values["feature"].unique())
    features = [name for name in dict.fromkeys(wanted) if name in stored or name in model.index]
    feature = features[0]
    lines = lines.merge(
        values.loc[values["feature"] == feature, ["cell_line", "value"]], how="left"
    )

    text = "The features that weigh most in the model. They are associations, not proof of a cause."
    title = f"Top markers of {focus.drug}"
    if not focus.models.loc[focus.drug, "predictable"]:
        title = f"Largest coefficients of {focus.drug}"
        text = (
            f"{focus.drug} was not shown to be {focus.predictable} from {focus.scope}, "
            "so do not read these coefficients as markers."
        )
    caption = (
        "Standard deviations of response per standard deviation of the feature, in the model "
        "fitted to all lines. Click a bar to see the cell lines."
    )
    figure = marker_bars(
        top.assign(link=[focus.marker_link(focus.drug, f) for f in top["feature"]])
    )
    blocks: list[Chart | Listing] = [Chart("top-markers", title, caption, figure, top, True)]
    if lines["value"].notna().any():
        blocks.append(_marker(focus, feature, lines.dropna(subset="value")))
    else:
        text += f" The run holds no values of {feature} for these lines: it keeps only top markers."
    control = Control("feature", "Feature", {name: name for name in features}, [feature])
    blocks.append(_lines(focus, feature, lines))
    pair = explore("pair", drug=focus.drug, layer=focus.layer, feature=feature)
    links = {f"Explore {feature} against {focus.drug}": pair}
    return Section("markers", "Markers", text, [control], blocks, links)


def _marker(focus: Focus, feature: str, lines: pd.DataFrame) -> Chart:
    facts = focus.findings.facts
    kind, transform = facts.loc[facts["layer"] == focus.layer, ["kind", "transform"]].iloc[0]
    caption = "One point for each cell line. Hover for its name."
    if transform != "none":
        caption += f" Values are shown after {transform}."
    if focus.findings.beyond_tissue:
        caption += " The test is of the whole model: a single marker may still follow tissue."
    figure = marker_figure(lines, feature, _higher_is(focus), mutation=kind == "mutation")
    data = lines.drop(columns="predicted")
    return Chart("marker", f"{feature} and {focus.drug}", caption, figure, data, half_width=True)


def _lines(focus: Focus, feature: str, lines: pd.DataFrame) -> Listing:
    columns = {
        "cell_line": Column("text", "Cell line"),
        "tissue": Column("text", "Tissue"),
        "observed": Column("number", "Measured", "In the response's own units."),
        "predicted": Column("number", "Predicted", "Held out, and averaged over repeats."),
        "value": Column("number", feature),
    }
    if focus.findings.no_tissues:
        del columns["tissue"]
    rows = lines.sort_values("observed", ascending=_higher_is(focus) == "resistant", kind="stable")
    title = f"Cell lines, most sensitive to {focus.drug} first"
    links = [explore("line", cell_line=line) for line in rows["cell_line"]]
    return Listing("lines", title, rows[list(columns)], columns, links=links)
