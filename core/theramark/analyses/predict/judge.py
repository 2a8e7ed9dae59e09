"""From a model's scores and q-values to its verdict."""

import numpy as np
import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.methods.scores import hopeless, tissue_scores_higher
from theramark.methods.significance import passes, too_few_shuffles
from theramark.pages.verdicts import FAR_OFF, TISSUE_HIGHER, TOO_FEW_SHUFFLES
from theramark.panel import UNKNOWN_TISSUE

BEYOND_TISSUE = "Predictable beyond tissue"
PREDICTABLE = "Predictable"
TISSUE_UNKNOWN = "Predictable; tissue not ruled out"
UNTESTED = "Not tested"
MAYBE_TISSUE = "May be tissue alone"
NOT_PREDICTABLE = "Not predictable"


class Judge:
    """What a run can say about tissue. `tissues` has that of each of its lines."""

    def __init__(
        self, parameters: PredictParameters, scores: pd.DataFrame, tissues: "pd.Series[str]"
    ) -> None:
        self._scores = scores
        self.by_tissue, self.tissue_model = parameters.by_tissue, parameters.model == "tissue"
        self.no_tissues = bool((tissues == UNKNOWN_TISSUE).all())
        tested_within = scores["p_beyond_tissue"].notna().any()
        self.beyond_tissue = bool(tested_within) and not tissues.is_unique
        several = tissues.nunique() > 1 and not (self.by_tissue or self.tissue_model)
        self.tissue_untestable = (
            several and not self.beyond_tissue and bool(scores["permutations"].any())
        )

    def judged(self) -> pd.DataFrame:
        """The scores with `verdict` and `predictable`, and with the test that decides them.

        That test shuffles within tissue where there are several. It is in `p`, `q` and `shuffles`.
        """
        scores = self._scores
        deciding = (
            ["p_beyond_tissue", "q_beyond_tissue", "permutations_within_tissue"]
            if self.beyond_tissue
            else ["p_value", "q_value", "permutations"]
        )
        p, q, shuffles = (scores[name] for name in deciding)
        # A run without test scores was tested on Spearman alone.
        tested = scores["test_score"].fillna(scores["spearman"])
        hit, far_off = (tested > 0) & passes(q), hopeless(scores["r2"])
        rivals = (scores[name] for name in ("spearman", "r2", "tissue_spearman", "tissue_r2"))
        unknown = (self.no_tissues or self.tissue_untestable) | (
            self.by_tissue & (scores["tissue"] == UNKNOWN_TISSUE)
        )
        cases = {
            UNTESTED: shuffles == 0,
            FAR_OFF: hit & far_off,
            TISSUE_HIGHER: hit & self.beyond_tissue & tissue_scores_higher(*rivals),
            BEYOND_TISSUE: hit & self.beyond_tissue,
            TISSUE_UNKNOWN: hit & unknown,
            PREDICTABLE: hit,
            TOO_FEW_SHUFFLES: too_few_shuffles(tested, p, q, shuffles) & ~far_off,
            MAYBE_TISSUE: (tested > 0) & passes(scores["q_value"]) & ~far_off,
        }
        verdicts = np.select([np.asarray(x) for x in cases.values()], list(cases), NOT_PREDICTABLE)
        predictable = np.isin(verdicts, [BEYOND_TISSUE, TISSUE_UNKNOWN, PREDICTABLE])
        test = {"p": p, "q": q, "shuffles": shuffles, "tested": tested}
        return scores.assign(**test, predictable=predictable, verdict=verdicts)
