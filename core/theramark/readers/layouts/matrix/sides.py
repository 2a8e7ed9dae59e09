"""The labels along a response matrix's sides, which may give a measure, unit or replicate too."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from theramark.errors import InputError
from theramark.readers.layouts.keys import are_lettered_replicates
from theramark.readers.layouts.naming import Named, name_drugs, name_lines
from theramark.readers.tables.table import Table
from theramark.readers.text import labels, likeness
from theramark.readers.text.measures import Statement, statement_in
from theramark.readers.text.vocabulary import Meaning, means, summaries_among
from theramark.readers.values.responses import is_asked_for, only_drug_name
from theramark.wording import quoted

_DESCRIPTIONS = (Meaning.ANNOTATION, Meaning.TISSUE, Meaning.PATIENT)


class Side(NamedTuple):
    """What each label names; the measure that the labels state; and their units, if any has one."""

    named: list[Named]
    stated: Statement | None = None
    units: Sequence[str] = ()


def name_matrix_lines(table: Table, texts: Sequence[str], *, in_rows: bool) -> Side:
    """As in "A549 IC50 (nM)". Only what all of the labels say counts, since MM.1S is a line."""
    judged = zip(texts, summaries_among(texts), strict=True)
    lines = [text for text, is_summary in judged if text and not is_summary]
    named, stated = _best_measure(table, [Named(text) for text in lines])
    if stated is None and not (lines and all(map(_unit, lines))):
        return Side(name_lines(table, texts), None, _row_units(table) if in_rows else ())
    others = {text: each for text, each in zip(lines, named, strict=True) if each.left_out}
    plain = {text: _name(text, stated) for text in lines if text not in others}
    if nameless := [text for text, name in plain.items() if not name]:
        raise InputError(
            f"{table.place()} does not say which cell line {quoted(nameless[0])} is of. Add a "
            "column of cell lines, or head each line's values with its name."
        )
    kept = iter(name_lines(table, [plain.get(t, t) for t in texts if t not in others]))
    return Side([others.get(t) or next(kept) for t in texts], stated, _units(texts))


def name_matrix_drugs(table: Table, columns: Sequence[str], texts: Sequence[str]) -> Side:
    """`columns` are the labels' own, if they are headings."""
    has_r1 = "R1" in texts
    named = name_drugs(table, [_replicate_in_words(text, has_r1) for text in texts])
    if not columns:
        annotation = Named("", left_out=Meaning.ANNOTATION.value)
        named = [annotation if means(each.name, *_DESCRIPTIONS) else each for each in named]
    drugs = [c for c, each in zip(columns, named, strict=False) if not each.left_out]
    if drugs and are_lettered_replicates(table, drugs, by_mean=False):
        named = [each if each.left_out else Named("", each.name) for each in named]
    named, stated = _best_measure(table, named)
    units = (() if columns else _row_units(table)) or _units([each.name for each in named])
    named = [each._replace(name=_name(each.name, stated)) for each in named]
    names = {each.name for each in named if not each.left_out}
    is_nameless = names == {""} and (stated or any(each.replicate for each in named))
    if is_nameless or (table.options.drug_name and len(names) == 1):
        named = [each._replace(name=only_drug_name(table)) for each in named]
    return Side(named, stated, units)


def _row_units(table: Table) -> Sequence[str]:
    return _units(table.use(table.column_for(Meaning.UNIT)).tolist())


def _units(texts: Sequence[str]) -> Sequence[str]:
    units = list(map(_unit, texts))
    return units if any(units) else ()


def _replicate_in_words(text: str, has_r1: bool) -> str:
    """ "IC50_2" is a replicate. "Compound #2" is a drug, and "R2" alone a goodness of fit."""
    stem, number = labels.split_numbered(text)
    is_sure = number and (statement_in(stem) if stem else has_r1 or "=" in text)
    return f"{stem} rep {number}".strip() if is_sure else text


def _best_measure(table: Table, named: list[Named]) -> tuple[list[Named], Statement | None]:
    """IC50, AUC and the like are measures of a compound, not several drugs."""
    said = {each.name: statement_in(each.name) for each in named if each.name}
    stated = {name: statement for name, statement in said.items() if statement}
    drugs = {statement.rest for statement in stated.values()}
    # "Erlotinib Hill slope" describes the curve of "Erlotinib IC50".
    starts = tuple(f"{drug} " for drug in drugs if drug)
    strays = [name for name in said.keys() - stated.keys() if not name.startswith(starts)]
    # So does a rare label without a measure, such as "Ratio", unless it looks like a name.
    are_names = any(form.fullmatch(n) for n in strays for form in (likeness.DRUG, likeness.LINE))
    if not stated or (strays and (are_names or len(stated) < max(2, len(strays)))):
        return named, None
    best = min(stated.values(), key=lambda s: (not is_asked_for(table, s), s.rank, s.measure.name))
    wanted = (best.measure.name, best.measure.log)
    others = {n for n, s in said.items() if not s or (s.measure.name, s.measure.log) != wanted}
    if len(drugs) == len(stated) and _are_alike_potencies(stated.values()):
        names = sorted({each.measure.name for each in stated.values()})
        others, best = others - stated.keys(), best.with_measure(name=" or ".join(names))
    another = Named("", left_out=Meaning.SUMMARY.value)
    return [another if each.name in others else each for each in named], best


def _are_alike_potencies(stated: Collection[Statement]) -> bool:
    return all(each.concentration for each in stated) and len({s.measure.log for s in stated}) == 1


def _unit(text: str) -> str:
    """Not that of a dose, as in "JQ1 1 µM", nor the M of "Compound M"."""
    said = statement_in(text)
    if said or labels.DOSE_WITH_UNIT.search(text):
        return said.measure.unit if said else ""
    units = labels.units_in(text)
    return min(units, default="") if units != {"M"} or text == "M" or "(M)" in text else ""


def _name(text: str, stated: Statement | None) -> str:
    said = statement_in(text) if stated else None
    if said:
        return said.rest
    return (labels.name_in(text) or text) if _unit(text) else text
