"""The methods of an `associate` run, as a paper would give them."""

from theramark.analyses.associate.parameters import AssociateParameters
from theramark.pages import paragraph as say
from theramark.tables import Tables
from theramark.wording import counted, span

# What runs without the fact `own_spreads` did.
_ONE_SPREAD = (
    "Where outliers, ties or small groups could distort it, a p-value under 0.05 was checked "
    "against a moment approximation of its permutation p-value (Zhou and Wright, 2015), and "
    "for two groups against Student's t-test; the larger of these was reported if it was over "
    "twice as large."
)


def associate_methods(parameters: AssociateParameters, tables: Tables) -> str:
    counts = tables.read("counts")
    counts = counts[counts["tested"] > 0]
    if counts.empty:
        return "No feature could be tested against any drug."
    adjusted = tables.read("facts")["several_tissues"].any()
    return say.paragraph(
        f"The features of {say.every(counts['layer'])} were tested against the responses to "
        f"{counted(counts['drug'].nunique(), 'drug')} ({counted(counts['tested'].sum(), 'pair')}), "
        f"in {span(counts['lines'], 'cell line')} for each drug, one from each patient.",
        say.chosen_lines(parameters),
        f"Continuous features were tested by {parameters.method.title()}'s correlation, and any "
        "features of 0 and 1 by Welch's t-test. Each test used the lines that had both values, "
        "and nothing was imputed. Signs were set so that positive means more sensitive.",
        "Every test was repeated with tissue as a covariate." if adjusted else "",
        "The variance of each test statistic allowed each tissue its own spread. Small p-values "
        "were checked against a four-moment approximation of the permutation p-value (Zhou and "
        "Wright, 2015), with cell lines permuted within tissues where tissue was a covariate, and "
        "for two groups against Student's t-test; the largest was reported."
        if tables.read("facts")["own_spreads"].fillna(False).any()
        else _ONE_SPREAD,
        say.q_values("the features of one layer, for each drug"),
    )
