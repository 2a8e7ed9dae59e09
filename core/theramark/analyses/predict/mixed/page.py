"""The page of a run of the mixed model: all drugs, the chosen drug, and its markers."""

from typing import Any

import pandas as pd

from theramark.analyses.predict.mixed import text
from theramark.analyses.predict.mixed.findings import MixedFindings
from theramark.analyses.predict.mixed.other_lines import other_lines_sections
from theramark.analyses.predict.mixed.overview import overview_section
from theramark.analyses.predict.page.markers import listed_lines, marker_chart
from theramark.analyses.predict.parameters import PredictParameters
from theramark.analyses.predict.tables import TABLES
from theramark.figures.markers import share_bars
from theramark.figures.style import explore
from theramark.methods.models.mixed import explanation
from theramark.methods.significance import passes
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.borrowing import borrowing_sections
from theramark.pages.markers import (
    inclusion_chart,
    marker_key,
    marker_keys,
    markers_listing,
    markers_text,
)
from theramark.pages.page import Chart, Control, Listing, Measured, Page, Section, View
from theramark.pages.sections import (
    PERFECT_PREDICTIONS,
    explore_drug,
    mean_over_repeats,
    picker,
    prediction_chart,
)
from theramark.tables import Tables
from theramark.wording import capitalised


def mixed_page(
    parameters: PredictParameters, tables: Tables, view: View, left_out: list[Section]
) -> Page:
    findings = view.once(MixedFindings, parameters, tables)
    if findings.drugs.empty:
        return Page(text.verdict(findings), sections=left_out)
    row = findings.chosen(view)
    key = {"drug": row["drug"], "layer": findings.lead, "tissue": row["tissue"]}
    columns = ["cell_line", "observed", "predicted"]
    lines = mean_over_repeats(tables.read("predictions", columns=columns, **key))
    lines.insert(1, "tissue", lines["cell_line"].map(findings.line_tissues))
    sections = [
        view.once(overview_section, findings, row["tissue"]),
        _drug_section(findings, row, lines, view),
        *other_lines_sections(findings, row),
    ]
    if not findings.is_borrowed(findings.lead):
        sections.append(_markers_section(findings, row, lines, view))
    sections += borrowing_sections(tables, tissue=row["tissue"])
    controls = picker("tissue", findings.drugs["tissue"], row["tissue"])
    verdict, notes = view.once(text.verdict, findings), view.once(text.notes, findings)
    return Page(verdict, notes, controls, sections + left_out)


def _drug_section(
    findings: MixedFindings, row: "pd.Series[Any]", lines: pd.DataFrame, view: View
) -> Section:
    drug, drugs = row["drug"], findings.drugs[findings.drugs["tissue"] == row["tissue"]]
    caption = f"Each cell line is predicted by a model that never saw it. {PERFECT_PREDICTIONS}"
    blocks: list[Chart | Listing] = [
        prediction_chart(
            "predictions",
            "Predicted and measured",
            caption,
            lines,
            findings.response,
            Measured(drug),
        ),
        _shares(findings, row),
    ]
    if len(findings.layers) > 1:
        blocks.append(_layers(findings, row))
    sentence, asked = text.drug_text(findings, row), view.text("drug")
    if asked != drug and asked in set(findings.drugs["drug"]):
        sentence = f"{asked} was not modelled here, so the best drug is shown. {sentence}"
    return Section(
        "drug", drug, sentence, picker("drug", drugs["drug"], drug), blocks, explore_drug(drug)
    )


def _shares(findings: MixedFindings, row: "pd.Series[Any]") -> Chart:
    shares = findings.tables.read("variance_shares", drug=row["drug"], tissue=row["tissue"])
    shares = shares.sort_values("part", key=lambda p: p.map(explanation.PARTS.index), kind="stable")
    labels = [
        capitalised(f"many {layer} features" if layer else part)
        for part, layer in zip(shares["part"], shares["layer"], strict=True)
    ]
    caption = (
        "What each part of the model can be expected to predict in new lines. Parts overlap, "
        "so a layer can take over some of what tissue alone would explain."
    )
    figure = share_bars(
        shares.assign(label=labels, quiet=shares["part"] == explanation.UNEXPLAINED)
    )
    data = shares[["part", "layer", "share"]]
    basis = f"{row['drug']}, {n_is(row['n'])} {NO_TEST}"
    return Chart(
        "shares", "Where the variance goes", caption, figure, data, half_width=True, basis=basis
    )


def _layers(findings: MixedFindings, row: "pd.Series[Any]") -> Listing:
    models = findings.models
    own = models[(models["drug"] == row["drug"]) & (models["tissue"] == row["tissue"])]
    own = own.sort_values("layer", key=lambda layers: layers.mask(layers == findings.lead, ""))
    test = "p_beyond_tissue" if findings.beyond_tissue else "p_value"
    names = ["layer", "verdict", "n", "pve", "gain", "gain_low", "gain_high", test, "q_corrected"]
    caption = (
        "Each layer has a model and a test of its own, on the lines that have it. A marker can "
        "stand out once the others are allowed for, though its layer alone shows no signal."
    )
    title = f"{row['drug']} from each layer"
    return Listing.of("drug-layers", TABLES["scores"], own[names], title=title, caption=caption)


def _markers_section(
    findings: MixedFindings, row: "pd.Series[Any]", lines: pd.DataFrame, view: View
) -> Section:
    drug, tissue, of_run = row["drug"], row["tissue"], findings.markers
    markers = of_run[(of_run["drug"] == drug) & (of_run["tissue"] == tissue)]
    kinds = findings.layers.set_index("layer")["kind"]
    sentence = markers_text(drug, markers, kinds, findings.words)
    if markers.empty:
        return Section("markers", "Markers", sentence, blocks=[listed_lines(findings, drug, lines)])
    if not passes(row["q"]) and markers["credible_set"].notna().any():
        sentence += " But the drug as a whole shows no signal, so take this as a hint only."
    links = [findings.drug_link("markers", drug, tissue, each) for each in marker_keys(markers)]
    # The heatmap also leads to another drug's marker, which must not outlast a change of drug.
    is_asked = marker_key(of_run["layer"], of_run["feature"]) == view.text("marker")
    is_asked &= view.text("cell") == drug
    offered = pd.concat([markers, of_run[is_asked]]).drop_duplicates(["layer", "feature"])
    keys = marker_keys(offered)
    key = view.one("marker", list(keys))
    layer, feature = offered[["layer", "feature"]].iloc[list(keys).index(key)]
    if len(offered) > len(markers):
        sentence += f" {feature}, which is drawn, is not among its likeliest markers."
    values = findings.tables.read("marker_values", layer=layer, feature=feature)
    lines = lines.merge(values[["cell_line", "value"]], how="left")
    bars = inclusion_chart(drug, markers, links, kinds, findings.words, row["n"])
    blocks: list[Chart | Listing] = [bars]
    if lines["value"].notna().any():
        blocks.append(marker_chart(findings, drug, layer, feature, lines))
    else:
        sentence += f" The run keeps the values of the clearest markers only, and not of {feature}."
    blocks += [markers_listing(markers, links), listed_lines(findings, drug, lines, layer, feature)]
    pair = explore("pair", drug=drug, layer=layer, feature=feature)
    return Section(
        "markers",
        "Markers",
        sentence,
        [Control("marker", "Marker", keys, [key])],
        blocks,
        {f"Explore {feature} against {drug}": pair},
    )
