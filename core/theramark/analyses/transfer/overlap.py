"""What one model shares with the target. The form and the run's counts both come from here."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from theramark.analyses.transfer.novelty import Novelty
from theramark.analyses.transfer.scoring import layer_label
from theramark.analyses.transfer.training import Training, shared_features
from theramark.panel import Panel
from theramark.runs.scope import Scope
from theramark.stored_models.aligning import Aligned
from theramark.wording import counted, quoted

_FEATURES = ["layer", "target_layer", "shared", "features"]


@dataclass(frozen=True, eq=False)
class Overlap:
    """`lines` has the tissue, patient and `seen` of all the target's lines.

    `tested` are those with a layer of the model and a response to one of its `drugs`. `features`
    has a row for each layer, and `unsure` says why no line is known to be unseen, if so.
    """

    drugs: list[str]
    training_lines: int
    lines: pd.DataFrame
    tested: "pd.Index[str]"
    features: pd.DataFrame
    unsure: str

    @classmethod
    def in_training(
        cls, training: Training, target: Panel, novelty: Novelty, pairs: Mapping[str, str]
    ) -> "Overlap":
        """Of a model that is yet to be trained."""
        rows, described = [], target.response.index[: 0 if training.panel.layers else None]
        for name, layer in training.panel.layers.items():
            partner, shared = shared_features(name, layer, target) or ("", [])
            rows.append((name, partner, len(shared), layer.values.shape[1]))
            described = described.union(target.lines_in(partner))
        able = {drug: pairs[drug] for drug in training.able(list(pairs))}
        seen = novelty.kinship.seen(training.lines)
        features = pd.DataFrame(rows, columns=_FEATURES)
        return cls._of(target, novelty, able, len(training.lines), seen, described, features)

    @classmethod
    def as_stored(
        cls, aligned: Aligned, target: Panel, novelty: Novelty, pairs: Mapping[str, str]
    ) -> "Overlap":
        model = aligned.model
        # The training panel and the model may each know of a relative that the other does not.
        seen = novelty.kinship.seen(model.lines.index)
        seen |= aligned.known["seen"].reindex(seen.index, fill_value=False)
        trained = int(model.trained.any(axis="columns").sum())
        return cls._of(
            target, novelty, pairs, trained, seen, aligned.lines, aligned.layers[_FEATURES]
        )

    @classmethod
    def _of(
        cls,
        target: Panel,
        novelty: Novelty,
        pairs: Mapping[str, str],
        training_lines: int,
        seen: "pd.Series[bool]",
        described: "pd.Index[str]",
        features: pd.DataFrame,
    ) -> "Overlap":
        tested = target.response.loc[described, list(pairs.values())].dropna(how="all").index
        may_be_seen = seen | seen.index.isin(novelty.doubtful)
        facts = {"tissue": target.tissues, "patient": novelty.kinship.target, "seen": may_be_seen}
        is_unsure = may_be_seen[tested].all() and not seen[tested].all()
        unsure = novelty.reason if is_unsure else ""
        return cls(list(pairs), training_lines, pd.DataFrame(facts), tested, features, unsure)

    @property
    def label(self) -> str:
        return layer_label(self.features["layer"])

    @property
    def unseen_lines(self) -> int:
        return int((~self.lines["seen"][self.tested]).sum())

    def counts(self) -> dict[str, object]:
        """Its row of the table `models`."""
        return {
            "layer": self.label,
            "training_lines": self.training_lines,
            "target_lines": len(self.tested),
            "unseen_lines": self.unseen_lines,
            "unsure": self.unsure,
        }

    def scope(self) -> Scope:
        new, total = self.unseen_lines, len(self.tested)
        lines = self.unsure or (
            f"Trained on {counted(self.training_lines, 'line')}. Of the target’s {total:,}, "
            f"{total - new:,} count as seen and {new:,} as new to the model."
        )
        notes = [lines, *self._on_features()]
        return Scope(total, self.drugs, self.label, notes, "target line", "drug pair")

    def _on_features(self) -> Iterator[str]:
        for name, partner, shared, features in self.features.itertuples(index=False):
            where = "" if partner == name else f", in {quoted(partner)}"
            yield (
                f"{name}: {shared:,} of {counted(features, 'feature')} found{where}."
                if partner
                else f"{name}: no layer of that name or kind has its features."
            )
