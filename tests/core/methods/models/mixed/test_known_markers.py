"""The default run names the markers that biologists know, in the public screens."""

import pandas as pd
import pytest

import theramark
from theramark import Layer, Panel


def panel_of(data, name, higher_is):
    response, rppa, mutations, samples = (
        pd.read_csv(data / "panels" / name / f"{table}.csv", index_col=0)
        for table in ("response", "rppa", "mutations", "samples")
    )
    # The panel leaves out genes that are mutated in most lines.
    calls = data / "ccle" / "ccle2012_mutation_protein_change.csv.gz"
    calls = pd.read_csv(calls, index_col=0, usecols=["CCLE_name", "TP53"])["TP53"].dropna()
    mutations = mutations.copy().join((calls != "wt").astype(float))
    layers = {"rppa": Layer(rppa, "protein"), "mutations": Layer(mutations, "mutation", "binary")}
    return Panel(response, higher_is, layers, samples)


@pytest.mark.parametrize(
    ("name", "higher_is", "known"),
    [
        ("ccle24", "sensitive", {"PLX4720": ("BRAF_V600E", 1), "Lapatinib": ("HER2", 1)}),
        ("ctrp", "resistant", {"ABT-199": ("Bcl-2", 1), "nutlin-3": ("TP53", -1)}),
    ],
)
def test_the_first_credible_set_is_led_by_the_known_marker(data, name, higher_is, known):
    markers = theramark.predict(panel_of(data, name, higher_is), drugs=list(known))["markers"]
    for drug, (marker, sign) in known.items():
        first = markers[(markers["drug"] == drug) & (markers["credible_set"] == 1)]
        # An antibody's name goes on to its site, as in HER2_pY1248.
        assert first["feature"].iloc[0].split("_p")[0] == marker
        assert first["inclusion"].iloc[0] > 0.8
        assert len(first) <= 2
        assert (sign * first["effect"] > 0).all()
