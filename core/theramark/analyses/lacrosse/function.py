"""`theramark.lacrosse`."""

from collections.abc import Sequence

from theramark.analyses.kinds import register
from theramark.analyses.lacrosse.analysis import Lacrosse
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Lacrosse)
def lacrosse(
    panel: Panel,
    *,
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    background: bool = True,
    sweeps: int = 2000,
    chains: int = 4,
    max_lcs: int = 50,
    target_strength: float = 1.0,
    gene_strength: float = 1.0,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Group the drugs that act alike, and find the few features behind each group.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.lacrosse(panel, layers="protein", sweeps=100, chains=2)
    >>> result["loadings"].columns.tolist()
    ['lc', 'drug', 'loading', 'inclusion']
    """
    return run_analysis(Lacrosse, **locals())
