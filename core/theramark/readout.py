"""A measure with its direction: the one value that words axes, headings and numbers."""

import math
import re
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from theramark.measure import MICROMOLAR, Measure, Values
from theramark.panel import Direction, Layer, Panel, Treatment
from theramark.wording import significant

_NEGATIVE_LOG = re.compile(r"p[A-Z]{2}\d\d")
# Their values can lie between 0 and 1 without being a share of living cells.
_OWN_SCALE = re.compile(r"(?i)(GR|DSS\d?)(\b|_|max|inf)")


class Readout(Measure, frozen=True):
    """That of a response or a screen has `higher_is`. Doses and other layers have no direction.

    A concentration is analysed as a logarithm, and `shown` to the user in their own unit.
    """

    higher_is: Direction | None = None
    # Set for knockouts, whose sensitive lines are called dependent.
    treatment: Treatment | None = None

    @classmethod
    def of(cls, measure: Measure, higher_is: Direction | None = None) -> Self:
        return cls(**{**dict(measure), "higher_is": higher_is})

    @classmethod
    def of_response(cls, panel: Panel) -> Self:
        treatment = "knockout" if panel.treatment == "knockout" else None
        return cls.of(panel.measure, panel.higher_is).model_copy(update={"treatment": treatment})

    @classmethod
    def of_layer(cls, layer: Layer) -> Self:
        treatment = "knockout" if layer.kind == "dependency" else None
        return cls.of(layer.measure, layer.higher_is).model_copy(update={"treatment": treatment})

    @classmethod
    def of_doses(cls, panel: Panel) -> Self:
        return cls.of_dose_unit(panel.dose_unit)

    @classmethod
    def of_dose_unit(cls, unit: str) -> Self:
        return cls(name="dose", unit="µM" if unit in MICROMOLAR else unit, shown_unit=unit)

    @property
    def sign(self) -> int:
        """The factor that makes a higher value mean more sensitive."""
        return -1 if self.higher_is == "resistant" else 1

    @property
    def direction(self) -> str:
        if self.treatment == "knockout":
            return f"{'higher' if self.sign > 0 else 'lower'} is more dependent"
        return f"higher is {self.higher_means(self.higher_is)}" if self.higher_is else ""

    @property
    def description(self) -> str:
        """The values as they are analysed: "log10 IC50 (nM), where higher is more resistant"."""
        if not self.higher_is:
            return self.label("values")
        label = self.label() if self.is_known else "a response of no stated measure"
        return f"{label}, where {self.direction}"

    @property
    def may_be_viability(self) -> bool:
        is_potency = self.log or self.is_concentration or _NEGATIVE_LOG.match(self.name)
        return not (is_potency or self.is_synergy or _OWN_SCALE.match(self.name))

    @property
    def is_unlogged(self) -> bool:
        """Whether values are turned back from their logarithm to be shown."""
        return self.has_base and self.is_concentration

    @property
    def stays_logged(self) -> bool:
        return bool(self.log) and not self.is_unlogged

    @property
    def user_unit(self) -> str:
        """The unit of `shown` values. A logarithm that stays one keeps the unit it was taken in."""
        return self.unit if self.stays_logged else self.shown_unit or self.unit

    @property
    def is_shown_otherwise(self) -> bool:
        return self.is_unlogged or self.user_unit != self.unit

    @property
    def quantity(self) -> str:
        """What `shown` values are, without their unit: "IC50", "log2 fold change", "response"."""
        bare = Measure(name=self.name, log=None if self.is_unlogged else self.log)
        return bare.label("response" if self.higher_is else "value")

    @property
    def subject(self) -> str:
        """The quantity as it stands before `text`, which cannot give a logarithm's unit."""
        return self.with_unit(self.quantity) if self.stays_logged else self.quantity

    def with_unit(self, title: str) -> str:
        """As "IC50 (nM)"."""
        lacks_one = self.is_concentration or self.name == "dose"
        unit = self.user_unit or ("unit not given" if lacks_one else "")
        return f"{title} ({unit})" if unit else title

    def heading(self, title: str) -> str:
        """Over `shown` values, as "Measured, IC50 (nM)"."""
        return self.with_unit(f"{title}, {self.quantity}") if self.is_known else title

    def shown(self, values: Values) -> Values:
        if not self.is_shown_otherwise:
            return values
        converted = self.convert(values, Measure(unit=self.user_unit))
        # To twelve digits, so that 0.12 comes back as 0.12.
        with np.errstate(all="ignore"):
            step = 10.0 ** np.clip(11 - np.floor(np.log10(np.abs(converted))), 0, 22)
            rounded: Values = np.rint(converted * step) / step
        return rounded

    def texts(self, values: ArrayLike) -> list[str]:
        """Values as they are shown: "0.12 nM"."""
        unit = "" if self.stays_logged or not self.user_unit else f" {self.user_unit}"
        shown = self.shown(np.asarray(values, np.float64)).tolist()
        return [significant(value) + ("" if math.isnan(value) else unit) for value in shown]

    def text(self, value: float) -> str:
        return self.texts([value])[0]
