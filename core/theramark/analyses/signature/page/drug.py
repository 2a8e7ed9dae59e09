"""The sections on the chosen drug and layer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from theramark.analyses.signature import tables as named
from theramark.analyses.signature.choosing import stability
from theramark.analyses.signature.final import LEAST_CORRELATION
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.figures.markers import marker_bars
from theramark.figures.signature import accuracy_figure, selection_figure
from theramark.figures.style import explore, link
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import p_text
from theramark.pages.measures import layer_key, of_layer, stored_measures, stored_response
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import (
    PERFECT_PREDICTIONS,
    explore_drug,
    mean_over_repeats,
    prediction_chart,
)
from theramark.pages.verdicts import TISSUE_HIGHER
from theramark.tables import Column, Tables
from theramark.wording import counted, interval, percent, signed

_MOST_BARS = 20
_LISTED = ["feature", "coefficient", "slope", "centre", "selected", "selected_or_stand_in"]

Row = Mapping[Any, Any]


def drug_sections(
    parameters: SignatureParameters, tables: Tables, view: View, chosen: Row
) -> list[Section]:
    accuracy = tables.read("accuracy", drug=chosen["drug"], layer=chosen["layer"])
    blocks = [_curve(parameters, chosen, accuracy), _predictions(tables, chosen)]
    links = explore_drug(chosen["drug"])
    title = f"{chosen['drug']} from {chosen['layer']}"
    sections = [Section("accuracy", title, _sentence(chosen), blocks=blocks, links=links)]
    if chosen["verdict"] != named.NONE:
        curve = accuracy[accuracy["predictor"] == named.FIXED_SIZE].set_index("markers")["r2"]
        sections.append(_markers_section(tables, view, chosen, curve))
    return sections


def _sentence(chosen: Row) -> str:
    ends = interval(chosen["r2_low"], chosen["r2_high"])
    score = f"R² {signed(chosen['r2'])} ({ends}) over {chosen['n']:,} held-out cell lines"
    if chosen["verdict"] != named.NONE:
        markers = counted(int(chosen["markers"]), "marker")
        text = (
            f"A signature of {markers} explains {percent(chosen['r2'])} of the variance: {score}."
        )
        if chosen["r2_low"] <= 0:
            text += " The interval includes zero, so its accuracy on new lines is uncertain."
    elif chosen["r2"] <= 0:
        text = f"No signature is given, as a few markers predict no better than the mean: {score}."
    else:
        text = (
            f"No signature is given, as no marker stands out from chance (q\xa0=\xa0"
            f"{p_text(chosen['q_value'])}). The best attempt reaches {score}."
        )
    full = MODELS[chosen["full_model"]].phrase
    text += f" With all features, {full} reaches {signed(chosen['full_r2'])}"
    tissue = chosen["tissue_r2"]
    text += "." if pd.isna(tissue) else f"; tissue alone reaches {signed(tissue)}."
    if chosen["verdict"] == named.MAYBE_TISSUE:
        text += " No marker was shown to hold within tissues, so they may only tell tissues apart."
    if chosen["verdict"] == TISSUE_HIGHER:
        text += " So a marker holds within tissues, but tissue alone scores higher."
    return text


def _curve(parameters: SignatureParameters, chosen: Row, accuracy: pd.DataFrame) -> Chart:
    fixed = accuracy["predictor"] == named.FIXED_SIZE
    curve = accuracy[fixed]
    caption = (
        "Markers were selected anew in every training set. The band is a 95% interval, and 0 is "
        "no better than the mean. The highest points look a little better than they are."
    )
    if chosen["verdict"] != named.NONE:
        place = {name: chosen[name] for name in named.KEY}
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
    return Chart("accuracy", "Accuracy by number of markers", caption, figure, accuracy, True)


def _predictions(tables: Tables, chosen: Row) -> Chart:
    rows = tables.read("predictions", drug=chosen["drug"], layer=chosen["layer"])
    lines = tables.read("lines").merge(mean_over_repeats(rows))
    caption = (
        "One point for each cell line, predicted by signatures made without it and averaged over "
        f"repeats. {PERFECT_PREDICTIONS} Click a point to see the line."
    )
    title, response = "Predicted and measured", stored_response(tables)
    return prediction_chart("predictions", title, caption, lines, response, linked=True)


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
    text = "Fitted to all lines. Markers are associations, not proof of a cause."
    if size != best:
        text = f"This is not the chosen size; its R² is {signed(curve[size])}. {text}"
    if unsteady := int((markers["selected_or_stand_in"] < 0.5).sum()):
        text += (
            f" {unsteady} of them came up in fewer than half of the {sets:,} training sets, even "
            "counting stand-ins: other cell lines would probably give others."
        )
    options = {str(n): f"{n} (chosen)" if n == best else str(n) for n in curve.index}
    control = Control("markers", "Markers", options, [str(size)])
    charts = [_weights(chosen, markers), _selection(chosen, selection, markers, sets)]
    for chart in charts:
        chart.figure.update_layout(height=180 + 14 * min(max(size, len(selection)), _MOST_BARS))
    blocks: list[Chart | Listing] = [*charts, _recipe(tables, chosen, markers, stand_ins)]
    return Section("markers", "The signature", text, [control], blocks)


def _pairs(chosen: Row, features: "pd.Series[str]") -> list[str]:
    return [
        explore("pair", drug=chosen["drug"], layer=chosen["layer"], feature=x) for x in features
    ]


def _weights(chosen: Row, markers: pd.DataFrame) -> Chart:
    first = markers.head(_MOST_BARS)[["feature", "coefficient"]]
    caption = "SDs of response per SD of the marker, in the order of selection."
    if len(first) < len(markers):
        caption += f" The first {len(first)} are drawn."
    figure = marker_bars(first.assign(link=_pairs(chosen, first["feature"])))
    return Chart(
        "weights", "Weights", f"{caption} Click a bar to see the cell lines.", figure, first, True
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
    return Chart("selection", "How often each is selected", caption, figure, rows, half_width=True)


def _recipe(tables: Tables, chosen: Row, markers: pd.DataFrame, stand_ins: pd.DataFrame) -> Listing:
    pairs = zip(stand_ins["stand_in"], stand_ins["correlation"], strict=True)
    worded = stand_ins.assign(text=[f"{name} ({signed(r)})" for name, r in pairs])
    joined = {feature: ", ".join(part["text"]) for feature, part in worded.groupby("feature")}
    rows = markers[_LISTED].assign(stand_ins=[joined.get(name, "") for name in markers["feature"]])
    rows["intercept"] = markers["intercept"]
    columns = named.TABLES["signatures"].only(*_LISTED)
    columns["stand_ins"] = Column(
        "text", "Stand-ins", f"Correlated at {LEAST_CORRELATION} or more."
    )
    columns["intercept"] = named.TABLES["signatures"].columns["intercept"]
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
