"""The patients of a model's lines, kept so that an id can be recognised but not read.

Whoever holds the file can still try a guessed id, as recognising one is its purpose. That shows
that the patient was in the screen, but not which lines are theirs.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd


@dataclass(frozen=True)
class HiddenPatients:
    """`digests` belong to no line. The `salt` keeps two screens' files from being compared."""

    salt: str
    digests: frozenset[str]

    def include(self, samples: pd.DataFrame) -> "pd.Series[bool]":
        """By the line of `samples`: whether its patient is one of these."""
        ids = patient_ids(samples)
        known = [who for who in ids.dropna().unique() if self._digest(who) in self.digests]
        return ids.isin(known)

    def renamed(self, names: Mapping[str, str]) -> "HiddenPatients":
        """With each id of `names` that is among them exchanged for its new one."""
        new = {self._digest(old): self._digest(name) for old, name in names.items()}
        return replace(self, digests=frozenset(new.get(digest, digest) for digest in self.digests))

    def _digest(self, patient: str) -> str:
        # Short, so that trying every possible id of a long form finds mostly false ones.
        return hashlib.sha256(f"{self.salt} {patient}".encode()).hexdigest()[:8]


def hide_patients(lines: pd.DataFrame) -> tuple[pd.DataFrame, HiddenPatients]:
    """`lines` with a label in place of each `patient`, which says only which lines go together."""
    salt = hashlib.sha256("\n".join(lines.index).encode()).hexdigest()[:16]
    ids, empty = patient_ids(lines), HiddenPatients(salt, frozenset())
    labels = {who: f"{salt}-{number}" for number, who in enumerate(ids.dropna().unique(), 1)}
    hidden = replace(empty, digests=frozenset(map(empty._digest, labels)))
    return lines.assign(patient=ids.map(labels).astype("str")), hidden


def patient_ids(samples: pd.DataFrame) -> "pd.Series[str]":
    """By line, with NaN where the cell-line table gives none."""
    ids = samples.reindex(columns=["patient"])["patient"].astype("str")
    return ids.where(ids != "")
