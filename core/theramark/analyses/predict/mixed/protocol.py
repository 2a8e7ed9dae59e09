"""What a run of the mixed model did, as its notes and methods say."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.analyses.predict.parameters import PredictParameters
from theramark.evaluation.adjustment import Adjustment, covariate_names
from theramark.evaluation.borrowing import borrowing_methods, borrowing_notes
from theramark.evaluation.protocol import CORRECTED, protocol_table
from theramark.evaluation.shuffles import WITHIN_TISSUE, nulls_for
from theramark.methods.covariates import GENERAL_SENSITIVITY, term_values
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages.paragraph import every, q_values
from theramark.panel import Panel
from theramark.screens.borrowed import Borrowed
from theramark.wording import Caveat, counted, joined, quoted, significant

_MODEL = (
    "The model was the sum of {}, a random effect with a kernel for each continuous layer, and a "
    "few single-feature effects (SuSiE; Wang et al., 2020, JRSS B), which gave inclusion "
    "probabilities and 95% credible sets. Variances were estimated for each drug by one step of "
    "REML under a weak prior. The gain is the PVE less that of the same model without layers."
)
_TEST = (
    "Each layer was tested on normal scores of the response, less {}, with one line for each "
    "patient. A kernel statistic over all features and the strongest single feature were referred "
    "to approximations of their permutation distributions, and joined by Simes's rule, as were "
    "the layers."
)
_GENERAL = (
    "General sensitivity was each line's score on the first principal component of the drugs "
    "unrelated to the one predicted (Geeleher et al., 2016)."
)


def mixed_protocol(
    panel: Panel, parameters: PredictParameters, borrowed: Borrowed | None
) -> pd.DataFrame:
    names = covariate_names(panel, parameters.covariates)
    layers = list(panel.layers) if borrowed else parameters.layers_read(panel)
    within = not parameters.by_tissue and WITHIN_TISSUE in nulls_for(panel, layers)
    tissue = ["tissue"] * (panel.tissues.nunique() > 1 and not parameters.by_tissue)
    choices = ["layers"] * (len(layers) > 1)
    choices += ["tissues"] * parameters.by_tissue
    methods = [
        _MODEL.format(", ".join(["an intercept", *tissue, *names])),
        *borrowing_methods(borrowed),
        _GENERAL if GENERAL_SENSITIVITY in names else "",
        _TEST.format(every(["tissue"] * within + names) or "its mean"),
        q_values("the drugs of each model"),
        CORRECTED.format(f"the single {every(choices)}") if choices else "",
    ]
    notes = [
        *_unused_settings(parameters),
        *borrowing_notes(borrowed),
        *_without_covariates(panel, parameters, names),
        f"Signal is judged at a {FALSE_DISCOVERY_RATE:.0%} false discovery rate. A gain is clear "
        "if it reaches 1% and its 95% interval lies above zero.",
    ]
    return protocol_table(notes, filter(None, methods))


def _unused_settings(parameters: PredictParameters) -> Iterator[str]:
    if labels := [quoted(field.label) for field in parameters.set_in_vain()]:
        yield Caveat(
            f"{joined(labels)} had no effect, as the mixed model's test needs no shuffles. For a "
            "test by shuffling, choose another model."
        )


def _without_covariates(
    panel: Panel, parameters: PredictParameters, names: list[str]
) -> Iterator[str]:
    drugs, columns = parameters.drugs_read(panel), [n for n in names if n in panel.samples]
    if adjustment := Adjustment.of(panel, columns, drugs):
        tested = panel.response[drugs].notna().any(axis="columns").to_numpy()
        given, lines = term_values(panel.samples, adjustment.terms).T, panel.response.index
        wild = [
            f"{significant(given[term, line])} as the {adjustment.terms[term][0]} of {lines[line]}"
            for term, line in np.argwhere(np.isnan(adjustment.values) & ~np.isnan(given) & tested)
        ]
        if wild:
            yield Caveat(
                f"Left out with its line, as it lies far from all others: {joined(wild, 3)}."
            )
        if lacking := int((tested & np.isnan(given).any(axis=0)).sum()):
            yield f"Left out: {counted(lacking, 'line')} with no value for a covariate."
        if categories := [name for name, level in adjustment.terms if level]:
            yield f"The values of {every(categories)} were taken as categories."
