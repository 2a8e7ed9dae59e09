"""Whether a table is in the right place."""

import re

from theramark.errors import Answer
from theramark.panel import SCREEN_KINDS, LayerKind
from theramark.readers.layouts import keys
from theramark.readers.layouts.calls.read import looks_like_calls
from theramark.readers.layouts.doses.layout import dose_headings, summarises_curve
from theramark.readers.source import Role
from theramark.readers.tables.refusals import ROLES, misplaced
from theramark.readers.tables.table import Table
from theramark.readers.text import likeness
from theramark.readers.text.vocabulary import (
    DESCRIPTIONS,
    DRUGS,
    FEATURES,
    IDENTIFIERS,
    LINES,
    MEASUREMENTS,
    Meaning,
)
from theramark.readers.values.layers import hinted_kind, words_in

# A table of cell lines may have a few genes for covariates.
_MOST_COVARIATES = 30
_DRUG_SCREEN = re.compile(
    r"\b(p?(ic|ec|gi) ?50s?|viability|drugs? ?(screen|respons|sensitivit)\w*)\b"
)


def require_right_place(table: Table) -> None:
    """Unless the user has said how to read the table where it is."""
    role, options = table.source.role, table.options
    if options.layout or options.line_column or options.name_column or role == "genes":
        return
    if options.kind in (*SCREEN_KINDS, "other"):
        return
    likely = _likely_role(table)
    if likely is None or likely == role:
        return
    label = f"Keep it as {ROLES[role][1]}"
    if not table.source.is_measured:
        option = "line_column" if role == "samples" else "name_column"
        insist = Answer(label=label, option=option, value=table.columns[0])
    elif (
        likely in ("response", "layer", "genes")
        and not looks_like_calls(table)
        and not dose_headings(table)
    ):
        is_long = keys.line_column(table) and table.column_for(*DRUGS, *FEATURES)
        insist = Answer(label=label, option="layout", value="long" if is_long else "wide")
    else:
        insist = None
    raise misplaced(table.source, likely, insist, *_as_screen(table, likely))


def screen_in_other_role(table: Table) -> LayerKind | None:
    """The kind of a layer that holds drug responses, or of a response that holds knockouts."""
    if table.options.kind or not table.source.is_measured:
        return None
    named = hinted_kind([table.source.label, table.filename], [])
    if table.is_response:
        return "dependency" if named == "dependency" and _likely_role(table) == "layer" else None
    # Raw doses are far likelier to be the response, in the wrong place.
    if dose_headings(table) or table.column_for(Meaning.DOSE):
        return None
    likely = _likely_role(table)
    is_named = not named and _DRUG_SCREEN.search(words_in(f"{table.source.label} {table.filename}"))
    return "drug-screen" if likely == "response" or (likely is None and is_named) else None


def _as_screen(table: Table, likely: Role) -> list[Answer]:
    """For a file that may be a screen all the same."""
    if table.is_layer and likely == "response":
        return [Answer(label="It is a screen of other drugs", option="kind", value="drug-screen")]
    has_negatives = any(re.match(r"-\d", cell) for row in table.sample for cell in row)
    if table.is_response and likely == "layer" and has_negatives:
        return [Answer(label="It is a screen of knockouts", option="kind", value="dependency")]
    return []


def _likely_role(table: Table) -> Role | None:
    """None where nothing shows it clearly."""
    values = [
        column
        for column in table.outer_columns
        if table.type_of(column) in ("whole", "fraction", "calls")
        if not table.means(column, *DESCRIPTIONS, *IDENTIFIERS, Meaning.DOSE, Meaning.REPLICATE)
    ]
    line = table.column_for(*LINES)
    has_measure = any(table.means(column, *MEASUREMENTS) for column in values)
    if table.publisher.defaults.kind:
        return "layer"
    has_values = len(values) >= 10 or any(table.type_of(c) == "fraction" for c in values)
    if table.source.role != "features" and _is_gene_table(table) and not line and not has_values:
        return "genes"
    # One row for each line, with its tissue, may well name a driver mutation or a treatment.
    if table.source.role == "samples" and line and _describes_lines(table, line, values):
        return None
    if looks_like_calls(table) and (line or table.find("INFO") or table.source.is_measured):
        return "layer"
    if table.column_for(Meaning.PARTNER) and table.column_for(Meaning.PARTNER_DOSE):
        return "response"
    if line and has_measure and table.column_for(*DRUGS):
        return "response" if _has_drugs(table) else None
    if line and has_measure and table.column_for(*FEATURES):
        return "layer"
    texts = sum(table.type_of(column) == "text" for column in table.outer_columns)
    is_mostly_text = texts >= max(3 * len(values), 8 if line else 3)
    if not values or (is_mostly_text and not _have_known_headings(table, values)):
        return _annotation_role(table, line)
    if table.source.role == "samples" and len(values) < _MOST_COVARIATES:
        return None
    return _matrix_role(table, values) if table.source.is_measured or len(values) > texts else None


def _describes_lines(table: Table, line: str, values: list[str]) -> bool:
    has_tissue = table.column_for(Meaning.TISSUE, Meaning.PATIENT) is not None
    return (
        has_tissue and len(values) < _MOST_COVARIATES and len(table.cells(line).names) == len(table)
    )


def _is_gene_table(table: Table) -> bool:
    """A table of probes may give ids too, but then names its probes first."""
    if table.column_for(Meaning.FORMER_SYMBOL) or table.find("Approved.Symbol"):
        return True
    kinds = (Meaning.GENE, Meaning.ENSEMBL_ID, Meaning.ENTREZ_ID)
    return all(table.means(column, *kinds) for column in table.columns) and len(table.columns) > 1


def _annotation_role(table: Table, line: str | None) -> Role | None:
    if line and table.column_for(Meaning.TISSUE, Meaning.PATIENT):
        return None if table.source.role != "samples" and table.column_for(*DRUGS) else "samples"
    if line:
        return None
    if len(table.columns_for(*FEATURES)) > 1 and table.column_for(Meaning.GENE):
        return None if table.column_for(*DRUGS) else "features"
    has_targets = table.column_for(Meaning.TARGETS, Meaning.MECHANISM)
    return "drugs" if has_targets and table.column_for(*DRUGS) else None


def _matrix_role(table: Table, values: list[str]) -> Role | None:
    doses = dose_headings(table).values()
    if doses and (not table.is_layer or any(dose.unit or dose.screen for dose in doses)):
        return "response"
    first = [
        c for c in table.columns[:3] if c not in values and not table.means(c, Meaning.TARGETS)
    ]
    down = table.cells(first[0]).names if first else []
    across = values if len(table.columns) == len(table.outer_columns) else table.columns[1:]
    names = down if likeness.which_are_lines(down, across) == 1 else across
    drugs, features = (likeness.share(form, names) for form in (likeness.DRUG, likeness.FEATURE))
    if drugs == 1 or (drugs >= 0.05 and drugs * len(names) > 1.5 and drugs > 5 * features):
        return "response"
    if features >= 0.02 and features * len(names) > 1.5 and features > 5 * drugs:
        return "layer"
    if drugs or len(names) < 5:
        return None
    cells = {cell for column in values[:200] for cell in table.head(column)}
    is_binary = cells <= {"0", "1", "2", "", "NA"} or table.type_of(values[-1]) == "calls"
    is_named = len(names) >= 50 and hinted_kind([table.filename], [])
    are_genes = all(name.isupper() for name in names[:200]) and likeness.are_genes(names)
    return "layer" if is_named or (is_binary and are_genes) else None


def _has_drugs(table: Table) -> bool:
    """Metabolites are compounds too."""
    if not table.is_layer or table.publisher.name:
        return True
    names = table.head(table.columns_for(*DRUGS)[0])
    is_response = table.column_for(Meaning.DOSE, Meaning.VIABILITY) or any(
        summarises_curve(table, column) for column in table.columns_for(Meaning.SUMMARY)
    )
    return not table.column_for(*FEATURES) and bool(
        is_response or likeness.share(likeness.DRUG, names)
    )


def _have_known_headings(table: Table, values: list[str]) -> bool:
    """Whether any of the columns is headed by a measure, a drug, a gene or a cell line."""
    forms = (likeness.DRUG, likeness.FEATURE, likeness.LINE)
    return any(likeness.share(form, values) for form in forms) or any(
        summarises_curve(table, column) for column in values
    )
