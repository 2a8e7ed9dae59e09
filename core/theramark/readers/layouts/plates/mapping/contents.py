"""The statements of several maps, laid over the plates: what each well held."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from theramark import plates
from theramark.arrays import BoolArray, IntArray
from theramark.errors import InputError
from theramark.plates import WIDTH
from theramark.readers.formats.cells import Cells, groups_of
from theramark.readers.layouts.plates.mapping.statements import EACH, Statements
from theramark.readers.layouts.plates.maps.words import (
    NO_CELLS,
    is_filler,
    kind_named,
    wells_in_words,
)
from theramark.readers.tables.account import Account
from theramark.readers.text import labels
from theramark.readers.text.vocabulary import words
from theramark.wording import counted, joined, listed, quoted

_TREATMENT = ("drug", "dose", "unit", "partner", "partner_dose", "partner_unit")
# How many outer rows and columns are commonly filled against evaporation.
_EDGE = {96: 1, 384: 2, 1536: 4}
_MOST_PLACES = 3


@dataclass(eq=False)
class Wells:
    """Every one of `places` on every plate. A column has the first plate's, then the second's."""

    names: Sequence[str]
    sizes: IntArray
    places: IntArray
    facts: dict[str, Cells] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.names), len(self.places)

    @cached_property
    def plate(self) -> IntArray:
        return np.repeat(np.arange(len(self.names)), len(self.places))

    def of_kind(self, *kinds: str) -> BoolArray:
        return self.facts["kind"].among(*kinds)

    def any_on_plate(self, which: BoolArray) -> BoolArray:
        return np.asarray(which.reshape(self.shape).any(axis=1))

    def on_plates(self, which: BoolArray) -> BoolArray:
        return np.repeat(which, len(self.places))

    def margin(self) -> IntArray:
        """Each well's distance from its plate's nearest side, which is negative off the plate."""
        rows, columns = np.array([plates.SHAPES[size] for size in self.sizes]).T[:, :, None]
        row, column = np.divmod(self.places, WIDTH)
        down, across = np.minimum(row, rows - 1 - row), np.minimum(column, columns - 1 - column)
        return np.asarray(np.minimum(down, across).ravel())

    def set(self, name: str, which: BoolArray, to: Cells | str) -> None:
        if which.any():
            old = self.facts[name]
            new = Cells.constant(to, len(old)) if isinstance(to, str) else to
            both = Cells.of([*old.names, *new.names])
            codes = np.where(which, new.codes.astype(int) + len(old.names), old.codes)
            self.facts[name] = Cells(both.codes[codes], both.names).take(slice(None))

    def in_words(self, which: BoolArray) -> str:
        """Such as `B2:B4 of "P1" and "P2"; C3 of "P3"`."""
        alike: dict[bytes, list[int]] = {}
        grid = which.reshape(self.shape)
        for at in np.flatnonzero(grid.any(axis=1)).tolist():
            alike.setdefault(grid[at].tobytes(), []).append(at)
        groups = list(alike.values())
        parts = [
            f"{wells_in_words(self.places[grid[own[0]]].tolist())} of "
            + (
                "every plate"
                if len(own) == len(self.names) > 1
                else joined([quoted(self.names[at]) for at in own], 3)
            )
            for own in groups[:_MOST_PLACES]
        ]
        if more := sum(map(len, groups[_MOST_PLACES:])):
            parts.append(f"and wells of {counted(more, 'more plate')}")
        return "; ".join(parts)


def lay_out(wells: Wells, said: Statements) -> tuple[Cells, BoolArray]:
    """Fills in the facts of `wells`.

    It gives the kind that is stated of each one's whole plate, and which have a line of their own.
    """
    of_well = said.places != EACH
    for name, cells in said.facts.items():
        wells.facts[name] = Cells.blank(wells.plate.size)
        _add(wells, said, name, cells, of_well)
    drugs, seeded = wells.facts["drug"], wells.facts["cell_line"].where(bool)
    may_be_treated = wells.of_kind("treated") | (
        wells.of_kind("") & wells.facts["dose"].where(bool) & ~drugs.where(is_filler)
    )
    applies = dict.fromkeys(_TREATMENT, may_be_treated)
    applies["cell_line"] = ~wells.facts["cell_line"].among(NO_CELLS)
    # A plate that is day zero, or unused, may still have the others' layout.
    overrules = said.facts["kind"].among("day-zero", "unused", "treated")
    for name, cells in said.facts.items():
        rows = ~of_well & ~overrules if name == "kind" else ~of_well
        _add(wells, said, name, cells, rows, applies.get(name, True))
    whole = Wells(wells.names, wells.sizes, wells.places, {"kind": Cells.blank(wells.plate.size)})
    _add(whole, said, "kind", said.facts["kind"], ~of_well & overrules)
    return whole.facts["kind"], seeded


def _add(
    wells: Wells,
    said: Statements,
    name: str,
    cells: Cells,
    rows: BoolArray,
    applies: BoolArray | bool = True,
) -> None:
    """`rows` are all about wells, or all about whole plates."""
    rows = rows & cells.where(bool)
    for scope in (rows & (said.plates == EACH), rows & (said.plates != EACH)):
        if not (own := np.flatnonzero(scope)).size:
            continue
        at = (np.maximum(said.plates[own], 0), np.searchsorted(wells.places, said.places[own]))
        is_each = (said.plates[own[0]] == EACH, said.places[own[0]] == EACH)
        shape = np.where(is_each, 1, wells.shape)
        first, other = np.full(shape, -1), np.full(shape, -1)
        first[at] = own
        keys = cells.map(str.casefold).codes
        differs = keys[own] != keys[first[at]]
        other[at[0][differs], at[1][differs]] = own[differs]
        new, rival = (_spread(cells, each, wells.shape) for each in (first, other))
        is_said, old = new.where(bool) & applies, wells.facts[name]
        for earlier in (rival, old):
            _refuse_contradiction(wells, said, name, is_said, (earlier, new))
        wells.set(name, is_said & ~old.where(bool), new)


def _spread(cells: Cells, statements: IntArray, shape: tuple[int, int]) -> Cells:
    """Each well's text, from the numbers of statements, which are -1 for none."""
    names = Cells.of([*cells.names, ""])
    codes = names.codes[np.where(statements < 0, -1, cells.codes[statements])]
    return Cells(np.broadcast_to(codes, shape).ravel(), names.names).take(slice(None))


def _refuse_contradiction(
    wells: Wells, said: Statements, name: str, which: BoolArray, sides: tuple[Cells, Cells]
) -> None:
    if not any(sides[0].names):
        return
    differs = sides[0].join(sides[1], lambda a, b: "x" * bool(a and a.casefold() != b.casefold()))
    if not (clash := which & differs.where(bool)).any():
        return
    at = int(clash.argmax())
    both = [side.names[side.codes[at]] for side in sides]
    plate, place = divmod(at, len(wells.places))
    rows = np.isin(said.plates, [EACH, plate]) & np.isin(said.places, [EACH, wells.places[place]])
    files = joined(said.files.take(rows & said.facts[name].among(*both)).names)
    what = {"kind": "kind of well", "partner": "second drug"}.get(name, words(name))
    pairs = ' A second drug goes in the column "Drug 2".' if name == "drug" else ""
    raise InputError(
        f"{files}: the {what} is given twice and differs, as {quoted(both[0])} and "
        f"{quoted(both[1])}, in {wells.in_words(clash)}. Give each well one. A row without a plate "
        f"holds for every plate, and one without a well for its whole plate.{pairs}"
    )


def settle_kinds(wells: Wells, account: Account) -> None:
    """Gives a kind to each well that the maps describe."""
    facts = wells.facts
    has_partner = ~facts["partner_dose"].among("", "0")
    has_no_first = facts["drug"].where(
        lambda name: kind_named(name) == "control" or is_filler(name)
    )
    has_no_first |= facts["drug"].among("") & facts["dose"].among("", "0")
    alone = has_partner & has_no_first & wells.of_kind("", "treated", "control")
    for first, second in zip(_TREATMENT[:3], _TREATMENT[3:], strict=True):
        wells.set(first, alone, facts[second])
        wells.set(second, alone, "")
    wells.set("kind", alone, "treated")
    is_filled = wells.of_kind("") & facts["drug"].where(is_filler)
    wells.set("kind", wells.of_kind("") & ~is_filled & facts["dose"].where(bool), "treated")
    lacks_partner = facts["partner_dose"].among("0") | (
        facts["partner"].among("") & facts["partner_dose"].among("")
    )
    wells.set(
        "kind", wells.of_kind("treated") & facts["dose"].among("0") & lacks_partner, "control"
    )
    _mark_poisons(wells, account)
    has_no_cells = facts["cell_line"].among(NO_CELLS)
    wells.set("kind", has_no_cells & ~is_filled & ~wells.of_kind("unused"), "blank")
    wells.set("kind", has_no_cells & is_filled, "unused")
    wells.set("cell_line", has_no_cells, "")
    _settle_fillers(wells, is_filled & ~has_no_cells, account)


def _mark_poisons(wells: Wells, account: Account) -> None:
    """Staurosporine at one dose, beside drugs that have several, is the positive control."""
    drugs, doses = wells.facts["drug"], wells.facts["dose"]
    treated = wells.of_kind("treated") & wells.facts["partner"].among("")
    poisons = treated & drugs.where(labels.POISON.search)
    if not poisons.any():
        return
    counts = pd.Series(doses.codes[treated]).groupby(drugs.codes[treated]).nunique()
    lone = poisons & np.isin(drugs.codes, counts.index[counts == 1]) & (counts.max() > 1)
    if (lone := lone | (poisons & doses.among(""))).any():
        wells.set("kind", lone, "positive")
        account.notes.append(f"Taken as the positive control: {listed(drugs.take(lone).names)}.")


def _settle_fillers(wells: Wells, is_filled: BoolArray, account: Account) -> None:
    """PBS or water at the edge, and empty wells, are controls only where there are no others."""
    if not is_filled.any():
        return
    edge = wells.margin() < np.array([_EDGE[size] for size in wells.sizes])[wells.plate]
    is_empty = wells.facts["drug"].where(re.compile("empty", re.I).search)
    wells.set("kind", is_filled & ~is_empty & ~edge, "control")
    lines = wells.facts["cell_line"]
    cultures = groups_of(wells.plate, lines)
    is_treated, has_vehicle = (
        np.isin(cultures, cultures[wells.of_kind(kind)]) for kind in ("treated", "control")
    )
    has_dead = wells.on_plates(wells.any_on_plate(wells.of_kind("blank", "positive")))
    for kind, which, what in (
        ("control", is_filled & ~is_empty & edge & is_treated & ~has_vehicle, "vehicle"),
        ("blank", is_filled & is_empty & ~has_dead, "blanks"),
    ):
        if which.any():
            wells.set("kind", which, kind)
            names = listed(wells.facts["drug"].take(which).names)
            account.notes.append(
                f"For lack of any other, the wells marked {names} are the {what}: "
                f"{wells.in_words(which)}."
            )
    if (unused := is_filled & wells.of_kind("")).any():
        wells.set("kind", unused, "unused")
        names = listed(wells.facts["drug"].take(unused).names)
        account.notes.append(f"Marked {names}, and no controls: {wells.in_words(unused)}.")


def mark_whole_plates(
    wells: Wells, day_zero: BoolArray, unused: BoolArray, seeded: BoolArray
) -> None:
    """On a day-zero plate every well with cells counts them, whatever it was to be given."""
    with_cells = wells.of_kind("treated", "control", "positive") | (seeded & wells.of_kind(""))
    wells.set("kind", day_zero & with_cells, "day-zero")
    wells.set("kind", unused, "unused")
    is_plain = ~wells.of_kind("treated")
    for name in _TREATMENT[1:]:
        wells.set(name, is_plain, "")
    wells.set("drug", wells.of_kind("day-zero"), "")
