"""What a column means, judged by its heading and its first cells."""

import re
from collections.abc import Sequence

from theramark.readers.tables.column_types import ColumnType
from theramark.readers.text import labels, likeness
from theramark.readers.text.measures import name_measures, statement_in
from theramark.readers.text.vocabulary import IDENTIFIERS, STATISTICS, Meaning, means, ranks

_NAMES = (*IDENTIFIERS, Meaning.PARTNER, Meaning.UNIT, Meaning.WELL_TYPE)
_AMOUNTS = (Meaning.DOSE, Meaning.CONTROL, Meaning.BLANK, Meaning.SIGNAL, Meaning.VIABILITY)
_RELATIONS = {"<", ">", "<=", ">=", "≤", "≥", "=", "~"}
# "Exp 3", "B", "II", a date or a barcode, and not "3D" or "collagen".
_SERIAL = re.compile(r"\d$|\d\D*\d\D*\d|(?:^|[\W_])(?:[A-Z]|I+V?)$", re.IGNORECASE)


def meanings_of(heading: str, cells: Sequence[str], holds: ColumnType) -> dict[Meaning, int]:
    """Each meaning that the column may have, with the rank of its heading."""
    names = set(cells) - {""} if holds in ("text", "calls") else set()
    if names and {name.strip("'") for name in names} <= _RELATIONS:
        return {Meaning.RELATION: 0}
    if names and name_measures(names):
        return {Meaning.MEASURE: 0}
    found = ranks(heading)
    if (stated := statement_in(heading)) and holds != "text":
        found[Meaning.SUMMARY] = 2 * stated.rank[0] + stated.rank[1]
    ruled_out: list[Meaning] = []
    if holds == "fraction":
        ruled_out += _NAMES
    if holds == "text" and 2 * sum(map(_may_label_replicate, names)) <= len(names):
        # Only the plainest headings make replicates of such words.
        ruled_out += [each for each in (Meaning.REPLICATE, Meaning.PLATE) if found.get(each)]
    if labels.split_replicate(heading)[1] and holds != "text":
        ruled_out += [Meaning.REPLICATE, Meaning.PLATE]  # "Rep 2" heads values, "Rep" labels.
    if Meaning.GR_VALUE in found:
        return {Meaning.GR_VALUE: 0}
    if Meaning.UNIT in found and any(map(labels.units_in, cells)):
        return {Meaning.UNIT: 0}
    if not found.keys().isdisjoint((*STATISTICS, Meaning.DAY_ZERO)):
        ruled_out += [*_AMOUNTS, Meaning.SUMMARY, Meaning.VALUE, Meaning.AVERAGE]
    if not found.keys().isdisjoint((Meaning.VIABILITY, Meaning.SUMMARY, Meaning.SIGNAL)):
        ruled_out += [Meaning.UNIT, Meaning.REPLICATE, Meaning.PLATE] * (holds != "text")
    found = {meaning: at for meaning, at in found.items() if meaning not in ruled_out}
    return found or (_meaning_of_cells(names) if names else {})


def _may_label_replicate(name: str) -> bool:
    return bool(_SERIAL.search(name)) or means(name, Meaning.AVERAGE, Meaning.SPREAD)


def _meaning_of_cells(names: set[str]) -> dict[Meaning, int]:
    """Ranked below any heading."""
    singles = [name for name in names if not means(name, Meaning.AVERAGE, Meaning.SPREAD)]
    if singles and all(map(labels.is_replicate, singles)):
        return {Meaning.REPLICATE: 99}
    if all(map(likeness.TIME.fullmatch, names)):
        return {Meaning.CONDITION: 99}
    if likeness.share(likeness.DRUG, names) > 0.5:
        return {Meaning.DRUG: 99}
    return {Meaning.CELL_LINE: 99} if likeness.share(likeness.LINE, names) > 0.5 else {}
