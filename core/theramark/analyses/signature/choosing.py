"""From every size's accuracy to each drug's signature, if it has earned one."""

from typing import Any, cast

import numpy as np
import pandas as pd

from theramark.analyses.signature import tables as named
from theramark.analyses.signature.tables import KEY
from theramark.evaluation.outcome import Outcome
from theramark.evaluation.scores import SCORES
from theramark.evaluation.shuffles import FREE, WITHIN_TISSUE
from theramark.evaluation.signatures import FULL_MODEL, P_COLUMNS, TUNED_SIZE, SignatureSearch
from theramark.evaluation.significance import Families
from theramark.evaluation.tables import TISSUE_ONLY
from theramark.methods.signatures import smallest_near_best
from theramark.methods.significance import passes
from theramark.pages.verdicts import TISSUE_HIGHER
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.runs.analysis import Frames, Unit

_SIZED = [*KEY, "markers"]
_Q_COLUMNS = {FREE: "q_value", WITHIN_TISSUE: "q_beyond_tissue"}


class Choice:
    """The `markers` of each drug's chosen size, and the `tests` of the strongest of them."""

    def __init__(self, outcome: Outcome) -> None:
        self.computed = outcome.computed
        self.searches = cast(list[SignatureSearch], outcome.evaluations)
        self.nulls, near_best = self.searches[0].nulls, self.searches[0].near_best
        # A drug that was tested again has its rows twice.
        candidates = self.computed.read("candidates")
        self.candidates = candidates.drop_duplicates([*_SIZED, "rank"], keep="last")
        self.accuracy = _accuracy(outcome.scores.merge(candidates[KEY].drop_duplicates()))
        curves = self.accuracy[self.accuracy["predictor"] == named.FIXED_SIZE]
        chosen = [
            curve.index[smallest_near_best(curve["r2"].to_numpy(), near_best)]
            for _, curve in curves.groupby(KEY)
        ]
        self.markers = self.candidates.merge(curves.loc[chosen, [*_SIZED, "evaluation"]])
        strongest = self.markers.groupby([*_SIZED, "evaluation", "shuffles"], as_index=False)
        self.tests = strongest[list(P_COLUMNS.values())].min()

    def retests(self) -> list[Unit]:
        """More shuffles where the floor on p may be all that fails a test, once corrected."""
        if self.tests.empty:
            return []
        families, done = self._layers(len(self.nulls)), self.tests["shuffles"].to_numpy()
        granted = done
        for null in self.nulls:
            p_values = self.tests[P_COLUMNS[null]].to_numpy()
            hits = np.rint(p_values * (1 + done)).astype(np.int64) - 1
            granted = np.maximum(granted, families.raised_caps(p_values, hits, done))
        held_back = self.tests.assign(granted=granted)[granted > done]
        rows = held_back[["evaluation", "drug", "shuffles", "granted"]].to_numpy(object)
        return [
            unit for number, *test in rows for unit in self.searches[number].retest(number, *test)
        ]

    def tables(self, panel: Panel) -> Frames:
        summary = self._summary()
        summary["verdict"] = _verdicts(summary, set(panel.tissues))
        passed = summary["verdict"] != named.NONE
        markers = self.markers.merge(summary.loc[passed, [*KEY, "verdict"]])
        neighbours = self.computed.read("neighbours").drop_duplicates()
        stand_ins = neighbours.merge(markers[[*KEY, "feature"]])
        picks = self.computed.read("picks").merge(summary.loc[passed, _SIZED])
        selection, markers = stability(markers, picks, stand_ins)
        return {
            "summary": summary.assign(markers=summary["markers"].where(passed)),
            "signatures": markers.sort_values([*KEY, "rank"]),
            "accuracy": self.accuracy,
            "selection": selection,
            "stand_ins": stand_ins.sort_values([*KEY, "feature"], kind="stable"),
            "candidates": self.candidates,
            "neighbours": neighbours,
        }

    def _summary(self) -> pd.DataFrame:
        def of(predictor: str) -> pd.DataFrame:
            return self.accuracy[self.accuracy["predictor"] == predictor].set_index(KEY)

        summary = self.tests.join(of(TUNED_SIZE).drop(columns=["evaluation", "markers"]), on=KEY)
        summary = summary.join(of(FULL_MODEL)[list(SCORES)].add_prefix("full_"), on=KEY)
        summary = summary.join(of(TISSUE_ONLY)["r2"].rename("tissue_r2"), on=KEY)
        summary = summary.assign(q_beyond_tissue=np.nan)
        layers, over_layers = self._layers(), {}
        for null in self.nulls:
            q_values = layers.q_values(summary[P_COLUMNS[null]].to_numpy())
            summary[_Q_COLUMNS[null]], over_layers[null] = q_values, layers.corrected(q_values)
        # Either test counts, which is one more choice to correct for.
        either = Families(np.repeat(self.nulls, len(summary)), dict.fromkeys(self.nulls, 1))
        corrected = either.corrected(np.concatenate(list(over_layers.values())))
        return summary.assign(
            q_corrected=np.min(np.split(corrected, len(self.nulls)), axis=0),
            holds_within_tissue=passes(over_layers.get(WITHIN_TISSUE, np.nan)),
        )

    def _layers(self, tests_per_drug: int = 1) -> Families:
        """A drug whose unit failed still counts among its layer's tests."""
        left_out = self.computed.read("skipped").groupby("layer")["drug"].nunique()
        drugs = {search.key["layer"]: len(search.cohort.drugs) for search in self.searches}
        planned = pd.Series(drugs).sub(left_out, fill_value=0).astype(int)
        return Families(self.tests["layer"], (tests_per_drug * planned).to_dict())


def _accuracy(scores: pd.DataFrame) -> pd.DataFrame:
    is_size = scores["variant"].str.isdecimal()
    accuracy = scores[[*KEY, "evaluation", "n", "full_model", "outlier", *named.ACCURACY]].assign(
        predictor=scores["variant"].mask(is_size, named.FIXED_SIZE),
        markers=scores["variant"].where(is_size, "0").astype(int),
    )
    return accuracy.sort_values([*KEY, "predictor", "markers"])


def _verdicts(summary: pd.DataFrame, tissues: set[str]) -> np.ndarray:
    within = summary["holds_within_tissue"].to_numpy()
    cases: dict[str, Any] = {
        named.NONE: ~passes(summary["q_corrected"]) | (summary["r2"] <= 0),
        TISSUE_HIGHER: within & (summary["tissue_r2"] > summary["r2"]),
        named.BEYOND_TISSUE: within,
    }
    is_one_known_tissue = len(tissues) == 1 and UNKNOWN_TISSUE not in tissues
    otherwise = named.FOUND if is_one_known_tissue else named.MAYBE_TISSUE
    return np.select(list(cases.values()), list(cases), otherwise)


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
