"""Every drug against one gene's features, the models that use them, and the same pair elsewhere."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from theramark.analyses.predict.tables import MODEL_KEY
from theramark.evaluation.tables import ALL_LAYERS
from theramark.explorer.associations import Testing, default_ranking, pairs_table, ranked, testable
from theramark.explorer.context import Context, Named
from theramark.explorer.lookup import Feature, features_of_gene
from theramark.explorer.ranking import (
    Choices,
    commonest,
    finding,
    general_note,
    ranking_section,
    results,
    untested_sections,
)
from theramark.explorer.summaries import with_targets
from theramark.figures.association import forest_figure
from theramark.figures.style import explore, link
from theramark.methods.association.scan import RAW
from theramark.methods.association.statistics import Method, detectable_correlation
from theramark.methods.significance import passes
from theramark.pages.associations import COLUMNS, ESTIMATE, SIGN
from theramark.pages.markers import marker_key
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
from theramark.pages.verdicts import any_of
from theramark.panel import Panel
from theramark.readers.names.drugs import find_drugs, listed_drugs
from theramark.readers.names.features import genes_by_name, match_features
from theramark.runs.parameters import MIXED
from theramark.runs.result import Result
from theramark.stored_models.kinship import same_lines
from theramark.tables import Column, name_columns
from theramark.wording import counted

# Below this, a feature has only passed through an LC in a few draws.
_LEAST_INCLUSION = 0.1
_MODELS = {
    **name_columns("run", "drug", "feature", "layer", "tissue"),
    "inclusion": Column(
        "number",
        "Inclusion",
        "The probability that the feature is a marker of the drug. Only the mixed model gives it, "
        "and only for a drug's likeliest markers.",
    ),
    "coefficient": Column("number", "Coefficient", SIGN),
    "q": Column("number", "The model's q", "The one that decides the run's verdict on the drug."),
}
_LCS = {
    **name_columns("run"),
    "lc": Column("text", "LC"),
    **name_columns("feature", "layer"),
    "weight": Column("number", "Weight"),
    "inclusion": Column("number", "Inclusion", "The probability that the LC uses the feature."),
}

_MOST_CHOICES = 100
_MATCHES = {
    "panel": Column("text", "Panel"),
    **{name: COLUMNS[name] for name in ("drug", "feature", "layer", "n")},
    "shared": Column("integer", "Also here", "Lines that this panel has too, by any name."),
    "adjusted": Column("flag", "Beyond tissue"),
    **ESTIMATE,
    "p": COLUMNS["p_value"],
}


def gene_page(context: Context, view: View) -> Page:
    panel, gene = context.panel, view.text("gene")
    features, drugs = features_of_gene(panel, gene), panel.response.columns.tolist()
    choices = Choices.of(context, view)
    table = pairs_table(panel, drugs, features, choices.testing)
    names = name_columns("drug", "feature", "layer")
    stored = _stored_section(context, gene, features)
    if not testable(table, RAW):
        notes, sections = [commonest(table, RAW)], [*untested_sections(table, RAW, names), stored]
        return Page(f"{gene} cannot be tested against any drug.", notes, [], sections, gene)
    beyond = choices.ranking(table)
    table = with_targets(panel, ranked(table, beyond))
    pairs = results(table, beyond)
    left_out = untested_sections(table, beyond, names, choices.setting(table))
    if any(panel.targets.values()):
        names |= name_columns("targets")
    family = f"all {counted(len(pairs), 'pair')} of a drug and a feature of {gene}"
    lines = int(pairs["n"].median())
    reach = detectable_correlation(lines, len(pairs))
    power = (
        f"{gene} has {counted(len(features), 'feature')} here. With {lines:,} lines, a pair is "
        f"easily missed if its r is under {reach:.2f}."
    )
    return Page(
        _verdict(panel, gene, pairs, choices.setting(table)),
        [*choices.caveats(table), power, general_note(panel, drugs)],
        choices.controls(table),
        [
            ranking_section(table, choices, names, family),
            _other_panels_section(context, choices, pairs, raw=beyond == RAW),
            stored,
            *left_out,
        ],
        subject=gene,
    )


def _verdict(panel: Panel, gene: str, pairs: pd.DataFrame, setting: str) -> str:
    drugs, best = pairs["drug"].nunique(), pairs.iloc[0]
    tested = counted(drugs, "drug")
    found = pairs.loc[pairs["found"], "drug"].nunique()
    if not found:
        return f"{gene} was not shown to go with the response to {any_of(pairs['drug'])}{setting}."
    lead = finding(panel, best, setting)
    return f"{lead} {gene} is associated with {found:,} of {tested}." if drugs > 1 else lead


def _stored_section(context: Context, gene: str, features: Sequence[Feature]) -> Section:
    runs = context.results()
    kinds = (
        ("models", "Prediction models", _MODELS, ["inclusion", "coefficient"], _model_rows),
        ("lcs", "Latent characteristics (LCs)", _LCS, ["inclusion"], _lc_rows),
    )
    blocks = []
    for name, title, columns, order, read in kinds:
        parts = [part for run, result in runs for part in read(run, result, features) if len(part)]
        if parts:
            rows = pd.concat(parts)
            known = [column for column in order if column in rows]
            rows = rows.sort_values(known, key=abs, ascending=False, kind="stable")
            shown = {key: value for key, value in columns.items() if key in rows}
            blocks.append(Listing(name, title, rows, shown, links=rows["link"].tolist()))
    text = (
        "A weight is what the feature adds beside the others in its model. It is no test."
        if blocks
        else f"No stored model gives weight to {gene}. Run a prediction or Lacrosse on this panel."
    )
    return Section("models", "Stored models", text, blocks=blocks)


def _model_rows(run: Named, result: Result, features: Sequence[Feature]) -> Iterator[pd.DataFrame]:
    if "coefficients" not in result.table_names:
        return
    scores = result.tables.read("scores", columns=[*MODEL_KEY, "model", "q_corrected"])
    is_mixed = (scores["model"] == MIXED).any()
    if is_mixed and (scores["layer"] == ALL_LAYERS).any():
        # Each layer has a model of its own too, but the markers are those of this one.
        scores = scores[scores["layer"] == ALL_LAYERS]
    rows = _rows_of(result, "coefficients", "coefficient", features, layer="feature_layer")
    rows = rows.merge(scores.rename(columns={"q_corrected": "q"}), on=MODEL_KEY)
    rows = rows.assign(run=run.name, layer=rows.pop("feature_layer"))
    if is_mixed:
        key = [*MODEL_KEY, "feature"]
        markers = _rows_of(result, "markers", "inclusion", features)
        rows = rows.merge(markers[[*key, "inclusion"]], how="left", on=key)
    yield rows.assign(link=[run.address + _model_link(row) for row in rows.to_dict("records")])


def _model_link(row: Mapping[Hashable, Any]) -> str:
    view = {name: row[name] for name in ("drug", "tissue")}
    if row["model"] != MIXED:
        return link("markers", **view, layer=row["layer"], feature=row["feature"])
    marker = marker_key(row["layer"], row["feature"]) if pd.notna(row["inclusion"]) else ""
    return link("markers", **view, marker=marker)


def _lc_rows(run: Named, result: Result, features: Sequence[Feature]) -> Iterator[pd.DataFrame]:
    if "weights" in result.table_names:
        rows = _rows_of(result, "weights", "weight", features).astype({"lc": "str"})
        rows = rows[rows["inclusion"] >= _LEAST_INCLUSION]
        yield rows.assign(run=run.name, link=[run.address + link("lc", lc=lc) for lc in rows["lc"]])


def _rows_of(
    result: Result, table: str, weight: str, features: Sequence[Feature], layer: str = "layer"
) -> pd.DataFrame:
    """`layer` is the column that has a feature's."""
    rows = result.tables.read(table, feature=[feature for _, feature in features])
    return rows[rows[weight] != 0].merge(pd.DataFrame(features, columns=[layer, "feature"]))


def _other_panels_section(
    context: Context, choices: Choices, pairs: pd.DataFrame, *, raw: bool
) -> Section:
    """One of the ranked `pairs`, here and wherever else both of its names are matched."""
    others = context.other_panels()
    if not others:
        text = "Add another panel to see if a pair holds there."
        return Section("elsewhere", "Other panels", text)
    named = list(pairs[["drug", "layer", "feature"]].head(_MOST_CHOICES).itertuples(index=False))
    by_label = {
        f"{feature} ({layer}) · {drug}": (drug, layer, feature) for drug, layer, feature in named
    }
    label = choices.view.one("pair", list(by_label))
    drug, layer, feature = by_label[label]
    controls = [Control.of("pair", "Pair", by_label, [label])]
    wanted = listed_drugs(context.panel.drugs)
    matches = [
        (run, other, match, found)
        for run, other in others
        for match in find_drugs(wanted, listed_drugs(other.drugs))[drug]
        for found in _same_feature(context.panel, (layer, feature), other)
    ]
    here = (Named("This panel", ""), context.panel, drug, (layer, feature))
    parts = [
        _test_in(context.panel, *match, choices.testing.method, raw) for match in (here, *matches)
    ]
    rows = pd.concat(parts, ignore_index=True)
    if len(rows) < 2:
        text = (
            f"{drug} and {feature} cannot be tested together in any other panel. "
            "Drugs are also found by their code names, and features within layers of one kind."
        )
        return Section("elsewhere", "Other panels", text, controls)
    elsewhere = rows.iloc[1:]
    holds = passes(elsewhere["p"]) & (elsewhere["effect"] * rows["effect"].iloc[0] > 0)
    text = (
        f"{feature} and {drug} go the same way, with p at most 0.05, in {holds.sum()} of "
        f"{counted(len(elsewhere), 'other test')}. Panels that share cell lines confirm the "
        "measurements, but are not independent evidence."
    )
    figure = forest_figure(
        rows.assign(label=rows["panel"] + ": " + rows["drug"]), "Correlation (r)"
    )
    caption = "95% intervals, with the number of lines. Tissue is the only adjustment here."
    chart = Chart("forest", label, caption, figure, rows[list(_MATCHES)])
    listing = Listing("matches", "What was matched", rows, _MATCHES, links=rows["link"].tolist())
    return Section("elsewhere", "Other panels", text, controls, [chart, listing])


def _same_feature(panel: Panel, own: Feature, other: Panel) -> Iterator[Feature]:
    layer, feature = panel.layers[own[0]], own[1]
    for name, candidate in other.layers.items():
        if candidate.kind == layer.kind:
            shared = match_features(genes_by_name(layer), candidate, layer.kind)
            if feature in shared:
                yield name, shared[feature]


def _test_in(
    own: Panel, named: Named, panel: Panel, drug: str, feature: Feature, method: Method, raw: bool
) -> pd.DataFrame:
    table = pairs_table(panel, [drug], [feature], Testing(method))
    beyond = RAW if raw else default_ranking(table)
    lines = panel.response[drug].dropna().index
    lines = lines.intersection(panel.layers[feature[0]].values[feature[1]].dropna().index)
    shared = lines.isin(same_lines(own, panel).index).sum() if named.address else float("nan")
    link = explore("pair", drug=drug, layer=feature[0], feature=feature[1], method=method)
    link = f"{named.address}/{link}" if named.address else link
    rows = results(table, beyond).astype({"n": int})
    return rows.assign(panel=named.name, shared=shared, adjusted=beyond != RAW, link=link)
