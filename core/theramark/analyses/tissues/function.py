"""`theramark.tissues`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.kinds import register
from theramark.analyses.tissues.analysis import Tissues
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Tissues)
def tissues(
    panel: Panel,
    *,
    tissues: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    drugs: str | Sequence[str] = (),
    train_on: str | Sequence[str] = (),
    model: str = "recommended",
    min_lines: int = 20,
    draws: int = 32,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    permutations: int | None = None,
    early_stop: bool = True,
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find whether a tissue is better predicted from its own lines or from other tissues.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.tissues(
    ...     panel, tissues="simulated lung", layers="protein", drugs="Simdrug-A1", draws=4
    ... )
    >>> bool(result["scores"]["spearman"].min() > 0.3)
    True
    """
    return run_analysis(Tissues, **locals())
