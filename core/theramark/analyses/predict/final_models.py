"""Final models as rows of a run's tables, and back."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from theramark.analyses.predict.tables import OMICS_ALONE, TOP_MARKERS
from theramark.evaluation.cohort import Cohort
from theramark.evaluation.definition import Evaluation
from theramark.evaluation.held_out import HeldOut
from theramark.evaluation.rows import Rows
from theramark.evaluation.tables import ALL_LAYERS
from theramark.methods.covariates import CovariateEffects
from theramark.methods.models.catalogue import MODELS
from theramark.methods.models.fitted import LEAF, Fitted, Trees
from theramark.methods.models.inputs import Inputs
from theramark.methods.models.mixed.explanation import Explained
from theramark.screens.screen import REFERENCE
from theramark.stored_models.fits import Fits
from theramark.tables import Tables

_HELD_OUT = ["drug", "cell_line", "repeat", "fold", "observed", "predicted"]


def has_components(model: str) -> bool:
    return model in MODELS and MODELS[model].has_components


def components(model: str, size: Any) -> Any:
    """A model's `size`, if that counts components."""
    return size if has_components(model) else np.nan


class PredictionRows(Evaluation):
    def prediction_rows(self, held: HeldOut) -> Rows:
        table, columns = super().prediction_rows(held)
        return table, {**columns, "components": components(self.key["model"], columns["size"])}


def model_rows(name: str, model: Fitted, cohort: Cohort) -> Iterator[Rows]:
    """`model` predicts the cohort's one drug in the user's units."""
    inputs, trained = cohort.inputs, np.flatnonzero(cohort.measured[0])
    numbers = {part: getattr(model, part) for part in ("intercept", "response_scale", "curvature")}
    yield "models", {**numbers, "size": model.size, "features": model.kept.size}
    if effects := model.covariates:
        names, categories = np.array(effects.terms, object).T
        sizes = {"centre": effects.centre, "sd": effects.sd, "effect": effects.effect}
        yield "covariate_effects", {"covariate": names, "category": categories, **sizes}
    if model.tissue_effects is not None:
        seen = np.unique(inputs.tissues)
        tissues = np.array(inputs.tissue_names, object)[seen]
        yield "tissue_effects", {"line_tissue": tissues, "effect": model.tissue_effects[seen]}
    if not model.kept.size:
        return
    yield from _coefficient_rows(name, model.turned(inputs.signs(model.kept)), inputs)
    if (trees := model.trees) is None:
        return
    yield "tree_nodes", _node_columns(model, trees, pd.Index(inputs.named(model.kept)[1]))
    if trees.roots.size == 1:
        values = inputs.values(model.kept, trained)
        nodes = trees.leaves(np.where(np.isfinite(values), values, model.centre))[:, 0]
        yield "leaves", {"cell_line": inputs.lines[trained].to_numpy(), "node": nodes}


def _coefficient_rows(name: str, model: Fitted, inputs: Inputs) -> Iterator[Rows]:
    by_name, empty = inputs.in_name_order(model.kept), np.full(model.kept.size, np.nan)
    layers, features = (
        pd.Index(inputs.names[column]).take(model.kept[by_name]) for column in ("layer", "feature")
    )
    measure = empty if model.importance is None else model.importance[by_name]
    columns = {
        "feature": features,
        "feature_layer": layers,
        "coefficient": model.weights[by_name],
        "vip": measure if has_components(name) else empty,
        "importance": empty if has_components(name) else measure,
        "centre": model.centre[by_name],
        "scale": model.scale[by_name],
    }
    yield "coefficients", columns
    if not isinstance(model, Explained):
        top = np.argsort(-np.abs(model.weights[by_name]).round(12), kind="stable")[:TOP_MARKERS]
        yield "top_markers", {"feature": features[top], "rank": 1 + np.arange(top.size)}


def _node_columns(model: Fitted, trees: Trees, features: "pd.Index[str]") -> dict[str, np.ndarray]:
    nodes, leaf = np.arange(trees.feature.size), trees.feature == LEAF
    splits = {"threshold": trees.threshold, "below": trees.below, "above": trees.above}
    return {
        "node": nodes,
        "root": np.isin(nodes, trees.roots),
        "feature": np.array([*features, None], object)[trees.feature],
        **{name: np.where(leaf, np.nan, values) for name, values in splits.items()},
        "predicted": model.intercept + model.response_scale * trees.value,
        "lines": trees.lines,
    }


def named(tables: Tables, *, by_tissue: bool) -> dict[str, tuple[str, str]]:
    """Each layer and tissue that has models, by its name. None of them reads a reference."""
    pairs = tables.read("scores", columns=["layer", "tissue"]).drop_duplicates()
    for is_learned in tables.read("reference")["learned_from_layers"]:
        pairs = pairs[~pairs["layer"].isin([REFERENCE] if is_learned else [REFERENCE, ALL_LAYERS])]
    ordered = sorted(pairs.itertuples(index=False), key=lambda pair: (pair[0] != ALL_LAYERS, pair))
    return {
        f"{layer} in {tissue}" if by_tissue else layer: (layer, tissue) for layer, tissue in ordered
    }


def read(tables: Tables, layer: str, tissue: str) -> Fits:
    """With a reference, the model of all layers is that of a line which it has not screened."""
    borrows = layer == ALL_LAYERS and tables.rows("reference") > 0

    def rows(table: str) -> pd.DataFrame:
        return tables.read(table, layer=OMICS_ALONE if borrows else layer, tissue=tissue)

    scores = tables.read("scores", layer=layer, tissue=tissue).set_index("drug")
    models = rows("models").set_index("drug")
    sizes = scores["size"]
    drugs = {
        drug: Fitted(
            models["intercept"][drug],
            models["response_scale"][drug],
            int(sizes[drug]),
            curvature=models["curvature"][drug],
        )
        for drug in scores.index
    }
    terms, nodes, effects, covariates = (
        part[part["drug"].isin(drugs)]
        for part in map(rows, ("coefficients", "tree_nodes", "tissue_effects", "covariate_effects"))
    )
    by_feature = terms.groupby(["feature_layer", "feature"])
    features = by_feature.size().index.set_names(["layer", "feature"]).to_frame(index=False)
    for drug, part in terms.assign(kept=by_feature.ngroup()).groupby("drug"):
        drugs[drug] = _with_terms(drugs[drug], part).unturned()
    for drug, part in nodes.groupby("drug"):
        names = pd.Index(features["feature"])[drugs[drug].kept]
        drugs[drug] = _with_trees(drugs[drug], part, names)
    for drug, part in covariates.groupby("drug"):
        named = list(zip(part["covariate"], part["category"], strict=True))
        numbers = (part[name].to_numpy() for name in ("centre", "sd", "effect"))
        drugs[drug] = replace(drugs[drug], covariates=CovariateEffects(named, *numbers))
    tissues = sorted(set(effects["line_tissue"]))
    for drug, part in effects.groupby("drug"):
        by_tissue = part.set_index("line_tissue")["effect"].reindex(tissues, fill_value=0.0)
        drugs[drug] = replace(drugs[drug], tissue_effects=by_tissue.to_numpy())
    held_out = tables.read(
        "omics_predictions" if borrows else "predictions",
        columns=_HELD_OUT,
        layer=layer,
        tissue=tissue,
        drug=list(drugs),
    )
    # The run's own scores had the reference's measurements to go by.
    model, judged = scores["model"].iloc[0], scores.iloc[:0] if borrows else scores
    return Fits(
        model,
        [] if model == "tissue" else features["layer"].unique().tolist() or [layer],
        features,
        tissues,
        drugs,
        sorted(held_out["cell_line"].unique()),
        held_out,
        dict(judged["q_corrected"].dropna()),
        dict(judged["spearman"]),
        dict(judged["gain"].dropna()),
    )


def _with_terms(model: Fitted, terms: pd.DataFrame) -> Fitted:
    importance = terms["vip"].fillna(terms["importance"])
    return replace(
        model,
        kept=terms["kept"].to_numpy(),
        centre=terms["centre"].to_numpy(),
        scale=terms["scale"].to_numpy(),
        weights=terms["coefficient"].to_numpy(),
        importance=importance.to_numpy() if importance.notna().any() else None,
    )


def _with_trees(model: Fitted, nodes: pd.DataFrame, features: "pd.Index[str]") -> Fitted:
    below, above = (nodes[side].fillna(LEAF).to_numpy(np.int64) for side in ("below", "above"))
    trees = Trees(
        roots=np.flatnonzero(nodes["root"]),
        feature=features.get_indexer(pd.Index(nodes["feature"])),
        threshold=nodes["threshold"].to_numpy(),
        below=below,
        above=above,
        value=(nodes["predicted"].to_numpy() - model.intercept) / model.response_scale,
        lines=nodes["lines"].to_numpy(),
    )
    return replace(model, trees=trees)
