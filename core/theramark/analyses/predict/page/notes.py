"""The notes that qualify the sentence that opens the page."""

from theramark.analyses.predict.page.findings import Findings
from theramark.evaluation.protocol import stored_notes
from theramark.evaluation.verdicts import MAYBE_TISSUE
from theramark.methods.models.catalogue import MODELS
from theramark.pages.verdicts import (
    FAR_OFF,
    TOO_FEW_SHUFFLES,
    far_off_note,
    outlier_note,
    too_few_note,
)
from theramark.panel import UNKNOWN_TISSUE
from theramark.wording import joined


def notes(findings: Findings) -> list[str]:
    models = findings.models
    undecided = models.loc[models["verdict"] == TOO_FEW_SHUFFLES, "shuffles"]
    written = [
        too_few_note(len(undecided), int(max(undecided, default=0)), len(models)),
        far_off_note(models.loc[models["verdict"] == FAR_OFF, "drug"]),
        outlier_note(models),
        _tissue_note(findings),
        _model_note(findings),
        *stored_notes(findings.tables),
    ]
    return [note for note in written if note]


def _model_note(findings: Findings) -> str:
    sentences = []
    for model, part in findings.families.groupby("model", sort=False):
        layers = joined([findings.phrases[name] for name in part["layer"].unique()], 3)
        source = "" if findings.tissue_model else f" from {layers}"
        sentences.append(f"Responses were predicted{source} by {MODELS[str(model)].phrase}.")
    return " ".join(sentences)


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
            f"For {joined(behind.tolist(), 3)}, {findings.phrases[str(layer)]} beat shuffles "
            "within tissue, but tissue alone scores higher, so that does not count."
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
