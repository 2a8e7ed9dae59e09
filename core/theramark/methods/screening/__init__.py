"""What would mislead every analysis, found once in a panel: wild values and copies of a line."""

from theramark.methods.screening.copies import copies_between
from theramark.methods.screening.screen import screened

__all__ = ["copies_between", "screened"]
