"""Texts that are values without being numbers: mutation calls and censored measurements."""

import math
import re
from typing import Literal

from theramark.readers.text.numbers import NumberStyle, parse_number
from theramark.readers.text.vocabulary import name_key

Call = Literal["mutant", "wild-type", "silent", "unprofiled"]
Code = Literal["censored"] | Call

WILD_TYPE = re.compile(
    # With a star, or a remark that names no change. GDSC adds the copy number.
    r"(?i)(?:wt|wild[ _-]?type)(?:[/|]wt|\*+| ?\((?!.*[a-z]\d).*\)|::.*)?|false|no?|neg|negative"
    r"|(?:hom(?:ozygous)?[ _-]?)?ref(?:erence)?|absent|(?:un|no[nt][ _-]?)mutated"
    r"|no(?:t|ne)[ _](?:detected|found)"
    r"|no[ _](?:mutation|variant|alteration)s?(?: detected| found)?"
)
NOT_PROFILED = re.compile(r"(?i)np|ns|not[ _](?:profiled|sequenced|tested|done)|unknown")
AMINO_ACIDS = {
    **{"Ala": "A", "Arg": "R", "Asn": "N", "Asp": "D", "Cys": "C", "Gln": "Q", "Glu": "E"},
    **{"Gly": "G", "His": "H", "Ile": "I", "Leu": "L", "Lys": "K", "Met": "M", "Phe": "F"},
    **{"Pro": "P", "Ser": "S", "Thr": "T", "Trp": "W", "Tyr": "Y", "Val": "V", "Ter": "*"},
}
_RESIDUE = f"(?:[A-Z*]|{'|'.join(AMINO_ACIDS)})"
SILENT_CHANGE = re.compile(
    rf"(?:(?:p\.)?\(?(?:({_RESIDUE})\d+(?:\1|=|%3D)|=)\)?(?: \(.*\))?(?:[ ,;/|]+|$))+"
)
# What MAF, VEP, SnpEff, ANNOVAR and COSMIC call the consequences below MODERATE, as keys.
_HARMLESS = re.compile(
    r"(?:substitutioncoding)?silent\w*|synonymous\w*|noncoding\w*|ncrna\w*|denovostart\w*"
    r"|(?:[35]|three|five)?(?:prime)?(?:utr(?:[35]\w*|variant|premature\w+)?|flank)"
    r"|(?:(?:conserved)?(?:intron(?:ic)?|intergenic)|igr|intragenic|(?:up|down)stream|nc"
    r"|(?:linc|lnc|(?:mature)?mi)?rna|splice(?:donor|site)?region|splicedonor5thbase"
    r"|splicepolypyrimidinetract|targetedregion|(?:start|stop)retained|regulatory|tfbindingsite"
    r"|nmdtranscript|sequencefeature)(?:gene|region|variant|mutation)*"
)
_HARMFUL = re.compile(
    r"(?:substitution|deletion|insertion|complex|disruptive|conservative|non|ess)*"
    r"(?:missense|nonsense|nonstop|frameshift|inframe|splic(?:e|ing)|truncating|nonsynonymous"
    r"|(?:stop|start)(?:gain|los[st]|codon)|translationstart|proteinaltering|multihit)\w*"
)
_MUTANT = re.compile(
    rf"[pcg]\.\S.*|{_RESIDUE}\d+(?:{_RESIDUE}|_\w+|(?:{_RESIDUE}?fs|del|ins|dup)\S*)(?: .*)?"
    r"|(?i:mut|mt|mutant|mutated|mutation|true|y|yes|pos|positive|het|hom|(?:hetero|homo)zygous"
    r"|del|deletion|ins|insertion|indel|itd)"
)
_BETWEEN_TERMS = re.compile(r"\s*[,;/|&]\s*")
_BOUND = re.compile(r"(?:[<>]=?|[≤≥])\s*(.*\d.*)")
_INFINITE = re.compile(r"[+−-]?(?:inf|infinity|∞)", re.IGNORECASE)
# Stand-ins for "not profiled" and "NA", which become NaN once empty cells have their meaning.
UNPROFILED, NOT_AVAILABLE = -1e300, -2e300
_CALL_VALUES: dict[Call, float] = {
    "wild-type": 0,
    "unprofiled": UNPROFILED,
    "silent": 0,
    "mutant": 1,
}


def decode(text: str, style: NumberStyle, *, calls: bool) -> tuple[Code, float] | None:
    """What a text stands for, and its value. With `calls`, it may be a mutation call."""
    if _INFINITE.fullmatch(text):
        return "censored", -math.inf if text[0] in "-−" else math.inf
    if (bound := _BOUND.fullmatch(text)) and (value := parse_number(bound[1], style)) is not None:
        return "censored", value
    if calls and (call := call_in(text)):
        return call, _CALL_VALUES[call]
    return None


def call_in(text: str) -> Call | None:
    """A cell may list several changes or consequences, and one that is not silent is enough."""
    if WILD_TYPE.fullmatch(text):
        return "wild-type"
    if NOT_PROFILED.fullmatch(text):
        return "unprofiled"
    terms = [term for term in _terms(text) if term.lower() != "wt"]
    others = [term for term in terms if not (SILENT_CHANGE.fullmatch(term) or _is_harmless(term))]
    if not others:
        return "silent" if terms else None
    return "mutant" if _MUTANT.fullmatch(others[0]) or _is_harmful(others[0]) else None


def are_harmless(consequences: str) -> bool:
    """An unknown consequence is neither harmless nor harmful."""
    return all(map(_is_harmless, _terms(consequences) or [""]))


def are_harmful(consequences: str) -> bool:
    return any(map(_is_harmful, _terms(consequences)))


def _terms(text: str) -> list[str]:
    return list(filter(None, _BETWEEN_TERMS.split(text)))


def _is_harmless(term: str) -> bool:
    return bool(_HARMLESS.fullmatch(name_key(term)))


def _is_harmful(term: str) -> bool:
    return bool(_HARMFUL.fullmatch(name_key(term))) and not _is_harmless(term)
