"""A layout's result with its account, as a reading."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import pandas as pd

from theramark.readers.source import Reading, ReadOptions, Source, Understanding
from theramark.readers.tables.account import Account
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning

# These answer a question, so they are among the options that applied wherever they are given.
_ANSWERS = {"condition_columns", "replicate_columns", "different_lines", "decimal_mark"}


def close_account(table: Table) -> None:
    """Report each column that the layout did not use, by its meaning, and what else applied."""
    account, unused = table.account, defaultdict(list)
    replicates = {table.find(name) for name in table.options.replicate_columns or ()}
    for column in table.columns:
        if column not in account.accounted_columns:
            meanings = [Meaning.REPLICATE] if column in replicates else table.meanings(column)
            other = "other numbers" if table.is_numeric(column) else "text that names no row"
            reason = next((each.value for each in meanings), other)
            unused["empty" if table.type_of(column) == "empty" else reason].append(column)
    for reason, columns in unused.items():
        account.leave_out("column", reason, columns)
    if short := table.short_rows:
        more = f" and {len(short) - 1:,} more" if len(short) > 1 else ""
        account.notes.append(
            f"Shorter than the header, so the last cells count as empty: row {min(short)}{more}."
        )
    if table.style.decimal_mark == "comma":
        account.options["decimal_mark"] = "comma"


def reading_of(
    source: Source,
    format: str,
    account: Account,
    values: pd.DataFrame,
    *,
    genes: Mapping[str, tuple[str, ...]] = {},
    synonyms: Mapping[str, tuple[str, ...]] = {},
    **understood: Any,
) -> Reading:
    answers = source.options.model_dump(include=_ANSWERS, exclude_none=True)
    understanding = Understanding(
        format=format,
        options=ReadOptions(**account.options | answers),
        choices=account.choices,
        left_out=account.left_out,
        questions=account.questions,
        notes=list(dict.fromkeys(account.notes)),
        warnings=account.warnings,
        **understood,
    )
    return Reading(source.role, values, understanding, genes, synonyms)
