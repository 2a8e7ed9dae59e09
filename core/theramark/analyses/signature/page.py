"""The result page of a `signature` run."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.signature import tables as named
from theramark.analyses.signature.choosing import stability
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import KEY, TABLES
from theramark.analyses.signature.text import Row, drug_sentence, notes, verdict
from theramark.evaluation.tables import SKIPPED
from theramark.figures.markers import accuracy_figure, marker_bars, selection_figure
from theramark.figures.style import explore, link
from theramark.methods.models.catalogue import MODELS
from theramark.methods.signatures import LEAST_CORRELATION
from theramark.pages.basis import JACKKNIFE, NO_TEST, n_is
from theramark.pages.features import with_sign_note
from theramark.pages.measures import layer_key, of_layer, stored_measures, stored_response
from theramark.pages.page import Chart, Control, Listing, Measured, Page, Section, View
from theramark.pages.sections import (
    NOT_MODELLED,
    PERFECT_PREDICTIONS,
    explore_drug,
    left_out_sections,
    mean_over_repeats,
    picker,
    prediction_chart,
)
from theramark.tables import Column, Tables
from theramark.wording import signed

_MOST_BARS = 20
_LISTED = ["feature", "coefficient", "slope", "centre", "selected", "selected_or_stand_in"]
_Q_VALUES = ["q_value", "q_beyond_tissue", "q_corrected"]


def signature_page(parameters: SignatureParameters, tables: Tables, view: View) -> Page:
    summary = _best_first(tables.read("summary"))
    skipped = tables.read("skipped", columns=[*KEY, "reason"])
    left_out = left_out_sections(Listing.of("skipped", SKIPPED, skipped, title=NOT_MODELLED))
    if summary.empty:
        return Page("no drug could be modelled", sections=left_out)
    of_drug = summary[summary["drug"] == view.one("drug", summary["drug"].tolist())]
    layer = view.one("layer", of_drug["layer"].tolist())
    chosen = of_drug[of_drug["layer"] == layer].to_dict("records")[0]
    drug = chosen["drug"]
    controls = picker("drug", summary["drug"], drug) + picker("layer", of_drug["layer"], layer)
    accuracy = tables.read("accuracy", drug=drug, layer=layer)
    blocks = [_curve(parameters, chosen, accuracy), _predictions(tables, chosen)]
    title, text = f"{drug} from {layer}", drug_sentence(chosen)
    sections = [Section("accuracy", title, text, blocks=blocks, links=explore_drug(drug))]
    if chosen["verdict"] != named.NONE:
        curve = accuracy[accuracy["predictor"] == named.FIXED_SIZE].set_index("markers")["r2"]
        sections.append(_markers_section(tables, view, chosen, curve))
    if len(summary) > 1:
        sections.append(_all_drugs(summary))
    return Page(verdict(summary), notes(summary, tables), controls, [*sections, *left_out])


def _best_first(summary: pd.DataFrame) -> pd.DataFrame:
    keys = summary[KEY].assign(
        none=summary["verdict"] == named.NONE,
        doubtful=summary["verdict"] != named.BEYOND_TISSUE,
        score=-summary["r2"].round(9),
    )
    return summary.loc[keys.sort_values(["none", "doubtful", "score", *KEY]).index]


def _all_drugs(summary: pd.DataFrame) -> Section:
    rows = summary[[*KEY, "verdict", "markers", "r2", "full_r2", "tissue_r2", *_Q_VALUES]]
    rows = rows.dropna(axis="columns", how="all")
    links = [link("accuracy", drug=d, layer=layer, markers="") for d, layer in rows[KEY].to_numpy()]
    caption = "Click a heading to sort, or a drug to see its markers."
    listing = Listing.of(
        "summary", TABLES["summary"], rows, title="Every drug", caption=caption, links=links
    )
    return Section("drugs", "All drugs", blocks=[listing])


def _basis(chosen: Row, test: str) -> str:
    return f"{chosen['drug']}, {n_is(chosen['n'])} {test}"


def _curve(parameters: SignatureParameters, chosen: Row, accuracy: pd.DataFrame) -> Chart:
    curve = accuracy[accuracy["predictor"] == named.FIXED_SIZE]
    caption = (
        "Markers were selected anew in every training set. The band is a 95% interval, and 0 is "
        "no better than the mean. The highest points look a little better than they are."
    )
    if chosen["verdict"] != named.NONE:
        place = {name: chosen[name] for name in KEY}
        links = [link("markers", **place, markers=str(size)) for size in curve["markers"]]
        curve = curve.assign(link=links)
        caption += (
            f" The ring marks the first size with {parameters.near_best:.0%} of the best. "
            "Click a point to see its markers."
        )
    levels = {
        f"All features ({MODELS[chosen['full_model']].title})": chosen["full_r2"],
        "Tissue alone": chosen["tissue_r2"],
    }
    figure = accuracy_figure(curve, levels, chosen["markers"])
    basis = _basis(chosen, JACKKNIFE)
    return Chart(
        "accuracy", "Accuracy by number of markers", caption, figure, accuracy, True, basis=basis
    )


def _predictions(tables: Tables, chosen: Row) -> Chart:
    rows = tables.read("predictions", drug=chosen["drug"], layer=chosen["layer"])
    lines = tables.read("lines").merge(mean_over_repeats(rows))
    caption = (
        "One point for each cell line, predicted by signatures made without it and averaged over "
        f"repeats. {PERFECT_PREDICTIONS} Click a point to see the line."
    )
    title, response = "Predicted and measured", stored_response(tables)
    measured = Measured(chosen["drug"])
    return prediction_chart("predictions", title, caption, lines, response, measured, linked=True)


def _markers_section(tables: Tables, view: View, chosen: Row, curve: "pd.Series[float]") -> Section:
    best = int(chosen["markers"])
    size = int(view.one("markers", [str(best), *map(str, curve.index)]))
    terms, picks, stand_ins = (
        tables.read(table, drug=chosen["drug"], layer=chosen["layer"])
        for table in ("candidates", "picks", "neighbours")
    )
    picks = picks[picks["markers"] == size]
    selection, markers = stability(terms[terms["markers"] == size], picks, stand_ins)
    sets = picks["training_set"].nunique()
    text = "Fitted to all lines. A marker need not be a cause."
    if size != best:
        text = f"This is not the chosen size; its R² is {signed(curve[size])}. {text}"
    if unsteady := int((markers["selected_or_stand_in"] < 0.5).sum()):
        text += (
            f" {unsteady} of them came up in fewer than half of the {sets:,} training sets, even "
            "counting stand-ins: other cell lines would probably give others."
        )
    options = {str(n): f"{n} (chosen)" if n == best else str(n) for n in curve.index}
    control = Control("markers", "Markers", options, [str(size)])
    charts = [_weights(tables, chosen, markers), _selection(chosen, selection, markers, sets)]
    for chart in charts:
        chart.plot.update_layout(height=180 + 14 * min(max(size, len(selection)), _MOST_BARS))
    blocks: list[Chart | Listing] = [*charts, _recipe(tables, chosen, markers, stand_ins)]
    return Section("markers", "The signature", text, [control], blocks)


def _pairs(chosen: Row, features: "pd.Series[str]") -> list[str]:
    return [
        explore("pair", drug=chosen["drug"], layer=chosen["layer"], feature=x) for x in features
    ]


def _weights(tables: Tables, chosen: Row, markers: pd.DataFrame) -> Chart:
    first = markers.head(_MOST_BARS)[["feature", "coefficient"]]
    caption = "SDs of response per SD of the marker, in the order of selection."
    if len(first) < len(markers):
        caption += f" The first {len(first)} are drawn."
    caption = with_sign_note(caption, tables.read("layers", layer=chosen["layer"])["kind"])
    bars = first.assign(link=_pairs(chosen, first["feature"]))
    figure = marker_bars(bars, stored_response(tables).words)
    return Chart(
        "weights",
        "Weights",
        f"{caption} Click a bar to see the cell lines.",
        figure,
        first,
        True,
        basis=_basis(chosen, NO_TEST),
    )


def _selection(chosen: Row, selection: pd.DataFrame, markers: pd.DataFrame, sets: int) -> Chart:
    rows = selection[["feature", "selected"]]
    rows = rows.assign(in_signature=rows["feature"].isin(markers["feature"]))
    top = rows.head(_MOST_BARS)
    caption = (
        f"The features that {sets:,} training sets selected most. Those sets share most of their "
        "lines, so a new panel would agree less. Click a bar to see the cell lines."
    )
    figure = selection_figure(top.assign(link=_pairs(chosen, top["feature"])))
    basis = _basis(chosen, NO_TEST)
    return Chart(
        "selection",
        "How often each is selected",
        caption,
        figure,
        rows,
        half_width=True,
        basis=basis,
    )


def _recipe(tables: Tables, chosen: Row, markers: pd.DataFrame, stand_ins: pd.DataFrame) -> Listing:
    pairs = zip(stand_ins["stand_in"], stand_ins["correlation"], strict=True)
    worded = stand_ins.assign(text=[f"{name} ({signed(r)})" for name, r in pairs])
    joined = {feature: ", ".join(part["text"]) for feature, part in worded.groupby("feature")}
    rows = markers[_LISTED].assign(stand_ins=[joined.get(name, "") for name in markers["feature"]])
    rows["intercept"] = markers["intercept"]
    columns = TABLES["signatures"].only(*_LISTED)
    columns["stand_ins"] = Column(
        "text", "Stand-ins", f"Correlated at {LEAST_CORRELATION} or more."
    )
    columns["intercept"] = TABLES["signatures"].columns["intercept"]
    first = markers.iloc[0]
    units = "as in the layer" if first["transform"] == "none" else f"after {first['transform']}"
    measures = stored_measures(tables)
    if (measure := of_layer(measures, chosen["layer"])).is_known:
        units = f"as {measure.label('values')}"
    columns["centre"] = replace(columns["centre"], holds=layer_key(chosen["layer"]))
    caption = (
        f"To predict a line's {measures['response'].label()}, start from "
        f"{signed(first['intercept'], '.6g')} and add slope × (value − centre) for each marker, "
        f"with values {units}. Leave out a marker that is missing. A stand-in needs its own slope."
    )
    links = _pairs(chosen, rows["feature"])
    return Listing("signature", f"Markers of {chosen['drug']}", rows, columns, caption, links)
