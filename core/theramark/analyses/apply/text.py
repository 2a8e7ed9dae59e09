"""The words of an `apply` run: its verdict, notes and methods."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.apply.parameters import ApplyParameters
from theramark.analyses.apply.predicting import MOST_MISSING, RANKS_ONLY
from theramark.methods.intervals import LEVEL
from theramark.pages import paragraph as say
from theramark.pages.measures import Measures, stored_measures
from theramark.readout import Readout
from theramark.stored_models.alignment_text import how_scaled, unknown_notes
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, quoted, span

# A run gives ranks, predicted responses or both, and they agree.
ORDER = ["rank", "predicted"]


def verdict(drug: str, scores: pd.Series, rows: pd.DataFrame, response: Readout) -> str:
    among = counted(len(rows), "untested line")
    if not scores["predictive"]:
        return f"the model cannot rank {among} for {drug}: {why_no_plate(scores)}."
    usual = rows[rows["unusual"] == ""]
    if usual.empty:
        return f"all {among} are unlike the training lines, so the predictions for {drug} are weak."
    first, last = usual.iloc[0], usual.iloc[-1]
    if first[ORDER].equals(last[ORDER]):
        if has_only_ranks(rows):
            return f"the model can only rank these lines, and has no order for {among} and {drug}."
        what = f" as the {response.subject}" if response.is_known else ""
        value = response.text(first["predicted"])
        return f"the model predicts {value}{what} for {drug} in {among}."
    most, least = _lines_tied_with(usual, first), _lines_tied_with(usual, last)
    extreme = f"{response.words.high.most} {response.words.to} {drug}"
    return f"of {among}, the model expects {most} to be {extreme}, and {least} least."


def _lines_tied_with(rows: pd.DataFrame, row: pd.Series) -> str:
    """A tree gives many lines the same prediction."""
    tied = rows["rank"].eq(row["rank"]) | rows["predicted"].eq(row["predicted"])
    return joined(rows.loc[tied, "cell_line"].tolist(), most=2)


def has_only_ranks(rows: pd.DataFrame) -> bool:
    return bool(rows["predicted"].isna().all())


def why_no_plate(scores: pd.Series) -> str:
    if scores["missing_weight"] > MOST_MISSING:
        return f"they lack features that carry {scores['missing_weight']:.0%} of its weight"
    return "it did not clearly beat chance and tissue on held-out lines"


def notes(tables: Tables, drugs: pd.DataFrame, rows: pd.DataFrame) -> Iterator[str]:
    facts, lines = tables.read("facts").iloc[0], tables.read("lines")
    if has_only_ranks(rows):
        yield Caveat(RANKS_ONLY)
    if facts["one_width"]:
        lack = (
            "cannot be anchored on tissues"
            if has_only_ranks(rows)
            else "gives all lines one interval, which can be too narrow for a marker's carriers"
        )
        yield Caveat(
            f"This model is from an earlier Theramark, and {lack}. Apply it again from its run, "
            "or from a newly exported file."
        )
    if len(drugs) > 1:
        good = drugs["predictive"].sum()
        yield f"{good:,} of {len(drugs):,} drugs are predicted well enough for a plate."
    layers, unknown = tables.read("layers").query("features > 0"), tables.read("unknown")
    said_below = (layers["shared"] == 0) & layers["layer"].isin(unknown["name"])
    for layer in layers[~said_below].to_dict("records"):
        found = (
            f"Of the model's {counted(layer['features'], 'feature')} of {quoted(layer['layer'])}"
        )
        where = f"{layer['shared']:,} were found in {quoted(layer['target_layer'])}"
        how = f"{where}, {how_scaled(layer)}" if layer["shared"] else "none was found"
        yield f"{found}, {how}."
    wider = "" if rows["low"].isna().all() else ", and the intervals are wider"
    yield from unknown_notes(unknown, wider)
    if unusual := pd.concat([lines, rows]).query("unusual != ''")["cell_line"].nunique():
        verb = "is" if unusual == 1 else "are"
        yield Caveat(
            f"{unusual:,} of {counted(len(lines), 'line')} {verb} unlike the "
            f"{facts['training_lines']:,} that trained the model, and {verb} kept off the plate."
        )
    yield from _measure_notes(stored_measures(tables), facts, drugs)


def _measure_notes(measures: Measures, facts: pd.Series, drugs: pd.DataFrame) -> Iterator[str]:
    """How the responses that these lines have were set against the predictions."""
    if "checked" not in measures:
        return
    ours, theirs = measures["response"], measures["checked"]
    if facts["unchecked"]:
        yield Caveat(
            "The intervals were not checked on these lines, as their responses cannot be converted "
            "to the model's."
        )
        yield f"The model predicts {ours.description}; these lines have {theirs.description}."
    elif drugs["checked"].any() and not theirs.is_like(ours):
        yield f"To check the intervals, {theirs.label()} was converted to {ours.label()}."
    elif drugs["checked"].any() and not (ours.unit and ours.is_complete):
        # A name is not enough: one screen's areas run to 1, and another's to 8.
        yield Caveat(
            "The check of the intervals takes these lines' responses to be on the model's scale, "
            "which no stated unit confirms."
        )


def apply_methods(parameters: ApplyParameters, tables: Tables) -> str:
    facts, drugs, layers = (tables.read(name) for name in ("facts", "drugs", "layers"))
    if facts.empty:
        return say.NOTHING_SCORED
    model, trained = facts.iloc[0][["model", "training_lines"]]
    covariates = tables.read("unknown", part="covariate")["name"].tolist()
    plate = (
        f"For each drug whose model was predictive, up to {counted(parameters.pairs, 'pair')} of "
        "the other lines were proposed for testing: those of one tissue whose predictions "
        "differed most."
    )
    return say.paragraph(
        f"Responses to {counted(len(drugs), 'drug')} were predicted for "
        f"{span(drugs['untested'], 'untested cell line')} each, by a stored model "
        f"({say.model_phrase(model)}) that had been trained on {counted(trained, 'cell line')}.",
        f"Lacrosse is the model of {say.KNOWLES}." if model == "lacrosse" else "",
        parameters.line_limits(),
        say.alignment(layers) if len(layers) else "",
        _covariates(covariates) if covariates else "",
        _intervals(facts.iloc[0]) if drugs["margin"].notna().any() else "",
        "A line was marked as unlike the training lines if its root mean square z-score exceeded "
        "that of 99% of them, if it lacked most features, or if its tissue was new.",
        plate if tables.rows("plate") else "",
    )


def _covariates(names: list[str]) -> str:
    return (
        f"Covariates ({joined(names)}) were read from the cell-line table, and an unknown one "
        "counted as its training mean."
    )


def _intervals(facts: pd.Series) -> str:
    text = (
        f"Prediction intervals were the {LEVEL:.0%} conformal quantile of the model's absolute "
        "errors on held-out lines"
    )
    if facts["one_width"]:
        return f"{text}."
    text += (
        ", taken separately for the carriers of its strongest markers and for extreme "
        "predictions wherever their errors were larger."
    )
    if not facts["widened"]:
        return text
    return (
        f"{text} Each was widened by the variance of what the line lacked, and by that of its "
        "values in excess of a training line's."
    )
