"""How public screens and pipelines write their files. `conventions` applies these declarations.

Columns are named by patterns on their headings in lower case, without spaces or punctuation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from theramark.panel import Direction
from theramark.readers.source import ReadOptions
from theramark.readers.text.vocabulary import Meaning

NO, YES = "no?|false|f|0", r"\+|y(es)?|true|t|1|x"


@dataclass(frozen=True)
class Drop:
    """The rows to leave out. With `if_any`, only where a row of the same `within` says that."""

    column: str
    cells: str
    reason: str
    if_any: str = ""
    within: Sequence[str] = ()


@dataclass(frozen=True)
class Publisher:
    """A file is a publisher's if it has all of the `columns`, and `names` along one side."""

    name: str = ""
    columns: Sequence[str] = ()
    meanings: Mapping[str, Meaning] = field(default_factory=dict)
    names: str = ""
    has_negatives: bool = False
    # What a column's values are, as the option `measure` would say it, and their direction.
    # For a matrix, the column is "".
    measures: Mapping[str, str] = field(default_factory=dict)
    higher_is: Mapping[str, Direction] = field(default_factory=dict)
    drops: Sequence[Drop] = ()
    # The rows of combinations, of which the two `within` one well become one.
    paired: Drop | None = None
    # For a column, a replacement for each pattern of its cells.
    rewrites: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    # Patterns on whole headings that capture the sample, best first, each with its measure.
    samples: Mapping[str, str] = field(default_factory=dict)
    # A pattern on the wells whose positive controls the publisher does not use.
    spare_positives: str = ""
    defaults: ReadOptions = field(default_factory=ReadOptions)
    # Why the file cannot be read, as the rest of a sentence that starts with its name.
    refusal: str = ""


# These hold in any file that has the column.
DROPS = (
    Drop("isdefaultentry(formodel)?", NO, "not the model's default profile"),
    Drop(
        "isdefaultentry(formodel)?",
        "",
        "not the model's default profile",
        f"(?i){YES}",
        ["modelid"],
    ),
    Drop("passedstrprofiling", NO, "the line failed STR profiling"),
    Drop("pass|qc(pass(ed)?|status)?", f"{NO}|fail.*", "failed quality control"),
    Drop("excluded?|omit(ted)?|outlier|masked", f"{YES}|exclu.*|outlier", "marked as excluded"),
    Drop("reverse|decoy", YES, "a decoy"),
    Drop("(potential)?contaminant", YES, "a contaminant"),
    Drop("codeclass", "positive|negative", "a control probe"),
    Drop("onlyidentifiedbysite", YES, "identified by a modified site alone"),
)
# In a response, these hold in a column that may say other things too.
MARKS = (
    Drop("used?|included?|valid|keep", NO, "marked as not to be used"),
    Drop(
        ".*(qc|flags?|comments?|notes?|remarks?)|(well|curve|fit|assay)?status",
        # Not "failed to reach an IC50", which is a result.
        r"(qc )?fail(ed)?( qc)?|(outlier|excluded?|reject(ed)?|omit(ted)?|invalid|masked)\b.*",
        "marked as failed or excluded",
    ),
)
# These hold for the name of any feature or cell line.
DROPPED_NAMES = {
    "__.+|X__[a-z].+|N_(unmapped|multimapping|noFeature|ambiguous)|no_feature|ambiguous|too_low_aQual"
    r"|not_aligned|alignment_not_unique|Unassigned_\w+|\*": "a counter of reads, and no gene",
    r"ERCC-\d{5}": "a spike-in",
    "(REV__|rev_|DECOY_).+": "a decoy",
    "(CON__|contam_|Cont_|cRAP-).+": "a contaminant",
    ".+_FAILED_STR": "the line failed STR profiling",
}

_BROAD_ID = r"(BRD:)?BRD-[A-Z]\d{8}-[\d-]{8}"
_INTENSITIES = ReadOptions(kind="protein", orientation="lines-in-columns")
_FILTERED = ReadOptions(min_depth=0, min_allele_fraction=0, max_population_frequency=1)
_DEPMAP_IDS = {
    "modelid": Meaning.CELL_LINE,
    "sequencingid|profileid|modelconditionid|isdefaultentry.*": Meaning.REMARK,
}
_NCI60 = {
    "nsc": Meaning.DRUG_ID,
    "cellname": Meaning.CELL_LINE,
    "expid": Meaning.REPLICATE,
    "releasedate|prefix|loghiconcentration|panel.*|cellnumber": Meaning.REMARK,
    "count.*|stddev.*": Meaning.SPREAD,
}
_MAXQUANT_SAMPLES = {
    "LFQ[ ._]intensity[ ._](.+)": "LFQ intensity",
    r"Reporter[ ._]intensity[ ._]corrected[ ._](?!.*__\d$)(\d.*)": "intensity",
    # "___2" is the part of a site's intensity from peptides with two modifications.
    r"Intensity[ ._](?!.*__\d$)(.+)": "intensity",
    "iBAQ[ ._](?!peptides)(.+)": "iBAQ",
}
_NCI60_MOLAR = Drop("concentrationunit", "[uv]", "doses by mass or volume")

PUBLISHERS = (
    Publisher(
        "DepMap mutations",
        ["modelid|depmapid|profileid", "hugosymbol", "variantinfo|isdeleterious"],
        _DEPMAP_IDS | {"af": Meaning.ALLELE_FRACTION},
        defaults=_FILTERED,
    ),
    Publisher(
        "A list of fusions",
        ["fusionname", "junctionreadcount"],
        refusal="lists gene fusions, which are not read as a list. Give a matrix with a row for "
        "each cell line, and 1 or 0 for each fusion.",
    ),
    Publisher("DepMap profiles", ["modelid", "isdefaultentry(formodel)?"], meanings=_DEPMAP_IDS),
    Publisher("CCLE mutations", ["hugosymbol", "alternativeallelereadscount"], defaults=_FILTERED),
    Publisher(
        "CCLE drug screen",
        ["cclecelllinename", "dosesum", "activitydatamedian"],
        {"cclecelllinename": Meaning.CELL_LINE, "activitydatamedian": Meaning.VIABILITY},
        defaults=ReadOptions(impossible_wells="keep"),
    ),
    Publisher(
        "PRISM secondary screen",
        ["broadid", "depmapid", "screenid", "auc"],
        {"name": Meaning.DRUG, "depmapid": Meaning.CELL_LINE, "rowname": Meaning.REMARK},
        measures={"ic50": "IC50 (µM)", "ec50": "EC50 (µM)"},
        higher_is={"auc": "resistant"},
        drops=[
            Drop(
                "screenid",
                "(?!MTS010).*",
                "redone in screen MTS010",
                if_any="MTS010",
                within=["broadid"],
            )
        ],
    ),
    Publisher(
        "PRISM repurposing screen",
        ["rowid", "broadid", "lfc"],
        {"rowid": Meaning.CELL_LINE, "culture|compoundplate": Meaning.REPLICATE},
        rewrites={"rowid": {r"(ACH-\d{6})::.*": r"\1"}},
        defaults=ReadOptions(dose_unit="µM"),
    ),
    Publisher(
        "PRISM fold changes",
        names=_BROAD_ID,
        has_negatives=True,
        measures={"": "log2 fold change"},
    ),
    Publisher("PRISM matrix", names=_BROAD_ID, higher_is={"": "resistant"}),
    Publisher("PRISM doses", names=r"BRD-[\w-]+::.+::.+", defaults=ReadOptions(dose_unit="µM")),
    Publisher(
        "GDSC fitted dose response",
        ["celllinename", "drugid", "rmse", "zscore", "auc"],
        {"nlme.*|icresultid|companyid|webrelease": Meaning.REMARK, "dataset.*": Meaning.CONDITION},
        measures={"(ln)?ic50": "ln IC50 (µM)", "zscore": "IC50 z-score"},
        higher_is={"auc|zscore": "resistant"},
    ),
    Publisher(
        "GDSC raw wells",
        ["barcode", "celllinename", "tag", "drugid", "conc", "intensity"],
        {
            "tag": Meaning.WELL_TYPE,
            "scanid": Meaning.PLATE,
            "researchproject|.*date.*|(master)?cellid|seedingdensity|drugsetid|assay|duration": (
                Meaning.REMARK
            ),
        },
        drops=[
            Drop("tag", ".*", "a failed well", if_any="FAIL", within=["barcode", "position"]),
            Drop("tag", "UN-USED|DMSO|SC", "unused, back-fill or a seeding control"),
            Drop("tag", "NC-0", "the plate has DMSO controls", if_any="NC-1", within=["barcode"]),
        ],
        paired=Drop("tag", ".*-C", "", within=["barcode", "scanid", "position"]),
        rewrites={"tag": {"NC-[01]": "control", "B": "blank", "PC.*": "positive control"}},
        defaults=ReadOptions(dose_unit="µM", viability_scale="counts"),
    ),
    Publisher(
        "Breeze wells",
        ["well", "plate", "drugname", "concentration", "screenname", "wellsignal"],
        {"screenname": Meaning.CELL_LINE, "wellsignal": Meaning.SIGNAL},
        rewrites={"drugname": {"(?i)cells": "untreated"}},
        spare_positives=r"\D+24",
        defaults=ReadOptions(dose_unit="nM", viability_scale="counts"),
    ),
    Publisher(
        "NCI-ALMANAC",
        ["nsc1", "nsc2", "conc1", "conc2", "cellname", "percentgrowthnotz"],
        {
            "cellname": Meaning.CELL_LINE,
            "percentgrowthnotz": Meaning.VIABILITY,
            "percentgrowth": Meaning.GR_VALUE,
            "study": Meaning.REPLICATE,
            r"combodrugseq|screener|testdate|panel.*|cellnbr|(prefix|sample|concindex)\d|valid"
            "|(test|control|tz)value|expectedgrowth|score": Meaning.REMARK,
        },
        defaults=ReadOptions(viability_scale="percent"),
    ),
    Publisher(
        "CTRP fitted curves",
        ["areaundercurve", "apparentec50umol"],
        {r"p\d.*|concptsfit|fitnumparam|predpvhighconc": Meaning.FIT},
        higher_is={"areaundercurve": "resistant"},
    ),
    Publisher(
        "CTRP doses",
        ["cpdavgpv", "cpdconcumol"],
        {"cpdavgpv": Meaning.VIABILITY, "cpdpredpv|cpdpverrorbar": Meaning.FIT},
        defaults=ReadOptions(viability_scale="fraction", impossible_wells="keep"),
    ),
    Publisher(
        "NCI-60 doses",
        ["nsc", "cellname", "concentration", "averageptc"],
        _NCI60 | {"averageptc": Meaning.VIABILITY, "averagegiprcnt": Meaning.GR_VALUE},
        drops=[_NCI60_MOLAR],
        defaults=ReadOptions(dose_scale="log10", viability_scale="percent"),
    ),
    Publisher(
        "NCI-60 endpoints",
        ["nsc", "cellname", "loghiconcentration", "average"],
        _NCI60,
        # GI50, TGI, LC50 and IC50 have the same headings.
        measures={"average": "log10 {file} (M)"},
        higher_is={"average": "resistant"},
        drops=[_NCI60_MOLAR],
    ),
    Publisher(
        "CellMiner drug activity",
        ["nsc[a-z]?", "drugname", "fdastatus", "brmcf7"],
        {"total.*|failurereason": Meaning.REMARK, "experimentname": Meaning.REPLICATE},
        higher_is={"": "sensitive"},  # −log10 GI50, or its z-scores.
    ),
    Publisher(
        "Cell Model Passports",
        ["geneid", "(gene)?symbol", r"sidm\d{5}"],
        {"(gene)?symbol": Meaning.GENE},
    ),
    Publisher(
        "Cell Model Passports",
        ["modelid", "geneid", "genesymbol", "datasource"],
        {"genesymbol": Meaning.GENE, "datasetid|duplicate": Meaning.REMARK},
        drops=[Drop("datasource", "Broad", "Sanger profiled it too", "Sanger", ["modelid"])],
    ),
    Publisher(
        "Breeze wells",
        ["well", "plate", "drugname", "concentration", "screenname"],
        {"screenname": Meaning.CELL_LINE},
        drops=[Drop("drugname", "cells", "cells without solvent")],
        rewrites={"drugname": {"(?i)neg": "DMSO"}},
        defaults=ReadOptions(dose_unit="nM"),
    ),
    Publisher(
        "MaxQuant SILAC",
        [
            "(majority)?proteinids|positionswithinproteins",
            "intensityl",
            "intensityh",
            "intensityh.+",
        ],
        {"genenames": Meaning.GENE},
        # Each label is a sample of its own.
        samples={r"Intensity[ ._](?!.*__\d$)([LMH][ ._].+)": "intensity"},
        defaults=_INTENSITIES,
    ),
    Publisher(
        "MaxQuant sites",
        ["positionswithinproteins", "(reporter)?intensity.+"],
        {"genenames": Meaning.GENE},
        samples=_MAXQUANT_SAMPLES,
        defaults=_INTENSITIES,
    ),
    Publisher(
        "MaxQuant protein groups",
        ["(majority)?proteinids", "(lfqintensity|intensity|ibaq|reporterintensity).+"],
        {"genenames": Meaning.GENE},
        samples=_MAXQUANT_SAMPLES,
        defaults=_INTENSITIES,
    ),
    Publisher(
        "Perseus matrix",
        ["tgenenames", "t(majority)?proteinids"],
        {"tgenenames": Meaning.GENE, "t(majority)?proteinids": Meaning.FEATURE},
        drops=[Drop("c(reverse|(potential)?contaminant)", YES, "a decoy or contaminant")],
        defaults=_INTENSITIES,
    ),
    Publisher(
        "FragPipe proteins",
        ["proteinid", "entryname", "proteinprobability"],
        {"gene(name)?": Meaning.GENE},
        samples={
            "(.+) MaxLFQ Intensity": "LFQ intensity",
            "(.+?)(?<! Unique)(?<! Total) Intensity": "intensity",
        },
        defaults=_INTENSITIES,
    ),
    Publisher(
        "TMT-Integrator",
        ["index", "maxpepprob", "referenceintensity"],
        {"numberpsm|maxpepprob|referenceintensity": Meaning.ANNOTATION},
        defaults=_INTENSITIES.model_copy(update={"name_column": "Index"}),
    ),
    Publisher(
        "Proteome Discoverer",
        ["accession", r"abundances?(normalized)?f\d.+"],
        {"genesymbol": Meaning.GENE, "accession": Meaning.FEATURE},
        # A sample goes by its study factors or, without any, by its file and channel.
        samples={
            rf"{quantity}: {sample}": "intensity"
            for quantity in (r"Abundances \(Normalized\)", "Abundance")
            for sample in (r"F\d+: (?:\w+, )?(?:Sample|Control), (.+)", r"(F\d.+)")
        },
        defaults=_INTENSITIES,
    ),
    Publisher(
        "DIA-NN report",
        ["run", "proteingroup", "genes", "pgmaxlfq"],
        # Each precursor's row repeats its protein's quantity.
        {
            ".*": Meaning.REMARK,
            "run": Meaning.CELL_LINE,
            "genes": Meaning.GENE,
            "proteingroup": Meaning.FEATURE,
            "pgmaxlfq": Meaning.VALUE,
        },
        measures={"pgmaxlfq": "LFQ intensity"},
        defaults=ReadOptions(kind="protein", name_column="Genes", value_column="PG.MaxLFQ"),
    ),
    Publisher(
        "DIA-NN protein groups",
        ["proteingroup", "proteinnames", "genes"],
        {"genes": Meaning.GENE, "n(proteotypic)?sequences": Meaning.ANNOTATION},
        defaults=_INTENSITIES,
    ),
    Publisher(
        "Spectronaut protein groups",
        ["pgproteingroups", ".+pgquantity"],
        {"pggenes": Meaning.GENE, "pgproteingroups": Meaning.FEATURE},
        samples={r"(?:\[\d+\] )?(.+)\.PG\.Quantity": "intensity"},
        defaults=_INTENSITIES,
    ),
    Publisher(
        "featureCounts",
        ["geneid", "chr", "start", "end", "strand", "length"],
        defaults=ReadOptions(kind="rna", measure="count", orientation="lines-in-columns"),
    ),
)
