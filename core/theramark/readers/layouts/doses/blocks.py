"""Wells of two drugs, each block with the closest wells of either alone: `Panel.combinations`."""

import numpy as np
import pandas as pd

from theramark.arrays import FloatArray
from theramark.readers.formats.cells import Cells, groups_of, in_order, one_after_another, where
from theramark.readers.layouts.doses.replicates import number_replicates
from theramark.readers.layouts.keys import are_turned
from theramark.readers.tables.table import Table
from theramark.wording import counted, listed

_PAIR = ["cell_line", "drug", "partner"]
_COLUMNS = [*_PAIR, "replicate", "dose", "partner_dose", "viability"]
_LABELS = ["condition", "block", "plate", "run", "row"]
# What a well of one drug should share with a block besides its line, the closest match first.
_CLOSENESS: tuple[list[str], ...] = (
    _LABELS,
    ["condition", "block", "plate", "run"],
    ["condition", "block", "plate"],
    ["condition", "plate", "run"],
    ["condition", "plate"],
    ["condition", "block", "run"],
    ["condition", "run"],
    ["condition", "block"],
    ["condition"],
    [],
)
# Doses are one if they differ by no more than the first, or by the second where one is rounded.
_ALIKE, _ROUNDED = 1.01, 1.05


def combination_rows(table: Table, wells: pd.DataFrame) -> pd.DataFrame | None:
    """From the treated wells that have a viability."""
    is_combined = (wells["partner"] != "").to_numpy()
    if not is_combined.any():
        return None
    places = ["plate", "well"] if "well" in wells else []
    needed = [*_PAIR, *_LABELS, *places, "repeat", "is_second", "dose", "partner_dose", "viability"]
    wells = _with_common_doses(wells[list(dict.fromkeys(needed))].reset_index(drop=True))
    combined = _in_one_order(wells[is_combined])
    combined["pair"] = combined.groupby(_PAIR).ngroup()
    as_curves = combined.assign(
        drug=combined["pair"], dose=combined.groupby(["dose", "partner_dose"]).ngroup()
    )
    combined["replicate"] = number_replicates(as_curves)
    combined["series"] = combined.groupby(["pair", *_LABELS, "replicate"]).ngroup()
    alone = wells[~is_combined]
    alone = alone.assign(own_number=number_replicates(alone), single=alone.index)
    sides = [_margin(combined, alone, is_second=is_second) for is_second in (False, True)]
    _report(table, combined, sides)
    rows = pd.concat([each[_COLUMNS + places] for each in (combined, *sides)])
    return in_order(rows, _COLUMNS + places)


def _with_common_doses(wells: pd.DataFrame) -> pd.DataFrame:
    """Each drug's doses without their differences of rounding, and one set of names for both."""
    names = one_after_another(Cells.of(wells["drug"]), Cells.of(wells["partner"]))
    doses = np.concatenate([wells["dose"], wells["partner_dose"]])
    codes = groups_of(names, pd.factorize(doses)[0])
    _, firsts, counts = np.unique(codes, return_index=True, return_counts=True)
    common = doses[firsts]
    for own in pd.Series(firsts).groupby(names.codes[firsts]).indices.values():
        common[own] = _merged(common[own], counts[own].astype(float))
    drugs, size = names.categorical(), len(wells)
    return wells.assign(
        drug=drugs[:size],
        partner=drugs[size:],
        dose=common[codes[:size]],
        partner_dose=common[codes[size:]],
    )


def _merged(doses: FloatArray, counts: FloatArray) -> FloatArray:
    """Doses that are alike take the one that most wells have."""
    order, merged, start = doses.argsort(), doses.copy(), 0
    rising = doses[order].tolist()
    for end in range(1, len(rising) + 1):
        if end == len(rising) or not _are_alike(rising[start], rising[end]):
            alike = order[start:end]
            merged[alike], start = doses[alike[counts[alike].argmax()]], end
    return merged


def _are_alike(low: float, high: float) -> bool:
    if high <= low * _ALIKE or high > low * _ROUNDED:
        return high <= low * _ALIKE
    # 0.125 may have been rounded to 0.12 or to 0.13.
    return any(
        float(f"{exact * nudge:.{digits}g}") == rounded
        for exact, rounded in ((low, high), (high, low))
        for digits in (1, 2)
        for nudge in (1 - 1e-9, 1 + 1e-9)
    )


def _in_one_order(wells: pd.DataFrame) -> pd.DataFrame:
    """A + B and B + A take the order of most of their wells, or else that of the alphabet."""
    first, second = (np.asarray(wells[name].cat.codes, np.int64) for name in ("drug", "partner"))
    turned = are_turned(first, second)
    both = {"drug": "partner", "partner": "drug", "dose": "partner_dose", "partner_dose": "dose"}
    return wells.assign(**{a: wells[a].mask(turned, wells[b]) for a, b in both.items()})


def _margin(combined: pd.DataFrame, alone: pd.DataFrame, *, is_second: bool) -> pd.DataFrame:
    """For each block, the wells of its first or its second drug alone."""
    name, dose = ("partner", "partner_dose") if is_second else ("drug", "dose")
    firsts = combined.drop_duplicates("series").set_index("series")
    series = firsts[["cell_line", *_LABELS]].assign(drug=firsts[name]).reset_index()
    # A drug with itself has two margins, where the file tells them apart.
    with_itself = alone["block"].isin(firsts["block"][firsts["drug"] == firsts["partner"]])
    in_turn = (alone[~with_itself | (alone["is_second"] == is_second)], alone[with_itself])
    links = _closest(series, in_turn, [])
    # A dose that the closest wells lack may have been given alone elsewhere.
    wanted = combined[["series", dose]].drop_duplicates().rename(columns={dose: "dose"})
    found = links[["series"]].assign(dose=alone["dose"].loc[links["single"]].to_numpy())
    lacking = wanted[~pd.MultiIndex.from_frame(wanted).isin(pd.MultiIndex.from_frame(found))]
    links = pd.concat([links, _closest(lacking.merge(series), in_turn, ["dose"])])
    links = links.join(firsts[["pair", "replicate"]], on="series")
    chosen = _with_one_replicate(links, combined, alone)
    pairs = combined.drop_duplicates("pair").set_index("pair")[["drug", "partner"]]
    wells = alone.drop(columns=["drug", "partner"]).loc[chosen["single"]].reset_index(drop=True)
    wells = wells.assign(pair=chosen["pair"].to_numpy(), replicate=chosen["replicate"].to_numpy())
    wells = wells.join(pairs, on="pair")
    return wells.assign(dose=0.0, partner_dose=wells["dose"]) if is_second else wells


def _closest(
    series: pd.DataFrame, in_turn: tuple[pd.DataFrame, ...], shared: list[str]
) -> pd.DataFrame:
    """Each `series` with each `single` well that shares the first possible scope."""
    links = [pd.DataFrame({"series": [], "single": []}, dtype=int)]
    for alone in in_turn:
        for scope in _CLOSENESS:
            if series.empty or alone.empty:
                break
            keys = ["cell_line", "drug", *shared, *scope]
            found = series[["series", *keys]].reset_index().merge(alone[["single", *keys]], on=keys)
            links.append(found[["series", "single"]])
            series = series.drop(index=found["index"].unique())
    return pd.concat(links)


def _with_one_replicate(
    links: pd.DataFrame, combined: pd.DataFrame, alone: pd.DataFrame
) -> pd.DataFrame:
    """A well is in a block once. Those that are as close to several replicates are dealt out."""
    links = links[["pair", "single", "replicate"]].drop_duplicates()
    keys = ["pair", "single"]
    if not links.duplicated(keys).any():
        return links
    links = links.join(alone[["repeat", "own_number"]], on="single")
    columns = ["pair", "replicate", "repeat"]
    in_its_column = pd.MultiIndex.from_frame(links[columns]).isin(
        pd.MultiIndex.from_frame(combined[columns].drop_duplicates())
    )
    has_column = links.assign(own=in_its_column).groupby(keys)["own"].transform("any")
    links = links[in_its_column | ~has_column.to_numpy()].sort_values([*keys, "replicate"])
    choices = links.groupby(keys)["replicate"]
    return links[choices.cumcount() == (links["own_number"] - 1) % choices.transform("size")]


def _report(table: Table, combined: pd.DataFrame, sides: list[pd.DataFrame]) -> None:
    blocks = combined.drop_duplicates("pair")
    pairs = len(blocks.drop_duplicates(["drug", "partner"]))
    table.account.notes.append(
        f"Read {counted(len(combined), 'well')} with two drugs: {counted(pairs, 'pair')}, in "
        f"{counted(len(blocks), 'block')} of one cell line and pair."
    )
    lacks = [~blocks["pair"].isin(side["pair"]).to_numpy() for side in sides]
    if (rows := lacks[0] | lacks[1]).any():
        drugs = where(lacks[0], Cells.of(blocks["drug"]), Cells.of(blocks["partner"]))
        names = drugs.join(Cells.of(blocks["cell_line"]), "{} in {}".format).take(rows).names
        table.account.warnings.append(
            f"No synergy can be scored in {counted(rows.sum(), 'block')}, which lack wells of one "
            f"drug alone: {listed(sorted(names), 4)}."
        )
