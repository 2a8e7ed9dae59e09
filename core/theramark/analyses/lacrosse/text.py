"""The words of a `lacrosse` run: its verdict, the notes that qualify it, and its methods."""

from collections.abc import Iterator

from theramark.analyses.lacrosse.findings import GENERAL, Doubt, Findings, Tie
from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.analyses.lacrosse.tables import FIRM
from theramark.evaluation.protocol import stored_methods, stored_notes
from theramark.methods.lacrosse.convergence import FEWEST_SAMPLES, HIGHEST_R_HAT
from theramark.methods.lacrosse.summary import CONFIDENT
from theramark.pages import paragraph as say
from theramark.pages.features import SCREEN_WORDS, trait
from theramark.tables import Tables
from theramark.wording import Caveat, capitalised, counted, joined, span

QUANTITIES = {
    "lcs": "the number of LCs",
    "loadings": "the number of loadings",
    "markers": "the number of markers",
    "explained": "the variance that features explain",
    "noise": "the noise",
    "predictions": "the predictions",
}

_DEFINITION = (
    "A latent characteristic (LC) is a hidden trait of cell lines that moves the response to some "
    "drugs."
)
_PROVISIONAL = {
    Doubt.UNSETTLED: "the run has not settled",
    Doubt.ONE_CHAIN: "it rests on one chain",
    Doubt.FULL: "the limit on LCs was reached",
}


def verdict(findings: Findings) -> str:
    return _claim(findings) + (" (provisional)" if findings.doubts else "")


def _claim(findings: Findings) -> str:
    count, tie = len(findings.lcs), findings.clearest_tie
    if tie is None:
        return _found(findings) + (", but no feature is a confident marker" if count else "")
    subject = "the model" if tie.lc is None else "one latent characteristic"
    if tie.lc and count > 1:
        subject = f"the clearest of {count:,} latent characteristics"
    return f"{subject} {'ties' if tie.is_sure else 'probably ties'} {_tie_phrase(findings, tie)}"


def _found(findings: Findings) -> str:
    drugs, count = list(findings.targets), len(findings.lcs)
    scope = drugs[0] if len(drugs) == 1 else counted(len(drugs), "drug")
    if not count:
        return f"no latent characteristic was found behind the response to {scope}"
    verb = "shapes" if count == 1 else "shape"
    return f"{counted(count, 'latent characteristic')} {verb} the response to {scope}"


def _tie_phrase(findings: Findings, tie: Tie) -> str:
    layer = findings.layers.set_index("layer").loc[tie.marker["layer"]]
    feature = tie.marker["feature"]
    if layer["kind"] in SCREEN_WORDS:
        feature = trait(layer["kind"], feature)
    elif layer["scale"] != "binary":
        feature = f"higher {trait(layer['kind'], feature)}"
    elif layer["kind"] == "mutation":
        feature = f"mutant {feature}"
    if tie.marker["label"] != tie.marker["name"] and tie.marker["inclusion"] < FIRM:
        feature += ", or a feature that goes with it,"
    effect = f"{findings.words.end(tie.direction).noun} {findings.words.to}"
    is_broad = tie.lc and tie.lc.general and 2 * len(tie.drugs) > len(findings.targets)
    return f"{feature} to {effect} {'most drugs' if is_broad else joined(tie.drugs, most=2)}"


def notes(findings: Findings) -> Iterator[str]:
    if doubts := [_PROVISIONAL[doubt] for doubt in findings.doubts]:
        advice = (
            " Continue it, or choose fewer drugs." if Doubt.UNSETTLED in findings.doubts else ""
        )
        yield Caveat(f"Nothing here is firm, as {joined(doubts)}.{advice}")
    if findings.lcs:
        yield _DEFINITION
    yield from _accuracy(findings)
    if findings.clearest_tie:
        yield f"{capitalised(_found(findings))}."
    if findings.lcs:
        yield _what_markers_are(findings)
        yield from _remarks(findings)
    else:
        yield (
            "No pattern of response recurred in the draws. Add cell lines, related drugs or "
            "another layer, or test single features in the explorer."
        )
    yield from _ways_out(findings)
    yield from stored_notes(findings.tables)


def _what_markers_are(findings: Findings) -> str:
    sources = f"features of {joined(findings.layers['layer'].tolist())}"
    markers = f"An LC's markers are the {sources} that predict it"
    if findings.parameters.background:
        return f"{markers} beyond what tissue and the many weak features give."
    return Caveat(f"{markers}. Without the background, a marker may only stand for a tissue.")


def _remarks(findings: Findings) -> Iterator[str]:
    for lc in findings.lcs.values():
        if lc.general:
            yield (
                f"{lc.name} tracks {GENERAL} (r\xa0=\xa0{lc.general_correlation:.2f}): some lines "
                "respond more to most drugs. Its markers are not specific to a drug."
            )
    yield 'The figures describe the fitted lines. "Compare models" sets Lacrosse beside others.'


def _accuracy(findings: Findings) -> list[str]:
    summary, drugs = findings.tables.read("summary"), findings.tables.read("drugs")
    if drugs["pve"].isna().all():
        return []
    share, best = summary["pve"].item(), drugs.nlargest(1, "pve").iloc[0]
    opening = "For held-out cell lines, the model"
    if share < 0.005:
        return [Caveat(f"{opening} predicts no better than each drug's mean response.")]
    most = f", and most for {best['drug']} ({best['pve']:.0%})" if len(drugs) > 1 else ""
    return [f"{opening} predicts about {share:.0%} of the variance in response{most}."]


def agreement(findings: Findings) -> str:
    """Whether to trust the fit, and what to do if not."""
    if findings.doubts:
        return " ".join(["Nothing here is firm.", *_ways_out(findings)])
    return f"The {findings.chains} chains agree ({_worst(findings)})."


def _worst(findings: Findings) -> str:
    return (
        f"R-hat up to {findings.diagnostics['r_hat'].max():.2f} and effective samples from "
        f"{findings.diagnostics['ess'].min():,.0f}, after {findings.sweeps:,} sweeps"
    )


def _ways_out(findings: Findings) -> list[str]:
    """A sentence or two on each doubt."""
    diagnostics, worst = findings.diagnostics, _worst(findings)
    is_settled = (diagnostics["r_hat"] <= HIGHEST_R_HAT) & (diagnostics["ess"] >= FEWEST_SAMPLES)
    unsettled = joined([QUANTITIES[name] for name in diagnostics["quantity"][~is_settled]])
    limit = counted(findings.parameters.lacrosse_model().prior.most_lcs, "LC")
    said = {
        Doubt.UNSETTLED: f"The run has not settled {unsettled} ({worst}; the limits are "
        f"{HIGHEST_R_HAT} and {FEWEST_SAMPLES}). Continue it, or choose fewer drugs.",
        Doubt.ONE_CHAIN: "One chain cannot show if another would agree.",
        Doubt.FULL: f"The fit reached its limit of {limit}, so there may be more. Leave "
        '"Most LCs" empty, or choose fewer drugs.',
    }
    return [said[doubt] for doubt in findings.doubts]


def run_sentences(parameters: LacrosseParameters) -> list[str]:
    """Those of the methods that a run stores, since earlier releases did otherwise."""
    own = (
        "An LC had at least two drugs, and each drug had markers and a background of its own too. "
        "A rare mutation was fitted, and counts among the features, only if its carriers' ranks "
        "stood out for some drug."
        if parameters.background
        else ""
    )
    stop = (
        f"The chains ran until R-hat was at most {HIGHEST_R_HAT} with at least {FEWEST_SAMPLES} "
        "effective samples for each of these, or to their limit."
    )
    sentences = [
        "" if parameters.sweeps else stop,
        "Lines of one patient were averaged.",
        own,
        "LCs were matched across posterior draws, and correlated features that took turns as a "
        f"marker formed one set. A link in at least {FIRM:.0%} of the draws of chains that had "
        "settled was called firm.",
        "A marker's probability was capped by a saddlepoint test on the responses' own "
        "distribution, corrected for all features and drugs.",
        "Each fold of held-out lines was predicted by one shorter chain.",
    ]
    return list(filter(None, sentences))


def lacrosse_methods(parameters: LacrosseParameters, tables: Tables) -> str:
    drugs, layers = tables.read("drugs"), tables.read("layers")
    if drugs.empty:
        return say.NOTHING_SCORED
    read = say.every(
        f"{row['layer']} ({counted(row['features'], 'feature')} in {counted(row['lines'], 'line')})"
        for row in layers.to_dict("records")
    )
    trace = tables.read("trace", columns=["chain", "sweep"])
    finished, sweeps = trace["chain"].nunique(), int(trace["sweep"].max())
    return say.paragraph(
        f"Responses to {counted(len(drugs), 'drug')}, each measured in "
        f"{span(drugs['n'], 'cell line')}, were modelled together from {read} by Lacrosse.",
        parameters.line_limits(),
        say.transforms(layers),
        "Responses and features were standardised, missing features were set to their mean, and "
        "missing responses were integrated out.",
        "For the fit, responses were clipped at 3 SDs." if parameters.background else "",
        parameters.lacrosse_sentences(sweeps, parameters.warm_up(sweeps)),
        f"Only {counted(finished, 'chain')} finished." if finished < parameters.chains else "",
        f"A latent characteristic (LC), and each of its drugs and markers, was reported if over "
        f"{CONFIDENT:.0%} of all draws had it.",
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
