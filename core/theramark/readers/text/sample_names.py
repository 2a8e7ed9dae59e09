"""A sample's own name, from the label that a pipeline gives it."""

import re
from itertools import takewhile

from theramark.readers.text import labels, likeness

_FILE = re.compile(
    r".+\.(bam|sam|cram|raw|d|wiff|mzml|dia|htrms|cel|sf|h5|tab|tsv|txt|counts?|results"
    r"|f(ast)?q)(\.gz)?",
    re.IGNORECASE,
)
# What aligners and sequencers add to a sample's name.
_FILE_ENDING = re.compile(
    r"([._-]?(Aligned|ReadsPerGene).*|[._](S\d+_L00\d|R[12]_001|sort(ed)?|dedup|markdup|rmdup|trim"
    r"(med)?|filtered|star|hisat2?|htseq|genes|counts?|quant|hg19|hg38|grch3[78]|rna(seq)?)(\b|_).*"
    r"|(\.(raw|d|mzml))?\.([a-z]+|h5)(\.gz)?)$",
    re.IGNORECASE,
)
_SHEET_NUMBER = re.compile(r"_S\d+$")
# How readr tells repeated headings apart.
_COLUMN_NUMBER = re.compile(r"(?<=[^.])\.{3}\d+$")
# A closed list, since any other (A549_KO, MCF7_TAMR) may well mark a different line.
_MEANINGLESS_AFFIXES = [
    re.compile(affix, re.IGNORECASE)
    for affix in (
        r"^(GSM|[SED]RR|S)\d+[_ .-]",
        r"_S\d+(_L00\d)?$",
        r"^(sample|rna(.?seq)?)[_ .-]",
        r"[_ .-](rna(.?seq)?|wes|wgs|protein|cells|dmso|untreated|baseline)$",
    )
]
# The best first, where a file gives several for each sample.
_QUANTITIES = (
    *("(?:max)?lfq[ ._]intensity", "tpm", "[fr]pkm", "cpm"),
    "(?:(?:raw|read|expected|est|norm[a-z]*)[ ._]?)?counts?|numreads",
    *("intensity", "ibaq", "abundance", "avg_(?:signal|beta)"),
)
_QUANTITY = rf"(?P<quantity>(?:log(?:2|10)?[ ._]?)?(?:{'|'.join(_QUANTITIES)}))"
_WITH_QUANTITY = [
    re.compile(form, re.IGNORECASE)
    for form in (
        rf"{_QUANTITY}(?:[ ._:]+|$)(?P<sample>.*)",
        rf"(?P<sample>.+?)[ ._(]+{_QUANTITY}\)?",
    )
]


def is_file_name(label: str) -> bool:
    return bool(_FILE.fullmatch(label))


def split_quantity(label: str) -> tuple[str, str]:
    """ "FPKM.A549" gives "A549" and "FPKM", and so does "A549_FPKM"."""
    match = next(filter(None, (form.fullmatch(label) for form in _WITH_QUANTITY)), None)
    return (match["sample"], match["quantity"]) if match else (label, "")


def quantity_rank(quantity: str) -> int:
    return next(at for at, each in enumerate(_QUANTITIES) if re.search(each, quantity, re.I))


def samples_of_files(texts: list[str]) -> list[str]:
    """ "/data/A549.sorted.bam" gives "A549", and so does "A549/quant.sf"."""
    if not texts or not all(map(is_file_name, texts)):
        return _without_affixes(texts)
    paths = [re.split(r"[/\\]", text) for text in texts]
    depths = range(1, min(map(len, paths)) + 1)
    depth = next((d for d in depths if len({path[-d] for path in paths}) > 1), 1)
    names = [_FILE_ENDING.sub("", path[-depth]) for path in paths]
    unnumbered = [_SHEET_NUMBER.sub("", name) for name in names]
    if len(set(unnumbered) - set(names)) == len(names) > 1:
        names = unnumbered
    # A date or a project's code, unless it is part of the lines' own names.
    parts = [name.split("_") for name in names]
    shared = len(list(takewhile(lambda part: len(set(part)) == 1, zip(*parts, strict=False))))
    shorter = ["_".join(each[shared:] or each) for each in parts]
    return _without_affixes(shorter if _line_share(shorter) > _line_share(names) else names)


def _without_affixes(texts: list[str]) -> list[str]:
    """Drops what every label has, if that leaves them apart and shows them to be cell lines."""
    if all(re.fullmatch(r"(\d+\.0)?", text) for text in texts):
        return [text.removesuffix(".0") for text in texts]
    names = texts = [_COLUMN_NUMBER.sub("", text) for text in texts]
    for affix in _MEANINGLESS_AFFIXES:
        if all(map(affix.search, filter(None, names))):
            shorter = [affix.sub("", name) or name for name in names]
            names = shorter if len(set(shorter)) == len(set(names)) else names
    return names if names != texts and _line_share(names) > _line_share(texts) else texts


def _line_share(names: list[str]) -> float:
    return likeness.line_share((stem for stem, _ in labels.split_replicates(names)))
