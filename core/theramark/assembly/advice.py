"""How to answer a question about a file, in the words of Python or of the command line."""

import json
from typing import Self

from theramark.errors import AmbiguousFileError, Answer, Question
from theramark.readers.names.settling import LineQuestion, in_words
from theramark.wording import counted, quoted

_MOST_ANSWERS = 20
_MOST_LINES = 10


class Syntax:
    """Python's. `key` is a file's key in `read_panel`."""

    def option(self, key: str, option: str, value: str | list[str]) -> str:
        return f"options={_literal({key: {option: value}})}"

    def match(self, key: str | None, line: str, name: str | None) -> str:
        return f"matches={_literal({key: {line: name}} if key else {line: name})}"

    def place(self, role: str) -> str:
        if role == "gene_sets":
            return "gene_sets=FILE, to the analysis"
        return 'layers={"NAME": FILE}' if role == "layer" else f"{role}=FILE"

    def question(self, key: str, question: Question) -> str:
        ways = [self._answer(key, answer) for answer in question.answers[:_MOST_ANSWERS]]
        if more := question.answers[_MOST_ANSWERS:]:
            ways.append(f"or {len(more):,} more")
        if len(ways) < 2:
            return " ".join([question.text, *(f"Use {way}." for way in ways)])
        return "\n    ".join([f"{question.text} Use one of:", *ways])

    def lines(self, questions: list[LineQuestion]) -> str:
        """For all of a panel's lines that are in doubt."""
        first, count = questions[0], len({question.line for question in questions})
        key = first.file and first.file.removesuffix(":0")
        asked = [self._line(question) for question in questions[:_MOST_LINES]]
        if more := questions[_MOST_LINES:]:
            asked.append(f"And {len(more):,} more.")
        opening = (
            f"Left out {counted(count, 'ambiguous line')} where in doubt. Settle each as in "
            f"{self.match(key, first.line, first.candidates[0].name)}, or with "
            f"{self.match(key, first.line, None)} if it is none of these."
        )
        return "\n    ".join([opening, *asked])

    def _answer(self, key: str, answer: Answer) -> str:
        if answer.role:
            return self.place(answer.role)
        setting = self.option(key.removesuffix(":0"), answer.option, answer.value)
        return setting if answer.label == answer.value else f"{setting} ({answer.label})"

    def _line(self, question: LineQuestion) -> str:
        where = f" in {quoted(question.file)}" if question.file else ""
        candidates = " or ".join(map(in_words, question.candidates))
        return f"Is {quoted(question.line)}{where} {candidates}?"


PYTHON = Syntax()


class FileQuestionError(AmbiguousFileError):
    """A question about the file `key` of a panel, with Python's way to answer it."""

    key: str

    @classmethod
    def about(cls, key: str, asked: AmbiguousFileError) -> Self:
        error = cls(asked.question.text, asked.choices, asked.question.answers)
        error.key, error.args = key, (PYTHON.question(key, error.question),)
        return error


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(k)}: {_literal(v)}" for k, v in value.items()) + "}"
    return "None" if value is None else json.dumps(value, ensure_ascii=False)
