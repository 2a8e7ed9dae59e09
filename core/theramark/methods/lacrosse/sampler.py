"""One chain's sweeps. Each move leaves the posterior unchanged."""

import math

import numpy as np

from theramark.arrays import IntArray
from theramark.methods.lacrosse import handover, hyperpriors, prior
from theramark.methods.lacrosse.births_kernel import (
    BIRTH,
    NOTHING,
    Nursery,
    birth_or_death,
    shift_pairs,
)
from theramark.methods.lacrosse.position import Position
from theramark.methods.lacrosse.rows_kernel import update_rows
from theramark.methods.lacrosse.sharing_kernel import GROUP, share_markers
from theramark.methods.lacrosse.turning_kernel import turn_lcs

# How a sweep divides its effort. The number of LCs moves slowest, so markers get less.
_SCANNED_DRUGS, _SCANNED_LCS, _SHARED_LCS = 0.1, 0.6, 0.35
_PASSES, _BIRTHS_PER_DRUG, _MOST_TRIES = 3, 0.35, 12


class Sampler(Position):
    def sweep(self) -> None:
        self.update_lcs()
        self.share_markers()
        for _ in range(_PASSES):
            self.birth_or_death()
            self.share_with_drugs()
            self.update_drugs()
            self.update_precisions()
        self.hand_over_markers()
        self.shift_pairs()
        self.turn_lcs()
        self.update_priors()

    def update_lcs(self) -> None:
        """Their backgrounds' scales and their markers."""
        scores = self.guide.for_lcs(self.loadings, self.rows.noise[: self.drugs])
        self.scores[self.drugs : self.drugs + self.lcs] = scores
        self._update_rows(self.drugs + self.rng.permutation(self.lcs), _SCANNED_LCS)

    def update_drugs(self) -> None:
        """Their loadings, noise and missing responses, and their own backgrounds and markers."""
        share = _SCANNED_DRUGS if self.design.prior.background else 0.0
        self._update_rows(self.rng.permutation(self.drugs), share)

    def _update_rows(self, order: IntArray, share_scanned: float) -> None:
        scanned = self.rng.random(len(self.weights)) < share_scanned
        given = self.membership(), self.level, self.gaps, self.design.layers, self.regressions()
        update_rows(self.rng, order, scanned, self.belief, self.rows, *given, self.work, self.scan)

    def share_markers(self) -> None:
        """Each LC with a few of the rows that move the same drugs, drawn by their likeness."""
        chosen = self.rng.permutation(self.lcs)[: _tries(_SHARED_LCS * self.lcs)]
        unit = self.loadings / np.linalg.norm(self.loadings, axis=1, keepdims=True)
        likeness = np.hstack([unit * self.design.prior.background, unit @ unit.T]) ** 2
        likeness /= self.rng.standard_exponential(likeness.shape)
        np.fill_diagonal(likeness[:, self.drugs :], np.inf)
        groups = np.argsort(-likeness, axis=1)[chosen, :GROUP]
        lcs = groups[:, :1] - self.drugs
        self._share(np.where(likeness[lcs, groups] > 0, groups, -1))

    def share_with_drugs(self) -> None:
        """Each small LC with its drugs. Most die soon, unless they take up a marker first."""
        small = np.flatnonzero(self.members < GROUP - 1)
        if small.size and self.design.prior.background:
            lcs = self.rng.permutation(small)[:_MOST_TRIES]
            drugs = np.where(self.loadings[lcs] != 0, np.arange(self.drugs), -1)
            self._share(np.column_stack([self.drugs + lcs, -np.sort(-drugs)[:, : GROUP - 1]]))

    def _share(self, groups: IntArray) -> None:
        given = self.belief, self.rows, self.design.layers, self.regressions(), self.work
        share_markers(self.rng, np.ascontiguousarray(groups), *given)

    def birth_or_death(self) -> None:
        """Only of LCs without markers, so that a birth need not guess any."""
        tries = _tries(_BIRTHS_PER_DRUG * self.drugs) if self.drugs > 1 else 0
        while tries:
            nursery = Nursery(
                self.guide.pair_reach,
                self.log_birth_rate(2),
                self.precision_rate,
                self.level[1],
                self._bare(2),
                self.lcs < self.design.prior.most_lcs,
            )
            given = self.belief, self.rows, self.membership(), nursery, self.work
            tries, lc, drugs, loadings, *priors = birth_or_death(self.rng, tries, *given)
            if lc == BIRTH:
                self.add(list(drugs), loadings, *priors)
            elif lc != NOTHING:
                self.remove(lc)
        if self.design.prior.fewest_drugs == 1:
            self._lone_birth_or_death()

    def _lone_birth_or_death(self) -> None:
        """Without markers, an LC of one drug is part of its noise, so only the priors judge it."""
        rng, noise, mortal = self.rng, self.rows.noise, self._bare(1)
        if is_birth := rng.random() < 0.5:
            drug, precision = (
                int(rng.integers(self.drugs)),
                rng.exponential(1 / self.precision_rate),
            )
            loading, whole = rng.normal(0, precision**-0.5), noise[drug]
            if loading**2 >= whole or self.lcs >= self.design.prior.most_lcs:
                return
        elif mortal.size:
            lc = int(rng.choice(mortal))
            drug = int(np.flatnonzero(self.loadings[lc])[0])
            loading = self.loadings[lc, drug]
            whole = noise[drug] + loading**2
        else:
            return
        rest = whole - loading**2
        gain = (
            self.log_birth_rate(1)
            + math.log(self.drugs)
            - math.log(mortal.size + is_birth)
            + 2 * math.log(whole / rest)
        )
        gain -= self.noise_rate * (1 / rest - 1 / whole)
        if math.log(rng.random()) >= (gain if is_birth else -gain):
            return
        noise[drug] = rest if is_birth else whole
        if is_birth:
            self.add([drug], [loading], precision, rng.normal(self.level[1], prior.SCALE_SD))
        else:
            self.remove(lc)

    def _bare(self, drugs: int) -> IntArray:
        """The LCs with so many drugs and no marker."""
        lcs = np.flatnonzero(self.members == drugs)
        return lcs[~self.weights[self.drugs + lcs].any(axis=1)]

    def hand_over_markers(self) -> None:
        if self.design.prior.background:
            move = handover.join_or_leave if self.rng.random() < 0.5 else handover.form_or_dissolve
            move(self)

    def shift_pairs(self) -> None:
        lcs = self.rng.permutation(np.flatnonzero(self.members == 2))
        shift_pairs(self.rng, lcs, self.belief, self.rows, self.membership(), self.work)

    def turn_lcs(self) -> None:
        """The one move that draws the activities."""
        if self.lcs > 1:
            rows, (lcs, axes) = self.rows, self.belief.means.shape
            noise = self.rng.standard_normal((lcs, axes), np.float32)
            factors = np.linalg.cholesky(self.belief.spreads).astype(np.float32)
            gram, cross = (np.empty((lcs, size, len(factors))) for size in (lcs, len(rows.values)))
            for m, span in enumerate(self.bands.spans):
                activities = self.belief.means[:, span] + factors[m] @ noise[:, span]
                gram[:, :, m] = activities @ activities.T
                cross[:, :, m] = activities @ rows.values[:, span].T
            given = rows.loadings, 1 / rows.variances(self.bands), gram, cross, self.membership()
            turn_lcs(self.rng, lcs, axes, *given, self.work.by_row)
        self.refresh()

    def update_precisions(self) -> None:
        """Of each LC's loadings. In the paper's model they scale its markers' slab too."""
        rates = self.precision_rate + np.vecdot(self.loadings, self.loadings) / 2
        if self.design.prior.background:
            self.precision = self.rng.standard_gamma(1 + self.members / 2) / rates
            return
        weights = self.weights[self.drugs :]
        shapes = 1 + (self.members - (weights != 0).sum(axis=1)) / 2
        pulls = np.vecdot(weights, weights) / 2
        self.precision = hyperpriors.walk(self.rng, self.precision, shapes, rates, pulls)
        self.precision_rate = hyperpriors.draw_rate(self.rng, self.precision)

    def update_priors(self) -> None:
        rng, counts = self.rng, self.draw_slabs()
        self.marker_count = counts.sum()
        self.noise_rate = hyperpriors.draw_rate(rng, 1 / self.rows.noise[: self.drugs])
        if not self.design.prior.background:
            return
        for kind, own in enumerate((slice(self.drugs), slice(self.drugs, None))):
            chance = hyperpriors.draw_chance(rng, self.design.layers.sizes, counts[own])
            # A draw beyond the prior's bound is a rejected step.
            np.copyto(
                self.chance[kind],
                chance,
                where=chance <= hyperpriors.highest_chance(self.design.layers.sizes),
            )
            self.level[kind] = hyperpriors.draw_level(rng, self.rows.log_scales[own])


def _tries(wanted: float) -> int:
    return min(math.ceil(wanted), _MOST_TRIES)
