"""What a column's heading means. Every layout asks here."""

import re
from collections.abc import Callable, Sequence
from enum import Enum
from functools import lru_cache
from itertools import groupby

from theramark.measure import POTENCY_PREFIX


class Meaning(Enum):
    """Each value describes such a column where it is left out."""

    CELL_LINE = "another name of the cell line"
    LINE_ID = "an id of the cell line"
    DRUG = "another name of the drug"
    DRUG_ID = "an id of the drug"
    PARTNER = "the second drug of a combination"
    FEATURE = "another name of the feature"
    GENE = "a gene symbol"
    FORMER_SYMBOL = "former gene symbols"
    ENSEMBL_ID = "an Ensembl id"
    ENTREZ_ID = "an Entrez id"
    SITE = "a site or antibody that separates no rows"
    NAME = "a name"
    SYNONYMS = "synonyms"
    TITLE = "the title of a block"

    DOSE = "a dose"
    PARTNER_DOSE = "the dose of a second drug"
    UNIT = "a unit"
    CONDITION = "a condition that separates no rows"
    REPLICATE = "labels that group the replicates, and are not kept"
    PLATE = "labels that group the wells by plate, and are not kept"
    WELL = "a well's position"
    WELL_TYPE = "a kind of well"

    MEASURE = "the name of a measure"
    RELATION = "signs such as > or <"
    SUMMARY = "another measure"
    VIABILITY = "another readout"
    SIGNAL = "a raw signal"
    VALUE = "other values"
    GR_VALUE = "a measure of growth, beside another readout"
    CONTROL = "a control"
    BLANK = "a blank"
    DAY_ZERO = "a count at time zero"
    DOUBLING_TIME = "doubling times, which are not needed"
    AVERAGE = "a mean or total"
    SPREAD = "a spread or count"
    FIT = "a parameter of a fit"

    TISSUE = "a tissue, which is taken from a cell-line table"
    PATIENT = "a patient, which is taken from a cell-line table"
    TARGETS = "targets, which are taken from a drug table"
    MECHANISM = "a mechanism, which is taken from a drug table"
    ANNOTATION = "an annotation"
    REMARK = "a remark"

    CONSEQUENCE = "a consequence"
    IMPACT = "an impact"
    PROTEIN_CHANGE = "a protein change"
    CHROMOSOME = "a chromosome"
    POSITION = "a position"
    REFERENCE = "a reference allele"
    ALTERNATIVE = "an alternative allele"
    ALTERNATIVE_READS = "reads of the variant"
    REFERENCE_READS = "reads of the reference"
    DEPTH = "a read depth"
    ALLELE_FRACTION = "an allele fraction"
    POPULATION_FREQUENCY = "a population frequency"
    FILTER = "a filter"
    GENOTYPE = "a genotype"
    HOTSPOT = "a hotspot"


class _Words(str):
    """A pattern for whole words anywhere in a heading.

    A plain pattern must match all of the heading, without its case, spaces and punctuation.
    """


_NAME = "(?:i?name)?s?"
_ID = "(?:id|identifier|code|barcode|no|number)s?"
_DRUG = (
    "(?:test|exp|experimental)?(?:drug|compound|cpd|cmpd|agent|inhibitor|(?:small)?molecule|pert|perturbagen"
    "|chemical|substance|article)"
)
_OF_ASSAY = "(?:assay|screen|bio|biological|independent|detection|compound|source|destination)?"
_MODEL = "(?:line|cell|cl|model|organoid|spheroid|culture|pdx|pdo|pdc)"
_FEATURE = (
    "(?:feature|antibody|probe|probeset|protein|transcript|marker|analyte|metabolite|mirna"
    "|gene|ensembl|ensemblgene|entrezgene|hugo|hgnc)"
)

# The best heading of each meaning comes first.
_HEADINGS: dict[Meaning, Sequence[str]] = {
    Meaning.CELL_LINE: (
        "celllines?",
        f"(?:ccle|primary|stripped|tumou?r|cancer)?(?:cellline|ccl)(?:display|primary)?{_NAME}",
        f"(?:ccle|tumou?r)?{_MODEL}(?:{_NAME}|type|{_ID})|ccle(?:{_NAME}|id)|cellline{_ID}",
        f"(?:tumou?r)?(?:sample|specimen)(?:{_NAME}|{_ID})",
    ),
    Meaning.LINE_ID: (
        "(?:depmap|arxspan)(?:model)?(?:id)?",
        "modelid",
        "rrid|cellosaurus(?:id)?",
        "sanger(?:model)?id",
        "cosmic(?:id|identifier)?|mastercclid",
    ),
    Meaning.DRUG: (
        f"{_DRUG}{_NAME}(?:1|a|row)?|compoundcodeorgenericname|genericname|entitystableid",
        f"treatment{_NAME}1?|productname",
    ),
    Meaning.DRUG_ID: (f"(?:master)?(?:{_DRUG}|treatment){_ID}1?|broad(?:cpd)?id|nsc(?:{_ID})?1?",),
    Meaning.PARTNER: (
        f"(?:{_DRUG}|nsc|treatment){_NAME}(?:2|b|col)|(?:second|anchor|partner|combo|combination)"
        f"(?:{_DRUG})?{_NAME}",
    ),
    Meaning.FEATURE: (f"{_FEATURE}(?:{_NAME}|{_ID})|compositeelementref|ensgene",),
    Meaning.GENE: (
        "(?:hugo|hgnc|approved|gene)symbols?",
        "symbols?",
        "(?:pr|target|pg|external)?gene(?:name|symbol)?s?|gene(?:ref|known|ens)gene.*|ann0?gene",
    ),
    Meaning.FORMER_SYMBOL: ("(?:prev|previous|former)symbols?",),
    Meaning.ENSEMBL_ID: ("ensembl(?:gene)?(?:id)?|ensgene|genestableid",),
    Meaning.ENTREZ_ID: ("entrez(?:gene)?(?:id)?|ncbigene(?:formerlyentrezgene)?id",),
    Meaning.SITE: (
        "antibody(?:name|id)?|(?:phospho|mod)?sites?(?:id)?|residue|aminoacid|modification"
        "|positions?(?:withinproteins?)?",
    ),
    Meaning.NAME: ("name", "broadid"),
    Meaning.SYNONYMS: ("(?:gene)?synonyms?|(?:cellline|modelid)?alias(?:es)?|aliassymbols?",),
    Meaning.DOSE: (
        _Words(
            r"(?<!min )(?<!max )(?<!stock )(?:p?(?:log(?:10)?)?(?:doses?|concs?|concn"
            r"|concentrations?)\d?)(?! (?:number|no|index|id|step|point)\b)"
        ),
        "dosage|conc(?:row)?",
    ),
    Meaning.PARTNER_DOSE: (
        "(?:dose|conc|concentration)(?:2|b|c|col)(?:[munµμ]?m)?"
        f"|(?:{_DRUG}(?:2|b)|second|anchor|partner|cotreatment)(?:dose|conc|concentration)(?:[munµμ]?m)?",
    ),
    Meaning.UNIT: (_Words(r"units?\d?"),),
    Meaning.CONDITION: (
        "(?:treatment|assay)?(?:time(?:point)?|days?|hours?|duration|(?:incubation|exposure)(?:time)?)"
        "(?:h|hrs?|hours|d|days)?",
        "h|perturbation|conditions?|(?:pre|co)?treatment|si?h?rna|sgrna|knock(?:down|out)|genotype"
        "|oxygen|serum|screen(?:id)?|dataset",
    ),
    Meaning.REPLICATE: (
        _Words(r"(?:bio|tech)?rep(?:licate|eat)?s?|date|operator"),
        f"{_OF_ASSAY}(?:exp(?:eriment|t)?|run|trial|batch)(?:{_ID}|name|index)?",
    ),
    Meaning.PLATE: (
        _Words("barcode"),
        f"{_OF_ASSAY}plates?(?:{_ID}|name|index)?|block(?:id)?|pairindex",
    ),
    Meaning.WELL: ("wells?(?:id|position)?|row|col|column|position",),
    Meaning.WELL_TYPE: ("(?:well|sample|control)(?:type|role|content)",),
    Meaning.VIABILITY: (
        _Words(r"\w*viab\w*|surviv\w*|inhib(?:ition|ited)?|percent\w*|normali[sz]ed|relative"),
        _Words(r"fraction|l(?:og)? ?2? ?fc|fold change|activity|response|effect|growth|poc"),
        _Words(r"kill(?:ing)?|death|pct"),
    ),
    Meaning.SIGNAL: (
        _Words(r"\w*counts?|signal|lumin\w*|fluor\w*|absorb\w*|intensity|raw|r[lf]u|od ?\d*|ctg"),
    ),
    Meaning.VALUE: (_Words("values?|readouts?|readings?|results?|measurements?"),),
    Meaning.GR_VALUE: (
        "gr(?:values?)?(?:rep(?:licate)?\\d)?",
        _Words("gr values?|growth rate inhibition value"),
    ),
    Meaning.CONTROL: (_Words("ctrl|control|dmso|vehicle|untreated"),),
    Meaning.BLANK: (_Words("blanks?|background"), "bk?gd?"),
    Meaning.DAY_ZERO: (_Words("time ?0|t0|day ?0|tz"),),
    Meaning.DOUBLING_TIME: (
        _Words("(?:doubling|division) ?times?|doubling (?:h|hrs?|hours|days)"),
        "(?:td|p?dt)(?:h|hrs?|hours|days)",
    ),
    Meaning.AVERAGE: (_Words("mean|average|avg|median"),),
    Meaning.SPREAD: (
        # SD-36 is a drug, and so is Se-methylselenocysteine.
        _Words(r"(?:s ?d|st ?d|st(?:d|andard)? ?(?:dev|err)\w*|s ?e ?m)(?! \d{2,}(?! ?.m\b))"),
        _Words(r"(?:se|cv|ci|error)(?: .?m| \d)?$|95 (?:percent|ci)"),
        "n|num(?:data|points)?|min(?:imum)?|max(?:imum)?|lower|upper",
    ),
    Meaning.FIT: (
        "top|bottom|span|hill(?:slope|coefficient)?|slope|r[2²]|rsquared?|rmse|(?:upper|lower)limit"
        "|fittype|(?:min|max)(?:conc|dose).*|[pq]val(?:ue)?",
    ),
    Meaning.TISSUE: (
        *("tissues?", "tissuetype", "tissueoforigin", "oncotreelineage", "lineage1?"),
        *("primarysite", "siteprimary", "ccleprimarysite", "primarytissue", "primarytumou?rsite"),
        *("organ", "gdsctissuedescriptor1", "tissueorigin", "cancertype", "tumou?rtype"),
        *("tcgadesc", "origin", "cancer", "indication", "disease"),
    ),
    Meaning.PATIENT: ("(?:patient|donor)(?:id|identifier)?", "individual"),
    Meaning.TARGETS: (
        "(?:drug)?targets?",
        "genesymbolof(?:proteintarget|targets)|(?:putative|nominal|primary|repurposing)targets?",
        "targetgenes?|genetargets?",
    ),
    Meaning.MECHANISM: ("moa|mechanism(?:ofaction)?", "targetpathway"),
    Meaning.ANNOTATION: (
        _Words("id$"),
        "entrez.*|chr|chrom|chromosome|start|end|stop|strand|(?:gene|effective)?length|cytoband"
        "|description|url|age|passage|(?:sub)?type|histology|sex|medi(?:a|um)|fold"
        r"|pubchem.*|cosmic.*|lineage\d|datasetname|datasource|smiles|ids"
        "|included?|seeding.*|stock.*|dose(?:number|no|index|step|point)|mw|mol(?:ecular)?(?:weight|wt).*"
        "|s(?:erial|r|l)?no|totalexperiments|totalafterqualitycontrol|fdastatus",
    ),
    Meaning.REMARK: (_Words("notes?|comments?|remarks?|qc|flags?"),),
    Meaning.CONSEQUENCE: (
        "variantclassification|variantinfo|consequence|mutationtype|exonicfunc.*",
        "(?:ann0?)?effect|variant(?:annotation|effect)|func(?:ref|known|ens)gene.*",
        "mutationdescription|annotation|varianttype",
    ),
    Meaning.IMPACT: ("(?:vep|annotation|ann0?)?impact",),
    Meaning.PROTEIN_CHANGE: (
        "hgvspshort|protein(?:change|mutation)|(?:aminoacid|aa)(?:change|mutation).*|mutationaa",
        "(?:ann0?)?hgvsp",
    ),
    Meaning.CHROMOSOME: ("chromosome|chrom|chr",),
    Meaning.POSITION: ("startposition", "pos", "position", "start"),
    Meaning.REFERENCE: ("referenceallele|ref",),
    Meaning.ALTERNATIVE: ("tumorseqallele2", "alt|alternateallele", "tumorseqallele1"),
    Meaning.ALTERNATIVE_READS: ("(?:i?t)?altcount|alternativeallelereadscount",),
    Meaning.REFERENCE_READS: ("(?:i?t)?refcount|referenceallelereadscount",),
    Meaning.DEPTH: ("tdepth", "dp|(?:read)?depth"),
    Meaning.ALLELE_FRACTION: ("tumorf|(?:t|tumor)?vaf|allelefraction",),
    Meaning.POPULATION_FREQUENCY: (
        "gmaf|maxaf|(?:1000g)?(?:afr|amr|asn|eas|eur|sas)m?af|(?:esp)?(?:aa|ea)m?af"
        r"|(?:1000g|exac|gnomad[eg]?)af|1000g\d{4}\w+all|exacall|gnomad(?:exome|genome)all"
        r"|af(?:pop|grp)max|gnomad\d*(?:exome|genome)af(?:popmax|grpmax)?",
    ),
    Meaning.FILTER: ("filter",),
    Meaning.GENOTYPE: ("gt|genotype|zygosity|mutated|mutant|mutationstatus",),
    Meaning.HOTSPOT: ("(?:is)?(?:cosmic|tcga)?hotspot",),
}


def _compiled(pattern: str) -> Callable[[str, str], object]:
    """A test of a heading, which is given as its key and as its words."""
    if isinstance(pattern, _Words):
        anywhere = re.compile(rf"\b(?:{pattern})\b")
        return lambda _, words: anywhere.search(words)
    whole = re.compile(pattern)
    return lambda key, _: whole.fullmatch(key)


_TESTS = {meaning: list(map(_compiled, _HEADINGS.get(meaning, ()))) for meaning in Meaning}
# Most headings of a matrix mean nothing, which all patterns joined into two show faster.
_PATTERNS = [pattern for patterns in _HEADINGS.values() for pattern in patterns]
_ANY_MEANING = (
    _compiled("|".join(each for each in _PATTERNS if not isinstance(each, _Words))),
    _compiled(_Words("|".join(each for each in _PATTERNS if isinstance(each, _Words)))),
)

LINES = (Meaning.CELL_LINE, Meaning.LINE_ID)
DRUGS = (Meaning.DRUG, Meaning.DRUG_ID)
FEATURES = (Meaning.FEATURE, Meaning.GENE)
IDENTIFIERS = (*LINES, *DRUGS, *FEATURES)
STATISTICS = (Meaning.SPREAD, Meaning.FIT)
MEASUREMENTS = (Meaning.SUMMARY, Meaning.VIABILITY, Meaning.SIGNAL, Meaning.VALUE)
# These say something about a row, and are never its values.
DESCRIPTIONS = (
    *(Meaning.LINE_ID, Meaning.DRUG_ID, Meaning.TISSUE, Meaning.PATIENT, Meaning.TARGETS),
    *(Meaning.MECHANISM, Meaning.ANNOTATION, Meaning.REMARK, Meaning.UNIT, Meaning.WELL),
    *(Meaning.CONDITION, Meaning.TITLE, Meaning.MEASURE, Meaning.RELATION, Meaning.DOUBLING_TIME),
)

_MAY_SUM_UP = re.compile(r"\D{1,29}(?:50\D{0,6})?")
_SUMMARY_WORD = re.compile(
    "(?:grand|overall|geo|geometric)?(?:total|mean|average|avg|median)"
    f"(?:sd|sem?|{POTENCY_PREFIX}50.?m?|auc|aac|(?:of|across)?all.*)?"
    "|sum|sd|(?:std?|standard)(?:dev|deviation|err|error|errorofmean)|std"
    "|cmax|(?:top|highest)(?:dose|conc|concentration).?m?|foldrange"
)
# Summaries only in company: SEM is also a cell line, and MAX a gene.
_MINOR_SUMMARY_WORD = re.compile("sem?|cv|n|count|min|minimum|max|maximum|range|var|variance")


def name_key(name: str) -> str:
    """A heading without its case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def words(heading: str) -> str:
    """A heading as words with single spaces: "cellLine_ID" gives "cell line id"."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID\b)", " ", heading).replace("%", " percent ")
    return re.sub(r"[\W_]+", " ", spaced).strip().lower()


def ranks(heading: str) -> dict[Meaning, int]:
    """Each meaning that a heading may have: 0 if it is that meaning's plainest, more if not."""
    forms = _forms(heading)
    found: dict[Meaning, int] = {}
    if any(fits(*forms) for fits in _ANY_MEANING):
        for meaning, tests in _TESTS.items():
            if fitting := [rank for rank, fits in enumerate(tests) if fits(*forms)]:
                found[meaning] = fitting[0]
    return found


def means(heading: str, *meanings: Meaning) -> bool:
    forms = _forms(heading)
    return any(fits(*forms) for meaning in meanings for fits in _TESTS[meaning])


def summaries_among(names: Sequence[str]) -> list[bool]:
    """Which rows or columns, given in the file's order, sum up others: Mean, SD, n and the like."""
    keys = [name_key(name) if _MAY_SUM_UP.fullmatch(name) else "" for name in names]
    found: list[bool] = []
    for is_statistic, group in groupby(keys, lambda key: bool(key) and _is_summary_word(key)):
        run = list(group)
        # At the head of a run, these are the cell line and the gene.
        lead = int(names[len(found)] in ("SEM", "MAX"))
        sure = is_statistic and (any(map(_SUMMARY_WORD.fullmatch, run)) or len(set(run[lead:])) > 1)
        found += [False] * lead + [sure] * (len(run) - lead)
    return found


def _is_summary_word(key: str) -> bool:
    return bool(_SUMMARY_WORD.fullmatch(key) or _MINOR_SUMMARY_WORD.fullmatch(key))


@lru_cache(maxsize=4096)
def _forms(heading: str) -> tuple[str, str]:
    # CellMiner ends its headings with a footnote's letter, and papers with a star.
    bare = re.sub(r"(?<=[\w#])(?<![Dd]rug)(?<![Dd]ose)(?<![Cc]onc) [a-z]$", "", heading)
    return name_key(bare), words(heading)
