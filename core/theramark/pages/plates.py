"""What a result's page and a draft's both say of plates and their wells."""

from typing import Any

import pandas as pd

from theramark.methods.plates import quality
from theramark.plates import z_text
from theramark.readout import Readout
from theramark.wording import capitalised, counted, signed

# The letter and the name of each kind of well but the treated.
_KINDS = {
    "control": ("V", "vehicle"),
    "untreated": ("U", "untreated"),
    "positive": ("P", "positive control"),
    "blank": ("B", "blank"),
    "day-zero": ("0", "day zero"),
    "unused": ("–", "not used"),
}
_LEFT_OUT = "×"
_STATUS_WORDS = {
    quality.KEPT: "failed but kept",
    quality.FAILED: "failed and left out",
    quality.WEAK: "weak",
    quality.CHECK: "to check",
    quality.UNJUDGED: "not judged",
    quality.LEFT_OUT: "left out by choice",
    quality.GOOD: "good",
}
_EFFECTS = {
    "edge_effect": "Edge effect",
    "row_drift": "Drift down the rows",
    "column_drift": "Drift across the columns",
}


def labelled(plates: pd.DataFrame) -> pd.DataFrame:
    """Rows of `Quality.plates`, worst first, with `label`, `z_prime_text` and `summary`."""
    rows = quality.worst_first(plates)
    with_line = rows["plate"] + " (" + rows["cell_line"] + ")"
    return rows.assign(
        label=with_line.where(rows["plate"].duplicated(keep=False), rows["plate"]),
        z_prime_text=[z_text(z_prime) if pd.notna(z_prime) else "–" for z_prime in rows["z_prime"]],
        summary=[f"{row.status}{_z_prime_words(row)}" for row in rows.itertuples()],
    )


def _z_prime_words(plate: Any) -> str:
    if pd.isna(plate.judged_z_prime):
        return ""
    is_own = abs(plate.z_prime - plate.judged_z_prime) < 1e-9
    return f", {'' if is_own else 'judged at '}Z' {z_text(plate.judged_z_prime)}"


def overview(plates: pd.DataFrame) -> str:
    """A plate with several lines counts once, by its worst. `plates` are `labelled`."""
    counts = plates.drop_duplicates("plate")["status"].value_counts()
    each = [f"{counts[s]:,} {_STATUS_WORDS[s]}" for s in quality.STATUSES if s in counts]
    text = f"{counted(counts.sum(), 'plate')}: {', '.join(each)}."
    if pd.isna(median := plates["z_prime"].median()):
        return text
    return f"{text} The median Z' is {z_text(median)}."


def facts(plate: Any) -> dict[str, str]:
    """The measures of one row of `Quality.plates`, by their names."""
    unknown = "cannot be told"
    found = {
        "Z'": z_text(plate.z_prime) if pd.notna(plate.z_prime) else unknown,
        "SSMD": signed(plate.ssmd, ".1f") if pd.notna(plate.ssmd) else unknown,
    }
    for column, name in _EFFECTS.items():
        size = getattr(plate, column)
        found[name] = f"{signed(size, '+z.0f')}%" if pd.notna(size) else unknown
    gap = plate.replicate_gap
    return found | {"Gap to replicates": f"{gap:.0f} points" if pd.notna(gap) else unknown}


def described(wells: pd.DataFrame, doses: Readout) -> pd.DataFrame:
    """One plate's rows of `Quality.wells`, with their kind's `letter`, `mark` and `description`."""
    letters = wells["kind"].astype("str").map(lambda kind: _KINDS.get(kind, ("",))[0])
    is_out = (wells["left_out"] != "") & (wells["kind"] != "unused")
    amounts = zip(doses.texts(wells["dose"]), doses.texts(wells["partner_dose"]), strict=True)
    return wells.assign(
        letter=letters,
        mark=letters + is_out.map({True: _LEFT_OUT, False: ""}),
        description=list(map(_description, wells.itertuples(), amounts)),
    )


def _description(well: Any, doses: tuple[str, ...]) -> str:
    if well.kind in _KINDS:
        held = _KINDS[well.kind][1]
    else:
        drugs = zip((well.drug, well.partner), doses, strict=True)
        held = " + ".join(f"{drug} {dose}" for drug, dose in drugs if drug)
    line = f", {well.cell_line}" if well.cell_line else ""
    level = f", {signed(well.percent, 'z.0f')}% of vehicle" if pd.notna(well.percent) else ""
    left_out = f" Left out: {well.left_out}." if well.left_out else ""
    return f"{well.well}: {held}{line}. Raw value {raw_text(well.value)}{level}.{left_out}"


def raw_text(value: float) -> str:
    return signed(value, ",.10g")


def key(wells: pd.DataFrame) -> str:
    """What the colours and the marks of one plate mean."""
    kinds = set(wells["kind"])
    marks = [f"{letter} {name}" for kind, (letter, name) in _KINDS.items() if kind in kinds]
    listed = capitalised(", ".join([*marks, f"{_LEFT_OUT} left out"]))
    return f"Colour is percent of vehicle: orange is less, and blue is more. {listed}."
