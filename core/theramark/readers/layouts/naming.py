"""From the labels of a file's rows and columns to the names of cell lines, samples and drugs."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from theramark.errors import AmbiguousFileError
from theramark.readers.formats.cells import Cells, pairs_of
from theramark.readers.names.lines import KNOWN_HOMONYMS, parse_name
from theramark.readers.tables.account import answers_to
from theramark.readers.tables.conventions import why_dropped
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.vocabulary import STATISTICS, means, summaries_among
from theramark.wording import listed, quoted

STATISTIC = "a mean, spread or other statistic"
_NO_NAME = {"", "-"}
# PRISM puts the pool in which a line was screened before its id.
_POOL = re.compile(r"^PR\d+[A-Z]?_(?=ACH-\d{6}$)")
_NUMBERED_DRUG = re.compile(r"(.+?)(?:[_.]|[ _.-][Rr]| n=)([1-9])")
_BARE_NUMBER = re.compile(r"[_. -]0?[1-9A-Fa-f]")
_OPTIONAL_PUNCTUATION = re.compile(r"(?<=[^\W\d])[ _-](?=\d)|\.$")
_WITH_STATISTIC = re.compile(
    r"(?P<name>.+?)[ _.,(-]+(?:(?P<mean>mean|average|avg|median)|sd|sem?|st(?:d|d?dev)|cv|n)\.?\)?",
    re.IGNORECASE,
)
_NUMBERED_ANSWERS = {"replicates": "Replicates", "separate": "Different lines"}
_SPELLING_ANSWERS = {"merge": "Yes, merge them", "separate": "No, keep them apart"}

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


class Named(NamedTuple):
    """What a label names. One that is `left_out`, for that reason, names nothing."""

    name: str
    replicate: str = ""
    left_out: str = ""


_A_STATISTIC = Named("", left_out=STATISTIC)


def name_lines(table: Table, texts: Sequence[str], weights: Sequence[int] = ()) -> list[Named]:
    """`weights` says how often each label is used."""
    plain = samples_of_files([_POOL.sub("", text) for text in texts])
    if changed := next(((a, b) for a, b in zip(texts, plain, strict=True) if a != b), None):
        label, name = map(quoted, changed)
        table.account.notes.append(f"Labels such as {label} are shortened, to {name}.")
    named = _without_statistics(plain, partial(_line_replicates, table))
    # SEM is a leukaemia line too. It is a standard error if it recurs, or has one line beside it.
    if plain.count("SEM") > 1 or ("SEM" in plain and len({each.name for each in named}) == 2):
        named = [_A_STATISTIC if each.name == "SEM" else each for each in named]
    named = list(map(_unless_dropped, named))
    if merged := sorted({each.name for each in named if each.replicate and each.name}):
        table.account.notes.append(f"Labelled as replicates of one line: {listed(merged, 4)}.")
    named = _merge_spellings(table, named, weights, _alike_names(named, str.casefold))
    return _settle_punctuation(table, named, weights)


def name_drugs(table: Table, texts: Sequence[str], weights: Sequence[int] = ()) -> list[Named]:
    def replicates(names: Sequence[str]) -> list[tuple[str, str]]:
        split = [labels.split_replicate(name, in_words=True) for name in names]
        numbered = [match.groups() for n in names if (match := _NUMBERED_DRUG.fullmatch(n))]
        # "Compound_1" and "Compound_2" are two drugs, so one name must be a well-known drug's.
        if len(numbered) == len(names) and any(_is_named_drug(stem) for stem, _ in numbered):
            split = [(stem, number) for stem, number in numbered]
        stems = Counter(stem for stem, _ in split)
        return [
            (stem, replicate) if stems[stem] > 1 else (name, "")
            for name, (stem, replicate) in zip(names, split, strict=True)
        ]

    named = _without_statistics(texts, replicates)
    statistics = {each.name for each in named if means(each.name, *STATISTICS)}
    if any(each.name and each.name not in statistics for each in named):
        named = [_A_STATISTIC if each.name in statistics else each for each in named]
    named = _merge_spellings(table, named, weights, _alike_names(named, str.casefold))
    if alike := _alike_names(named, lambda name: _OPTIONAL_PUNCTUATION.sub("", name.casefold())):
        table.account.warnings.append(
            f"Kept as different drugs: {_in_words(alike)}. Spell one drug in one way."
        )
    return named


def _is_named_drug(name: str) -> bool:
    return name.isalpha() and bool(likeness.DRUG.fullmatch(name))


def name_features(table: Table, texts: Sequence[str], weights: Sequence[int] = ()) -> list[Named]:
    return [
        _A_STATISTIC if is_summary else _unless_dropped(Named(text))
        for text, is_summary in zip(texts, _summaries_of_others(texts), strict=True)
    ]


def _unless_dropped(named: Named) -> Named:
    return Named("", left_out=why) if (why := why_dropped(named.name)) else named


def _summaries_of_others(texts: Sequence[str]) -> list[bool]:
    """Which labels are Mean, SD and the like. Where all are, they are the data."""
    summaries = summaries_among(texts)
    return [False] * len(texts) if all(summaries) else summaries


def name_rows(
    table: Table, cells: Cells, name: Callable[[Table, Sequence[str], Sequence[int]], list[Named]]
) -> tuple[Cells, Cells, Cells]:
    """Each row's name, its replicate, and the reason to leave it out."""
    named = name(table, cells.names, np.bincount(cells.codes).tolist())
    return (
        cells.renamed(each.name for each in named),
        cells.renamed(each.replicate for each in named),
        cells.renamed(each.left_out for each in named),
    )


def with_ids(table: Table, names: Cells, id_column: str | None, *, apart: bool = True) -> Cells:
    """A row without a name goes by its id, and one name under two ids becomes two names."""
    if id_column is None:
        return names
    ids = table.cells(id_column).map(lambda text: "" if text == "NA" else text.removesuffix(".0"))
    ids_of: dict[str, set[str]] = defaultdict(set)
    for name, own in pairs_of(names, ids):
        if own and apart and name not in _NO_NAME:
            ids_of[name.casefold()].add(own)
    shared = {name for name in names.names if len(ids_of[name.casefold()]) > 1}
    if shared:
        table.account.notes.append(
            f"Kept apart by {id_column}, which is added to the name, because the file has more "
            f"than one of each: {listed(sorted(shared))}."
        )
    elif _NO_NAME.isdisjoint(names.names):
        return names
    table.account.use(id_column)

    def with_id(name: str, own: str) -> str:
        if name in _NO_NAME:
            return own or name
        return f"{name} ({own})" if name in shared else name

    return names.join(ids, with_id)


def synonyms_of(lines: Cells, others: Sequence[Cells]) -> dict[str, tuple[str, ...]]:
    """What else the file calls each line. A word that several lines share is no name."""
    pairs = {(line, other) for cells in others for line, other in pairs_of(lines, cells)}
    uses = Counter(other for _, other in pairs)
    found: dict[str, list[str]] = defaultdict(list)
    for line, other in sorted(pairs):
        if line and other not in ("", "NA", "-", line) and uses[other] == 1:
            found[line].append(other.removesuffix(".0"))
    return {line: tuple(names) for line, names in found.items()}


def _line_replicates(table: Table, names: Sequence[str]) -> list[tuple[str, str]]:
    """After an unknown name, a bare number may as well be a region, a clone or another patient."""
    split = labels.split_replicates(names)
    stems = {stem for stem, _ in split}
    pairs = zip(names, split, strict=True)
    bare = sorted(name for name, (stem, _) in pairs if _BARE_NUMBER.fullmatch(name[len(stem) :]))
    if len(bare) < len(names) or not bare or likeness.line_share(stems) >= 0.2:
        return split
    if (answer := table.options.numbered_lines) is None:
        raise AmbiguousFileError(
            f"{table.place()}: are {listed(bare, 4)} replicates, or different cell lines?",
            answers=answers_to("numbered_lines", _NUMBERED_ANSWERS),
        )
    table.account.options["numbered_lines"] = answer
    return split if answer == "replicates" else [(name, "") for name in names]


def _without_statistics(
    texts: Sequence[str], split: Callable[[Sequence[str]], list[tuple[str, str]]]
) -> list[Named]:
    """A mean stands for its replicates only where the file lacks them."""
    summaries = _summaries_of_others(texts)
    matches = [_WITH_STATISTIC.fullmatch(text) for text in texts]
    judged = list(zip(texts, matches, summaries, strict=True))
    singles = [text for text, match, is_summary in judged if not (match or is_summary)]
    stems = dict(zip(singles, split(singles), strict=True))
    measured = {stem for stem, _ in stems.values()}
    has_values = measured | {match["name"] for match in matches if match and match["mean"]}
    named = []
    for text, match, is_summary in judged:
        if is_summary:
            named.append(_A_STATISTIC)
        elif match is None:
            named.append(Named(*stems[text]))
        elif match["mean"]:
            named.append(_A_STATISTIC if match["name"] in measured else Named(match["name"]))
        else:
            named.append(_A_STATISTIC if match["name"] in has_values else Named(text))
    return named


def _alike_names(named: Sequence[Named], key: Callable[[str], Hashable]) -> list[list[str]]:
    spellings: dict[Hashable, list[str]] = defaultdict(list)
    for name in sorted({each.name for each in named}):
        spellings[key(name)].append(name)
    return [names for names in spellings.values() if len(names) > 1]


def _merge_spellings(
    table: Table, named: list[Named], weights: Sequence[int], groups: Sequence[Sequence[str]]
) -> list[Named]:
    """Each group of names takes its most frequent one."""
    if not groups:
        return named
    uses: Counter[str] = Counter()
    for each, weight in zip(named, weights or [1] * len(named), strict=True):
        uses[each.name] += weight
    chosen: Mapping[str, str] = {
        name: min(names, key=lambda name: (-uses[name], name.isupper(), name))
        for names in groups
        for name in names
    }
    table.account.notes.append(f"Read as one: {_in_words(groups)}.")
    return [each._replace(name=chosen.get(each.name, each.name)) for each in named]


def _settle_punctuation(table: Table, named: list[Named], weights: Sequence[int]) -> list[Named]:
    options = table.options

    def key(name: str) -> Hashable:
        parsed = parse_name(name)
        is_distinct = parsed.key in KNOWN_HOMONYMS or name in (options.different_lines or ())
        return name if is_distinct else (parsed.key, parsed.tissue)

    if not (groups := _alike_names(named, key)):
        return named
    if options.spellings is None:
        raise AmbiguousFileError(
            f"{table.place()} has names that differ only in their punctuation: "
            f"{_in_words(groups)}. Is each pair one cell line?",
            {"spellings": list(_SPELLING_ANSWERS)},
            answers_to("spellings", _SPELLING_ANSWERS),
        )
    table.account.options["spellings"] = options.spellings
    if options.spellings == "separate":
        return named
    table.account.choices["different_lines"] = [name for names in groups for name in names]
    return _merge_spellings(table, named, weights, groups)


def _in_words(groups: Sequence[Sequence[str]]) -> str:
    more = f"; and {len(groups) - 12:,} more" if len(groups) > 12 else ""
    return "; ".join(" and ".join(map(quoted, names)) for names in groups[:12]) + more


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
