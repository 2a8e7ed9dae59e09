"""`theramark.transfer`."""

from collections.abc import Sequence
from typing import Literal

from theramark.analyses.kinds import register
from theramark.analyses.transfer.analysis import Transfer
from theramark.panel import Panel
from theramark.runs.functions import run_analysis
from theramark.runs.result import Result
from theramark.stored_models.aligning import Scaling
from theramark.stored_models.model import StoredModel


@register(Transfer)
def transfer(
    panel: Panel | None = None,
    *,
    target: Panel,
    stored_model: StoredModel | None = None,
    tissues: str | Sequence[str] = (),
    layers: str | Sequence[str] = (),
    model: str = "recommended",
    leave_out: bool = False,
    refit: bool = False,
    drugs: str | Sequence[str] = (),
    drug_matches: str | Sequence[str] = (),
    together: bool = False,
    scaling: Scaling = "auto",
    permutations: int = 19_999,
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    feature_filter: Literal["recommended", "paper"] = "recommended",
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Train on this screen, or take a stored model, and find whether it holds in another.

    Examples
    --------
    >>> import theramark
    >>> screen, other = theramark.simulated_panel(), theramark.simulated_panel(seed=1)
    >>> result = theramark.transfer(
    ...     screen, target=other, leave_out=True, layers="protein", drugs="Simdrug-A1"
    ... )
    >>> bool(result["scores"]["spearman"].max() > 0.5)
    True
    """
    return run_analysis(Transfer, **locals())
