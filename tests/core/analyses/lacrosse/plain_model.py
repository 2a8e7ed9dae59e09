"""The model written out plainly: draws from its prior, responses given those, their likelihood."""

from dataclasses import dataclass

import numpy as np

from theramark.methods.lacrosse import prior
from theramark.methods.lacrosse.hyperpriors import highest_chance
from theramark.methods.lacrosse.state import State


@dataclass
class Draws:
    """Each array starts with the draws, with room for the most LCs. Absent ones are 0."""

    loadings: np.ndarray
    precision: np.ndarray
    noise: np.ndarray
    log_scales: np.ndarray
    weights: np.ndarray
    chance: np.ndarray
    level: np.ndarray
    noise_rate: np.ndarray
    precision_rate: np.ndarray

    def __getitem__(self, index):
        return Draws(*(values[index] for values in vars(self).values()))

    def state(self, imputed):
        """Of one draw."""
        lcs = self.loadings.any(axis=1)
        rows = np.append(np.ones(self.noise.size, bool), lcs)
        markers = np.array(np.nonzero(self.weights[rows]))
        own = self.loadings[lcs], self.precision[lcs], self.noise, self.log_scales[rows]
        priors = self.chance, self.level, self.noise_rate, self.precision_rate
        return State(*own, markers, self.weights[rows][*markers], *priors, imputed)


def energy(graph, on):
    nodes = np.repeat(np.arange(graph.starts.size - 1), np.diff(graph.starts))
    return (on[..., nodes] & on[..., graph.neighbours]) @ graph.strengths / 2 - on @ graph.costs


def draw_from_prior(rng, design, tries):
    """The buffet's LCs are a Poisson process. The bounds and the two fields come by rejection."""
    model, drugs, sizes = design.prior, len(design.responses), design.layers.sizes
    most, layer = model.most_lcs, np.repeat(np.arange(sizes.size), sizes)
    rates = (np.arange(1, drugs + 1) >= model.fewest_drugs) / np.arange(1, drugs + 1)
    count = rng.poisson(model.lcs_per_drug * rates.sum(), tries)
    members = 1 + rng.choice(drugs, (tries, most, 1), p=rates / rates.sum())
    exists = np.arange(most) < count[:, None]
    has = exists[..., None] & (rng.random((tries, most, drugs)).argsort(axis=2) < members)
    kind = np.repeat([0, 1], [drugs, most])
    shape = 1 + sizes / prior.MARKERS_PER_LAYER
    below = 1 - (1 - highest_chance(sizes)) ** shape
    chance = 1 - (1 - below * rng.random((tries, 2, sizes.size))) ** (1 / shape)
    slab = np.array([[prior.DRUG_SLAB_RATE], [prior.LC_SLAB_RATE]])[kind] / rng.gamma(
        prior.OWN_SLAB_SHAPE, size=(tries, kind.size, sizes.size)
    )
    precision_rate, variance = np.full(tries, prior.LOADING_RATE), slab[..., layer]
    may_mark = np.hstack([np.full((tries, drugs), model.background), exists])
    if not model.background:
        chance[:] = min(prior.PAPER_MARKERS / sizes.sum(), 0.5)
        precision_rate = rng.exponential(size=tries)
    precision = rng.exponential(1 / precision_rate[:, None], (tries, most))
    if not model.background:
        variance[:, drugs:] = precision[..., None]
    marks = may_mark[..., None] & (rng.random(variance.shape) < chance[:, kind][..., layer])
    level, noise_rate = (
        rng.normal(prior.LEVEL, prior.LEVEL_SD, (tries, 2)),
        rng.exponential(size=tries),
    )
    draws = Draws(
        has * rng.normal(size=has.shape) / np.sqrt(precision)[..., None],
        precision,
        noise_rate[:, None] / rng.exponential(size=(tries, drugs)),
        rng.normal(level[:, kind], prior.SCALE_SD),
        marks * rng.normal(size=marks.shape) * np.sqrt(variance),
        *(chance, level, noise_rate, precision_rate),
    )
    tilt = energy(design.drug_graph, has).sum(1) + energy(design.layers.graph, marks).sum(1)
    is_kept = count <= most
    return draws[is_kept & (np.log(rng.random(tries)) < tilt - tilt[is_kept].max())]


def moments(design, loadings, noise, log_scales, weights):
    """The responses' mean (axes, drugs) and covariance (axes, drugs, drugs), for any draws."""
    drugs, bands = noise.shape[-1], design.background.bands
    mixing = np.concatenate([np.broadcast_to(np.eye(drugs), (*noise.shape, drugs)), loadings], -2)
    own = np.concatenate([noise, np.ones(loadings.shape[:-1])], -1)[..., None]
    variances = own * (1 + np.exp(log_scales)[..., None] * bands.by_axis(bands.spectrum))
    mean = np.swapaxes(weights @ design.layers.features, -1, -2) @ mixing
    return mean, np.einsum("...ui,...ud,...ue->...ide", variances, mixing, mixing)


def moments_of(design, state):
    weights = state.weights_by_row(len(design.kept)).toarray()
    return moments(design, state.loadings, state.noise, state.log_scales, weights)


def draw_responses(rng, design, state):
    """Drugs by patients."""
    mean, covariance = moments_of(design, state)
    noise = np.linalg.cholesky(covariance) @ rng.normal(size=(*mean.shape, 1))
    return (design.background.axes @ (mean + noise[..., 0])).T


def log_likelihood(design, responses, mean, covariance):
    left = (responses @ design.background.axes).T - mean
    distances = np.vecdot(left, np.linalg.solve(covariance, left[..., None])[..., 0])
    return -(distances + np.linalg.slogdet(covariance)[1]).sum(axis=-1) / 2
