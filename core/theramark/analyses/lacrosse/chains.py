"""The chains of a run: what they sample, and the stretches that they are computed in."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from theramark.analyses.lacrosse.parameters import LacrosseParameters
from theramark.evaluation.cohort import Cohort
from theramark.methods.lacrosse.chain import rounds_of, run_stretch
from theramark.methods.lacrosse.design import Design
from theramark.methods.lacrosse.posterior import LinearModel
from theramark.methods.lacrosse.sampler import TRACED, Guide
from theramark.methods.lacrosse.state import State
from theramark.methods.models.bayesian.lacrosse import by_drug, screen_of
from theramark.pages.measures import stored_response
from theramark.panel import Panel
from theramark.runs.analysis import Frames, Progress, Unit
from theramark.stored_models.fits import Fits
from theramark.stored_models.model import feature_values
from theramark.tables import Tables

MODEL_NAME = "lacrosse"


class FittedLacrosse(Fits):
    @classmethod
    def from_tables(cls, tables: Tables) -> "FittedLacrosse":
        features, drugs = tables.read("model_features"), tables.read("drugs")
        mixing = tables.read("model_drugs")["effect"].to_numpy().reshape(len(drugs), -1).T
        by_tissue = tables.read("model_tissues").groupby("tissue")["effect"]
        model = LinearModel(
            np.arange(len(features)),
            features["centre"].to_numpy(),
            features["scale"].to_numpy(),
            tables.read("model_slopes")["slope"].to_numpy().reshape(len(features), len(mixing)),
            {str(tissue): effects.to_numpy() for tissue, effects in by_tissue},
            mixing,
            drugs["intercept"].to_numpy(),
        )
        tissues, sds = list(model.tissues), stored_response(tables).sign * drugs["sd"].to_numpy()
        models = by_drug(model, model.columns, tissues, sds, tables.rows("lcs"))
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
    return {
        "model_features": read.assign(centre=model.centre, scale=model.scale),
        "model_slopes": pd.DataFrame({"slope": model.slopes.ravel()}),
        "model_tissues": _effects("tissue", dict(model.tissues)),
        "model_drugs": _effects("drug", dict(zip(drugs, sign * model.mixing.T, strict=True))),
    }


def _effects(noun: str, rows: dict[str, np.ndarray]) -> pd.DataFrame:
    cells = [(name, i, effect) for name, row in rows.items() for i, effect in enumerate(row, 1)]
    return pd.DataFrame(cells, columns=[noun, "component", "effect"])


LONGEST_STRETCH = 15.0
# A stretch may run longer where it would otherwise spend much of its time on set-up.
_WORK_PER_SET_UP = 5


def design_of(cohort: Cohort, parameters: LacrosseParameters) -> Design:
    screen = screen_of(cohort.joint_inputs, cohort.responses, np.arange(cohort.lines.size))
    return Design.of(screen, parameters.lacrosse_model().prior)


def first_stretches(cohort: Cohort, parameters: LacrosseParameters) -> list[Unit]:
    return [_unit(cohort, parameters, chain, 0, "") for chain in range(1, parameters.chains + 1)]


def further_stretches(
    cohort: Cohort, parameters: LacrosseParameters, computed: Tables
) -> list[Unit]:
    """The next stretch of each chain that has not ended."""
    latest: dict[int, tuple[int, str]] = {}
    for chunk in computed.chunks("checkpoints"):
        for chain, done, state in chunk.itertuples(index=False):
            latest[chain] = max(latest.get(chain, (0, "")), (done, state))
    return [
        _unit(cohort, parameters, int(chain), int(done), state)
        for chain, (done, state) in sorted(latest.items())
        if done < len(rounds_of(parameters.sweeps))
    ]


def _unit(
    cohort: Cohort, parameters: LacrosseParameters, chain: int, start: int, state: str
) -> Unit:
    costs = parameters.lacrosse_model().costs(cohort.shape(joint=True))
    rounds = rounds_of(parameters.sweeps)
    whole = parameters.sweeps * costs.sweep
    stretches = math.ceil(whole / max(LONGEST_STRETCH, _WORK_PER_SET_UP * costs.set_up))
    length = math.ceil(len(rounds) / stretches)
    stop = min(start + length, len(rounds))
    first, last = rounds[start].start, rounds[stop - 1].stop
    later = math.ceil((len(rounds) - stop) / length)
    return Unit(
        key=f"chain-{chain}-from-{start}",
        label=f"Chain {chain}, sweeps {first + 1:,} to {last:,}",
        seconds=costs.set_up + (last - first) * costs.sweep,
        spec={"chain": chain, "start": start, "stop": stop, "state": state},
        seconds_after=later * costs.set_up + (parameters.sweeps - last) * costs.sweep,
    )


def compute_stretch(
    cohort: Cohort, parameters: LacrosseParameters, unit: Unit, progress: Progress
) -> Frames:
    chain, start, stop, state = (unit.spec[name] for name in ("chain", "start", "stop", "state"))
    design = design_of(cohort, parameters)
    stretch = run_stretch(
        design,
        Guide.of(design),
        seed=parameters.seed,
        chain=chain - 1,
        sweeps=parameters.sweeps,
        rounds=range(start, stop),
        state=State.from_text(state) if state else None,
        progress=progress,
    )
    sweeps = rounds_of(parameters.sweeps)[start].start + 1 + np.arange(len(stretch.trace))
    draws = {
        "round": range(stop - len(stretch.draws) + 1, stop + 1),
        "state": [draw.to_text() for draw in stretch.draws],
    }
    return {
        "trace": pd.DataFrame(stretch.trace, columns=TRACED).assign(chain=chain, sweep=sweeps),
        "draws": pd.DataFrame(draws).assign(chain=chain),
        "checkpoints": pd.DataFrame(
            {"chain": [chain], "round": [stop], "state": [stretch.last.to_text()]}
        ),
    }
