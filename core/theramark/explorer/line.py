"""One cell line against the rest of the panel: its responses, extreme features and mutations."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.explorer.context import Context
from theramark.explorer.summaries import (
    feature_link,
    layer_summary,
    layer_values,
    moments,
    with_targets,
)
from theramark.figures.axes import value_texts
from theramark.figures.comparison import paired_dots
from theramark.figures.heatmaps import label_with_targets
from theramark.figures.marks import short
from theramark.figures.style import explore, plain
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.features import SCREEN_WORDS
from theramark.pages.measures import layer_key
from theramark.pages.page import Chart, Listing, Measured, Page, Section, View
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readout import Readout
from theramark.runs.names import chosen_lines
from theramark.tables import Column, Holds, name_columns
from theramark.wording import Caveat, counted, joined, signed

_FEWEST_PEERS = 5
_DRAWN_EACH_END, _LISTED_FEATURES = 10, 100
_UNUSUAL_SDS = 2
_ENDS = "highest in", "lowest in"
_STANDING = {
    "z_panel": Column("number", "Against the panel, SD", "SDs from the mean of the panel's lines"),
    "z_tissue": Column("number", "Against its tissue, SD", "SDs from the mean of its tissue"),
}
_RESPONSES = {
    **name_columns("drug", "targets"),
    "value": Column("number", "Response", holds="response"),
    "median": Column("number", "Panel median", holds="response"),
    "rank": Column("integer", "Rank", "1 is the most sensitive line"),
    "lines": Column("integer", "Of lines"),
    **_STANDING,
}
_BINARY_FEATURES = {
    **name_columns("feature"),
    "percent": Column("number", "Lines that carry it, %"),
}


def line_page(context: Context, view: View) -> Page:
    panel, line = context.panel, view.text("cell_line")
    if not line:
        raise InputError("No cell line is named. Type part of its name in the search box.")
    [line] = chosen_lines([line], panel)
    responses = _responses(panel, line)
    profiled = [name for name in panel.layers if line in layer_summary(panel, name).filled.index]
    sections = [_response_section(context, line, responses)]
    for number, layer in enumerate(profiled, start=1):
        build = _binary_section if layer_summary(panel, layer).binary else _extremes_section
        sections.append(build(panel, line, layer, f"layer-{number}"))
    notes: list[str] = []
    if relatives := _relatives(panel, line):
        notes.append(
            Caveat(
                f"From the same patient as {joined(relatives)}, or a near-copy, so not independent "
                "evidence."
            )
        )
    if groups := [name for name, lines in context.groups.items() if line in lines]:
        notes.append(f"In the saved groups: {joined(groups)}.")
    if lacking := [name for name in panel.layers if name not in profiled]:
        notes.append(f"This line has no data on {joined(lacking)}.")
    return Page(_verdict(panel, line, responses), notes, sections=sections, subject=line)


def _relatives(panel: Panel, line: str) -> list[str]:
    patients = panel.patients
    return patients.index[patients == patients[line]].drop(line).tolist()


def _standing(panel: Panel, line: str, values: pd.DataFrame) -> pd.DataFrame:
    """Where the line stands in each column of `values`, among all lines and those of its tissue."""
    tissues, own = panel.tissues, panel.tissues[line]
    is_told_apart = own != UNKNOWN_TISSUE and tissues.nunique() > 1
    peers = (tissues == own).reindex(values.index).to_numpy() & is_told_apart
    matrix = values.to_numpy(np.float64)
    value = matrix[values.index.get_loc(line)]
    columns = {
        "value": value,
        "median": _medians(matrix),
        "z_panel": _z_scores(value, matrix),
        "z_tissue": _z_scores(value, matrix[peers]),
    }
    return pd.DataFrame(columns, values.columns)


def _medians(matrix: FloatArray) -> FloatArray:
    """Of each column. NumPy's own takes columns with gaps one at a time."""
    ordered, counts = np.sort(matrix, axis=0), np.count_nonzero(~np.isnan(matrix), axis=0)
    middle = np.take_along_axis(ordered, np.array([(counts - 1) // 2, counts // 2]), axis=0)
    return np.asarray(middle.mean(axis=0))


def _z_scores(value: FloatArray, peers: FloatArray) -> FloatArray:
    counts, means, sds = moments(peers.T.copy())
    return (value - means) / np.where((counts >= _FEWEST_PEERS) & (sds > 0), sds, np.nan)


def _responses(panel: Panel, line: str) -> pd.DataFrame:
    """Most sensitive first."""
    matrix = panel.response.to_numpy(np.float64)
    own = matrix[panel.response.index.get_loc(line)]
    table = _standing(panel, line, panel.response)
    table = table.assign(
        **{name: panel.sign * table[name] for name in _STANDING},
        rank=1 + np.count_nonzero(panel.sign * (matrix - own) > 0, axis=0),
        lines=np.count_nonzero(~np.isnan(matrix), axis=0),
    )
    table = with_targets(panel, table[~np.isnan(own)].rename_axis("drug").reset_index())
    return table.sort_values("z_panel", ascending=False, ignore_index=True)


def _verdict(panel: Panel, line: str, responses: pd.DataFrame) -> str:
    tissue = panel.tissues[line]
    name = line if tissue == UNKNOWN_TISSUE else f"{line} ({tissue})"
    compared = responses.dropna(subset="z_panel")
    if compared.empty:
        return f"{name} has no response that can be compared with enough other lines."
    words = panel.measure.words
    ends = {
        words.high.unusually: compared[compared["z_panel"] >= _UNUSUAL_SDS],
        words.low.unusually: compared[compared["z_panel"] <= -_UNUSUAL_SDS][::-1],
    }
    claims = [
        f"{side} {words.to} {joined(drugs['drug'].tolist(), 3)}"
        for side, drugs in ends.items()
        if len(drugs)
    ]
    if claims:
        return f"{name} is {', and '.join(claims)}."
    return f"{name} responds like other lines: no response is {_UNUSUAL_SDS} SDs from the mean."


def _response_section(context: Context, line: str, responses: pd.DataFrame) -> Section:
    panel = context.panel
    links = {f"Related line: {n}": explore("line", cell_line=n) for n in _relatives(panel, line)}
    text = f"Measured for {len(responses):,} of {counted(panel.response.shape[1], 'drug')}."
    drug_pages = [explore("drug", drug=drug) for drug in responses["drug"].tolist()]
    more = panel.measure.words.high.more
    caption = f"Positive is {more} than the other lines."
    title, measured = "All responses", Measured(cell_line=line)
    listing = Listing("responses", title, responses, _RESPONSES, caption, drug_pages, measured)
    if context.curves and len(responses):
        links["Dose–response curves"] = context.curves.link(responses["drug"].iloc[0], line)
    drawn = _ends(responses.assign(link=drug_pages))
    if drawn.empty:
        return Section("drugs", "Responses", text, blocks=[listing], links=links)
    text += (
        f" For the median drug it is {signed(responses['z_panel'].median(), '+.1f')} SD from the "
        f"mean, where positive is {more}. Among many drugs, a few stand out by noise alone."
    )
    targets = panel.targets
    drawn["label"] = [label_with_targets(drug, targets[drug]) for drug in drawn["drug"]]
    caption = (
        f"The drugs for which it stands out most, in each direction: {len(drawn)} of "
        f"{len(responses):,}. Click one to open it."
    )
    lines = panel.response[drawn["drug"]].count()
    chart = _chart("standing", drawn, caption, Readout.of_response(panel), "response", lines)
    chart = replace(chart, measured=measured)
    return Section("drugs", "Responses", text, blocks=[chart, listing], links=links)


def _ends(ranked: pd.DataFrame) -> pd.DataFrame:
    ranked = ranked.dropna(subset="z_panel")
    return ranked.drop(ranked.index[_DRAWN_EACH_END:-_DRAWN_EACH_END])


def _chart(
    name: str, drawn: pd.DataFrame, caption: str, readout: Readout, held: Holds, lines: ArrayLike
) -> Chart:
    noun = "drug" if held == "response" else "feature"
    words = readout.words
    low, high = (words.low.label, words.high.label) if readout.higher_is else ("low", "high")
    if readout.treatment == "knockout":
        low, high = "less dependent", "more dependent"
    axis = f"← {low} · SDs from the mean · {high} →"
    own = value_texts(readout, "This line", drawn["value"])
    usual = value_texts(readout, "Panel median", drawn["median"])
    facts = zip(drawn[noun], own, usual, strict=True)
    hover = [f"<b>{plain(what)}</b><br>{value}<br>{median}" for what, value, median in facts]
    series = {"z_panel": "Against the panel"}
    if drawn["z_tissue"].notna().any():
        series["z_tissue"] = "Against its tissue"
    figure = paired_dots(drawn.assign(hover=hover, id=drawn[noun]), series, axis)
    data = drawn.drop(columns=["label", "link"])
    holds = dict.fromkeys(["value", "median"], held)
    basis = f"Against {n_is(lines)} {NO_TEST}"
    return Chart(name, f"Most unusual {noun}s", caption, figure, data, holds=holds, basis=basis)


def _own_values(panel: Panel, line: str, layer: str) -> "pd.Series[float]":
    values = panel.layers[layer].values
    return pd.Series(values.to_numpy()[values.index.get_loc(line)], values.columns)


def _extremes_section(panel: Panel, line: str, layer: str, name: str) -> Section:
    summary = layer_summary(panel, layer)
    features = summary.features
    usable = (features["sd"] > 0) & (features["lines"] >= _FEWEST_PEERS)
    gap = (_own_values(panel, line, layer) - features["mean"]).abs()
    # Otherwise a trace of a gene that no line expresses would come first.
    large = usable & (gap >= features["sd"][usable].median())
    if not large.any():
        return Section(name, layer, "No feature is far from its mean in this line.")
    chosen = (gap[large] / features["sd"][large]).nlargest(_LISTED_FEATURES).index
    table = _standing(panel, line, layer_values(panel.layers[layer], summary.filled.index, chosen))
    for column in _STANDING:
        table[column] *= panel.layers[layer].sign
    table = table.rename_axis("feature").reset_index()
    links = [feature_link(panel.layers[layer], feature) for feature in chosen.tolist()]
    drawn = table.assign(link=links, label=list(map(short, chosen.tolist())))
    drawn = drawn.head(_DRAWN_EACH_END * 2).sort_values("z_panel", ascending=False)
    words = SCREEN_WORDS.get(panel.layers[layer].kind)
    most, least = (f"most {words.state}", f"least {words.state}") if words else _ENDS
    sides = {most: drawn[drawn["z_panel"] > 0], least: drawn[drawn["z_panel"] < 0][::-1]}
    claims = [f"{k} {joined(v['feature'].head(3).tolist())}" for k, v in sides.items() if len(v)]
    caption = (
        f"Of {counted(len(features), 'feature')}, against {counted(len(summary.filled), 'line')}. "
        "Gaps smaller than the layer's typical SD are left out."
    )
    readout, held = Readout.of_layer(panel.layers[layer]), layer_key(layer)
    columns = {
        "feature": Column("text", "Feature"),
        "value": Column("number", "Value", holds=held),
        "median": Column("number", "Panel median", holds=held),
        **_STANDING,
    }
    sign = f"Positive SDs are more {words.adjective} than the other lines." if words else ""
    blocks: list[Chart | Listing] = [
        _chart(f"{name}-extremes", drawn, caption, readout, held, len(summary.filled)),
        Listing(f"{name}-features", f"Top {len(table)} features", table, columns, sign, links),
    ]
    return Section(name, layer, f"Against the panel, it is {', and '.join(claims)}.", blocks=blocks)


def _binary_section(panel: Panel, line: str, layer: str, name: str) -> Section:
    own = _own_values(panel, line, layer)
    shares = 100 * layer_summary(panel, layer).features["mean"][own == 1]
    rows = shares.sort_values(ascending=False, kind="stable").rename_axis("feature")
    text = f"It carries {len(rows):,} of the {counted(own.count(), 'feature')} called in it."
    links = [feature_link(panel.layers[layer], feature) for feature in rows.index]
    title = "Its mutations" if panel.layers[layer].kind == "mutation" else "Its features"
    listing = Listing(
        f"{name}-features", title, rows.reset_index(name="percent"), _BINARY_FEATURES, links=links
    )
    return Section(name, layer, text, blocks=[listing] if len(rows) else [])
