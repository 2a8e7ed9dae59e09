"""A finished run as a stored model."""

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.fitting import FittedLacrosse
from theramark.methods.models.bayesian.lacrosse import by_drug
from theramark.pages.measures import stored_response
from theramark.stored_models.fits import Fits
from theramark.tables import Tables

NAME = "lacrosse"


def model_names(tables: Tables) -> list[str]:
    """A run with no LC and no held-out predictions does not say which lines it has seen."""
    return [NAME] if _lines(tables) else []


def fits(tables: Tables) -> Fits:
    fitted, facts = FittedLacrosse.from_tables(tables), tables.read("facts")
    model, tissues = fitted.model, list(fitted.model.tissues)
    # In a run stored without SDs, a drug's effects have that size, unless components were cut.
    sizes = pd.Series(np.linalg.norm(model.mixing, axis=0)).replace(0, 1)
    sds = tables.read("drugs")["sd"].fillna(sizes).to_numpy()
    sign = stored_response(tables).sign
    models = by_drug(model, model.columns, tissues, sign * sds, len(tables.read("lcs")))
    return Fits(
        NAME,
        facts["layer"].tolist(),
        fitted.features[["layer", "feature"]],
        tissues,
        dict(zip(fitted.drugs, models, strict=True)),
        _lines(tables),
        tables.read("predictions").assign(repeat=1),
    )


def _lines(tables: Tables) -> list[str]:
    named = [tables.read(name, columns=["cell_line"]) for name in ("activities", "predictions")]
    return pd.concat(named)["cell_line"].drop_duplicates().tolist()
