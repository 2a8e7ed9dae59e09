"""`theramark.apply`."""

from collections.abc import Sequence

from theramark.analyses.apply.analysis import Apply
from theramark.analyses.kinds import register
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result
from theramark.stored_models.aligning import Scaling
from theramark.stored_models.model import StoredModel


@register(Apply)
def apply(
    panel: Panel,
    *,
    stored_model: StoredModel,
    drugs: str | Sequence[str] = (),
    pairs: int = 6,
    scaling: Scaling = "auto",
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Apply a stored model to lines that have omics but no response, and plan a plate.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> screened = panel.only(panel.response.index[:70])
    >>> trained = theramark.predict(screened, layers="protein", drugs="Simdrug-A1", repeats=2)
    >>> lines = theramark.read_panel(layers={"protein": panel.layers["protein"].values[70:]})
    >>> result = theramark.apply(lines, stored_model=trained.stored_model())
    >>> result["predictions"]["cell_line"].min()
    'SIM-071'
    """
    return run_analysis(Apply, **locals())
