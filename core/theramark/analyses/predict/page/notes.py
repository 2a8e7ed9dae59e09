"""The notes that qualify the sentence that opens the page."""

import pandas as pd

from theramark.analyses.predict.judge import MAYBE_TISSUE
from theramark.analyses.predict.page.findings import Findings
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages.verdicts import (
    FAR_OFF,
    TOO_FEW_SHUFFLES,
    far_off_note,
    outlier_note,
    too_few_note,
)
from theramark.panel import UNKNOWN_TISSUE
from theramark.wording import capitalised, counted, joined, span

_SUGGESTED_SHUFFLES = 99
_NOTABLE_R2 = 0.2


def notes(findings: Findings) -> list[str]:
    written = [
        _too_few_note(findings),
        far_off_note(findings.models.loc[findings.models["verdict"] == FAR_OFF, "drug"]),
        outlier_note(findings.models),
        _rank_note(findings.models),
        _model_note(findings),
        _untested_note(findings),
        _test_note(findings),
        _tissue_note(findings),
        _choice_note(findings),
        _floor_note(findings),
        _left_out_note(findings),
    ]
    return [note for note in written if note]


def _too_few_note(findings: Findings) -> str:
    shuffles = findings.models.loc[findings.models["verdict"] == TOO_FEW_SHUFFLES, "shuffles"]
    return too_few_note(
        len(shuffles), int(max(shuffles, default=0)), findings.families["drugs"].max()
    )


def _rank_note(models: pd.DataFrame) -> str:
    """For a run that was tested on ranks alone. R² is usually near the square of Spearman."""
    missed = models[~models["predictable"] & (models["shuffles"] > 0) & models["test_score"].isna()]
    drugs = missed.loc[missed["r2"] > (2 * missed["spearman"]).clip(lower=_NOTABLE_R2), "drug"]
    if drugs.empty:
        return ""
    return (
        f"For {joined(drugs.unique().tolist(), 3)}, a model that did not pass explains much of the "
        "variance yet ranks most lines poorly, as when a marker sets a few lines apart. This run "
        "tested ranks alone, which can miss that. Run it again."
    )


def _model_note(findings: Findings) -> str:
    """Runs from before the effort could vary do not record it."""
    families = findings.families.merge(findings.tables.read("efforts"), on=["layer", "tissue"])
    sentences = []
    for model, part in families.groupby("model", sort=False):
        layers = joined([findings.phrases[name] for name in part["layer"].unique()], 3)
        source = "" if findings.tissue_model else f" from {layers}"
        sentences.append(
            f"Responses were predicted{source} by {MODELS[str(model)].phrase}, with "
            f"{span(part['folds'], 'fold')} and {span(part['repeats'], 'repeat')}."
        )
    if families["reduced"].any():
        sentences.append(
            "To save time, a slower model gets fewer folds, repeats or shuffles, unless you set "
            'them under "Advanced".'
        )
    return " ".join(sentences)


def _untested_note(findings: Findings) -> str:
    families = findings.families[findings.families["shuffles"] == 0]
    slow = families.merge(findings.tables.read("efforts"), on=["layer", "tissue"])
    if not slow["reduced"].any():
        return ""
    layers = joined([findings.phrases[name] for name in slow["layer"].unique()], 3)
    minutes = round(_SUGGESTED_SHUFFLES * slow["shuffle_seconds"].sum() / 60)
    time = counted(minutes, "minute") if minutes < 90 else counted(round(minutes / 60), "hour")
    return (
        f"{capitalised(layers)} were not tested against chance, as the model is too slow for that "
        f'by default. Set "Shuffles" to test them: {_SUGGESTED_SHUFFLES} would take about '
        f"{time} on one core."
    )


def _test_note(findings: Findings) -> str:
    if not findings.models["shuffles"].any():
        return ""
    shuffled = "shuffled within each tissue" if findings.beyond_tissue else "shuffled"
    level = f"at p ≤ {FALSE_DISCOVERY_RATE}"
    if findings.families["drugs"].max() > 1:
        family = "layer and tissue" if findings.by_tissue else "layer"
        level = (
            f"at a {FALSE_DISCOVERY_RATE:.0%} false discovery rate "
            f"(Benjamini-Hochberg over the drugs of each {family})"
        )
    return (
        f"A drug counts if held-out lines are predicted better than with responses {shuffled}, "
        f"{level}. A negative score means not predictable, never an inverse marker."
    )


def _tissue_note(findings: Findings) -> str:
    if findings.no_tissues:
        return (
            "No cell line has a tissue, so tissue could not be ruled out as the cause. "
            'To test that, add a cell-line table with a "tissue" column.'
        )
    if findings.tissue_untestable:
        return (
            "Too few cell lines share a tissue, so nothing can be tested beyond tissue. Check that "
            'the "tissue" column holds tissues, or group them more broadly.'
        )
    parts = []
    models = findings.models
    passed = models.loc[models["predictable"], "drug"]
    for layer, behind in models[models["tissue_higher"]].groupby("layer")["drug"]:
        parts.append(
            f"For {joined(behind.tolist(), 3)}, {findings.phrases[str(layer)]} beat those "
            "shuffles, but tissue alone scores higher, so that does not count."
        )
    doubtful = models.loc[
        (models["verdict"] == MAYBE_TISSUE) & ~models["drug"].isin(passed), "drug"
    ]
    if len(doubtful):
        drugs = joined(doubtful.unique().tolist(), 3)
        parts.append(f"Predictions for {drugs} beat chance, but tissue alone may explain that.")
    if unknown := int((findings.line_tissues == UNKNOWN_TISSUE).sum()):
        parts.append(
            f"Lines with no tissue ({unknown:,}) were treated as one tissue, "
            "so among them tissue could not be ruled out."
        )
    return " ".join(parts)


def _choice_note(findings: Findings) -> str:
    counts = {name: findings.families[name].nunique() for name in ("layer", "tissue")}
    several = [counted(count, name) for name, count in counts.items() if count > 1]
    return f"Picking the best of {joined(several)} is not corrected for." if several else ""


def _floor_note(findings: Findings) -> str:
    models = findings.models
    if not (most := int(models["shuffles"].max())) or _too_few_note(findings):
        return ""
    return (
        f"With at most {counted(most, 'shuffle')}, p cannot fall below {1 / (1 + most):.2g}; "
        "drugs with fewer shuffles have a higher floor."
        if models["shuffles"].nunique() > 1
        else f"With {counted(most, 'shuffle')}, p cannot fall below {1 / (1 + most):.2g}."
    )


def _left_out_note(findings: Findings) -> str:
    skipped = findings.skipped
    if skipped.empty:
        return ""
    where = "layer or tissue" if findings.by_tissue else "layer"
    partly = (
        f" for at least one {where}" if skipped["drug"].isin(findings.models["drug"]).any() else ""
    )
    drugs = counted(skipped["drug"].nunique(), "drug")
    return f'{drugs} could not be modelled{partly}; "Left out" gives the reasons.'
