"""How well a model's predictions, and the training screen itself, agree with the target."""

from collections.abc import Iterable, Mapping
from functools import partial

import numpy as np
import pandas as pd

from theramark.analyses.predict.selection import FEWEST_PATIENTS
from theramark.analyses.transfer.parameters import TransferParameters
from theramark.analyses.transfer.tables import ALL, TABLES, UNSEEN
from theramark.arrays import FloatArray
from theramark.methods.accuracy import concordant_pairs
from theramark.methods.cross_validation import predict_by_tissue
from theramark.methods.folds import nested_folds
from theramark.methods.permutation import Shuffler
from theramark.methods.rank_test import rank_test, unit_ranks
from theramark.methods.scores import r2_apart_from_level, spearman_interval
from theramark.methods.significance import benjamini_hochberg
from theramark.methods.spread import spread_factors
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, seeded_rng
from theramark.stored_models.aligning import Aligned
from theramark.stored_models.kinship import Kinship

_TISSUE_FOLDS = 10


def layer_label(layers: Iterable[str]) -> str:
    return " + ".join(layers) or "tissue"


def score_model(
    aligned: Aligned,
    target: Panel,
    lines: pd.DataFrame,
    pairs: Mapping[str, str],
    parameters: TransferParameters,
    progress: Progress,
) -> Frames:
    """`lines` has tissue, patient and seen. `pairs` maps each drug to its name in the target."""
    model, layer = aligned.model, layer_label(aligned.model.about.layers)
    lines = lines.loc[aligned.lines].rename_axis("cell_line")
    by_tissue = lines["tissue"].nunique() > 1
    predicted, missing = aligned.predictions(), aligned.missing_weight()
    sign = model.about.response.sign
    tests, predictions = [], []
    for number, (drug, other) in enumerate(pairs.items()):
        progress(number / len(pairs))
        rows = lines.assign(observed=target.response[other], predicted_as_trained=predicted[drug])
        rows = rows[np.isfinite(rows["observed"])]
        rows["truth"] = target.sign * rows["observed"]
        rows["guess"] = sign * rows["predicted_as_trained"]
        if not aligned.absolute:
            rows["predicted_as_trained"] = np.nan
        key = {"drug": drug, "target_drug": other, "layer": layer, "model": model.about.model}
        response_sd = abs(model.drugs[drug].response_scale) or 1
        # An SD of the training response becomes an SD of the target's. No rank changes.
        rows["guess"] *= rows["observed"].std(ddof=0) / response_sd
        rows["by_tissue"] = _tissue_means(rows, parameters.seed)
        for name, tested in ((UNSEEN, rows[~rows["seen"]]), (ALL, rows)):
            scores = _scores(tested, drug, parameters, by_tissue=by_tissue)
            tests.append({**key, "lines": name, **scores, "missing_weight": missing[drug]})
        departure = target.sign * (rows["guess"] - rows["guess"].mean())
        predictions.append(rows.assign(**key, predicted=rows["observed"].mean() + departure))
    return {
        "tests": pd.DataFrame(tests, columns=list(TABLES["tests"].columns)),
        "predictions": pd.concat(predictions).reset_index(),
        "features": aligned.layers,
    }


def _tissue_means(rows: pd.DataFrame, seed: int) -> FloatArray:
    """Each line's `truth` as the target's other patients of its tissue predict it."""
    patients, tissues = (pd.factorize(rows[name])[0] for name in ("patient", "tissue"))
    if np.unique(patients).size < FEWEST_PATIENTS or np.unique(tissues).size in (1, len(rows)):
        return np.full(len(rows), np.nan)
    folds = nested_folds(patients, _TISSUE_FOLDS, seeded_rng(seed, "tissue folds"))
    return predict_by_tissue(rows["truth"].to_numpy(np.float64), tissues, folds)


def _accuracy(rows: pd.DataFrame) -> dict[str, float]:
    truth, guess, means = (rows[c].to_numpy(np.float64) for c in ("truth", "guess", "by_tissue"))
    scores = {"r2": r2_apart_from_level(guess, truth)}
    if np.isfinite(means).all():
        scores["tissue_spearman"] = _spearman(np.array([means, truth]))
        scores["tissue_r2"] = r2_apart_from_level(means, truth)
    return scores


def _scores(
    rows: pd.DataFrame, drug: str, parameters: TransferParameters, *, by_tissue: bool
) -> dict[str, float]:
    """In `truth` and `guess`, higher is more sensitive."""
    patients, tissues = (pd.factorize(rows[name])[0] for name in ("patient", "tissue"))
    if np.unique(patients).size < FEWEST_PATIENTS or rows["truth"].nunique() < 2:
        return {"n": len(rows)}
    truth, guess = (unit_ranks(rows[name].to_numpy(np.float64)) for name in ("truth", "guess"))
    rng = partial(seeded_rng, parameters.seed, drug)
    test = partial(rank_test, guess, truth, most=parameters.permutations)
    spread = spread_factors(guess[None], truth, tissues).item()
    free = test(Shuffler(patients, np.zeros_like(tissues)), rng("free"), spread=spread)
    low, high = spearman_interval(guess[None], truth, patients, rng("interval"))
    right, pairs = concordant_pairs(truth[:, None], guess[:, None])
    return {
        "n": len(rows),
        "spearman": float(truth @ guess),
        "spearman_low": low,
        "spearman_high": high,
        "concordance": float(right[0] / max(pairs[0], 1)),
        **_accuracy(rows),
        "permutations": free.shuffles,
        "p_value": free.p_value,
        "p_beyond_tissue": (
            test(Shuffler(patients, tissues), rng("tissue")).p_value if by_tissue else np.nan
        ),
    }


def shared_responses(
    screen: Panel, target: Panel, kinship: Kinship, pairs: Mapping[str, str]
) -> pd.DataFrame:
    """A row for each drug and line that both screens measured."""
    lines = kinship.match.index
    ours = screen.response.loc[kinship.match.tolist(), list(pairs)].to_numpy(np.float64).T
    theirs = target.response.loc[lines, list(pairs.values())].to_numpy(np.float64).T
    drug, line = np.nonzero(np.isfinite(ours) & np.isfinite(theirs))
    names = {"drug": pd.Index(list(pairs))[drug], "cell_line": lines[line]}
    values = {"training": ours[drug, line], "target": theirs[drug, line]}
    return pd.DataFrame({**names, "tissue": target.tissues[lines[line]].to_numpy(), **values})


def scores_table(
    tests: pd.DataFrame, shared: pd.DataFrame, direction: int, planned: Mapping[str, int]
) -> pd.DataFrame:
    """`direction` is 1 if the two screens' responses run the same way, and otherwise -1.

    `planned` counts each layer's drugs, so that those whose unit failed still count towards q.
    """
    failed = pd.Series(planned).sub(tests.groupby("layer")["drug"].nunique(), fill_value=0)
    scores = tests.sort_values(
        ["layer", "lines", "drug"], ascending=[True, False, True], ignore_index=True
    )
    for p, q in (("p_value", "q_value"), ("p_beyond_tissue", "q_beyond_tissue")):
        scores[q] = np.nan
        for _, family in scores.dropna(subset=p).groupby(["layer", "lines"]):
            size = len(family) + int(failed[family["layer"].iloc[0]])
            scores.loc[family.index, q] = benjamini_hochberg(family[p].to_numpy(), size)
    agreement = {
        drug: direction * _spearman(rows[["training", "target"]].to_numpy().T)
        for drug, rows in shared.groupby("drug")
        if len(rows) >= FEWEST_PATIENTS
    }
    return scores.assign(
        screen_agreement=scores["drug"].map(agreement),
        shared_lines=scores["drug"].map(shared["drug"].value_counts()).fillna(0),
    )


def _spearman(pair: FloatArray) -> float:
    return float(np.vecdot(*unit_ranks(pair)))
