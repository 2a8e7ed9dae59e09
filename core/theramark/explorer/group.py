"""A saved group of cell lines against the other lines, for every drug."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from theramark.errors import InputError
from theramark.explorer.associations import testable
from theramark.explorer.context import Context, Origin
from theramark.explorer.summaries import with_targets
from theramark.explorer.tracing import is_annotated, origin_of
from theramark.figures.association import volcano_figure
from theramark.figures.lines import pair_figure
from theramark.figures.marks import short
from theramark.figures.style import explore
from theramark.methods.association.scan import (
    GENERAL,
    RAW,
    TISSUE,
    column,
    compare_groups,
    counted_responses,
)
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text, passes
from theramark.pages.associations import REASON
from theramark.pages.basis import BENJAMINI, NO_TEST, n_is, pair_tests
from theramark.pages.page import Chart, Control, Listing, Measured, Page, Section, View
from theramark.pages.sections import drug_links, left_out_sections, line_links
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.response_words import ResponseWords
from theramark.tables import Column, name_columns
from theramark.wording import Caveat, counted, interval, joined, listed, quoted, signed

_ADJUSTMENTS = {TISSUE: "beyond tissue", RAW: "raw", GENERAL: "beyond general sensitivity"}
_CIRCULAR = (
    "Lines picked for their response differ in it, and in every drug that follows it, so the "
    "differences below only describe the group."
)
_IF_CHOSEN_OTHERWISE = "If you chose them by other data, save them again from that data's plot."
_MEMBERS = name_columns("cell_line", "tissue")
_DRUG_COLUMNS = {
    **name_columns("drug", "targets"),
    "in_group": Column("integer", "In group"),
    "n": Column("integer", "n", "Lines with a response, on both sides"),
}
_TISSUES = {
    "tissue": Column("text", "Tissue"),
    "in_group": Column("integer", "In the group"),
    "others": Column("integer", "Other lines"),
}


class _Sides(NamedTuple):
    """A group's lines, and the lines that they are compared with."""

    name: str
    members: list[str]
    others: list[str]


def group_page(context: Context, view: View) -> Page:
    panel, name = context.panel, _chosen_group(context, view)
    members = panel.response.index.intersection(list(context.groups[name])).tolist()
    controls = [Control.of("group", "Group", context.groups, [name])]
    origin = origin_of(context, name)
    others = _lines_to_compare(panel, origin).difference(members).tolist()
    tests = compare_groups(panel, members, others)
    possible = [beyond for beyond in _ADJUSTMENTS if testable(tests, beyond)]
    if RAW not in possible:
        verdict = (
            f"{name} has {len(members):,} of {counted(len(members) + len(others), 'cell line')}, "
            "which leaves too few on one side to test."
        )
        sections = [_members_section(panel, members), *_left_out(tests, RAW)]
        advice = "A group needs several lines in and out of it."
        return Page(verdict, [advice], controls, sections, subject=name)

    sides = _Sides(name, members, others)
    if origin.drugs:
        sections = [_untested_section(panel, sides, tests, view), _members_section(panel, members)]
        recorded = name in context.origins
        notes = [_CIRCULAR if recorded else f"{_CIRCULAR} {_IF_CHOSEN_OTHERWISE}"]
        verdict = (
            f"{name} {'was chosen' if recorded else 'looks chosen'} by {origin.responses}, so "
            "testing its responses would be circular."
        )
        return Page(verdict, notes, controls, sections, subject=name)
    options = {b or "raw": _ADJUSTMENTS[b].capitalize() for b in possible}
    chosen = view.one("beyond", list(options))
    beyond = RAW if chosen == "raw" else chosen
    if len(options) > 1:
        controls.append(Control("beyond", "Test", options, [chosen]))
    tests = tests.sort_values([column("p_value", beyond), "drug"], ignore_index=True)
    notes = _tissue_notes(tests, possible)
    known = name in context.origins or is_annotated(panel, panel.response.index.isin(members))
    if not known and origin == Origin() and len(_passed(tests, beyond)):
        notes.append(
            Caveat("This holds only if the lines were chosen without a look at their responses.")
        )
    if unknown := len(panel.response) - len(members) - len(others):
        notes.append(
            f"Left out of the comparison: {counted(unknown, 'line')} with no value of "
            f"{origin.feature or origin.layer}, by which the group was chosen."
        )
    sections = [
        _drugs_section(panel, sides, tests, beyond, view),
        _members_section(panel, members),
        *_left_out(tests, beyond),
    ]
    verdict = _verdict(name, tests, beyond, possible, context.panel.measure.words)
    return Page(verdict, notes, controls, sections, subject=name)


def _lines_to_compare(panel: Panel, origin: Origin) -> "pd.Index[str]":
    """A line that was not profiled is not known to be outside a group chosen by that profile."""
    lines = panel.response.index
    if origin.drugs or origin.layer is None or origin.layer not in panel.layers:
        return lines
    values = panel.layers[origin.layer].values
    if origin.feature in values:
        return lines.intersection(values[origin.feature].dropna().index)
    return panel.lines_in(origin.layer)


def _chosen_group(context: Context, view: View) -> str:
    name = view.text("group")
    if name in context.groups:
        return name
    cause = f"The panel has no group {quoted(name)}." if name else "No group is named."
    saved = f" Open one of {listed(context.groups)}." if context.groups else ""
    how = "Save a cluster or a mutation as a group in the overview."
    if not context.may_run:
        how = "The panel's owner and editors can save groups."
    raise InputError(f"{cause}{saved} {how}")


def _passed(tests: pd.DataFrame, beyond: str) -> pd.DataFrame:
    return tests[passes(tests[column("q_value", beyond)])]


def _verdict(
    name: str, tests: pd.DataFrame, beyond: str, possible: Sequence[str], words: ResponseWords
) -> str:
    passed = _passed(tests, beyond)
    sensitive = passed[column("difference", beyond)] > 0
    sides = {words.high: passed[sensitive], words.low: passed[~sensitive]}
    claims = [
        f"{end.more} {words.to} {joined(own['drug'].tolist(), 3)}"
        for end, own in sides.items()
        if len(own)
    ]
    setting = f", {_ADJUSTMENTS[beyond]}" if beyond else ""
    if not beyond and TISSUE in possible:
        setting = ", before allowing for tissue"
    if claims:
        return f"Against the other lines{setting}, {name} is {', and '.join(claims)}."
    tested = counted(tests[column("p_value", beyond)].count(), "drug")
    return f"The group {name} was not shown to differ from the rest{setting} ({tested} tested)."


def _tissue_notes(tests: pd.DataFrame, possible: Sequence[str]) -> list[str]:
    if TISSUE in possible:
        raw, adjusted = len(_passed(tests, RAW)), len(_passed(tests, TISSUE))
        return [f"Drugs at q ≤ {FALSE_DISCOVERY_RATE}: {raw:,} raw, {adjusted:,} beyond tissue."]
    if column("p_value", TISSUE) in tests:
        return [
            Caveat(
                "Too few of its lines share a tissue with other lines to tell group from tissue."
            )
        ]
    return []


def _drugs_section(
    panel: Panel, sides: _Sides, tests: pd.DataFrame, beyond: str, view: View
) -> Section:
    tested = tests.dropna(subset=column("p_value", beyond))
    drugs = tests["drug"][tests["p_value"].notna() | tests.index.isin(tested.index)].tolist()
    drug = view.one("drug", drugs)
    words = panel.measure.words
    text = (
        "Welch's test of the group against the other lines, with one line per patient. A "
        f"difference is in {_units(panel)}, and positive where the group is {words.high.more}. "
        f"q is Benjamini–Hochberg over {counted(len(tested), 'drug')}."
    )
    row = tests[tests["drug"] == drug].iloc[0]
    test = f"{pair_tests(['welch'], f', {_ADJUSTMENTS[beyond]}')} {BENJAMINI}"
    boxes = _boxes(panel, sides, drug, _estimate(row, beyond), test)
    blocks = (_volcano(tested, beyond, words, test), boxes, _tests_listing(panel, tests, beyond))
    return _section_on_drug("Against all drugs", text, drugs, drug, blocks)


def _section_on_drug(
    title: str, text: str, drugs: Sequence[str], drug: str, blocks: Sequence[Chart | Listing]
) -> Section:
    control = Control.of("drug", "Drug", sorted(drugs), [drug])
    links = {f"Markers of {drug}": explore("drug", drug=drug)}
    return Section("drugs", title, text, [control], blocks, links)


def _units(panel: Panel) -> str:
    return panel.measure.label() if panel.measure.is_known else "the response's units"


def _volcano(tested: pd.DataFrame, beyond: str, words: ResponseWords, test: str) -> Chart:
    statistics = ("effect", "difference", "p_value", "q_value")
    data = tested[["drug", *(column(statistic, beyond) for statistic in statistics)]]
    rows = data.set_axis(["label", "effect", "difference", "p", "q"], axis="columns")
    rows = rows.assign(
        p=rows["p"].clip(lower=1e-300),
        found=passes(rows["q"]),
        detail=[f"Difference {signed(value, '.3g')}" for value in rows["difference"]],
    )
    links = drug_links("drugs", rows["label"].tolist())
    figure = volcano_figure(rows, links, "Correlation with being in the group", words)
    title, caption = f"Every drug, {_ADJUSTMENTS[beyond]}", "Click a drug to see its cell lines."
    holds = {column("difference", beyond): "difference"}
    basis = f"{n_is(tested[column('n', beyond)], each='drug')} {test}"
    return Chart("volcano", title, caption, figure, data, half_width=True, holds=holds, basis=basis)


def _untested_section(panel: Panel, sides: _Sides, tests: pd.DataFrame, view: View) -> Section:
    """The differences alone, with nothing that could be read as a test."""
    columns = {**_DRUG_COLUMNS, "difference": Column("number", "Difference", holds="difference")}
    rows = with_targets(panel, tests.dropna(subset="difference"))
    rows = rows.sort_values("effect", key=abs, ascending=False, kind="stable")[list(columns)]
    drugs = rows["drug"].tolist()
    drug = view.one("drug", drugs)
    links = drug_links("drugs", drugs)
    text = (
        f"A difference is the group's mean against the other lines', in {_units(panel)}, and "
        f"positive where the group is {panel.measure.words.high.more}."
    )
    boxes = _boxes(panel, sides, drug)
    listing = Listing("differences", "Differences, untested", rows, columns, links=links)
    return _section_on_drug("Responses", text, drugs, drug, [boxes, listing])


def _estimate(test: "pd.Series[float]", beyond: str) -> str:
    if pd.isna(q := test[column("q_value", beyond)]):
        return f"No test {_ADJUSTMENTS[beyond]}. {test[column('left_out', beyond)]}. "
    statistics = ("difference", "difference_low", "difference_high")
    difference, low, high = (test[column(statistic, beyond)] for statistic in statistics)
    size = f"{signed(difference, '.2g')} ({interval(low, high, '.2g')})"
    return f"Difference, {_ADJUSTMENTS[beyond]}: {size}, q = {p_text(q)}. "


def _boxes(
    panel: Panel, sides: _Sides, drug: str, estimate: str = "", test: str = NO_TEST
) -> Chart:
    observed = counted_responses(panel, [drug], pd.Index([*sides.members, *sides.others]))[drug]
    lines = pd.DataFrame({"tissue": panel.tissues, "observed": observed}).dropna().reset_index()
    inside = lines["cell_line"].isin(sides.members)
    drawn = lines.assign(value=inside.astype(float), link=line_links(lines["cell_line"]))
    caption = f"{estimate}Boxes show the median and quartiles. Click a cell line to open it."
    figure = pair_figure(drawn, "In the group", Readout(), Readout.of_response(panel), kind="other")
    ticks = [f"Other lines ({(~inside).sum():,})", f"{short(sides.name)} ({inside.sum():,})"]
    figure.update_axis("xaxis", ticktext=ticks, title=None)
    data = lines.assign(in_group=inside)
    title, holds = f"Response to {drug}", {"observed": "response"}
    basis = f"{drug}, {n_is(len(lines))} {test}"
    chart = Chart("boxes", title, caption, figure, data, True, holds=holds, basis=basis)
    return replace(chart, measured=Measured(drug))


def _tests_listing(panel: Panel, tests: pd.DataFrame, beyond: str) -> Listing:
    columns = dict(_DRUG_COLUMNS)
    for statistic, title in {"difference": "Difference", "p_value": "p", "q_value": "q"}.items():
        columns[column(statistic, beyond)] = _statistic(statistic, title)
    other = RAW if beyond else TISSUE
    for statistic, title in {"difference": "Difference", "q_value": "q"}.items():
        if (name := column(statistic, other)) in tests:
            columns[name] = _statistic(statistic, f"{title}, {_ADJUSTMENTS[other]}")
    rows = with_targets(panel, tests)
    links = drug_links("drugs", rows["drug"].tolist())
    return Listing("tests", f"All tests, {_ADJUSTMENTS[beyond]}", rows, columns, links=links)


def _statistic(name: str, title: str) -> Column:
    return Column("number", title, holds="difference" if name == "difference" else None)


def _left_out(tests: pd.DataFrame, beyond: str) -> list[Section]:
    reasons = tests[column("left_out", beyond)].dropna().astype("str")
    columns = {"drug": _DRUG_COLUMNS["drug"], "n": _DRUG_COLUMNS["n"], "reason": REASON}
    rows = tests.loc[reasons.index, ["drug", "n"]].assign(reason=reasons)
    caption = "The feature here is being in the group."
    return left_out_sections(Listing("left-out", "Drugs with no test", rows, columns, caption))


def _members_section(panel: Panel, members: Sequence[str]) -> Section:
    tissues = panel.tissues
    inside = tissues[tissues.index.isin(members)]
    counts = inside.value_counts().to_frame("in_group")
    counts["others"] = tissues.value_counts().loc[counts.index] - counts["in_group"]
    text = (
        f"{counted(len(members), 'cell line')}. To analyse only these, choose the group under "
        "the cell lines of a new run."
    )
    links = line_links(inside.index)
    blocks = [Listing("members", "Members", inside.reset_index(), _MEMBERS, links=links)]
    if tissues.nunique() > 1:
        blocks.insert(0, Listing("tissues", "Tissues", counts.reset_index(), _TISSUES))
    return Section("cell-lines", "Cell lines", text, blocks=blocks)
