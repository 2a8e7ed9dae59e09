"""Whether a drug is like a group of treatments, such as those of one target.

A group's members are correlated, so they are not counted as separate evidence. Their mean profile
is tested as one, and its p is pooled with theirs by a rule that allows for dependence.
"""

import numpy as np
from scipy import sparse

from theramark.arrays import FloatArray, IntArray, SingleArray
from theramark.methods.mechanism.likeness import Likeness, Matches


def mean_profiles(
    profiles: SingleArray, lengths: FloatArray, groups: IntArray, members: IntArray
) -> SingleArray:
    """A row for each group, to scale. `groups` and `members` pair each with a row of `profiles`."""
    weights = (1 / lengths[members]).astype(np.float32)
    shape = groups.max(initial=-1) + 1, len(profiles)
    return np.asarray(sparse.csr_array((weights, (groups, members)), shape) @ profiles)


def harmonic_means(p_values: FloatArray, groups: IntArray) -> FloatArray:
    """Each group's harmonic mean p (Wilson 2019). Copies of a test add nothing to it."""
    return np.bincount(groups) / np.bincount(groups, 1 / p_values)


def group_p_values(
    likeness: Likeness, profiles: SingleArray, alone: Matches, groups: IntArray, members: IntArray
) -> FloatArray:
    """The mean profile finds members that agree weakly, and the members one among inactive ones."""
    together = likeness.matches(mean_profiles(profiles, alone.lengths, groups, members))
    return 2 / (1 / together.p_values + 1 / harmonic_means(alone.p_values[members], groups))
