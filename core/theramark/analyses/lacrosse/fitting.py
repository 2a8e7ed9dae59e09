"""A run's final model: how it is stored in tables, and read back."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.methods.lacrosse.posterior import LinearModel
from theramark.methods.models.bayesian.lacrosse import by_drug
from theramark.pages.measures import stored_response
from theramark.panel import Panel
from theramark.runs.analysis import Frames
from theramark.stored_models.fits import Fits
from theramark.stored_models.model import feature_values
from theramark.tables import Tables

MODEL_NAME = "lacrosse"


class FittedLacrosse(Fits):
    @classmethod
    def from_tables(cls, tables: Tables) -> "FittedLacrosse":
        features, drugs = tables.read("model_features"), tables.read("drugs")
        names, sds = pd.Index(drugs["drug"]), stored_response(tables).sign * drugs["sd"].to_numpy()
        effects = tables.read("model_drugs")
        places = effects["component"] - 1, names.get_indexer(pd.Index(effects["drug"]))
        mixing = sparse.csr_array((effects["effect"] / sds[places[1]], places))
        slopes = tables.read("model_slopes")["slope"].to_numpy()
        by_tissue = tables.read("model_tissues").groupby("tissue")["effect"]
        model = LinearModel(
            np.arange(len(features)),
            features["centre"].to_numpy(),
            features["scale"].to_numpy(),
            slopes.reshape(len(features), mixing.shape[0]) @ mixing,
            {str(tissue): own.to_numpy() @ mixing for tissue, own in by_tissue},
            sds,
            drugs["intercept"].to_numpy(),
        )
        tissues = list(model.tissues)
        models = by_drug(model, model.columns, tissues, tables.rows("lcs"))
        return cls(
            MODEL_NAME,
            tables.read("layers")["layer"].tolist(),
            features[["layer", "feature"]],
            tissues,
            dict(zip(drugs["drug"], models, strict=True)),
            tables.read("lines")["cell_line"].tolist(),
            tables.read("predictions"),
        )

    def predict(self, panel: Panel, lines: Sequence[str]) -> pd.DataFrame:
        """Lines by drugs, in the units of the responses that it was fitted to."""
        values = feature_values(panel, self.features, lines)
        tissues = pd.Index(self.tissues).get_indexer(pd.Index(panel.tissues.reindex(list(lines))))
        predicted = {drug: m.predict(values[:, m.kept], tissues) for drug, m in self.drugs.items()}
        return pd.DataFrame(predicted, list(lines)).rename_axis(index="cell_line", columns="drug")


def model_tables(model: LinearModel, features: pd.DataFrame, drugs: list[str], sign: int) -> Frames:
    """`features` names the columns of the model's screen. Intercepts go in the table `drugs`."""
    read = features.iloc[model.columns]
    tissues = [(name, *cell) for name, row in model.tissues.items() for cell in enumerate(row, 1)]
    # Each drug is a component of its own.
    effects = {"component": 1 + np.arange(len(drugs)), "effect": sign * model.response_scale}
    return {
        "model_features": read.assign(centre=model.centre, scale=model.scale),
        "model_slopes": pd.DataFrame({"slope": model.slopes.ravel()}),
        "model_tissues": pd.DataFrame(tissues, columns=["tissue", "component", "effect"]),
        "model_drugs": pd.DataFrame({"drug": drugs, **effects}),
    }
