"""What plates are called: which of them a map means, and what their names say."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from theramark.errors import AmbiguousFileError, Answer, InputError
from theramark.readers.text import labels, likeness
from theramark.readers.text.vocabulary import name_key
from theramark.wording import listed, quoted

# As the option `line_column`, it says that the plates are named after their cell lines.
PLATE = "Plate"
_EXTENSION = re.compile(r"(\.(txt|csv|tsv|xlsx?|xlsm|asc|dat|gz|zip))+$", re.I)
_DAY_ZERO = re.compile(r"(?<![^\W_])((day|time)[ _-]?(0+|zero)|[td]0|tz|0 ?h)(?![^\W_])", re.I)
_TIME = re.compile(
    r"(?<![^\W_])(\d{1,3} ?(h|hrs?|hours?|days?)|day[ _-]?\d{1,2})(?![^\W_])", re.IGNORECASE
)
# A date, a time of day, a barcode or a sheet's number.
_SERIAL = re.compile(
    r"(?<![^\W_])(\d{1,4}([-./])\d\d?\2\d{1,4}|\d\d?:\d\d(:\d\d)?( ?[ap]m)?|\d{5,}"
    r"|(sheet ?|p(?!53))\d+(?![-.]))(?![^\W_])",
    re.IGNORECASE,
)
_BARCODE = re.compile(r"[a-z]{0,4}-?(0\d{3}|\d{5,})[a-z]?", re.I)
_HYPHEN_BEFORE_REPLICATE = re.compile(r"-(?=(rep|replicate|plate|exp|run)[ _-]?\d)", re.I)


class LinesQuestionError(AmbiguousFileError):
    """Whether the plates are named after their cell lines, which would then be `lines`."""

    lines: Sequence[str]


class Said(NamedTuple):
    """What a plate's names say. `words` lacks its times, replicates and serial numbers."""

    words: tuple[str, ...]
    lines: tuple[str, ...]
    time: str
    is_day_zero: bool


def plate_key(name: str) -> tuple[str, ...]:
    """The same for "Plate 01", "plate_1.txt", "P1" and "1"."""
    parts = re.findall(r"[^\W\d_]+|\d+", _EXTENSION.sub("", name.strip()).casefold())
    parts = [part.lstrip("0") or "0" if part.isdecimal() else part for part in parts]
    is_numbered = len(parts) == 2 and parts[0] == "p" and parts[1].isdecimal()
    return tuple(parts[1:] if is_numbered or (parts[1:] and parts[0] == "plate") else parts)


class PlateIndex:
    """`texts` has each plate's other names, and `files` the file that it is in."""

    def __init__(
        self, names: Sequence[str], texts: Sequence[Sequence[str]], files: Sequence[str]
    ) -> None:
        self.names = names
        self._files = [plate_key(file.rpartition("/")[2]) for file in files]
        self._exact = {name: at for at, name in enumerate(names)}
        self._by_name: dict[tuple[str, ...], list[int]] = defaultdict(list)
        self._by_text: dict[tuple[str, ...], list[int]] = defaultdict(list)
        for at, name in enumerate(names):
            self._by_name[plate_key(name)].append(at)
            for key in {self._files[at], *map(plate_key, [*texts[at], files[at]])}:
                self._by_text[key].append(at)

    def has(self, name: str) -> bool:
        return bool(key := plate_key(name)) and (key in self._by_name or key in self._by_text)

    def find(self, name: str, place: str) -> list[int]:
        """The plates that a map's name stands for. A file's name stands for all that it holds."""
        if name in self._exact:
            return [self._exact[name]]
        if not (key := plate_key(name)):
            return []
        found = self._by_name.get(key) or self._by_text.get(key, [])
        is_file = all(self._files[at] == key for at in found)
        if len(found) > 1 and (key in self._by_name or not is_file):
            raise InputError(
                f"{place}: the plate {quoted(name)} could be "
                f"{listed(self.names[at] for at in found)}. Name each in full."
            )
        return found


def said_by(texts: Sequence[str]) -> Said:
    words: list[str] = []
    lines: list[str] = []
    whole = " | ".join(texts)
    for text in dict.fromkeys(filter(None, texts)):
        if len(texts) > 1 and _BARCODE.fullmatch(text) and not likeness.is_line_name(text):
            continue
        text = _HYPHEN_BEFORE_REPLICATE.sub(" ", _EXTENSION.sub("", text))
        for pattern in (_DAY_ZERO, _TIME, _SERIAL):
            text = pattern.sub(" ", text)
        while (shorter := labels.split_replicate(text))[1]:
            text = shorter[0]
        parts = [part for each in re.split(r"[\s_,;:()/]+", text) if (part := each.strip("-."))]
        while parts:
            line, length = _line_at_start(parts)
            words.append(line or parts[0])
            lines += [line] if line else []
            # After a well-known line, a number or a letter counts its replicates.
            is_counted = line and re.fullmatch(r"\d\d?|[A-F]", "".join(parts[length : length + 1]))
            parts = parts[length + bool(is_counted) :]
    time = match[0] if (match := _TIME.search(whole)) else ""
    return Said(_distinct(words), _distinct(lines), time, bool(_DAY_ZERO.search(whole)))


def _line_at_start(parts: Sequence[str]) -> tuple[str, int]:
    """A well-known line, which may take several words, as MDA_MB_231 does."""
    for length in range(min(3, len(parts)), 0, -1):
        for joint in "- ":
            if likeness.is_line_name(name := joint.join(parts[:length])):
                return name, length
    return "", 1


def _distinct(words: Sequence[str]) -> tuple[str, ...]:
    return tuple({name_key(word): word for word in words}.values())


def lines_of(said: Mapping[str, Said], place: str, *, is_told: bool) -> list[str]:
    """Each plate's line, where that is clear or the user `is_told` to have said so."""
    own = list(said.values())
    kinds = {
        (tuple(map(name_key, each.lines)), frozenset(map(name_key, each.words))) for each in own
    }
    # A549_WT and A549_KO name one well-known line, and are two.
    if all(len(each.lines) == 1 for each in own) and len(kinds) == len(dict(kinds)):
        return [each.lines[0] for each in own]
    shared = frozenset.intersection(*(words for _, words in kinds)) if kinds - {min(kinds)} else ()
    kept = [[w for w in each.words if w in each.lines or name_key(w) not in shared] for each in own]
    names = [" ".join(words) for words in kept]
    are_words = all(len(words) == 1 for words in kept) and not likeness.share(likeness.DRUG, names)
    if all(names) and (is_told or (are_words and likeness.line_share(names) >= 0.5)):
        return names
    text = (
        f"{place}: no cell line is given for {listed(said, 4)}. Add it to the map, or add a second "
        'map with the columns "Plate" and "Cell line".'
    )
    if not all(names):
        raise InputError(text)
    lines = list(dict.fromkeys(names))
    label = f"The plates are named after their lines: {listed(lines, 3)}"
    error = LinesQuestionError(
        text, answers=[Answer(label=label, option="line_column", value=PLATE)]
    )
    error.lines = lines
    raise error
