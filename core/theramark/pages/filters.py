"""Numbers and option names as a reader would write them."""

import pandas as pd

from theramark.methods.significance import p_text, passes
from theramark.tables import ColumnType
from theramark.wording import counted, significant

_OPTION_LABELS = {
    "rna": "RNA",
    "ic50": "IC50",
    "ec50": "EC50",
    "emax": "Emax",
    "z-score": "z-score",
    "wide": "matrix",
    "long": "one value per row",
    "doses": "raw doses",
    "variants": "list of variants",
    "features": "antibody table",
    "samples": "cell-line table",
    "drugs": "drug table",
    "genes": "gene table",
}


def cell(value: str | float | None, kind: ColumnType, is_measured: bool = False) -> str:
    """A measured value, and any under 0.01, has at least three significant digits."""
    if value is None or pd.isna(value):
        return "" if kind == "text" else "–"
    if kind == "text":
        return str(value)
    if kind == "flag":
        return "yes" if value else "no"
    number = float(value)
    if kind == "integer" or abs(number) >= 1000:
        text = f"{number:,.0f}"
    elif 0 < abs(number) < (0.1 if is_measured else 0.01):
        text = significant(number)
    elif passes(round(number, 3)) and not passes(number):
        # It may be a q-value, which must not read as the limit that it missed.
        text = p_text(number)
    else:
        text = f"{number:.{3 if abs(number) < 10 else 1}f}"
    return text.replace("-", "−")


def sort_value(value: float | None) -> str:
    """A number as JavaScript reads it, or nothing for a missing one."""
    if value is None or pd.isna(value):
        return ""
    return f"{float(value):.9g}".replace("inf", "Infinity")


def duration(seconds: float) -> str:
    if seconds < 90:
        return counted(max(1, round(seconds)), "second")
    if seconds < 90 * 60:
        return counted(round(seconds / 60), "minute")
    return counted(round(seconds / 3600), "hour")


def option_label(value: object) -> str:
    """For values that the code defines, never for a user's text."""
    return _OPTION_LABELS.get(str(value)) or str(value).replace("_", " ").replace("-", " ")
