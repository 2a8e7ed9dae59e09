"""Matching drug names, which differ between sources in spelling, salt and code name."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import pandas as pd

# (+)-JQ1 and (-)-JQ1 are different compounds, as are mixtures at 1:12 and 11:2.
_MEANINGFUL = re.compile(r"[^\W_]|[+±]|(?<=\()-(?=\))|(?<=\d):(?=\d)")
# Readers keep one drug under two screen ids apart as "name (id)".
_SCREEN_ID = re.compile(r"\s+\((\d+|BRD-[^()]+|(HTS|MTS)\d+)\)$")
_NUMBERED = re.compile(r"\(\d+\)$")
_COMBINATION = re.compile(r"[:/&]|\+(?!\))|\s(and|plus|with)\s|combo|combination", re.IGNORECASE)
_BETWEEN_COMPOUNDS = re.compile(r"[:/&]|\+(?!\))|\s(?:and|plus|with)\s", re.IGNORECASE)
_AMOUNTS = re.compile(
    r"::.*|\(\s*[\d.]+\s*:[^()]*\)|\(?\b[\d.]+\s*([nuµμm]M|h)\b\)?|\b(combo|combination)\b",
    re.IGNORECASE,
)
# Not acetates or phosphates, which are often esters and so other compounds.
_SALT = re.compile(
    r"(?<=\w)\s+\(?((di)?(hydrochloride|mesylate|tosylate|male?ate|sodium)|2?hcl|citrate)\)?$",
    re.IGNORECASE,
)
# Novartis's prefix, and the zeros that pad a code.
_PADDING = re.compile(r"^nvp(?=[a-z])|(?<=[a-z])0+(?=\d{5})")
# Suppliers write "Lapatinib (GW-572016) Ditosylate". Other brackets hold a dose, time or batch.
_WITH_CODE = re.compile(r"(.+?)\s+\(([A-Z]{1,5}[- ]?\d{3,}[A-Z]?)(?:,[^()]*)?\)(\s.+)?")
_NO_SYNONYM = {"none", "null", "nan", "unknown", "other"}
_SYNONYM_HEADING = re.compile(r"synonym|alias|(other|generic|brand|code).?name", re.IGNORECASE)
# A bare comma before a digit belongs to a name, as in 1S,3R-RSL-3.
_SEPARATOR = re.compile(r"[;|]|,(?!\d)")

# A reference's thousands of names are parsed again in every run.
_remembered = lru_cache(maxsize=2**15)

SAME, SPELLING = "same name", "case and punctuation"
LISTED, BUILT_IN = "synonym in a drugs table", "model-compiled synonym"
NEAR = "salt, screen id or form of the code"
TURNED = "order of the pair"
_CLOSEST_FIRST = (SAME, SPELLING, NEAR, LISTED, BUILT_IN, TURNED)

# Each drug's name, with the synonyms that a table lists for it.
Drugs = Mapping[str, Sequence[str]]

# Well-known code names of cancer drugs, by generic name. The table is model-compiled: a language
# model wrote it from memory, and it was not checked against a registry. So it is the last rule that
# is tried, and whatever it pairs is listed for the user.
OTHER_NAMES = {
    "abemaciclib": ("LY2835219",),
    "afatinib": ("BIBW2992",),
    "alisertib": ("MLN8237",),
    "alpelisib": ("BYL719",),
    "adavosertib": ("MK-1775", "AZD1775"),
    "alvocidib": ("flavopiridol",),
    "binimetinib": ("MEK162",),
    "bortezomib": ("PS-341",),
    "bosutinib": ("SKI-606",),
    "buparlisib": ("BKM120",),
    "cabozantinib": ("XL184",),
    "capivasertib": ("AZD5363",),
    "cediranib": ("AZD2171",),
    "cobimetinib": ("GDC-0973",),
    "crizotinib": ("PF2341066",),
    "dabrafenib": ("GSK2118436",),
    "dactolisib": ("BEZ235",),
    "daporinad": ("FK866",),
    "dasatinib": ("BMS-354825",),
    "dovitinib": ("TKI258", "CHIR-258"),
    "entinostat": ("MS-275",),
    "erlotinib": ("OSI-774",),
    "everolimus": ("RAD001",),
    "fedratinib": ("TG101348",),
    "fluorouracil": ("5-FU", "5-fluorouracil"),
    "gefitinib": ("ZD1839",),
    "ibrutinib": ("PCI-32765",),
    "idelalisib": ("CAL-101",),
    "imatinib": ("STI571",),
    "ipatasertib": ("GDC-0068",),
    "lapatinib": ("GW572016",),
    "linsitinib": ("OSI-906",),
    "luminespib": ("AUY922",),
    "mirdametinib": ("PD-0325901",),
    "navitoclax": ("ABT-263",),
    "neratinib": ("HKI-272",),
    "nilotinib": ("AMN107",),
    "olaparib": ("AZD2281",),
    "osimertinib": ("AZD9291",),
    "paclitaxel": ("Taxol",),
    "palbociclib": ("PD-0332991",),
    "panobinostat": ("LBH589",),
    "pevonedistat": ("MLN4924",),
    "pictilisib": ("GDC-0941",),
    "quizartinib": ("AC220",),
    "ribociclib": ("LEE011",),
    "ruxolitinib": ("INCB018424",),
    "saracatinib": ("AZD0530",),
    "selumetinib": ("AZD6244", "ARRY-142886"),
    "sirolimus": ("rapamycin",),
    "sorafenib": ("BAY 43-9006",),
    "sunitinib": ("SU11248",),
    "talazoparib": ("BMN-673",),
    "tanespimycin": ("17-AAG",),
    "temsirolimus": ("CCI-779",),
    "tozasertib": ("VX-680", "MK-0457"),
    "trametinib": ("GSK1120212",),
    "tretinoin": ("ATRA",),
    "vandetanib": ("ZD6474",),
    "veliparib": ("ABT-888",),
    "vemurafenib": ("PLX4032", "RG7204"),
    "venetoclax": ("ABT-199", "GDC-0199"),
    "vismodegib": ("GDC-0449",),
    "vorinostat": ("SAHA",),
}


class DrugMatch(NamedTuple):
    """`how` says what pairs the two names. It is not `certain` if another drug fits as well."""

    name: str
    other: str
    how: str
    certain: bool


@_remembered
def drug_key(name: str) -> str:
    """A name without its case and punctuation."""
    text = unicodedata.normalize("NFKC", name).replace("−", "-").casefold()
    return "".join(_MEANINGFUL.findall(text)) or name


_GENERIC_NAMES = {
    _PADDING.sub("", drug_key(code)): name for name, codes in OTHER_NAMES.items() for code in codes
}


def code_names(name: str) -> tuple[str, ...]:
    """The generic and code names of a well-known drug, whichever of them is given."""
    generic = _stem(name)
    return (generic, *OTHER_NAMES[generic]) if generic in OTHER_NAMES else ()


@_remembered
def ingredients(name: str) -> tuple[str, ...]:
    """The compounds of a combination, without their ratio or doses. Any other name stands alone."""
    whole = _AMOUNTS.sub("", name).strip()
    return tuple(filter(None, map(str.strip, _BETWEEN_COMPOUNDS.split(whole)))) or (name,)


@_remembered
def compound_key(name: str) -> str | None:
    """What a compound's doses, salts and batches have in common. A combination has none."""
    first, *others = ingredients(name)
    return None if others else _stem(first)


def without_salt(name: str) -> str:
    return _SALT.sub("", name)


def synonym_columns(table: pd.DataFrame) -> list[str]:
    return [column for column in table.columns if _SYNONYM_HEADING.search(str(column))]


def listed_drugs(table: pd.DataFrame) -> dict[str, list[str]]:
    """The drugs of a drug table, such as `Panel.drugs`, with their synonyms."""
    cells = table[synonym_columns(table)].astype("str").fillna("").to_numpy(object)
    return {
        drug: [name.strip() for cell in row for name in _SEPARATOR.split(cell) if name.strip()]
        for drug, row in zip(table.index, cells, strict=True)
    }


def possible_drugs(names: Drugs, others: Drugs) -> dict[str, dict[str, str]]:
    """For each name, all of `others` that are the same compound, and what pairs them.

    Similar spelling is no evidence, as PLX4720 and PLX4032 show.
    """
    ours, theirs = aliases_of(names), aliases_of(others)
    by_stem = defaultdict(set)
    for other, aliases in theirs.items():
        for alias in aliases:
            by_stem[_stem(alias)].add(other)

    def paired(aliases: Sequence[str]) -> dict[str, str]:
        return {
            other: how
            for other in sorted(set().union(*(by_stem[_stem(alias)] for alias in aliases)))
            if (how := _pairing_rule(aliases, theirs[other]))
        }

    found = {name: paired(aliases) for name, aliases in ours.items()}
    for name in found:
        if len(pair := name.split(" + ")) == 2:
            found[name] = dict.fromkeys(paired([" + ".join(pair[::-1])]), TURNED) | found[name]
    return found


def find_drugs(names: Drugs, others: Drugs) -> dict[str, list[str]]:
    """For each name, the closest of its `possible_drugs`: none, one, or several that tie."""
    closest = {}
    for name, found in possible_drugs(names, others).items():
        best = min(found.values(), key=_CLOSEST_FIRST.index, default=None)
        closest[name] = [other for other, how in found.items() if how == best]
    return closest


def find_rows(names: Iterable[str], table: Drugs) -> dict[str, str]:
    """Each drug's one row in a table. Failing all else, either side may add a code in brackets."""
    rows = find_drugs(dict.fromkeys(names, ()), table)
    if lacking := [name for name, found in rows.items() if not found]:
        ours, theirs = _by_name_and_code(lacking), _by_name_and_code(table)
        by_part = find_drugs(dict.fromkeys(lacking, ()), dict.fromkeys(theirs, ()))
        for name, found in by_part.items():
            rows[name] += [row for part in found for row in theirs[part]]
        for part, found in find_drugs(dict.fromkeys(ours, ()), table).items():
            for name in ours[part]:
                rows[name] += found
    return {name: found[0] for name, found in rows.items() if len(set(found)) == 1}


def _by_name_and_code(names: Iterable[str]) -> dict[str, list[str]]:
    parts = defaultdict(list)
    for name in names:
        if (both := _WITH_CODE.fullmatch(name)) and not _COMBINATION.search(name):
            parts[both[1] + (both[3] or "")].append(name)
            if not both[3] or _SALT.search(both[1] + both[3]):
                parts[both[2]].append(name)
    return parts


def match_drugs(names: Drugs, others: Drugs) -> list[DrugMatch]:
    """Pair the drugs of two screens, closest names first. A drug has one certain partner at most.

    Where two drugs fit a third equally well, both pairs are offered and neither is certain.
    """
    possible = possible_drugs(names, others)
    matches: list[DrugMatch] = []
    for rule in _CLOSEST_FIRST:
        settled = [match for match in matches if match.certain]
        paired, taken = {m.name for m in settled}, {m.other for m in settled}
        pairs = [
            (name, other)
            for name in possible.keys() - paired
            for other, how in possible[name].items()
            if how == rule and other not in taken
        ]
        # A closer pair that is still in doubt is a rival too.
        rivals = [*pairs, *((m.name, m.other) for m in matches if not m.certain)]
        left, right = Counter(pair[0] for pair in rivals), Counter(pair[1] for pair in rivals)
        matches += [DrugMatch(a, b, rule, left[a] == right[b] == 1) for a, b in pairs]
    return sorted(matches)


def aliases_of(drugs: Drugs) -> dict[str, list[str]]:
    """Each drug's name, and then those of its synonyms that can stand for it alone.

    One that several drugs share is a class, and one within the name may be a component.
    """
    if not any(drugs.values()):
        return {name: [name] for name in drugs}
    uses = Counter(key for name in drugs for key in {*map(drug_key, [name, *drugs[name]])})

    def usable(name: str) -> Iterator[str]:
        for synonym in [] if _COMBINATION.search(name) else drugs[name]:
            key = drug_key(synonym)
            vague = len(key) < 3 or key.isdigit() or key in _NO_SYNONYM or uses[key] > 1
            if not (vague or key in drug_key(name) or _COMBINATION.search(synonym)):
                yield synonym

    return {name: [name, *usable(name)] for name in drugs}


@_remembered
def _stem(name: str) -> str:
    """What is left of a name without salt, screen id and padding; for a code, its drug's name."""
    key = _bare(name)
    return _GENERIC_NAMES.get(key, key)


def _bare(name: str) -> str:
    return _PADDING.sub("", drug_key(_SALT.sub("", _SCREEN_ID.sub("", name))))


def _pairing_rule(ours: Sequence[str], theirs: Sequence[str]) -> str | None:
    """What pairs two drugs that share a stem, or None if they may well be different compounds."""
    name, other = ours[0], theirs[0]
    if name == other:
        return SAME
    if _stem(name) != _stem(other):
        agree = any(_pairing_rule([a], [b]) for a in ours for b in theirs if _stem(a) == _stem(b))
        return LISTED if agree else None
    if _bare(name) != _bare(other):
        return BUILT_IN
    if _numbers_differ(name, other):
        return None
    if drug_key(name) == drug_key(other):
        return SPELLING if _numbers(name) == _numbers(other) else NEAR
    # Neither "Compound (1)" and "Compound (2)", nor "zinc citrate" and "zinc malate".
    if all(re.search(r"\(\d{1,3}\)$", n) for n in (name, other)):
        return None
    marks = (_SALT, _NUMBERED)
    both_marked = any(mark.search(name) and mark.search(other) for mark in marks)
    return None if both_marked and _stem(name) not in OTHER_NAMES else NEAR


def _numbers(name: str) -> list[str]:
    return re.findall(r"\d+['\u2032]*", _SALT.sub("", _SCREEN_ID.sub("", name)))


def _numbers_differ(name: str, other: str) -> bool:
    """TG-100-115 is TG100115, but 1.0 is not 10, and JW-7-24 is not JW-72-4."""
    ours, theirs = ([number.lstrip("0") for number in _numbers(n)] for n in (name, other))
    if ours == theirs:
        return False
    decimal = re.search(r"\d[.,]\d|\d['\u2032]", f"{name} {other}")
    return bool(decimal) or len(ours) == len(theirs)
