"""What every page of a panel needs first. For a large one it takes seconds, so it is done ahead."""

import threading

from theramark.explorer.summaries import per_panel
from theramark.methods.association.general_sensitivity import general_sensitivity
from theramark.methods.screening import screened
from theramark.panel import Panel
from theramark.runs.feature_names import gene_features


def prepare_ahead(panel: Panel) -> None:
    """Begin in the background, unless that has been done."""
    if not panel.response.empty:
        _begin(panel)


@per_panel
def _begin(panel: Panel) -> None:
    threading.Thread(target=_prepare, args=(panel,), daemon=True).start()


def _prepare(panel: Panel) -> None:
    panel = screened(panel)
    # Looking for any name indexes all.
    gene_features(panel, "")
    general_sensitivity(panel)
