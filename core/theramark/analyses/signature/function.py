"""`theramark.signature`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.kinds import register
from theramark.analyses.signature.analysis import Signature
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Signature)
def signature(
    panel: Panel,
    *,
    drugs: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    most_markers: int = 50,
    near_best: float = 0.9,
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find the few markers that predict a drug nearly as well as many, to build an assay.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.signature(panel, layers="protein", drugs="Simdrug-A1", most_markers=3)
    >>> len(result["signatures"]) <= 3
    True
    """
    return run_analysis(Signature, **locals())
