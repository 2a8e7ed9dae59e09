"""Which of the target's lines a model may have been trained on, by their names and their data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd

from theramark.methods.screening import copies_between
from theramark.panel import Panel
from theramark.readers.names.features import genes_by_name
from theramark.stored_models.aligning import partner_layer
from theramark.stored_models.kinship import ADD_A_CATALOGUE, Kinship, differently_keyed
from theramark.stored_models.model import StoredModel, feature_values

_MOST_FEATURES = 2000
# So many copies under other names show that the names do not tell which lines are shared.
_FEWEST_RENAMED, _LEAST_SHARE_RENAMED = 3, 0.05
# Where copies agree less closely than this, others will have been missed.
_CLEAR_CORRELATION = 0.95
# Other lines' means and SDs differ from the training lines' by ten times this or more.
_TOO_ALIKE, _FEATURES_TO_TELL = 0.1, 20
_CANNOT_TELL = "Cannot tell which cell lines are new to the model"


@dataclass(frozen=True, eq=False)
class Novelty:
    """`doubtful` are the target's lines that cannot be told from training lines, for `reason`."""

    kinship: Kinship
    doubtful: "pd.Index[str]"
    reason: str = ""

    @classmethod
    def of(
        cls, screen: Panel, target: Panel, layers: Sequence[str], stored: StoredModel | None
    ) -> "Novelty":
        """The data of the `layers` are compared, or failing them what `stored` says of them."""
        at_hand = tuple(name for name in layers if name in screen.layers)
        novelty = _from_panels(screen, target, at_hand)
        new = target.response.index[~novelty.kinship.seen(screen.response.index)]
        if stored and not at_hand and _has_training_moments(stored, target, new):
            reason = (
                f"{_CANNOT_TELL}: the target's values look like its training lines' under other "
                "names. Give the panel that the model was trained on."
            )
            return cls(novelty.kinship, target.response.index, reason)
        return novelty


# A form asks again at each change, and so does every unit.
@lru_cache(maxsize=2)
def _from_panels(screen: Panel, target: Panel, layers: tuple[str, ...]) -> Novelty:
    compared = [(*tables, copies_between(*tables)) for tables in _tables(screen, target, layers)]
    by_name = Kinship.of(screen, target)
    kinship = by_name.with_copies([pair for *_, pairs in compared for pair in pairs])
    unnamed = target.response.index[~by_name.seen(screen.response.index)]
    doubtful = unnamed.intersection(differently_keyed(screen, target))
    reason = f"{_CANNOT_TELL}: the two screens use different kinds of id. {ADD_A_CATALOGUE}"
    for ours, theirs, pairs in compared:
        renamed = [(own, line) for own, line in pairs if line in unnamed]
        others = theirs.index.intersection(unnamed)
        if len(renamed) < max(_FEWEST_RENAMED, _LEAST_SHARE_RENAMED * len(others)):
            continue
        if _agreement(ours, theirs, renamed) >= _CLEAR_CORRELATION:
            # A line with few mutations is no one's near-copy, yet may be any that it equals.
            alike = others[_hashes(theirs.loc[others]).isin(_hashes(ours))]
            return Novelty(kinship, doubtful.difference(others).union(alike))
        doubtful = unnamed
        reason = (
            f"{_CANNOT_TELL}: some of the target's are training lines under other names, and more "
            "may be. Name them alike, or add a cell-line table with both names."
        )
    return Novelty(kinship, doubtful, reason)


def _tables(
    screen: Panel, target: Panel, layers: Sequence[str]
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Of each layer that both have: the two panels' lines by the same features."""
    for name in layers:
        layer = screen.layers[name]
        if (partner := partner_layer(name, layer, genes_by_name(layer), target)) is None:
            continue
        other, shared = partner
        ours = sorted(shared)[:: 1 + len(shared) // _MOST_FEATURES]
        tables = _values(screen, name, ours), _values(target, other, [shared[f] for f in ours])
        if not any(table.empty for table in tables):
            yield tables[0], tables[1].set_axis(ours, axis="columns")


def _values(panel: Panel, layer: str, features: Sequence[str]) -> pd.DataFrame:
    lines, wanted = panel.lines_in(layer), pd.DataFrame({"layer": layer, "feature": features})
    return pd.DataFrame(feature_values(panel, wanted, list(lines)), lines, pd.Index(features))


def _agreement(ours: pd.DataFrame, theirs: pd.DataFrame, pairs: list[tuple[str, str]]) -> float:
    """How closely a typical feature agrees between the lines of the pairs."""
    one = ours.loc[[own for own, _ in pairs]].reset_index(drop=True)
    other = theirs.loc[[line for _, line in pairs]].reset_index(drop=True)
    z_scores = [(table - table.mean()) / table.std(ddof=0) for table in (one, other)]
    return float((z_scores[0] * z_scores[1]).mean().median())


def _hashes(table: pd.DataFrame) -> "pd.Series[int]":
    return pd.util.hash_pandas_object(table, index=False)


def _has_training_moments(model: StoredModel, target: Panel, lines: "pd.Index[str]") -> bool:
    """Whether these lines' means and SDs lie closer to the training lines' than others' could."""
    for name, facts in model.about.layers.items():
        usual = model.features.loc[model.features["layer"] == name]
        marks = pd.DataFrame([landmark.model_dump() for landmark in facts.landmarks])
        usual = pd.concat([usual.assign(genes=usual["genes"].str.split(";").map(tuple)), marks])
        usual = usual[usual["scale"] > 0].set_index("feature").head(_MOST_FEATURES)
        genes = {str(f): tuple(filter(None, symbols)) for f, symbols in usual["genes"].items()}
        other, shared = partner_layer(name, facts, genes, target) or ("", {})
        if len(shared) < _FEATURES_TO_TELL:
            continue
        values = _values(target, other, list(shared.values())).set_axis(list(shared), axis=1)
        values, usual = values[values.index.isin(lines)], usual.loc[list(shared)]
        if len(values) < 2:
            continue
        chance = 1 / len(values) + 1 / model.trained.any(axis="columns").sum()
        apart = ((values.mean() - usual["centre"]) / usual["scale"]) ** 2
        apart += (values.std() / usual["scale"] - 1) ** 2
        # Two tables of z-scores agree in these, whatever their lines.
        is_centred = ((usual["centre"] / usual["scale"]) ** 2).mean() < chance
        if not is_centred and apart.mean() < _TOO_ALIKE * chance:
            return True
    return False
