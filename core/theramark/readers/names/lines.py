"""The ways in which a cell line and its tissue are named, and looking a name up among others."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate

EXACT = "same name"
_NORMALISED = "same name apart from case and punctuation"
SYNONYM = "another name or id that a file lists for it"

# Each is two lines that differ by punctuation alone, whether or not a loaded table says so.
KNOWN_HOMONYMS = frozenset({"TT", "KMH2", "MS1"})
# Published lines that are written with and without the marks between their digits, as MV4-11 is.
_DIGITS_RUN_TOGETHER = re.compile(
    r"(MV|RS)411|ZR75(1|30)|PANC(0[2-8]|10)\d\d|SU8686|KU1919|HEL9217|HEP3B217|HMC18|CAL851|2313287"
    r"|RL952|CMK115|RT11284|WM2664|DOTC24510|OACM51|UWB1289|CA922|RAMOS2G64C10|CHRF28811|7860|T173"
    r"|L33|STM9101|127399|921|MCC142|MGHICC1(06|08|37)|9505BIK|OMM25|LC41|NBTU110|YUSEEPM163517"
)

# A closed list, since any other suffix (MCF7_RESISTANT) may well mark a different line.
_CCLE_FORM = re.compile(
    r"(.+?)_(ADRENAL_CORTEX|AUTONOMIC_GANGLIA|BILIARY_TRACT|BONE|BREAST|CENTRAL_NERVOUS_SYSTEM"
    r"|CERVIX|COLON|ENDOMETRIUM|EYE|FIBROBLAST|HAEMATOPOIETIC_AND_LYMPHOID_TISSUE|KIDNEY"
    r"|LARGE_INTESTINE|LIVER|LUNG|OESOPHAGUS|OVARY|PANCREAS|PLACENTA|PLEURA|PROSTATE"
    r"|SALIVARY_GLAND|SKIN|SMALL_INTESTINE|SOFT_TISSUE|STOMACH|TESTIS|THYROID"
    r"|UPPER_AERODIGESTIVE_TRACT|URINARY_TRACT|UVEA|VULVA)"
)
_PREFIXES = {
    # R turns the colon into a dot, but OV.90 is the line OV-90.
    "CellMiner's tissue prefix": re.compile(r"(BR|CNS|CO|LC|LE|ME|OV|PR|RE)(:|\.(?=[A-Z]))"),
    "R's X prefix": re.compile(r"X(?=\d)"),
    "GDSC's DATA prefix": re.compile(r"DATA\.(?=\d)"),
    "the NIH prefix": re.compile(r"NIH[-:_. ]?(?=OVCAR)"),
    # With fewer digits there are namesakes: H157 is not NCI-H157.
    "the NCI prefix": re.compile(r"NCI[-_. ]?(?=H-?\d{4})"),
}
# A plus, and a minus that joins nothing, are genotypes (p53+/+, p53-/-, ER-) and not punctuation.
_WORD = re.compile(r"[^\W_]+|\+|-(?=/|$)")
_REMARK = re.compile(r"\s*(\(.*\)|\[.*\]|/ATCC)$")
# What is often left out of a name, as in H292, U87, MDA-231, LNCaP and Hep3B.
_OFTEN_OMITTED = re.compile(
    r"^(NCI|NIH|X(?=\d))|(?<=\d)MG$|(?<=^MDA)MB|(?<=^LNCAP)(CLONE)?FGC$|(?<=^HEP3B)217$"
)
# Ids that say nothing of a line's name: DepMap's, Cellosaurus's, Sanger's and COSMIC's.
_CATALOGUE_ID = re.compile(r"(ACH)\d{6}|(?:RRID)?(CVCL)\w{4}|(SIDM)\d{5}|()\d{6,7}")
_NAMED_BY_NUMBER = {"2313287"}
PLAIN_NAME = "name"

# The organs that a tissue's label stands for, as catalogues and labs name them. The list is
# model-compiled: a language model wrote it, from the labels of CCLE and DepMap.
# Each entry is an organ, and then the labels that include it. A label may include several.
_ORGAN_LABELS = """
adrenal gland: adrenal cortex, adrenal | ampulla of vater: | bone: | breast: mammary gland
biliary tract: bile duct | bladder: urinary tract, bladder/urinary tract, urinary bladder
brain: cns, cns/brain, central nervous system, glioma | cervix: | eye: uvea | fibroblast:
colon: bowel, large intestine, colorectal, colorectum, colon/rectum, rectum | small intestine: bowel
head and neck: upper aerodigestive tract, upper aerodigestive | salivary gland: head and neck
kidney: renal | liver: | lung: nsclc, sclc | pancreas: pancreatic | placenta: | prostate:
lymphoid: haematopoietic and lymphoid tissue, blood, lymphocyte, lymphoma, leukemia, plasma cell
myeloid: haematopoietic and lymphoid tissue, blood, leukemia | ovary: ovarian, ovary/fallopian tube
oesophagus: esophagus, esophagus/stomach | stomach: gastric, esophagus/stomach | skin: melanoma
peripheral nervous system: autonomic ganglia, neuroblastoma | pleura: mesothelioma | testis:
soft tissue: muscle | thyroid: | uterus: endometrium | vulva: vulva/vagina
"""


@dataclass(frozen=True)
class LineName:
    """A name taken apart. `key` is its letters and digits, and `breaks` where punctuation was."""

    key: str
    breaks: frozenset[int]
    tissue: str
    affixes: frozenset[str]
    # Shared by names that are alike enough to ask about, and never enough to match.
    likeness: str


@dataclass(frozen=True)
class Found:
    """The rows that a name may mean. If `certain` there is one; `rule` says why, or why not."""

    rows: frozenset[str] = frozenset()
    certain: bool = False
    rule: str = "no such name"


class Directory:
    """The lines of one file, to be looked up by name or synonym."""

    def __init__(
        self,
        rows: Iterable[str],
        synonyms: Mapping[str, Sequence[str]] = {},
        tissues: Mapping[str, str] = {},
    ) -> None:
        self.names = {row: (row, *synonyms.get(row, ())) for row in rows}
        self.tissues = tissues
        self._by_key: dict[str, dict[str, list[LineName]]] = defaultdict(dict)
        self._by_likeness: dict[str, set[str]] = defaultdict(set)
        for row, names in self.names.items():
            for parsed in map(parse_name, names):
                self._by_key[parsed.key].setdefault(row, []).append(parsed)
                self._by_likeness[parsed.likeness].add(row)

    @property
    def homonyms(self) -> set[str]:
        """The keys that more than one row answers to."""
        return {key for key, rows in self._by_key.items() if len(rows) > 1}

    def find(self, name: str, homonyms: Set[str] = KNOWN_HOMONYMS) -> Found:
        """Look a name up. One whose key is in `homonyms` needs its punctuation or tissue too."""
        if name in self.names:
            return Found(frozenset({name}), True, EXACT)
        return self.find_by_spelling(name, homonyms)

    def find_by_spelling(self, name: str, homonyms: Set[str]) -> Found:
        """`find`, with no credit for being a row's exact name."""
        wanted = parse_name(name)
        rows = self._by_key.get(wanted.key)
        if not rows:
            alike = self._by_likeness.get(wanted.likeness)
            return Found(frozenset(alike), rule="a similar name") if alike else Found()
        singled = [row for row, spellings in rows.items() if _singles_out(wanted, spellings)]
        if len(singled) == 1:
            return _certain(wanted, singled[0])
        doubts = {row: _conflict(wanted, spellings) for row, spellings in rows.items()}
        if wanted.key in homonyms or len(rows) > 1:
            # Between known namesakes, another tissue or punctuation is what tells them apart.
            possible = frozenset(row for row, doubt in doubts.items() if not doubt)
            if not possible:
                return Found(rule="only a different line of a similar name")
            return Found(possible, rule="more than one line has this name")
        ((row, doubt),) = doubts.items()
        if not doubt and _numbers_differ(wanted, rows[row]):
            doubt = "the same digits, but as other numbers"
        return Found(frozenset(rows), rule=doubt) if doubt else _certain(wanted, row)


@lru_cache(maxsize=2**15)
def parse_name(name: str) -> LineName:
    text = unicodedata.normalize("NFKC", name).strip().upper()
    tissue, affixes = "", set()
    if ccle := _CCLE_FORM.fullmatch(text):
        text, tissue = ccle.groups()
        affixes.add("CCLE's tissue suffix")
    for affix, pattern in _PREFIXES.items():
        if prefix := pattern.match(text):
            text = text[prefix.end() :]
            affixes.add(affix)
    words = _WORD.findall(text) or [name]
    core = "".join(_WORD.findall(_REMARK.sub("", text)) or words)
    return LineName(
        key="".join(words),
        breaks=frozenset(accumulate(map(len, words[:-1]))),
        tissue=tissue,
        affixes=frozenset(affixes),
        likeness=_OFTEN_OMITTED.sub("", core).replace("O", "0"),
    )


def kind_of_id(name: str) -> str:
    """`PLAIN_NAME`, or what the ids of one catalogue have in common."""
    parsed = parse_name(name)
    if parsed.tissue or parsed.key in _NAMED_BY_NUMBER:
        return PLAIN_NAME
    found = _CATALOGUE_ID.fullmatch(parsed.key)
    return "".join(found.groups("")) if found else PLAIN_NAME


def tissue_key(tissue: str) -> str:
    """Shared by the spellings of one tissue, which differ in case, spacing and underscores."""
    return " ".join(tissue.casefold().replace("_", " ").split())


def are_namesakes(one: str, other: str, homonyms: Set[str]) -> bool:
    """Whether the names alone show two lines, as TT_THYROID and TT_OESOPHAGUS do."""
    ours, theirs = parse_name(one), parse_name(other)
    return ours.key == theirs.key and ours.key in homonyms and bool(_conflict(ours, [theirs]))


def _singles_out(wanted: LineName, spellings: Sequence[LineName]) -> bool:
    """Whether a row agrees with the name in its tissue or its punctuation, and not only in key."""
    if wanted.tissue and any(other.tissue for other in spellings):
        return not _conflict(wanted, spellings)
    return bool(wanted.breaks) and any(other.breaks == wanted.breaks for other in spellings)


def _conflict(wanted: LineName, spellings: Sequence[LineName]) -> str:
    """What speaks against two names of one key being one line, if anything."""
    tissues = {other.tissue for other in spellings if other.tissue}
    if wanted.tissue and tissues and wanted.tissue not in tissues:
        return "the same name in another tissue"
    # Leaving punctuation out is common (SKBR-3). Moving it is not (KMH-2, KM-H2).
    breaks = [other.breaks for other in spellings if other.breaks]
    if breaks and not any(other <= wanted.breaks or wanted.breaks <= other for other in breaks):
        return "the same letters, punctuated differently"
    return ""


def _numbers_differ(wanted: LineName, spellings: Sequence[LineName]) -> bool:
    """P1_2 need not be P12. CCLE's names never have punctuation, so there it says nothing."""
    key = wanted.key
    if _DIGITS_RUN_TOGETHER.fullmatch(key) or any(name.tissue for name in (wanted, *spellings)):
        return False
    within = {at for at in range(1, len(key)) if key[at - 1 : at + 1].isdecimal()}
    return all(within & (wanted.breaks ^ other.breaks) for other in spellings)


def _certain(wanted: LineName, row: str) -> Found:
    named = parse_name(row)
    if named.key != wanted.key or len({named.tissue, wanted.tissue} - {""}) > 1:
        rule = SYNONYM
    elif affixes := wanted.affixes ^ named.affixes:
        rule = f"same name apart from {' and '.join(sorted(affixes))}"
    else:
        rule = _NORMALISED
    return Found(frozenset({row}), True, rule)


def _organs_by_label() -> dict[str, frozenset[str]]:
    organs: dict[str, frozenset[str]] = {}
    for entry in _ORGAN_LABELS.strip().replace("\n", "|").split("|"):
        organ, _, labels = (part.strip() for part in entry.partition(":"))
        for label in filter(None, [organ, *labels.split(", ")]):
            organs[label] = organs.get(label, frozenset()) | {organ}
    return organs


_ORGANS = _organs_by_label()


def organs_of(label: str) -> frozenset[str]:
    """Empty for a label that is not listed."""
    return _ORGANS.get(tissue_key(label), frozenset())
