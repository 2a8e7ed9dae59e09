"""A simulated panel in which a known set of lines is sensitive to two drugs."""

from dataclasses import replace

import numpy as np
import pandas as pd

from theramark.pages.page import View
from theramark.panel import Layer, Panel

LINES = [f"L{number:02}" for number in range(60)]
CARRIERS = LINES[::3]


def view(**query):
    return View({name: [value] for name, value in query.items()})


def planted_panel():
    rng = np.random.default_rng(0)
    carries = np.isin(LINES, CARRIERS)
    response = pd.DataFrame(rng.normal(5, 1, (60, 4)), LINES, ["hit", "twin", "idle", "skin drug"])
    response[["hit", "twin"]] += 8 * carries[:, None]
    response.loc[LINES[:20], "skin drug"] += 2
    response.loc["L05", "idle"] = np.nan
    response.loc["L01", "idle"] = 11
    rna = pd.DataFrame(rng.normal(size=(60, 40)), LINES, [f"G{n}" for n in range(40)])
    rna.iloc[:, :12] += 6 * carries[:, None]
    rna.loc["L01", "G30"], rna.loc["L02", "G3"] = -9, np.nan
    rna.loc["stranger"] = 1000.0
    calls = pd.DataFrame({"BRAF": carries, "TP53": np.arange(60) < 30}, LINES).astype(float)
    layers = {
        "rna": Layer(rna.drop("L59"), "rna", genes={gene: (gene,) for gene in rna}),
        "mutations": Layer(calls, "mutation", "binary"),
    }
    samples = pd.DataFrame({"tissue": ["skin"] * 20 + ["lung"] * 40}, LINES)
    samples.loc[["L01", "L02"], "patient"] = "one"
    drugs = pd.DataFrame({"targets": ["BRAF", "braf;RAF1"]}, ["hit", "twin"])
    return Panel(response, "sensitive", layers, samples, drugs)


def mirrored(panel):
    """The same screen, recorded so that lower is more sensitive."""
    return replace(panel, response=20 - panel.response, higher_is="resistant")


def slow_files(seed):
    """So many lines that the drug page does not wait for its markers. G1 is that of `hit`.

    Equal files share one opened panel, whose markers are then known, so each test has a `seed`.
    """
    rng = np.random.default_rng(seed)
    rna = pd.DataFrame(rng.normal(size=(1200, 20))).add_prefix("G").add_prefix("L", axis="index")
    rna = rna.round(3).rename_axis("cell_line")
    response = (rna["G1"] + rng.normal(size=1200)).round(3).to_frame("hit")
    return [("response", "response.csv", response.to_csv()), ("layer", "rna.csv", rna.to_csv())]
