"""`theramark.curves`."""

from collections.abc import Sequence

from theramark.analyses.curves.analysis import Curves
from theramark.analyses.kinds import register
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Curves)
def curves(
    panel: Panel,
    *,
    drugs: str | Sequence[str] = (),
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Fit each curve, rank the lines, check the replicates and compare two curves.

    Examples
    --------
    >>> import pandas as pd
    >>> import theramark
    >>> wells = pd.DataFrame({"dose_uM": [0.01, 0.1, 1, 10], "viability": [0.99, 0.91, 0.5, 0.09]})
    >>> wells = wells.assign(cell_line="SIM-001", drug="Simdrug-A1")
    >>> result = theramark.curves(theramark.read_panel(wells))
    >>> round(result["summaries"]["ic50"].item(), 1)
    1.0
    """
    return run_analysis(Curves, **locals())
