"""`theramark.layers`."""

from collections.abc import Sequence
from os import PathLike
from typing import Literal

from theramark.analyses.kinds import register
from theramark.analyses.layers.analysis import Layers
from theramark.panel import Panel
from theramark.runs.functions import GeneSets, run_analysis
from theramark.runs.result import Result


@register(Layers)
def layers(
    panel: Panel,
    *,
    gene_sets: GeneSets | str | PathLike[str] | None = None,
    layers: str | Sequence[str] = (),
    predicted_layer: str | None = None,
    model: str = "recommended",
    drugs: str | Sequence[str] = (),
    most_variable: int | None = None,
    by_tissue: bool = True,
    integration: bool = True,
    random_sets: int | None = None,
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
    """Find which kind of data predicts best, and whether combining them or tissue does.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.layers(panel, drugs="Simdrug-C1", by_tissue=False, integration=False)
    >>> result["summary"].set_index("layer")["spearman_within_folds"].idxmax()
    'rna'
    """
    return run_analysis(Layers, **locals())
