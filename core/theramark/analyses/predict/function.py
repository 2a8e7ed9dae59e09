"""`theramark.predict`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.kinds import register
from theramark.analyses.predict.analysis import Predict
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result


@register(Predict)
def predict(
    panel: Panel,
    *,
    layers: str | Sequence[str] = (),
    by_tissue: bool = False,
    drugs: str | Sequence[str] = (),
    most_variable: int | None = None,
    model: str = "recommended",
    folds: int | None = None,
    repeats: int | None = None,
    fold_column: str | None = None,
    permutations: int | None = None,
    early_stop: bool = True,
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Find which drugs can be predicted, by which markers, and whether beyond tissue.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.predict(panel, layers="protein", drugs="Simdrug-A1", repeats=2)
    >>> result["scores"]["spearman"].item() > 0.5
    True
    """
    return run_analysis(Predict, **locals())
