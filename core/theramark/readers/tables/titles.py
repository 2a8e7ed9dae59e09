"""What the titles of stacked tables say of each: its cell line, drug, replicate or unit."""

import re
from collections.abc import Sequence

from theramark.readers.names.tissues import organs_of
from theramark.readers.text import labels, likeness
from theramark.readers.text.measures import are_measures
from theramark.readers.text.vocabulary import IDENTIFIERS, Meaning, means

TITLE, SHEET, LINE, DRUG = "title", "sheet", "cell line", "drug"
_KEYED = re.compile(r"([^:=]{2,30}?)\s*[:=]\s*(.+)")
_JOINTS = (" + ", " - ", " / ", ", ", "_", " ")


def facts_in_titles(rows: Sequence[Sequence[str]], sheet: str) -> dict[str, str]:
    """Such as {"Compound": "JQ1", "title replicate": "2"}."""
    facts: dict[str, str] = {}
    for cells in rows:
        keyed = [match for cell in cells if (match := _KEYED.fullmatch(cell))]
        if len(cells) == 2 and means(cells[0], *IDENTIFIERS, Meaning.REPLICATE, Meaning.CONDITION):
            facts[cells[0].rstrip(": ")] = cells[1]
        elif keyed and not labels.is_replicate(keyed[0][1]):
            facts |= {match[1]: match[2] for match in keyed}
        else:
            earlier = sum(map(_is_title, facts))
            text = f"{keyed[0][2]} {keyed[0][1]}" if keyed else " ".join(cells)
            facts |= _parts_of(f"{TITLE} {earlier + 1}" if earlier else TITLE, text)
    return facts | _parts_of(SHEET, sheet)


def with_plain_names(facts: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """ "A549 cells" is the line A549, and "A549 + Erlotinib" a line and a drug."""
    plain = [dict(own) for own in facts]
    for key in (TITLE, SHEET):
        texts = [own.get(key, "") for own in facts]
        pairs = lines_and_drugs(texts)
        for at, (own, line) in enumerate(zip(plain, _without_shared_words(texts), strict=True)):
            own |= {key: "", LINE: pairs[at][0], DRUG: pairs[at][1]} if pairs else {key: line}
    return plain


def lines_and_drugs(texts: Sequence[str]) -> list[tuple[str, str]]:
    """Each label's line and drug, if the labels join some lines with some well-known drugs."""
    for joint in _JOINTS:
        for split in (str.partition, str.rpartition):
            pairs = [split(text, joint)[::2] for text in texts]
            sides = [set(side) for side in zip(*pairs, strict=True)]
            if not all(1 < len(side) < len(set(pairs)) and "" not in side for side in sides):
                continue
            first, second = map(likeness.are_drugs, sides)
            if first != second:
                return [(b, a) if first else (a, b) for a, b in pairs]
    return []


def meaning_of_titles(column: str, names: Sequence[str]) -> Meaning | None:
    """A sheet's name may be anything, so one that tells nothing is left to be asked about."""
    if not (_is_title(column) or column == SHEET) or are_measures(names):
        return None
    if sum(bool(organs_of(name)) for name in names) > len(names) / 2:
        return Meaning.TISSUE
    if all(map(likeness.TIME.fullmatch, names)):
        return Meaning.CONDITION
    if likeness.are_drugs(names):
        return Meaning.DRUG
    if are_lines(names):
        return Meaning.CELL_LINE
    return None if column == SHEET else Meaning.TITLE


def are_lines(texts: Sequence[str]) -> bool:
    """Whether titles are those of cell lines, with or without further words after each."""
    starts = [text.partition(" ")[0] for text in texts]
    is_known = likeness.line_share(texts) >= 0.3
    return is_known or (len(set(starts)) > 1 and likeness.line_share(starts) >= 0.3)


def _without_shared_words(texts: Sequence[str]) -> Sequence[str]:
    shared = set(texts[0].split()).intersection(*map(str.split, texts))
    shorter = [" ".join(word for word in text.split() if word not in shared) for text in texts]
    gains = likeness.line_share(shorter) > likeness.line_share(texts)
    return shorter if all(shorter) and (gains or "cells" in shared) else texts


def _parts_of(key: str, text: str) -> dict[str, str]:
    name, replicate = labels.split_replicate(text)
    units = labels.units_in(name)
    # "JQ1 (nM)" gives the unit of the doses, but "JQ1 10 nM" is a name.
    if len(units) == 1 and not (labels.DOSE_WITH_UNIT.search(name) or are_measures([name])):
        return {key: labels.name_in(name), f"{key} replicate": replicate, "unit": units.pop()}
    return {key: name, f"{key} replicate": replicate}


def _is_title(column: str) -> bool:
    return column.rstrip("0123456789 ") == TITLE
