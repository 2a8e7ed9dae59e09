"""What headings and names reveal: which are cell lines, which drugs or features, which values."""

import re
from collections.abc import Sequence

from theramark.panel import Direction
from theramark.readers.sheet import name_key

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
_ANNOTATION = re.compile(
    r".*[ _.]id|id|entrez.*|chr|chrom|chromosome|start|end|stop|strand|(gene.?)?length|cytoband"
    r"|position|description|url|notes?|comments?|remarks?|tissue|lineage|patient|age|passage"
    r"|batch|plate|fold|rep|replicate|nsc.?#?|pubchem.*|cosmic.*",
    re.IGNORECASE,
)
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average|median|sd|st\.? ?dev|std", re.IGNORECASE)
_REPLICATE = re.compile(r"(?:rep|replicate|repeat|exp|experiment|run|trial)\d{1,2}")

# Measures of response, best first: an area needs no curve fit and is never censored.
_MEASURES: dict[str, Direction | None] = {
    "actarea|activ(?:e|ity)area": "sensitive",
    "auc|aac|areaundercurve|areaunderthecurve": None,
    "value|response|sensitivity|score|dss|(?:mean)?viability|mean|average": None,
    "(?:ln|log|log2|log10)?(?:ic|gi)50(?:[nuμ]?m)?": "resistant",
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


def names_lines(heading: str) -> bool:
    return bool(_LINE.fullmatch(_key(heading)))


def names_drugs(heading: str) -> bool:
    return bool(_DRUG.fullmatch(_key(heading)))


def names_drugs_or_features(heading: str) -> bool:
    return names_drugs(heading) or bool(_FEATURE.fullmatch(_key(heading)))


def names_genes(heading: str) -> bool:
    return bool(_GENE.fullmatch(_key(heading)))


def is_annotation(heading: str) -> bool:
    return bool(_ANNOTATION.fullmatch(_without_footnote(heading)))


def is_summary(heading: str) -> bool:
    return bool(_SUMMARY.fullmatch(heading))


def is_replicate(heading: str) -> bool:
    return bool(_REPLICATE.fullmatch(name_key(heading)))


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
    lines = sum(bool(_LINE_NAME.fullmatch(name)) for name in some)
    features = sum(bool(_FEATURE_NAME.fullmatch(name)) for name in some)
    return (lines - features) / max(len(some), 1)


def _key(heading: str) -> str:
    return name_key(_without_footnote(heading))


def _without_footnote(heading: str) -> str:
    """CellMiner ends its headings with a footnote's letter: "Gene name d"."""
    return re.sub(r"(?<=\w) [a-z]$", "", heading)
