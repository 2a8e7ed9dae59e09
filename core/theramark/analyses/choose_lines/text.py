"""The words of a `choose_lines` run: its verdict, notes, power and methods."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from theramark.analyses.choose_lines.parameters import ENOUGH_DRUGS, ChooseLinesParameters
from theramark.analyses.choose_lines.tables import CHOSEN, RANDOM
from theramark.methods.line_choice.contrast import WANTED_POWER
from theramark.methods.line_choice.power import SCREENS, detectable_effect
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages import paragraph as say
from theramark.panel import UNKNOWN_TISSUE
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, listed


@dataclass(frozen=True, eq=False)
class Plan:
    """A finished run: the row of `design`, the chosen lines, and their `power`."""

    layer: str
    feature: str
    binary: bool
    features: int
    spanned: str
    drugs: int
    candidates: int
    chosen: pd.DataFrame
    power: pd.DataFrame

    @classmethod
    def of(cls, tables: Tables) -> "Plan":
        (design,) = tables.read("design").to_dict("records")
        facts = {str(name): value for name, value in design.items()}
        return cls(**facts, chosen=tables.read("chosen"), power=tables.read("power"))

    def curve(self, choice: str = CHOSEN) -> pd.DataFrame:
        """Power by effect, for as many lines as were chosen."""
        return self.power[
            (self.power["choice"] == choice) & (self.power["lines"] == len(self.chosen))
        ]

    def detectable(self, column: str = "power", choice: str = CHOSEN) -> str:
        """The least effect that is found with the wanted power, in words, if there is one."""
        curve = self.curve(choice)
        effect = detectable_effect(curve["effect"].to_numpy(), curve[column].to_numpy())
        if math.isnan(effect):
            return ""
        return (
            f"a difference of {effect:.1f} SD" if self.binary else f"a correlation of {effect:.2f}"
        )

    @property
    def has_tissues(self) -> bool:
        return bool((self.chosen["tissue"] != UNKNOWN_TISSUE).any())


def verdict(plan: Plan) -> str:
    lines, tissues = counted(len(plan.chosen), "line"), plan.chosen["tissue"].unique()
    if plan.has_tissues:
        lines += f" of {tissues[0] if len(tissues) == 1 else counted(len(tissues), 'tissue')}"
    if not plan.feature:
        return f"screen these {lines} to span the variation in {plan.spanned}."
    if not (effect := plan.detectable()):
        return f"even the best {lines} are too few to test {plan.feature} reliably."
    return f"screen these {lines} to test {plan.feature}: they can show {effect}."


def unused_names(names: pd.DataFrame) -> list[str]:
    unused = names.loc[names["problem"] != "", "name"]
    if unused.empty:
        return []
    share = f"{len(unused):,} of your {counted(len(names), 'name')}"
    return [f"{share} could not be used: {listed(unused, 4)}."]


def notes(plan: Plan, parameters: ChooseLinesParameters, names: pd.DataFrame) -> Iterator[str]:
    source = "your" if parameters.available else "the screen's"
    among = f"Chosen among {source} {counted(plan.candidates, 'usable line')}."
    if len(plan.chosen) < parameters.count:
        whose = " of different patients" if plan.feature else ""
        among = Caveat(
            f"Of the {parameters.count} lines asked for, there are {len(plan.chosen)}{whose}."
        )
    yield among
    yield from map(Caveat, unused_names(names))
    if not plan.feature:
        if plan.drugs < ENOUGH_DRUGS:
            yield Caveat(
                f"Without the responses to some {ENOUGH_DRUGS} drugs, the choice may tell little "
                "more about a new drug than a random one."
            )
    elif plan.has_tissues:
        yield f"{_groups(plan)}, compared within tissues. The answer will hold for those tissues."
    else:
        yield Caveat(f"{_groups(plan)}. No line has a tissue, so tissue may explain what you find.")


def _groups(plan: Plan) -> str:
    groups = plan.chosen.loc[plan.chosen["group"] != "", "group"].value_counts().sort_index()
    suffix = "" if plan.binary else " line"
    sizes = [counted(size, f"{group}{suffix}") for group, size in groups.items()]
    return f"By {plan.feature} in {plan.layer}: {joined(sizes)}"


def power_sentence(plan: Plan) -> str:
    lines, often = counted(len(plan.chosen), "line"), f"{WANTED_POWER:.0%} of screens"
    marker = plan.feature or "a marker that you name beforehand"
    if not (alone := plan.detectable()):
        return f"These {lines} are too few to find even a strong marker in {often}."
    whole = counted(plan.features, "feature" if plan.feature else "gene")
    corrected = plan.detectable("power_corrected")
    searching = f"takes {corrected}" if corrected else "needs more lines"
    text = f"With these {lines}, {often} find {alone} for {marker}; "
    text += f"to find it among {whole} {searching}."
    if plan.feature and plan.candidates > len(plan.chosen):
        random = plan.detectable(choice=RANDOM)
        text += f" Random lines would need {random}." if random else " Random lines would not do."
    return f"{text} These are best cases: real screens find somewhat less."


def choose_lines_methods(parameters: ChooseLinesParameters, tables: Tables) -> str:
    plan, names = Plan.of(tables), tables.read("names")
    fixed = names.loc[names["included"] & (names["cell_line"] != ""), "cell_line"].nunique()
    return say.paragraph(
        f"{counted(len(plan.chosen), 'cell line')} were chosen among {plan.candidates:,}"
        + (f", {fixed:,} of them fixed beforehand." if fixed else "."),
        parameters.line_limits(),
        _how_tested(plan) if plan.feature else _how_spanned(plan),
        f"Power was estimated from {SCREENS:,} simulated screens for each size of effect, in which "
        "the response was linear in the marker with normal noise, and was tested by "
        f"{power_test(plan)}, at a two-sided p of "
        f"{FALSE_DISCOVERY_RATE} and at that divided by {counted(plan.features, 'feature')}.",
    )


def power_test(plan: Plan) -> str:
    test = "Welch's t-test" if plan.binary else "Spearman's correlation"
    return f"{test} with tissue as a covariate" if plan.has_tissues else test


def _how_spanned(plan: Plan) -> str:
    return (
        f"A Gaussian process took its kernel from the lines' correlations in {plan.spanned}. Lines "
        "were added one at a time, each to lower the summed posterior variance of the others most "
        "(a greedy A-optimal design), and a patient gave a second line only if no other was left."
    )


def _how_tested(plan: Plan) -> str:
    scale = "" if plan.binary else ", clipped at its 1st and 99th percentiles,"
    return (
        f"The lines, one from each patient, were those in which {plan.feature} ({plan.layer})"
        f"{scale} varied within tissues so that the smallest effect could be detected. Ties went "
        f"to the lines most typical of their tissue in {plan.spanned}."
    )
