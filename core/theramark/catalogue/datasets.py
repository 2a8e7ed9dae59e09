"""The catalogue's datasets.

Addresses, sizes and checksums are from third parties' download scripts, and were not tried against
the publishers. A file that may be issued again under its name has no checksum.
"""

from collections.abc import Mapping
from typing import Any

from theramark.catalogue.published import Dataset, Layout, PublishedFile, Shelf, Terms
from theramark.readers.source import ReadOptions

MODELS = "depmap-models"
_MB = 1_000_000
# Not figshare.com/ndownloader, which answers a script with an empty 202.
_FIGSHARE = "https://ndownloader.figshare.com/files"
_BROAD = "https://data.broadinstitute.org"
_CCLE_SCREEN = f"{_BROAD}/ccle_legacy_data/pharmacological_profiling"
_SANGER = "https://cog.sanger.ac.uk/cancerrxgene/GDSC_release8.5"

_CC_BY = Terms(
    "CC BY 4.0",
    "You may use these data and pass them on, if you credit their source.",
    "https://creativecommons.org/licenses/by/4.0/",
)
_CC0 = Terms(
    "CC0",
    "You may use these data and pass them on, for any purpose.",
    "https://creativecommons.org/publicdomain/zero/1.0/",
)
_CC_BY_UNCONFIRMED = Terms(
    "CC BY 4.0, unconfirmed",
    f"{_CC_BY.text} That licence is not confirmed for this release: check it with DepMap.",
    "https://depmap.org/repurposing/",
)
_CCLE_TERMS = Terms(
    "CCLE’s terms",
    "These files belong to the Cancer Cell Line Encyclopedia. Read its terms before you use or "
    "pass on the data.",
    "https://depmap.org/portal/ccle/terms_and_conditions",
)
_GDSC_TERMS = Terms(
    "Internal research only",
    "You may use these data for your own research. You may not pass them on, resell them or use "
    "them in a commercial service.",
    "https://www.cancerrxgene.org/legal",
    redistributable=False,
)
_DEPMAP = "DepMap 24Q4, Broad Institute"

_GENE_MATRIX = Layout(
    'a matrix with a row for each ACH id, and columns such as "BRAF (673)"',
    [r'^"?\w*"?,"?[^,]+ \(\d+\)"?,'],
    first_name=r"ACH-\d{6}",
)
_ZIP = r"^PK\x03\x04"

_PRISM_PRIMARY = Dataset(
    "prism-primary",
    "PRISM primary 24Q2",
    "Drug screens",
    "Thousands of drugs at one dose, with targets and mechanisms. The widest reference.",
    _CC_BY,
    "PRISM Repurposing 24Q2, Broad Institute; Corsello et al., Nature Cancer 2020",
    [
        PublishedFile(
            "response",
            "response",
            f"{_FIGSHARE}/46630984",
            72_456_953,
            Layout(
                "a matrix with a row for each Broad id, and a column for each ACH id",
                [r'^"?\w*"?,"?ACH-\d{6}'],
                first_name="(BRD:)?BRD-",
            ),
            ReadOptions(orientation="lines-in-columns", measure="log2 fold change"),
            md5="042b15d3ebcc138a80a571b9286451ae",
            saved_as="PRISM_primary_24Q2_matrix.csv",
            is_exact=True,
        ),
        PublishedFile(
            "compounds",
            "drugs",
            f"{_FIGSHARE}/46630981",
            719_567,
            Layout.headed("IDs", "Drug.Name", "repurposing_target", "MOA"),
            saved_as="PRISM_primary_24Q2_compounds.csv",
            is_exact=True,
        ),
    ],
    needs=[MODELS],
)
_PRISM_SECONDARY = Dataset(
    "prism-secondary",
    "PRISM secondary 19Q4",
    "Drug screens",
    "The primary screen’s active drugs again, as areas under dose-response curves.",
    _CC_BY_UNCONFIRMED,
    "PRISM Repurposing 19Q4, Broad Institute; Corsello et al., Nature Cancer 2020",
    [
        PublishedFile(
            "response",
            "response",
            f"{_FIGSHARE}/20237739",
            264_340_589,
            Layout.headed("broad_id", "depmap_id", "screen_id", "auc", "name", "moa", "target"),
            ReadOptions(value_column="auc"),
            md5="e629b9d505ad3d6bf65fde96f1c54bee",
            saved_as="PRISM_secondary_19Q4_curves.csv",
            is_exact=True,
            drug_columns=["name", "broad_id", "target", "moa"],
        )
    ],
    needs=[MODELS],
)
_CCLE = Dataset(
    "ccle",
    "CCLE",
    "Drug screens",
    "24 drugs with their raw doses, and layers of proteins and metabolites.",
    _CCLE_TERMS,
    "Barretina et al., Nature 2012 (drug screen), Ghandi et al., Nature 2019 (proteins and "
    "annotations) and Li et al., Nature Medicine 2019 (metabolites)",
    [
        # The doses, not the published ActArea: they give the curves too, and any other summary.
        PublishedFile(
            "response",
            "response",
            f"{_CCLE_SCREEN}/CCLE_NP24.2009_Drug_data_2015.02.24.csv",
            2_400_000,
            Layout.headed("Doses (uM)"),
            ReadOptions(layout="doses", summary="active_area"),
        ),
        PublishedFile(
            "rppa",
            "layer",
            f"{_BROAD}/ccle/CCLE_RPPA_20181003.csv",
            1_900_000,
            Layout.headed("Akt_pS473"),
            ReadOptions(orientation="lines-in-rows", kind="protein", transform="none"),
        ),
        PublishedFile(
            "metabolomics",
            "layer",
            f"{_BROAD}/ccle/CCLE_metabolomics_20190502.csv",
            2_100_000,
            Layout.headed("CCLE_ID"),
            ReadOptions(orientation="lines-in-rows", kind="other", scale="log", transform="none"),
        ),
        PublishedFile(
            "samples",
            "samples",
            f"{_BROAD}/ccle/Cell_lines_annotations_20181226.txt",
            330_000,
            Layout.headed("CCLE_ID"),
        ),
        PublishedFile(
            "drugs",
            "drugs",
            f"{_CCLE_SCREEN}/CCLE_NP24.2009_profiling_2012.02.20.csv",
            2_500,
            Layout.headed("Target(s)"),
        ),
        PublishedFile(
            "features",
            "features",
            f"{_BROAD}/ccle/CCLE_RPPA_Ab_info_20181226.csv",
            8_700,
            Layout.headed("Target_Genes"),
        ),
    ],
)


def _gdsc(number: int, summary: str, size: int) -> Dataset:
    response = PublishedFile(
        "response",
        "response",
        f"{_SANGER}/GDSC{number}_fitted_dose_response_27Oct23.xlsx",
        size,
        Layout("an Excel workbook", [_ZIP]),
        # Unlike LN_IC50, it is not extrapolated beyond the doses that were tested.
        ReadOptions(value_column="AUC"),
    )
    compounds = PublishedFile(
        "compounds",
        "drugs",
        f"{_SANGER}/screened_compounds_rel_8.5.csv",
        50_000,
        Layout.headed("DRUG_ID", "DRUG_NAME", "TARGET"),
    )
    credit = "GDSC release 8.5, Wellcome Sanger Institute; Iorio et al., Cell 2016"
    names = f"gdsc{number}", f"GDSC{number}"
    return Dataset(
        *names, "Drug screens", summary, _GDSC_TERMS, credit, [response, compounds], [MODELS]
    )


def _depmap_layer(
    key: str, what: str, summary: str, published: tuple[int, str, int, str], **options: Any
) -> Dataset:
    """`published` is the file's number at figshare, its name, its size and its MD5.

    A size in whole megabytes is a rounded one.
    """
    number, filename, size, md5 = published
    title, read = f"DepMap {what}", ReadOptions(orientation="lines-in-rows", **options)
    url = f"{_FIGSHARE}/{number}"
    is_exact = size % _MB != 0
    file = PublishedFile(title, "layer", url, size, _GENE_MATRIX, read, md5, filename, is_exact)
    return Dataset(key, title, "Cell lines", summary, _CC_BY, _DEPMAP, [file], [MODELS])


def _one_file(key: str, summary: str, terms: Terms, credit: str, file: PublishedFile) -> Dataset:
    shelf: Shelf = "Cell lines" if file.role == "samples" else "Genes"
    return Dataset(key, file.name, shelf, summary, terms, credit, [file])


_ALL = (
    _PRISM_PRIMARY,
    _PRISM_SECONDARY,
    _gdsc(1, "GDSC’s first screen of cancer drugs, as areas under the curves.", 30 * _MB),
    _gdsc(2, "GDSC’s later screen, with a newer assay.", 22 * _MB),
    _CCLE,
    _one_file(
        MODELS,
        "Each line’s names, ids and tissue. It joins your names to those of public files.",
        _CC_BY,
        _DEPMAP,
        PublishedFile(
            "DepMap models",
            "samples",
            f"{_FIGSHARE}/51065297",
            645_696,
            Layout.headed("ModelID", "CellLineName", "OncotreeLineage"),
            md5="675210d17675f3517b0ce39a3c274f16",
            saved_as="Model.csv",
            is_exact=True,
        ),
    ),
    _depmap_layer(
        "depmap-crispr",
        "CRISPR",
        "The effect of each gene’s knockout. Lower is more dependent.",
        (51064667, "CRISPRGeneEffect.csv", 428_678_699, "6edf7ade09b9b34199210b559d4745d3"),
        kind="dependency",
        higher_is="resistant",
        measure="gene effect",
        scale="log-ratio",
        transform="none",
    ),
    _depmap_layer(
        "depmap-expression",
        "expression",
        "RNA of protein-coding genes, as log2(TPM + 1).",
        (
            51065489,
            "OmicsExpressionProteinCodingGenesTPMLogp1.csv",
            506_628_654,
            "71794802b750ce77c422dad0720a40af",
        ),
        kind="rna",
        measure="log2(TPM + 1)",
        scale="log",
        transform="none",
    ),
    _depmap_layer(
        "depmap-hotspots",
        "hotspot mutations",
        "Which genes have a mutation at a known hotspot.",
        (
            51065750,
            "OmicsSomaticMutationsMatrixHotspot.csv",
            4_210_723,
            "a5aeb1deef897ead3c955c372148d840",
        ),
        kind="mutation",
    ),
    _depmap_layer(
        "depmap-damaging",
        "damaging mutations",
        "Which genes have a mutation that is likely to disable them.",
        (
            51065747,
            "OmicsSomaticMutationsMatrixDamaging.csv",
            148 * _MB,
            "cb20fdbe1cf3b9b0d8ed4f53e1f399b6",
        ),
        kind="mutation",
    ),
    _depmap_layer(
        "depmap-copy-number",
        "copy number",
        "Each gene’s copies as a linear ratio, where 1 is the line’s usual number.",
        (51065324, "OmicsCNGene.csv", 1_394_554_236, "4696565fa74dc805983bc278b4a41802"),
        kind="copy-number",
        measure="copy ratio",
        scale="linear",
        transform="none",
    ),
    _one_file(
        "hallmark",
        "Fifty sets of genes for well-defined processes.",
        _CC_BY,
        "MSigDB 2026.1, Broad Institute; Liberzon et al., Cell Systems 2015",
        PublishedFile(
            "Hallmark gene sets",
            "gene_sets",
            f"{_BROAD}/gsea-msigdb/msigdb/release/2026.1.Hs/h.all.v2026.1.Hs.symbols.gmt",
            48_000,
            Layout("a GMT file of Hallmark sets", [r"^HALLMARK_\w+\t[^\t]*\t\w"]),
        ),
    ),
    _one_file(
        "reactome",
        "The genes of each human pathway.",
        _CC0,
        "Reactome",
        PublishedFile(
            "Reactome pathways",
            "gene_sets",
            "https://reactome.org/download/current/ReactomePathways.gmt.zip",
            300_000,
            Layout("a zip of a GMT file", [_ZIP]),
        ),
    ),
    _one_file(
        "hgnc",
        "Approved symbols with former ones and ids. It joins the genes of every new panel.",
        _CC0,
        "HUGO Gene Nomenclature Committee",
        PublishedFile(
            "HGNC gene table",
            "genes",
            "https://storage.googleapis.com/public-download-files/hgnc/tsv/tsv/hgnc_complete_set.txt",
            17 * _MB,
            Layout.headed("symbol", "alias_symbol", "prev_symbol", "entrez_id", "ensembl_gene_id"),
        ),
    ),
)
DATASETS: Mapping[str, Dataset] = {dataset.key: dataset for dataset in _ALL}

# DepMap's later releases sit behind a captcha. Each file's name, and where it goes in a draft.
BY_BROWSER_URL = "https://depmap.org/portal/data_page/?tab=allData"
BY_BROWSER: Mapping[str, str] = {
    "Model.csv": "cell-line table",
    "CRISPRGeneEffect.csv": "layer of knockouts",
    "OmicsExpressionTPMLogp1HumanProteinCodingGenes.csv": "layer of expression",
    "OmicsSomaticMutationsMatrixHotspot.csv": "layer of hotspot mutations",
    "OmicsSomaticMutationsMatrixDamaging.csv": "layer of damaging mutations",
    "OmicsCNGeneWGS.csv": "layer of copy numbers",
}
