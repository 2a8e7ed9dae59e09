"""What SnpEff, VEP or ANNOVAR wrote about each allele in a VCF's INFO column."""

import re

import pandas as pd

from theramark.errors import InputError
from theramark.readers.tables.table import Table
from theramark.readers.text.vocabulary import Meaning, means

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


def effects_in(vcf: Table) -> pd.DataFrame:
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
        entries = _values(info, key).dropna()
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
            values = _values(info, name).fillna("").to_numpy()[fields.index]
            effects[f"{name} "] = list(map(_of_allele, values, effects["allele"]))
        return effects
    return None


def _annovar_effects(info: "pd.Series[str]", frequencies: list[str]) -> pd.DataFrame:
    """Each allele has a block of its own."""
    blocks = info.str.split("ALLELE_END").explode().astype("str")
    patterns = {new: rf"{old}\.\w*Gene\w*" for old, new in _ANNOVAR_FIELDS.items()}
    patterns |= {name: re.escape(name) for name in frequencies}
    effects = pd.DataFrame({name: _values(blocks, key) for name, key in patterns.items()})
    for name in _ANNOVAR_FIELDS.values():
        effects[name] = effects[name].str.replace(r"\x3b", ";")
    effects["allele"] = blocks.groupby(level=0).cumcount() + 1
    return effects.dropna(subset="SYMBOL").fillna("")


def _values(info: "pd.Series[str]", key: str) -> "pd.Series[str]":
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
