"""The sentence that opens the page, and the notes that qualify it."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.page.chains import agreement, disagree
from theramark.analyses.lacrosse.page.findings import GENERAL, LC, Findings
from theramark.wording import counted, joined


def verdict(findings: Findings) -> str:
    claim = _claim(findings)
    if not disagree(findings):
        return claim
    if _marker_is_certain(findings):
        return f"{claim} (the rest is provisional)"
    return f"{claim} (provisional: the chains disagree)"


def _marker_is_certain(findings: Findings) -> bool:
    """Whether the marker that the verdict names is in nearly every draw of several chains."""
    if findings.chains == 1 or not _links_drug_to_marker(findings):
        return False
    return bool(_strongest(findings.clearest)["inclusion"] > 1 - 0.25 / findings.chains)


def _links_drug_to_marker(findings: Findings) -> bool:
    return bool(
        findings.recurring and len(findings.clearest.markers) and len(findings.clearest.drugs)
    )


def _strongest(lc: LC) -> pd.Series:
    return lc.markers.iloc[lc.markers["weight"].abs().argmax()]


def _claim(findings: Findings) -> str:
    drugs = list(findings.targets)
    scope = drugs[0] if len(drugs) == 1 else counted(len(drugs), "drug")
    count = len(findings.recurring)
    if not count:
        return f"no latent characteristic was found behind the response to {scope}"
    verb = "shapes" if count == 1 else "shape"
    found = f"{counted(count, 'latent characteristic')} {verb} the response to {scope}"
    if not _links_drug_to_marker(findings):
        return f"{found}, but no feature is a confident marker"
    subject = "it" if count == 1 else "the clearest"
    return f"{found}; {subject} ties {_marker_phrase(findings, findings.clearest)}"


def _marker_phrase(findings: Findings, lc: LC) -> str:
    marker = _strongest(lc)
    sign = lc.drugs["loading"].iloc[0]
    alike = lc.drugs.loc[lc.drugs["loading"] * sign > 0, "drug"].tolist()
    layer = findings.facts.set_index("layer").loc[marker["layer"]]
    feature = marker["feature"]
    if layer["scale"] != "binary":
        feature = f"higher {feature}"
    elif layer["kind"] == "mutation":
        feature = f"mutant {feature}"
    effect = "sensitivity" if sign * marker["weight"] > 0 else "resistance"
    return f"{feature} to {effect} to {'most drugs' if lc.general else joined(alike, most=2)}"


def notes(findings: Findings) -> list[str]:
    first = [agreement(findings)] if disagree(findings) else []
    if not findings.recurring:
        advice = (
            "No pattern of response recurred in the draws. Add cell lines, related drugs or "
            "another layer, or test single features in the explorer."
        )
        doubt = " The LCs below (†) are in at most half the draws: do not rely on them."
        return [*first, *_accuracy(findings), advice + (doubt if findings.lcs else "")]
    return [*first, _definition(findings), *_accuracy(findings), *_caveats(findings)]


def _definition(findings: Findings) -> str:
    sources = f"features of {joined(findings.facts['layer'].tolist())}"
    meaning = (
        " beyond what tissue and the many weak features give"
        if findings.parameters.background
        else ". Without the background, a marker may only stand for a tissue"
    )
    return (
        "A latent characteristic (LC) is a hidden trait of cell lines that moves the response to "
        f"some drugs. Its markers are the {sources} that predict it{meaning}."
    )


def _caveats(findings: Findings) -> Iterator[str]:
    lcs = list(findings.lcs.values())
    for lc in lcs:
        if lc.general:
            yield (
                f"{lc.name} tracks {GENERAL} (r\xa0=\xa0{lc.general_correlation:.2f}): some lines "
                "respond more to most drugs. Its markers are not specific to a drug."
            )
    if doubtful := len(lcs) - len(findings.recurring):
        yield f"Marked † and not counted: {counted(doubtful, 'LC')} in at most half the draws."
    kept = findings.trace[findings.trace["sweep"] > findings.parameters.sweeps // 2]
    if (kept["lcs"] >= findings.parameters.max_lcs).mean() > 0.5:
        yield (
            f"The fit reached its limit of {counted(findings.parameters.max_lcs, 'LC')}, so there "
            'may be more. Raise "Most LCs", or choose fewer drugs.'
        )
    yield 'The figures describe the fitted lines. "Compare models" sets Lacrosse beside others.'


def _accuracy(findings: Findings) -> list[str]:
    drugs = findings.tables.read("drugs").dropna(subset="pve")
    if drugs.empty:
        return []
    share = np.average(drugs["pve"], weights=drugs["n"])
    opening = "For cell lines held out of the fit, the model"
    if share < 0.005:
        return [f"{opening} predicts no better than each drug's mean response."]
    best = drugs.iloc[int(drugs["pve"].argmax())]
    most = f", and most for {best['drug']} ({best['pve']:.0%})" if len(drugs) > 1 else ""
    return [f"{opening} predicts about {share:.0%} of the variance in response{most}."]
