"""The shapes that a model refuses, and the words for it."""

from dataclasses import dataclass

from theramark.methods.models.base import Model, Shape


@dataclass(frozen=True)
class Budget:
    """What one fold may take. `memory` and `time` say in words that it would take more."""

    most_bytes: float
    memory: str
    most_seconds: float
    time: str

    def obstacle(self, model: Model, shape: Shape, peak_bytes: float) -> str | None:
        if peak_bytes > self.most_bytes:
            cost = f"need {self.memory}"
        elif model.seconds(shape).fit > self.most_seconds:
            cost = f"take {self.time} a fold"
        else:
            return None
        return (
            f"{model.title} would {cost} for {shape.lines:,} cell lines and {shape.features:,} "
            "features. Choose fewer lines, features or drugs, or use PLS."
        )


PENALISED = Budget(2**30, "too much memory", 1800, "over half an hour")
# The rest of a worker's 2 GB is for the libraries and the panel.
JOINT = Budget(1.5e9, "over 2 GB", 4 * 3600, "over 4 hours")


def too_many_values(model: Model, shape: Shape, most: int) -> str | None:
    """For a model that takes up to `most` lines times features."""
    if shape.lines * shape.features <= most:
        return None
    return (
        f"{model.title} takes up to {most // shape.lines:,} features on {shape.lines:,} cell "
        f"lines, and there are {shape.features:,}. Choose fewer features, or PLS."
    )
