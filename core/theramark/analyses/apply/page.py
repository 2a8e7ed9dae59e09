"""The result page of an `apply` run."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.apply.predicting import MOST_MISSING
from theramark.analyses.apply.tables import TABLES
from theramark.analyses.apply.untested import RANKS_ONLY
from theramark.figures.forecasts import forecast_figure, plate_figure
from theramark.methods.intervals import LEVEL
from theramark.pages.measures import Measures, stored_measures
from theramark.pages.page import Chart, Listing, Page, Section, View
from theramark.pages.sections import drug_links, picker
from theramark.panel import UNKNOWN_TISSUE
from theramark.readout import Readout
from theramark.stored_models.scaling import how_scaled
from theramark.tables import Column, Tables
from theramark.wording import counted, joined, quoted, signed

_FEWEST_CHECKED = 20
_HOLDS = TABLES["predictions"].holds


def apply_page(tables: Tables, view: View) -> Page:
    facts, lines = tables.read("facts").iloc[0], tables.read("lines")
    drugs = tables.read("drugs").query("untested > 0")
    drugs = drugs.sort_values(["predictive", "spearman"], ascending=False, kind="stable")
    drug = view.one("drug", drugs["drug"].tolist())
    scores = drugs[drugs["drug"] == drug].iloc[0]
    measures = stored_measures(tables)
    response = measures["response"]
    rows = tables.read("predictions", drug=drug)
    # Runs of Theramark 0.2 have no ranks.
    ranks = rows["predicted"].rank(method="min", ascending=response.sign < 0)
    rows = rows.assign(rank=rows["rank"].fillna(ranks)).sort_values("rank", kind="stable")
    plate = tables.read("plate", drug=drug)
    return Page(
        _verdict(drug, scores, rows, response),
        [*_notes(tables, facts, drugs, lines, rows), *_measure_notes(measures, facts, drugs)],
        picker("drug", drugs["drug"], drug),
        [
            _plate_section(drug, scores, plate, response),
            _lines_section(drug, scores, rows, response),
            _drugs_section(drugs),
        ],
    )


def _verdict(drug: str, scores: pd.Series, rows: pd.DataFrame, response: Readout) -> str:
    among = counted(len(rows), "untested line")
    if not scores["predictive"]:
        return f"the model cannot rank {among} for {drug}: {_why_no_plate(scores)}."
    usual = rows[rows["unusual"] == ""]
    if usual.empty:
        return f"all {among} are unlike the training lines, so the predictions for {drug} are weak."
    first, last = usual.iloc[0], usual.iloc[-1]
    if first["rank"] == last["rank"]:
        if _ranks_only(rows):
            return f"the model can only rank these lines, and has no order for {among} and {drug}."
        what = f" as the {response.subject}" if response.is_known else ""
        value = response.text(first["predicted"])
        return f"the model predicts {value}{what} for {drug} in {among}."
    most, least = _lines_tied_with(usual, first), _lines_tied_with(usual, last)
    return (
        f"of {among}, the model expects {most} to be most sensitive to {drug}, and {least} least."
    )


def _lines_tied_with(rows: pd.DataFrame, row: pd.Series) -> str:
    """A tree gives many lines the same prediction."""
    return joined(rows.loc[rows["rank"] == row["rank"], "cell_line"].tolist(), most=2)


def _ranks_only(rows: pd.DataFrame) -> bool:
    return bool(rows["predicted"].isna().all())


def _columns_with_values(table: str, rows: pd.DataFrame, first: str) -> dict[str, Column]:
    """The columns that say something for one drug. `first` stays in view as the table scrolls."""
    columns = TABLES[table].columns
    names = [name for name in (first, *columns) if name != "drug" and rows[name].notna().any()]
    return {name: columns[name] for name in names}


def _why_no_plate(scores: pd.Series) -> str:
    if scores["missing_weight"] > MOST_MISSING:
        return f"they lack features that carry {scores['missing_weight']:.0%} of its weight"
    return "it did not clearly beat chance and tissue on held-out lines"


def _notes(
    tables: Tables, facts: pd.Series, drugs: pd.DataFrame, lines: pd.DataFrame, rows: pd.DataFrame
) -> list[str]:
    notes = []
    if _ranks_only(rows):
        notes.append(RANKS_ONLY)
    if pd.isna(facts["one_width"]) or facts["one_width"]:
        lack = (
            "cannot be anchored on tissues"
            if _ranks_only(rows)
            else "gives all lines one interval, which can be too narrow for a marker's carriers"
        )
        notes.append(
            f"This model is from an earlier Theramark, and {lack}. Apply it again from its run, "
            "or from a newly exported file."
        )
    if len(drugs) > 1:
        good = drugs["predictive"].sum()
        notes.append(f"{good:,} of {len(drugs):,} drugs are predicted well enough for a plate.")
    for layer in tables.read("layers").query("features > 0").to_dict("records"):
        found = (
            f"Of the model's {counted(layer['features'], 'feature')} of {quoted(layer['layer'])}"
        )
        where = f"{layer['shared']:,} were found in {quoted(layer['target_layer'])}"
        how = f"{where}, {how_scaled(layer)}" if layer["shared"] else "none was found"
        notes.append(f"{found}, {how}.")
    if unusual := (lines["unusual"] != "").sum():
        verb = "is" if unusual == 1 else "are"
        notes.append(
            f"{unusual:,} of {counted(len(lines), 'line')} {verb} unlike the "
            f"{facts['training_lines']:,} that trained the model, and {verb} kept off the plate."
        )
    return notes


def _measure_notes(measures: Measures, facts: pd.Series, drugs: pd.DataFrame) -> Iterator[str]:
    """How the responses that these lines have were set against the predictions."""
    if "checked" not in measures:
        return
    ours, theirs = measures["response"], measures["checked"]
    if facts["unchecked"]:
        yield (
            f"The model predicts {ours.description}; these lines have {theirs.description}. "
            "One cannot be converted to the other, so the intervals were not checked on them."
        )
    elif drugs["checked"].any() and not theirs.is_like(ours):
        yield f"To check the intervals, {theirs.label()} was converted to {ours.label()}."
    elif drugs["checked"].any() and not (ours.unit and ours.is_complete):
        # A name is not enough: one screen's areas run to 1, and another's to 8.
        yield (
            "The check of the intervals takes these lines' responses to be on the model's scale, "
            "which no stated unit confirms."
        )


def _plate_section(drug: str, scores: pd.Series, plate: pd.DataFrame, response: Readout) -> Section:
    title = f"The next plate for {drug}"
    if not scores["predictive"]:
        return Section("plate", title, f"No plate is suggested: {_why_no_plate(scores)}.")
    if plate.empty:
        text = "No tissue has two untested lines that are like the training lines and differ."
        return Section("plate", title, f"{text} Choose from the list below.")
    caption = "Each pair is from one tissue, so tissue cannot explain a difference between the two."
    if plate["low"].notna().any():
        caption += " Where their intervals overlap, one pair may well come out the other way round."
    if (plate["tissue"] == UNKNOWN_TISSUE).all():
        caption = "These lines have no tissue, so the pairs are not matched. Add a cell-line table."
    columns = _columns_with_values("plate", plate, "cell_line")
    figure = plate_figure(plate, response)
    chart = Chart("plate", "Pairs predicted to differ most", caption, figure, plate, holds=_HOLDS)
    listing = Listing("plate-lines", "Lines to test", plate[list(columns)], columns)
    return Section("plate", title, blocks=[chart, listing])


def _lines_section(drug: str, scores: pd.Series, rows: pd.DataFrame, response: Readout) -> Section:
    columns = _columns_with_values("predictions", rows, "cell_line")
    listing = Listing("predictions", "Predictions", rows[list(columns)], columns)
    title = f"Every untested line for {drug}"
    if _ranks_only(rows):
        return Section("lines", title, _accuracy_text(scores, ranks_only=True), blocks=[listing])
    caption = "Crosses are lines that are unlike the training lines."
    figure = forecast_figure(rows, response)
    chart = Chart("forecasts", "From most to least sensitive", caption, figure, rows, holds=_HOLDS)
    return Section(
        "lines", title, _accuracy_text(scores, ranks_only=False), blocks=[chart, listing]
    )


def _accuracy_text(scores: pd.Series, *, ranks_only: bool) -> str:
    if pd.isna(scores["spearman" if ranks_only else "margin"]):
        return "The training run held out too few lines to give intervals or to check the model."
    text = f"On lines held out of the training screen, Spearman was {signed(scores['spearman'])}"
    if pd.notna(scores["coverage"]):
        text += f", and the {LEVEL:.0%} intervals covered {scores['coverage']:.0%} of responses"
    if scores["checked"] >= _FEWEST_CHECKED:
        return (
            f"{text}. They cover {scores['checked_coverage']:.0%} of the {scores['checked']:,} "
            "lines here that were measured and that the model never saw."
        )
    return f"{text}. Another platform or assay would make the errors larger."


def _drugs_section(drugs: pd.DataFrame) -> Section:
    if not drugs["checked"].any():
        drugs = drugs.drop(columns=["checked", "checked_coverage"])
    if drugs["margin"].isna().all():
        drugs = drugs.drop(columns=["margin", "coverage"])
    listing = Listing.of("drugs", TABLES["drugs"], drugs, links=drug_links("plate", drugs["drug"]))
    return Section("drugs", "Drugs", blocks=[listing])
