"""A VCF that SnpEff, VEP or ANNOVAR annotated, as a list with a row for each line's variant."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from theramark.arrays import BoolArray, IntArray
from theramark.errors import InputError
from theramark.readers.formats.cells import Cells
from theramark.readers.formats.rows import Block, HeldBody
from theramark.readers.layouts.calls.effects import harmless, protein_changes
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, means
from theramark.readers.values.mutations import MISSING_CALL_ANSWERS

_FIXED = ["CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
# For a sample whose allele is not known.
_ANY_ALLELE = -1

_DECLARED = re.compile(r"##INFO=<ID=([\w.]+),(?:.*Format: ?([\w|+.-]+))?")
# SnpEff's fields, under the names that VEP has for them.
_SNPEFF_FIELDS = ["Allele", "Consequence", "IMPACT", "SYMBOL", *[""] * 6, "HGVSp"]
_ANNOVAR_FIELDS = {
    "Gene": "SYMBOL",
    "ExonicFunc": "ExonicFunc.refGene",
    "Func": "Func.refGene",
    "AAChange": "AAChange.refGene",
}
_WANTED = (
    Meaning.CONSEQUENCE,
    Meaning.IMPACT,
    Meaning.PROTEIN_CHANGE,
    Meaning.POPULATION_FREQUENCY,
)


def is_vcf(table: Table) -> bool:
    return table.header[: len(_FIXED)] == _FIXED


def listed_calls(vcf: Table) -> tuple[Table, list[str]]:
    """The calls, and all of the file's samples."""
    samples = vcf.columns[len(_FIXED) + 1 :]
    if not samples:
        raise InputError(
            f"{vcf.filename} is a VCF without samples, so it says nothing of any cell line. "
            "Merge the lines' files into one, as `bcftools merge` does."
        )
    has_genotypes = vcf.cells(vcf.columns[len(_FIXED)]).where(re.compile("GT(:|$)").match)
    vcf = vcf.without(~has_genotypes, "no genotypes, since FORMAT does not start with GT")
    effects = _effects_in(vcf)
    # One row for each allele and gene: one that changes the protein, if there is any.
    annotations = _as_table(vcf, effects)
    effects = effects[~harmless(annotations, protein_changes(annotations))[0]]
    effects = effects.drop_duplicates(["record", "allele", "SYMBOL"])
    coding = np.isin(np.arange(len(vcf)), effects["record"])
    carriers = _carriers(vcf.without(~coding, "no effect on a protein"), samples)
    carriers["record"] = np.flatnonzero(coding)[carriers["record"]]
    # An annotation that fits none of the alleles may be that of any.
    doubtful = [
        carriers[carriers["allele"] == _ANY_ALLELE].drop(columns="allele").merge(effects),
        carriers[carriers["allele"] > 0].assign(allele=0).merge(effects),
    ]
    calls = pd.concat(
        [carriers.merge(effects).assign(GT="1"), pd.concat(doubtful).assign(GT="./.")],
        ignore_index=True,
    )
    unused = coding & ~np.isin(np.arange(len(vcf)), calls["record"])
    vcf.report(unused, "no line has an allele that changes a protein")
    if calls.empty:
        raise vcf.nothing_left()
    for name in ("CHROM", "POS", "REF", "FILTER"):
        calls[name] = vcf.text(name).to_numpy()[calls["record"]]
    own = calls.pop("FT").fillna("")
    passed = calls["FILTER"].isin(["PASS", ".", ""])
    calls["FILTER"] = calls["FILTER"].mask(passed & ~own.isin([".", ""]), own)
    return _as_table(vcf, calls), samples


def _carriers(vcf: Table, samples: list[str]) -> pd.DataFrame:
    """A row for each allele of each sample, with its reads and its own filter."""
    formats = vcf.cells(vcf.columns[len(_FIXED)])
    parts, gaps, references = [], [], 0

    def rows_at(rows: slice, columns: slice, places: IntArray, allele: int) -> pd.DataFrame:
        down, across = np.divmod(places, columns.stop - columns.start)
        names = np.array(samples[columns], dtype=object)[across]
        return pd.DataFrame({"record": down + rows.start, "sample": names, "allele": allele})

    for block in vcf.blocks(samples):
        genotypes = Cells.of(pc.list_element(pc.split_pattern(block.cells, ":", max_splits=1), 0))
        alleles = [{int(each) for each in re.findall(r"\d+", name)} for name in genotypes.names]
        is_reference = np.array([each == {0} for each in alleles])[genotypes.codes]
        references += int(is_reference.sum())
        gaps.append((block[:2], np.array([not each for each in alleles])[genotypes.codes]))
        unread = np.flatnonzero(is_reference & _has_no_reads(block, formats))
        parts.append(rows_at(*block[:2], unread, _ANY_ALLELE))
        for allele in set().union(*alleles) - {0}:
            places = np.flatnonzero(np.array([allele in each for each in alleles])[genotypes.codes])
            rows = rows_at(*block[:2], places, allele)
            keys = formats.take(rows["record"].to_numpy())
            parts.append(rows.assign(**_support(block.cells.take(places), keys, allele)))
    if _gaps_are_unknown(vcf, sum(int(each.sum()) for _, each in gaps), references):
        parts += [rows_at(*at, np.flatnonzero(each), _ANY_ALLELE) for at, each in gaps]
    columns = ["record", "sample", "allele", "t_alt_count", "t_depth", "FT"]
    return pd.concat(parts, ignore_index=True).reindex(columns=columns, fill_value="")


def _has_no_reads(block: Block, formats: Cells) -> BoolArray:
    """GATK writes 0/0 with a depth of 0 for a sample that it could not call."""
    found = np.zeros(len(block.cells), dtype=bool)
    places = _places(formats.take(block.rows), "DP").repeat(block.width)
    for at in set(_places(formats, "DP").tolist()) - {-1}:
        is_zero = pc.match_substring_regex(block.cells, f"^(?:[^:]*:){{{at}}}0(?::|$)")
        found |= is_zero.to_numpy(zero_copy_only=False) & (places == at)
    return found


def _support(cells: pa.Array, formats: Cells, allele: int) -> dict[str, "pd.Series[str]"]:
    """AD has the reads of each allele from the reference on. VarScan's has the variant's alone."""
    reads, depth, own = (_field(cells, ":", _places(formats, key)) for key in ("AD", "DP", "FT"))
    is_list = pc.match_substring(reads, ",").to_numpy(zero_copy_only=False)
    lists = pc.split_pattern(reads, ",")
    counts = pd.to_numeric(lists.flatten().to_pandas(), errors="coerce").fillna(0)
    total = pd.Series(np.bincount(pc.list_parent_indices(lists), counts, len(cells)))
    return {
        "t_alt_count": _field(reads, ",", np.where(is_list, allele, 0)).to_pandas(),
        "t_depth": depth.to_pandas().mask(is_list & (total > 0), total.astype("str")),
        "FT": own.to_pandas(),
    }


def _places(formats: Cells, key: str) -> IntArray:
    """Where each row's FORMAT has a key, or −1."""
    each = (name.split(":") for name in formats.names)
    return np.array([keys.index(key) if key in keys else -1 for keys in each])[formats.codes]


def _field(cells: pa.Array, separator: str, places: IntArray) -> pa.Array:
    """Empty where a cell has no such field, since the last ones may be left out."""
    lists = pc.split_pattern(cells, separator)
    offsets = lists.offsets.to_numpy()
    lacking = (places < 0) | (places >= np.diff(offsets))
    return lists.values.take(pa.array(offsets[:-1] + places, mask=lacking)).fill_null("")


def _gaps_are_unknown(vcf: Table, gaps: int, references: int) -> bool:
    """Merging files writes "./." for each line that lacks a variant, and hardly ever 0/0."""
    if not gaps:
        return False
    account, given = vcf.account, vcf.options.missing_calls
    answer = account.options["missing_calls"] = given or ("missing" if references else "wild-type")
    if not (given or references):
        account.notes.append(
            'No genotype is 0/0, as in files that were merged, so "./." counts as wild type.'
        )
    elif not given and gaps > references:
        account.ask(
            'More genotypes are "./." than 0/0, as in files that were merged, and they count as '
            'missing. Does "./." mean wild type here?',
            "missing_calls",
            MISSING_CALL_ANSWERS,
        )
    return answer == "missing"


def _as_table(vcf: Table, rows: pd.DataFrame) -> Table:
    texts = rows.drop(columns=["record", "allele"]).astype("str").fillna("")
    arrow = pa.Table.from_pandas(texts, preserve_index=False)
    columns = [column.cast(pa.string()) for column in arrow.columns]
    return replace(
        vcf,
        format="VCF",
        header=texts.columns.tolist(),
        sample=texts.head(200).to_numpy().tolist(),
        body=HeldBody(columns, vcf.body.row_numbers[rows["record"]]),
        positions=list(range(len(columns))),
        sheets=None,
    )


def _effects_in(vcf: Table) -> pd.DataFrame:
    """A row for each annotation, with its record, ALT, and the number of its allele, or else 0."""
    info = vcf.text("INFO")
    declared = {m[1]: m[2] or "" for m in map(_DECLARED.match, vcf.title_texts) if m}
    keys = {*declared, *re.findall(r"(?:^|;)([\w.]+)=", ";".join(vcf.head("INFO")))}
    frequencies = sorted(key for key in keys if means(key, Meaning.POPULATION_FREQUENCY))
    effects = _listed_effects(vcf, info, declared, frequencies)
    effects = _annovar_effects(info, frequencies) if effects is None else effects
    if effects.empty:
        raise InputError(
            f"{vcf.filename} is a VCF that names no genes. Annotate it with SnpEff, VEP or ANNOVAR."
        )
    effects = effects.reset_index(names="record")
    alts = vcf.text("ALT").to_numpy()[effects["record"]]
    return effects.assign(ALT=list(map(_of_allele, alts, effects["allele"])))


def _listed_effects(
    vcf: Table, info: "pd.Series[str]", declared: dict[str, str], frequencies: list[str]
) -> pd.DataFrame | None:
    """Other tools, such as SpliceAI, declare a format too."""
    formats = {key: text.split("|") for key, text in declared.items()}
    vep = {key: names for key, names in formats.items() if {"Consequence", "SYMBOL"} <= set(names)}
    for key, names in [*vep.items(), ("ANN", _SNPEFF_FIELDS)]:
        entries = _info_values(info, key).dropna()
        if entries.empty:
            continue
        fields = entries.str.split(",").explode().str.split("|", expand=True)
        fields = fields.fillna("").reindex(columns=range(len(names)), fill_value="")
        kept = {at: name for at, name in enumerate(names) if means(name, *_WANTED)}
        effects = fields[list(kept)].rename(columns=kept)
        effects["SYMBOL"] = fields[names.index("SYMBOL")]
        said = fields[names.index("Allele")] if "Allele" in names else [""] * len(fields)
        refs, alts = (vcf.text(name).to_numpy()[fields.index] for name in ("REF", "ALT"))
        effects["allele"] = [
            _allele(*each, is_vep=key in vep) for each in zip(said, refs, alts, strict=True)
        ]
        if "ALLELE_NUM" in names:
            numbers = fields[names.index("ALLELE_NUM")]
            effects["allele"] = [int(text) if text.isdecimal() else 0 for text in numbers]
        for name in frequencies:
            values = _info_values(info, name).fillna("").to_numpy()[fields.index]
            effects[f"{name} "] = list(map(_of_allele, values, effects["allele"]))
        return effects
    return None


def _annovar_effects(info: "pd.Series[str]", frequencies: list[str]) -> pd.DataFrame:
    """Each allele has a block of its own."""
    blocks = info.str.split("ALLELE_END").explode().astype("str")
    patterns = {new: rf"{old}\.\w*Gene\w*" for old, new in _ANNOVAR_FIELDS.items()}
    patterns |= {name: re.escape(name) for name in frequencies}
    effects = pd.DataFrame({name: _info_values(blocks, key) for name, key in patterns.items()})
    for name in _ANNOVAR_FIELDS.values():
        effects[name] = effects[name].str.replace(r"\x3b", ";")
    effects["allele"] = blocks.groupby(level=0).cumcount() + 1
    return effects.dropna(subset="SYMBOL").fillna("")


def _info_values(info: "pd.Series[str]", key: str) -> "pd.Series[str]":
    return info.str.extract(rf"(?:^|;){key}=([^;]*)")[0]


def _of_allele(values: str, allele: int) -> str:
    each = values.split(",")
    return each[allele - 1] if 0 < allele <= len(each) else each[0]


def _allele(said: str, ref: str, alts: str, *, is_vep: bool) -> int:
    """VEP leaves out the first base of insertions and deletions, where all alleles share it."""
    if "," not in alts:
        return 1
    names = alts.split(",")
    bases = [name for name in names if name.isalpha()]
    is_indel = any(len(name) != len(ref) for name in bases)
    if is_vep and is_indel and all(name[0] == ref[:1] for name in bases):
        names = [name[1:] or "-" if name in bases else name for name in names]
    return names.index(said) + 1 if said in names else 0
