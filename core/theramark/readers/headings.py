"""What headings and names reveal: which are cell lines, which drugs or features, which values."""

import re
from collections.abc import Sequence
from itertools import groupby

from theramark.panel import Direction

_SUFFIX = "(?:name|id|identifier|symbol|barcode)?s?"
_LINE = re.compile(
    f"(?:ccle|primary|stripped|sanger|depmap|tumou?r)?(?:cellline|line|cell|ccl|model|sample){_SUFFIX}"
    f"|(?:ccle|depmap|cosmic|arxspan){_SUFFIX}"
)
_DRUG = re.compile(
    f"(?:drug|compound|cpd|agent|inhibitor|treatment|smallmolecule){_SUFFIX}|entitystableid|pertiname"
)
_FEATURE = re.compile(
    f"(?:gene|hugo|hgnc|ensembl|ensemblgene|entrezgene|transcript|probe|probeset|protein|antibody"
    f"|feature|marker|analyte|metabolite|mirna){_SUFFIX}|symbol|compositeelementref"
)
_GENE = re.compile(r"(?:pr|target)?gene(?:name|symbol)?s?|(?:hugo|hgnc)?symbols?")
# The best first.
TISSUES = (
    *("tissue", "tissues", "tissue type", "tissue of origin", "Oncotree lineage", "lineage"),
    *("primary site", "site primary", "CCLE primary site", "primary tissue", "primary tumor site"),
    *("organ", "GDSC tissue descriptor 1", "tissue origin", "cancer type", "tumor type"),
    *("tumour type", "TCGA desc", "origin", "cancer", "indication", "disease"),
)
_ANNOTATION = re.compile(
    r".*[ _.]id|id|entrez.*|chr|chrom|chromosome|start|end|stop|strand|(gene.?)?length|cytoband"
    r"|position|description|url|notes?|comments?|remarks?|patient|age|passage|units?|doubling.time.*"
    r"|(sub)?type|histology|sex|medi(a|um)|batch|plate|fold|rep|replicate|nsc.?#?|pubchem.*|cosmic.*",
    re.IGNORECASE,
)
_SUMMARY = re.compile(
    "(?:grand|overall|geo|geometric)?(?:total|mean|average|avg|median)(?:sd|sem?)?"
    "|sum|sd|(?:std?|standard)(?:dev|deviation|err|error|errorofmean)|std"
)
# Summaries only in company: SEM is also a cell line, and MAX a gene.
_MINOR_SUMMARY = re.compile("sem?|cv|n|count|min|minimum|max|maximum|range|var|variance")
_SPREAD = re.compile(
    r"(.*[ _.(])?(s\.?d|s\.?e\.?m|se|std?[ _.]*(dev|err)\w*|std|%? ?cv|ci)[.)]*( ?\(.*\))?|n"
    r"|.*95 ?%.*",
    re.IGNORECASE,
)
_FIT_PARAMETER = re.compile("top|bottom|span|hill(?:slope|coefficient)?|slope|r[2²]|rsquared?|rmse")
_REPLICATE = re.compile(
    r"(?:(.+?)[ _.,(-]+)?(?:rep|replicate|repeat|exp|experiment|run|trial)[ _.#-]*\d{1,2}\)?"
    r"|(.*(?:50|auc|aac|viability)\)?)[ _.]\d",
    re.IGNORECASE,
)

# Measures of response, best first: an area needs no curve fit and is never censored.
_MEASURES: dict[str, Direction | None] = {
    "actarea|activ(?:e|ity)area": "sensitive",
    "auc|aac|areaundercurve|areaunderthecurve": None,
    "value|response|sensitivity|score|dss|(?:mean)?viability|mean|average": None,
    "(?:mean|average)?(?:ln|log|log2|log10)?(?:ic|gi)50(?:[nuμ]?m)?": "resistant",
    "(?:ln|log|log2|log10)?ec50(?:[nuμ]?m)?": "resistant",
    "p(?:ic|gi|ec)50": "sensitive",
    "amax|emax|zscore|expression|abundance|intensity|level|tpm|fpkm|rpkm|counts?": None,
}

_LINE_NAME = re.compile(
    r"ACH-\d{6}|SIDM\d{5}|CVCL_\w{4}|TCGA-.+|GSM\d+|(BR|CNS|CO|LE|ME|LC|OV|PR|RE):.+"
    r"|.+_(LUNG|BREAST|SKIN|OVARY|LIVER|KIDNEY|PANCREAS|STOMACH|PROSTATE|BONE|ENDOMETRIUM|THYROID"
    r"|OESOPHAGUS|[A-Z_]+_(INTESTINE|TISSUE|TRACT|SYSTEM))"
    r"|(NCI-?H|HCC-?|MDA-?MB-?|SK-?MEL-?|SK-?BR-?|SK-?OV-?|OVCAR-?|KYSE-?|SNU-?|COLO ?-?|MOLT-?"
    r"|WM|HCT ?-?|HEC-?|CALU-?|PANC-?|BT-?(?=\d{2,3}$)|SW ?-?(?=\d{3,4}$))\d+[A-Z]?"
    r"|A-?549|A-?375|MCF-?7|MCF-?10A|HELA|K-?562|HT-?29|HEP ?G2|T-?47-?D|DU ?-?145|LNCAP|JURKAT"
    r"|HL-?60|U-?2 ?OS|22RV1|CACO-?2|(CELL.?LINE|LINE|SAMPLE).?\d+",
    re.IGNORECASE,
)
_FEATURE_NAME = re.compile(
    r"\S+ \(\d+\)|ENS[A-Z]*[GT]\d{6,}.*|\d+(_\w)?_at|.+_p[STY]\d+.*|hsa-.+|BRD-[A-Z]\d{8}.*"
    r"|[A-Z]{3,}(INIB|ANIB|ENIB|ISIB|ERTIB|ICLIB|PARIB|MAB|TAXEL|PLATIN|TECAN|RUBICIN|MYCIN|OSTAT)"
    r"|TP53|EGFR|BRAF|[KNH]RAS|PTEN|MYC|ERBB\d|AKT\d|PIK3C[AB]|CDKN?\d[A-D]?|BRCA\d|GAPDH|ACTB"
    r"|(ZNF|SLC|TMEM|RPL|ABC[A-G]|MAPK)\d+\w*|(DRUG|COMPOUND|GENE|PROTEIN|FEATURE).?\d+",
    re.IGNORECASE,
)


def name_key(name: str) -> str:
    """A heading without its case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


_TISSUE_KEYS = frozenset(map(name_key, TISSUES))


def identifies(heading: str) -> bool:
    return names_lines(heading) or names_drugs_or_features(heading)


def is_line_name(name: str) -> bool:
    """Whether a name is a well-known cell line's, or has the form of one."""
    return bool(_LINE_NAME.fullmatch(name))


def names_lines(heading: str) -> bool:
    return bool(_LINE.fullmatch(_key(heading)))


def names_drugs(heading: str) -> bool:
    return bool(_DRUG.fullmatch(_key(heading)))


def names_drugs_or_features(heading: str) -> bool:
    return names_drugs(heading) or bool(_FEATURE.fullmatch(_key(heading)))


def names_genes(heading: str) -> bool:
    return bool(_GENE.fullmatch(_key(heading)))


def is_annotation(heading: str) -> bool:
    return bool(_ANNOTATION.fullmatch(_without_footnote(heading))) or _key(heading) in _TISSUE_KEYS


def summaries_among(names: Sequence[str]) -> list[bool]:
    """Which rows or columns, given in the file's order, sum up others: Mean, SD, n and the like."""
    keys = [name_key(name) if len(name) < 30 else "" for name in names]
    found: list[bool] = []
    for is_statistic, group in groupby(keys, _is_summary_word):
        run = list(group)
        lead = int(names[len(found)] in ("SEM", "MAX"))
        sure = is_statistic and (any(map(_SUMMARY.fullmatch, run)) or len(set(run[lead:])) > 1)
        found += [False] * lead + [sure] * (len(run) - lead)
    return found


def _is_summary_word(key: str) -> bool:
    return bool(_SUMMARY.fullmatch(key) or _MINOR_SUMMARY.fullmatch(key))


def is_statistic(heading: str) -> bool:
    """Whether a heading describes a response without being one: "JQ1 SD", "Hill slope"."""
    return bool(_SPREAD.fullmatch(heading) or _FIT_PARAMETER.fullmatch(name_key(heading)))


def replicate_of(heading: str) -> str | None:
    """What a heading is a replicate of: "JQ1" for "JQ1 rep 2", and "" for "Rep 2"."""
    match = _REPLICATE.fullmatch(heading)
    return match and (match[1] or match[2] or "")


def measure_rank(heading: str) -> int | None:
    """Lower for a better measure; None for a heading that names none."""
    key = name_key(heading)
    return next((rank for rank, known in enumerate(_MEASURES) if re.fullmatch(known, key)), None)


def measure_direction(heading: str) -> Direction | None:
    rank = measure_rank(heading)
    negated = re.match(r"\W*[-−]", heading)
    return None if rank is None or negated else list(_MEASURES.values())[rank]


def which_are_lines(first: Sequence[str], second: Sequence[str]) -> int | None:
    """0 or 1, where one set of names looks clearly more like cell lines than the other."""
    lead = _line_likeness(first) - _line_likeness(second)
    return None if abs(lead) < 0.1 else int(lead < 0)


def _line_likeness(names: Sequence[str]) -> float:
    some = sorted(set(names))
    some = some[:: 1 + len(some) // 500]
    lines = sum(map(is_line_name, some))
    features = sum(bool(_FEATURE_NAME.fullmatch(name)) for name in some)
    return (lines - features) / max(len(some), 1)


def _key(heading: str) -> str:
    return name_key(_without_footnote(heading))


def _without_footnote(heading: str) -> str:
    """CellMiner ends its headings with a footnote's letter: "Gene name d"."""
    return re.sub(r"(?<=\w) [a-z]$", "", heading)
