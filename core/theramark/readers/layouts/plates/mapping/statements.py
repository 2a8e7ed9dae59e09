"""The statements of all of a response's maps, each about one of its plates or about every one."""

import re
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.plates.mapping.names import PlateIndex, plate_key
from theramark.readers.layouts.plates.maps.columns import FACTS, names_plates
from theramark.readers.layouts.plates.maps.words import places_of
from theramark.readers.tables.account import Account
from theramark.readers.text.vocabulary import name_key
from theramark.wording import listed, quoted

EACH = -1
_OF_MAP = re.compile(r"[ _.-]*(plate[ _-]?)?(map|layout)[ _.-]*", re.I)
_LAYOUT = re.compile(rf"{_OF_MAP.pattern}(name|id|file)?", re.I)


class PlateMap(NamedTuple):
    """`said` is the table of its `Reading`."""

    filename: str
    said: pd.DataFrame


class Statements(NamedTuple):
    """Each is about a plate's number and a well's place, or `EACH`. `files` names its map."""

    plates: IntArray
    places: IntArray
    files: Cells
    facts: dict[str, Cells]

    def single_out(self, fact: str, count: int) -> BoolArray:
        """Which of `count` plates are named by a statement of that fact."""
        return np.isin(np.arange(count), self.plates[self.facts[fact].where(bool)])


def statements_of(maps: Sequence[PlateMap], index: PlateIndex, account: Account) -> Statements:
    spellings: dict[str, str] = {}
    frames, numbers = [], []
    for filename, said in _named_after_plates(_by_layout(maps), index, account):
        said = _with_plate_column(said, index)
        names = Cells.of(said["plate"])
        found = {name: index.find(name, filename) if name else [EACH] for name in names.names}
        meant = pd.Series(_checked(filename, found, index, account), dtype=object)
        # A file's name may stand for several plates, and a row is then repeated for each.
        pairs = pd.DataFrame({"name": names.codes}).join(
            meant.explode().dropna().astype(int).rename("plate"), on="name", how="inner"
        )
        said = said.drop(columns="plate").iloc[pairs.index]
        said = said.rename(columns=lambda name: spellings.setdefault(name_key(name) or name, name))
        frames.append(said.loc[:, ~said.columns.duplicated()])
        numbers.append(pairs["plate"].to_numpy(int))
    every = pd.concat(frames, ignore_index=True)
    facts = {name: Cells.of(every[name].fillna("")) for name in every.columns}
    files = Cells.of([each.filename for each in maps])
    files = files.take(np.repeat(np.arange(len(maps)), list(map(len, frames))))
    return Statements(np.concatenate(numbers), places_of(facts.pop("well"), EACH), files, facts)


def _by_layout(maps: Sequence[PlateMap]) -> list[PlateMap]:
    """A list may give each plate a layout: a map's name, or its cell in a like-named column."""
    columns = [next(filter(_LAYOUT.fullmatch, said.columns), None) for _, said in maps]
    lists = [
        said.loc[said["well"].eq("") & said["plate"].ne(""), ["plate", column]]
        for (_, said), column in zip(maps, columns, strict=True)
        if column
    ]
    users = [(plate, plate_key(name)) for each in lists for plate, name in each.to_numpy()]
    if not users:
        return list(maps)
    plates: dict[tuple[str, ...], list[str]] = {}
    for plate, layout in users:
        plates.setdefault(layout, []).append(plate)
    found = []
    for (filename, said), column in zip(maps, columns, strict=True):
        names = said[column] if column else said["plate"].replace("", filename)
        # A layout that no plate has is reported as a plate that the files lack.
        unlisted = {name: [name] for name in names.unique()} if column else {}
        meant = names.map({n: plates.get(plate_key(n), unlisted.get(n)) for n in names.unique()})
        meant = meant.where(meant.notna() & said["well"].ne(""), said["plate"])
        said = said.assign(plate=meant).explode("plate").drop(columns=column or [])
        found.append(PlateMap(filename, said))
    return found


def _named_after_plates(
    maps: Sequence[PlateMap], index: PlateIndex, account: Account
) -> list[PlateMap]:
    """Where several maps give the same facts and name no plate, P1_map.csv is that of P1."""
    facts = [[name for name in said.columns if said[name].ne("").any()] for _, said in maps]
    found = []
    for own, (filename, said) in zip(facts, maps, strict=True):
        plate = _OF_MAP.sub("", PurePath(filename).stem)
        if "plate" not in own and facts.count(own) > 1 and index.has(plate):
            account.notes.append("Each map is for the plate that it is named after.")
            said = said.assign(plate=plate)
        found.append(PlateMap(filename, said))
    return found


def _with_plate_column(said: pd.DataFrame, index: PlateIndex) -> pd.DataFrame:
    """Of a barcode and a name, the one that the files use."""
    others = [name for name in said.columns if name not in ("plate", *FACTS) and names_plates(name)]
    if not others:
        return said
    known = {name: sum(map(index.has, said[name].unique())) for name in ("plate", *others)}
    return said.assign(plate=said[max(known, key=known.__getitem__)]).drop(columns=others)


def _checked(
    filename: str, found: Mapping[str, list[int]], index: PlateIndex, account: Account
) -> list[list[int]]:
    """The plates that each of a map's names stands for."""
    if not (absent := [name for name, plates in found.items() if not plates]):
        return list(found.values())
    text = f"{filename} names plates that are not among the files: {listed(absent)}."
    if len(absent) < len(found.keys() - {""}):
        account.warnings.append(text)
        return list(found.values())
    pair = absent[0], index.names[0]
    # Two numbers that differ are those of two plates.
    if len(absent) > 1 or len(index.names) > 1 or all(re.search(r"\d", name) for name in pair):
        raise InputError(
            f"{text} The files have {listed(index.names)}. Name them so in the map, or leave its "
            "plate empty where a row holds for every plate."
        )
    account.warnings.append("The map's plate {} is taken to be {}.".format(*map(quoted, pair)))
    return [plates or [0] for plates in found.values()]
