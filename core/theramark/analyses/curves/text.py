"""The words of a `curves` run: its verdict, notes and methods."""

from typing import Any

import pandas as pd

from theramark.analyses.curves import combinations, plates
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.evaluation.protocol import stored_methods
from theramark.figures.effects import GR, Effect
from theramark.growth import LEAST_DOUBLINGS
from theramark.methods.curves.fit import MIN_DOSES
from theramark.methods.curves.summaries import CURVE
from theramark.pages import paragraph as say
from theramark.pages.measures import stored_measures
from theramark.tables import Tables
from theramark.wording import Caveat, counted, listed, span

SHARED_DOSES = (
    "All lines of a drug were compared over the range of doses that nearly all of them shared, and "
    "a line that lacked too many of those has no area."
)
_NO_UNIT = (
    "The file gives no unit for its doses, so doses and IC50s are shown as it has them. To name "
    "the unit, set the file's dose unit (dose_unit)."
)
_AGREEMENT = "The agreement of replicates was measured by the intraclass correlation of their {}s."
_ACTIVE_AREA = (
    "The active area was the mean over log dose of 1 − viability, kept between 0 and 1 at each "
    "dose, by the trapezoid rule."
)
_FIT = (
    "A four-parameter logistic curve was fitted by least squares "
    f"wherever there were at least {MIN_DOSES} doses, with its top between 0.8 and 2, its "
    "bottom between 0 and 2 and its slope between 0.2 and 8. The IC50 was the dose at which "
    "the fit reached a viability of 0.5, and the EC50 that at which it had made half its fall; "
    "outside the tested doses, both were censored and not extrapolated."
)
_DSS = (
    "The drug sensitivity score was DSS2 (Yadav et al., 2014) with a threshold of 10%, from a "
    "logistic fit of inhibition that started at 0 and reached at most 100%."
)
_GR_GIVEN = "GR values (Hafner et al., 2016) were taken as given."
_GR_COMPUTED = (
    "GR values (Hafner et al., 2016) were 2 × viability^(1/d) − 1, where untreated cells doubled d "
    f"times during the assay; there were none where d was below {LEAST_DOUBLINGS}."
)
_GR_SUMMARIES = (
    "GR AOC was the trapezoid mean of 1 − GR over log dose, and GRmax the lower GR value of the "
    "two highest doses. GR50 was the dose at which a logistic fit from 1, with its limit between "
    "−1 and 1 and its slope between 0.1 and 5, reached 0.5. It was censored outside the tested "
    "doses, and where an F test did not prefer the fit to a level line (p > 0.05)."
)


def is_halved(curves: pd.DataFrame, effect: Effect) -> "pd.Series[bool]":
    return curves[effect.potency].notna() | (curves[effect.censored] == "below")


def has_effect(curves: pd.DataFrame, effect: Effect) -> "pd.Series[bool]":
    """The curves of which anything is known on that scale."""
    has_number = curves[[effect.area, effect.potency]].notna().any(axis="columns")
    return has_number | curves[effect.censored].isin(["above", "below"])


def screen_verdict(by_drug: pd.DataFrame, effect: Effect) -> str:
    half = "half the growth rate" if effect is GR else "half viability"
    return (
        f"{by_drug['halved'].sum():,} of {by_drug['lines'].sum():,} curves fall to {half}; "
        f"at the doses tested, {by_drug['drug'].iloc[0]} is the most active of {len(by_drug):,} "
        "drugs."
    )


def drug_verdict(ranked: pd.DataFrame, effect: Effect) -> str:
    first, last = ranked.iloc[0], ranked.iloc[max(ranked[effect.area].count() - 1, 0)]
    if len(ranked) == 1:
        return f"{first['drug']} has {area_in_words(first, effect, f' in {first.cell_line}')}."
    lines = counted(int(has_effect(ranked, effect).sum()), "cell line")
    halved = (
        f"{first['drug']} halves the {effect.halved} of {is_halved(ranked, effect).sum():,} of "
        f"{lines} at the doses tested"
    )
    if not first[effect.area] > last[effect.area]:
        return f"{halved}."
    return f"{halved}; {first['cell_line']} responds most and {last['cell_line']} least."


def area_in_words(curve: "pd.Series[Any]", effect: Effect, where: str = "") -> str:
    """Such as "an active area of 0.31 (IC50 1.2 µM)"."""
    area = f"{'a' if effect is GR else 'an'} {effect.area_name} of {curve[effect.area]:.2f}"
    area = f"no {effect.area_name}" if pd.isna(curve[effect.area]) else area
    return f"{area}{where} ({effect.potency_name} {curve['potency_text']})"


def notes(tables: Tables, curves: pd.DataFrame, effect: Effect) -> list[str]:
    def flagged(pattern: str) -> "pd.Series[bool]":
        return curves["flags"].str.contains(pattern)

    potency = effect.potency_name
    doubtful = "fit poorly" if effect is GR else "rise, step or fit poorly"
    among = {
        f"Curves whose {potency} lies outside the tested doses: {{}}. It is not extrapolated; "
        f"compare them by {effect.area_name}.": curves[effect.censored].isin(["above", "below"]),
        "Curves with too few doses to fit: {}. They have an area only.": flagged("too few doses"),
        f"Curves that {doubtful}: {{}}. Look at them before using their {potency}.": flagged(
            "poor GR fit" if effect is GR else "rising|step|poor fit"
        ),
        "Curves over another range of doses than is usual for their drug: {}. "
        f"{stored_methods(tables)}": flagged("other dose range"),
    }
    found: list[str] = [
        Caveat(note.format(f"{own.sum():,} of {len(curves):,}"))
        for note, own in among.items()
        if own.any()
    ]
    if effect is GR:
        still = flagged("no growth")
        lines = {
            "Untreated cells did not grow, so there are no GR values": still,
            "Growth is unknown, so there are no GR values": ~has_effect(curves, GR) & ~still,
            "Untreated cells doubled less than once, so GR values are noisy": flagged(
                "slow growth"
            ),
        }
        found[:0] = [
            Caveat(
                f"{note}, in {counted(own.sum(), 'curve')} of "
                f"{listed(sorted(set(curves['cell_line'][own])), 4)}."
            )
            for note, own in lines.items()
            if own.any()
        ]
    return found if stored_measures(tables)["dose"].unit else [Caveat(_NO_UNIT), *found]


def curves_methods(parameters: CurvesParameters, tables: Tables) -> str:
    made = ["active_area", "dss", "gr_aoc", "doublings"]
    curves = tables.read("summaries", columns=[*CURVE, "doses", "replicates", *made])
    if curves.empty:
        return "No curve could be summarised."
    has_viability, has_dss, has_gr, has_doublings = curves[made].notna().any()
    iccs = tables.read("agreement")[["icc", "gr_icc"]].notna().any()
    areas = [name for name, known in zip(("active area", "GR AOC"), iccs, strict=True) if known]
    return say.paragraph(
        f"The analysis covered {counted(len(curves), 'dose-response curve')} of "
        f"{counted(curves['drug'].nunique(), 'drug')} in "
        f"{counted(curves['cell_line'].nunique(), 'cell line')}, each with "
        f"{span(curves['doses'].unique(), 'dose')} and "
        f"{span(curves['replicates'].unique(), 'replicate')}.",
        parameters.line_limits(),
        plates.methods(tables),
        _ACTIVE_AREA if has_viability else "",
        stored_methods(tables),
        _FIT if has_viability else "",
        _DSS if has_dss else "",
        f"{_GR_COMPUTED if has_doublings else _GR_GIVEN} {_GR_SUMMARIES}" if has_gr else "",
        _AGREEMENT.format("s and ".join(areas)) if areas else "",
        combinations.methods(tables),
    )
