"""What names look like, where no heading says: cell lines, drugs or features."""

import re
from collections.abc import Iterable, Sequence

# More names than this are more likely genes than cell lines.
MANY_LINES = 2500
LINE = re.compile(
    r"ACH-\d{6}|SIDM\d{5}|CVCL_\w{4}|TCGA-.+|GSM\d+|(BR|CNS|CO|LE|ME|LC|OV|PR|RE):.+"
    r"|.+_(LUNG|BREAST|SKIN|OVARY|LIVER|KIDNEY|PANCREAS|STOMACH|PROSTATE|BONE|ENDOMETRIUM|THYROID"
    r"|OESOPHAGUS|[A-Z_]+_(INTESTINE|TISSUE|TRACT|SYSTEM))"
    r"|(NCI-?H|HCC-?|MDA-?MB-?|SK-?MEL-?|SK-?BR-?|SK-?OV-?|OVCAR-?|KYSE-?|SNU-?|COLO ?-?|MOLT-?"
    r"|WM|HCT ?-?|HEC-?|CALU-?|PANC-?|BT-?(?=\d{2,3}$)|SW ?-?(?=\d{3,4}$))\d+[A-Z]?"
    r"|A-?549|A-?375|MCF-?7|MCF-?10A|HELA|K-?562|HT-?29|HEP ?G2|T-?47-?D|DU ?-?145|LNCAP|JURKAT"
    r"|HL-?60|U-?2 ?OS|22RV1|CACO-?2|(CELL.?LINE|LINE|SAMPLE).?\d+",
    re.IGNORECASE,
)
DRUG = re.compile(
    r"(BRD:)?BRD-[A-Z]\d{8}.*|(DRUG|COMPOUND).?\d+"
    r"|[A-Z]{3,}(INIB|ANIB|ENIB|ISIB|ERTIB|ICLIB|PARIB|MAB|TAXEL|PLATIN|TECAN|RUBICIN|MYCIN|OSTAT"
    r"|ZOMIB|CLAX|CITABINE)",
    re.IGNORECASE,
)
FEATURE = re.compile(
    r"(?-i:[A-Z][A-Z\d-]+ \(\d+\))|ENS[A-Z]*[GT]\d{6,}.*|\d+(_\w)?_at|.+_p[STY]\d+.*|hsa-.+"
    r"|ILMN_\d+|cg\d{8}"
    r"|TP53|EGFR|BRAF|[KNH]RAS|PTEN|MYC|ERBB\d|AKT\d|PIK3C[AB]|CDKN?\d[A-D]?|BRCA\d|GAPDH|ACTB"
    r"|(ZNF|SLC|TMEM|RPL|ABC[A-G]|MAPK)\d+\w*|(GENE|PROTEIN|FEATURE).?\d+",
    re.IGNORECASE,
)
SYMBOL = re.compile(r"[A-Z][A-Z0-9orf.@-]{1,14}(?: \(\d+\))?")
TIME = re.compile(r"\d+ ?(h|hrs?|hours?|d|days?)|day ?\d+", re.IGNORECASE)


def is_line_name(name: str) -> bool:
    """Whether a name is a well-known cell line's, or has the form of one."""
    return bool(LINE.fullmatch(name))


def share(form: re.Pattern[str], names: Iterable[str]) -> float:
    """The share of the distinct names that have a form, from up to 500 of them."""
    return _share(form, _sample(names))


def line_share(names: Iterable[str]) -> float:
    return share(LINE, names)


def are_drugs(names: Iterable[str]) -> bool:
    """Few need to look like drugs, as most compounds have codes for names."""
    return share(DRUG, names) >= 0.3


def are_genes(names: Iterable[str]) -> bool:
    return share(SYMBOL, names) > 0.8


def which_are_lines(first: Sequence[str], second: Sequence[str]) -> int | None:
    """0 or 1, where one set of names looks clearly more like cell lines than the other."""
    lead = line_likeness(first) - line_likeness(second)
    return None if abs(lead) < 0.1 else int(lead < 0)


def line_likeness(names: Sequence[str]) -> float:
    """From 1, if all look like cell lines, to −1, if all look like drugs or features."""
    some = _sample(names)
    return _share(LINE, some) - _share(DRUG, some) - _share(FEATURE, some)


def _sample(names: Iterable[str]) -> list[str]:
    # Not a set, as names that are in order already sort at once.
    distinct = sorted(dict.fromkeys(filter(None, names)))
    return distinct[:: 1 + len(distinct) // 500]


def _share(form: re.Pattern[str], names: Sequence[str]) -> float:
    return sum(bool(form.fullmatch(name)) for name in names) / max(len(names), 1)
