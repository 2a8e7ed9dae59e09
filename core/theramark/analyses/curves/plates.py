"""The plates behind a curves run: their section and words."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.curves.plate_tables import PLATES, WELLS
from theramark.figures.plates import LOWEST_Z_PRIME, plate_figure, z_prime_figure
from theramark.figures.style import link
from theramark.methods.plates import quality
from theramark.methods.plates.agreement import LEAST_GAP
from theramark.methods.plates.position import ALPHA, LEAST_EFFECT
from theramark.methods.synergy.blocks import pair_names
from theramark.pages import plates as shared
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.paragraph import paragraph
from theramark.plates import BY_USER, GOOD_Z_PRIME, OUTLYING, z_text
from theramark.tables import Tables
from theramark.wording import Caveat, counted, joined, signed

_IN_WHOLE_PERCENT = [*LEAST_EFFECT, "replicate_gap"]
_LISTED = PLATES.only("plate", "cell_line", "status", "z_prime", "ssmd") | {
    name: replace(PLATES.columns[name], type="integer") for name in _IN_WHOLE_PERCENT
}
_MOST_NAMED = 3
# What a note calls the plates of each status.
_IN_CURVES = {
    quality.KEPT: "failed but kept",
    quality.WEAK: f"with Z' below {GOOD_Z_PRIME:g}",
}
_IN_NO_CURVE = {quality.FAILED: "failed", quality.LEFT_OUT: "by choice"}


def well_link(plate: str, well: str, **view: str) -> str:
    return link("plates", plate=plate, well=well, **view)


def sections(tables: Tables, view: View) -> list[Section]:
    if not tables.rows("plates"):
        return []
    plates = shared.labelled(tables.read("plates"))
    plates["link"] = [well_link(plate, "") for plate in plates["plate"]]
    names = plates["plate"].unique().tolist()
    chosen = view.one("plate", names)
    wells = shared.described(tables.read("wells", plate=chosen), stored_measures(tables)["dose"])
    well = wells[wells["well"] == view.text("well")]
    caption = (
        f"Z' of {GOOD_Z_PRIME:g} or more is good. A plate below {signed(LOWEST_Z_PRIME, 'g')}, or "
        "without a Z', is drawn at the bottom. Click a plate to see its wells."
    )
    figure = z_prime_figure(plates, chosen)
    listed = plates[list(_LISTED)].copy()
    # Adding 0 takes the sign from a rounded -0.3.
    listed[_IN_WHOLE_PERCENT] = listed[_IN_WHOLE_PERCENT].round() + 0.0
    basis = f"{n_is(len(names), 'plate')} {NO_TEST}"
    blocks: list[Chart | Listing] = [
        Chart("z-prime", "All plates", caption, figure, plates[list(PLATES.columns)], basis=basis),
        _plate_chart(tables, plates[plates["plate"] == chosen], wells, view.text("well")),
        Listing("plates", "Every plate", listed, _LISTED, links=plates["link"].tolist()),
    ]
    if len(well):
        # The reader came for this well.
        blocks.insert(0, blocks.pop(1))
    text = " ".join([shared.overview(plates), *("Well " + well["description"])])
    controls = [Control.of("plate", "Plate", names, [chosen])] if len(names) > 1 else []
    return [Section("plates", "Can the plates be trusted?", text, controls, blocks)]


def _plate_chart(tables: Tables, own: pd.DataFrame, wells: pd.DataFrame, well: str) -> Chart:
    """`own` has the plate's rows: one for each line on it."""
    verdicts = [f"{row.cell_line}: {row.summary}. {row.findings}" for row in own.itertuples()]
    wells = wells.assign(link=_curve_links(tables, wells))
    caption = paragraph(
        *map(str.strip, verdicts), shared.key(wells), "Click a treated well to see its curve."
    )
    return Chart(
        "plate",
        f"Plate {own['plate'].iloc[0]}",
        caption,
        plate_figure(wells, well),
        wells[list(WELLS.columns)],
        holds=WELLS.holds,
        basis=f"Plate {own['plate'].iloc[0]}, {n_is(len(wells), 'well')} {NO_TEST}",
    )


def _curve_links(tables: Tables, wells: pd.DataFrame) -> list[str]:
    """A well without a curve, such as a control or one of a failed plate, leads to itself."""
    lines = wells["cell_line"].unique().tolist()
    curves = tables.read("summaries", columns=["cell_line", "drug"], cell_line=lines)
    targets = {
        (line, drug, ""): link("viewer", drug=drug, cell_line=line)
        for line, drug in curves.itertuples(index=False)
    }
    if tables.rows("synergy"):
        blocks = tables.read("synergy", columns=["cell_line", "drug", "partner"], cell_line=lines)
        for line, drug, partner, pair in blocks.assign(pair=pair_names(blocks)).to_numpy():
            block = targets[line, drug, partner] = link("synergy", pair=pair, cell_line=line)
            for own in ((partner, drug), (drug, ""), (partner, "")):
                targets.setdefault((line, *own), block)
    held = wells[["plate", "well", "kind", "cell_line", "drug", "partner"]].to_numpy()
    return [
        (targets.get((line, drug, partner)) if kind == "treated" else "") or well_link(plate, well)
        for plate, well, kind, line, drug, partner in held
    ]


def notes(tables: Tables) -> list[str]:
    if not tables.rows("plates"):
        return []
    plates = shared.labelled(tables.read("plates"))
    kinds = {words: plates["status"] == status for status, words in _IN_CURVES.items()}
    kinds["unlike their replicates"] = plates["disagrees"] & (plates["status"] == quality.CHECK)
    doubtful = [_named(plates[own], words) for words, own in kinds.items() if own.any()]
    left_out = [
        _named(own, words)
        for status, words in _IN_NO_CURVE.items()
        if len(own := plates[plates["status"] == status])
    ]
    found = {"Doubtful plates are in these curves": doubtful, "Plates were left out": left_out}
    return [Caveat(f"{start}: {'; '.join(each)}.") for start, each in found.items() if each]


def _named(plates: pd.DataFrame, words: str) -> str:
    return f"{plates['plate'].nunique():,} {words} ({joined([*plates['label']], _MOST_NAMED)})"


def methods(tables: Tables) -> str:
    if not tables.rows("plates"):
        return ""
    plates = tables.read("plates")
    names = {"positive": "positive controls", "blank": "blanks"}
    dead = [name for kind, name in names.items() if (plates["dead_kind"] == kind).any()]
    judged = "by the spread of its vehicle wells"
    if pd.notna(median := plates["z_prime"].median()):
        judged = (
            f"by Z' (median {z_text(median)}) and SSMD between its vehicle wells and its "
            f"{' or '.join(dead)}, with sample SDs"
        )
    count = counted(plates["plate"].nunique(), "plate")
    sentences = [f"The wells lay on {count}. Each plate was judged, for each line on it, {judged}."]
    if plates[list(LEAST_EFFECT)].notna().any(axis=None):
        sentences.append(
            "Edge effects and linear drift were estimated by least squares among wells that should "
            f"read alike, and flagged from {LEAST_EFFECT['edge_effect']:.0%} and "
            f"{LEAST_EFFECT['row_drift']:.0%} of the vehicle at p < {ALPHA:g}; they were not "
            "corrected for."
        )
    if plates["replicate_gap"].notna().any():
        sentences.append(
            f"A plate was flagged if it differed from its replicates by over {100 * LEAST_GAP:g} "
            "points of viability (root mean square) and by over twice its noise."
        )
    return paragraph(*sentences, _what_was_left_out(tables, plates))


def _what_was_left_out(tables: Tables, plates: pd.DataFrame) -> str:
    by_status = plates.groupby("status")["plate"].unique()
    failed, chosen, kept = (
        by_status.get(status, []) for status in (quality.FAILED, quality.LEFT_OUT, quality.KEPT)
    )
    wells = tables.read("wells", columns=["plate", "left_out"], left_out=[BY_USER, OUTLYING])
    reasons = wells["left_out"][~wells["plate"].isin(chosen)]
    counts = {
        ("failed plate", ""): len(failed),
        ("plate", " by choice"): len(chosen),
        ("outlying control well", ""): (reasons == OUTLYING).sum(),
        ("well", " by choice"): (reasons == BY_USER).sum(),
    }
    each = [counted(count, noun) + why for (noun, why), count in counts.items() if count]
    return paragraph(
        f"The analysis left out {joined(each)}." if each else "",
        f"It kept {counted(len(kept), 'plate')} that had failed." if len(kept) else "",
    )
