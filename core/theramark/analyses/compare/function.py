"""`theramark.compare`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.compare.analysis import Compare
from theramark.analyses.kinds import register
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Compare)
def compare(
    panel: Panel,
    *,
    models: str | Sequence[str] = ("pls", "ridge", "lasso", "lacrosse", "tissue"),
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    background: bool = True,
    sweeps: int = 2000,
    chains: int = 4,
    max_lcs: int = 50,
    target_strength: float = 1.0,
    gene_strength: float = 1.0,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find which model best predicts cell lines that it has not seen, and by how much.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.compare(panel, models=["pls", "tissue"], drugs="Simdrug-A1")
    >>> result["summary"].set_index("model")["pve"].idxmax()
    'pls'
    """
    return run_analysis(Compare, **locals())
