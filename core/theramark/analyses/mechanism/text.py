"""The words of a `mechanism` run: its verdicts, notes and methods."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from theramark.analyses.mechanism.parameters import MechanismParameters
from theramark.analyses.mechanism.sources import nearest_alike
from theramark.analyses.mechanism.tables import CLASS, FEWEST_LINES, Finding
from theramark.methods.mechanism.likeness import LEAST_NOISE, PATTERNS
from theramark.methods.mechanism.profiles import CLIPPED_ABOVE, CLIPPED_BELOW, FEWEST_MEASURED
from theramark.methods.mechanism.wild import WILD_LINE
from theramark.methods.significance import passes
from theramark.pages import paragraph as say
from theramark.panel import Panel
from theramark.screens.lines import with_every_line
from theramark.screens.same_compound import IN_COMBINATION
from theramark.stored_models.kinship import ADD_A_CATALOGUE, differently_keyed
from theramark.tables import Tables
from theramark.wording import Caveat, counted, listed, signed, span

_MOST_TIED = 3
LIKENESS = "Drugs that kill the same lines often share a pathway, but need not share a target."
_NO_GENERAL = (
    "Without a reference of 10 or more drugs, a drug that only follows general sensitivity cannot "
    "be told apart."
)


def unmatched(panel: Panel, reference: Panel | None) -> str:
    """Why the panel's lines cannot be found in the reference, if it is for their kind of name."""
    if reference is None:
        return ""
    reference = with_every_line(reference)
    if len(unknown := differently_keyed(reference, panel)) <= len(panel.response) / 2:
        return ""
    return Caveat(
        f"The reference knows its lines as {listed(reference.response.index, 2)}, and the panel "
        f"as {listed(unknown, 2)}. The two use different kinds of id. {ADD_A_CATALOGUE}"
    )


def overall_verdict(findings: pd.DataFrame) -> str:
    counts, drugs = findings["finding"].value_counts(), counted(len(findings), "drug")
    if counts.get(Finding.TOO_FEW) == len(findings):
        return f"too few cell lines are shared to tell what any of the {drugs} acts like."
    alike, general = counts.get(Finding.ALIKE, 0), counts.get(Finding.GENERAL, 0)
    text = f"a likeness was found for {alike or 'none'} of {drugs}"
    verb = "follows" if general == 1 else "follow"
    return f"{text}, and {general} only {verb} general sensitivity." if general else f"{text}."


def drug_verdict(found: "pd.Series[Any]", leading: pd.DataFrame, targets: pd.DataFrame) -> str:
    drug, lines = found["drug"], found["n"]
    match found["finding"]:
        case Finding.CONSTANT:
            return (
                f"the response to {drug} is the same in all lines, so it has no pattern to match."
            )
        case Finding.TOO_FEW:
            return f"too few cell lines are shared to tell what {drug} acts like: {lines}."
        case Finding.GENERAL:
            return (
                f"{drug} follows general sensitivity (r = {signed(found['general'])}), and was not "
                "shown to act like any drug or knockout in particular."
            )
        case Finding.NOTHING:
            other = "other " if (leading["own_compound"] != "").any() else ""
            tried = " or ".join(sorted(set(leading["treatment"])))
            return f"{drug} was not shown to act like any {other}{tried}."
    alike = nearest_alike(leading)
    is_drug, named = alike["treatment"] == "drug", alike["reference_drug"]
    names = named.where(is_drug, "a knockout of " + named).tolist()
    supported = targets[passes(targets["q_value"])]
    if not names:
        return f"{drug} acts like the drugs of {_best_fit(supported)}, taken together."
    text = f"{drug} acts most like {' and like '.join(names)}"
    if not supported["compounds"].any():
        return f"{text}."
    return f"{text}, and the best fit is {_best_fit(supported)}."


def _best_fit(supported: pd.DataFrame) -> str:
    """With the targets that rest on the same drugs, and so cannot be told from it."""
    best = supported.iloc[0]
    tied = supported[supported["score"] == best["score"]]
    if not (names := tied["target"][tied["kind"] != CLASS].tolist()):
        return f"the class {best['target']}"
    more = f" and {len(names) - _MOST_TIED} more" if len(names) > _MOST_TIED else ""
    return f"the target {' or '.join(names[:_MOST_TIED])}{more}"


def drug_notes(found: "pd.Series[Any]", leading: pd.DataFrame) -> Iterator[str]:
    lines = counted(found["n"], "line")
    if leading.empty:
        if found["finding"] == Finding.TOO_FEW:
            yield (
                f"It takes {FEWEST_LINES} lines of different patients that differ in their "
                "responses, and 60 or more are better. Screen more of the reference's lines."
            )
        return
    if found["finding"] == Finding.ALIKE:
        first = f"This rests on {lines}. {LIKENESS}"
    else:
        first = Caveat(
            f"With {lines}, a similarity under {found['detectable']:.2f} is easily missed. The "
            "nearest are listed as leads, but chance could give them."
        )
    yield first
    if pd.isna(found["general"]):
        yield Caveat(_NO_GENERAL)
    own = leading[~leading["own_compound"].isin(["", IN_COMBINATION])]
    if len(own):
        name, similarity = own[["reference_drug", "similarity"]].iloc[0]
        yield (
            f"The reference seems to have this very compound, as {name} (similarity "
            f"{signed(similarity)}). It and its combinations do not count as evidence."
        )


def mechanism_methods(parameters: MechanismParameters, tables: Tables) -> str:
    screens = tables.read("screens").query("tested > 0")
    if screens.empty:
        return "No drug shared enough cell lines with a screen to be compared with it."
    compared = [
        f"{span(rows['tested'], rows['treatment'].iloc[0])} ({name}) "
        f"in {span(rows['n'], 'cell line')}"
        for name, rows in screens.groupby("screen", sort=False)
    ]
    has_targets = tables.read("targets", columns=["compounds"])["compounds"].any()
    return say.paragraph(
        f"The responses to {counted(screens['drug'].nunique(), 'drug')} were compared with those "
        f"to {say.every(compared)}, one line from each patient.",
        parameters.line_limits(),
        f"A line that in most treatments lay {WILD_LINE} times as far from the median as nine in "
        "ten others was left out, and single wild values were clipped or removed.",
        f"Each profile of at least {FEWEST_MEASURED} lines was standardised, and clipped at "
        f"{-CLIPPED_BELOW:g} SDs on the resistant side and {CLIPPED_ABOVE:g} on the sensitive. In "
        "a screen of 10 or more treatments, each line's mean response was regressed out, and "
        "filled the gaps. Similarity was the correlation under a covariance of the lines made of "
        f"noise and up to {PATTERNS} principal components of the screen, without the drug's own "
        "compound. Tissue was not adjusted for. A one-sided p-value was the larger of Student's "
        "and a four-moment approximation to that of permuting the lines (Zhou and Wright, 2015), "
        f"with at least {LEAST_NOISE:.0%} of the drug's variance taken to be noise. The fewer "
        "treatments showed general sensitivity, and the more the drug followed it, the more the "
        "variance of Student's statistic was raised.",
        "For each target and class, the p-values of its compounds, of their mean profile and of "
        "any knockout were pooled by their harmonic mean (Wilson, 2019). Replicates of a compound "
        "were averaged first, and combinations and the drug's own compound were left out."
        if has_targets
        else "",
        say.q_values(
            "each screen and over the targets, with an equal share of the error rate for each"
        ),
    )
