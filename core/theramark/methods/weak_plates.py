"""The plates with a low Z' whose wells were kept, and the responses that draw on them."""

from collections import defaultdict

from theramark.methods.synergy.blocks import pair_names
from theramark.panel import Panel, WeakPlate
from theramark.plates import CULTURE, GOOD_Z_PRIME, separation


def weak_plates(panel: Panel) -> list[WeakPlate]:
    """In the order of their names. A plate with several lines is judged for each."""
    if panel.plates is None:
        return []
    z_prime = separation(panel.plates)["judged_z_prime"]
    low = z_prime[z_prime < GOOD_Z_PRIME]
    weak = dict(zip(low.index.tolist(), low.tolist(), strict=True))
    if not weak:
        return []
    names = {plate for plate, _ in weak}
    responses = set(panel.response.stack().dropna().index)
    drugs: dict[tuple[str, str], set[str]] = defaultdict(set)
    for plate, line, drug in _treatments(panel, names):
        if (plate, line) in weak and (line, drug) in responses:
            drugs[plate, line].add(drug)
    return [
        WeakPlate(plate=plate, cell_line=line, z_prime=weak[plate, line], drugs=tuple(sorted(own)))
        for (plate, line), own in sorted(drugs.items())
    ]


def _treatments(panel: Panel, plates: set[str]) -> list[list[str]]:
    """Plate, line and column of the response, for the wells of these plates that were used."""
    is_synergy = panel.measure.is_synergy
    wells = panel.combinations if is_synergy else panel.doses
    if wells is None or "plate" not in wells:
        return []
    keys = [*CULTURE, "drug", *(["partner"] if is_synergy else [])]
    rows = wells[wells["plate"].isin(plates)][keys].drop_duplicates()
    rows = rows[CULTURE].assign(drug=pair_names(rows) if is_synergy else rows["drug"])
    return list(rows.to_numpy(object).tolist())
