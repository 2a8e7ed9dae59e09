"""The section on what the chosen drug's model is made of."""

import pandas as pd

from theramark.analyses.predict.page.findings import Focus, largest
from theramark.analyses.predict.tables import TOP_MARKERS
from theramark.figures.lines import marker_figure
from theramark.figures.markers import marker_bars
from theramark.figures.style import explore
from theramark.pages.measures import layer_key, marker_holds, of_layer
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import lines_listing
from theramark.tables import Column
from theramark.wording import capitalised, counted

_MOST_TISSUES = 24
_MEANINGS = {
    "coefficient": "Standard deviations of response per standard deviation of the feature",
    "importance": "The share of variance that splits on the feature remove, signed as they point",
}


def markers_section(
    focus: Focus, view: View, lines: pd.DataFrame, model: "pd.Series[float]"
) -> Section:
    if model.empty:
        return _without_markers(focus, lines)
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

    text = f"The {len(top)} of the model's {len(model):,} features that weigh most."
    if len(top) == len(model):
        text = f"The model uses {counted(len(model), 'feature')}."
    text += " Markers are associations, not proof of a cause."
    title = f"Top markers of {focus.drug}"
    if not focus.models.loc[focus.drug, "predictable"]:
        title = f"Largest {focus.weight}s of {focus.drug}"
        text = focus.warning(f"these {focus.weight}s")
    caption = (
        f"{_MEANINGS[focus.weight]}, in the model fitted to all lines. "
        "Click a bar to see the cell lines."
    )
    links_to = [focus.marker_link(focus.drug, name) for name in top["feature"]]
    figure = marker_bars(top.assign(link=links_to), capitalised(focus.weight))
    blocks: list[Chart | Listing] = [Chart("top-markers", title, caption, figure, top, True)]
    if lines["value"].notna().any():
        blocks.append(_marker(focus, feature, lines.dropna(subset="value")))
    else:
        text += f" The run holds no values of {feature} for these lines: it keeps only top markers."
    control = Control.of("feature", "Feature", features, [feature])
    blocks.append(listed_lines(focus, lines, feature))
    pair = explore("pair", drug=focus.drug, layer=focus.layer, feature=feature)
    links = {f"Explore {feature} against {focus.drug}": pair}
    return Section("markers", "Markers", text, [control], blocks, links)


def _without_markers(focus: Focus, lines: pd.DataFrame) -> Section:
    blocks: list[Chart | Listing] = [listed_lines(focus, lines)]
    if focus.model != "tissue":
        text = (
            "Fitted to all lines, the model kept no feature: none improved its predictions enough. "
            f"So it names no marker of {focus.drug}."
        )
        return Section("markers", "Markers", text, blocks=blocks)
    effects = focus.read("tissue_effects", ["line_tissue", "effect"], drug=focus.drug)
    by_tissue = effects.set_index("line_tissue")["effect"]
    top = by_tissue[largest(by_tissue, _MOST_TISSUES)].reset_index()
    caption = "How far each tissue's mean lies from that of all lines, in standard deviations."
    if len(top) < len(effects):
        caption += f" The furthest {len(top)} of {len(effects):,} are drawn."
    bars = top.set_axis(["feature", "coefficient"], axis="columns")
    figure = marker_bars(bars.assign(link=explore("drug", drug=focus.drug)), "Effect")
    blocks.insert(0, Chart("tissue-effects", f"Tissues and {focus.drug}", caption, figure, top))
    text = "The model reads no layer. A tissue with few lines has an uncertain mean."
    return Section("markers", "Tissues", text, blocks=blocks)


def _marker(focus: Focus, feature: str, lines: pd.DataFrame) -> Chart:
    kind, transform = focus.fact("kind"), focus.fact("transform")
    caption = "One point for each cell line. Hover for its name."
    if transform != "none":
        caption += f" Values are shown after {transform}."
    if focus.findings.beyond_tissue:
        caption += " The test is of the whole model: a single marker may still follow tissue."
    measure, response = of_layer(focus.findings.measures, focus.layer), focus.findings.response
    figure = marker_figure(lines, feature, measure, response, mutation=kind == "mutation")
    title, data = f"{feature} and {focus.drug}", lines.drop(columns="predicted")
    return Chart("marker", title, caption, figure, data, True, holds=marker_holds(focus.layer))


def listed_lines(focus: Focus, lines: pd.DataFrame, feature: str = "") -> Listing:
    columns = {
        "cell_line": Column("text", "Cell line"),
        "tissue": Column("text", "Tissue"),
        "observed": Column("number", "Measured", holds="response"),
        "predicted": Column(
            "number", "Predicted", "Held out, and averaged over repeats.", holds="response"
        ),
    }
    if feature:
        columns["value"] = Column("number", feature, holds=layer_key(focus.layer))
    if focus.findings.no_tissues:
        del columns["tissue"]
    return lines_listing(focus.drug, lines, columns, focus.findings.response)
