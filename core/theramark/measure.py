"""What the numbers of a response or a layer are: their measure, unit and logarithm."""

import math
import re
from collections.abc import Mapping, Set
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel

from theramark.response_words import SENSITIVITY, SYNERGY, ResponseWords

# A bare "log" is a logarithm whose base the file does not state.
Logarithm = Literal["log2", "ln", "log10", "log"]

MICROMOLAR = {"M": 1e6, "mM": 1e3, "µM": 1.0, "nM": 1e-3, "pM": 1e-6}
MICROGRAMS_PER_ML = {"mg/mL": 1e3, "µg/mL": 1.0, "ng/mL": 1e-3, "pg/mL": 1e-6}
# A pattern for the letters of IC50, EC50 and their like, in lower case.
POTENCY_PREFIX = "(?:ic|ec|gi|lc|ld|ed|ac|cc|gr)"

Values = TypeVar("Values", float, NDArray[np.float64], "pd.Series[float]", pd.DataFrame)

_BASES: dict[Logarithm | None, float] = {"log2": 2.0, "ln": math.e, "log10": 10.0}
_POTENCY = re.compile(rf"(?i)\b({POTENCY_PREFIX}\d\d|TGI)\b")
_SYNERGY = re.compile(r"(?i)\bsynergy\b")


class Measure(BaseModel, frozen=True):
    """The analysed values are `log` of `name`, in `unit`. What is not known is empty.

    A name that is a logarithm in itself, such as pIC50, has no `log`.
    """

    name: str = ""
    unit: str = ""
    log: Logarithm | None = None
    # The user's own unit, where the values are held in another.
    shown_unit: str = ""

    def label(self, unnamed: str = "response") -> str:
        """Such as "log10 IC50 (nM)"."""
        name = self.name or unnamed
        if self.log:
            name = f"{self.log}({name})" if " + " in name else f"{self.log} {name}"
        return f"{name} ({self.unit})" if self.unit else name

    @property
    def is_known(self) -> bool:
        return bool(self.name or self.unit or self.log)

    @property
    def has_base(self) -> bool:
        """Whether the values are logarithms that can be turned back."""
        return self.log in _BASES

    @property
    def is_concentration(self) -> bool:
        return self.unit in MICROMOLAR | MICROGRAMS_PER_ML or bool(_POTENCY.search(self.name))

    @property
    def is_synergy(self) -> bool:
        """Whether the values say how much better a pair of drugs works than expected."""
        return bool(_SYNERGY.search(self.name))

    @property
    def words(self) -> ResponseWords:
        return SYNERGY if self.is_synergy else SENSITIVITY

    def higher_means(self, higher_is: str) -> str:
        """As "more resistant". A direction is stated as for sensitivity, whatever the measure."""
        return self.words.end(1 if higher_is == "sensitive" else -1).more

    @property
    def is_complete(self) -> bool:
        """Whether it states all that a conversion needs: a name, any base, and a dose's unit."""
        return bool(self.name and self.log != "log" and (self.unit or not self.is_concentration))

    def is_like(self, other: "Measure") -> bool:
        """Whether nothing that is stated tells the two apart."""
        is_named_alike = self.name.casefold() == other.name.casefold()
        return is_named_alike and self.unit == other.unit and self.log == other.log

    def converts_to(self, other: "Measure") -> bool:
        """Whether the two differ at most in a unit and a logarithm that both state."""
        is_named_alike = self.name.casefold() == other.name.casefold()
        has_factor = unit_factor(self.unit, other.unit) is not None
        return self.is_complete and other.is_complete and is_named_alike and has_factor

    def convert(self, values: Values, to: "Measure") -> Values:
        """The values in the unit and logarithm of `to`. One that has no logarithm is NaN."""
        factor = unit_factor(self.unit, to.unit)
        if factor == 1 and self.log == to.log:
            return values
        if factor is None or "log" in (self.log, to.log):
            raise ValueError(f"{self.label()} cannot be converted to {to.label()}.")
        with np.errstate(all="ignore"):
            linear: Any = factor * (np.power(_BASES[self.log], values) if self.log else values)
            converted: Values = np.log(linear) / math.log(_BASES[to.log]) if to.log else linear
            # Zero's logarithm is infinite, and this makes it NaN.
            return converted + 0 * converted if to.log else converted


def sizes_of(units: Set[str]) -> Mapping[str, float] | None:
    """The molar units or those of mass, if one kind has all of these."""
    return next((sizes for sizes in (MICROMOLAR, MICROGRAMS_PER_ML) if units <= sizes.keys()), None)


def unit_factor(unit: str, to: str) -> float | None:
    """Mass and molar units have none, as it depends on the compound."""
    if unit == to:
        return 1.0
    sizes = sizes_of({unit, to})
    return sizes[unit] / sizes[to] if sizes else None
