"""The names of features: which are one feature in two sources, and which genes they measure."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace

from theramark.panel import Layer, LayerKind

Genes = Mapping[str, tuple[str, ...]]

_GENE_ID = re.compile(r"\s*(?:\((\d+|ENSG\d+)[\d.]*\)|\|(\d+)|\.\.(\d+)\.)$")
# How well an antibody is validated, in CCLE's and MD Anderson's files; and R's prefix to a digit.
_REMARK = re.compile(r"(?i:[\s_.]+caution)$|[-.][RMG][-.][VCEQ]$|^X(?=\d)")
# A plus, a star and a closing minus say something, as in CD4+, TP53_R213* and CD4-.
_WORD = re.compile(r"[^\W_]+|[+*]|-$")
# KRTAP1-1 is KRTAP1.1, but not KRTAP11.
_OPTIONAL_GAP = re.compile(r"(?<!\d) | (?!\d)")
# Elsewhere a gene has several features: a phospho-site is not the protein, nor one variant another.
_MATCHED_BY_GENE = ("rna", "copy-number", "dependency")

_WITH_ID = re.compile(r"(\S+?)\s*(?:\((?:\d+|ENSG[\d.]+)\)|\|\d+)|(\S+?)\.\.\d+\.")
_SYMBOL = re.compile(r"[A-Z][A-Z0-9]*(orf\d+)?(-[A-Z0-9]+)*")
_ACCESSION = re.compile(r"ENS[A-Z]*\d{6,}|ILMN|AFFX.*|cg\d{6,}", re.IGNORECASE)
_UNIPROT = re.compile(r"[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d([A-Z][A-Z\d]{2}\d){1,2}")
_SITE = re.compile(r"[_ .-]\(?p[STY]\d+")
_ANTIBODY_REMARK = re.compile(r"\s*(_Caution|_cleaved|\(|-[RMG]-[VCEQ]$).*", re.IGNORECASE)
# Bax, Rab25 and Rictor are symbols in another case; Fibronectin is a word.
_SHORT_NAME = re.compile(r"[A-Z][A-Z0-9]{1,5}")
_WITH_CLONE = re.compile(r"([A-Za-z]{2,}\d+) ")
# A capital P may belong to the name, as in PERK and P-REX1.
_MODIFIED = re.compile(r"^((?i:phospho|cleaved|total)[-_. ]+|p[-_. ](?=\w)|p(?=[A-Z][A-Za-z\d]))")
_CAPITAL_P = re.compile(r"^P[-_. ]")
# R writes a hyphen as a dot. Other dots may be a version, or mark a repeated name.
_HYPHEN_AS_DOT = re.compile(r"(HLA|MT)\.[A-Z]\w*|(NKX|KRTAP)\d+\.\d+|\w+\.(AS\d|IT\d|DT)")
_BETWEEN_GENES = re.compile(r"\s*(?:;|///)\s*")
_ENSEMBL = re.compile(r"ENS[A-Z]*G\d{6,}")
_ENTREZ_AFTER_SYMBOL = re.compile(r"\S+?\s*(?:\((\d+)\)|\|(\d+)|\.\.(\d+)\.)")
_BARE_ID = re.compile(r"ENS[A-Z]*G\d{6,}(\.\d+)?(_PAR_Y)?|\d+(\.0)?")

# The proteins whose everyday name, as on an antibody's label, is no gene symbol. The table is
# model-compiled: a language model wrote it, and the tests check it against HGNC's symbols. A
# features table always overrules it.
# Each entry is the names, in capitals and without punctuation, and then their genes.
_PROTEINS = """
1433BETA: YWHAB | 1433EPSILON: YWHAE | 1433ZETA: YWHAZ | 4EBP1: EIF4EBP1 | 53BP1: TP53BP1
ACC: ACACA ACACB | ACC1: ACACA | ADAR1: ADAR | AKT: AKT1 AKT2 AKT3 | ALPHACATENIN ACATENIN: CTNNA1
AMPK AMPKA AMPKALPHA: PRKAA1 PRKAA2 | ANNEXIN1 ANNEXINI: ANXA1 | ANNEXINVII: ANXA7
AURORAA: AURKA | AURORAB: AURKB | BAK: BAK1 | BCLXL: BCL2L1 | BECLIN BECLIN1: BECN1
BETAACTIN BACTIN: ACTB | BETACATENIN BCATENIN: CTNNB1 | BIM: BCL2L11 | CABL: ABL1
CASPASE3: CASP3 | CASPASE7: CASP7 | CASPASE8: CASP8 | CASPASE9: CASP9 | CAVEOLIN1: CAV1
CD20: MS4A1 | CD26: DPP4 | CD29: ITGB1 | CD31: PECAM1 | CD45: PTPRC | CD49B: ITGA2 | CDC2: CDK1
CFOS: FOS | CHK1: CHEK1 | CHK2: CHEK2 | CIAP CIAP1: BIRC2 | CJUN: JUN | CKIT: KIT
CLAUDIN7: CLDN7 | CMET: MET | CMYC: MYC | COLLAGENVI: COL6A1 | CONNEXIN43: GJA1 | CRAF: RAF1
CREB: CREB1 | CYCLINA2: CCNA2 | CYCLINB1: CCNB1 | CYCLIND1: CCND1 | CYCLIND3: CCND3
CYCLINE1: CCNE1 | CYCLINE2: CCNE2 | DJ1: PARK7 | ECADHERIN: CDH1 | EIF4G: EIF4G1
ER ERA ERALPHA: ESR1 | ERK ERK12 MAPK: MAPK1 MAPK3 | ERK1: MAPK3 | ERK2: MAPK1 | ERK5: MAPK7
FAK: PTK2 | FIBRONECTIN: FN1 | FOXO3A: FOXO3 | FRA1: FOSL1 | GLUT1: SLC2A1
GSK3 GSK3AB GSK3ALPHABETA: GSK3A GSK3B | GSK3ALPHA: GSK3A | GSK3BETA: GSK3B
HER2: ERBB2 | HER3: ERBB3 | HER4: ERBB4 | HEREGULIN: NRG1 | HEXOKINASEII: HK2 | HIF1ALPHA: HIF1A
HSP27: HSPB1 | HSP70: HSPA1A | JAGGED1: JAG1 | JNK: MAPK8 MAPK9 MAPK10 | JNK1: MAPK8 | JNK2: MAPK9
KI67: MKI67 | KU70: XRCC6 | KU80: XRCC5 | LKB1: STK11 | MDMX: MDM4 | MEK MEK12: MAP2K1 MAP2K2
MEK1: MAP2K1 | MEK2: MAP2K2 | MERLIN: NF2 | MIG6: ERRFI1 | MYOSINIIA: MYH9 | NCADHERIN: CDH2
NFKBP65 P65: RELA | NOXA: PMAIP1 | NRF2: NFE2L2 | P14ARF P16 P16INK4A: CDKN2A | P21: CDKN1A
P27 P27KIP1: CDKN1B | P38 P38MAPK P38ALPHAMAPK: MAPK14 | P53: TP53 | P62 P62LCKLIGAND: SQSTM1
P70S6K P70S6K1 S6K: RPS6KB1 | P90RSK RSK1: RPS6KA1 | RSK RSK123: RPS6KA1 RPS6KA2 RPS6KA3
PAI1: SERPINE1 | PARP: PARP1 | PAXILLIN: PXN | PCADHERIN: CDH3 | PD1: PDCD1 | PDL1: CD274
PI3KP110A PI3KP110ALPHA: PIK3CA | PI3KP110B PI3KP110BETA: PIK3CB | PI3KP85: PIK3R1
PKCA PKCALPHA: PRKCA | PKCBETAII PKCPANBETAII: PRKCB | PKCDELTA: PRKCD | PKM2: PKM | PORIN: VDAC1
PR: PGR | PRAS40: AKT1S1 | PUMA: BBC3 | RAPTOR: RPTOR | RB: RB1 | S6: RPS6 | SCD1: SCD | SF2: SRSF1
SHC: SHC1 | SHP2: PTPN11 | SLUG: SNAI2 | SMAC: DIABLO | SNAIL: SNAI1 | STAT5: STAT5A STAT5B
STAT5ALPHA: STAT5A | STATHMIN STATHMIN1: STMN1 | SURVIVIN: BIRC5 | TAZ: WWTR1
TRANSGLUTAMINASE: TGM2 | TUBERIN: TSC2 | TWIST: TWIST1 | VEGFR2: KDR | VIMENTIN: VIM | YAP: YAP1
YB1: YBX1
"""

_PAIRS = [entry.split(":") for entry in _PROTEINS.strip().replace("\n", "|").split("|")]
PROTEIN_GENES = {name: tuple(genes.split()) for names, genes in _PAIRS for name in names.split()}


def feature_key(name: str) -> str:
    """A name without its case, punctuation, gene id and remark on the antibody."""
    return _OPTIONAL_GAP.sub("", _words(name))


def genes_by_name(layer: Layer) -> dict[str, tuple[str, ...]]:
    """Every feature of the layer, with its genes if it has any."""
    return {feature: layer.genes.get(feature, ()) for feature in layer.values.columns.tolist()}


def match_features(ours: Genes, layer: Layer, kind: LayerKind) -> dict[str, str]:
    """The layer's name for each of `ours` that it has. `kind` is that of our own layer.

    The closest spelling wins, and a name that fits two features equally well matches neither.
    """
    theirs = genes_by_name(layer)
    keys: list[Callable[[str, tuple[str, ...]], Hashable]] = [
        lambda name, _: _words(name),
        lambda name, _: feature_key(name),
        lambda name, _: is_gene_id(name) and name.startswith("ENS") and name.partition(".")[0],
        lambda name, genes: (kind in _MATCHED_BY_GENE or _is_whole_gene(name, genes)) and genes,
    ]
    shared = {name: name for name in ours if name in theirs}
    for key in keys:
        taken = set(shared.values())
        if left := _by_unique_key({f: key(f, g) for f, g in ours.items() if f not in shared}):
            right = _by_unique_key({f: key(f, g) for f, g in theirs.items() if f not in taken})
            pairs = ((name, right[common]) for common, name in left.items() if common in right)
            shared |= {name: other for name, other in pairs if not _ids_differ(name, other)}
    return shared


def _is_whole_gene(name: str, genes: tuple[str, ...]) -> bool:
    return is_gene_id(name) or [feature_key(name)] == [feature_key(gene) for gene in genes]


def _words(name: str) -> str:
    bare = _REMARK.sub("", _GENE_ID.sub("", name.strip()))
    return " ".join(_WORD.findall(bare.casefold())) or name


def _by_unique_key(keys: Mapping[str, Hashable]) -> dict[Hashable, str]:
    counts = Counter(keys.values())
    return {key: name for name, key in keys.items() if key and counts[key] == 1}


def _ids_differ(name: str, other: str) -> bool:
    """Whether both end in a number, and not the same one, as "PC (36)" and "PC (38)" do."""
    ids = ["".join(found.groups("")) for n in (name, other) if (found := _GENE_ID.search(n))]
    return len(set(ids)) == 2 and all(map(str.isdigit, ids))


def is_gene_id(name: str) -> bool:
    return bool(_BARE_ID.fullmatch(name))


def gene_ids(features: Sequence[str]) -> dict[str, str]:
    """The Ensembl id, without its version, or the Entrez id in each name that has one."""
    numbers = [int(name) for name in features if name.isdecimal() and len(name) < 10]
    # Features that are merely numbered leave few gaps.
    are_entrez = 2 * len(numbers) > len(features) and max(numbers) - min(numbers) > 5 * len(numbers)
    ids = {}
    for feature in features:
        if ensembl := _ENSEMBL.search(feature):
            ids[feature] = ensembl[0]
        elif entrez := _ENTREZ_AFTER_SYMBOL.fullmatch(feature):
            ids[feature] = "".join(entrez.groups(""))
        elif are_entrez and feature.isdecimal():
            ids[feature] = feature
    return ids


def genes_from_names(features: Iterable[str], kind: LayerKind) -> dict[str, tuple[str, ...]]:
    """The gene symbols of each feature whose name gives any."""
    if kind in ("drug-screen", "pathway"):
        return {}  # AZD6244 only looks like a symbol, and the pathway EGFR is not the gene.
    genes = {feature: _genes(feature, kind) for feature in features}
    named = {feature: symbols for feature, symbols in genes.items() if symbols}
    # Among metabolites, the few that look like symbols (AMP, NAD) are not.
    return {} if kind == "other" and 2 * len(named) < len(genes) else named


def without_gene_ids(features: Sequence[str]) -> dict[str, str]:
    """The plain symbol for each name such as "MDM2 (4193)", unless two names would meet."""
    symbols = {
        f: genes[0] for f in features if _WITH_ID.fullmatch(f) and (genes := _genes(f, "rna"))
    }
    uses = Counter(symbols.get(feature, feature) for feature in features)
    return {feature: symbol for feature, symbol in symbols.items() if uses[symbol] == 1}


def _genes(feature: str, kind: LayerKind) -> tuple[str, ...]:
    # DEMETER2 gives one row to genes that its hairpins cannot tell apart.
    if kind == "dependency" and "&" in feature:
        return tuple(filter(_SYMBOL.fullmatch, feature.partition(" ")[0].split("&")))
    if with_id := _WITH_ID.fullmatch(feature):
        symbol = with_id[1] or with_id[2].replace(".", "-")
        return (symbol,) if symbol[0].isalpha() else ()
    if len(parts := _BETWEEN_GENES.split(feature)) > 1 and all(map(_SYMBOL.fullmatch, parts)):
        symbols = [] if all(map(_UNIPROT.match, parts)) else parts
        return tuple(dict.fromkeys(gene for part in symbols for gene in _genes(part, kind)))
    if _HYPHEN_AS_DOT.fullmatch(feature):
        return (feature.replace(".", "-"),)
    stem = re.split(r"[_ :]", feature, maxsplit=1)[0]
    if _ACCESSION.match(stem) or (kind != "mutation" and re.match(r"[A-Z]{1,2}_\d", feature)):
        return ()
    if kind == "protein" or _SITE.search(feature):
        return _protein_genes(feature, stem)
    return (stem,) if _SYMBOL.fullmatch(stem) else ()


def _protein_genes(feature: str, stem: str) -> tuple[str, ...]:
    if known := known_protein(feature):
        return known
    if (unmodified := _MODIFIED.sub("", feature)) != feature:
        return _genes(unmodified, "protein")
    protein, name = _protein(feature), _capitals(feature)
    if _SYMBOL.fullmatch(protein) and not re.fullmatch(r"[A-Z]+-\d", protein):
        return (protein,)
    if with_clone := _WITH_CLONE.match(protein):
        name = with_clone[1].upper()
    if _SHORT_NAME.fullmatch(name):
        return (name,)
    return PROTEIN_GENES.get(stem) or ((stem,) if _SYMBOL.fullmatch(stem) else ())


def known_protein(feature: str) -> tuple[str, ...]:
    """The genes of a protein with a well-known name, such as HER2_pY1248; otherwise none."""
    names = (feature, _MODIFIED.sub("", feature), _CAPITAL_P.sub("", feature))
    return next(filter(None, (PROTEIN_GENES.get(_capitals(name)) for name in names)), ())


def guessed_genes(layer: Layer) -> dict[str, str]:
    """The antibodies whose gene is no more than their name in capitals, with that gene."""
    if layer.kind != "protein":
        return {}
    return {
        feature: genes[0]
        for feature, genes in layer.genes.items()
        if len(genes) == 1 and _capitals(_MODIFIED.sub("", feature)).startswith(genes[0])
    }


def former_symbols(layer: Layer) -> dict[str, tuple[str, ...]]:
    """The features whose name gives another symbol than their gene's, with that symbol.

    Gene sets of the layer's own age use it too.
    """
    if layer.kind == "protein":
        return {}
    current = {gene for genes in layer.genes.values() for gene in genes}
    alone = [feature for feature, genes in layer.genes.items() if len(genes) == 1]
    written = genes_from_names(alone, layer.kind)
    return {feature: names for feature, names in written.items() if names[0] not in current}


def with_known_proteins(layer: Layer) -> Layer:
    """A stored layer with the genes of the proteins that were not known when it was read."""
    if layer.kind != "protein":
        return layer
    open_features = layer.values.columns.difference(list(layer.genes)).tolist()
    open_features += [f for f, gene in guessed_genes(layer).items() if gene in PROTEIN_GENES]
    known = {f: genes for f in open_features if (genes := known_protein(f))}
    return replace(layer, genes={**layer.genes, **known})


def _protein(feature: str) -> str:
    return _ANTIBODY_REMARK.sub("", _SITE.split(feature)[0])


def _capitals(feature: str) -> str:
    return re.sub(r"[-_./ ]", "", _protein(feature)).upper()
