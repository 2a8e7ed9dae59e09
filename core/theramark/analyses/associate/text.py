"""The words of an `associate` run: its verdict, notes and methods."""

import numpy as np
import pandas as pd

from theramark.analyses.associate.parameters import AssociateParameters
from theramark.evaluation.protocol import stored_methods
from theramark.methods.significance import passes
from theramark.pages import paragraph as say
from theramark.pages.associations import goes_with
from theramark.pages.features import trait
from theramark.pages.measures import stored_response
from theramark.pages.verdicts import some_of
from theramark.response_words import ResponseWords
from theramark.tables import Tables
from theramark.wording import counted, span

_BELOW_ONE = 1 - 1e-12
P_VALUES = (
    "The variance of each test statistic allowed each tissue its own spread. Small p-values "
    "were checked against a four-moment approximation of the permutation p-value (Zhou and "
    "Wright, 2015), with cell lines permuted within tissues where tissue was a covariate, and "
    "for two groups against Student's t-test; the largest was reported."
)


def is_adjusted(top: pd.DataFrame) -> bool:
    """Whether the tests that decide had tissue as a covariate."""
    return bool(top["p_beyond_tissue"].notna().any())


def verdict(counts: pd.DataFrame, top: pd.DataFrame, drug: str, beyond: str) -> str:
    found = counts.groupby("drug")["found"].sum()
    if not top["found"].iloc[0]:
        return f"no feature is associated with {drug or 'any drug'}{beyond}"
    if drug:
        return f"{drug} has {counted(found[drug], 'association')}{beyond}"
    return f"associations were found for {some_of((found > 0).sum(), found.index)}{beyond}"


def strongest(top: pd.DataFrame, words: ResponseWords) -> str:
    if not (best := top.iloc[0])["found"]:
        return ""
    # Ranks play down a feature that sets a few lines far apart, as an amplified target does.
    # Fisher's z weighs each correlation by its lines.
    z = top["strength"].abs().clip(upper=_BELOW_ONE).map(np.arctanh) * (top["n"] - 3) ** 0.5
    by_value = top.iloc[int(z.where(top["found"], 0).fillna(0).argmax())]
    claim = goes_with(best, best["kind"], words)
    if by_value.name == best.name or by_value["strength"] * by_value["effect"] <= 0:
        return f"The strongest: {claim}."
    of_another = "" if by_value["drug"] == best["drug"] else f", for {by_value['drug']}"
    return (
        f"The strongest by rank: {claim}. "
        f"By Pearson's r it is {trait(by_value['kind'], by_value['feature'])}{of_another}."
    )


def chance_caveat(counts: pd.DataFrame, top: pd.DataFrame) -> str:
    """Among hundreds of families some pass by chance, so all pairs are also judged as one."""
    tested = counts.loc[counts["drug"].isin(top["drug"].unique()), "tested"].sum()
    smallest_q = (top["p"] * tested / top["p"].rank(method="max")).min()
    doubtful = top["found"].any() and not passes(smallest_q)
    return ", but with so many pairs chance alone could give that" if doubtful else ""


def notes(counts: pd.DataFrame, method: str) -> list[str]:
    return [
        f"An association with a correlation under about {counts['detectable'].median():.2f} is "
        "easily missed. Of several lines from one patient, one counts.",
        f"{counted(counts['tested'].sum(), 'pair')} tested, by {method.title()}'s "
        "correlation, or by Welch's t-test for mutations. q (Benjamini-Hochberg) allows for the "
        "features of one layer, so by chance up to one drug in 20 gets an association in each.",
    ]


def associate_methods(parameters: AssociateParameters, tables: Tables) -> str:
    counts = tables.read("counts")
    counts = counts[counts["tested"] > 0]
    if counts.empty:
        return "No feature could be tested against any drug."
    adjusted = is_adjusted(tables.read("top", columns=["p_beyond_tissue"]))
    return say.paragraph(
        f"The features of {say.every(counts['layer'])} were tested against the responses to "
        f"{counted(counts['drug'].nunique(), 'drug')} ({counted(counts['tested'].sum(), 'pair')}), "
        f"in {span(counts['lines'], 'cell line')} for each drug, one from each patient.",
        parameters.line_limits(),
        f"Continuous features were tested by {parameters.method.title()}'s correlation, and any "
        "features of 0 and 1 by Welch's t-test. Each test used the lines that had both values, "
        "and nothing was imputed. Signs were set so that positive means "
        f"{stored_response(tables).words.high.more}.",
        "Every test was repeated with tissue as a covariate." if adjusted else "",
        stored_methods(tables),
        say.q_values("the features of one layer, for each drug"),
    )
