"""Every drug against one gene's features, the models that use them, and the same pair elsewhere."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from theramark.analyses.predict.tables import MODEL_KEY
from theramark.evaluation.tables import ALL_LAYERS
from theramark.explorer.associations import pairs_table, ranked, testable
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
from theramark.explorer.replication.section import replication_section
from theramark.explorer.summaries import with_targets
from theramark.figures.style import link
from theramark.methods.association.scan import RAW
from theramark.methods.association.statistics import detectable_correlation
from theramark.pages.associations import SIGN
from theramark.pages.markers import marker_key
from theramark.pages.page import Control, Listing, Page, Section, View
from theramark.pages.verdicts import any_of
from theramark.panel import Panel
from theramark.runs.parameters import MIXED
from theramark.runs.result import Result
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
_MARKED = {
    **name_columns("run", "drug", "feature", "layer"),
    "weight": Column("number", "Weight"),
    "inclusion": Column("number", "Inclusion", "The probability that the feature moves the drug."),
}

_MOST_CHOICES = 100


def gene_page(context: Context, view: View) -> Page:
    gene = view.text("gene")
    features = features_of_gene(context.panel, gene)
    about = f"{gene} has {counted(len(features), 'feature')} here."
    return features_page(context, view, gene, features, about)


def features_page(
    context: Context, view: View, gene: str, features: list[Feature], about: str
) -> Page:
    """`gene` is what the features measure, which may be a pathway's activity. `about` says how."""
    panel, drugs = context.panel, context.panel.response.columns.tolist()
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
    power = f"{about} With {lines:,} lines, a pair is easily missed if its r is under {reach:.2f}."
    verdict, *details = _answer(panel, gene, pairs, choices.setting(table))
    return Page(
        verdict,
        [*details, *choices.caveats(table), power, general_note(panel, drugs)],
        choices.controls(table),
        [
            ranking_section(table, choices, names, family),
            _replication_section(context, choices, table, pairs),
            stored,
            *left_out,
        ],
        subject=gene,
    )


def _answer(panel: Panel, gene: str, pairs: pd.DataFrame, setting: str) -> list[str]:
    """The verdict, and any sentence that goes on from it."""
    drugs, best = pairs["drug"].nunique(), pairs.iloc[0]
    tested = counted(drugs, "drug")
    found = pairs.loc[pairs["found"], "drug"].nunique()
    if not found:
        which = any_of(pairs["drug"])
        return [f"{gene} was not shown to go with the response to {which}{setting}."]
    lead = finding(panel, best, setting)
    return [lead, f"{gene} is associated with {found:,} of {tested}."] if drugs > 1 else [lead]


def _stored_section(context: Context, gene: str, features: Sequence[Feature]) -> Section:
    runs = context.results()
    kinds = (
        ("models", "Prediction models", _MODELS, ["inclusion", "coefficient"], _model_rows),
        ("lcs", "Latent characteristics (LCs)", _LCS, ["inclusion"], _lc_rows),
        ("lacrosse", "Drugs that it marks, by Lacrosse", _MARKED, ["inclusion"], _marked_rows),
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


def _marked_rows(run: Named, result: Result, features: Sequence[Feature]) -> Iterator[pd.DataFrame]:
    if "drug_markers" in result.table_names:
        rows = _rows_of(result, "drug_markers", "weight", features)
        rows = rows[rows["inclusion"] >= _LEAST_INCLUSION]
        yield rows.assign(run=run.name, link=run.address + link("drug-markers"))


def _rows_of(
    result: Result, table: str, weight: str, features: Sequence[Feature], layer: str = "layer"
) -> pd.DataFrame:
    """`layer` is the column that has a feature's."""
    rows = result.tables.read(table, feature=[feature for _, feature in features])
    return rows[rows[weight] != 0].merge(pd.DataFrame(features, columns=[layer, "feature"]))


def _replication_section(
    context: Context, choices: Choices, table: pd.DataFrame, pairs: pd.DataFrame
) -> Section:
    """For the one of the ranked `pairs` that the reader picks."""
    named = pairs[["drug", "layer", "feature"]].head(_MOST_CHOICES).itertuples(index=False)
    by_label = {
        f"{feature} ({layer}) · {drug}": (drug, (layer, feature)) for drug, layer, feature in named
    }
    label = choices.view.one("pair", list(by_label))
    controls = [Control.of("pair", "Pair", by_label, [label])]
    return replication_section(context, choices, table, *by_label[label], controls)
