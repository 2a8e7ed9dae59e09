"""Which scans are of one plate, what each plate is called, and which of its readings is used."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from theramark.errors import AmbiguousFileError, InputError
from theramark.readers.layouts.plates.readings.scans import Scan
from theramark.readers.layouts.plates.readings.titles import (
    is_calculated,
    plate_and_readout,
    sheet_title,
)
from theramark.readers.source import Source
from theramark.readers.tables.account import Account, answers_to
from theramark.readers.text import likeness
from theramark.wording import listed, quoted

SEPARATE = "(different plates)"
_MOST_IN_NAME = 60


@dataclass(frozen=True, eq=False)
class _Plate:
    scans: list[Scan]

    def readouts(self) -> dict[str, Scan]:
        """Each by a name that is the same on other plates."""
        said = [(*_says(scan), scan.label.readout) for scan in self.scans]
        differs = [len(set(side)) > 1 for side in zip(*said, strict=True)]
        names = [" ".join(w for w, d in zip(own, differs, strict=True) if w and d) for own in said]
        counts, seen = Counter(names), Counter[str]()
        named = {}
        for name, scan in zip(names, self.scans, strict=True):
            seen[name] += 1
            named[name if name and counts[name] == 1 else f"{name} read {seen[name]}".strip()] = (
                scan
            )
        return named


def one_scan_a_plate(source: Source, scans: Sequence[Scan], account: Account) -> list[Scan]:
    """The reading that the option `readout` names, or else the only one that is raw."""
    wanted = source.options.readout
    plates = _without_calculated(_plates(scans), account)
    readouts = [plate.readouts() for plate in plates]
    choices = list(dict.fromkeys(name for own in readouts if len(own) > 1 for name in own))
    if not choices:
        return [plate.scans[0] for plate in plates]
    if wanted is None and _start_at_zero(choices):
        wanted = SEPARATE
    account.choices["readout"] = choices
    chosen, used, unused = [], set(), dict[str, None]()
    for own in readouts:
        names = _raw(own)
        if wanted in own:
            names = [wanted]
        elif wanted != SEPARATE and (len(names) > 1 or (wanted and len(own) > 1)):
            raise _which(own, wanted)
        elif wanted in choices and any(said in choices for said in _says(own[names[0]])):
            raise InputError(
                f"{own[names[0]].place} has no reading {quoted(str(wanted))}. Choose another "
                "readout, or remove this plate."
            )
        chosen += [own[name] for name in names]
        used |= set(names) if len(own) > 1 else set()
        unused |= dict.fromkeys(name for name in own if name not in names)
    if wanted or len(used) == 1:
        account.options["readout"] = wanted or next(iter(used))
    if wanted == SEPARATE:
        choices.append(SEPARATE)
    if unused:
        account.notes.append(
            f"Of each plate's readings, {listed(sorted(used))} is used, and not {listed(unused)}."
        )
    return chosen


def _start_at_zero(readouts: Sequence[str]) -> bool:
    """Readings such as "0h" and "72h" are day zero and the end, of one plate or of two."""
    are_times = all(map(likeness.TIME.fullmatch, readouts))
    return are_times and not all(re.search("[1-9]", name) for name in readouts)


def names_of(scans: Sequence[Scan]) -> list[str]:
    """Each plate's name, as short as tells it from the others.

    A barcode comes first. A file's only plate is otherwise called after the file.
    """
    in_file = Counter(scan.file.filename for scan in scans)
    in_sheet = Counter((scan.file.filename, scan.sheet) for scan in scans)
    seen = Counter[tuple[str, str]]()
    ladders = []
    for scan in scans:
        file, label, sheet = scan.file, scan.label, sheet_title(scan.sheet)
        seen[here := (file.filename, scan.sheet)] += 1
        steps = [file.stem, str(PurePosixPath(file.filename).parent).strip(".")]
        if in_sheet[here] > 1:
            steps = [label.name or f"Plate {seen[here]}", scan.sheet, *steps]
        elif in_file[file.filename] > 1:
            steps = [sheet or label.name or scan.sheet, *steps]
        ladders.append([label.barcode, *steps] if label.barcode else steps)
    names = [_plain(ladder[0]) for ladder in ladders]
    for step in range(1, 5):
        names = _told_apart(names, ["".join(own[step : step + 1]) for own in ladders], "{1} {0}")
    for words in ([s.label.says for s in scans], [s.label.readout for s in scans]):
        names = _told_apart(names, words, "{0} {1}")
    distinct: dict[str, None] = {}
    repeats, plain = Counter[str](), set(names)
    for name in names:
        new = name
        while new in distinct or (new != name and new in plain):
            repeats[name] += 1
            new = f"{name} ({repeats[name] + 1})"
        distinct[new] = None
    return list(distinct)


def texts_of(scan: Scan) -> list[str]:
    """What a plate goes by, the most particular first."""
    folders = reversed(PurePosixPath(scan.file.filename).parts[:-1])
    label = scan.label
    texts = [label.barcode, label.name, *label.texts, scan.sheet, scan.file.stem, *folders]
    return list(dict.fromkeys(filter(None, texts)))


def _plain(name: str) -> str:
    """Commas and colons separate the parts of the option `left_out`."""
    return " ".join(re.sub("[,:]", " ", name).split())[:_MOST_IN_NAME].strip() or "Plate"


def _told_apart(names: Sequence[str], words: Sequence[str], form: str) -> list[str]:
    kinds = defaultdict(set)
    for name, word in zip(names, words, strict=True):
        kinds[name].add(word)
    return [
        form.format(name, _plain(word)) if word and len(kinds[name]) > 1 else name
        for name, word in zip(names, words, strict=True)
    ]


def _says(scan: Scan) -> tuple[str, str, str]:
    outer = (plate_and_readout(text)[1] for text in (scan.file.stem, scan.sheet))
    return next(outer), next(outer), scan.label.says


def _plates(scans: Sequence[Scan]) -> list[_Plate]:
    """Sections are of one plate if they share a barcode, or if only words for readings differ."""
    sections = defaultdict(list)
    for scan in scans:
        sections[scan.file.filename, scan.sheet, scan.label.section].append(scan)
    plates: list[_Plate] = []
    alike: defaultdict[tuple[str, ...], list[_Plate]] = defaultdict(list)
    # How many plates of a name already have such a part.
    having = Counter[tuple[tuple[str, ...], tuple[str, ...]]]()
    for own in sections.values():
        file, label = own[0].file, own[0].label
        outer = (plate_and_readout(text)[0] for text in (file.stem, sheet_title(own[0].sheet)))
        folder = str(PurePosixPath(file.filename).parent)
        key = (label.barcode,) if label.barcode else (folder, *outer, label.name)
        part = (*_says(own[0]), _readout(own))
        turn = 0 if label.barcode else having[key, part]
        having[key, part] += 1
        if turn == len(alike[key]):
            alike[key].append(_Plate([]))
            plates.append(alike[key][-1])
        alike[key][turn].scans.extend(own)
    return plates


def _readout(section: Sequence[Scan]) -> str:
    """Beside a grid, "450" and "600" tell two readings of one plate."""
    return section[0].label.readout if len(section) == 1 and not section[0].format else ""


def _without_calculated(plates: list[_Plate], account: Account) -> list[_Plate]:
    """In a file that has raw plates, grids such as "Mean of the plates" are no further ones."""
    raw = {s.file.filename for plate in plates for s in plate.scans if not _is_calculated(s)}
    kept, names = [], []
    for plate in plates:
        first = plate.scans[0]
        if (
            first.format
            or first.file.filename not in raw
            or not all(map(_is_calculated, plate.scans))
        ):
            kept.append(plate)
        else:
            names.append(" ".join(filter(None, [first.sheet, first.label.name, first.label.says])))
    if names:
        account.warnings.append(
            f"By their titles, these grids are worked out from others, and are not read: "
            f"{listed(names)}. If one is a plate of its own, give it another title."
        )
    return kept


def _is_calculated(scan: Scan) -> bool:
    return scan.label.is_calculated or is_calculated(scan.sheet)


def _raw(readouts: dict[str, Scan]) -> list[str]:
    """A word that all of a plate's readings share, as in "viability.xlsx", says nothing."""
    raw = [n for n, scan in readouts.items() if not (scan.label.is_calculated or is_calculated(n))]
    return raw or list(readouts)


def _which(readouts: dict[str, Scan], wanted: str | None) -> InputError:
    first, *others = readouts.values()
    name = first.label.barcode or first.label.name
    plate = f"the plate {quoted(name)}" if name else "a plate"
    lacks = f", and none is {quoted(wanted)}" if wanted else ""
    answers = {name: name for name in readouts}
    is_one = all(s.label.section == first.label.section and s.place == first.place for s in others)
    if not is_one or all(name.startswith("read ") or " read " in name for name in readouts):
        answers[SEPARATE] = "They are different plates"
    return AmbiguousFileError(
        f"{first.place}: {plate} has several readings, {listed(readouts)}{lacks}. "
        "Which one measures the living cells?",
        {"readout": list(answers)},
        answers_to("readout", answers),
    )
