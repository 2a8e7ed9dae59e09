"""From the draws of the chains to the tables that people read."""

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse import context
from theramark.analyses.lacrosse.fitting import FittedLacrosse, estimator_for
from theramark.analyses.lacrosse.held_out import variance_explained
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.selection import Selection
from theramark.analyses.lacrosse.tables import CONFIDENT, HIGHEST_R_HAT
from theramark.arrays import FloatArray
from theramark.errors import InputError
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.diagnostics import diagnose
from theramark.methods.lacrosse.model import mean_model
from theramark.methods.lacrosse.sampler import TRACED
from theramark.methods.lacrosse.state import State
from theramark.methods.lacrosse.summaries import Summary, summarise
from theramark.panel import Panel
from theramark.runs.analysis import Frames
from theramark.tables import Tables

_LEAST_INCLUSION = 0.02
_GENERAL_CORRELATION = 0.7


def posterior_tables(panel: Panel, parameters: LacrosseParameters, computed: Tables) -> Frames:
    trace, chains = _finished_chains(parameters, computed)
    selection = Selection.of(panel, parameters)
    screen = selection.screen()
    design = Design.of(screen, estimator_for(parameters).prior)
    summary = summarise(design, chains)
    fitted = FittedLacrosse.of(selection, mean_model(design, [d for c in chains for d in c]))
    features = selection.features().iloc[design.kept].reset_index(drop=True)
    features["genes"] = features["genes"].map(";".join)
    loadings = _by_lc(
        pd.DataFrame({"drug": selection.drugs}),
        loading=summary.loadings,
        inclusion=summary.loading_inclusion,
    )
    weights = _weights(summary, features)
    lines = pd.DataFrame({"cell_line": selection.lines, "tissue": screen.tissues})
    leading = context.leading_features(weights)
    traced = trace[list(TRACED)].to_numpy(float).reshape(len(chains), parameters.sweeps, -1)
    return {
        "lcs": _lcs(summary, context.general_correlations(selection, summary.activity)),
        "loadings": loadings,
        "weights": weights,
        "shares": _shares(design, summary),
        "activities": _by_lc(lines, activity=summary.activity, expected=summary.expected),
        "maps": context.maps(selection, loadings, leading),
        **context.correlation_tables(screen, design, features, leading, summary.activity),
        "trace": trace,
        "diagnostics": pd.DataFrame(
            [
                (name, r_hat, ess, r_hat <= HIGHEST_R_HAT)
                for name, (r_hat, ess) in diagnose(design, traced, chains).items()
            ],
            columns=["quantity", "r_hat", "ess", "agree"],
        ),
        "drugs": context.drugs(selection).assign(
            intercept=fitted.model.intercept,
            sd=design.response_scale,
            pve=variance_explained(computed.read("predictions"))
            .reindex(selection.drugs)
            .to_numpy(),
        ),
        "skipped": pd.DataFrame(selection.reasons.items(), columns=["drug", "reason"]),
        "facts": context.facts(selection, features),
        **fitted.to_frames(),
        "checkpoints": pd.DataFrame(),
        "draws": pd.DataFrame(),
    }


def _finished_chains(
    parameters: LacrosseParameters, computed: Tables
) -> tuple[pd.DataFrame, list[list[State]]]:
    """The trace and the draws of the chains in which no stretch failed."""
    trace = computed.read("trace").sort_values(["chain", "sweep"])
    finished = trace.loc[trace["sweep"] == parameters.sweeps, "chain"]
    if finished.empty:
        raise InputError("No chain ran to its end. Start the run again.")
    draws = computed.read("draws").sort_values("round")
    chains = [list(map(State.from_text, draws["state"][draws["chain"] == c])) for c in finished]
    return trace[trace["chain"].isin(finished)], chains


def _by_lc(names: pd.DataFrame, **matrices: FloatArray) -> pd.DataFrame:
    """Matrices of LCs by the rows of `names`, in long form."""
    lc, row = np.indices(next(iter(matrices.values())).shape).reshape(2, -1)
    cells = {name: matrix.ravel() for name, matrix in matrices.items()}
    return names.iloc[row].assign(lc=lc + 1, **cells)


def _weights(summary: Summary, features: pd.DataFrame) -> pd.DataFrame:
    lc, column = np.nonzero(summary.weight_inclusion >= _LEAST_INCLUSION)
    weights = features.iloc[summary.markers[column]].assign(
        lc=lc + 1,
        weight=summary.weights[lc, column],
        inclusion=summary.weight_inclusion[lc, column],
    )
    return weights.sort_values(["lc", "inclusion"], ascending=[True, False], kind="stable")


def _lcs(summary: Summary, correlations: FloatArray) -> pd.DataFrame:
    # With few kinds of drug, the largest kind alone would pass for general sensitivity.
    broad = ((summary.loadings > 0) & (summary.loading_inclusion >= CONFIDENT)).mean(axis=1) > 0.5
    strength = broad * np.nan_to_num(correlations)
    return pd.DataFrame(
        {
            "lc": 1 + np.arange(correlations.size),
            "recurrence": summary.recurrence.mean(axis=1),
            "chains": (summary.recurrence >= CONFIDENT).sum(axis=1),
            "variance_explained": summary.variance_explained,
            "drugs": (summary.loading_inclusion >= CONFIDENT).sum(axis=1),
            "markers": (summary.weight_inclusion >= CONFIDENT).sum(axis=1),
            "general_correlation": correlations,
            "general": strength == strength.max(initial=_GENERAL_CORRELATION),
        }
    )


def _shares(design: Design, summary: Summary) -> pd.DataFrame:
    backgrounds = [("background", layer) for layer in design.layers]
    sources = [("markers", ""), *backgrounds, ("tissue", ""), ("unexplained", "")]
    present = np.array([True, *(design.blocks.ranks > 0), True])
    names = pd.DataFrame(sources, columns=["source", "layer"])
    return _by_lc(names[present], share=summary.shares[:, present])
