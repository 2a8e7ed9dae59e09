"""The sections on the chosen drug's model: its markers, and its tree if it is one."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.analyses.predict.findings import Findings, Focus, largest
from theramark.analyses.predict.tables import TOP_MARKERS
from theramark.figures.lines import marker_figure
from theramark.figures.markers import marker_bars, tree_figure
from theramark.figures.marks import short
from theramark.figures.plot import Plot
from theramark.figures.style import explore, link, plain
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.features import SCREEN_WORDS, lines_with, trait, with_sign_note
from theramark.pages.measures import layer_key, marker_holds, of_layer
from theramark.pages.page import Chart, Control, Listing, Measured, Section, View
from theramark.pages.sections import lines_listing
from theramark.readout import Readout
from theramark.tables import Column
from theramark.wording import capitalised, counted, signed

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
    findings, top = focus.findings, model[largest(model, TOP_MARKERS)].reset_index()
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
    text += " A marker need not be a cause."
    title, kind = f"Top markers of {focus.drug}", findings.fact(focus.layer, "kind")
    if kind in (*SCREEN_WORDS, "pathway"):
        name, weight = by_size[["feature", "coefficient"]].iloc[0]
        text = (
            f"{capitalised(lines_with(kind, name))} are {findings.words.end(weight).more}. {text}"
        )
    if not focus.models.loc[focus.drug, "predictable"]:
        title = f"Largest {focus.weight}s of {focus.drug}"
        text = focus.warning(f"these {focus.weight}s")
    caption = (
        f"{_MEANINGS[focus.weight]}, in the model fitted to all lines. "
        "Click a bar to see the cell lines."
    )
    caption = with_sign_note(caption, [kind])
    links_to = [focus.marker_link(focus.drug, name) for name in top["feature"]]
    figure = marker_bars(top.assign(link=links_to), findings.words, capitalised(focus.weight))
    basis = f"{focus.drug}, {n_is(len(lines))} {NO_TEST}"
    blocks: list[Chart | Listing] = [
        Chart("top-markers", title, caption, figure, top, True, basis=basis)
    ]
    if lines["value"].notna().any():
        blocks.append(marker_chart(findings, focus.drug, focus.layer, feature, lines))
    else:
        text += f" The run holds no values of {feature} for these lines: it keeps only top markers."
    control = Control.of("feature", "Feature", features, [feature])
    blocks.append(listed_lines(findings, focus.drug, lines, focus.layer, feature))
    pair = explore("pair", drug=focus.drug, layer=focus.layer, feature=feature)
    links = {f"Explore {feature} against {focus.drug}": pair}
    return Section("markers", "Markers", text, [control], blocks, links)


def _without_markers(focus: Focus, lines: pd.DataFrame) -> Section:
    blocks: list[Chart | Listing] = [listed_lines(focus.findings, focus.drug, lines)]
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
    bars = bars.assign(link=explore("drug", drug=focus.drug))
    figure = marker_bars(bars, focus.findings.words, "Effect in SDs")
    basis = f"{focus.drug}, {n_is(len(lines))} {NO_TEST}"
    blocks.insert(
        0, Chart("tissue-effects", f"Tissues and {focus.drug}", caption, figure, top, basis=basis)
    )
    text = "The model reads no layer. A tissue with few lines has an uncertain mean."
    return Section("markers", "Tissues", text, blocks=blocks)


def marker_chart(
    findings: Findings, drug: str, layer: str, feature: str, lines: pd.DataFrame
) -> Chart:
    kind, transform = findings.fact(layer, "kind"), findings.fact(layer, "transform")
    caption = "One point for each cell line."
    if transform != "none":
        caption += f" Values are shown after {transform}."
    if findings.beyond_tissue:
        caption += " Tissue is not taken out here, so some of the trend may be tissue."
    measure, response = of_layer(findings.measures, layer), findings.response
    figure = marker_figure(lines, feature, measure, response, kind=kind)
    title, data = f"{feature} and {drug}", lines.dropna(subset="value").drop(columns="predicted")
    holds = marker_holds(layer)
    basis = f"{drug}, {n_is(len(data))} {NO_TEST}"
    chart = Chart("marker", title, caption, figure, data, True, holds=holds, basis=basis)
    return replace(chart, measured=Measured(drug), headings={"value": feature})


def listed_lines(
    findings: Findings, drug: str, lines: pd.DataFrame, layer: str = "", feature: str = ""
) -> Listing:
    columns = {
        "cell_line": Column("text", "Cell line"),
        "tissue": Column("text", "Tissue"),
        "observed": Column("number", "Measured", holds="response"),
        "predicted": Column(
            "number", "Predicted", "Held out, and averaged over repeats.", holds="response"
        ),
    }
    if feature:
        columns["value"] = Column("number", feature, holds=layer_key(layer))
    if findings.no_tissues:
        del columns["tissue"]
    listing = lines_listing(drug, lines, columns, findings.response)
    return replace(listing, headings={"value": feature})


_ROOT = "All lines"


def tree_sections(focus: Focus, view: View, lines: pd.DataFrame) -> list[Section]:
    leaves = focus.read("leaves", ["cell_line", "node"], drug=focus.drug)
    if leaves.empty:
        return []
    lines = lines.merge(leaves)
    stored = focus.read(
        "tree_nodes", ["node", "root", "feature", "threshold", "below", "above"], drug=focus.drug
    )
    root = stored.loc[stored["root"], "node"].item()
    tree = _Tree(focus, stored.set_index("node").to_dict("index"), lines)
    nodes = pd.DataFrame(tree.walk(root, _ROOT, ()))
    rules = nodes["rule"].tolist()
    leaf_rules = nodes[nodes["leaf"]].sort_values("sensitivity", ascending=False, kind="stable")
    rule = view.one("node", [*leaf_rules["rule"], *rules])
    members = lines[lines["node"].isin(nodes["leaves"].iloc[rules.index(rule)])]
    response, measure = focus.findings.response, of_layer(focus.findings.measures, focus.layer)
    limits = f" Limits are in {measure.label('values')}." if measure.is_known else ""
    caption = (
        f"The tree fitted to all lines, with each group's {_mean_of(response)} "
        f"({response.direction}).{limits} Squares are its leaves. The groups were chosen to "
        "differ, so new lines will differ less. Click a node to see its cell lines."
    )
    data = nodes[["rule", "leaf", "lines", "mean", "splits_on"]]
    title, figure = f"The tree for {focus.drug}", _figure(focus, nodes)
    basis = f"{focus.drug}, {n_is(len(lines))} {NO_TEST}"
    chart = Chart("tree", title, caption, figure, data, holds={"mean": "response"}, basis=basis)
    listing = replace(
        listed_lines(focus.findings, focus.drug, members),
        name="node-lines",
        title=f"Cell lines: {rule}",
    )
    control = Control.of("node", "Group", rules, [rule])
    groups = {f"{focus.drug}: {rule}": members["cell_line"].tolist()}
    text = _sentence(focus, leaf_rules.iloc[0], nodes.iloc[0])
    return [Section("tree", "Tree", text, [control], [chart, listing], groups=groups)]


def _sentence(focus: Focus, best: "pd.Series[Any]", root: "pd.Series[Any]") -> str:
    if not focus.models.loc[focus.drug, "predictable"]:
        return focus.warning("these splits")
    response = focus.findings.response
    return (
        f"The {response.words.high.most} lines have {best['rule']}: "
        f"{counted(best['lines'], 'line')} with a {_mean_of(response)} of "
        f"{response.text(best['mean'])}, against "
        f"{response.text(root['mean'])} in all."
    )


def _mean_of(response: Readout) -> str:
    return f"{'geometric mean' if response.is_unlogged else 'mean'} {response.subject}"


def _figure(focus: Focus, nodes: pd.DataFrame) -> Plot:
    summaries = [
        f"{counted(count, 'line')}, mean {plain(focus.findings.response.text(mean))}"
        for count, mean in zip(nodes["lines"], nodes["mean"], strict=True)
    ]
    position = {rule: number for number, rule in enumerate(nodes["rule"])}
    place = {"drug": focus.drug, "layer": focus.layer, "tissue": focus.tissue}
    return tree_figure(
        nodes.assign(
            parent=[position.get(rule, -1) for rule in nodes["parent"]],
            summary=summaries,
            hover=[
                f"<b>{'<br>'.join(map(plain, path or [_ROOT]))}</b><br>{summary}"
                for path, summary in zip(nodes["path"], summaries, strict=True)
            ],
            link=[link("tree", **place, node=rule) for rule in nodes["rule"]],
        ),
        focus.findings.words,
    )


class _Tree:
    def __init__(self, focus: Focus, nodes: dict[Any, dict[Any, Any]], lines: pd.DataFrame) -> None:
        self._nodes, self._lines = nodes, lines
        self._sign = focus.findings.response.sign
        self._binary = focus.findings.fact(focus.layer, "scale") == "binary"
        self._kind = focus.findings.fact(focus.layer, "kind")
        self._feature_sign = of_layer(focus.findings.measures, focus.layer).sign
        mutation = self._kind == "mutation"
        self._states = ("not mutated", "mutated") if mutation else ("absent", "present")

    def walk(self, node: int, label: str, path: tuple[str, ...]) -> Iterator[dict[str, Any]]:
        """The node and those under it, the more sensitive side of each split first."""
        split, own = self._nodes[node], self._group(node)
        leaf = pd.isna(split["feature"])
        parent = (" and ".join(path[:-1]) or _ROOT) if path else ""
        rule = " and ".join(path) or _ROOT
        yield {
            "rule": rule,
            "path": path,
            "parent": parent,
            "condition": label,
            "leaf": leaf,
            "splits_on": split["feature"],
            **own,
        }
        if leaf:
            return
        limit = signed(split["threshold"], ".4g")
        states = self._states if self._binary else (f"≤ {limit}", f"> {limit}")
        children, amounts = (int(split["below"]), int(split["above"])), ("less", "more")
        sides = zip(children, states, amounts[:: self._feature_sign], strict=True)
        for child, *side in sorted(sides, key=lambda side: -self._group(side[0])["sensitivity"]):
            label, condition = self._condition(split["feature"], *side)
            yield from self.walk(child, label, (*path, condition))

    def _condition(self, feature: str, state: str, amount: str) -> tuple[str, str]:
        """One side of a split, as the figure labels it and as a rule words it."""
        name = f"<b>{short(feature, 16)}</b>"
        if words := SCREEN_WORDS.get(self._kind):
            rule = f"{amount} {trait(self._kind, feature)} ({state})"
            return f"{name} {plain(state)}<br>{amount} {words.adjective}", rule
        return f"{name} {plain(state)}", f"{feature} {state}"

    def _leaves(self, node: int) -> list[int]:
        split = self._nodes[node]
        if pd.isna(split["feature"]):
            return [node]
        return self._leaves(int(split["below"])) + self._leaves(int(split["above"]))

    def _group(self, node: int) -> dict[str, Any]:
        leaves, observed = self._leaves(node), self._lines["observed"]
        inside = observed[self._lines["node"].isin(leaves)]
        # A formula can have a branch that no line takes.
        sensitivity = np.nan_to_num(self._sign * (inside.mean() - observed.mean()))
        return {
            "leaves": leaves,
            "lines": inside.size,
            "mean": inside.mean(),
            "sensitivity": sensitivity,
        }
