"""Tables as CSV."""

from collections.abc import Iterable, Iterator

import pandas as pd

_FORMULA_START = r"^([=+\-@\t\r])"


def csv_bytes(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    """One CSV from a table's pieces. Text that a spreadsheet would run gets a leading quote."""
    for number, chunk in enumerate(chunks):
        header = _as_text(pd.Series(chunk.columns, dtype="str")).tolist() if number == 0 else False
        texts = chunk.select_dtypes(include=["str", "object", "category"]).columns
        safe = chunk.copy()
        for column in texts:
            safe[column] = _as_text(chunk[column].astype("str"))
        yield safe.to_csv(index=False, header=header, lineterminator="\r\n").encode()


def _as_text(values: "pd.Series[str]") -> "pd.Series[str]":
    return values.str.replace(_FORMULA_START, r"'\1", regex=True)
