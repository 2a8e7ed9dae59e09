"""What the texts around a grid of doses say: its drugs, their units, its line and its replicate."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from theramark.readers.tables.dose_grids import DoseGrid
from theramark.readers.text import labels, likeness
from theramark.readers.text.labels import KEYED, Label
from theramark.readers.text.pairs import part_of_pair
from theramark.readers.text.vocabulary import LINES, Meaning, means, name_key

_AXES = (
    re.compile(r"\(?\b(rows?|down|vertical)\b\)?|↓", re.I),
    re.compile(r"\(?\b(col(umn)?s?|across|horizontal)\b\)?|→", re.I),
)
_IN_CORNER = re.compile(r"\s*(?:\\|\||(?<![µμunmp]g)(?<!mol)/)\s*|(?<=[↓→])\s+(?=\S)")
# One word, or two as in "Mitomycin C" and "MEK inhibitor"; then any unit or axis in brackets.
_SECOND_WORD = r"(?: (?:(?-i:[A-Z])|\d\w*(?! ?(?:h|hrs?|hours|d|days)\b)|inhibitor|acid)\b)?"
_NAME = rf"((?:\(\+\)-)?[^\s,;:+×&]+{_SECOND_WORD}(?:\s*[(\[][^()\[\]]*[)\]])*)"
_JOINT = r"(?:\s*[+×&]\s*|\s+(?:x|vs\.?|versus|and|plus|with)\s+)"
_PAIR = re.compile(f"{_NAME}{_JOINT}{_NAME}", re.I)
_BETWEEN_DRUGS = re.compile(rf"\0(?:{_JOINT}\0)?", re.I)
_TIME = re.compile(rf"(?<![^\s_(,])(?:{likeness.TIME.pattern})(?![^\s_),])", re.I)
_FILLER = re.compile(
    r"\b(in|of|on|for|at|cells|line|combination|combo|matrix|data)\b|[%()\[\]]", re.I
)
_READOUTS = (Meaning.VIABILITY, Meaning.SIGNAL, Meaning.VALUE)


class Axis(NamedTuple):
    drug: str = ""
    unit: str = ""

    def completed(self, other: "Axis") -> "Axis":
        return Axis(self.drug or other.drug, self.unit or other.unit)


@dataclass
class Said:
    """`axes` are down and across. `pair` has two drugs without a word on which goes where."""

    axes: list[Axis] = field(default_factory=lambda: [Axis(), Axis()])
    pair: tuple[Axis, Axis] | None = None
    # A title that is one drug's name.
    lone: Axis | None = None
    unit: str = ""
    line: str = ""
    replicate: str = ""
    time: str = ""
    # What the title with the line says besides, and what the nearest other title says.
    variant: str = ""
    rest: str = ""
    # Its drugs are given as SynergyFinder and Combenefit want them.
    has_keys: bool = False

    def completed(self, other: "Said", *, keeps_line: bool = True) -> "Said":
        """With what holds for an earlier grid or for the sheet, where nothing else is said."""
        names = ["unit", "replicate", "time", "rest"]
        # A title in the place of "A549" is another line, but one under it or after it is not.
        if not self.rest or other.rest or other.variant or self.line or keeps_line:
            names += ["line"] if self.line or self.rest else ["line", "variant"]
        said = replace(self, **{n: getattr(self, n) or getattr(other, n) for n in names})
        if self.pair is None and self.lone is not None:
            # It takes the place of the drug that went across.
            said.axes = [self.axes[0].completed(other.axes[0]), self.axes[1]]
        elif self.pair is None:
            said.axes = list(map(Axis.completed, self.axes, other.axes))
            said.pair, said.lone = other.pair, other.lone
        return said


def said_of(grid: DoseGrid) -> Said:
    said = Said()
    for side, doses in enumerate((grid.down, grid.across)):
        said.axes[side] = Axis(_named_in(doses))
    for cells in grid.titles:
        _read_row(said, cells)
    parts = _IN_CORNER.split(grid.corner, maxsplit=1)
    if len(parts) == 2:
        turned = bool(_AXES[1].search(parts[0]) or _AXES[0].search(parts[1]))
        for side, part in enumerate(parts[::-1] if turned else parts):
            _read_margin(said, part, side)
    for side, texts in ((0, grid.beside), (1, grid.over)):
        for text in texts:
            _read_margin(said, text, side)
    if len(parts) == 1:
        _read_margin(said, grid.corner, int(bool(_AXES[1].search(grid.corner))))
    return said


def said_in(title: str) -> Said:
    said = Said()
    _read_title(said, title)
    return said


def _named_in(doses: list[Label]) -> str:
    names = {label.name for label in doses} - {""}
    return names.pop() if len(names) == 1 else ""


def _axis(text: str) -> Axis:
    for words in (*_AXES, labels.LOG):
        text = words.sub(" ", text)
    return Axis(labels.name_in(" ".join(text.split())), labels.unit_in(text))


def _read_margin(said: Said, text: str, side: int) -> None:
    """Its drug's name, unless it is plainly a title."""
    axis, own = _axis(text), said_in(text)
    is_line = own.line and not (axis.unit and axis.drug == own.line)
    is_title = own.pair or is_line or own.replicate or own.time or means(text, *_READOUTS)
    if is_title or (axis.drug and said.axes[side].drug):
        _read_title(said, text)
    else:
        said.axes[side] = said.axes[side].completed(axis)


def _read_row(said: Said, cells: list[str]) -> None:
    keyed = [match for cell in cells if (match := KEYED.fullmatch(cell))]
    if len(cells) > 1 and not keyed and _read_key(said, cells[0], " ".join(cells[1:])):
        return
    for cell in cells:
        match = KEYED.fullmatch(cell)
        if not (match and _read_key(said, match[1], match[2])):
            _read_title(said, cell)


def _read_key(said: Said, key: str, value: str) -> bool:
    """Whether the key is known."""
    what, number = part_of_pair(key) or ("", 0)
    by_axis = [at + 1 for at, words in enumerate(_AXES) if words.fullmatch(key.strip(": "))]
    # Combenefit writes its units for LaTeX.
    unit = labels.unit_in(re.sub(r"\\+mu ?", "µ", value))
    if what == "unit" and number < 3:
        said.axes[number - 1] = said.axes[number - 1]._replace(unit=unit)
    elif (side := number if what and number < 3 else max(by_axis, default=0)) > 0:
        own = Axis(_axis(value).drug if unit else value, unit or labels.unit_in(key))
        said.axes[side - 1], said.has_keys = own.completed(said.axes[side - 1]), True
    elif means(key, Meaning.UNIT) or name_key(key) == "concunit":
        # Where it comes twice, the first is that of the first drug.
        said.axes[0] = said.axes[0].completed(Axis(unit=said.unit))
        said.unit = unit
    elif means(key, *LINES):
        said.line = value
    elif means(key, Meaning.REPLICATE):
        said.replicate = value
    elif name_key(key) == "title":
        _read_title(said, value)
        said.line = said.line or (said.rest if " " not in value else "")
    else:
        return False
    return True


def _read_title(said: Said, text: str) -> None:
    text, replicate = labels.split_replicate(text, in_words=not labels.is_replicate(text))
    said.replicate = replicate or said.replicate
    if time := _TIME.search(text):
        said.time, text = time[0], text.replace(time[0], " ")
    words = [word.strip(",.:;()") for word in re.split(r"[\s_]+", text)]
    if lines := list(filter(likeness.is_line_name, words)):
        said.line, text = lines[0], text.replace(lines[0], " ").strip(" _-+")
    if pair := _PAIR.search(text):
        _read_pair(said, pair[1], pair[2])
    elif _is_one_drug(text):
        said.lone = _axis(text)
    if unit := labels.unit_near([text]):
        said.unit = unit
    if labels.units_in(text) - {"M"}:
        text = labels.without_units(text)
    for pattern in (*_AXES, _FILLER):
        text = pattern.sub(" ", text)
    words = [word for word in text.split() if not means(word, *_READOUTS, Meaning.AVERAGE)]
    rest = " ".join(words).strip(" _-,.:;")
    if lines:
        said.variant = rest
    else:
        said.rest = rest or said.rest


def telling_words(said: Said, drugs: Collection[str]) -> str:
    """What its titles say besides the grid's line and `drugs`."""
    text = f"{said.rest} {said.variant}"
    for name in sorted(drugs, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", "\0", text, flags=re.I)
    return " ".join(_BETWEEN_DRUGS.sub(" ", text).split()).strip(" _-,.:;")


def _is_one_drug(text: str) -> bool:
    name = _axis(text).drug
    return len(name.split()) == 1 and bool(labels.unit_near([text]) or likeness.are_drugs([name]))


def _read_pair(said: Said, first: str, second: str) -> None:
    said.pair = (_axis(first), _axis(second))
    for order in (1, -1):
        down, across = (first, second)[::order]
        if _AXES[0].search(down) or _AXES[1].search(across):
            said.axes = list(map(Axis.completed, said.axes, said.pair[::order]))
