"""The verdict, notes and methods of a `tissues` run. Each claim rests on a q-value."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.tables import (
    CHANCE,
    COMPARED,
    FEWEST_TISSUES,
    MATCHED,
    NAMED,
    OTHERS,
    WITHIN,
)
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.protocol import protocol_table, stored_methods
from theramark.evaluation.train_test import Transferred
from theramark.evaluation.verdicts import PREDICTABLE
from theramark.methods.significance import passes
from theramark.pages import paragraph as say
from theramark.pages import verdicts
from theramark.runs.parameters import Parameters
from theramark.tables import Tables
from theramark.wording import Caveat, counted, interval, joined, signed, span


def ranked_layers(summary: pd.DataFrame) -> list[str]:
    """First the layer that carries over best."""
    leading = summary[summary["trained_on"] == leading_way(summary)]
    layers = leading.groupby("layer").agg({"predicted": "sum", COMPARED: "mean"})
    layers = layers.reindex(summary["layer"].unique())
    return layers.sort_values(["predicted", COMPARED], ascending=False).index.tolist()


def leading_way(rows: pd.DataFrame) -> str:
    """The way of training that the page leads with."""
    return next(way for way in (NAMED, OTHERS, MATCHED, WITHIN) if way in set(rows["trained_on"]))


def verdict(parameters: TissuesParameters, scores: pd.DataFrame, contrasts: pd.DataFrame) -> str:
    """Of the rows of one layer."""
    way = leading_way(scores)
    tests = scores[scores["trained_on"] == way]
    first, found = tests.iloc[0], tests["verdict"].tolist()
    source = {NAMED: joined(parameters.train_on), WITHIN: "own lines"}.get(way, "other tissues")
    subject = f"models of {first['layer']} trained on {source}"
    tested = f"{len(tests):,} pairs of drug and tissue"
    if tests["tissue"].nunique() == 1:
        tested = f"{counted(len(tests), 'drug')} in {first['tissue']}"
    any_test = f"any of {tested}" if len(tests) > 1 else f"{first['drug']} in {first['tissue']}"
    clear = contrasts[passes(contrasts["q_value"])]
    gains = clear.set_index(["trained_on", "against"])["difference"].to_dict()
    if predicted := found.count(PREDICTABLE):
        share = f"{predicted:,} of {tested}" if len(tests) > 1 else any_test
        opening = f"{subject} predict {share}"
    elif verdicts.TOO_FEW_SHUFFLES in found:
        return verdicts.too_few(f"{subject} predict {any_test}.")
    elif verdicts.FAR_OFF in found:
        return f"{verdicts.far_off(subject)}."
    elif gains.get((way, CHANCE), 0) > 0:
        opening = f"{subject} beat chance on average, but clearly predict none of {tested}"
    else:
        return f"{subject} do not clearly predict {any_test}."
    if way != OTHERS or (WITHIN, MATCHED) not in gains:
        return f"{opening}."
    if gains[WITHIN, MATCHED] > 0:
        return f"{opening}; line for line, a tissue's own lines train better models."
    return f"{opening}; even line for line, they do better than a tissue's own lines."


def notes(
    parameters: TissuesParameters, scores: pd.DataFrame, contrasts: pd.DataFrame
) -> Iterator[str]:
    """`scores` are those of all layers, and `contrasts` those of the best."""
    undecided = scores.loc[scores["verdict"] == verdicts.TOO_FEW_SHUFFLES, "permutations"]
    if len(undecided):
        family = scores.groupby(["layer", "trained_on"]).size().max()
        yield verdicts.too_few_note(len(undecided), int(undecided.max()), int(family))
    if len(far_off := scores[scores["verdict"] == verdicts.FAR_OFF]):
        yield verdicts.far_off_note(far_off["drug"] + " in " + far_off["tissue"])
    rivals = contrasts[contrasts["against"] != CHANCE]
    yield from (_difference(row) for _, row in rivals.iterrows())
    if rivals.empty:
        yield Caveat(
            f"It takes {FEWEST_TISSUES} tissues to test which way of training is better, so the "
            "differences between them here may be noise."
        )
    if parameters.train_on and leading_way(scores) != NAMED:
        yield Caveat(
            f"No model could be trained on {joined(parameters.train_on)} alone: it is the tissue "
            "predicted, or has too few lines with a response and the layer."
        )


def _difference(row: pd.Series) -> str:
    first, second = {
        WITHIN: ("all other tissues", "the tissue's own lines"),
        MATCHED: ("the tissue's own lines", "as many lines of other tissues"),
    }[row["against"]]
    outcome = "better" if row["difference"] > 0 else "worse"
    relation = f"does {outcome} than" if passes(row["q_value"]) else "is not clearly different from"
    ends = interval(row["low"], row["high"], ".3f")
    return (
        f"With {row['layer']}, training on {first} {relation} training on {second}: Spearman "
        f"within folds {signed(row['difference'], '+.3f')} ({ends}), ahead in "
        f"{row['tissues_ahead']} of {row['tissues']} tissues."
    )


def protocol(
    parameters: TissuesParameters, outcome: Outcome, scores: pd.DataFrame, *, compared: bool
) -> pd.DataFrame:
    notes, methods = [], []
    kept = [e.kept_repeats for e in outcome.evaluations if isinstance(e, Transferred)]
    if MATCHED in set(scores["trained_on"]) and kept[0] < parameters.draws:
        notes.append(
            f"To stay small, the table of predictions has only the first {kept[0]:,} of "
            f"{parameters.draws:,} draws. The scores are of all."
        )
    if len(shuffles := scores.loc[scores["trained_on"] != WITHIN, "permutations"]):
        methods.append(
            "Predictions from other tissues were scored as one fold, and their Spearman's "
            "correlation was tested by shuffling the tissue's patients, with no new fit "
            f"({span(shuffles, 'shuffle')} for each test). Their intervals had no allowance for "
            "training."
        )
    if compared:
        methods.append(
            "Ways of training were compared by two-sided t-tests of Spearman's correlation within "
            "folds, with one mean difference for each tissue."
        )
    return protocol_table(notes, methods)


def tissues_methods(parameters: TissuesParameters, tables: Tables) -> str:
    scores = tables.read("scores", columns=["drug", "layer", "tissue", "trained_on", "model", "n"])
    if scores.empty:
        return say.NOTHING_SCORED
    ways = {
        WITHIN: "on its own lines, by cross-validation",
        OTHERS: "on all other tissues",
        MATCHED: "on as many lines as it has, drawn from the other tissues "
        f"({counted(parameters.draws, 'draw')})",
        NAMED: f"on {say.every(parameters.train_on)}",
    }
    used, tissues = set(scores["trained_on"]), sorted(set(scores["tissue"]))
    small = f"Tissues with under {parameters.min_lines} lines in a layer were not predicted."
    return say.paragraph(
        f"Following {say.RYDENFELT}, responses to {counted(scores['drug'].nunique(), 'drug')} "
        f"were predicted {say.models_by_layer(scores[['layer', 'model']].drop_duplicates())}, in "
        f"{counted(len(tissues), 'tissue')} ({joined(tissues)}), with "
        f"{span(scores['n'].unique(), 'cell line')} for each drug and tissue.",
        "" if parameters.tissues else small,
        Parameters(cell_lines=parameters.cell_lines).line_limits(),
        f"For each tissue, models were trained {say.every(ways[w] for w in ways if w in used)}.",
        "No patient of a tissue was among the lines of other tissues that trained its models.",
        stored_methods(tables),
    )
