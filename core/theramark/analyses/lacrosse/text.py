"""The words of a `lacrosse` run: its verdict, the notes that qualify it, and its methods."""

from collections.abc import Iterator

import pandas as pd

from theramark.analyses.lacrosse.findings import GENERAL, LC, Findings
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import CONFIDENT, HIGHEST_R_HAT
from theramark.evaluation.protocol import stored_methods, stored_notes
from theramark.pages import paragraph as say
from theramark.pages.features import SCREEN_WORDS, trait
from theramark.tables import Tables
from theramark.wording import counted, joined, span

QUANTITIES = {
    "lcs": "the number of LCs",
    "loadings": "the number of loadings",
    "markers": "the number of markers",
    "explained": "the variance that features explain",
    "noise": "the noise",
    "predictions": "the predictions",
}


def verdict(findings: Findings) -> str:
    claim = _claim(findings)
    if not _disagree(findings):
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
    layer = findings.layers.set_index("layer").loc[marker["layer"]]
    feature = marker["feature"]
    if layer["kind"] in SCREEN_WORDS:
        feature = trait(layer["kind"], feature)
    elif layer["scale"] != "binary":
        feature = f"higher {trait(layer['kind'], feature)}"
    elif layer["kind"] == "mutation":
        feature = f"mutant {feature}"
    effect = f"{findings.words.end(sign * marker['weight']).noun} {findings.words.to}"
    return f"{feature} to {effect} {'most drugs' if lc.general else joined(alike, most=2)}"


def notes(findings: Findings) -> list[str]:
    first = [agreement(findings)] if _disagree(findings) else []
    accuracy = [*_accuracy(findings), *stored_notes(findings.tables)]
    if not findings.recurring:
        advice = (
            "No pattern of response recurred in the draws. Add cell lines, related drugs or "
            "another layer, or test single features in the explorer."
        )
        doubt = " The LCs below (†) are in at most half the draws: do not rely on them."
        return [*first, *accuracy, advice + (doubt if findings.lcs else "")]
    return [*first, _definition(findings), *accuracy, *_caveats(findings)]


def _definition(findings: Findings) -> str:
    sources = f"features of {joined(findings.layers['layer'].tolist())}"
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
    summary, drugs = findings.tables.read("summary"), findings.tables.read("drugs")
    if drugs["pve"].isna().all():
        return []
    share, best = summary["pve"].item(), drugs.nlargest(1, "pve").iloc[0]
    opening = "For held-out cell lines, the model"
    if share < 0.005:
        return [f"{opening} predicts no better than each drug's mean response."]
    most = f", and most for {best['drug']} ({best['pve']:.0%})" if len(drugs) > 1 else ""
    return [f"{opening} predicts about {share:.0%} of the variance in response{most}."]


def _disagree(findings: Findings) -> bool:
    return bool((findings.diagnostics["r_hat"] > HIGHEST_R_HAT).any())


def agreement(findings: Findings) -> str:
    """Whether to trust the fit, and what to do if not."""
    diagnostics, chains = findings.diagnostics, findings.chains
    worst = f"R-hat up to {diagnostics['r_hat'].max():.2f}"
    if not _disagree(findings):
        if chains == 1:
            return f"One chain cannot show if another would agree. It is steady itself ({worst})."
        return f"The {chains} chains agree ({worst}; the limit is {HIGHEST_R_HAT})."
    apart = diagnostics.loc[diagnostics["r_hat"] > HIGHEST_R_HAT, "quantity"]
    subject = "The chains" if chains > 1 else "The two halves of the one chain"
    text = (
        f"{subject} disagree on {joined([QUANTITIES[name] for name in apart])} ({worst}; the "
        f"limit is {HIGHEST_R_HAT}). Run again with more sweeps, such as "
        f"{min(4 * findings.parameters.sweeps, 100_000):,}, or with fewer drugs."
    )
    everywhere = sum(lc.chains == chains for lc in findings.lcs.values())
    if chains > 1 and everywhere:
        text += (
            f" Until then, rely only on the LCs that every chain found ({everywhere} of "
            f'{len(findings.lcs)}; see "Chains" in the table of LCs).'
        )
    return text


def lacrosse_methods(parameters: LacrosseParameters, tables: Tables) -> str:
    drugs, layers = tables.read("drugs"), tables.read("layers")
    if drugs.empty:
        return say.NOTHING_SCORED
    read = say.every(
        f"{row['layer']} ({counted(row['features'], 'feature')} in {counted(row['lines'], 'line')})"
        for row in layers.to_dict("records")
    )
    finished = tables.read("trace", columns=["chain"])["chain"].nunique()
    return say.paragraph(
        f"Responses to {counted(len(drugs), 'drug')}, each measured in "
        f"{span(drugs['n'], 'cell line')}, were modelled together from {read} by Lacrosse.",
        parameters.line_limits(),
        say.transforms(layers),
        "Responses and features were standardised, missing features were set to their mean, and "
        "missing responses were integrated out.",
        "For the fit, responses were clipped at 3 SDs." if parameters.background else "",
        parameters.lacrosse_sentences(),
        f"Only {counted(finished, 'chain')} finished." if finished < parameters.chains else "",
        "LCs were matched across posterior draws, and those in at least 30% of the draws were "
        f"reported ({tables.rows('lcs')} in all). A drug or a marker was assigned to an LC if it "
        f"had it in at least {CONFIDENT:.0%} of all draws.",
        _convergence(tables),
        stored_methods(tables),
    )


def _convergence(tables: Tables) -> str:
    checked = tables.read("diagnostics").dropna(subset="r_hat")
    if checked.empty:
        return ""
    above = int((checked["r_hat"] > HIGHEST_R_HAT).sum())
    return (
        f"Rank-normalised split R-hat was above {HIGHEST_R_HAT} for {above or 'none'} of the "
        f"{len(checked)} quantities monitored."
    )
