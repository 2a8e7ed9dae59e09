"""What is asked of each interface. The effort is the same at every size."""

from operator import methodcaller

from theramark.analyses.kinds import KINDS
from theramark.explorer.pages import PAGES

DRUGS = [f"Drug{number}" for number in range(8)]
# A kind takes those that it has, and keeps its other defaults.
EFFORT = {
    "drugs": DRUGS[:3],
    "folds": 3,
    "repeats": 1,
    "permutations": 99,
    "draws": 2,
    "sweeps": 40,
    "chains": 2,
    "models": ["mixed", "pls", "tissue"],
    "most_markers": 10,
    "count": 20,
}
ON_ALL_DRUGS = ("associate", "choose_lines", "curves")
# The run whose report, table, figure, link and bundle are timed.
SHARED_KIND, TABLE, FIGURE = "associate", "associations", "volcano"

GROUP = "Some lines"
MARKERS = [f"G{number}" for number in range(10)]
VIEWS = {
    "drug": {"drug": "Drug1"},
    "gene": {"gene": "G1"},
    "pathway": {"pathway": "Set1"},
    "pair": {"drug": "Drug2", "layer": "rna", "feature": "G2"},
    "line": {"cell_line": "L0003"},
    "group": {"group": GROUP},
    "enrichment": {"layer": "rna", "markers": " ".join(MARKERS)},
}

# Each is called with an interface.
FEATURES = {
    "import-matrices": methodcaller("import_matrices"),
    "import-plates": methodcaller("import_plates"),
    **{kind: methodcaller("run", kind) for kind in KINDS},
    **{f"{page}-page": methodcaller("explore", page) for page in PAGES},
    **{name: methodcaller(name) for name in ("report", "table", "figure", "share", "bundle")},
}


def parameters_of(kind):
    parameters = KINDS[kind].parameters
    taken = parameters.model_fields.keys() - parameters().unused()
    effort = {name: value for name, value in EFFORT.items() if name in taken}
    if kind in ON_ALL_DRUGS:
        del effort["drugs"]
    if kind == "lacrosse":
        # It looks for what drugs share, so it needs more than a few.
        effort["drugs"] = DRUGS
    return effort


def second_input_of(kind):
    """What a kind cannot run without, besides its panel."""
    analysis = KINDS[kind]
    if analysis.reads_untested:
        return "stored_model"
    if "target" in analysis.takes:
        return "target"
    return "reference" if kind == "mechanism" else None
