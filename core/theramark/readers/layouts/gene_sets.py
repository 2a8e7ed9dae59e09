"""Gene sets from a GMT file, which has a name, a description and then the genes in each row.

A GMX file has the same in columns. Tables are left to `signatures`.
"""

import re
from itertools import islice, zip_longest

import pandas as pd

from theramark.errors import InputError
from theramark.readers.formats.container import container_of
from theramark.readers.formats.delimited import read_lines, text_encoding
from theramark.readers.layouts.signatures import NOT_GENE_SETS, is_signature_table, read_signatures
from theramark.readers.source import Reading, Source
from theramark.readers.tables.account import Account, reading_of
from theramark.readers.tables.opening import open_table
from theramark.readers.text.numbers import is_number
from theramark.readers.text.vocabulary import IDENTIFIERS, means
from theramark.wording import listed

# Enrichr writes "EGFR,1.0".
_WEIGHT = re.compile(r",\s*[-+.\deE]*$")
_NEGATIVE_WEIGHT = re.compile(r",\s*-[.\d]")
_NO_DESCRIPTION = re.compile("na|https?:.*", re.IGNORECASE)
_ROWS_TO_JUDGE = 50


def read_gene_sets(source: Source) -> Reading:
    if container_of(source) != "text" or _has_signatures(source):
        return read_signatures(open_table(source))
    lines: dict[int, list[str]] = {}
    for number, line in enumerate(read_lines(source, text_encoding(source)), start=1):
        if line.strip() and not line.startswith("#"):
            lines[number] = [cell.strip().strip('"') for cell in line.split("\t")]
        if len(lines) == _ROWS_TO_JUDGE and number in lines:
            _sets_in(source, lines)  # A large matrix is refused before it is read.
    format, sets = _sets_in(source, lines)
    members: dict[str, set[str]] = {}
    repeated = set()
    for name, genes in sets:
        if name in members:
            repeated.add(name)
        members.setdefault(name, set()).update(_WEIGHT.sub("", gene) for gene in genes if gene)
    rows = [(name, gene) for name in sorted(members) for gene in sorted(members[name])]
    if not rows:
        raise InputError(
            f"{source.filename} holds no gene set. In a GMT file, the genes start in column 3."
        )
    account = Account()
    account.leave_out("row", "no genes", [name for name, genes in members.items() if not genes])
    if any(_NEGATIVE_WEIGHT.search(gene) for _, genes in sets for gene in genes):
        account.warnings.append(
            "The weights after the genes are not read, so their signs are lost. For pathway "
            'activity, give a table with the columns "pathway", "gene" and "weight".'
        )
    if repeated:
        account.notes.append(f"Found more than once, and merged: {listed(sorted(repeated))}.")
    return reading_of(source, format, account, pd.DataFrame(rows, columns=["gene_set", "gene"]))


def _has_signatures(source: Source) -> bool:
    lines = (line for line in read_lines(source, text_encoding(source)) if line.strip())
    first = list(islice((line for line in lines if not line.startswith("#")), _ROWS_TO_JUDGE))
    separator = next((mark for mark in "\t;," if first and mark in first[0]), "\t")
    rows = [[cell.strip().strip('"') for cell in line.split(separator)] for line in first]
    return bool(rows) and is_signature_table(rows)


def _sets_in(
    source: Source, lines: dict[int, list[str]]
) -> tuple[str, list[tuple[str, list[str]]]]:
    """The format, and each name with its genes."""
    rows = list(lines.values())
    is_described = len(rows) > 2 and all(map(_NO_DESCRIPTION.fullmatch, rows[1]))
    if is_described or ".gmx" in f"{source.filename} {source.label}".lower():
        columns = zip_longest(*rows, fillvalue="")
        return "GMX", [(column[0], list(column[2:])) for column in columns if column[0]]
    if _is_table(rows[:_ROWS_TO_JUDGE]):
        raise InputError(f"{source.filename} {NOT_GENE_SETS}")
    for number, row in lines.items():
        if not row[0] or len(row) < 2:
            raise InputError(
                f"{source.filename}, row {number}: a GMT row has a set's name, a description and "
                "its genes, separated by tabs. Correct the row, or save the file with tabs."
            )
        if any("." in cell and is_number(cell) for cell in row[2:10]):
            raise InputError(
                f"{source.filename}, row {number}: this looks like a table of values, and not like "
                "gene sets. Add it as a layer or as the response."
            )
    return "GMT", [(row[0], row[2:]) for row in rows]


def _is_table(rows: list[list[str]]) -> bool:
    """Sets may be of one size and list Entrez ids, but have no header over them."""
    if len(rows) < 2 or len(rows[0]) < 2 or len({len(row) for row in rows[1:]}) > 1:
        return False
    # In capitals, PDC and CPD are genes.
    headings = [rows[0][0], *(cell for cell in rows[0][2:] if not cell.isupper())]
    numbers = [all(map(is_number, row[1:10])) for row in rows]
    return any(means(cell, *IDENTIFIERS) for cell in headings) or (
        all(numbers[1:]) and not numbers[0]
    )
