"""The sentence that opens the page, and its notes. Each claim rests on a q-value."""

import pandas as pd

from theramark.analyses.tissues.parameters import TissuesParameters
from theramark.analyses.tissues.summaries import FAMILY, FEWEST_TISSUES
from theramark.analyses.tissues.tables import CHANCE, MATCHED, NAMED, OTHERS, WITHIN
from theramark.methods.scores import hopeless
from theramark.methods.significance import FALSE_DISCOVERY_RATE, passes, too_few_shuffles
from theramark.pages.verdicts import far_off, far_off_note, too_few, too_few_note
from theramark.wording import counted, interval, joined, signed


def judged(scores: pd.DataFrame) -> pd.DataFrame:
    """With `undecided`, for want of shuffles, and `far_off`: it passes, and does not count."""
    test = (scores[name] for name in ("spearman", "p_value", "q_value", "permutations"))
    unsound = passes(scores["q_value"]) & hopeless(scores["r2"])
    return scores.assign(undecided=too_few_shuffles(*test), far_off=unsound)


def doubts(scores: pd.DataFrame) -> list[str]:
    """The notes on tests that are neither found nor refuted."""
    found = []
    if len(shuffles := scores.loc[scores["undecided"], "permutations"]):
        family = int(scores.groupby(FAMILY).size().max())
        found.append(too_few_note(len(shuffles), int(shuffles.max()), family))
    if len(unsound := scores[scores["far_off"]]):
        found.append(far_off_note(unsound["drug"] + " in " + unsound["tissue"]))
    return found


def labels(parameters: TissuesParameters, summary: pd.DataFrame) -> dict[str, str]:
    """The ways of training that the run has, in the order shown."""
    every = {
        WITHIN: "Own tissue",
        OTHERS: "All other tissues",
        MATCHED: "As many other lines",
        NAMED: f"Only {joined(parameters.train_on, 2)}",
    }
    present = set(summary["trained_on"])
    return {way: label for way, label in every.items() if way in present}


def ranked_layers(summary: pd.DataFrame) -> list[str]:
    """First the layer that carries over best."""
    lead = summary[summary["trained_on"] == _leading(summary)]
    layers = lead.groupby("layer").agg(hits=("predicted", "sum"), mean=("spearman", "mean"))
    layers = layers.reindex(summary["layer"].unique())
    return layers.sort_values(["hits", "mean"], ascending=False).index.tolist()


def _leading(summary: pd.DataFrame) -> str:
    return NAMED if (summary["trained_on"] == NAMED).any() else OTHERS


def verdict(
    parameters: TissuesParameters,
    scores: pd.DataFrame,
    summary: pd.DataFrame,
    contrasts: pd.DataFrame,
) -> str:
    layer, way = ranked_layers(summary)[0], _leading(summary)
    rows = summary[(summary["layer"] == layer) & (summary["trained_on"] == way)]
    family = scores[(scores["layer"] == layer) & (scores["trained_on"] == way)]
    source = joined(parameters.train_on) if way == NAMED else "other tissues"
    subject = f"models of {layer} trained on {source}"
    hits, tests = int(rows["predicted"].sum()), int(rows["drugs"].sum())
    if len(rows) == 1:
        tested = f"{counted(tests, 'drug')} in {rows['tissue'].iloc[0]}"
    else:
        tested = f"{tests:,} pairs of drug and tissue"
    none = f"any of {tested}"
    if tests == 1:
        none = f"{family['drug'].iloc[0]} in {rows['tissue'].iloc[0]}"
    if hits:
        opening = f"{subject} predict {hits:,} of {tested}"
    elif family["undecided"].any():
        return too_few(f"{subject} predict {none}.")
    elif family["far_off"].any():
        return f"{far_off(subject)}."
    elif _lean(contrasts, layer, way, CHANCE) > 0:
        opening = f"{subject} beat chance on average, but clearly predict none of {tested}"
    else:
        return f"{subject} do not clearly predict {none}."
    lean = _lean(contrasts, layer, WITHIN, MATCHED) if way == OTHERS else 0
    endings = {
        1: "; line for line, a tissue's own lines train better models.",
        0: ".",
        -1: "; even line for line, they do better than a tissue's own lines.",
    }
    return opening + endings[lean]


def _lean(contrasts: pd.DataFrame, layer: str, way: str, against: str) -> int:
    """1 if `way` is clearly ahead, -1 if it is clearly behind, and otherwise 0."""
    clear = contrasts[passes(contrasts["q_value"])]
    gains = clear.set_index(["layer", "trained_on", "against"])["difference"]
    gain = gains.get((layer, way, against), 0)
    return int(gain > 0) - int(gain < 0)


def notes(
    parameters: TissuesParameters, summary: pd.DataFrame, contrasts: pd.DataFrame
) -> list[str]:
    layers = ranked_layers(summary)
    rivals = contrasts[(contrasts["layer"] == layers[0]) & (contrasts["against"] != CHANCE)]
    found = [_difference(row) for _, row in rivals.iterrows()]
    if rivals.empty:
        found.append(
            f"It takes {FEWEST_TISSUES} tissues to test which way of training is better, so the "
            "differences between them here may be noise."
        )
    if parameters.train_on and _leading(summary) != NAMED:
        found.append(
            f"No model could be trained on {joined(parameters.train_on)} alone: it is the tissue "
            "predicted, or has too few lines with a response and the layer."
        )
    counting = (
        f"Drugs count as predicted at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}, over "
        "all drugs and tissues with the same layer and training."
    )
    if len(layers) > 1:
        counting += f" {layers[0]} is the best of {len(layers)} layers, which is not corrected for."
    return [*found, counting]


def _difference(row: pd.Series) -> str:
    first, second = {
        WITHIN: ("all other tissues", "the tissue's own lines"),
        MATCHED: ("the tissue's own lines", "as many lines of other tissues"),
    }[row["against"]]
    clear = passes(row["q_value"])
    outcome = "better" if row["difference"] > 0 else "worse"
    relation = f"does {outcome} than" if clear else "is not clearly different from"
    return (
        f"With {row['layer']}, training on {first} {relation} training on {second}: Spearman "
        f"{signed(row['difference'], '+.3f')} ({interval(row['low'], row['high'], '.3f')}), "
        f"ahead in {row['tissues_ahead']} of {row['tissues']} tissues."
    )
