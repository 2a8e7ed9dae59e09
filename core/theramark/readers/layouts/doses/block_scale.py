"""The scale of a file of combinations. A wrong one would flip every score, so doubt is asked."""

import pandas as pd

from theramark.errors import AmbiguousFileError
from theramark.readers.layouts.doses.viability import scale_of, signal_of
from theramark.readers.source import ViabilityScale
from theramark.readers.tables.account import answers_to
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, means

# A normalised block's one well without drugs is as noisy as any other.
_UNTREATED_PERCENT = (70, 140)
# The least viability of untreated cells, and its least fall with dose, that leave no doubt.
_LEAST_START, _LEAST_FALL = 0.6, 0.03
_ANSWERS = {
    "percent": "Percent viability: untreated is 100",
    "percent-inhibition": "Percent inhibition: untreated is 0",
    "fraction": "Viability: untreated is 1",
    "fraction-inhibition": "Inhibition: untreated is 0, and dead is 1",
}


def scale_of_blocks(table: Table, wells: pd.DataFrame, heading: str) -> ViabilityScale:
    """`heading` is what the file calls its values."""
    if table.options.viability_scale:
        return table.options.viability_scale
    is_control = wells["kind"] == "control"
    if _is_in_percent(wells["value"][is_control], heading):
        wells = wells.assign(value=wells["value"].mask(is_control, 100))
    scale = scale_of(table, wells, heading)
    if scale in _ANSWERS and not _is_plausible(wells, scale):
        raise AmbiguousFileError(
            f"{table.filename}: the values do not show whether they are viability or inhibition, "
            "and the wrong one would turn synergy into antagonism. Which are they?",
            {"viability_scale": list(_ANSWERS)},
            answers_to("viability_scale", _ANSWERS),
        )
    return scale


def _is_in_percent(untreated: "pd.Series[float]", heading: str) -> bool:
    """Whether the values are normalised already, though their controls are not quite at 100."""
    low, high = _UNTREATED_PERCENT
    is_said = means(heading, Meaning.VIABILITY) and not means(heading, Meaning.SIGNAL)
    return bool(is_said and low <= untreated.median() <= high and untreated.max() < 200)


def _is_plausible(wells: pd.DataFrame, scale: ViabilityScale) -> bool:
    """On the right scale, untreated cells live, and two drugs leave no more of them than one."""
    viability = signal_of(wells, scale)
    treated = wells["kind"] == "treated"
    if not -0.5 < viability[treated].quantile(0.1) <= viability[treated].quantile(0.9) < 2:
        return False
    if (untreated := viability[wells["kind"] == "control"]).size:
        return bool(untreated.median() >= _LEAST_START)
    is_alone = wells["partner"] == ""
    fall = viability[treated & is_alone].mean() - viability[treated & ~is_alone].mean()
    return bool(fall >= _LEAST_FALL or (fall > -_LEAST_FALL and viability[treated].median() > 0.85))
