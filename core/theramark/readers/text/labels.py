"""What the words and numbers in a heading or cell say: "1 µM rep2", "DMSO", "Conc. (nM)"."""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from theramark.measure import POTENCY_PREFIX
from theramark.readers.text.likeness import LINE, share
from theramark.readers.text.numbers import UNIT, NumberStyle, parse_number
from theramark.readers.text.vocabulary import STATISTICS, Meaning, means, words

Kind = Literal["treated", "control", "blank", "positive", "day-zero", "unused"]
# Joins the parts of a label, as in PRISM's "compound::dose::screen".
JOINT = "::"
# A title such as "Cell line: A549".
KEYED = re.compile(r"([^:=]{2,30}?)\s*[:=]\s*(.+)")


def _pattern(text: str) -> re.Pattern[str]:
    return re.compile(text, re.IGNORECASE)


# These are tried on the `words` of a heading or cell.
_SOLVENT = "dmso|vehicle|veh|solvent|pbs|etoh|ethanol|water|h2o|saline"
_UNTREATED = "untreated|(non?|not) ?treat(ed|ment)|no drug|cells (only|alone)"
_STRENGTH = r"(\d[\d ]* percent )?"
CONTROL = _pattern(
    rf"(0 )?(cells )?({_STRENGTH}({_SOLVENT}|{_UNTREATED}|mock|negcon"
    r"|(neg(ative)? )?(control|ctrl|ctl)s?)( only| alone| cells)? ?)+([\d ]* percent| ?\d|0 .?m)?"
    "|[nu]t|neg"
)
_WITHOUT_SOLVENT = _pattern(rf"(?!.*({_SOLVENT})).*({_UNTREATED}).*|[nu]t")
BLANK = _pattern(r"(blanks?|background|no cells|empty|(media|medium)( only| blank)?)( ?\d)?|bk?gd?")
POSITIVE = _pattern(r".*\b(pos(itive)?|kill) ?(control|ctrl|ctl|con)s?\b.*|pos|bzcl|benzethonium.*")
# Without a series of doses, these can only be there to kill.
POISON = _pattern(r"stauro|\bsts\b|triton|\bsds\b|digitonin|mg.?132")
_START = "(day|d|t|time(point)?) ?(0|zero)|tz"
DAY_ZERO = _pattern(rf"({_START})( (controls?|ctrl|plate|cells|counts?|{_SOLVENT}|{_UNTREATED}))?")
_FIRST_NUMBERED = _pattern(r"[dt][ _-]?0+")
_KINDS: dict[Kind, re.Pattern[str]] = {
    "control": CONTROL,
    "blank": BLANK,
    "positive": POSITIVE,
    "day-zero": DAY_ZERO,
    "unused": _pattern("(un|not) ?used"),
}
# Not the drug CC-5013.
_CURVE_SUMMARY = _pattern(rf"\b{POTENCY_PREFIX} ?50(?!\d)|\b(auc|aac|act ?area|[ae] ?max)\b")

_UNIT = rf"(?:{UNIT}|(?:[mµμunp][ _])?(?-i:M))"
_UNIT_WORD = _pattern(rf"(?<![^\W\d_]){_UNIT}(?![^\W_])")
# MM is also multiple myeloma, and UM-164 a drug.
_CAPITALS = re.compile("[MUNP]M")
_BEFORE_UNIT = _pattern(r"(?:\d|dose|conc[a-z]*|log|units?)[\s_.,:=/]*$")
_IN_A_NAME = _pattern(r"[-.]?\d|[\s_-](?:cell|line|model|patient)")
# Of the doses, where a text says so: "-log[M]", "log2 conc", "Dose (ln µM)".
_LOG = (
    r"(?<![^\W_])(?P<minus>[-−–]|neg(?:ative)?[ _]?|minus )?"
    r"(?:log(?:arithm)?[ _]?(?P<base>10|2|e(?![a-z]))?|(?P<ln>ln))"
)
LOG_OF_DOSE = _pattern(
    rf"{_LOG}(?=[\s_.(]*(?:of )?(?:\[|(?:molar |drug )?(?:dose|conc)|{_UNIT}(?![^\W_])))"
)
LOG = _pattern(rf"{_LOG}(?(ln)(?![a-z]|-?\d))")
# Not any reduction: that of MTT or resazurin is viability.
_LESS = r"(reduc|loss|decreas|drop)[a-z]*"
LOSS = _pattern(rf"{_LESS}[\s_.]*(in|of)?[\s_.]*(cell.)?(viab|surviv)|(viability|survival).{_LESS}")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−–", "0123456789---")
# Pasted without its superscript, 10⁻⁹ M is "10-9 M".
_POWER = re.compile(
    r"(?<![^\s_(@:])(?:([\d.,]+) ?[x×*·] ?)?10(?:\^[({]?([-−–]?[\d.]+)[)}]?|(⁻?[⁰¹²³⁴-⁹]+)"
    r"|([-−–]\d\d?)(?= ?M\b))"
)
# Not the gap in "Compound 1 100 nM".
_THOUSANDS_GAP = re.compile(r"(?:^\d{1,3}(?= \d{3}\b)|\d(?= 000\b)) ")
_NUMBER = r"[-−]?(?:\d{1,3}(?:,\d{3})+|\d*[.,]?\d+)(?:e[-+]?\d+)?"
DOSE_WITH_UNIT = _pattern(rf"(?<![^\s_(@:])({_NUMBER})[\s_]*\(?({_UNIT})\)?(?![^\W_])")
# R's "X0.01", "dose_0.01", and the ".1" or "_1" that tells a repeated heading from the first.
_BARE_DOSE = _pattern(rf"(?:x|(?:dose|conc)[a-z]*[\s_.=]*)?({_NUMBER})(?:\.\d|[\s_]+\(?(\d)\)?)?")
_REPLICATE = _pattern(
    r"(?<![^\s_(.,])(?:-\s*)?(?:(?:(?:bio|tech)[a-z]*[\s_.]*)?"
    r"(?:rep(?:licate|eat)?|exp(?:eriment|t)?|run|trial|plate)[\s_.#-]*(\d+|(?<![a-z])[a-f])"
    r"|[rn#]=?(\d))(?![^\s_):,])\)?"
)
_NUMBERED_LINE = _pattern(r"(.+?)([_. -](?:[bt]?r|[n#])?| ?\(|:Y)0?([1-9A-F])\)?")
# Different lines that are numbered from 1.
_FAMILY = _pattern(r"ca(pan|ki|lu|ov)|kasumi|molm|nalm|molt|sk.?mel|huh|te|kp|ovcar|eb")
_NUMBERED_MEASURE = _pattern(r"(.*(?:50|auc|aac|viability)\)?)[ _.](\d)")
_FILLER = _pattern(
    r"(?<![^\W_])(cell|viability|inhibition|survival|percent|doses?|conc|concentrations?|log(10)?"
    r"|at|of|mean|average|avg)(?![^\W_])|%"
)
_PUNCTUATION = " _-,.:;@/"
_EMPTY_BRACKETS = re.compile(r"[(\[][\s,_]*[)\]]")


class Label(NamedTuple):
    """`name` is whatever else the label says, usually the drug."""

    kind: Kind
    dose: float = 0.0
    unit: str = ""
    name: str = ""
    screen: str = ""
    replicate: str = ""
    untreated: bool = False


def kind_of_well(name: str) -> Kind:
    said = words(name)
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(said)), "treated")


def kind_among(name: str, drugs: Collection[str]) -> Kind:
    """As `kind_of_well`. But beside a drug D1, D0 is another drug, and not day zero."""
    kind = kind_of_well(name)
    is_numbered = kind == "day-zero" and _FIRST_NUMBERED.fullmatch(name)
    return "treated" if is_numbered and f"{name[:-1]}1" in drugs else kind


def is_untreated(name: str) -> bool:
    """Whether a control lacks even the drug's solvent."""
    return kind_of_well(name) == "control" and bool(_WITHOUT_SOLVENT.fullmatch(words(name)))


def is_replicate(text: str) -> bool:
    """Whether a text is no more than a replicate's label: "Rep 2", "R1", "Exp A"."""
    return text != "" and split_replicate(text)[0] == ""


def units_in(text: str) -> set[str]:
    return {_canonical_unit(match[0]) for match in _UNIT_WORD.finditer(text) if _is_unit(match)}


def unit_in(text: str) -> str:
    """Empty for a text without one."""
    return min(units_in(text), default="")


def _is_unit(match: re.Match[str]) -> bool:
    if not _CAPITALS.fullmatch(match[0]):
        return True
    before, after = match.string[: match.start()], match.string[match.end() :]
    if after[:1] in (")", "]") or not (before + after).strip():
        return True
    return bool(_BEFORE_UNIT.search(before)) and not _IN_A_NAME.match(after)


def without_units(text: str) -> str:
    return _UNIT_WORD.sub(lambda match: "" if _is_unit(match) else match[0], text)


def name_in(text: str) -> str:
    """What is left of a heading without its units and its words for dose and effect."""
    rest = _EMPTY_BRACKETS.sub("", _FILLER.sub("", without_units(text))).strip(_PUNCTUATION)
    rest = rest[1:-1] if re.fullmatch(r"\[[^][]*\]|\([^()]*\)", rest) else rest
    return " ".join((rest if _is_balanced(rest) else rest.strip(f"{_PUNCTUATION}()[]")).split())


def _is_balanced(text: str) -> bool:
    return text.count("(") == text.count(")") and text.count("[") == text.count("]")


def unit_near(texts: Sequence[str], *, may_be_molar: bool = False) -> str:
    """The unit in the first text that has one. Not that of "570 nm", nor someone's initial M."""
    for text in texts:
        units = units_in(re.sub(r"(?<![\w.-])[\d.]+\s*[^\W\d]+", "", text))
        if len(units) == 1 and (units != {"M"} or may_be_molar):
            return units.pop()
    return ""


def split_replicate(text: str, *, in_words: bool = False) -> tuple[str, str]:
    """ "A549 rep 2" gives "A549" and "2". So does "A549 R2", unless it must be said `in_words`."""
    match = _REPLICATE.search(text)
    if not match or (in_words and not match[1]):
        return text, ""
    rest = f"{text[: match.start()].rstrip(' _-,.(')} {text[match.end() :].lstrip(' _-,')}"
    return rest.strip(), (match[1] or match[2]).lower()


def split_numbered(heading: str) -> tuple[str, str]:
    """`split_replicate` for the heading of values, where "IC50_2" is a replicate too."""
    match = _NUMBERED_MEASURE.fullmatch(heading)
    return (match[1], match[2]) if match else split_replicate(heading)


def split_replicates(names: Sequence[str]) -> list[tuple[str, str]]:
    """For cell lines. Reads "A549_1, A549_2" too, but only where no two could be taken for one."""
    split = [split_replicate(name, in_words=not is_replicate(name)) for name in names]
    if any(name for name, _ in split):  # Beside other names, "R1" is one too.
        split = [pair if pair[0] else (n, "") for n, pair in zip(names, split, strict=True)]
    numbered = [_NUMBERED_LINE.fullmatch(name) for name, _ in split]
    pairs = [(m[1], m[3].lower()) if m else pair for m, pair in zip(numbered, split, strict=True)]
    numbers: dict[str, set[str]] = {}
    for name, number in pairs:
        numbers.setdefault(name, set()).add(number)
    numbers.pop("", None)
    if not numbers or not all(len(own) > 1 and own & {"1", "a"} for own in numbers.values()):
        return split
    marks = {match[2].upper() for match in numbered if match}
    return pairs if _are_replicates(numbers, marks) else split


def _are_replicates(numbers: Mapping[str, set[str]], marks: set[str]) -> bool:
    """From each stem's numbers, "" for the stem itself, and the marks that stand before them."""
    has_parents = any("" in own for own in numbers.values())
    # PC9-R1 is a resistant clone, and so is anything numbered beside its parent, but for the
    # "A549.1" by which programs tell a repeated heading from the first.
    if marks & {"-R", "-BR", "-TR"} or (has_parents and marks - {".", "_", "(", " ("}):
        return False
    if any(map(_FAMILY.fullmatch, numbers)):
        return False
    if share(LINE, numbers) >= 0.2:
        return True
    # "PDX_1, PDX_2" are more likely two lines than replicates, unless many stems are numbered
    # alike. Lines are often named with a hyphen, so then it takes more stems.
    is_regular = {len(own) for own in numbers.values()} in ({2}, {3}, {4})
    return is_regular and len(numbers) > (5 if marks & {"-", " "} else 2)


def parse_label(text: str, style: NumberStyle) -> Label | None:
    """A heading or cell that names a dose, a control or a blank."""
    text, replicate = split_replicate(text)
    name, screen = "", ""
    if JOINT in text:
        name, text, screen = [*text.split(JOINT), ""][:3]
    label = _plain_label(text.strip(), style)
    return label and label._replace(
        name=name.strip() or label.name, screen=screen, replicate=replicate or label.replicate
    )


def is_dose_series(labels: Iterable[Label], nearby: Sequence[str] = ()) -> bool:
    """Whether labels name a dilution series, and not drugs or lines with numbers for names.

    Evenly spaced numbers count if one of the `nearby` texts gives a dose's unit or logarithm.
    """
    series: dict[str, set[tuple[float, str]]] = {}
    for label in labels:
        if label.kind == "treated":
            series.setdefault(label.name, set()).add((label.dose, label.unit))
    longest = max(series.values(), key=len, default=set())
    if any(unit for _, unit in longest):
        return len(longest) >= 2
    doses = np.sort([dose for dose, _ in longest])
    if len(doses) < 3:
        return False
    if len(doses) > 3 and np.ptp(np.diff(doses)) < 0.02 * np.diff(doses).min():
        nearby = [text for text in nearby if not _CURVE_SUMMARY.search(words(text))]
        is_count = doses[0] == 1 and doses[-1] == len(doses)
        if any(map(LOG_OF_DOSE.search, nearby)) or (unit_near(nearby) and not is_count):
            return True
    if doses[0] < 0:
        return bool(doses[0] >= -13 and doses[-1] <= 5 and np.diff(doses).min() >= 0.1)
    steps = np.diff(np.log10(doses[doses > 0]))
    if len(steps) < 2 or np.median(steps) < math.log10(1.4):
        return False
    is_round = all(float(f"{dose:.2g}") == dose or dose % 25 == 0 for dose in doses)
    is_even = steps.max() < 1.15 * steps.min()
    is_wide = steps.sum() >= 1 and steps.min() >= math.log10(1.25)
    return bool((doses % 1).any() or is_even or (is_round and is_wide))


def _plain_label(text: str, style: NumberStyle) -> Label | None:
    if (kind := kind_of_well(text)) != "treated":
        return Label(kind, untreated=is_untreated(text))
    text = _POWER.sub(_as_exponent, _THOUSANDS_GAP.sub(lambda gap: gap[0][:-1], text))
    if (dose := _number(text, style)) is not None:
        return Label("treated", dose)
    if match := DOSE_WITH_UNIT.search(text):
        rest = f"{text[: match.start()]} {text[match.end() :]}"
        repeat = re.fullmatch(r"(.*?)[\s_.(-]*([1-9a-f])\)?", text[match.end() :], re.I)
        replicate = repeat[2] if repeat and not repeat[1] else ""
        if (dose := _number(match[1], style)) is None or _is_no_well(rest):
            return None
        name = name_in(text[: match.start()] if replicate else rest)
        name = "" if CONTROL.fullmatch(words(name)) else name
        return Label("treated", dose, _canonical_unit(match[2]), name, replicate=replicate)
    if (match := _BARE_DOSE.fullmatch(text)) and (dose := _number(match[1], style)) is not None:
        return Label("treated", dose, replicate=match[2] or "")
    return None


def _as_exponent(power: re.Match[str]) -> str:
    exponent = (power[2] or power[3] or power[4]).translate(_SUPERSCRIPTS)
    with suppress(ValueError, OverflowError):
        size = float((power[1] or "1").replace(",", ".")) * 10 ** float(exponent)
        return without_decimal_mark(size, 5)
    return power[0]


def without_decimal_mark(number: float, decimals: int = 9) -> str:
    """A text that is the same number in any file."""
    digits, _, tens = f"{number:.{decimals}e}".partition("e")
    return f"{digits.replace('.', '')}e{int(tens) - decimals}"


def _is_no_well(heading: str) -> bool:
    said = name_in(heading)
    return means(said, *STATISTICS, Meaning.DAY_ZERO) or bool(_CURVE_SUMMARY.search(words(said)))


def _number(text: str, style: NumberStyle) -> float | None:
    # A percentage is no concentration. "1,000" among doses without a decimal comma is a thousand.
    number = parse_number(text, NumberStyle(style.decimal_mark or "point", style.point_is_decimal))
    return None if number is None or math.isnan(number) or "%" in text else number


def _canonical_unit(text: str) -> str:
    text = text.lower()
    if text.replace(" ", "") in ("m", "mol/l"):
        return "M"
    prefix = "µ" if text[0] in "uµμ" or text.startswith("micro") else text[0]
    return prefix + ("g/mL" if "g" in text else "M")
