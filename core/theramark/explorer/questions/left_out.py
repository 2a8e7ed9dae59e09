"""The pairs that have no test, and why."""

from collections.abc import Mapping

import pandas as pd

from theramark.methods.association.scan import column
from theramark.pages.associations import COLUMNS, REASON, PairLinks
from theramark.pages.page import Listing, Section
from theramark.pages.sections import left_out_sections
from theramark.tables import Column
from theramark.wording import counted


def commonest(table: pd.DataFrame, beyond: str) -> str:
    """The reason that most pairs have, as a sentence. Some pair must have one."""
    reasons = table[column("left_out", beyond)].value_counts()
    lead = "" if (reasons > 0).sum() == 1 else "The most common reason: "
    return f"{lead}{reasons.index[0]}."


def untested_sections(
    table: pd.DataFrame, beyond: str, names: Mapping[str, Column], setting: str = ""
) -> list[Section]:
    """One section, or none if every pair was tested. Rows are named by the `names` columns."""
    reasons = table[column("left_out", beyond)].dropna()
    rows = table.loc[reasons.index, ["drug", "layer", "feature", "n"]]
    rows = rows.assign(reason=reasons.astype("str"))
    title = f"{counted(len(rows), 'pair')} with no test{setting}"
    columns = {**names, "n": COLUMNS["n"], "reason": REASON}
    return left_out_sections(Listing("left-out", title, rows, columns, links=PairLinks(rows, {})))
