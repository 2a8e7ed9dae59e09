"""The sentence that opens the page."""

from theramark.analyses.predict.page.findings import Findings
from theramark.evaluation.verdicts import UNTESTED, ranking_scores
from theramark.pages.verdicts import (
    FAR_OFF,
    TOO_FEW_SHUFFLES,
    any_of,
    far_off,
    tissue_higher_aside,
    too_few,
)
from theramark.panel import UNKNOWN_TISSUE
from theramark.wording import counted, joined, signed

_MOST_NAMED_LAYERS = 3


def verdict(findings: Findings) -> str:
    if findings.models.empty:
        return "no drug could be modelled"
    if (findings.models["verdict"] == UNTESTED).all():
        return _untested(findings)
    if findings.models["predictable"].any():
        return _success(findings)
    if findings.models["tissue_higher"].any():
        return _tissue_higher(findings)
    return _failure(findings)


def _setting(findings: Findings, tissue: str) -> str:
    if findings.beyond_tissue:
        return " beyond tissue"
    if findings.no_tissues or findings.tissue_untestable or findings.tissue_model:
        return ""
    tissue = tissue if findings.by_tissue else findings.line_tissues.iloc[0]
    return " in lines of unknown tissue" if tissue == UNKNOWN_TISSUE else f" within {tissue}"


def _success(findings: Findings) -> str:
    families = findings.families
    winners = families[families["hits"] > 0]
    best = winners.iloc[0]
    others = winners[winners["tissue"] == best["tissue"]].iloc[1:].to_dict("records")
    subject, setting = findings.phrases[best["layer"]], _setting(findings, best["tissue"])
    tissues = families["tissue"].nunique()
    one_drug = findings.models["drug"].nunique() == 1
    if one_drug:
        layers = [subject, *(findings.phrases[other["layer"]] for other in others)]
        subject = joined(layers, _MOST_NAMED_LAYERS) + (" each" if others else "")
        claim = f"{subject} predict sensitivity to {best['best']}{setting}"
    else:
        share = f"{best['hits']:,} of {counted(best['drugs'], 'drug')}"
        claim = f"{subject} predict sensitivity to {share}{setting}"
        claim += tissue_higher_aside(best["tissue_higher"])
        if tissues == 1 and len(families) > 1:
            claim += _other_layers(findings)
    if tissues > 1:
        more = winners["tissue"].nunique() - 1
        what = "it also passes" if one_drug else "drugs also pass"
        claim += (
            f"; {what} in {counted(more, 'other tissue')}" if more else "; no other tissue passes"
        )
    if findings.tissue_untestable:
        return claim + ", but whether that is more than tissue cannot be tested"
    return claim + (", but tissue could not be ruled out" if findings.no_tissues else "")


def _other_layers(findings: Findings) -> str:
    others = findings.families.iloc[1:]
    others = others[others["shuffles"] > 0]
    if others.empty:
        return ""
    if len(others) >= _MOST_NAMED_LAYERS:
        return f", the most of {len(others) + 1} layers"
    counts = [
        f"{findings.phrases[layer]} {'' if number else 'predict '}{hits or 'none'}"
        for number, (layer, hits) in enumerate(zip(others["layer"], others["hits"], strict=True))
    ]
    return f"; {joined(counts)}"


def _tissue_higher(findings: Findings) -> str:
    best = findings.models.iloc[0]
    alike = findings.models.query("tissue_higher and layer == @best.layer")["drug"].tolist()
    name, theirs, ours = ranking_scores(best)
    scores = f"{signed(theirs, '.3f')} against {signed(ours, '.3f')}"
    figures = f" ({name} {scores})" if len(alike) == 1 else ""
    return (
        f"tissue alone scores higher than {findings.phrases[best['layer']]} for "
        f"{joined(alike, 3)}{figures}, though they carry some signal within tissues"
    )


def _untested(findings: Findings) -> str:
    best = findings.models.iloc[0]
    place = f" in {best['tissue']}" if findings.by_tissue else ""
    drug = best["drug"] + (", the best score" if len(findings.models) > 1 else "")
    return (
        f"{findings.phrases[best['layer']]}{place} score a Spearman of "
        f"{signed(best['spearman'])} for {drug}, which was not tested against chance"
    )


def _failure(findings: Findings) -> str:
    models = findings.models[findings.models["verdict"] != UNTESTED]
    layers, tissues = models["layer"].unique(), models["tissue"].unique()
    setting = _setting(findings, tissues[0])
    if len(tissues) > 1:
        setting = f" within any of {len(tissues)} tissues"
    subject = f"any of {len(layers)} layers predicts"
    if len(layers) == 1:
        subject = f"{findings.phrases[layers[0]]} predict"
    question = f"{subject} sensitivity to {any_of(models['drug'])}{setting}"
    if (models["verdict"] == TOO_FEW_SHUFFLES).any():
        return too_few(question)
    if len(unsound := models.loc[models["verdict"] == FAR_OFF, "layer"]):
        return far_off(findings.phrases[unsound.iloc[0]])
    return f"there is no evidence that {question}"
