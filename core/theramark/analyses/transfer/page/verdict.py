"""The sentence that opens the page, and its notes."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.analyses.predict.selection import FEWEST_PATIENTS
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.tables import ALL, UNSEEN
from theramark.methods.scores import hopeless, tissue_scores_higher
from theramark.methods.significance import FALSE_DISCOVERY_RATE, passes, too_few_shuffles
from theramark.pages.measures import Measures, stored_measures
from theramark.pages.verdicts import (
    FAR_OFF,
    TISSUE_HIGHER,
    TOO_FEW_SHUFFLES,
    any_of,
    far_off,
    far_off_note,
    tissue_higher_aside,
    too_few,
    too_few_note,
)
from theramark.readers.names.drugs import BUILT_IN
from theramark.stored_models.scaling import how_scaled
from theramark.tables import Tables
from theramark.wording import counted, joined, signed

# With fewer, a true Spearman of 0.35 is missed at least one time in five, even for a single drug.
_FEW_LINES = 50
_HOLDS, _MAYBE_TISSUE, _FAILS = "Predicted", "May be tissue alone", "Not predicted"


def judged(scores: pd.DataFrame, most_shuffles: int) -> pd.DataFrame:
    """With `verdict` and `holds`. Shuffles within tissue decide, unless there is one tissue."""
    within = scores["p_beyond_tissue"].notna()
    p, q = (scores[f"{name}_beyond_tissue"].fillna(scores[f"{name}_value"]) for name in "pq")
    rivals = (scores[name] for name in ("spearman", "r2", "tissue_spearman", "tissue_r2"))
    cases = {
        "": scores["spearman"].isna().to_numpy(),
        FAR_OFF: passes(q) & hopeless(scores["r2"]),
        TISSUE_HIGHER: passes(q) & within & tissue_scores_higher(*rivals),
        _HOLDS: passes(q),
        TOO_FEW_SHUFFLES: too_few_shuffles(scores["spearman"], p, q, most_shuffles),
        _MAYBE_TISSUE: passes(scores["q_value"]) & ~hopeless(scores["r2"]),
    }
    verdicts = np.select(list(cases.values()), list(cases), _FAILS)
    return scores.assign(verdict=verdicts, holds=verdicts == _HOLDS)


def tested_on(scores: pd.DataFrame, lines: str) -> pd.DataFrame:
    return scores[(scores["lines"] == lines) & scores["spearman"].notna()]


def ranked_layers(scores: pd.DataFrame) -> list[str]:
    """First the layer that holds best on unseen lines."""
    unseen = tested_on(scores, UNSEEN).groupby("layer").agg({"holds": "sum", "spearman": "mean"})
    ranked = unseen.reindex(scores["layer"].unique())
    return ranked.sort_values(["holds", "spearman"], ascending=False).index.tolist()


def verdict(scores: pd.DataFrame, counts: pd.Series) -> str:
    if reason := _unsure(counts):
        return reason[0].lower() + reason[1:]
    unseen, new = tested_on(scores, UNSEEN), counts["unseen_lines"]
    if unseen.empty:
        most = f"all but {new:,}" if new else "all"
        return (
            f"too few unseen cell lines to tell whether the model holds: it has seen {most} "
            f"of the target's {counts['target_lines']:,}."
            if new < FEWEST_PATIENTS <= counts["target_lines"]
            else "too few unseen cell lines to tell whether the model holds: a drug needs "
            f"{FEWEST_PATIENTS} with responses that vary."
        )
    lines, model = counted(new, "cell line"), f"the {counts['layer']} model"
    opening = f"in {lines} that it never saw, {model}"
    drugs, found = counted(len(unseen), "drug"), Counter(unseen["verdict"])
    beyond = " beyond tissue" if unseen["p_beyond_tissue"].notna().any() else ""
    if found[_HOLDS]:
        aside = tissue_higher_aside(found[TISSUE_HIGHER])
        return f"{opening} predicts {found[_HOLDS]:,} of {drugs}{beyond}{aside}."
    if higher := found[TISSUE_HIGHER]:
        return f"{opening} finds signal for {higher:,} of {drugs}, but tissue alone scores higher."
    if found[TOO_FEW_SHUFFLES]:
        what = any_of(unseen["drug"])
        return too_few(f"{model} predicts {what}{beyond}, in {lines} that it never saw.")
    if found[FAR_OFF]:
        return f"{far_off(opening)}."
    if freely := found[_MAYBE_TISSUE]:
        return f"{opening} predicts {freely:,} of {drugs}, but none clearly beyond tissue."
    if len(unseen) == 1:
        return f"{opening} does not clearly predict {unseen['drug'].item()}."
    return f"{opening} clearly predicts none of {drugs}."


def _unsure(counts: pd.Series) -> str:
    """Why no line is known to be unseen, if so."""
    return "" if pd.isna(counts["unsure"]) else str(counts["unsure"])


def _doubts(parameters: TransferParameters, unseen: pd.DataFrame) -> Iterator[str]:
    if undecided := int((unseen["verdict"] == TOO_FEW_SHUFFLES).sum()):
        yield too_few_note(undecided, parameters.permutations, len(unseen))
    if unsound := unseen.loc[unseen["verdict"] == FAR_OFF, "drug"].tolist():
        yield far_off_note(unsound)


def notes(
    parameters: TransferParameters, tables: Tables, every: pd.DataFrame, counts: pd.Series
) -> list[str]:
    facts, scores = tables.read("facts").iloc[0], every[every["layer"] == counts["layer"]]
    found = list(_doubts(parameters, tested_on(scores, UNSEEN)))
    if not _unsure(counts):
        found += _on_lines(parameters, scores, counts, facts)
    found += _on_features(parameters, tables.read("features"), scores, facts)
    found += _on_measures(stored_measures(tables))
    if not facts["tissues_known"]:
        found.append("The target gives no tissues, so tissue alone may be what carries over.")
    matches = tables.read("drug_matches")
    if len(coded := matches[matches["used"] & (matches["how"] == BUILT_IN)]):
        pairs = (coded["drug"] + " with " + coded["target_drug"]).tolist()
        found.append(f"Paired by a code name: {joined(pairs, 2)}.")
    waiting = matches[~matches["drug"].isin(matches["drug"][matches["used"]])]["drug"].nunique()
    if waiting:
        found.append(f"{counted(waiting, 'more drug')} can be tested once you confirm the match.")
    rate = f"Drugs count as predicted at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
    if (layers := every["layer"].nunique()) > 1:
        rate += f" The page opens on the best of {layers} layers, which is not corrected for."
    return [*found, rate]


def _on_measures(measures: Measures) -> Iterator[str]:
    ours, theirs = measures["model"], measures["target"]
    if ours.is_known and theirs.is_known and not ours.is_like(theirs):
        same_unit = ours.converts_to(theirs) and ours.is_concentration
        yield f"The model predicts {ours.label()}, and the target has {theirs.label()}. " + (
            f"Both are shown in {theirs.user_unit}."
            if same_unit
            else "So the scores rest on the order of the lines, and not on their values."
        )
    if ours.higher_is != theirs.higher_is:
        yield (
            f"Higher is more {ours.higher_is} in training and more {theirs.higher_is} "
            "in the target. That is allowed for: a positive score always means agreement."
        )


def _on_lines(
    parameters: TransferParameters, scores: pd.DataFrame, counts: pd.Series, facts: pd.Series
) -> Iterator[str]:
    unseen, everything = tested_on(scores, UNSEEN), tested_on(scores, ALL)
    seen = counts["target_lines"] - counts["unseen_lines"]
    if len(unseen):
        text = f"The median Spearman there is {signed(unseen['spearman'].median())}."
        if len(agreement := unseen["screen_agreement"].dropna()):
            text += f" The two screens agree with each other at {signed(agreement.median())}."
        if unseen["n"].median() < _FEW_LINES:
            text += " So few unseen lines can confirm only a strong model."
        yield text
    if seen and len(everything):
        yield (
            f"On all {counts['target_lines']:,} lines the median Spearman is "
            f"{signed(everything['spearman'].median())}, which may flatter the model: it may "
            f"have seen {seen:,} of them, or their patients."
        )
    if parameters.leave_out:
        yield f"Leaving out the target's lines left {counts['training_lines']:,} to train on."
    elif seen > counts["unseen_lines"]:
        where = "" if facts["trainable"] else " from the panel that the model was trained on,"
        yield f'For more unseen lines, run again{where} with "Leave out the target\'s lines".'


def _on_features(
    parameters: TransferParameters, features: pd.DataFrame, scores: pd.DataFrame, facts: pd.Series
) -> Iterator[str]:
    if facts["stored"] and (parameters.refit or parameters.leave_out):
        yield "This is not the stored model itself, but one of its kind that was trained again."
    if (features["layer"] == scores["layer"].iloc[0]).any():
        features = features[features["layer"] == scores["layer"].iloc[0]]
    for row in features[features["shared"] > 0].to_dict("records"):
        yield f"The target's {row['layer']} features were {how_scaled(row)}."
    missing = scores["missing_weight"]
    if missing.max() >= 0.005:
        advice = ' "Shared features only" trains without them.' if facts["trainable"] else ""
        yield (
            f"Features that the target lacks carry {missing.median():.0%} of a typical drug's "
            f"weight, and up to {missing.max():.0%}. They count as average.{advice}"
        )
