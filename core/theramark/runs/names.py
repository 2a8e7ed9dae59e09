"""Names that a user gives for things in a panel. They are found as they are between files."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.readers.names.drugs import find_drugs, listed_drugs
from theramark.readers.names.lines import tissue_key
from theramark.readers.names.matching import table_directory
from theramark.wording import quoted


def chosen_names(
    wanted: Sequence[str], present: Iterable[str], noun: str, owner: str = "panel"
) -> list[str]:
    """The wanted names as `present` spells them and in order, or all if none is wanted.

    Case, spacing and underscores count only between two names that differ in nothing else. An
    unknown name is refused, with near misses.
    """
    known = set(present)
    found = {
        name: [name]
        if name in known
        else [n for n in sorted(known) if tissue_key(n) == tissue_key(name)]
        for name in wanted
    }
    return _settled(found, known, noun, owner)


def chosen_drugs(wanted: Sequence[str], panel: Panel, owner: str = "panel") -> list[str]:
    """As `chosen_names`, by any name that the drug has between panels."""
    # A list first, since iterating over an index of thousands of names is slow.
    known = set(panel.response.columns.tolist())
    if known.issuperset(wanted):
        return sorted(set(wanted) or known)
    found = find_drugs(dict.fromkeys(wanted, ()), listed_drugs(panel.drugs))
    return _settled(found, known, "drug", owner)


def chosen_lines(wanted: Sequence[str], panel: Panel) -> list[str]:
    """As `chosen_names`, by any name that the cell line has between files."""
    known = set(panel.response.index)
    if known.issuperset(wanted):
        return sorted(set(wanted) or known)
    directory = table_directory(panel.samples)
    found = {name: directory.find(name) for name in wanted}
    for name, place in found.items():
        if place.rows and not place.certain:
            raise InputError(_unclear(name, sorted(place.rows), "cell line", "panel"))
    return _settled({name: place.rows for name, place in found.items()}, known, "cell line")


def _settled(
    found: Mapping[str, Collection[str]], known: set[str], noun: str, owner: str = "panel"
) -> list[str]:
    for name, candidates in found.items():
        if len(candidates) != 1:
            raise InputError(_unclear(name, candidates or _near(name, known), noun, owner, known))
    return sorted({min(candidates) for candidates in found.values()} or known)


def _near(name: str, known: Iterable[str]) -> list[str]:
    folded = {other.casefold(): other for other in sorted(known)}
    return [folded[match] for match in get_close_matches(name.casefold(), folded)]


def _unclear(
    name: str, near: Collection[str], noun: str, owner: str, known: Collection[str] = ()
) -> str:
    offer = ", ".join(map(quoted, near or sorted(known)[:5]))
    advice = f"Did you mean {offer}?" if near else f"Use one that it has, such as {offer}."
    return f"The {owner} has no {noun} {quoted(name)}. {advice if offer else 'Add one.'}"
