"""Tested pairs on the drug, gene and pair pages: the reader's choices, the ranking, its words."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd

from theramark.errors import InputError
from theramark.explorer.associations import Testing, default_ranking, testable
from theramark.explorer.context import Context, Origin
from theramark.explorer.lookup import feature_covariates
from theramark.explorer.tracing import origin_of
from theramark.figures.association import MOST_POINTS, Box, volcano_figure
from theramark.figures.style import link
from theramark.methods.association.general_sensitivity import FEWEST_UNRELATED, general_sensitivity
from theramark.methods.association.scan import COVARIATES, GENERAL, RAW, TISSUE, column
from theramark.methods.association.statistics import Method
from theramark.methods.covariates import column_covariates, covariate_columns
from theramark.methods.significance import FALSE_DISCOVERY_RATE, passes
from theramark.pages.associations import COLUMNS, ESTIMATE, REASON, PairLinks, goes_with
from theramark.pages.basis import BENJAMINI, n_is, pair_tests
from theramark.pages.features import with_sign_note
from theramark.pages.page import Chart, Control, Listing, Section, TextControl, View
from theramark.pages.sections import left_out_sections
from theramark.panel import Panel
from theramark.response_words import ResponseWords
from theramark.tables import Column
from theramark.wording import Caveat, capitalised, counted, joined, signed

_METHODS = {"pearson": "Pearson", "spearman": "Spearman (ranks)"}
_CARRIED = ("method", "beyond", "covariate", "adjust")
_SHORT = {RAW: "raw", TISSUE: "beyond tissue", GENERAL: "beyond GLDS", COVARIATES: "adjusted"}

_STATISTICS = ("n", "effect", "low", "high", "p_value", "q_value")


@dataclass(frozen=True, eq=False)
class Choices:
    """`named` are the covariates in words. Links take what is `carried` to the next page."""

    view: View
    testing: Testing
    named: Sequence[str]
    pickers: Sequence[Control | TextControl]
    notes: Sequence[str]
    # Of each layer.
    kinds: Mapping[str, str]
    words: ResponseWords

    @classmethod
    def of(cls, context: Context, view: View) -> "Choices":
        panel = context.panel
        method: Method = "spearman" if view.text("method") == "spearman" else "pearson"
        options = {f"column:{name}": name for name in covariate_columns(panel)}
        options |= {f"group:{name}": f"group {name}" for name in context.groups}
        picked, feature = view.many("covariate", list(options)), view.text("adjust")
        notes, parts, named, origins = [], [], [], []
        for key in picked:
            kind, _, name = key.partition(":")
            origin = origin_of(context, name) if kind == "group" else Origin()
            if origin.drugs:
                notes.append(
                    f"The group {name} is not adjusted for: it follows from "
                    f"{origin.responses}, so it would make and hide associations."
                )
                continue
            if origin.layer and not origin.feature:
                notes.append(
                    f"The group {name} was chosen by the values of {origin.layer}, so that "
                    "layer's features are not tested beyond it."
                )
            parts.append(_covariate(context, key))
            named.append(options[key])
            origins.append(origin)
        try:
            if feature:
                parts.append(feature_covariates(panel, feature))
                named.extend(parts[-1].columns)
        except InputError as error:
            # An error page would take away the box in which to correct it.
            notes.append(f"{error} It is left out below.")
        pickers = [Control("method", "Correlation", _METHODS, [method])]
        if options:
            pickers.append(Control("covariate", "Adjust for", options, picked, multiple=True))
        box = TextControl("adjust", "Adjust for a feature", feature, suggest_features=True)
        covariates = pd.concat(parts, axis="columns") if parts else None
        kinds = {name: layer.kind for name, layer in panel.layers.items()}
        testing = Testing(method, covariates, origins)
        return cls(view, testing, named, [*pickers, box], notes, kinds, panel.measure.words)

    @property
    def carried(self) -> dict[str, Sequence[str]]:
        return {name: self.view.query[name] for name in _CARRIED if name in self.view.query}

    def adjustments(self, table: pd.DataFrame) -> dict[str, str]:
        """Those that could be tested, each in words such as "beyond tissue"."""
        tissue = ["tissue"] if column("p_value", TISSUE) in table else []
        beyond = {RAW: [], TISSUE: tissue, GENERAL: [*tissue, "general sensitivity"]}
        beyond[COVARIATES] = [*tissue, *self.named]
        return {
            key: f"beyond {joined(names, len(names))}" if key else ""
            for key, names in beyond.items()
            if key == RAW or testable(table, key)
        }

    def ranking(self, table: pd.DataFrame) -> str:
        options = [default_ranking(table), *self.adjustments(table)]
        chosen = self.view.one("beyond", [key or "raw" for key in options])
        return RAW if chosen == "raw" else chosen

    def setting(self, table: pd.DataFrame) -> str:
        """The end of a sentence about the ranked results."""
        words = self.adjustments(table)
        if self.ranking(table) == RAW:
            return ", before allowing for tissue" if column("p_value", TISSUE) in table else ""
        return f", {words[self.ranking(table)]}"

    def controls(self, table: pd.DataFrame) -> list[Control | TextControl]:
        adjustments = self.adjustments(table)
        labels = {key or "raw": capitalised(words) or "Raw" for key, words in adjustments.items()}
        ranking = Control("beyond", "Result", labels, [self.ranking(table) or "raw"])
        return [ranking, *self.pickers] if len(labels) > 1 else list(self.pickers)

    def columns(self, table: pd.DataFrame) -> Mapping[str, Column]:
        """The ranked result with its interval, then the others beside it."""
        lead, words = self.ranking(table), self.adjustments(table)
        columns = {column("n", lead): COLUMNS["n"]}
        for key in dict.fromkeys([lead, *words]):
            sign = f"Positive is {self.words.high.more}."
            about = f"Correlation {words[key] or 'with no adjustment'}. {sign}"
            title = f"r {_SHORT[key]}" if len(words) > 1 else "r"
            columns[column("effect", key)] = Column("number", title, about)
            if key == lead:
                columns[column("low", key)] = ESTIMATE["low"]
                columns[column("high", key)] = ESTIMATE["high"]
                columns[column("p_value", key)] = COLUMNS["p_value"]
            title = "q" if key == lead else f"q {_SHORT[key]}"
            columns[column("q_value", key)] = Column("number", title, "False discovery rate.")
        if table["in_group"].count():
            mutant = Column("integer", "Mutant", "Lines with a 1, for features of 0 and 1.")
            columns[column("in_group", lead)] = mutant
            columns[column("difference", lead)] = COLUMNS["difference"]
        return columns

    def caveats(self, table: pd.DataFrame) -> list[str]:
        notes: list[str] = [Caveat(note) for note in self.notes]
        wanted = COVARIATES if self.named else TISSUE
        if column("left_out", wanted) in table and not testable(table, wanted):
            beyond = joined(self.named or ["tissue"])
            notes.append(
                Caveat(f"Nothing is left to test beyond {beyond}. {commonest(table, wanted)}")
            )
        return notes


def _covariate(context: Context, key: str) -> pd.DataFrame:
    kind, _, name = key.partition(":")
    if kind == "column":
        return column_covariates(context.panel, name)
    lines = context.panel.response.index
    return pd.DataFrame({key: lines.isin(context.groups[name]).astype(np.float64)}, index=lines)


def results(table: pd.DataFrame, beyond: str) -> pd.DataFrame:
    """The tested pairs under one adjustment: n, effect, low, high, p, q and found."""
    columns = {name: table[name] for name in ("drug", "layer", "feature", "test")}
    columns |= {name.removesuffix("_value"): table[column(name, beyond)] for name in _STATISTICS}
    rows = pd.DataFrame({**columns, "found": passes(columns["q"])}, copy=False)
    return rows[rows["p"].notna()]


def finding(panel: Panel, pair: "pd.Series[str]", setting: str, *details: str) -> str:
    """A sentence on a pair that passed, with its `statistics`."""
    claim = goes_with(pair, panel.layers[pair["layer"]].kind, panel.measure.words)
    return f"{capitalised(claim)}{setting} {statistics(pair, *details)}."


def statistics(pair: "pd.Series[str]", *details: str) -> str:
    """The pair's r and any `details`, in brackets."""
    effect = f"r\xa0=\xa0{signed(float(pair['effect']))}"
    return f"({', '.join([effect, *details])})"


def general_note(panel: Panel, drugs: Sequence[str]) -> str:
    if panel.measure.is_synergy:
        return "Synergy is what a pair does beyond its two drugs, and not how much it kills."
    unrelated = general_sensitivity(panel, drugs).unrelated
    if unrelated.max() < FEWEST_UNRELATED:
        return (
            f"General drug sensitivity (GLDS) is not adjusted for: it takes {FEWEST_UNRELATED} "
            f"unrelated drugs, and the panel has {unrelated.max()}."
        )
    source = f"{unrelated.iloc[0]:,} drugs" if len(drugs) == 1 else "the drugs"
    return (
        f"General drug sensitivity (GLDS) comes from {source} that share no target with the one "
        "tested and do not closely follow it."
    )


def ranking_section(
    table: pd.DataFrame, choices: Choices, names: Mapping[str, Column], family: str
) -> Section:
    """`table` is ranked. Its rows are named by the `names` columns, and q is over the `family`."""
    beyond, setting = choices.ranking(table), choices.setting(table)
    label, *details = names
    pairs = results(table, beyond)
    drawn = table.loc[pairs.index[:MOST_POINTS], details]
    detail = reduce(lambda text, more: text + " · " + more, (drawn[name] for name in details))
    points = pairs.assign(label=pairs[label], detail=detail)
    box = _brushed(choices.view)
    to_pairs = PairLinks(pairs, choices.carried)
    figure = volcano_figure(points, to_pairs, "Correlation (r)", choices.words, box)
    caption = "Click a point to see its cell lines; drag a box to filter the table."
    if len(pairs) > MOST_POINTS:
        caption += f" Past the first {MOST_POINTS:,}, pairs are shaded by their density."
    caption = with_sign_note(caption, (choices.kinds[name] for name in pairs["layer"].unique()))
    basis = (
        f"{n_is(pairs['n'], each='pair')} {pair_tests(pairs['test'].unique(), setting)} {BENJAMINI}"
    )
    chart = Chart(
        "volcano",
        f"Effect and significance{setting}",
        caption,
        figure,
        pairs,
        brush="box",
        basis=basis,
    )
    rows, title, links = table[table["p_value"].notna()], f"Ranking{setting}", {}
    if box:
        inside = pairs["effect"].between(*box[:2]) & (-np.log10(pairs["p"])).between(*box[2:])
        rows = table.loc[pairs.index[inside]]
        title = f"{counted(len(rows), 'pair')} in the box{setting}"
        links["Clear the box"] = link("ranking", box="")
    method = choices.testing.method.title()
    caption = (
        f"Those with q at most {FALSE_DISCOVERY_RATE} come first, strongest at the top. q is "
        f"Benjamini–Hochberg over {family}. Mutations take Welch's t-test, and other features "
        f"{method}'s correlation. Of several lines from one patient, one counts."
    )
    columns = {**names, **choices.columns(table)}
    listing = Listing("pairs", title, rows, columns, caption, PairLinks(rows, choices.carried))
    return Section("ranking", "Ranking", blocks=[chart, listing], links=links)


def _brushed(view: View) -> Box | None:
    try:
        x0, x1, y0, y1 = corners = [float(part) for part in view.text("box").split(",")]
    except ValueError:
        return None
    if not all(map(math.isfinite, corners)):
        return None
    return min(x0, x1), max(x0, x1), min(y0, y1), max(y0, y1)


def commonest(table: pd.DataFrame, beyond: str) -> str:
    """The reason that most pairs have, as a sentence. Some pair must have one."""
    reasons = table[column("left_out", beyond)].value_counts()
    lead = "" if (reasons > 0).sum() == 1 else "The most common reason: "
    return f"{lead}{reasons.index[0]}."


def untested_sections(
    table: pd.DataFrame, beyond: str, names: Mapping[str, Column], setting: str = ""
) -> list[Section]:
    """One section, or none if every pair was tested. Rows are named by the `names` columns."""
    reasons = table[column("left_out", beyond)].dropna()
    rows = table.loc[reasons.index, ["drug", "layer", "feature", "n"]]
    rows = rows.assign(reason=reasons.astype("str"))
    title = f"{counted(len(rows), 'pair')} with no test{setting}"
    columns = {**names, "n": COLUMNS["n"], "reason": REASON}
    return left_out_sections(Listing("left-out", title, rows, columns, links=PairLinks(rows, {})))
