"""The verdict, notes and methods of a `transfer` run. `model` is a row of the table `models`."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.screens import ScreenPair
from theramark.analyses.transfer.tables import ALL, UNSEEN
from theramark.evaluation.cohort import FEWEST_PATIENTS
from theramark.evaluation.protocol import (
    CORRECTED,
    protocol_table,
    stored_methods,
    stored_notes,
    weaknesses,
)
from theramark.evaluation.significance import ENOUGH_HITS
from theramark.evaluation.verdicts import MAYBE_TISSUE, tested_within_tissue
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages import paragraph as say
from theramark.pages import verdicts
from theramark.pages.measures import Measures, stored_measures
from theramark.pages.verdicts import FAR_OFF, TISSUE_HIGHER, TOO_FEW_SHUFFLES, some_of
from theramark.readers.names.drugs import BUILT_IN
from theramark.stored_models.alignment_text import how_scaled, unknown_notes
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, signed, span

# With fewer, a true Spearman of 0.35 is missed at least one time in five, even for a single drug.
_FEW_LINES = 50


def scored(scores: pd.DataFrame, lines: str) -> pd.DataFrame:
    return scores[(scores["lines"] == lines) & scores["spearman"].notna()]


def verdict(scores: pd.DataFrame, model: pd.Series) -> str:
    if reason := str(model["unsure"]):
        return reason[0].lower() + reason[1:]
    unseen, new = scored(scores, UNSEEN), model["unseen_lines"]
    if unseen.empty:
        cause = f"a drug needs {FEWEST_PATIENTS} with responses that vary"
        if new < FEWEST_PATIENTS <= model["target_lines"]:
            most = f"all but {new:,}" if new else "all"
            cause = f"it has seen {most} of the target's {model['target_lines']:,}"
        return f"too few unseen cell lines to tell whether the model holds: {cause}."
    lines, subject = counted(new, "cell line"), f"the {model['layer']} model"
    opening = f"in {lines} that it never saw, {subject}"
    names, found = unseen["drug"], Counter(unseen["verdict"])
    beyond = " beyond tissue" if tested_within_tissue(unseen) else ""
    if holds := unseen["holds"].sum():
        aside = verdicts.tissue_higher_aside(found[TISSUE_HIGHER])
        return f"{opening} predicts {some_of(holds, names)}{beyond}{aside}."
    if higher := found[TISSUE_HIGHER]:
        which = some_of(higher, names)
        return f"{opening} finds signal for {which}, but tissue alone scores higher."
    if found[TOO_FEW_SHUFFLES]:
        what = verdicts.any_of(unseen["drug"])
        return verdicts.too_few(f"{subject} predicts {what}{beyond}, in {lines} that it never saw.")
    if found[FAR_OFF]:
        return f"{verdicts.far_off(opening)}."
    if freely := found[MAYBE_TISSUE]:
        return f"{opening} predicts {some_of(freely, names)}, but not clearly beyond tissue."
    if len(unseen) == 1:
        return f"{opening} does not clearly predict {unseen['drug'].item()}."
    return f"{opening} clearly predicts none of {counted(len(names), 'drug')}."


def notes(
    parameters: TransferParameters, tables: Tables, scores: pd.DataFrame, model: pd.Series
) -> Iterator[str]:
    unseen = scored(scores, UNSEEN)
    if undecided := int((unseen["verdict"] == TOO_FEW_SHUFFLES).sum()):
        yield verdicts.too_few_note(undecided, parameters.permutations, len(unseen))
    if far_off := unseen.loc[unseen["verdict"] == FAR_OFF, "drug"].tolist():
        yield verdicts.far_off_note(far_off)
    if not model["unsure"]:
        yield from _on_lines(parameters, scores, model)
    yield from _on_features(tables.read("features"), scores["missing_weight"], model)
    unknown = tables.read("unknown", layer=model["layer"])
    yield from unknown_notes(unknown)
    if used := unknown.query("part == 'covariate' and lacking < lines")["name"].tolist():
        yield Caveat(
            f"The predictions use the target's {joined(used)}, which may be what carries over."
        )
    yield from _on_measures(stored_measures(tables))
    matches = tables.read("drug_matches")
    if len(coded := matches[matches["used"] & (matches["how"] == BUILT_IN)]):
        pairs = (coded["drug"] + " with " + coded["target_drug"]).tolist()
        yield f"Paired by a code name: {joined(pairs, 2)}."
    if waiting := len(set(matches["drug"]) - set(matches["drug"][matches["used"]])):
        yield f"{counted(waiting, 'more drug')} can be tested once you confirm the match."
    yield from stored_notes(tables)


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
        trained, tested = (side.words.end(side.sign).more for side in (ours, theirs))
        yield (
            f"Higher is {trained} in training and {tested} "
            "in the target. That is allowed for: a positive score always means agreement."
        )


def _on_lines(
    parameters: TransferParameters, scores: pd.DataFrame, model: pd.Series
) -> Iterator[str]:
    unseen, everything = scored(scores, UNSEEN), scored(scores, ALL)
    seen = model["target_lines"] - model["unseen_lines"]
    if len(unseen):
        text = f"On unseen lines {_spearman_is(unseen)}."
        if len(agreement := unseen["screen_agreement"].dropna()):
            text += f" The two screens agree with each other at {signed(agreement.median())}."
        yield text
        if unseen["n"].median() < _FEW_LINES:
            yield Caveat("So few unseen lines can confirm only a strong model.")
    if seen and len(everything):
        yield (
            f"On all {model['target_lines']:,} lines {_spearman_is(everything)}, which may flatter "
            f"the model: it may have seen {seen:,} of them, or their patients."
        )
    if parameters.leave_out:
        yield f"Leaving out the target's lines left {model['training_lines']:,} to train on."
    elif seen > model["unseen_lines"]:
        where = "" if model["trainable"] else " from the panel that the model was trained on,"
        yield f'For more unseen lines, run again{where} with "Leave out the target\'s lines".'


def _spearman_is(scores: pd.DataFrame) -> str:
    which = "the median Spearman" if len(scores) > 1 else "Spearman"
    return f"{which} is {signed(scores['spearman'].median())}"


def _on_features(features: pd.DataFrame, missing: pd.Series, model: pd.Series) -> Iterator[str]:
    if (features["layer"] == model["layer"]).any():
        features = features[features["layer"] == model["layer"]]
    for row in features[features["shared"] > 0].to_dict("records"):
        yield f"The target's {row['layer']} features were {how_scaled(row)}."
    if missing.max() >= 0.005:
        advice = ' "Shared features only" trains without them.' if model["trainable"] else ""
        share = f"{missing.median():.0%} of a typical drug's weight, and up to {missing.max():.0%}"
        if missing.nunique() == 1:
            share = f"{missing.max():.0%} of the model's weight"
        yield Caveat(
            f"Features that the target lacks carry {share}. They count as average.{advice}"
        )


def protocol(screens: ScreenPair, scores: pd.DataFrame) -> pd.DataFrame:
    named = screens.stored.about.model if screens.stored else screens.parameters.model
    notes = weaknesses(model for name, model in MODELS.items() if name == named)
    methods = ["95% intervals came from a jackknife over patients."]
    if screens.stored and screens.trains:
        how = "again, without covariates" if screens.stored.covariates else "again"
        notes.append(
            Caveat(f"This is not the stored model itself, but one of its kind trained {how}.")
        )
    elif screens.stored:
        methods.append("The models were stored ones, and were not trained again.")
    if not screens.knows_tissues:
        lack = "The target gives no tissues for most of these lines"
        way_out = "Add a cell-line table to it."
        notes.append(Caveat(f"{lack}, so tissue alone may be what carries over. {way_out}"))
    rate = f"Drugs count as predicted at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}"
    if len(tested := scores.dropna(subset="p_value")):
        methods.append(
            "For one-sided p-values, the second screen's responses were shuffled between patients "
            f"({span(tested['permutations'], 'shuffle')} for each test)."
        )
        if tested_within_tissue(tested):
            methods.append("A second test shuffled them within tissues.")
        methods += [
            say.early_stop(ENOUGH_HITS),
            say.q_values("the drugs with the same layer and lines"),
        ]
        if (layers := tested["layer"].nunique()) > 1:
            rate += f", corrected for picking the best of {layers} layers"
            methods.append(CORRECTED.format(f"{layers} layers"))
    return protocol_table([*notes, f"{rate}."], methods)


def transfer_methods(parameters: TransferParameters, tables: Tables) -> str:
    scores, models = tables.read("scores"), tables.read("models")
    if scores.empty:
        return say.NOTHING_SCORED
    refit = f"As in {say.RYDENFELT}, only features that both screens have were trained on."
    leave_out = (
        "Patients of the second screen were left out of training in random order, for as long as "
        "half of the training lines remained."
    )
    return say.paragraph(
        f"Responses to {counted(scores['drug'].nunique(), 'drug')} in a second screen were "
        f"predicted {say.models_by_layer(scores)}, with models trained on "
        f"{span(models['training_lines'], 'cell line')} of the first.",
        parameters.line_limits("training lines"),
        say.IN_TRAINING,
        refit if parameters.refit else "",
        leave_out if parameters.leave_out else "",
        "A line counted as trained on if its name, a synonym, its patient or a near-copy of its "
        "data was among the training lines.",
        say.alignment(tables.read("features")),
        "Predictions were scored by Spearman's correlation, on all of the second screen's lines "
        f"({span(models['target_lines'], 'line')}) and on those whose patient was not trained on "
        f"({span(models['unseen_lines'], 'line')}), wherever they came from at least "
        f"{FEWEST_PATIENTS} patients.",
        stored_methods(tables),
    )
