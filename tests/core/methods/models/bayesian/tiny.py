"""A training set small enough to enumerate, and Geweke's test of a chain."""

import numpy as np

from tests.core.analyses.lacrosse.simulated import plain_parts, tiny_screen
from theramark.methods.models.bayesian.training import Training

SCREEN = tiny_screen()
FEATURES = plain_parts(SCREEN)[0]
OBSERVED = np.isfinite(SCREEN.responses.T)
LAYER_OF = np.array([0, 0, 0, 1, 1])
# Three drugs and five features on seven lines. Drugs 0 and 1 are joined, and features 0 and 3.
TINY = Training(
    *(np.array(a, np.float32, order="C") for a in (np.nan_to_num(SCREEN.responses.T), OBSERVED)),
    np.zeros(3),
    np.ones(3),
    np.array(FEATURES, np.float32, order="C"),
    np.array([0, 3, 5]),
    np.arange(5),
    np.zeros(5),
    np.ones(5),
    np.ones(5),
    LAYER_OF == 1,
    SCREEN.genes,
    SCREEN.targets,
)


def bounded(*positives):
    return [np.mean(x / (1 + x)) for x in positives]


def geweke_scores(chain, draw_from_prior, draw_data, statistics, *, chains, steps):
    """Redrawing the data and sweeping in turn must leave a draw from the prior in the prior."""
    differences = []
    for _ in range(chains):
        draw_from_prior(chain)
        first = statistics(chain)
        for _ in range(steps):
            draw_data(chain)
            chain.sweep()
        differences.append(np.subtract(statistics(chain), first))
    return np.mean(differences, axis=0) / np.std(differences, axis=0) * np.sqrt(chains)
