"""Which genes a feature measures, as far as its name says."""

import re
from collections.abc import Iterable

from theramark.panel import LayerKind

_WITH_ID = re.compile(r"(\S+?)\s*(?:\((?:\d+|ENSG[\d.]+)\)|\|\d+)|(\S+?)\.\.\d+\.")
_SYMBOL = re.compile(r"[A-Z][A-Z0-9]*(orf\d+)?(-[A-Z0-9]+)*")
_ACCESSION = re.compile(r"ENS[A-Z]*\d{6,}|ILMN|AFFX.*|cg\d{6,}", re.IGNORECASE)
_SITE = re.compile(r"[_ .-]\(?p[STY]\d+")
_ANTIBODY_REMARK = re.compile(r"\s*(_Caution|_cleaved|\(|-[RMG]-[VCEQ]$).*", re.IGNORECASE)
_PROTEIN_NAME = re.compile(r"[A-Z][A-Z0-9]+")

# Proteins whose everyday name is not their gene's symbol. An antibody table covers the rest.
_PROTEIN_GENES = {
    "4EBP1": ("EIF4EBP1",),
    "AKT": ("AKT1", "AKT2", "AKT3"),
    "BCLXL": ("BCL2L1",),
    "BETACATENIN": ("CTNNB1",),
    "BIM": ("BCL2L11",),
    "CHK1": ("CHEK1",),
    "CHK2": ("CHEK2",),
    "CJUN": ("JUN",),
    "CKIT": ("KIT",),
    "CMET": ("MET",),
    "CMYC": ("MYC",),
    "CRAF": ("RAF1",),
    "CYCLINB1": ("CCNB1",),
    "CYCLIND1": ("CCND1",),
    "CYCLINE1": ("CCNE1",),
    "ECADHERIN": ("CDH1",),
    "ERALPHA": ("ESR1",),
    "ERK": ("MAPK1", "MAPK3"),
    "ERK1": ("MAPK3",),
    "ERK2": ("MAPK1",),
    "HER2": ("ERBB2",),
    "HER3": ("ERBB3",),
    "MAPK": ("MAPK1", "MAPK3"),
    "MEK1": ("MAP2K1",),
    "MEK2": ("MAP2K2",),
    "NCADHERIN": ("CDH2",),
    "P16": ("CDKN2A",),
    "P21": ("CDKN1A",),
    "P27": ("CDKN1B",),
    "P38": ("MAPK14",),
    "P53": ("TP53",),
    "P70S6K": ("RPS6KB1",),
    "PR": ("PGR",),
    "RB": ("RB1",),
    "S6": ("RPS6",),
    "VEGFR2": ("KDR",),
    "YAP": ("YAP1",),
}


def genes_from_names(features: Iterable[str], kind: LayerKind) -> dict[str, tuple[str, ...]]:
    """The gene symbols of each feature whose name gives any."""
    genes = {feature: _genes(feature, kind) for feature in features}
    named = {feature: symbols for feature, symbols in genes.items() if symbols}
    # Among metabolites, the few that look like symbols (AMP, NAD) are not.
    return {} if kind == "other" and 2 * len(named) < len(genes) else named


def _genes(feature: str, kind: LayerKind) -> tuple[str, ...]:
    if with_id := _WITH_ID.fullmatch(feature):
        symbol = with_id[1] or with_id[2].replace(".", "-")
        return (symbol,) if symbol[0].isalpha() else ()
    stem = re.split(r"[_ :]", feature, maxsplit=1)[0]
    if _ACCESSION.match(stem) or (kind != "mutation" and re.match(r"[A-Z]{1,2}_\d", feature)):
        return ()
    if kind == "protein" or _SITE.search(feature):
        return _protein_genes(feature, stem)
    return (stem,) if _SYMBOL.fullmatch(stem) else ()


def _protein_genes(feature: str, stem: str) -> tuple[str, ...]:
    protein = _ANTIBODY_REMARK.sub("", _SITE.split(feature)[0])
    name = re.sub(r"[-_. ]", "", protein).upper()
    if name in _PROTEIN_GENES:
        return _PROTEIN_GENES[name]
    if _SYMBOL.fullmatch(protein) and not re.fullmatch(r"[A-Z]+-\d", protein):
        return (protein,)
    # Symbols are short; Fibronectin and Annexin_VII are words.
    if len(name) <= 6 and _PROTEIN_NAME.fullmatch(name):
        return (name,)
    return (stem,) if _SYMBOL.fullmatch(stem) else ()
