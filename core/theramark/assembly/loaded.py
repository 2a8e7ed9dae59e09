"""A panel that was read from files: what to warn of, and what to refuse."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from theramark.assembly.advice import PYTHON, Syntax
from theramark.assembly.assemble import Assembly
from theramark.assembly.copies import COPY_OF_RESPONSE, is_copy_of_response
from theramark.errors import InputError
from theramark.readers.names.lines import parse_name
from theramark.readers.names.matching import Choices
from theramark.readers.names.settling import PANEL
from theramark.readers.source import Reading
from theramark.wording import listed, quoted


@dataclass(frozen=True, eq=False)
class LoadedPanel:
    """An assembly with the files behind it.

    The other fields are keyed by "response", layer name, "samples:0", "drugs:0" and so on.
    """

    assembly: Assembly
    filenames: dict[str, str]
    readings: dict[str, Reading]
    choices: Mapping[str, Choices]

    @property
    def warnings(self) -> list[str]:
        return self.warnings_in(PYTHON)

    def warnings_in(self, syntax: Syntax) -> list[str]:
        """What the readers want looked at or answered, and the lines that are in doubt."""
        found = [
            f"{filename}: {warning}"
            for key, filename in self.filenames.items()
            for warning in self._warnings_of(key, syntax)
        ]
        if unsettled := [asked for asked in self.assembly.lines.questions if not asked.settled]:
            found.append(syntax.lines(unsettled))
        return found

    def check(self) -> None:
        for key, choices in self.choices.items():
            self._check_choices(key, choices)
        if contradiction := self.assembly.lines.contradiction(self.filenames):
            raise InputError(contradiction)
        for layer in self.assembly.panel.layers:
            self._check_overlap(layer)
            if is_copy_of_response(self.assembly.panel, layer):
                raise InputError(f"{self.filenames[layer]} {COPY_OF_RESPONSE}")

    def _warnings_of(self, key: str, syntax: Syntax) -> Iterator[str]:
        understood, lines = self.readings[key].understanding, self.readings[key].table.index
        yield from understood.warnings
        yield from (syntax.question(key, question) for question in understood.questions)
        if understood.orientation_guessed:
            yield (
                "nothing shows which side holds the cell lines, so they are taken to be "
                f'{listed(lines, 3)}. If they are not, set the orientation for "{key}".'
            )
        matches = self.assembly.matches.get(key)
        if matches and all(match.status == "absent" for match in matches):
            yield f"it names none of the response's cell lines. Its own are {listed(lines, 3)}."
        if key in self.assembly.need_gene_table:
            yield (
                "its features are gene ids, which need a gene table that has them, such as HGNC's "
                f"complete set, to be joined by gene. Add one with {syntax.place('genes')}."
            )

    def _check_choices(self, key: str, choices: Choices) -> None:
        """A match that names no line of the files is a typing error."""
        whose = "The matches" if key == PANEL else f'The matches for "{key}"'
        answers = self.assembly.lines.answers
        for line, name in choices.items():
            if line not in self.assembly.panel.response.index:
                lacking, where = line, self.filenames.get("response", "the panel")
            elif name is None or (key != PANEL and name in self.readings[key].table.index):
                continue
            elif key != PANEL:
                lacking, where = name, self.filenames[key]
            elif line in answers:
                continue
            else:
                raise InputError(
                    f"{whose} say that {quoted(line)} is {quoted(name)}, but that names no one "
                    "cell line of a layer or cell-line table. Spell it as one of them does."
                )
            raise InputError(
                f"{whose} name {quoted(lacking)}, but {where} has no such cell line. "
                "Spell it as that file does."
            )

    def _check_overlap(self, layer: str) -> None:
        matches = self.assembly.matches[layer]
        if any(match.status == "matched" for match in matches):
            return
        self._check_one_sample_each(layer)
        unsure = [match.line for match in matches if match.status == "ambiguous"]
        raise InputError(
            f"{self.filenames[layer]} shares no cell line with the response. Its lines are "
            f"{listed(self.readings[layer].table.index, 3)}; the response's are "
            f"{listed((match.line for match in matches), 3)}. Check the orientation of both, or "
            "add a cell-line table that has both kinds of name, such as DepMap's Model.csv."
            + (f" It may have {listed(unsure, 3)}, once you match them." if unsure else "")
        )

    def _check_one_sample_each(self, layer: str) -> None:
        """A sample sheet's repeats are not averaged, as they may have been treated differently."""
        lines = {parse_name(line).key for line in self.assembly.panel.response.index}
        for key, sheet in self.readings.items():
            if sheet.role != "samples":
                continue
            rows = sheet.table[sheet.table.index.isin(self.readings[layer].table.index)]
            for cells in (rows[column].astype("str") for column in rows.columns):
                for line in cells[cells.duplicated()].dropna():
                    if parse_name(line).key in lines:
                        raise InputError(
                            f"{self.filenames[key]} gives several samples of "
                            f"{self.filenames[layer]} to one cell line, such as "
                            f"{listed(cells.index[cells == line], 3)} to {quoted(line)}. If they "
                            f'are replicates, name them "{line}_rep1", "{line}_rep2" and so on in '
                            "the layer, and they are averaged. Otherwise keep one for each line."
                        )
