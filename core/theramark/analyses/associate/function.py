"""`theramark.associate`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.associate.analysis import Associate
from theramark.analyses.kinds import register
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Associate)
def associate(
    panel: Panel,
    *,
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    method: Literal["spearman", "pearson"] = "spearman",
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Test every feature against every drug, raw and beyond tissue, in one table.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.associate(panel, layers="protein", drugs="Simdrug-A1")
    >>> result["top"].loc[0, "feature"]
    'SIMP001'
    """
    return run_analysis(Associate, **locals())
