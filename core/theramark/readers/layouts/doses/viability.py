"""A file's numbers to viability, on which untreated cells are at 1."""

import re
from collections.abc import Callable
from typing import Any, get_args

import numpy as np
import pandas as pd

from theramark.errors import AmbiguousFileError
from theramark.readers.layouts.doses.controls import normalise
from theramark.readers.source import ViabilityScale
from theramark.readers.tables.account import answers_to
from theramark.readers.tables.table import Table
from theramark.readers.text import labels
from theramark.readers.text.vocabulary import Meaning, means
from theramark.wording import listed, quoted

_SCALES: dict[ViabilityScale, tuple[str, Callable[[Any], Any]]] = {
    "fraction": ("viability from 0 to 1", lambda value: value),
    "percent": ("percent viability", lambda value: value / 100),
    "fraction-inhibition": ("inhibition from 0 to 1", lambda value: 1 - value),
    "percent-inhibition": ("percent inhibition", lambda value: 1 - value / 100),
    "negative-percent-inhibition": ("negative percent inhibition", lambda value: 1 + value / 100),
    "log2-fold-change": ("log2 fold changes", lambda value: np.exp2(value.clip(upper=64))),
    "ln-fold-change": ("ln fold changes", lambda value: np.exp(value.clip(upper=44))),
    "log10-fold-change": ("log10 fold changes", lambda value: 10 ** value.clip(upper=19)),
    # From 0 to 1, so that wells and plates are judged as for viability. The curves keep the GR.
    "gr": ("GR values, which give no viability", lambda value: (value + 1) / 2),
}
_INHIBITION = re.compile(r"inhib|kill|death|cytotox", re.I)
_VIABILITY = re.compile(r"viab|surviv|(of|to) (control|ctrl|dmso|vehicle)", re.I)
_RATIO = r"[\s_.(]*(of )?(f(old|c)|viab|surviv|ratio|rel|fraction)"
_LOGS: dict[ViabilityScale, re.Pattern[str]] = {
    "ln-fold-change": re.compile(rf"((?<![a-z])ln|natural log|log.?e){_RATIO}|\(ln\)", re.I),
    "log10-fold-change": re.compile(rf"log.?10{_RATIO}|\(log.?10\)", re.I),
    "log2-fold-change": re.compile(r"log.?2|lfc|log.?f(old|c)", re.I),
}
# A curve that stays below this is in fractions, and one that passes it is in percent.
_HIGHEST_FRACTION = 2


def scale_of(table: Table, wells: pd.DataFrame, heading: str) -> ViabilityScale:
    """`heading` is what the file calls its values."""
    treated = _alone(wells[wells["kind"] == "treated"])
    return (
        table.options.viability_scale
        or _gr_scale(table, treated, heading)
        or _mixed_scale(table, wells, treated, heading)
        or _infer_scale(table, wells, treated, heading)
    )


def signal_of(wells: pd.DataFrame, scale: ViabilityScale) -> "pd.Series[float]":
    """The values, such that more living cells give more and none give about 0."""
    if scale == "fraction-or-percent":
        return wells["value"] / np.where(_is_small(wells), 1, 100)
    return wells["value"] if scale == "counts" else _SCALES[scale][1](wells["value"])


def to_viability(table: Table, wells: pd.DataFrame, scale: ViabilityScale) -> "pd.Series[float]":
    """The viability of each treated well."""
    treated = wells[wells["kind"] == "treated"]
    if scale == "counts":
        viability = normalise(table, wells)
    elif scale == "fraction-or-percent":
        viability = signal_of(treated, scale)
        table.account.notes.append("Each curve is read as a fraction or as percent, by its size.")
    else:
        viability = signal_of(treated, scale)
        table.account.notes.append(f"The values are read as {_SCALES[scale][0]}.")
    lowest, highest = _ends(_alone(treated.assign(value=viability)))
    if table.options.viability_scale is None:
        _require_viability(table, highest, scale)
    if not 0.7 <= (start := lowest.median()) <= 1.3:
        table.account.warnings.append(
            f"On this scale, viability at the lowest dose is typically {start:.2g}, where "
            "untreated cells are at 1. Check the viability scale."
        )
    # Rounding gives the same numbers whichever scale they came from.
    return viability.round(12)


def _alone(treated: pd.DataFrame) -> pd.DataFrame:
    """The wells of one drug alone, if there are any: only their curves start at untreated cells."""
    is_alone = treated["partner"] == ""
    return treated[is_alone] if is_alone.any() and not is_alone.all() else treated


def _require_viability(table: Table, highest: "pd.Series[float]", scale: ViabilityScale) -> None:
    """From the wells at the highest doses, of which a few may be anywhere."""
    answers: dict[str, str] = {scale: "Read it as viability all the same"}
    if (end := float(highest.quantile(0.25, "higher"))) < -0.25:
        answers |= {"gr": "They are GR values"} if scale == "fraction" else {}
        what = f"many curves fall to {end:.0%}, below dead cells, as GR values and net growth do"
    elif (end := highest.median()) > 1.5:
        what = f"most curves rise to {end:.0%} of untreated cells, as a signal of apoptosis does"
    else:
        return
    raise AmbiguousFileError(
        f"{table.filename}: {what}. Theramark fits viability and GR values. Give either, or the "
        "counts of living cells with their controls.",
        {"viability_scale": get_args(ViabilityScale)},
        answers_to("viability_scale", answers),
    )


def _ends(treated: pd.DataFrame) -> tuple["pd.Series[float]", "pd.Series[float]"]:
    """The values at each curve's lowest dose, and at its highest."""
    doses = treated.groupby(["cell_line", "drug"])["dose"]
    lowest, highest = (treated["dose"] == doses.transform(end) for end in ("min", "max"))
    return treated["value"][lowest], treated["value"][highest]


def _is_small(treated: pd.DataFrame) -> "pd.Series[bool]":
    """The wells of each series of doses that could be in fractions."""
    series = [treated[key] for key in ("cell_line", "drug", "run", "row")]
    return treated["value"].abs().groupby(series).transform("max") <= _HIGHEST_FRACTION


def _gr_scale(table: Table, treated: pd.DataFrame, heading: str) -> ViabilityScale | None:
    """A title may also stand over the counts behind the GR values, or mean something else."""
    is_headed = means(heading, Meaning.GR_VALUE)
    titles = [text for text in (*table.title_texts, table.sheet) if means(text, Meaning.GR_VALUE)]
    if not is_headed and (not titles or means(heading, Meaning.VIABILITY, Meaning.SIGNAL)):
        return None
    is_named = is_headed or any("value" in title.lower() for title in titles)
    values = treated["value"]
    if values.abs().quantile(0.9) <= _HIGHEST_FRACTION and (is_named or values.min() < -0.1):
        return "gr"
    raise AmbiguousFileError(
        f"{table.filename} speaks of GR values, which run from 1 to −1. Its own run from "
        f"{values.max():g} to {values.min():g}. Which is their scale?",
        {"viability_scale": get_args(ViabilityScale)},
    )


def _mixed_scale(
    table: Table, wells: pd.DataFrame, treated: pd.DataFrame, heading: str
) -> ViabilityScale | None:
    """Where some curves start near 100 and others near 1, which may also be 1%."""
    if treated["value"].max() < 50 or (is_small := _is_small(treated)).all():
        return None
    small, large = treated[is_small], treated[~is_small]
    if not _ends(small)[0].between(0.7, 1.3).any() or not 25 < _ends(large)[0].median() < 200:
        return None
    if _infer_scale(table, wells.drop(index=small.index), large, heading) != "percent":
        return None
    curves = small[["cell_line", "drug"]].drop_duplicates().itertuples(index=False)
    table.account.ask(
        "Some curves are in percent, but those of "
        f"{listed([' with '.join(curve) for curve in curves], 4)} stay below {_HIGHEST_FRACTION}. "
        "Are those fractions, where 1 is untreated?",
        "viability_scale",
        {"fraction-or-percent": "Yes, fractions", "percent": "No, the cells are dead"},
    )
    # One curve may lie at 1% throughout, but not all those of a line, drug or replicate.
    is_whole = any(is_small.groupby(treated[k]).all().any() for k in ("cell_line", "drug", "run"))
    return "fraction-or-percent" if is_whole and _ends(small)[0].median() > 0.7 else "percent"


def _infer_scale(
    table: Table, wells: pd.DataFrame, treated: pd.DataFrame, heading: str
) -> ViabilityScale:
    """The numbers decide; words break ties, since "Growth inhibition" often titles viabilities."""
    said = heading if means(heading, Meaning.VIABILITY) else " ".join(table.title_texts)
    said = labels.LOSS.sub("inhibition ", labels.LOG_OF_DOSE.sub("", said))
    treated = _without_typo(treated)
    lowest, highest = _ends(treated)
    size = float(treated["value"].abs().quantile(0.98))
    # A column of controls may have stayed raw beside the viabilities that were worked out from it.
    is_done = (
        means(heading, Meaning.VIABILITY) and not means(heading, Meaning.SIGNAL) and size < 200
    )
    beside = wells["control"].mask(is_done & (wells["control"] > max(200, 3 * size)))
    controls = wells["value"].where(wells["kind"] == "control", beside)
    untreated = controls.groupby(wells["cell_line"]).mean().dropna()
    if _needs_normalising(untreated, treated, heading, said):
        return "counts"
    start = float(untreated.median() if len(untreated) else lowest.median())
    trend = float(highest.mean() - lowest.mean())
    floor = float(treated["value"].quantile(0.02))
    logs = [name for name, pattern in _LOGS.items() if pattern.search(f"{heading} {said}")]
    if logs and size < 20:
        return logs[0]
    if untreated.empty:
        _require_normalised(table, lowest.groupby(treated["cell_line"]).median(), heading)
    # A rise from 1 to 4 is more likely a fold change than a few percent of inhibition.
    is_fold = 0.7 < start < 1.5 and (size <= 15 or "fold" in said.lower())
    is_fold &= not (_INHIBITION.search(said) or "%" in said)
    if not is_fold and (size > 15 or (size > 3 and (trend > 0 or start > 3))):
        scale = _percent_scale(start, trend, float(highest.mean()), said)
    else:
        scale = _unit_scale(start, trend, floor, said)
    if scale is None:
        raise AmbiguousFileError(
            f"{table.filename}: the values go from about {start:.3g} at the lowest dose to "
            f"{start + trend:.3g} at the highest, which does not settle their scale. Counts and "
            "raw signals need untreated (DMSO) wells. Which is the viability scale?",
            {"viability_scale": get_args(ViabilityScale)},
        )
    return scale


def _require_normalised(table: Table, starts: "pd.Series[float]", heading: str) -> None:
    """A raw signal passes for viability only if each line starts at 1, or each at 100."""
    texts = (heading, " ".join(table.title_texts))
    said = next((text for text in texts if means(text, Meaning.SIGNAL, Meaning.VIABILITY)), "")
    if not said or means(said, Meaning.VIABILITY) or _INHIBITION.search(said):
        return
    if any((starts / full - 1).abs().quantile(0.9) <= 0.1 for full in (1, 100)):
        return
    raise AmbiguousFileError(
        f"{table.filename}: {quoted(said)} is a raw signal, and there are no untreated controls to "
        'compare it with. Add them for each cell line, as dose 0 or "DMSO". If the values are '
        "normalised already, which is their scale?",
        {"viability_scale": list(_SCALES)},
    )


def _without_typo(treated: pd.DataFrame) -> pd.DataFrame:
    """In a small table, one lost decimal point would otherwise decide the scale."""
    largest = treated["value"].abs().nlargest(2)
    is_typo = len(treated) > 4 and largest.iloc[0] > 4 * largest.iloc[1]
    return treated.drop(index=largest.index[0]) if is_typo else treated


def _needs_normalising(
    untreated: "pd.Series[float]", treated: pd.DataFrame, heading: str, said: str
) -> bool:
    """Controls that are neither near 0 nor, for every line, at 1 or 100."""
    largest = treated["value"].abs().groupby(treated["cell_line"]).max()
    is_raw = means(heading, Meaning.SIGNAL) and not means(heading, Meaning.VIABILITY)
    least = 0.05 if is_raw else 0.3
    if is_raw and len(untreated) and largest.median() > 200:
        return True
    if untreated.empty or not (untreated / largest).dropna().median() > least:
        return False
    if is_raw:
        return True
    for full in (1, 100):
        off = (untreated / full - 1).abs()
        centred = abs(untreated.median() / full - 1) <= 0.1
        if centred and (_VIABILITY.search(said) or off.quantile(0.9) <= 0.1):
            return False
    return True


def _percent_scale(start: float, trend: float, end: float, said: str) -> ViabilityScale | None:
    inhibition = bool(_INHIBITION.search(said)) and not _VIABILITY.search(said)
    if start > 200:
        return None
    if trend < -3:
        if start < 25 and end < 0:
            return "negative-percent-inhibition"
        return "percent" if start >= 25 or _VIABILITY.search(said) else None
    if start > 80 and not inhibition:
        return "percent"
    if inhibition or (trend > 3 and start < 50):
        return "percent-inhibition"
    return "percent" if _VIABILITY.search(said) else None


def _unit_scale(start: float, trend: float, floor: float, said: str) -> ViabilityScale | None:
    if floor < -1.2 and trend < 0 and not _INHIBITION.search(said):
        return "log2-fold-change"
    # The same reasoning as for percentages, though a negative value here may also be a log.
    scale = _percent_scale(100 * start, 100 * trend, 100 * (start + trend), said)
    if scale == "percent" and floor > -0.3:
        return "fraction"
    # Curves that start far below 0 are more likely an inactive drug's few percent.
    is_inhibition = scale == "percent-inhibition" and floor > -1 and start > -0.3
    return "fraction-inhibition" if is_inhibition else None
