"""The section on a model that is a single tree."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from theramark.analyses.predict.page.findings import Focus
from theramark.analyses.predict.page.markers import listed_lines
from theramark.figures.markers import tree_figure
from theramark.figures.marks import short
from theramark.figures.style import link, plain
from theramark.pages.measures import of_layer
from theramark.pages.page import Chart, Control, Section, View
from theramark.readout import Readout
from theramark.wording import counted, signed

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
    data = nodes[["rule", "leaf", "lines", "mean"]]
    title, figure = f"The tree for {focus.drug}", _figure(focus, nodes)
    chart = Chart("tree", title, caption, figure, data, holds={"mean": "response"})
    listing = replace(listed_lines(focus, members), name="node-lines", title=f"Cell lines: {rule}")
    control = Control.of("node", "Group", rules, [rule])
    groups = {f"{focus.drug}: {rule}": members["cell_line"].tolist()}
    text = _sentence(focus, leaf_rules.iloc[0], nodes.iloc[0])
    return [Section("tree", "Tree", text, [control], [chart, listing], groups=groups)]


def _sentence(focus: Focus, best: "pd.Series[Any]", root: "pd.Series[Any]") -> str:
    if not focus.models.loc[focus.drug, "predictable"]:
        return focus.warning("these splits")
    response = focus.findings.response
    return (
        f"The most sensitive lines have {best['rule']}: {counted(best['lines'], 'line')} with a "
        f"{_mean_of(response)} of {response.text(best['mean'])}, against "
        f"{response.text(root['mean'])} in all."
    )


def _mean_of(response: Readout) -> str:
    return f"{'geometric mean' if response.is_unlogged else 'mean'} {response.subject}"


def _figure(focus: Focus, nodes: pd.DataFrame) -> go.Figure:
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
        )
    )


class _Tree:
    def __init__(self, focus: Focus, nodes: dict[Any, dict[Any, Any]], lines: pd.DataFrame) -> None:
        self._nodes, self._lines = nodes, lines
        self._sign = focus.findings.response.sign
        self._binary = focus.fact("scale") == "binary"
        mutation = focus.fact("kind") == "mutation"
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
            **own,
        }
        if leaf:
            return
        limit = signed(split["threshold"], ".4g")
        states = self._states if self._binary else (f"≤ {limit}", f"> {limit}")
        sides = zip((int(split["below"]), int(split["above"])), states, strict=True)
        for child, state in sorted(sides, key=lambda side: -self._group(side[0])["sensitivity"]):
            label = f"<b>{short(split['feature'], 16)}</b> {plain(state)}"
            yield from self.walk(child, label, (*path, f"{split['feature']} {state}"))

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
