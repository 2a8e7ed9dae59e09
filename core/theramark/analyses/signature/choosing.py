"""From every size's accuracy to each drug's signature, if it has earned one."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import special

from theramark.analyses.signature import tables as named
from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import KEY
from theramark.methods.fold_scores import TRAINING_ALLOWANCE
from theramark.methods.signatures import smallest_near_best
from theramark.methods.significance import passes
from theramark.pages.verdicts import TISSUE_HIGHER, q_values
from theramark.tables import Tables

_SIZED = [*KEY, "markers"]


def chosen_tables(
    parameters: SignatureParameters,
    computed: Tables,
    planned: Mapping[str, int],
    *,
    one_known_tissue: bool,
) -> dict[str, pd.DataFrame]:
    """`planned` counts each layer's drugs, with those whose units failed."""
    models = computed.read("models")
    accuracy = _accuracy(computed.read("repeats").merge(models[[*KEY, "n"]]), parameters.repeats)
    if accuracy.empty:
        return {}
    curves = accuracy[accuracy["predictor"] == named.FIXED_SIZE]
    sizes = [
        curve.iloc[smallest_near_best(curve["r2"].to_numpy(), parameters.near_best)][_SIZED]
        for _, curve in curves.groupby(KEY)
    ]
    markers = computed.read("candidates").merge(pd.DataFrame(sizes).astype({"markers": int}))
    summary = _summary(models, accuracy, markers, planned)
    summary["verdict"] = _verdicts(summary, one_known_tissue=one_known_tissue)
    summary = against_tissue(summary)
    passed = summary["verdict"] != named.NONE
    markers = markers.merge(summary.loc[passed, [*KEY, "verdict"]])
    stand_ins = computed.read("neighbours").merge(markers[[*KEY, "feature"]])
    picks = computed.read("picks").merge(summary.loc[passed, _SIZED])
    selection, markers = stability(markers, picks, stand_ins)
    return {
        "summary": summary.assign(markers=summary["markers"].where(passed)),
        "signatures": markers.sort_values([*KEY, "rank"]),
        "accuracy": accuracy,
        "selection": selection,
        "stand_ins": stand_ins.sort_values([*KEY, "feature"], kind="stable"),
    }


def _accuracy(repeats: pd.DataFrame, wanted: int) -> pd.DataFrame:
    """Repeats are not further samples, so their standard errors are averaged, not pooled."""
    points = repeats.sort_values("repeat").groupby([*KEY, "predictor", "markers"])
    means = points[["r2", "error", "spearman", "n"]].mean()[points.size() == wanted].reset_index()
    margin = means["error"] * np.sqrt(TRAINING_ALLOWANCE) * special.stdtrit(means["n"] - 1, 0.975)
    return means.assign(r2_low=means["r2"] - margin, r2_high=(means["r2"] + margin).clip(upper=1))


def _summary(
    models: pd.DataFrame, accuracy: pd.DataFrame, markers: pd.DataFrame, planned: Mapping[str, int]
) -> pd.DataFrame:
    def of(predictor: str) -> pd.DataFrame:
        return accuracy[accuracy["predictor"] == predictor].set_index(KEY)

    tests = markers.groupby(KEY)[["markers", "p_value", "p_beyond_tissue"]].min()
    summary = tests.join(of(named.TUNED_SIZE)[["r2", "r2_low", "r2_high", "spearman"]])
    summary = summary.assign(
        full_r2=of(named.FULL_MODEL)["r2"], tissue_r2=of(named.TISSUE_ONLY)["r2"]
    )
    for p, q in (("p_value", "q_value"), ("p_beyond_tissue", "q_beyond_tissue")):
        summary[q] = q_values(summary.reset_index(), p, ["layer"], planned.__getitem__)
    return summary.reset_index().merge(models)


def _verdicts(summary: pd.DataFrame, *, one_known_tissue: bool) -> np.ndarray:
    free, within = (passes(summary[q]) for q in ("q_value", "q_beyond_tissue"))
    cases = {
        named.NONE: ~(free | within) | (summary["r2"] <= 0),
        named.BEYOND_TISSUE: within,
    }
    otherwise = named.FOUND if one_known_tissue else named.MAYBE_TISSUE
    return np.select(list(cases.values()), list(cases), otherwise)


def against_tissue(summary: pd.DataFrame) -> pd.DataFrame:
    """A signature is not beyond tissue if tissue alone explains more."""
    behind = (summary["verdict"] == named.BEYOND_TISSUE) & (summary["tissue_r2"] > summary["r2"])
    return summary.assign(verdict=summary["verdict"].mask(behind, TISSUE_HIGHER))


def stability(
    markers: pd.DataFrame, picks: pd.DataFrame, stand_ins: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """How often each feature was picked, and `markers` with their shares added."""
    marker = [*KEY, "feature"]
    picks = picks.assign(share=1 / picks.groupby(KEY)["training_set"].transform("nunique"))
    selection = picks.groupby(marker)["share"].sum().round(9).rename("selected").reset_index()
    alike = pd.concat([stand_ins, markers[marker].assign(stand_in=markers["feature"])])
    either = alike.merge(picks.rename(columns={"feature": "stand_in"}), on=[*KEY, "stand_in"])
    shares = either.drop_duplicates([*marker, "training_set"]).groupby(marker)["share"].sum()
    markers = markers.merge(selection, how="left").merge(
        shares.round(9).rename("selected_or_stand_in").reset_index(), how="left"
    )
    by_share = selection.sort_values(
        [*KEY, "selected"], ascending=[True, True, False], kind="stable"
    )
    return by_share, markers.fillna(dict.fromkeys(named.STABILITY, 0.0))
