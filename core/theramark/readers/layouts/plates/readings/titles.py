"""What a title, a sheet's name or a file's name says: which plate, and which reading of it."""

import re
from functools import lru_cache

_CALCULATED = (
    r"%|percent\w*|norm(?!ox|al\b)\w*|(?:blank|background|bg)[ -]?(?:corr|subtr)\w*|corrected"
    r"|subtracted|blanked|calc(?:ulat\w+)?|reduced|difference|ratios?|fold(?: change)?|relative"
    r"|viability|inhibition|mean|averages?d?|st ?dev|sd|cv|z[ -]?scores?|analys[ie]\w*"
)
_MEASURED = (
    r"raw(?! ?264)|(?-i:[2-9]\d\d ?nm)|(?:od|abs|ex|em) ?[2-9]\d\d|\([2-9]\d\d(?:[ ,/-]+\d+)*\)"
    r"|lum(?:i|inescence)?|fluorescence|absorbance|od|r[lf]u|e?[gry]fp|mcherry|dapi|hoechst|reference"
    r"|(?:cycle|read(?:ing)?|channel|label|time ?point)(?: ?(?:nr|no)\.?)?[ :#]*\d+"
    r"|\d+(?:\.\d+)? ?(?:(?-i:h|s)|hrs?|hours?|min|sec)|\d+:\d\d:\d\d"
)
_PHRASE = re.compile(rf"%|(?<![^\W_])(?:{_CALCULATED}|{_MEASURED})(?![^\W_])", re.I)
_IS_CALCULATED = re.compile(rf"%|(?<![^\W_])(?:{_CALCULATED})(?![^\W_])", re.I)
# Gen5's own names for what it works out.
_BY_INSTRUMENT = re.compile(r"blank |\[|delta|max v|r-squared|t at max|lagtime|count$", re.I)
_FILLER = re.compile(
    r"^\d\. |\b(?:data|values?|signal|results?|counts?|of|to|based on|dmso|control|vehicle|time)\b"
    r"|[()\[\]:=,]",
    re.I,
)
_MAP = re.compile(r"(?<![a-z])(?:(?:plate ?)?maps?|layouts?)(?![a-z])", re.I)
_DOSES = re.compile(
    r"(?:(?:drug|compound|final|partner) )?(?:doses?|conc(?:entrations?|\.|/dil)?|dilutions?)"
    r"(?: ?\d| [ab])?(?: ?[(\[].*|(?: in)? .?m)?:?|[mµμunp]m",
    re.I,
)
_DEFAULT_SHEET = re.compile(r"(?:sheet|tabelle|feuil|hoja|foglio|blad) ?\d+|result sheet", re.I)


@lru_cache(maxsize=4096)
def plate_and_readout(title: str) -> tuple[str, str]:
    """ "A549 raw data, 450 nm" gives "A549" and "raw 450 nm"."""
    spaced = title.replace("_", " ")
    if not (phrases := _PHRASE.findall(spaced)):
        return title, ""
    rest = _FILLER.sub(" ", _PHRASE.sub(" ", spaced))
    return " ".join(rest.split()).strip(" -–/"), " ".join(phrases)


def is_calculated(readout: str, *, by_instrument: bool = False) -> bool:
    return bool(_IS_CALCULATED.search(readout) or (by_instrument and _BY_INSTRUMENT.match(readout)))


def names_a_map(text: str) -> bool:
    return bool(_MAP.search(text) or _DOSES.fullmatch(text))


def sheet_title(name: str) -> str:
    """Empty for a name that nobody chose."""
    return "" if _DEFAULT_SHEET.fullmatch(name) else name
