"""What every run keeps of its panel's screening and feature filter, and how a page tells it."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from theramark.arrays import BoolArray
from theramark.methods.models.inputs import Inputs
from theramark.pages.measures import Measures, of_layer
from theramark.pages.page import Listing, Page, Section
from theramark.panel import NearCopy, Panel, Screening, WeakPlate, WildValue
from theramark.plates import GOOD_Z_PRIME, LEAST_Z_PRIME
from theramark.readout import Readout
from theramark.runs.parameters import Modelling, Parameters
from theramark.tables import Column, Tables, TableSpec, name_columns
from theramark.wording import Caveat, counted, joined, signed

_WILD = {
    "cell_line": Column("text", "Cell line"),
    "name": Column("text", "Drug or feature"),
    "layer": Column("text", "Layer"),
    "value": Column("number", "Value"),
    "clipped_to": Column(
        "number", "Clipped to", "Just past the other lines. If empty, it counts as missing."
    ),
}
_COPIES = {"cell_line": Column("text", "Cell line"), "other_line": Column("text", "Near-copy")}
_PLATES = {
    "plate": Column("text", "Plate"),
    "cell_line": Column("text", "Cell line"),
    "z_prime": Column("number", "Z'", "How far the plate's living and dead controls lie apart."),
    "drug": Column("text", "Drugs"),
}
_LEFT_OUT = {**name_columns("feature", "layer", "reason"), "scope": Column("text", "Left out for")}
TABLES = {
    "wild_values": TableSpec("Wild values", _WILD, public=False),
    "near_copies": TableSpec("Near-copies", _COPIES, public=False),
    "weak_plates": TableSpec("Weak plates", _PLATES, public=False),
    "left_out_features": TableSpec("Features left out", _LEFT_OUT, public=False),
}
_FILTERS = {
    "recommended": (
        "A feature had to vary and be measured in half of the training lines, and one that was "
        "undetected in most had to reach a tenth of its layer's median SD."
    ),
    "paper": (
        "A feature had to vary and be measured in half of the training lines. On a log2 scale, RNA "
        "had to reach an SD of 0.5 and (ratios apart) a mean of 2, and protein an SD of 0.1."
    ),
}
# No kind models a drug on fewer.
_FEWEST_LINES = 10


def screening_tables(
    panel: Panel, parameters: Parameters, found: Screening
) -> Mapping[str, pd.DataFrame]:
    tables = {"wild_values": _rows(found.wild), "near_copies": _rows(found.copies)}
    by_drug = [(p.plate, p.cell_line, p.z_prime, drug) for p in found.plates for drug in p.drugs]
    tables["weak_plates"] = pd.DataFrame(by_drug, columns=list(_PLATES))
    if isinstance(parameters, Modelling):
        layers = parameters.layers_read(panel)
        parts = [part for layer in layers for part in _left_out(panel, parameters, layer)]
        tables["left_out_features"] = pd.concat([pd.DataFrame(), *parts])
    return tables


def stored_screening(tables: Tables) -> Screening:
    wild, copies = tables.records("wild_values"), tables.records("near_copies")
    drugs = defaultdict(list)
    for row in tables.records("weak_plates"):
        drugs[row["plate"], row["cell_line"], row["z_prime"]].append(row["drug"])
    plates = [
        WeakPlate(plate=plate, cell_line=line, z_prime=z_prime, drugs=tuple(own))
        for (plate, line, z_prime), own in drugs.items()
    ]
    return Screening.model_validate({"wild": wild, "copies": copies, "plates": plates})


def with_screening(
    page: Page, found: Screening, measures: Measures, left_out: pd.DataFrame | None = None
) -> Page:
    """The page with a note and a table of each thing that was found."""
    listings = []
    if found.wild:
        caption = "Correct any that is a mistake in the file."
        readouts = [_readout_of(value, measures) for value in found.wild]
        labels = [readout.label("value") if readout.is_known else "" for readout in readouts]
        columns = _WILD | ({"measure": Column("text", "Measure")} if any(labels) else {})
        rows = _rows(found.wild).assign(measure=labels)[list(columns)]
        listings.append(Listing("wild_values", "Wild values", rows, columns, caption))
    if found.copies:
        caption = "Their measurements are nearly the same, so they count as one patient's lines."
        copies = _rows(found.copies)
        listings.append(Listing("near_copies", "Near-copies", copies, _COPIES, caption))
    if found.plates:
        caption = "Their wells were kept. To leave a plate out, change the panel's files."
        plates = [(p.plate, p.cell_line, p.z_prime, joined(p.drugs)) for p in _worst_first(found)]
        rows = pd.DataFrame(plates, columns=list(_PLATES))
        listings.append(Listing("weak_plates", "Weak plates", rows, _PLATES, caption))
    if left_out is not None and len(left_out):
        caption = "The same rules apply again to the training lines of each fold."
        title = "Features left out"
        listings.append(Listing("left_out_features", title, left_out, _LEFT_OUT, caption))
    if not listings:
        return page
    section = Section("data-checks", "Data checks", blocks=listings)
    return replace(
        page, notes=[*page.notes, *notes(found, measures)], sections=[*page.sections, section]
    )


def notes(found: Screening, measures: Measures) -> Iterator[str]:
    if found.plates:
        yield _plates_note(found)
    if found.wild:
        cells = [
            f"{v.name} in {v.cell_line} ({_in_words(v, measures)}) "
            f"was {'left out' if v.clipped_to is None else 'clipped'}"
            for v in found.wild
        ]
        yield Caveat(f"For lying far from all other lines, {joined(cells, 2)}.")
    if found.copies:
        pair = found.copies[0]
        yield Caveat(
            f"{counted(_copied_lines(found), 'cell line')} are near-copies of one another, such as "
            f"{pair.cell_line} and {pair.other_line}. Each set counts as one patient."
        )


def methods(found: Screening, parameters: Parameters) -> Iterator[str]:
    if found.wild:
        yield (
            f"{counted(len(found.wild), 'value')} far outside the range of all other lines "
            f"{'was' if len(found.wild) == 1 else 'were'} clipped to just beyond it or, if a "
            "feature's and over ten times that range away, treated as missing."
        )
    if found.copies:
        yield (
            f"{_copied_lines(found):,} lines had nearly the same measurements as another, and each "
            "such set was treated as the lines of one patient."
        )
    if plates := {weak.plate for weak in found.plates}:
        yield (
            f"The responses included wells of {counted(len(plates), 'plate')} with a Z' below "
            f"{GOOD_Z_PRIME:g}."
        )
    if isinstance(parameters, Modelling):
        yield _FILTERS[parameters.feature_filter]


def _worst_first(found: Screening) -> list[WeakPlate]:
    return sorted(found.plates, key=lambda weak: weak.z_prime)


def _plates_note(found: Screening) -> str:
    lowest: dict[str, float] = {}
    for weak in _worst_first(found):
        lowest.setdefault(weak.plate, weak.z_prime)
    failed = sum(z_prime < LEAST_Z_PRIME for z_prime in lowest.values())
    counts = {"failed plate": failed, "weak plate": len(lowest) - failed}
    plates = joined([counted(count, noun) for noun, count in counts.items() if count])
    named = [f"{plate} (Z'\xa0{signed(z_prime)})" for plate, z_prime in lowest.items()]
    return Caveat(f"Some of these responses come from {plates}: {joined(named, 2)}.")


def _readout_of(wild: WildValue, measures: Measures) -> Readout:
    if wild.layer is None:
        return measures.get("response", Readout())
    return of_layer(measures, wild.layer)


def _in_words(wild: WildValue, measures: Measures) -> str:
    readout = _readout_of(wild, measures)
    return readout.text(wild.value) if readout.is_concentration else signed(wild.value, ",.6g")


def _copied_lines(found: Screening) -> int:
    return len({line for pair in found.copies for line in (pair.cell_line, pair.other_line)})


def _rows(findings: Sequence[WildValue] | Sequence[NearCopy]) -> pd.DataFrame:
    return pd.DataFrame([finding.model_dump() for finding in findings])


def _left_out(panel: Panel, parameters: Modelling, layer: str) -> Iterator[pd.DataFrame]:
    """A row for each feature and reason, with the drugs and tissue that it applies to."""
    (features,) = Inputs.of(panel, [layer]).features
    names = panel.layers[layer].values.columns
    measured = panel.response[parameters.drugs_read(panel)].notna()
    for tissue, members in parameters.line_sets(panel, layer).items():
        by_lines = _drugs_by_lines(measured, members)
        parts = [
            failed.assign(drugs=len(drugs), drug=drugs[0])
            for lines, drugs in by_lines
            if len(failed := replace(features, lines=features.lines[lines]).left_out())
        ]
        if not parts:
            continue
        rows = pd.concat(parts).groupby(["feature", "reason"], as_index=False)
        table = rows.agg({"drugs": "sum", "drug": "first"})
        total = sum(len(drugs) for _, drugs in by_lines)
        scope = table["drugs"].map(f"{{:,}} of {total:,} drugs".format)
        scope = scope.mask(table["drugs"] == total, "every drug")
        scope = scope.mask(table["drugs"] == 1, table["drug"])
        yield table.assign(
            feature=names[table["feature"].to_numpy()],
            layer=layer,
            scope=scope.astype("str") + (f", in {tissue}" if tissue else ""),
        ).sort_values(["feature", "reason"])


def _drugs_by_lines(
    measured: pd.DataFrame, members: BoolArray
) -> list[tuple[BoolArray, list[str]]]:
    """Each distinct set of lines that could be modelled, with the drugs measured on just those."""
    sets: dict[bytes, tuple[BoolArray, list[str]]] = {}
    for drug, lines in zip(measured.columns, measured.to_numpy(bool).T & members, strict=True):
        if lines.sum() >= _FEWEST_LINES:
            sets.setdefault(lines.tobytes(), (lines, []))[1].append(drug)
    return list(sets.values())
