"""From files or data frames to a panel: the way in for the library and the command line."""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple, ParamSpec

import pandas as pd
from pydantic import ValidationError

from theramark.assembly.advice import PYTHON, FileQuestionError, Syntax
from theramark.assembly.assemble import Assembly, assemble
from theramark.assembly.genes import GeneIndex
from theramark.assembly.pathways import with_pathways
from theramark.assembly.saving import (
    Parts,
    Response,
    Table,
    Tables,
    as_one_file,
    each_of,
    parts_of,
    path_or_frame,
)
from theramark.assembly.sources import COPY_OF_RESPONSE, is_copy_of_response, read_sources
from theramark.errors import AmbiguousFileError, InputError
from theramark.panel import Direction, Panel
from theramark.readers.names.lines import parse_name
from theramark.readers.names.matching import Choices
from theramark.readers.names.settling import PANEL
from theramark.readers.source import Reading, ReadOptions, Role, Source
from theramark.validation import fault_text
from theramark.wording import listed, quoted

logger = logging.getLogger(__name__)

P = ParamSpec("P")
Options = ReadOptions | Mapping[str, Any]
# Or each set's genes by its name, perhaps with their weights.
GeneSets = Table | Mapping[str, Collection[str] | Mapping[str, float]]


class _Input(NamedTuple):
    """`name` is what messages call it."""

    role: Role
    name: str
    parts: Parts

    @classmethod
    def of(cls, key: str, role: Role, table: Table) -> "_Input":
        part = path_or_frame(table)
        name = part.name if isinstance(part, Path) else f"The {key.removesuffix(':0')} data frame"
        return cls(role, name, {name: part})

    @property
    def paths(self) -> dict[str, Path]:
        return {name: part for name, part in self.parts.items() if isinstance(part, Path)}


@dataclass(frozen=True, eq=False)
class LoadedPanel:
    """An assembly with the files behind it.

    The other fields are keyed by "response", layer name, "samples:0", "drugs:0" and so on.
    `paths` has the files of each by their names: one, unless it is the response.
    """

    assembly: Assembly
    filenames: dict[str, str]
    readings: dict[str, Reading]
    choices: Mapping[str, Choices]
    paths: Mapping[str, Mapping[str, Path]]

    def warnings(self, syntax: Syntax = PYTHON) -> list[str]:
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
        for layer in (key for key, reading in self.readings.items() if reading.role == "layer"):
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


def load_panel(
    response: Response | None = None,
    *,
    plate_map: Tables = (),
    higher_is: Direction | None = None,
    layers: Mapping[str, Table] = {},
    samples: Tables = (),
    drugs: Tables = (),
    features: Tables = (),
    genes: Tables = (),
    pathways: Mapping[str, tuple[str, GeneSets]] = {},
    options: Mapping[str, Options] = {},
    matches: Mapping[str, Choices | str | None] = {},
    untested: bool = False,
) -> LoadedPanel:
    """Read a panel from paths or data frames.

    `response` may be several files: a list, a folder or a zip. For a plate reader's files,
    `plate_map` says what the wells held.
    `higher_is` says what a higher response means, unless the format does. `options` corrects how
    a file is read. It is keyed by "response", layer name, or "samples:0", "samples:1", "drugs:0"
    and so on, where "samples" is short for "samples:0". `matches` says which cell line each
    ambiguous one is (None for none), as in `{"TT": "TT_THYROID"}`, or under a file's key, which
    row of that file. `genes` are tables of former symbols and ids, such as HGNC's. With `untested`,
    or with no response at all, the panel also has the layers' other lines, for a model to predict.
    `pathways` derives further layers, each from a layer and gene sets or weighted signatures, as
    in `{"hallmark": ("rna", "hallmark.gmt")}`.
    """
    if response is None and not layers:
        raise InputError("There is neither a response nor a layer to read. Give at least one.")
    others: dict[Role, Tables] = {"samples": samples, "drugs": drugs, "features": features}
    if response is None and each_of(plate_map):
        raise InputError("A plate map describes the plates of a response. Give their files too.")
    tables = _by_key(response, layers, others | {"genes": genes, "plate_map": plate_map}, pathways)
    given = _known_keys(options, list(tables), "options")
    matched = [key for key, each in tables.items() if each.role in ("response", "layer", "samples")]
    choices = _known_keys(_by_file(matches), matched, "matches")
    readings, filenames = _read(tables, given)
    if response is not None:
        higher_is = _direction(readings["response"], higher_is, filenames["response"])
    assembly = assemble(
        response=readings.get("response"),
        higher_is=higher_is or "sensitive",
        layers={name: readings[name] for name in layers},
        samples=[reading for reading in readings.values() if reading.role == "samples"],
        drugs=[reading for reading in readings.values() if reading.role == "drugs"],
        features=[reading for reading in readings.values() if reading.role == "features"],
        genes=[reading for reading in readings.values() if reading.role == "genes"],
        choices=choices,
        untested=untested or response is None,
    )
    if response is not None:
        readings["response"] = replace(readings["response"], understanding=assembly.understanding)
    panel = assembly.panel
    for name, (source, _) in pathways.items():
        panel, readings[name] = with_pathways(panel, name, source, readings[name], assembly.genes)
    paths = {key: each.paths for key, each in tables.items()}
    loaded = LoadedPanel(replace(assembly, panel=panel), filenames, readings, choices, paths)
    loaded.check()
    return loaded


def _logging_warnings(load: Callable[P, LoadedPanel]) -> Callable[P, Panel]:
    @wraps(load, assigned=["__doc__"])
    def read_panel(*files: P.args, **options: P.kwargs) -> Panel:
        loaded = load(*files, **options)
        for key, reading in loaded.readings.items():
            _log_left_out(loaded.filenames[key], reading)
        for warning in loaded.warnings():
            logger.warning("%s", warning)
        return loaded.assembly.panel

    return read_panel


read_panel = _logging_warnings(load_panel)


def add_pathways(
    panel: Panel,
    gene_sets: GeneSets,
    *,
    source: str,
    name: str = "pathways",
    genes: Tables = (),
    options: Options | None = None,
) -> Panel:
    """The panel with one more layer, `name`: each pathway's activity, from the layer `source`.

    `gene_sets` is a GMT file, a table of pathway, gene and weight, or each set's genes by its name.
    `genes` are tables of former symbols and ids, and `options` corrects how the sets are read.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> first = [genes[0] for genes in panel.layers["rna"].genes.values()][:10]
    >>> theramark.add_pathways(panel, {"Ten genes": first}, source="rna").layers["pathways"].kind
    'pathway'
    """
    tables = _by_key(None, {}, {"genes": genes}, {name: (source, gene_sets)})
    readings, filenames = _read(tables, {name: options or {}})
    index = GeneIndex([reading.table for reading in readings.values() if reading.role == "genes"])
    panel, scored = with_pathways(panel, name, source, readings[name], index)
    _log_left_out(filenames[name], scored)
    for warning in scored.understanding.warnings:
        logger.warning("%s: %s", filenames[name], warning)
    return panel


def _log_left_out(filename: str, reading: Reading) -> None:
    for part in reading.understanding.left_out:
        logger.warning("%s: %s", filename, part.in_words())


def _read(
    tables: Mapping[str, _Input], options: Mapping[str, Options]
) -> tuple[dict[str, Reading], dict[str, str]]:
    """Each table's reading, and its name in messages."""
    with TemporaryDirectory() as folder:
        sources = {
            key: _source(key, each, options.get(key, {}), Path(folder) / str(number))
            for number, (key, each) in enumerate(tables.items())
        }
        results = dict(zip(sources, read_sources(list(sources.values())), strict=True))
    # A map's own fault also keeps the response from being read.
    for key in sorted(results, key=lambda key: sources[key].role != "plate_map"):
        if isinstance(result := results[key], AmbiguousFileError):
            raise FileQuestionError.about(key, result) from None
        if isinstance(result, InputError):
            raise result
    readings = {key: result for key, result in results.items() if isinstance(result, Reading)}
    return readings, {key: source.filename for key, source in sources.items()}


def _by_key(
    response: Response | None,
    layers: Mapping[str, Table],
    others: Mapping[Role, Tables],
    pathways: Mapping[str, tuple[str, GeneSets]],
) -> dict[str, _Input]:
    tables: dict[str, tuple[Role, Table]] = {}
    for name in (*layers, *pathways):
        # "genes" is a natural name for a layer, and a gene table can still be "genes:0".
        if name != "genes" and name.partition(":")[0] in ("response", *others):
            raise InputError(f"A layer cannot be named {quoted(name)}. Give it another name.")
    tables |= {name: ("layer", table) for name, table in layers.items()}
    for role, given in others.items():
        tables |= {f"{role}:{at}": (role, table) for at, table in enumerate(each_of(given))}
    for name, pair in pathways.items():
        if name in tables:
            raise InputError(f"A layer and pathways are both named {quoted(name)}. Rename one.")
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(
                f"The pathways {quoted(name)} need a layer to be scored from, and gene sets. Give "
                'both, as in pathways={"hallmark": ("rna", "hallmark.gmt")}.'
            )
        tables[name] = ("gene_sets", _table_of_sets(pair[1]))
    inputs = {key: _Input.of(key, role, table) for key, (role, table) in tables.items()}
    if response is None:
        return inputs
    besides = [path for each in inputs.values() for path in each.paths.values()]
    return {"response": _Input("response", *parts_of(response, besides)), **inputs}


def _table_of_sets(sets: GeneSets) -> Table:
    if not isinstance(sets, Mapping):
        return sets
    rows = [
        (name, gene, genes[gene] if isinstance(genes, Mapping) else 1)
        for name, genes in sets.items()
        for gene in ([genes] if isinstance(genes, str) else genes)
    ]
    if not rows:
        raise InputError('The gene sets name no gene. Give them as {"MAPK": ["DUSP6", ...]}.')
    table = pd.DataFrame(rows, columns=["gene_set", "gene", "weight"])
    is_weighted = any(isinstance(genes, Mapping) for genes in sets.values())
    return table if is_weighted else table.drop(columns="weight")


def _by_file(matches: Mapping[str, Choices | str | None]) -> dict[str, Choices]:
    by_file = {key: given for key, given in matches.items() if isinstance(given, Mapping)}
    if lines := {line: name for line, name in matches.items() if not isinstance(name, Mapping)}:
        by_file[PANEL] = {**by_file.get(PANEL, {}), **lines}
    return by_file


def _known_keys(given: Mapping[str, Any], keys: Sequence[str], what: str) -> dict[str, Any]:
    short = {key.removesuffix(":0"): key for key in keys} | {key: key for key in keys}
    full = {short.get(key, key): value for key, value in given.items()}
    if unknown := [key for key in full if key not in keys]:
        raise InputError(
            f"The {what} name {listed(unknown)}, which is not among the files that they can "
            f"apply to: {listed(keys, 20) or 'none'}."
        )
    return full


def _source(key: str, table: _Input, given: Options, scratch: Path) -> Source:
    try:
        options = ReadOptions.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        option = ".".join(map(str, first["loc"]))
        raise InputError(fault_text(f'The read option "{option}" for {key}', first)) from error
    path = as_one_file(table.parts, table.name, table.role, scratch)
    return Source(table.role, path, table.name, options, key if table.paths else "")


def _direction(response: Reading, given: Direction | None, filename: str) -> Direction:
    understood = response.understanding
    settled = understood.higher_is
    if understood.options.layout == "doses" and given and settled and given != settled:
        raise InputError(
            f"{filename} holds doses, and a higher {understood.options.summary} means more "
            f'{settled}, not "{given}". Leave higher_is (--higher-is) out, '
            "or choose another summary."
        )
    if direction := given or settled:
        return direction
    if understood.options.kind == "dependency":
        raise InputError(
            f"{filename} does not say which way its values run. Set higher_is (--higher-is) to "
            '"resistant" for gene effects, or to "sensitive" for probabilities of dependency.'
        )
    raise InputError(
        f"{filename} does not say what a higher value means. Set higher_is (--higher-is) to "
        '"resistant" for IC50, viability or its AUC, or to "sensitive" for inhibition '
        "or active area."
    )
