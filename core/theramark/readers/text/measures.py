"""What a heading or title says of its values: "log10 IC50 (nM)", "Erlotinib AUC", "TPM"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from theramark.measure import POTENCY_PREFIX, Logarithm, Measure
from theramark.panel import Direction
from theramark.readers.text.labels import DOSE_WITH_UNIT, LOSS, name_in, unit_in
from theramark.readers.text.vocabulary import words


@dataclass(frozen=True)
class _Known:
    """With None for its `name`, a measure is called as it is written, in capitals."""

    pattern: str
    name: str | None
    higher_is: Direction | None = None
    concentration: bool = False
    # False for what a single well or a layer holds.
    of_curve: bool = True


# The best first: an area needs no curve fit and is never censored. "AUC" is defined both ways.
_MEASURES = (
    _Known("act ?area|activ(?:e|ity) ?area", "activity area", "sensitive"),
    _Known("auc|area ?under ?(?:the ?)?curve", "AUC"),
    _Known("aac|area ?above ?(?:the ?)?curve|gr ?aoc|dss[123]?", None, "sensitive"),
    _Known("(?:ic|gi) ?50", None, "resistant", concentration=True),
    _Known("(?:[ael]c|gr|gec|cc|ed|ld) ?50|ic ?(?:10|2[05]|75|[89]0)|tgi", None, "resistant", True),
    _Known("p(?:ic|gi|ec|lc) ?50", None, "sensitive"),
    _Known("^(?:value|response|sensitivity|score|mean|average)$", "", of_curve=False),
    _Known("viability", "viability", "resistant", of_curve=False),
    _Known("lfc|fc|fold ?change", "fold change", "resistant", of_curve=False),
    _Known("inhibition", "inhibition", of_curve=False),
    _Known("z ?scores?", "z-score"),
    _Known("[ae] ?max|gr ?(?:max|inf)", None),
    _Known("tpm|fpkm|rpkm|cpm|ibaq", None, of_curve=False),
    _Known("(?:max)?lfq(?: intensity)?", "LFQ intensity", of_curve=False),
    _Known("intensity", "intensity", of_curve=False),
    _Known("counts?", "count", of_curve=False),
    _Known("^(?:expression|abundance|level)$", "", of_curve=False),
)
_PATTERNS = [
    re.compile(rf"(?<![^\W_])(?:{each.pattern.replace(' ?', '[ -]?')})(?![^\W_])", re.I)
    for each in _MEASURES
]
# Neither the cell line LN-229, nor cells in log phase.
_LOGARITHM = re.compile(
    r"(?<![^\W_])(?:ln(?![ -]\d)|natural log|log ?(?:10|2|e)?(?![ -](?:phase|growth))|lg|logp1"
    r"|log1p)(?![^\W_])",
    re.I,
)
# A dash between spaces is punctuation.
_NEGATED = re.compile(
    r"(?<![^\s(\[_,])(?:[-−–—]|(?:neg|negative|minus)[ _]?)(?=ln|log|lg)|^[-−–—]\s?", re.I
)
_INVERTED = re.compile(r"(?<![^\s(_])(1|100) ?([-−–/]) ?\(?$")
_OPPOSITE: dict[Direction | None, Direction] = {"sensitive": "resistant", "resistant": "sensitive"}
_NORMALISED = re.compile(r"normali[sz]ed( data| values| to \w+)?|percent (of )?(control|dmso)")
_RAW = re.compile(r"raw( \w+)?|luminescence|fluorescence|absorbance|r[lf]u")
_SUBSCRIPTS = str.maketrans("₀₁₂₅₉", "01259")
# Words that are often written without a gap: LogIC50, IC50nM, TPMLogp1.
_JOINT = re.compile(
    r"(?i:(?<![a-z])(?:mean|abs|rel|ln|log(?:10|2)?)"
    rf"(?=p?{POTENCY_PREFIX} ?50|fc|fold|tpm|cpm|fpkm|viab))"
    r"|(?<=50)(?=[munpµμ]?M\b)|(?<=[A-Z]{2})(?=Log)|(?<=[a-z])(?=TPM)"
)
_BASES: dict[str, Logarithm] = {
    **dict.fromkeys(("ln", "naturallog", "loge"), "ln"),
    **{"log2": "log2", "log10": "log10", "lg": "log10"},
}


@dataclass(frozen=True)
class Statement:
    """What a text states of some values.

    `rank` is the measure's place in `_MEASURES` and whether it is a logarithm; lower is better.
    `of_curve` says that it sums up a curve. `rest` is what else the text says, such as the drug.
    """

    measure: Measure
    rank: tuple[int, bool]
    higher_is: Direction | None = None
    concentration: bool = False
    of_curve: bool = False
    rest: str = ""

    def with_measure(self, **changes: str | None) -> "Statement":
        return replace(self, measure=self.measure.model_copy(update=changes))


@lru_cache(maxsize=4096)
def statement_in(text: str) -> Statement | None:
    """None for a text that names no measure, or both an area and a concentration."""
    spaced = _JOINT.sub(r"\g<0> ", text.translate(_SUBSCRIPTS))
    plain = re.sub(r"_|(?<!\d)\.|\.(?!\d)", " ", spaced)
    found = {at: match for at, each in enumerate(_PATTERNS) if (match := each.search(plain))}
    # In "IC50 of viability" the measure is the IC50, and in "IC50 z-score" it is not.
    order = sorted(
        found, key=lambda at: (_MEASURES[at].name != "z-score", not _MEASURES[at].of_curve)
    )
    if not order or (
        _MEASURES[order[0]].name == "AUC" and any(_MEASURES[at].concentration for at in found)
    ):
        return None
    known, match = _MEASURES[order[0]], found[order[0]]
    name = _as_written(match[0]) if known.name is None else known.name
    inverted = _INVERTED.search(spaced[: match.start()]) if name else None
    rest = f"{spaced[: (inverted or match).start()]} {spaced[match.end() :]}"
    log = logarithm_in(plain) or ("log2" if match[0].lower() == "lfc" else None)
    unit = "%" if "%" in text else ""
    if known.concentration:
        unit = unit_in(DOSE_WITH_UNIT.sub("", rest))
    rest = _LOGARITHM.sub("", _NEGATED.sub("", rest)).strip(" _-")
    rest = rest if DOSE_WITH_UNIT.search(rest) else name_in(rest)
    measure = Measure(name=name, unit=unit, log=log)
    stated = Statement(measure, (order[0], bool(log)), of_curve=known.of_curve, rest=rest)
    if name == "viability" and (loss := LOSS.search(spaced)):
        rest = f"{spaced[: loss.start()]} {spaced[max(loss.end(), match.end()) :]}"
        stated = replace(stated, rest=name_in(rest), higher_is="sensitive")
        return stated.with_measure(name="loss of viability")
    if name == "TGI" and "%" in text:  # Tumour growth inhibition, and no concentration.
        return replace(stated.with_measure(unit="%"), higher_is="sensitive")
    if inverted:
        sign = "/" if inverted[2] == "/" else " − "
        stated = stated.with_measure(name=f"{inverted[1]}{sign}{name}")
        return replace(stated, higher_is=_OPPOSITE.get(known.higher_is))
    if _NEGATED.search(text):
        # A negative logarithm is a measure of its own, which must not be taken for the plain one.
        stated = stated.with_measure(name=f"−{log} {name}" if log else f"−{name}", log=None)
        return replace(stated, higher_is="sensitive" if known.concentration else None)
    return replace(stated, higher_is=known.higher_is, concentration=known.concentration)


def as_stated(text: str) -> Statement:
    """For a text that can only be a measure, known or not."""
    if known := statement_in(text):
        return known
    unit, log = unit_in(text), logarithm_in(text)
    name = name_in(_LOGARITHM.sub("", text))
    measure = Measure(name=name, unit=unit, log=log)
    higher_is: Direction | None = "resistant" if unit and not name else None
    return Statement(measure, (len(_MEASURES), False), higher_is, bool(unit))


class MeasureKey(NamedTuple):
    """Sorts the better measure first."""

    rank: tuple[int, bool]
    name: str = ""
    log: str = ""


def measure_key(text: str) -> MeasureKey | None:
    """None for a text that says more than a measure, or none."""
    if stated := statement_in(text):
        measure = stated.measure
        return None if stated.rest else MeasureKey(stated.rank, measure.name, measure.log or "")
    if _NORMALISED.fullmatch(words(text)):
        return MeasureKey((len(_MEASURES), False))
    return MeasureKey((len(_MEASURES), True)) if _RAW.fullmatch(words(text)) else None


def are_measures(texts: Iterable[str]) -> bool:
    """Whether each text is a measure's name and no more, as "IC50" and "AUC" are."""
    return all(map(measure_key, texts))


def logarithm_in(text: str) -> Logarithm | None:
    match = _LOGARITHM.search(_JOINT.sub(r"\g<0> ", text))
    return match and _BASES.get(match[0].lower().replace(" ", ""), "log")


def _as_written(text: str) -> str:
    name = re.sub(r"[ -](?=\d|MAX|INF)", "", text.upper())
    return re.sub("^P(?=..50)|MAX$|INF$|^I(?=BAQ)", lambda part: part[0].lower(), name)
