"""A list of variant calls, such as a MAF, filtered into a matrix of 1 (mutant) and 0."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray, FloatArray, IntArray
from theramark.errors import InputError
from theramark.readers import limits
from theramark.readers.formats.cells import Cells, pairs_of
from theramark.readers.layouts import keys
from theramark.readers.layouts.calls.effects import (
    base_changes,
    base_columns,
    change_column,
    harmless,
    is_plainly_headed,
    names_consequences,
    protein_changes,
    rows_without_call,
    same_changes,
)
from theramark.readers.layouts.calls.vcf import is_vcf, listed_calls
from theramark.readers.layouts.naming import name_lines
from theramark.readers.publishers import YES
from theramark.readers.source import MutationLevel, Reading, ReadOptions
from theramark.readers.tables.account import reading_of
from theramark.readers.tables.table import Table
from theramark.readers.text.numbers import is_missing
from theramark.readers.text.vocabulary import Meaning
from theramark.readers.values.grid import Grid, date_warnings
from theramark.readers.values.mutations import too_common
from theramark.wording import counted

# The paper kept mutations of 3 to 42 of its 45 lines.
_DEFAULTS = ReadOptions(
    mutation_level="gene",
    min_depth=10,
    min_allele_fraction=0.1,
    max_population_frequency=0.01,
    min_mutated_lines=3,
    max_mutated_fraction=0.94,
)
# ANNOVAR may put a splice site's transcripts after its gene, in brackets.
_BETWEEN_GENES = re.compile(r"\s*[;,]\s*|\([^()]*[:=][^()]*\)")

_PASSED = re.compile(r"(?i)pass(ed)?|keep|ok|accept(ed)?")
# Any other failure leaves a doubt, and does not show the line to be wild type.
_ARTEFACT = re.compile(r"(?i)normal|pon\b|germline|common|artifact|contamin|reject")
_RARE = 0.01
_ENOUGH_READS = 10


class Support(NamedTuple):
    """NaN where the file does not say."""

    depth: FloatArray
    fraction: FloatArray


def looks_like_calls(table: Table) -> bool:
    if is_vcf(table):
        return True
    gene = table.column_for(Meaning.GENE)
    if gene is None or table.type_of(gene) not in ("text", "calls"):
        return False
    if change_column(table) or all(map(table.column_for, (Meaning.REFERENCE, Meaning.ALTERNATIVE))):
        return True
    told_by = [c for c in table.columns_for(Meaning.CONSEQUENCE) if not table.is_numeric(c)]
    if any(is_plainly_headed(table, column) for column in told_by):
        return True
    if keys.line_column(table) is None:
        return False
    # Beside copy numbers, an "effect" is a gain or a loss.
    if any(map(table.is_numeric, table.outer_columns)):
        return len(table.columns) == 2 or any(names_consequences(table, c) for c in told_by)
    return len(table.columns) == 2 or bool(told_by)


def read_calls(table: Table) -> Reading:
    """A line that the file names is profiled, even if none of its calls passes the filters."""
    profiled: list[str] = []  # A VCF names its lines, whether or not they have a call.
    if is_vcf(table):
        table, profiled = listed_calls(table)
    account, options = table.account, _options(table)
    line, gene = _key_columns(table)
    if profiled:
        lines, genes = table.cells(line), table.cells(gene)
    else:
        lines, genes = keys.filled_calls(table, line, gene, change_column(table))
    labels = profiled or lines.names
    named_lines = name_lines(table, labels, [] if profiled else np.bincount(lines.codes).tolist())
    name_of = {label: each.name for label, each in zip(labels, named_lines, strict=True)}
    lines, line_names = lines.map(name_of.__getitem__), sorted(set(name_of.values()) - {""})
    genes = genes.map(lambda name: "" if name in (".", "Unknown") else name)
    account.notes.append(
        f"Read {counted(len(table), 'call')} in {counted(len(line_names), 'cell line')}."
    )
    account.warnings += date_warnings(genes.names)

    kept, sure = _filtered(table, lines, genes, len(line_names), options)
    rows, genes = _each_gene(genes)
    lines, kept, sure = lines.take(rows), kept[rows], sure[rows]
    features = _features(table, rows, genes, options.mutation_level or "gene")
    carriers = _carriers(features.codes[sure], lines.codes[sure], len(features.names))
    chosen = _chosen_features(table, features, carriers, len(line_names), options)

    limits.check_shape(table.filename, len(line_names), len(chosen))
    values = np.zeros((len(chosen), len(line_names)))
    down = pd.Index(chosen).get_indexer(pd.Index(features.names))[features.codes]
    across = pd.Index(line_names).get_indexer(pd.Index(lines.names))[lines.codes]
    kept, sure = kept & (down >= 0), sure & (down >= 0)
    values[down[kept], across[kept]] = np.nan  # A doubtful call leaves the line unknown.
    values[down[sure], across[sure]] = 1
    account.notes.append("A cell line that the file does not name is missing, not wild type.")
    account.options |= options.model_dump(include=set(_DEFAULTS.model_fields_set))
    account.options.update(layout="variants", kind="mutation", scale="binary", transform="none")
    if not profiled:
        account.options |= {"line_column": line, "gene_column": gene}
        account.choices |= dict.fromkeys(["line_column", "gene_column"], table.columns)
    synonyms = keys.other_names(table, line, lines)
    account.use(line, gene)
    table.close_account()
    frame = Grid(values, chosen, line_names, account).table("feature")
    named = set(chosen)
    pairs = zip(chosen, chosen, strict=True) if features is genes else pairs_of(features, genes)
    symbols = {f: (g,) for f, g in pairs if f in named and g[0].isalpha()}
    is_maf = table.find("Tumor_Sample_Barcode") and not table.publisher.name
    format = "MAF" if is_maf else table.format
    return reading_of(table.source, format, account, frame, genes=symbols, synonyms=synonyms)


def _filtered(
    table: Table, lines: Cells, genes: Cells, line_count: int, options: ReadOptions
) -> tuple[BoolArray, BoolArray]:
    """The rows that may be mutations, and those of them that surely are."""
    wild, unknown = rows_without_call(table, lines, genes)
    table.report(wild, "marked as no mutation, so the line counts as wild type")
    share = options.max_mutated_fraction or 1
    everywhere = _in_nearly_every_line(table, genes, lines, ~(wild | unknown), line_count, share)
    kept, support = ~wild, _support_of(table)
    for reason, fails in (
        ("no cell line or no gene", ~(lines.where(bool) & genes.where(bool))),
        *_false_calls(table, genes, protein_changes(table), support, options),
        (f"the same change in over {share:.0%} of lines", everywhere),
    ):
        table.report(kept & fails, reason, "call")
        kept &= ~fails
    sure = kept.copy()
    for reason, fails in (
        ("no genotype or mutation stated", unknown),
        *_doubtful_calls(table, support, options),
    ):
        table.report(sure & fails, f"{reason}, so the line counts as not known", "call")
        sure &= ~fails
    return kept, sure


def _each_gene(genes: Cells) -> tuple[IntArray, Cells]:
    """A call in overlapping genes, "KRAS;LYRM5", counts for each: its row, and the gene."""
    if not _BETWEEN_GENES.search("".join(genes.names)):
        return np.arange(len(genes)), genes
    parts = [list(filter(None, _BETWEEN_GENES.split(name))) or [""] for name in genes.names]
    sizes = np.array(list(map(len, parts)))
    counts = sizes[genes.codes]
    rows = np.arange(len(genes)).repeat(counts)
    within = np.arange(len(rows)) - (counts.cumsum() - counts)[rows]
    each = Cells.of([gene for part in parts for gene in part])
    return rows, each.take((sizes.cumsum() - sizes)[genes.codes[rows]] + within)


def _options(table: Table) -> ReadOptions:
    """Calls that have passed the caller's own filter are not filtered again."""
    filtered = {"min_depth": 0, "min_allele_fraction": 0} if _has_passed(table) else {}
    return _DEFAULTS.model_copy(update=filtered | table.options.model_dump(exclude_none=True))


def _key_columns(table: Table) -> tuple[str, str]:
    if (line := keys.line_column(table)) is None:
        raise table.must_choose("the cell lines", "line_column", table.columns)
    gene = table.given("gene_column") or table.column_for(Meaning.GENE, Meaning.FEATURE)
    if gene is None:
        raise table.must_choose("the genes", "gene_column", table.columns)
    # DepMap's and Sanger's ids are unambiguous, where names are not.
    ids = table.find("ModelID") or table.find("DepMap_ID")
    return table.given("line_column") or ids or line, gene


def _features(table: Table, rows: IntArray, genes: Cells, level: MutationLevel) -> Cells:
    if level == "gene":
        return genes
    changes = [protein_changes(table), base_changes(table)]
    wanted, other = changes if level == "protein-change" else changes[::-1]
    if not any(wanted.names):
        needs = (
            "a column such as HGVSp_Short or Protein_Change"
            if level == "protein-change"
            else "the columns Chromosome, Start_Position, Reference_Allele and Tumor_Seq_Allele2"
        )
        raise InputError(f"{table.place()}: the {level} level needs {needs}. Use the gene level.")
    # A splice-site call has no protein change, so it goes by its base.
    change = wanted.join(other, lambda first, second: first or second or "other")
    return genes.join(change.take(rows), "{}_{}".format)


def _carriers(codes: IntArray, lines: IntArray, count: int = 0) -> IntArray:
    """For each of `count` codes, the number of lines that have it."""
    width = int(lines.max(initial=0)) + 1
    return np.bincount(pd.unique(codes.astype(np.int64) * width + lines) // width, minlength=count)


def _in_nearly_every_line(
    table: Table, genes: Cells, lines: Cells, called: BoolArray, count: int, share: float
) -> BoolArray:
    """Counted before the other filters, which would thin an artefact out until it looked real."""
    found = np.zeros(len(table), dtype=bool)
    table.account.use(*base_columns(table))
    if _carriers(genes.codes, lines.codes).max() <= share * count:
        return found
    changes = same_changes(table, genes)
    carriers = _carriers(changes[called], lines.codes[called], int(changes.max()) + 1)[changes]
    rows = np.flatnonzero(carriers > share * count)
    found[rows] = too_common(genes.take(rows).tolist(), carriers[rows], count, share)
    return found


def _chosen_features(
    table: Table, features: Cells, carriers: IntArray, lines: int, options: ReadOptions
) -> list[str]:
    fewest, share = options.min_mutated_lines or 1, options.max_mutated_fraction or 1
    names = np.array(features.names, dtype=object)
    rare = carriers < fewest
    common = too_common(features.names, carriers, lines, share) & ~rare
    for dropped, reason in (
        (rare & (carriers > 0), f"mutant in fewer than {fewest} lines"),
        (common, f"mutant in over {share:.0%} of lines"),
    ):
        table.account.leave_out("feature", reason, sorted(names[dropped]))
    if (rare | common).all():
        raise InputError(
            f"{table.filename}: no mutation is left after filtering. {table.account.in_words()} "
            "Loosen the filter that dropped them, such as min_mutated_lines."
        )
    return sorted(names[~rare & ~common])


def _has_passed(table: Table) -> bool:
    column = table.column_for(Meaning.FILTER)
    return column is not None and any(map(_PASSED.fullmatch, table.cells(column).names))


def _false_calls(
    table: Table, genes: Cells, changes: Cells, support: Support, options: ReadOptions
) -> Iterator[tuple[str, BoolArray]]:
    """Each reason, with the rows that it holds for. An empty cell passes, and so does a hotspot."""
    no_hotspot = np.ones(len(table), dtype=bool)
    for column in table.columns_for(Meaning.HOTSPOT):
        no_hotspot &= ~table.use(column).where(re.compile(YES, re.IGNORECASE).fullmatch)
    # A promoter's hotspot changes no protein. A silent change beside a coding hotspot does neither.
    is_harmless, is_silent = harmless(table, changes)
    yield "no effect on the protein", is_harmless & (no_hotspot | is_silent)
    yield "rejected by the caller's filter", _filter(table).where(_ARTEFACT.search)
    yield "no read of the variant", (support.fraction == 0) & ~(support.depth < _ENOUGH_READS)
    if (frequency := _population_frequency(table)) is not None:
        limit = options.max_population_frequency or 0
        yield f"a population frequency over {limit:g}", (frequency > limit) & no_hotspot
    yield "an HLA or MUC gene", genes.where(re.compile(r"HLA-|MUC\d").match)


def _doubtful_calls(
    table: Table, support: Support, options: ReadOptions
) -> Iterator[tuple[str, BoolArray]]:
    yield "not passed by the caller's filter", _filter(table).where(bool)
    yield f"fewer than {options.min_depth} reads", support.depth < (options.min_depth or 0)
    yield "few reads, and none of the variant", support.fraction == 0
    least = options.min_allele_fraction or 0
    yield f"an allele fraction under {least:g}", support.fraction < least


def _filter(table: Table) -> Cells:
    """Why each call failed, or nothing."""
    cells = table.use(table.column_for(Meaning.FILTER))
    return cells.map(lambda text: "" if is_missing(text) or _PASSED.fullmatch(text) else text)


def _support_of(table: Table) -> Support:
    alt, ref, depth = (
        _numbers(table, table.column_for(meaning))
        for meaning in (Meaning.ALTERNATIVE_READS, Meaning.REFERENCE_READS, Meaning.DEPTH)
    )
    depth = np.where(np.isnan(depth), alt + ref, depth)
    # A call has reads, so 0 and -1 stand for "not recorded".
    depth = np.where(depth > 0, depth, np.nan)
    fraction = alt / depth
    if np.isnan(fraction).all():
        column = table.column_for(Meaning.ALLELE_FRACTION)
        if column is None and _meaning_of_af(table) == Meaning.ALLELE_FRACTION:
            column = table.find("AF")
        fraction = _numbers(table, column)
        fraction = fraction / 100 if (fraction > 1).any() else fraction
    return Support(depth, fraction)


def _meaning_of_af(table: Table) -> Meaning | None:
    """A column headed "AF" may be an allele fraction or a population's frequency."""
    column = table.find("AF")
    if column is None or table.means(column, Meaning.ALLELE_FRACTION):
        return None
    if any(map(table.find, ("AFR_AF", "AF_afr", "AF_popmax", "AF_grpmax"))):
        return Meaning.POPULATION_FREQUENCY
    values = _frequencies(table, [column])
    if others := table.columns_for(Meaning.POPULATION_FREQUENCY):
        values = values[~(_frequencies(table, others) > _RARE)]
    # No caller finds most of its variants in so few of the reads.
    if (values < _RARE).sum() > (values >= _RARE).sum():
        return Meaning.POPULATION_FREQUENCY
    is_annotated = any(re.match(r"Tumor_Sample_Barcode|Func\.", name) for name in table.columns)
    return None if is_annotated else Meaning.ALLELE_FRACTION


def _numbers(table: Table, column: str | None) -> FloatArray:
    if column is None:
        return np.full(len(table), np.nan)
    table.account.use(column)
    return table.numbers(column, missing=["__UNKNOWN__"])


def _population_frequency(table: Table) -> FloatArray | None:
    columns = table.columns_for(Meaning.POPULATION_FREQUENCY)
    if (bare := table.find("AF")) and _meaning_of_af(table) == Meaning.POPULATION_FREQUENCY:
        columns.append(bare)
    table.account.use(*columns)
    return _frequencies(table, columns) if columns else None


def _frequencies(table: Table, columns: list[str]) -> FloatArray:
    """The highest in any of the columns. Older files put the allele first: "A:0.02"."""
    highest = np.full(len(table), np.nan)
    for cells in map(table.cells, columns):
        bare = (re.sub(r"^[ACGT-]+:|&.*|,[ACGT-]+:.*", "", text) for text in cells.names)
        highest = np.fmax(highest, table.parse_numbers(bare)[cells.codes])
    return highest
