"""Small simulated runs, and ways to read their pages."""

from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd

from theramark.analyses.predict.analysis import Predict
from theramark.analyses.predict.parameters import PredictParameters
from theramark.pages.page import View
from theramark.panel import Layer, Panel
from theramark.runs.execute import execute
from theramark.runs.result import Result
from theramark.tables import Tables

HOSTILE = "<b>%{x}&$a$ #?"


def planted_panel():
    """Two MEK and two EGFR drugs follow a marker each; one follows tissue, one nothing."""
    rng = np.random.default_rng(1)
    lines = ["697", "2-Sep", HOSTILE, *(f"line {number}" for number in range(45))]
    features = ["pMEK", HOSTILE, "1-Mar", "7157", *(f"f{number}" for number in range(10))]
    values = pd.DataFrame(rng.normal(size=(48, 14)), lines, features)
    lung = np.arange(48) % 2
    values["1-Mar"] = 4 * lung + 0.1 * values["1-Mar"]
    signal = {
        "mek 1": values["pMEK"],
        "1234": values["pMEK"],
        "egfr 1": values[HOSTILE],
        HOSTILE: values[HOSTILE],
        "tissue drug": 5.0 * lung,
        "noise": 0.0,
    }
    response = pd.DataFrame(signal) + 0.3 * rng.normal(size=(48, 6))
    mutations = pd.DataFrame(rng.integers(0, 2, (48, 4)), lines, list("ABCD")).astype(float)
    return Panel(
        response.assign(flat=1.0),
        "sensitive",
        {"rppa": Layer(values, "protein"), "dna": Layer(mutations, "mutation", "binary")},
        pd.DataFrame({"tissue": np.where(lung, "lung", HOSTILE)}, lines),
        pd.DataFrame({"targets": ["MEK", "MEK", "EGFR", f"EGFR;{HOSTILE}", "", ""]}, list(signal)),
    )


def run(panel, **options):
    parameters = PredictParameters(
        **{"model": "pls", "folds": 3, "repeats": 2, "permutations": 99, **options}
    )
    return execute(Predict(), panel, parameters, jobs=1, progress=False)


def edited(result, **frames):
    """The result with some of its tables replaced."""
    specs = result.analysis.tables
    parts = {name: [specs[name].to_arrow(frames.get(name, result[name]))] for name in specs}
    return Result(result.analysis, result.parameters, Tables(specs, parts))


def view(**choices):
    return View({name: [v] if isinstance(v, str) else v for name, v in choices.items()})


def followed(link):
    return View(parse_qs(urlsplit(link).query))


def section(page, name):
    return next(part for part in page.sections if part.name == name)


def selected(page, name):
    controls = [*page.controls, *(c for part in page.sections for c in part.controls)]
    return next(list(control.selected) for control in controls if control.name == name)
