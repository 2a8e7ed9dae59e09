"""One drug's curves, fitted on the spot for a reader who finds no run that has them."""

import threading
from dataclasses import replace

from cachetools import LRUCache

from theramark.analyses.curves.analysis import Curves
from theramark.analyses.curves.parameters import CurvesParameters
from theramark.explorer.summaries import per_panel
from theramark.pages.page import Page, View
from theramark.panel import Panel
from theramark.runs.execute import execute
from theramark.runs.result import Result

_KEPT_DRUGS = 4
_turn = threading.Lock()


def drug_asked_for(view: View) -> str:
    """The column of the response: a drug or, for synergy, a pair."""
    return view.text("pair") or view.text("drug")


def curves_page(panel: Panel, view: View) -> Page:
    drug, kept = drug_asked_for(view), _results(panel)
    with _turn:
        if drug not in kept:
            # Curves read no layer, and screening a wide one is slow.
            wells_only, parameters = replace(panel, layers={}), CurvesParameters(drugs=(drug,))
            kept[drug] = execute(Curves(), wells_only, parameters, jobs=1, progress=False)
        result = kept[drug]
    return replace(result.page(view), subject=drug)


@per_panel
def _results(panel: Panel) -> LRUCache[str, Result]:
    return LRUCache(_KEPT_DRUGS)
