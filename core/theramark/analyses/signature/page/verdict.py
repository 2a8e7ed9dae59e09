"""The sentence that opens the page, and the notes that qualify it."""

import pandas as pd

from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import BEYOND_TISSUE, MAYBE_TISSUE, NONE
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages.verdicts import TISSUE_HIGHER, any_of, outlier_note, tissue_higher_aside
from theramark.wording import counted, percent


def verdict(summary: pd.DataFrame) -> str:
    """`summary` has the best signature first."""
    best = summary.iloc[0]
    if best["verdict"] == NONE:
        return f"no short signature was found for {any_of(summary['drug'])}"
    size = int(best["markers"])
    markers = f"{counted(size, 'marker')} from {best['layer']} explain{'s' if size == 1 else ''}"
    claim = f"{markers} {percent(best['r2'])} of the variance in response to {best['drug']}"
    if best["verdict"] == MAYBE_TISSUE:
        claim += ", but tissue could not be ruled out"
    if best["verdict"] == TISSUE_HIGHER:
        claim += f", but tissue alone scores higher ({percent(best['tissue_r2'])})"
    return claim


def _other_drugs(summary: pd.DataFrame) -> str:
    if summary["drug"].nunique() < 2 or (best := summary.iloc[0])["verdict"] == NONE:
        return ""
    # Counts are those of one layer, as only there is the error rate controlled.
    of_layer = summary[summary["layer"] == best["layer"]]
    counts = of_layer["verdict"].value_counts()
    found, beyond, aside = int((of_layer["verdict"] != NONE).sum()), "", ""
    if best["verdict"] == BEYOND_TISSUE:
        found, beyond = counts[BEYOND_TISSUE], " beyond tissue"
        aside = tissue_higher_aside(int(counts.get(TISSUE_HIGHER, 0)))
    share = f"{found:,} of {counted(len(of_layer), 'drug')}{aside}"
    return (
        f"That is the best result. In all, {best['layer']} gives a signature{beyond} for {share}."
    )


def notes(parameters: SignatureParameters, summary: pd.DataFrame) -> list[str]:
    layers = summary["layer"].nunique()
    written = [
        _other_drugs(summary),
        outlier_note(summary),
        f"The signature is the shortest that keeps {parameters.near_best:.0%} of the best held-out "
        "R². Its accuracy is that of lines which helped to choose neither the markers nor their "
        f"number ({parameters.folds} folds, {counted(parameters.repeats, 'repeat')}).",
        "A drug gets a signature only if that accuracy is above zero, and one of its markers beats "
        "the best of all features on shuffled responses, at a "
        f"{FALSE_DISCOVERY_RATE:.0%} false discovery rate over the drugs of each layer.",
        f"Picking the best of {layers} layers is not corrected for." if layers > 1 else "",
    ]
    return [note for note in written if note]
