"""Matching drug names, which differ between sources in case and punctuation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

# (+)-JQ1 and (-)-JQ1 are different compounds, as are mixtures at 1:12 and 11:2.
_MEANINGFUL = re.compile(r"[^\W_]|\+|(?<=\()-(?=\))|(?<=\d):(?=\d)")
# Readers keep one drug under two screen ids apart as "name (id)".
_SCREEN_ID = re.compile(r"\s+\((\d+|BRD-[^()]+|(HTS|MTS)\d+)\)$")
# CCLE's screen goes by these codes, and its table of targets and later screens partly by the names.
_GENERIC_NAMES = {
    "17aag": "tanespimycin",
    "azd0530": "saracatinib",
    "azd6244": "selumetinib",
    "pd0332991": "palbociclib",
    "pf2341066": "crizotinib",
    "tki258": "dovitinib",
    "zd6474": "vandetanib",
}


def drug_key(name: str) -> str:
    """A name without its case and punctuation."""
    text = unicodedata.normalize("NFKC", name).replace("−", "-").casefold()
    return "".join(_MEANINGFUL.findall(text)) or name


def propose_drug_matches(names: Iterable[str], others: Iterable[str]) -> dict[str, list[str]]:
    """For each name that has any, the `others` that may be the same drug.

    The same name is proposed alone. Failing that come names that differ in case and punctuation,
    and failing those, names that differ in a screen id as well, or are a code and its drug.
    """
    exact = set(others)
    by_key, by_compound = defaultdict(list), defaultdict(list)
    for other in sorted(exact):
        by_key[drug_key(other)].append(other)
        by_compound[_compound(other)].append(other)
    proposals = {
        name: [name] if name in exact else by_key[drug_key(name)] or by_compound[_compound(name)]
        for name in names
    }
    return {name: list(found) for name, found in proposals.items() if found}


def _compound(name: str) -> str:
    key = drug_key(_SCREEN_ID.sub("", name))
    return _GENERIC_NAMES.get(key, key)
