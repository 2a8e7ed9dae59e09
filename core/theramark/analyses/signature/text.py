"""The words of a `signature` run: its verdict, its notes and its methods."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from theramark.analyses.signature.parameters import SignatureParameters
from theramark.analyses.signature.tables import BEYOND_TISSUE, FIXED_SIZE, MAYBE_TISSUE, NONE
from theramark.evaluation.protocol import CORRECTED, protocol_table, stored_methods, stored_notes
from theramark.methods.models.catalogue import MODELS
from theramark.methods.significance import FALSE_DISCOVERY_RATE, p_text
from theramark.pages import paragraph as say
from theramark.pages.verdicts import TISSUE_HIGHER, any_of, outlier_note, tissue_higher_aside
from theramark.tables import Tables
from theramark.wording import Caveat, counted, interval, joined, percent, signed, span

# A row of the table `summary`.
Row = Mapping[Any, Any]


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
    beyond = best["verdict"] == BEYOND_TISSUE
    found = summary[summary["verdict"] == BEYOND_TISSUE if beyond else summary["verdict"] != NONE]
    shares = [
        f"{count:,} of {counted((summary['layer'] == layer).sum(), 'drug')} from {layer}"
        for layer, count in found["layer"].value_counts().items()
    ]
    aside = tissue_higher_aside(int((summary["verdict"] == TISSUE_HIGHER).sum())) if beyond else ""
    return Caveat(
        f"That is the best result. In all, a signature{' beyond tissue' if beyond else ''} was "
        f"found for {joined(shares)}{aside}."
    )


def notes(summary: pd.DataFrame, tables: Tables) -> list[str]:
    return list(filter(None, [_other_drugs(summary), outlier_note(summary), *stored_notes(tables)]))


def drug_sentence(chosen: Row) -> str:
    ends = interval(chosen["r2_low"], chosen["r2_high"])
    score = f"R² {signed(chosen['r2'])} ({ends}) over {chosen['n']:,} held-out cell lines"
    if chosen["verdict"] != NONE:
        markers, share = counted(int(chosen["markers"]), "marker"), percent(chosen["r2"])
        text = f"A signature of {markers} explains {share} of the variance: {score}."
        if chosen["r2_low"] <= 0:
            text += " The interval includes zero, so its accuracy on new lines is uncertain."
    elif chosen["r2"] <= 0:
        text = f"No signature is given, as a few markers predict no better than the mean: {score}."
    else:
        q = f"q\xa0=\xa0{p_text(chosen['q_value'])}"
        if chosen["q_corrected"] > chosen["q_value"]:
            q += f", and {p_text(chosen['q_corrected'])} once corrected"
        text = f"No signature is given, as no marker stands out from chance ({q})."
        text += f" The best attempt reaches {score}."
    full = MODELS[chosen["full_model"]].phrase
    text += f" With all features, {full} reaches {signed(chosen['full_r2'])}"
    tissue = chosen["tissue_r2"]
    text += "." if pd.isna(tissue) else f"; tissue alone reaches {signed(tissue)}."
    if chosen["verdict"] == MAYBE_TISSUE:
        text += " No marker was shown to hold within tissues, so they may only tell tissues apart."
    if chosen["verdict"] == TISSUE_HIGHER:
        text += " So a marker holds within tissues, but tissue alone scores higher."
    return text


def protocol(parameters: SignatureParameters, summary: pd.DataFrame) -> pd.DataFrame:
    layers, two_tests = summary["layer"].nunique(), summary["p_beyond_tissue"].notna().any()
    counts = {"layer": layers, "test": 2 if two_tests else 1}
    choices = joined([counted(count, noun) for noun, count in counts.items() if count > 1])
    corrected = f", corrected for picking the best of {choices}" if choices else ""
    written = [
        f"The signature is the shortest that keeps {parameters.near_best:.0%} of the best held-out "
        "R². Its accuracy is that of lines which helped to choose neither the markers nor their "
        "number.",
        "A drug gets a signature only if that accuracy is above zero, and one of its markers beats "
        f"the best of all features on shuffled responses, at a {FALSE_DISCOVERY_RATE:.0%} false "
        f"discovery rate over the drugs of each layer{corrected}.",
    ]
    methods = say.paragraph(
        "A signature was reported if its held-out R² was above zero and one of its markers "
        "correlated with the response better than the best of all features did with shuffled "
        f"responses (Westfall and Young, 1993), at q ≤ {FALSE_DISCOVERY_RATE}.",
        "That test was made across tissues and within them, and either counted."
        if two_tests
        else "",
        say.q_values("the drugs of each layer"),
        CORRECTED.format(choices) if choices else "",
    )
    return protocol_table(written, [methods])


def signature_methods(parameters: SignatureParameters, tables: Tables) -> str:
    summary = tables.read("summary")
    if summary.empty:
        return say.NOTHING_SCORED
    sizes = tables.read("accuracy", columns=["markers"], predictor=FIXED_SIZE)["markers"].unique()
    full_models = say.models_by_layer(summary.assign(model=summary["full_model"]))
    return say.paragraph(
        f"Short signatures were sought for {counted(summary['drug'].nunique(), 'drug')} in "
        f"{say.every(summary['layer'])}, with {span(summary['n'], 'cell line')} for each drug.",
        parameters.line_limits(),
        say.transforms(tables.read("layers")),
        "Markers were added by forward selection for a ridge regression, whose penalty was chosen "
        f"by five inner folds. Of signatures with {span(sizes, 'marker')}, the shortest was "
        f"taken whose held-out R² was at least {100 * parameters.near_best:g}% of the best.",
        "For the reported accuracy, both the markers and their number were chosen without the "
        "held-out lines.",
        "For comparison, responses were predicted on the same folds with all features on offer, "
        f"{full_models}, as in {say.RYDENFELT}.",
        stored_methods(tables),
    )
