"""One file to a table: its format gives typed columns, and their meanings give its layout."""

from dataclasses import replace

from theramark.errors import InputError
from theramark.panel import SCREEN_KINDS, LayerKind
from theramark.readers.formats.container import container_of, unpacked
from theramark.readers.layouts.anndata import read_anndata
from theramark.readers.layouts.annotations import read_drugs, read_features, read_samples
from theramark.readers.layouts.calls.read import looks_like_calls, read_calls
from theramark.readers.layouts.doses.layout import has_doses
from theramark.readers.layouts.doses.read import read_doses
from theramark.readers.layouts.doses.ready_scores import with_scores_declared
from theramark.readers.layouts.doses.reshaping import with_one_dose_a_row
from theramark.readers.layouts.gene_sets import read_gene_sets
from theramark.readers.layouts.gene_table import read_gene_table
from theramark.readers.layouts.long import looks_long, read_long
from theramark.readers.layouts.matrix import read_matrix
from theramark.readers.layouts.other_measures import with_one_measure, without_derived_columns
from theramark.readers.layouts.plates.maps.read import read_map
from theramark.readers.layouts.plates.read import (
    read_bare_plates,
    read_bare_wells,
    refuse_map_grids,
    with_unused_maps,
)
from theramark.readers.layouts.roles import require_right_place, screen_in_other_role
from theramark.readers.source import Layout, Reading, Role, Source
from theramark.readers.tables.conventions import with_conventions
from theramark.readers.tables.opening import open_table
from theramark.readers.tables.table import Table
from theramark.readers.values.finish import finish_grid
from theramark.readers.values.printed import with_plain_numbers
from theramark.readers.values.screens import with_direction

_ANNOTATIONS = {
    "samples": read_samples,
    "drugs": read_drugs,
    "features": read_features,
    "genes": read_gene_table,
}
_ROLE_OF_LAYOUT: dict[str | None, Role] = {"doses": "response", "variants": "layer"}
# Whatever its own role, a screen of drugs is laid out as a response, and one of genes as a layer.
_READ_AS: dict[LayerKind | None, Role] = {"drug-screen": "response", "dependency": "layer"}
_ROLE_NOTES = {
    "layer": "Read as a screen of other drugs, and not as the response.",
    "response": "Read as a screen of knockouts, which can be a reference. To find markers in it, "
    "add it as a layer instead.",
}


def read_source(source: Source) -> Reading:
    """Read a file in any supported format, inferring each option that is not set."""
    with unpacked(source) as plain:
        if plain.role == "gene_sets":
            return read_gene_sets(plain)
        if plain.role == "plate_map":
            return read_map(plain)
        reading = _read(plain)
    if source.role == "layer" and reading.understanding.options.kind in SCREEN_KINDS:
        return with_direction(source, reading)
    return reading


def _read(source: Source) -> Reading:
    if source.is_measured and _READ_AS.get(source.options.kind, source.role) != source.role:
        return _read_screen(source, source.options.kind)
    layout = source.options.layout
    if _ROLE_OF_LAYOUT.get(layout, source.role) != source.role:
        raise InputError(
            f'{source.filename}: the layout "{layout}" is for a {_ROLE_OF_LAYOUT[layout]}, not for '
            f"a {source.role} file. Choose another layout, or leave it unset."
        )
    if source.is_measured and container_of(source) == "hdf5":
        return finish_grid(source, "AnnData", read_anndata(source))
    if source.role == "response":
        return _read_response(source)
    table = open_table(source)
    return _read_in_role(with_conventions(table) if source.is_measured else table)


def _read_response(source: Source) -> Reading:
    try:
        if source.plate_maps and (reading := read_bare_plates(source)):
            return reading
        table = with_conventions(open_table(source))
        return read_bare_wells(table) or with_unused_maps(source, _read_in_role(table))
    except InputError:
        refuse_map_grids(source)
        # Opening a table refuses plates, so other files need not be searched for them.
        if not source.plate_maps:
            read_bare_plates(source)
        raise


def _read_in_role(table: Table) -> Reading:
    source = table.source
    if kind := screen_in_other_role(table):
        return _read_screen(source, kind)
    return _read_table(table)


def _read_screen(source: Source, kind: LayerKind | None) -> Reading:
    options = source.options.model_copy(update={"kind": kind})
    reading = _read(replace(source, role=_READ_AS[kind], options=options))
    understood = reading.understanding
    options = understood.options.model_copy(update={"kind": kind})
    notes = [_ROLE_NOTES[source.role], *understood.notes]
    understood = understood.model_copy(update={"options": options, "notes": notes})
    return replace(reading, role=source.role, understanding=understood)


def _read_table(table: Table) -> Reading:
    role, layout = table.source.role, table.options.layout
    if table.source.is_measured:
        table = with_one_measure(table)
    require_right_place(table)
    if role in _ANNOTATIONS:
        return _ANNOTATIONS[role](table)
    if role == "response":
        table = with_scores_declared(without_derived_columns(table))
    if role == "response" and layout in (None, "doses"):
        table = with_one_dose_a_row(table)
    layout = layout or _layout_of(table)
    if layout == "variants":
        return read_calls(table)
    if layout == "doses":
        return read_doses(table)
    if role == "response":
        table = with_plain_numbers(table, is_long=layout == "long")
    grid = read_long(table) if layout == "long" else read_matrix(table)
    table.close_account()
    return finish_grid(table.source, table.format, grid, table.title_texts)


def _layout_of(table: Table) -> Layout:
    if table.gct is None and table.is_layer and looks_like_calls(table):
        return "variants"
    if table.gct is None and table.is_response and has_doses(table):
        return "doses"
    return "long" if looks_long(table) else "wide"
