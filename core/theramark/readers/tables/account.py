"""What became of each part of a file, and what the user should know or decide."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theramark.arrays import BoolArray
from theramark.errors import Answer, Question
from theramark.readers.source import (
    MOST_NAMED,
    LeftOut,
    Part,
    Reading,
    ReadOptions,
    Source,
    Understanding,
)

# These answer a question, so they are among the options that applied wherever they are given.
_ANSWERS = {"condition_columns", "replicate_columns", "different_lines", "decimal_mark"}


@dataclass
class Account:
    """A column that is neither `used` nor left out by name is reported by its meaning."""

    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    accounted_columns: set[str] = field(default_factory=set)
    # The read options that applied, as given or as inferred.
    options: dict[str, Any] = field(default_factory=dict)
    choices: dict[str, list[str]] = field(default_factory=dict)

    def use(self, *columns: str | None) -> None:
        self.accounted_columns.update(filter(None, columns))

    def leave_out(
        self,
        what: Part,
        reason: str,
        names: Iterable[str] = (),
        *,
        rows: ArrayLike = (),
        count: int | None = None,
    ) -> None:
        """`rows` are the file's own numbers. Without names or rows, nothing is recorded."""
        names, numbers = list(names), np.asarray(rows, dtype=int)
        count = max(len(names), len(numbers)) if count is None else count
        if what == "column":
            self.use(*names)
        if count:
            entry = LeftOut(
                what=what,
                reason=reason,
                count=count,
                names=names[:MOST_NAMED],
                rows=np.unique(numbers)[:MOST_NAMED].tolist(),
            )
            self.left_out.append(entry)

    def leave_out_each(self, what: Part, names: Sequence[str], reasons: Sequence[str]) -> BoolArray:
        """Leave out the names that have a reason, and return which are kept."""
        for reason in sorted(set(reasons) - {""}):
            own = (name for name, why in zip(names, reasons, strict=True) if why == reason)
            self.leave_out(what, reason, own)
        return np.array([not reason for reason in reasons], dtype=bool)

    def ask(self, text: str, option: str, answers: dict[str, str]) -> None:
        """A question that does not keep the file from being read."""
        self.questions.append(Question(text=text, answers=answers_to(option, answers)))

    def in_words(self) -> str:
        return " ".join([*(each.in_words() for each in self.left_out), *self.notes, *self.warnings])


def answers_to(option: str, labels: Mapping[str, str]) -> list[Answer]:
    """`labels` has the words for each value of the read option."""
    return [Answer(label=label, option=option, value=value) for value, label in labels.items()]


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
