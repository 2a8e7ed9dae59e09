"""The drug table of a response that repeats each drug's facts in every row."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import pandas as pd

from theramark.errors import InputError


def write_drug_table(response: Path, columns: Sequence[str], to: BinaryIO) -> None:
    """The distinct rows of those columns, read in pieces."""
    wanted = list(columns)
    try:
        with pd.read_csv(response, usecols=wanted, dtype="str", chunksize=100_000) as pieces:
            rows = pd.concat(piece[wanted].drop_duplicates() for piece in pieces)
    except ValueError as error:
        raise InputError(f"{response.name} does not describe its drugs: {error}.") from error
    rows.drop_duplicates().to_csv(to, index=False, lineterminator="\n")
