"""The two ways to show a drug's effect on a well, each with its columns and words."""

from typing import NamedTuple

from theramark.wording import capitalised


class Effect(NamedTuple):
    """`column`, `area` and `potency` name columns of a curves run's tables."""

    column: str
    area: str
    potency: str
    name: str
    area_name: str
    potency_name: str
    # What is at one half where the potency is read.
    halved: str
    # Marked across a plot of curves.
    levels: tuple[float, ...]

    @property
    def censored(self) -> str:
        return f"{self.potency}_censored"

    @property
    def title(self) -> str:
        return capitalised(self.name)

    @property
    def area_title(self) -> str:
        return capitalised(self.area_name)


VIABILITY = Effect(
    "viability", "active_area", "ic50", "viability", "active area", "IC50", "viability", (0.5, 1)
)
GR = Effect("gr", "gr_aoc", "gr50", "GR value", "GR AOC", "GR50", "growth rate", (0, 0.5, 1))
