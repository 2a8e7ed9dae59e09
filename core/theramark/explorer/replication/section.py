"""The section "Does it replicate?" of the pair and gene pages."""

import threading
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import pandas as pd

from theramark.explorer.associations import testable
from theramark.explorer.context import Context, Named
from theramark.explorer.lookup import Feature
from theramark.explorer.ranking import Choices
from theramark.explorer.replication.evidence import Evidence, Question, Tested, evidence_of
from theramark.explorer.replication.matching import prepare
from theramark.explorer.replication.verdict import verdict_of
from theramark.figures.association import pooled_forest_figure
from theramark.figures.lines import pair_figure
from theramark.figures.style import explore
from theramark.methods.association.scan import RAW, TISSUE
from theramark.pages.associations import COLUMNS, ESTIMATE, REASON
from theramark.pages.basis import NO_TEST, n_is, pair_tests
from theramark.pages.page import Chart, Control, Listing, Section
from theramark.panel import Panel
from theramark.readout import Readout
from theramark.tables import Column

# What is sent to others leaves out the section of this name, unless the sender ticks it.
_NAME, _TITLE = "elsewhere", "Does it replicate?"
# A page waits this long for the other screens to be checked and matched.
_PATIENCE_SECONDS = 0.3

_SCREEN = {"panel": Column("text", "Screen"), "drug": COLUMNS["drug"]}
_SCREENS = {
    **_SCREEN,
    **{name: COLUMNS[name] for name in ("feature", "layer", "n")},
    "shared": Column("integer", "Also here", "Lines of patients that this panel's test has too."),
    **ESTIMATE,
    "p": COLUMNS["p_value"],
    "remark": Column("text", "Remark"),
}
_POOLS = {
    "pool": Column("text", "Pool"),
    "screens": Column("integer", "Screens"),
    "n": Column("integer", "Lines", "A line that several screens have counts once."),
    **ESTIMATE,
}

_preparing: WeakKeyDictionary[Panel, dict[object, threading.Thread]] = WeakKeyDictionary()
# One at a time, so that no screen is checked twice and their peaks of memory do not add.
_turn = threading.Lock()


def replication_section(
    context: Context,
    choices: Choices,
    table: pd.DataFrame,
    drug: str,
    feature: Feature,
    controls: Sequence[Control] = (),
) -> Section:
    """`table` has the page's tests, and this pair must have one."""
    if not (others := context.other_panels()):
        return Section(_NAME, _TITLE, "Add another screen to see if a pair holds there.")
    if context.asks_again and not _is_prepared(context.panel, others, drug, feature[0]):
        text = "The other screens are being read, and will appear here."
        return Section(_NAME, _TITLE, text, controls, pending=True)
    beyond = choices.ranking(table)
    # A panel of one tissue has nothing to adjust for, but the others may.
    is_raw = beyond == RAW and testable(table, TISSUE)
    question = Question(drug, feature, choices.testing.method, beyond_tissue=not is_raw)
    evidence = evidence_of(context.panel, question, others)
    blocks: list[Chart | Listing] = []
    if len(evidence.tests) > 1:
        blocks += _tested_blocks(evidence, question, choices)
    if evidence.untested:
        blocks.append(_untested_listing(evidence))
    sentences = [verdict_of(evidence)]
    if len(evidence.tests) > 1:
        sentences += _caveats(evidence, question, only_tissue=beyond not in (RAW, TISSUE))
    return Section(_NAME, _TITLE, " ".join(sentences), controls, blocks)


def _is_prepared(
    panel: Panel, others: Sequence[tuple[Named, Panel]], drug: str, layer: str
) -> bool:
    """If not, the work goes on in the background."""

    def prepare_all() -> None:
        for _, other in others:
            with _turn:
                prepare(panel, other, drug, layer)

    threads, key = _preparing.setdefault(panel, {}), (drug, layer, *(named for named, _ in others))
    if (thread := threads.get(key)) is None:
        thread = threading.Thread(target=prepare_all, daemon=True)
        thread.start()
        threads[key] = thread
    thread.join(_PATIENCE_SECONDS)
    return not thread.is_alive()


def _caveats(evidence: Evidence, question: Question, *, only_tissue: bool) -> list[str]:
    raw = [test.screen for test in evidence.tests[1:] if not test.within_tissues]
    caveats = ["Tissue is the only adjustment here."] if only_tissue else []
    if raw and question.beyond_tissue and evidence.tests[0].within_tissues:
        screens = raw[0].name if len(set(raw)) == 1 else f"{len(set(raw))} of the screens"
        caveats.append(f"Tissue could not be allowed for in {screens}.")
    return caveats


def _tested_blocks(
    evidence: Evidence, question: Question, choices: Choices
) -> list[Chart | Listing]:
    tests, rows, pools = evidence.tests, evidence.screens, evidence.pooled.reset_index()
    view = {"method": question.method} | ({} if question.beyond_tissue else {"beyond": "raw"})
    pages = [_page_of(test, view) for test in tests]
    points = [
        _lines_link(test, question, choices) if test.match.borrowed else page
        for test, page in zip(tests, pages, strict=True)
    ]
    labels, footnotes = _labels(rows)
    drawn = rows.assign(label=labels, link=points), pools.assign(label=pools["pool"])
    figure = pooled_forest_figure(*drawn, "Correlation (r)", choices.words)
    caption = (
        "95% intervals, with the number of lines. Diamonds pool the screens, allowing for the "
        "lines that they share and for differences between them. Click a point for its lines."
    )
    data = pd.concat([rows[list(_SCREENS)], pools.rename(columns={"pool": "panel"})])
    setting = ", beyond tissue" if rows["adjusted"].any() else ""
    title = f"{question.feature[1]} and {question.drug} in each screen{setting}"
    opened = [t for t in tests if t.match.borrowed and _key(t) == choices.view.text("screen")]
    basis = (
        f"{n_is(rows['n'], each='screen')} {pair_tests((t.pair.test for t in tests), setting)} "
        "Pooled by random-effects meta-analysis."
    )
    return [
        Chart(
            "forest",
            title,
            caption + footnotes,
            figure,
            data[list(_SCREENS)].reset_index(drop=True),
            basis=basis,
        ),
        *map(_lines_chart, opened),
        # A snapshot learns from these links which panels it quotes, and ends when one does.
        Listing("matches", "Each screen", rows, _SCREENS, links=pages),
        Listing("pooled", "Pooled", pools, _POOLS),
    ]


def _labels(rows: pd.DataFrame) -> tuple["pd.Series[str]", str]:
    """With the footnotes to their marks, which stand first so that a long name keeps them."""
    names, footnotes = rows["panel"], ""
    labels = names.mask(names.duplicated(keep=False), rows["drug"] + " in " + names)
    for mark, marked, meaning in (
        ("†", rows["borrowed"], "The screen lacks the feature, so this panel's values are used."),
        ("‡", ~rows["wholly_pooled"], "Not pooled, or only in part: see its remark below."),
    ):
        if marked.any():
            labels = labels.mask(marked, f"{mark} " + labels)
            footnotes += f" {mark}\xa0{meaning}"
    return labels, footnotes


def _untested_listing(evidence: Evidence) -> Listing:
    rows, tests = evidence.left_out, evidence.untested
    columns = {**_SCREEN, "n": COLUMNS["n"], "reason": REASON}
    links = [_page_of(test, {}) for test in tests]
    return Listing("unmatched", "Screens with the drug, but no test", rows, columns, links=links)


def _page_of(test: Tested, view: dict[str, str]) -> str:
    """The pair's page in the test's own screen, or the nearest to it that the screen has."""
    match = test.match
    if not match.borrowed:
        page = explore("pair", drug=match.drug, layer=match.layer, feature=match.feature, **view)
    else:
        page = explore("drug", drug=match.drug) if test.panel.layers else explore("overview")
    return f"{test.screen.address}/{page}" if test.screen.address else page


def _key(test: Tested) -> str:
    return f"{test.screen.address.rpartition('/')[2]} {test.match.drug}"


def _lines_link(test: Tested, question: Question, choices: Choices) -> str:
    """Neither screen has such a pair, so our own page draws it. A report follows no such link."""
    layer, feature = question.feature
    view = {**choices.carried, "screen": _key(test)}
    return f"{explore('pair', drug=question.drug, layer=layer, feature=feature, **view)}#{_NAME}"


def _lines_chart(test: Tested) -> Chart:
    match, screen, lines = test.match, test.screen, test.pair.lines.reset_index()
    links = [f"{screen.address}/{explore('line', cell_line=line)}" for line in lines["cell_line"]]
    if screen.curves:
        links = [screen.curves.link(match.drug, line) for line in lines["cell_line"]]
    measure, response = (
        Readout.of_layer(match.part.layers[match.layer]),
        Readout.of_response(match.part),
    )
    drawn = lines.assign(link=links)
    figure = pair_figure(drawn, match.feature, measure, response, kind=test.pair.kind)
    title = f"{match.drug} in {screen.name}, against this panel's {match.feature}"
    opened = screen.curves.noun if screen.curves else "page"
    caption = f"Each point is a cell line. Click one for its {opened}."
    basis = f"{match.drug}, {n_is(len(lines))} {NO_TEST}"
    return Chart(
        "screen-lines",
        title,
        caption,
        figure,
        lines.drop(columns="sensitivity"),
        headings={"value": match.feature},
        basis=basis,
    )
