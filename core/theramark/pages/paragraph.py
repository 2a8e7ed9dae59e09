"""Phrases that the kinds' methods paragraphs share."""

from collections.abc import Iterable

import pandas as pd

from theramark.methods.models.catalogue import MODELS
from theramark.stored_models.alignment_text import how_scaled
from theramark.wording import joined, span

RYDENFELT = "Rydenfelt et al. (2019, Life Science Alliance)"
KNOWLES = "Knowles, Bouchard and Plevritis (2019, PLoS Computational Biology)"
NOTHING_SCORED = "No drug could be modelled."
IN_TRAINING = (
    "Features were filtered, imputed by their mean and standardised, and models were tuned, on "
    "the training lines alone."
)


def paragraph(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def every(names: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(names))
    return joined(distinct, len(distinct))


def model_phrase(name: str) -> str:
    if name == "signature":
        return "a short signature"
    return MODELS[name].full_name or MODELS[name].phrase


def models_by_layer(rows: pd.DataFrame) -> str:
    """As "from rna and rppa by ridge regression", from the columns `layer` and `model`."""
    return ", and ".join(
        ("" if model == "tissue" else f"from {every(part['layer'])} ")
        + f"by {model_phrase(str(model))}"
        for model, part in rows.sort_values("layer").groupby("model", sort=False)
    )


def cross_validation(folds: Iterable[int], repeats: Iterable[int]) -> str:
    return (
        f"cross-validation with {span(folds, 'fold')} and {span(repeats, 'repeat')}, in which "
        "the lines of one patient shared a fold"
    )


def transforms(layers: pd.DataFrame) -> str:
    changed = layers[layers["transform"] != "none"]
    named = every(changed["layer"] + " (" + changed["transform"] + ")")
    return f"The values of {named} were transformed as they were read." if named else ""


def early_stop(enough: int, draws: str = "shuffles") -> str:
    return f"A test ended once {enough} {draws} had scored as well (Besag and Clifford, 1991)."


def q_values(family: str) -> str:
    return f"q-values were computed by the Benjamini-Hochberg method over {family}."


def alignment(layers: pd.DataFrame) -> str:
    """How a model's features were found among other lines' measurements."""
    found = "; ".join(
        f"{row['shared']:,} of {row['features']:,} in {row['layer']}"
        + (f", {how_scaled(row)}" if row["shared"] else "")
        for row in layers.to_dict("records")
    )
    return (
        f"The model's features were matched to those of the new lines ({found}), and a missing "
        "one counted as its training mean."
    )
