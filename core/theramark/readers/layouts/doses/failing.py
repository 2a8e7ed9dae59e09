"""Plates and wells that do not enter the response: by the user's choice, or because they fail."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from theramark import plates
from theramark.arrays import BoolArray
from theramark.errors import AmbiguousFileError, Answer, Question
from theramark.readers.formats.cells import Cells
from theramark.readers.layouts.doses.unseeded import mark_unseeded
from theramark.readers.tables.table import Table
from theramark.wording import capitalised, counted, joined, listed

_SPARE = "a positive control that this format does not use"
_NO_CELLS = "the vehicle wells read like wells without living cells"
_BACKWARDS = "the doses seem to run the other way"
# A control this far off was missed by the dispenser or spoilt: see `plates.outlying_controls`.
_WILD_SHARE, _WILD_SDS = 0.5, 6
# A plate has no living cells if its vehicle reads under this share of the usual and under this
# multiple of the other plates' lowest wells, and no drug brings it down to this share.
_FAINT, _NEAR_FLOOR, _UNMOVED = 0.2, 2, 0.6
# A series counts as falling or rising if its ends differ by this share of the vehicle.
_CLEAR_CHANGE = 0.5
_COMMA = re.compile(r"\s*,\s*")


def mark_chosen(table: Table, wells: pd.DataFrame) -> None:
    """Sets `left_out` for the plates and wells that the option of that name lists."""
    known = _plate_names(wells)
    chosen = _entries(table.options.left_out, known)
    table.account.options["left_out"] = chosen or None
    is_chosen, unknown = _named_by(chosen, wells, known)
    if unknown:
        rest = [entry for entry in chosen if entry not in unknown]
        raise AmbiguousFileError(
            f"{table.filename} has no {listed(unknown)} to leave out. Name a plate, or a well as "
            f"PLATE:A1. Its plates are {listed(sorted(known)) or 'not named, or have no wells'}.",
            answers=[Answer(label="Forget those", option="left_out", value=rest)],
        )
    wells["left_out"] = Cells(is_chosen.astype(int), ["", plates.BY_USER]).series().to_numpy()
    whole, single = ([e for e in chosen if (e in known) == is_plate] for is_plate in (True, False))
    table.account.leave_out("plate", plates.BY_USER, whole)
    table.account.leave_out("well", plates.BY_USER, single)
    # A plate that is left out whole still shows its quality.
    wells["is_counted"] = ~_named_by(single, wells, known)[0]
    if (spare := table.publisher.spare_positives) and "well" in wells:
        is_spare = (wells["kind"] == "positive") & wells["well"].str.fullmatch(spare)
        wells.loc[is_spare, ["left_out", "is_counted"]] = _SPARE, False
        names = sorted(wells["well"][is_spare].unique())
        table.account.leave_out("well", _SPARE, names, count=int(is_spare.sum()))


def _plate_names(wells: pd.DataFrame) -> set[str]:
    return set(wells["plate"].unique()) if "well" in wells else set()


def _entries(given: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """The command line cuts a list at its commas, even those within a plate's name."""
    with_commas = {_COMMA.sub(",", name): name for name in known if "," in name}
    most = max((name.count(",") for name in with_commas), default=0)
    pieces, entries = list(given or ()), []
    while pieces:
        entry, count = pieces[0], 1
        for longer in range(2, min(most + 1, len(pieces)) + 1):
            text = ",".join(pieces[:longer])
            plate, _, well = (text, "", "") if text in with_commas else text.rpartition(":")
            if plate in with_commas:
                entry, count = plates.well_entry(with_commas[plate], well), longer
        entries.append(entry)
        del pieces[:count]
    return list(dict.fromkeys(entries))


def _named_by(
    entries: Sequence[str], wells: pd.DataFrame, known: Collection[str]
) -> tuple[BoolArray, list[str]]:
    """The wells that the entries name, and the entries that name none."""
    rows = wells.groupby("plate").indices if entries else {}
    unknown, is_named = [], np.zeros(len(wells), dtype=bool)
    for entry in entries:
        plate, well = (entry, "") if entry in known else plates.split_entry(entry)
        own = np.asarray(rows[plate]) if plate in known else np.array([], dtype=int)
        if well and own.size:
            own = own[wells["well"].iloc[own] == well]
        is_named[own] = True
        unknown += [] if own.size else [entry]
    return is_named, unknown


def mark_failed(table: Table, wells: pd.DataFrame) -> None:
    """Sets `fault`, and `left_out` for wild controls and failed plates. Asks about weak plates."""
    options, account = table.options, table.account
    least = plates.LEAST_Z_PRIME if options.least_z_prime is None else options.least_z_prime
    known = _plate_names(wells)
    kept, chosen = (_entries(given, known) for given in (options.kept_plates, options.left_out))
    account.options |= {"least_z_prime": least, "kept_plates": kept or None}
    mark_unseeded(table, wells)
    _mark_wild_controls(table, wells, kept)
    judged = plates.separation(_with_conditions(wells))
    z_prime = judged["judged_z_prime"]
    faults = pd.Series("", judged.index).mask(_lacks_cells(judged, wells), _NO_CELLS)
    faults = faults.mask(_runs_backwards(judged, wells), _BACKWARDS)
    faults = faults.mask(z_prime < least, f"Z' is below {least:g}")
    # The last is for wells that were not judged, which are at -1.
    at = judged.index.get_indexer(pd.MultiIndex.from_frame(wells[plates.CULTURE]))
    wells["fault"] = Cells.of([*faults, ""]).take(at).categorical()
    is_open = ~judged.index.isin([*kept, *chosen], level="plate")
    _leave_out_failed(table, wells, z_prime[is_open], faults[is_open], kept)
    if len(weak := z_prime[is_open & (faults == "") & (z_prime < plates.GOOD_Z_PRIME)]):
        names = weak.index.unique("plate").tolist()
        text = (
            f"Z' is below {plates.GOOD_Z_PRIME:g} on {_in_words(weak, wells)}. Those wells are "
            "noisy, and are in the response until you leave them out."
        )
        leave = Answer(label="Leave out", option="left_out", value=[*chosen, *names])
        account.questions.append(Question(text=text, answers=[leave, _keep("Keep", kept, names)]))
    if unjudged := z_prime.index[is_open & z_prime.isna()].unique("plate").tolist():
        account.notes.append(
            f"With one vehicle well, the quality of {listed(unjudged)} cannot be judged."
        )


def _keep(label: str, kept: Sequence[str], names: Sequence[str]) -> Answer:
    return Answer(label=label, option="kept_plates", value=[*kept, *names])


def _with_conditions(wells: pd.DataFrame) -> pd.DataFrame:
    """The wells as `Panel.plates` will name them, where each condition has its own vehicle."""
    drugs = Cells.of(wells["drug"]).join(Cells.of(wells["drug_suffix"]), str.__add__)
    return wells.assign(drug=drugs.categorical())


def _mark_wild_controls(table: Table, wells: pd.DataFrame, kept: Sequence[str]) -> None:
    """One missed well would fail a sound plate, or shift all of its viabilities."""
    wild = wells.loc[plates.outlying_controls(_with_conditions(wells), _WILD_SHARE, _WILD_SDS)]
    single = [entry for entry in kept if plates.split_entry(entry)[1]]
    wild = wild[~_named_by(single, wild, _plate_names(wild))[0]]
    wells.loc[wild.index, "is_counted"] = False
    if (wild := wild[wild["left_out"] == ""]).empty:
        return
    wells.loc[wild.index, "left_out"] = plates.OUTLYING
    names = list(map(plates.well_entry, wild["plate"], wild["well"]))
    table.account.leave_out("well", plates.OUTLYING, names)
    each = [f"{name} ({value:g})" for name, value in zip(names, wild["value"], strict=True)]
    text = (
        f"Left out {counted(len(names), 'control well')} far from the others on the plate: "
        f"{joined(each)}. Z' is that of the rest."
    )
    table.account.questions.append(Question(text=text, answers=[_keep("Put back", kept, names)]))


def _lacks_cells(judged: pd.DataFrame, wells: pd.DataFrame) -> "pd.Series[bool]":
    """Without dead wells of its own, an empty plate reads evenly and would pass."""
    lacks_dead: pd.Series[bool] = judged["dead_wells"] == 0
    if not lacks_dead.any():
        return lacks_dead
    treated = wells[wells["kind"] == "treated"]
    lowest = treated.groupby(plates.CULTURE)["signal"].quantile(0.05).reindex(judged.index)
    vehicle = judged["vehicle_mean"].where(lowest.notna())
    is_faint = vehicle < _FAINT * vehicle.quantile(0.75)
    floor = judged["dead_mean"].fillna(lowest)[~is_faint].quantile(0.25)
    is_level = (vehicle < _NEAR_FLOOR * float(floor)) & (lowest > _UNMOVED * vehicle)
    is_empty: pd.Series[bool] = lacks_dead & is_faint & is_level
    return is_empty


def _runs_backwards(judged: pd.DataFrame, wells: pd.DataFrame) -> "pd.Series[bool]":
    """Whether more series rise from dead cells to living ones than fall, as on a mirrored plate."""
    alone = wells[(wells["kind"] == "treated") & (wells["partner"] == "") & wells["is_counted"]]
    series = [*plates.CULTURE, "drug", "drug_suffix"]
    by_dose = alone.groupby([*series, "dose"])["signal"].mean().groupby(series)
    ends = by_dose.agg(["first", "last"]).join(judged["vehicle_mean"], on=plates.CULTURE)
    first, last = ends["first"] / ends["vehicle_mean"], ends["last"] / ends["vehicle_mean"]
    rises = (last - first > _CLEAR_CHANGE) & (first < 1 - _CLEAR_CHANGE)
    balance = rises.astype(int) - (first - last > _CLEAR_CHANGE)
    return balance.groupby(plates.CULTURE).sum().reindex(judged.index, fill_value=0) > 0


def _leave_out_failed(
    table: Table,
    wells: pd.DataFrame,
    z_prime: "pd.Series[float]",
    faults: "pd.Series[str]",
    kept: Sequence[str],
) -> None:
    names = faults.index[faults != ""].unique("plate").tolist()
    if not names:
        return
    is_used = wells["left_out"] == ""
    wells.loc[is_used & wells["plate"].isin(names) & (wells["fault"] != ""), "left_out"] = (
        plates.FAILED
    )
    reasons = []
    for fault in sorted(set(faults) - {""}):
        own = z_prime[faults == fault]
        table.account.leave_out("plate", fault, own.index.unique("plate"))
        named = _in_words(own, wells, with_values=fault not in (_NO_CELLS, _BACKWARDS))
        reasons.append(f"{fault} on {named}")
    text, answers = ", and ".join(reasons), [_keep("Keep all the same", kept, names)]
    if not ((wells["kind"] == "treated") & (wells["left_out"] == "")).any():
        which = "every plate that is left" if table.options.left_out else "every plate"
        raise AmbiguousFileError(
            f"{table.filename}: {which} fails, as {text}. Check that the controls and doses "
            "are where the map has them.",
            answers=answers,
        )
    text = f"{capitalised(text)}, so those wells are left out."
    table.account.questions.append(Question(text=text, answers=answers))


def _in_words(z_prime: "pd.Series[float]", wells: pd.DataFrame, with_values: bool = True) -> str:
    """The worst plates first, with the line where a plate has several."""
    lines = wells[wells["cell_line"] != ""].groupby("plate")["cell_line"].nunique()
    each = []
    for plate, line, value in z_prime.sort_values().reset_index().itertuples(index=False):
        facts = [line if lines[plate] > 1 else "", plates.z_text(value) if with_values else ""]
        each.append(f"{plate} ({', '.join(filter(None, facts))})".removesuffix(" ()"))
    return f"{counted(len(z_prime.index.unique('plate')), 'plate')}: {joined(each)}"
