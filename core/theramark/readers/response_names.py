"""Which of a response matrix's headings are drugs, and which describe or repeat one."""

from collections import Counter
from collections.abc import Sequence

from theramark.panel import Direction
from theramark.readers import headings
from theramark.readers.sheet import Sheet


def drug_names(sheet: Sheet, labels: Sequence[str]) -> tuple[list[str], str | None]:
    """Each label's drug, or "" for none. Also the compound's name, where the file gives it none.

    Replicates get the same name, so they are averaged like any other repeat.
    """
    summaries = headings.summaries_among(labels)
    names = ["" if summary else label for label, summary in zip(labels, summaries, strict=True)]
    names = names if any(names) else list(labels)
    plain = ["" if headings.is_statistic(name) else name for name in names]
    names = _best_measure(plain if any(plain) else names)
    stems = {name: headings.replicate_of(name) for name in names if name}
    given = sheet.source.options.drug_name
    if set(stems.values()) == {""}:
        return [name and (given or sheet.stem) for name in names], given or sheet.stem
    counts = Counter(stems.values())
    names = [stem if (stem := stems.get(name)) and counts[stem] > 1 else name for name in names]
    if given and len(set(filter(None, names))) == 1:
        return [name and given for name in names], given
    return names, None


def shared_direction(labels: Sequence[str]) -> Direction | None:
    """The direction, if every label names a measure that has the same one."""
    found = {headings.measure_direction(headings.replicate_of(name) or name) for name in labels}
    return found.pop() if len(found) == 1 else None


def _best_measure(names: list[str]) -> list[str]:
    """IC50, AUC and the like are measures of one compound, not several drugs."""
    ranks = {name: headings.measure_rank(name) for name in names if name}
    known = {name: rank for name, rank in ranks.items() if rank is not None}
    if not known or len(known) < len(ranks):
        return names
    best = min(sorted(known), key=known.__getitem__)
    return [name if name == best else "" for name in names]
