"""Carries a file's corrections over to the file that replaces it, unless that contradicts them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from theramark.errors import AmbiguousFileError, InputError
from theramark.panel import Direction
from theramark.readers.source import Reading, ReadOptions, Source
from theramark.wording import listed, quoted
from theramark_backend.storage.files import FileStore
from theramark_backend.uploads.draft_states import default_name
from theramark_backend.uploads.manifest import InputFile, Replacement

Outcome = Reading | InputError
Options = dict[str, object]
# For each setting, in words, what the new file has against it.
Objections = dict[str, str | None]
# These name a part of the file.
_LOCATING_OPTIONS = [
    name for name in ReadOptions.model_fields if name == "sheet" or "_column" in name
]
# These state a fact that a reader detects. The other options are a matter of choice.
_DETECTED_OPTIONS = (
    "layout",
    "decimal_mark",
    "scale",
    "dose_unit",
    "dose_scale",
    "viability_scale",
    "measure",
)
# A drug's two sets of responses agree or disagree beyond this rank correlation.
_CLEAR_CORRELATION = 0.5
_FEWEST_LINES = 5


def carry_over(
    file: InputFile,
    replacement: Replacement,
    files: FileStore,
    read: Callable[[Source], Reading],
    plate_maps: tuple[Source, ...] = (),
) -> None:
    """Drop the corrections that `file` contradicts, and list them all in `replacement`.

    Nothing is decided for a file that cannot be read, as it may be replaced in its turn.
    """
    earlier = replacement.earlier
    assert earlier is not None

    def attempt(of: InputFile, options: Options) -> Outcome:
        try:
            chosen = ReadOptions.model_validate(options)
            return read(replace(of.source(files), options=chosen, plate_maps=plate_maps))
        except InputError as error:
            return error

    options, objections = _try_options(file, earlier, attempt)
    if isinstance(reading := attempt(file, options), InputError):
        return
    file.options = ReadOptions.model_validate(options)
    objections |= _try_matches(file, reading)
    if (direction := replacement.higher_is) and reading.understanding.options.layout != "doses":
        corrected = attempt(earlier, _given(earlier))
        objection = _objection_to_direction(direction, corrected, reading)
        objections[f"higher is more {direction}"] = objection
        replacement.higher_is = None if objection else direction
    replacement.earlier = None
    replacement.kept = [what for what, why in objections.items() if why is None]
    replacement.dropped = [
        f"Not kept: {what}. The new file {why}." for what, why in objections.items() if why
    ]


def _try_options(
    file: InputFile, earlier: InputFile, attempt: Callable[[InputFile, Options], Outcome]
) -> tuple[Options, Objections]:
    """In the order of the fields, so that a sheet is chosen before its columns are looked at."""
    corrections = _given(earlier)
    options: Options = {}
    tried: Options = {}
    objections: Objections = {}
    for name, value in _given(file).items():
        objection = None
        # Any other was set for the new file itself.
        if corrections.get(name) == value:
            corrected, detected = attempt(earlier, corrections), attempt(earlier, tried)
            correction = _Correction(name, value, file.filename, corrected, detected)
            without, given = attempt(file, options), attempt(file, options | {name: value})
            objection = objections[_setting(name, value)] = correction.objection(without, given)
            tried[name] = value
        if objection is None:
            options[name] = value
    return options, objections


def _try_matches(file: InputFile, reading: Reading) -> Objections:
    if file.role == "response":
        # Its matches name the other files' lines.
        return {"the matches of cell lines": None} if file.matches else {}
    # Columns too, as the other files may yet turn this one round.
    names = {*reading.table.index, *reading.table.columns}
    lacking = {line: name for line, name in file.matches.items() if name and name not in names}
    file.matches = {line: name for line, name in file.matches.items() if line not in lacking}
    kept: Objections = {"the matches of cell lines": None} if file.matches else {}
    return kept | {f"the match of {line}": f"has no {quoted(n)}" for line, n in lacking.items()}


def _given(file: InputFile) -> Options:
    return file.options.model_dump(exclude_none=True)


@dataclass(frozen=True)
class _Correction:
    """One correction. `corrected` is the earlier file with all of them, `detected` without this."""

    name: str
    value: object
    filename: str
    corrected: Outcome
    detected: Outcome

    def objection(self, without: Outcome, given: Outcome) -> str | None:
        """What the new file says against it, as read `without` the correction and `given` it."""
        if self.name in _LOCATING_OPTIONS:
            return self._is_missing(without, given)
        if isinstance(without, InputError):
            return None
        if says := self._statement(without):
            return says
        if isinstance(given, InputError):
            # A layout's columns, and the answer to a question, may be among those tried after it.
            waits = self.name == "layout" or isinstance(given, AmbiguousFileError)
            return None if waits else "cannot be read that way"
        return "has no use for it" if _understood(given, self.name) is None else None

    def _is_missing(self, without: Outcome, given: Outcome) -> str | None:
        if isinstance(given, Reading):
            return None if _understood(given, self.name) is not None else "has no use for it"
        offered = _choices(given).get(self.name) or _choices(without).get(self.name)
        wanted = self.value if isinstance(self.value, tuple) else (self.value,)
        if offered is None and isinstance(without, Reading):
            return "has no use for it"
        if offered is None or all(part in offered for part in wanted):
            return None
        return f"has no such {'sheet' if self.name == 'sheet' else 'column'}"

    def _statement(self, new: Reading) -> str | None:
        """What the new file states against it, unless the earlier file stated the same."""
        found = _understood(new, self.name)
        if found in (None, "", self.value):
            return None
        if self.name == "orientation":
            return "lies the other way round" if _has_same_lines(self.corrected, new) else None
        if self.name == "transform":
            scale = _understood(new, "scale")
            changed = _understood(self.detected, "scale") not in (None, scale)
            return f"is on another scale, {scale}" if changed else None
        if found == _understood(self.detected, self.name):
            return None
        if self.name == "drug_name":
            labels = (default_name(self.filename), _understood(new, "sheet"))
            return None if found in labels else f"names {found}"
        return f"shows it to be {found}" if self.name in _DETECTED_OPTIONS else None


def _objection_to_direction(direction: Direction, old: Outcome, new: Reading) -> str | None:
    was = old.understanding.higher_is if isinstance(old, Reading) else None
    says = new.understanding.higher_is
    if says == direction:
        return None
    if says not in (None, was):
        return f"has a measure in which higher is more {says}"
    agreement = _agreement(old, new)
    if agreement < -_CLEAR_CORRELATION:
        return "ranks the same cell lines the other way round"
    other_measure = _understood(old, "value_column") != _understood(new, "value_column")
    if (was == direction or other_measure) and not agreement > _CLEAR_CORRELATION:
        return "may hold another measure"
    return None


def _agreement(old: Outcome, new: Reading) -> float:
    """The median rank correlation of the drugs that both responses have, or NaN."""
    if isinstance(old, InputError) or old.understanding.options.layout == "doses":
        return float("nan")
    before, after = old.table, new.table
    if before.shape[1] == after.shape[1] == 1:
        # A lone compound may be named after its file.
        after = after.set_axis(before.columns, axis=1)
    before, after = before.align(after, join="inner")
    before, after = before.where(after.notna()).rank(), after.where(before.notna()).rank()
    usable = (before.count() >= _FEWEST_LINES) & (before.nunique() > 1) & (after.nunique() > 1)
    return float(before.loc[:, usable].corrwith(after.loc[:, usable]).median())


def _has_same_lines(old: Outcome, new: Reading) -> bool:
    if isinstance(old, InputError):
        return False
    lines = _lines(old)
    return bool(lines.isin(_lines(new)).sum() > lines.isin(new.table.columns).sum())


def _lines(reading: Reading) -> "pd.Index[str]":
    is_doses = reading.understanding.options.layout == "doses"
    return pd.Index(reading.table["cell_line"].unique()) if is_doses else reading.table.index


def _understood(outcome: Outcome, name: str) -> object:
    return getattr(outcome.understanding.options, name) if isinstance(outcome, Reading) else None


def _choices(outcome: Outcome) -> Mapping[str, Sequence[str]]:
    if isinstance(outcome, Reading):
        return outcome.understanding.choices
    return outcome.choices if isinstance(outcome, AmbiguousFileError) else {}


def _setting(name: str, value: object) -> str:
    words = (listed(value) or "none") if isinstance(value, tuple) else quoted(str(value))
    return f"{(ReadOptions.model_fields[name].title or name).lower()} {words}"
