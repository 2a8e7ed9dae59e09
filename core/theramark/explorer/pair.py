"""One drug and one feature: the cell lines behind their association."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.explorer.associations import pairs_table, testable
from theramark.explorer.context import Context, Origin
from theramark.explorer.lookup import known_drug, known_feature
from theramark.explorer.ranking import (
    Choices,
    commonest,
    finding,
    general_note,
    results,
    statistics,
)
from theramark.explorer.replication.section import replication_section
from theramark.explorer.summaries import feature_link
from theramark.figures.association import forest_figure
from theramark.figures.lines import pair_figure
from theramark.figures.style import explore
from theramark.methods.association.pair import Pair
from theramark.methods.association.scan import RAW, TISSUE, column
from theramark.methods.significance import benjamini_hochberg, p_text, passes
from theramark.pages.associations import COLUMNS, ESTIMATE, REASON
from theramark.pages.basis import NO_TEST, n_is, pair_tests
from theramark.pages.features import SCREEN_WORDS, trait, with_sign_note
from theramark.pages.measures import layer_key, marker_holds
from theramark.pages.page import Chart, Listing, Measured, Page, Section, View
from theramark.pages.sections import line_links
from theramark.readout import Readout
from theramark.response_words import ResponseWords
from theramark.tables import Column, holds_of, name_columns
from theramark.wording import Caveat, capitalised, counted, interval, signed

_ESTIMATES = {"n": COLUMNS["n"], **ESTIMATE, "p_value": COLUMNS["p_value"]}
_TWO_GROUPS = {
    "in_group": Column("integer", "Mutant", "Lines with a 1."),
    "difference": COLUMNS["difference"],
    "difference_low": replace(ESTIMATE["low"], title="Difference, low", holds="difference"),
    "difference_high": replace(ESTIMATE["high"], title="Difference, high", holds="difference"),
}

_AT_EACH_END = 4
# Fewer leave no choice of lines, and an interval that means little.
_FEWEST_FOR_THE_BENCH = 10


def pair_page(context: Context, view: View) -> Page:
    panel = context.panel
    drug = known_drug(panel, view.text("drug"))
    layer, feature = known_feature(panel, view.text("layer"), view.text("feature"))
    choices, name = Choices.of(context, view), f"{feature} and {drug}"
    pair = Pair.of(panel, drug, layer, feature, choices.testing.method)
    table = pairs_table(panel, [drug], [(layer, feature)], choices.testing)
    genes = ", and its genes" if panel.layers[layer].kind == "pathway" else ""
    links = {
        f"All features against {drug}": explore("drug", drug=drug, **choices.carried),
        f"All drugs against {feature}{genes}": feature_link(panel.layers[layer], feature),
    }
    if not testable(table, RAW):
        advice = f"{commonest(table, RAW)} Lines that have both: {len(pair.lines):,}."
        charts = [_scatter_chart(context, pair, drug, layer, feature)] if len(pair.lines) else []
        sections = [Section("association", "Association", blocks=charts, links=links)]
        sections.append(_lines_section(context, pair, drug, layer, feature))
        return Page(f"{name} cannot be tested.", [*choices.notes, advice], [], sections, name)
    beyond = choices.ranking(table)
    result = results(table, beyond).iloc[0]
    tissues = pair.by_tissue()
    test = _test_text(result, choices.setting(table))
    scatter = _scatter_chart(context, pair, drug, layer, feature, test)
    blocks = (scatter, _tests(table, choices, pair))
    sections = [Section("association", "Association", blocks=blocks, links=links)]
    sections.append(replication_section(context, choices, table, drug, (layer, feature)))
    if column("p_value", TISSUE) in table:
        sections.append(_tissue_section(pair, tissues, choices.words))
    if passes(result["p"]):
        kind = panel.layers[layer].kind
        sections.append(_bench_section(pair, tissues, result, kind, choices.words))
    sections.append(_lines_section(context, pair, drug, layer, feature))
    verdict = _verdict(context, result, choices.setting(table))
    outliers = _outlier_caveat(pair, table, beyond)
    which_r = "Spearman" if table["test"].iloc[0] == "spearman" else "Pearson"
    notes = [
        *([Caveat(outliers)] if outliers else []),
        *choices.caveats(table),
        *map(Caveat, _doubts(table.iloc[0], result)),
        f"r is {which_r}'s{choices.setting(table)}. p is for this pair alone. The drug's page "
        "allows for the other features that were tried.",
        general_note(panel, [drug]),
    ]
    return Page(verdict, notes, choices.controls(table), sections, name)


def _verdict(context: Context, result: "pd.Series[str]", setting: str) -> str:
    details = interval(float(result["low"]), float(result["high"])), f"{int(result['n']):,} lines"
    if passes(float(result["p"])):
        return finding(context.panel, result, setting, *details)
    kind = context.panel.layers[result["layer"]].kind
    subject = trait(kind, result["feature"])
    subject = capitalised(subject) if kind in SCREEN_WORDS else subject
    claim = f"{subject} was not shown to go with the response to {result['drug']}"
    return f"{claim}{setting} {statistics(result, *details)}."


def _test_text(result: "pd.Series[Any]", setting: str) -> str:
    ends = interval(result["low"], result["high"])
    return (
        f"{pair_tests([result['test']], setting)} r = {signed(result['effect'])} ({ends}), "
        f"p = {p_text(result['p'])}, in {counted(int(result['n']), 'line')}."
    )


def _outlier_caveat(pair: Pair, table: pd.DataFrame, shown: str) -> str:
    """Names the one or two lines on which the association rests, if there is one."""
    beyond = TISSUE if shown != RAW and testable(table, TISSUE) else RAW
    low, high = (table[column(end, beyond)].iloc[0] for end in ("low", "high"))
    if low <= 0 <= high:
        return ""
    lines, left = pair.carriers(within_tissues=beyond == TISSUE)
    if not lines:
        return ""
    carry = "One line carries" if len(lines) == 1 else "Two lines carry"
    without = f"without {' and '.join(lines)}"
    if beyond == shown:
        return f"{carry} it: {without}, r is {signed(left)}."
    whole = signed(table[column("effect", beyond)].iloc[0])
    r = "r beyond tissue alone" if beyond else "the raw r"
    return f"{carry} it: {without}, {r} goes from {whole} to {signed(left)}."


def _doubts(tests: "pd.Series[float]", shown: "pd.Series[float]") -> Iterator[str]:
    if passes(tests["p_value"]) and not passes(tests.get("p_beyond_tissue", 0)):
        yield "The two go together across the panel, but tissue may account for it."
    if not passes(shown["p"]) and shown["low"] * shown["high"] > 0:
        yield "The interval is too narrow here: shuffled lines often give as large an effect."


def _columns(pair: Pair) -> dict[str, Column]:
    return _ESTIMATES | (_TWO_GROUPS if pair.test == "welch" else {})


def _tests(table: pd.DataFrame, choices: Choices, pair: Pair) -> Listing:
    columns = _columns(pair) | {"p_textbook": COLUMNS["p_textbook"]}
    rows = pd.DataFrame(
        {"result": capitalised(words) or "Raw"}
        | {name: table[column(name, beyond)].iloc[0] for name in columns}
        for beyond, words in choices.adjustments(table).items()
    )
    title = "Welch's t-test" if pair.test == "welch" else f"{pair.test.title()}'s correlation"
    caption = "p is larger than the textbook's where shuffling the lines does not bear that out."
    caption = with_sign_note(caption, [choices.kinds[table["layer"].iloc[0]]])
    return Listing("tests", title, rows, {"result": Column("text", "Result"), **columns}, caption)


def _tissue_section(pair: Pair, tissues: pd.DataFrame, words: ResponseWords) -> Section:
    untested = tissues[tissues["reason"].notna()].astype({"reason": "str"})
    reasons = {**name_columns("tissue"), "n": COLUMNS["n"], "reason": REASON}
    listed = Listing("left-out", "Tissues with no test", untested, reasons)
    left_out = [listed] if len(untested) else []
    tissues = tissues.drop(untested.index)
    if tissues.empty:
        return Section("tissues", "By tissue", "No tissue has a test of its own.", blocks=left_out)
    rows = tissues.assign(q_value=benjamini_hochberg(tissues["p_value"].to_numpy()))
    columns = {"tissue": Column("text", "Tissue"), **_columns(pair)}
    columns["q_value"] = Column("number", "q", "Benjamini-Hochberg over these tissues.")
    caption = "95% intervals, with the number of lines. Small tissues give extremes by chance."
    drawn = rows.assign(label=rows["tissue"], p=rows["p_value"])
    figure = forest_figure(drawn, "Correlation (r)", words)
    title, data = "The association in each tissue", rows[list(columns)]
    basis = f"{n_is(rows['n'], each='tissue')} {pair_tests([pair.test])} Coloured at p ≤ 0.05."
    chart = Chart("by-tissue", title, caption, figure, data, holds=holds_of(columns), basis=basis)
    listing = Listing("tissue-tests", "Tests in each tissue", rows, columns)
    return Section("tissues", "By tissue", blocks=[chart, listing, *left_out])


def _scatter_chart(
    context: Context, pair: Pair, drug: str, layer: str, feature: str, test: str = NO_TEST
) -> Chart:
    lines = pair.lines.reset_index()
    drawn = lines.assign(link=line_links(lines["cell_line"]))
    measure = Readout.of_layer(context.panel.layers[layer])
    response = Readout.of_response(context.panel)
    figure = pair_figure(drawn, feature, measure, response, kind=pair.kind)
    Origin(drugs=(drug,), layer=layer, feature=feature).mark(figure)
    caption = "Each point is a cell line. Click one for its page."
    title, data = f"{drug} against {feature}", lines.drop(columns="sensitivity")
    holds, measured = marker_holds(layer), Measured(drug)
    basis = f"{drug}, {n_is(len(lines))} {test}"
    chart = Chart("scatter", title, caption, figure, data, lasso=True, holds=holds, basis=basis)
    return replace(chart, measured=measured, headings={"value": feature})


def _bench_section(
    pair: Pair, tissues: pd.DataFrame, result: "pd.Series[str]", kind: str, ends: ResponseWords
) -> Section:
    """As Knowles et al. chose: the tissue where it is clearest, then a line at its extreme."""
    drug, layer, feature = result[["drug", "layer", "feature"]]
    direction = float(np.sign(float(result["effect"])))
    surest = (tissues["low"] if direction > 0 else -tissues["high"])[
        (tissues["n"] >= _FEWEST_FOR_THE_BENCH) & passes(tissues["p_value"])
    ]
    clear = surest.max() > 0 and pair.counted["tissue"].nunique() > 1
    tissue = str(tissues["tissue"][surest.nlargest(1).index].item()) if clear else None
    rows = pair.bench_lines(direction, tissue, _AT_EACH_END).reset_index()
    lower, higher = "Lower it (knock-down)", "Raise it (overexpression)"
    if pair.test == "welch":
        lower, higher = "Correct or silence it", "Introduce it"
    elif kind == "pathway":
        lower, higher = "Inhibit the pathway", "Activate the pathway"
    rows["experiment"] = np.where(rows["high"], lower, higher)
    rows["expected"] = np.where(rows["high"], ends.end(-direction).more, ends.end(direction).more)
    columns = _line_columns(drug, layer, feature) | {
        "experiment": Column("text", "Experiment"),
        "expected": Column("text", "Should become", "If the feature causes the difference."),
    }
    text = (
        f"These lines are at either end of {feature} and respond to {drug} as the association "
        "says, so changing the feature has the most room to change the response."
    )
    if words := SCREEN_WORDS.get(kind):
        # A screen's feature is a response, which no experiment raises or lowers.
        rows["experiment"] = f"{'Knock out' if kind == 'dependency' else 'Treat with'} {feature}"
        rows["expected"] = np.where(rows["high"], "more", "less") + f" {words.adjective}"
        columns["expected"] = Column("text", "Should prove", "If the screen holds in your hands.")
        text = (
            f"These lines are the most and the least {words.state} {feature}, and respond to "
            f"{drug} as the association says, so they give the clearest contrast."
        )
    if tissue:
        text += f" They are from {tissue}, where the association is clearest."
    links = line_links(rows["cell_line"])
    title = "Lines to test it in"
    listing = Listing("bench", title, rows, columns, links=links, measured=Measured(drug))
    return Section("bench", "At the bench", text, blocks=[listing])


def _lines_section(context: Context, pair: Pair, drug: str, layer: str, feature: str) -> Section:
    rows = pair.lines.sort_values("sensitivity", ascending=False, kind="stable").reset_index()
    columns = _line_columns(drug, layer, feature)
    caption = f"The {context.panel.measure.words.high.most} come first."
    if not rows["counted"].all():
        columns["counted"] = Column(
            "flag", "Counted", "Of a patient's lines, or near-copies, one is tested."
        )
    title, links = "Cell lines with both values", line_links(rows["cell_line"])
    listing = Listing("lines", title, rows, columns, caption, links, Measured(drug))
    listing = replace(listing, headings={"value": feature})
    return Section("cell-lines", "Cell lines", blocks=[listing])


def _line_columns(drug: str, layer: str, feature: str) -> dict[str, Column]:
    return {
        **name_columns("cell_line", "tissue"),
        "value": Column("number", feature, holds=layer_key(layer)),
        "observed": Column("number", f"Response to {drug}", holds="response"),
    }
