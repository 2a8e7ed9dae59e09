"""What two screens have in common: cell lines, patients, and responses to a model's drugs."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.errors import InputError
from theramark.panel import UNKNOWN_TISSUE, Panel
from theramark.readers.names.drugs import listed_drugs, match_drugs, possible_drugs
from theramark.readers.names.lines import PLAIN_NAME, Directory, kind_of_id
from theramark.readers.names.matching import LineMatcher, listed_synonyms, table_directory
from theramark.stored_models.model import StoredModel
from theramark.stored_models.privacy import patient_ids
from theramark.wording import listed

ADD_A_CATALOGUE = "Add a cell-line table that has both, such as DepMap's Model.csv, to either."


@dataclass(frozen=True, eq=False)
class Kinship:
    """`match` maps a target's line to the training line that it surely is.

    `maybe` maps it to every training line that it may be, with an entry for each.

    `training` and `target` give each line a number, shared by all that may be of one patient. A
    doubtful match counts, since a line must not pass for unseen by its spelling.
    """

    match: "pd.Series[str]"
    maybe: "pd.Series[str]"
    training: "pd.Series[int]"
    target: "pd.Series[int]"

    @classmethod
    def of(cls, screen: Panel, target: Panel) -> "Kinship":
        matcher = _matcher(screen, target)
        possible = matcher.possible_in(Directory(screen.response.index))
        pairs = [(row, line) for line, found in possible.items() for row in sorted(found.rows)]
        ours = {who: str(line) for line, who in patient_ids(screen.samples).dropna().items()}
        theirs = patient_ids(target.samples)
        relatives = [(ours[who], str(line)) for line, who in theirs.items() if who in ours]
        return cls(
            _sure_matches(matcher, screen),
            pd.Series([row for row, _ in pairs], [line for _, line in pairs], dtype="str"),
            *_joined(screen.patients, target.patients + len(screen.response), pairs + relatives),
        )

    def with_copies(self, copies: Sequence[tuple[str, str]]) -> "Kinship":
        """With pairs of a training line and a target's line that are near-copies in their data."""
        pairs = pd.DataFrame(list(dict.fromkeys(copies)), columns=["ours", "theirs"], dtype="str")
        free = pairs[~pairs["theirs"].isin(self.match.index) & ~pairs["ours"].isin(self.match)]
        alone = free[~free["ours"].duplicated(keep=False) & ~free["theirs"].duplicated(keep=False)]
        match = pd.concat([self.match, alone.set_index("theirs")["ours"]])
        return Kinship(match, self.maybe, *_joined(self.training, self.target, copies))

    def seen(self, trained_on: Collection[str]) -> "pd.Series[bool]":
        """By the target's line."""
        return self.target.isin(self.training[self.training.index.isin(trained_on)])

    def without_target(
        self, lines: "pd.Index[str]", tested: "pd.Index[str]", rng: np.random.Generator
    ) -> "pd.Index[str]":
        """`lines` less the patients of `tested`, in random order, for as long as half are left.

        Folds would reach every line. But each line's response would then help to predict the
        others, and a test that shuffles against fixed predictions would pass too often.
        """
        families = self.training[lines]
        shared = families[families.isin(self.target[tested])].value_counts().sort_index()
        shared = shared.take(rng.permutation(shared.size))
        return lines[~families.isin(shared.index[shared.cumsum() <= len(lines) / 2])]

    def tissues(self, screen: Panel, target: Panel) -> "pd.Series[str]":
        """The target's own, or if it gives none, those that the training screen knows."""
        if (target.tissues != UNKNOWN_TISSUE).any():
            return target.tissues
        return self.match.map(screen.tissues).reindex(self.target.index).fillna(UNKNOWN_TISSUE)


def same_lines(screen: Panel, target: Panel) -> "pd.Series[str]":
    """From each line of the target that its names show to be one of the screen's, to that line."""
    return _sure_matches(_matcher(screen, target), screen)


def differently_keyed(screen: Panel, target: Panel) -> "pd.Index[str]":
    """The target's lines whose kind of id says nothing of whether the screen has them.

    ACH-000017 may be any line that is known by name alone, until a table has shown both kinds.
    """
    ours, theirs = (
        [{kind_of_id(name) for name in (line, *names)} for line, names in synonyms.items()]
        for synonyms in (listed_synonyms(panel.samples) for panel in (screen, target))
    )
    counts = Counter(kind for kinds in ours for kind in kinds)
    usual = {kind for kind, count in counts.items() if 2 * count >= len(ours)}
    telling = usual.union(*(kinds for kinds in [*ours, *theirs] if kinds & usual))
    return target.response.index[[bool(ours) and not kinds & telling for kinds in theirs]]


def measured_responses(model: StoredModel, panel: Panel) -> pd.DataFrame:
    """The panel's lines by the model's drugs: its response wherever it surely has that drug."""
    matches = match_drugs(listed_drugs(model.screen().drugs), listed_drugs(panel.drugs))
    pairs = {match.other: match.name for match in matches if match.certain}
    return panel.response[list(pairs)].rename(columns=pairs).reindex(columns=list(model.drugs))


def already_tested(
    model: StoredModel, panel: Panel, kinship: Kinship | None = None
) -> pd.DataFrame:
    """The panel's lines by the model's drugs: whether the panel or the training screen has a value.

    A doubtful match of a line or drug counts, since a plate is wasted on a line that was measured.
    Raises `InputError` if the lines' ids cannot be compared with the model's.
    """
    screen, measured = model.screen(), panel.response.notna()
    columns = possible_drugs(listed_drugs(screen.drugs), listed_drugs(panel.drugs))
    here = {drug: measured[list(columns[drug])].any(axis="columns") for drug in model.drugs}
    maybe = (kinship or Kinship.of(screen, panel)).maybe
    if len(unknown := differently_keyed(screen, panel)) > len(measured) / 2:
        raise InputError(
            f"The model knows its training lines as {listed(model.lines.index, 2)}, and these "
            f"lines are {listed(unknown, 2)}, so those that it was trained on would pass for "
            f"untested. The two use different kinds of id. {ADD_A_CATALOGUE}"
        )
    trained = model.trained.loc[maybe.tolist(), list(model.drugs)].set_axis(maybe.index)
    there = trained.groupby(level=0).any().reindex(measured.index, fill_value=False)
    # A few names among a catalogue's ids are the lab's own lines. A few ids may be any line.
    there.loc[[line for line in unknown if kind_of_id(line) != PLAIN_NAME]] = True
    return pd.DataFrame(here, measured.index) | there


def _sure_matches(matcher: LineMatcher, screen: Panel) -> "pd.Series[str]":
    matches = matcher.match(screen.response.index)
    return pd.Series({found.line: found.match for found in matches if found.match}, dtype="str")


def _joined(
    training: "pd.Series[int]", target: "pd.Series[int]", pairs: Sequence[tuple[str, str]]
) -> "tuple[pd.Series[int], pd.Series[int]]":
    """The families' numbers, once each pair's training line and target's line are of one family."""
    ends = training[[ours for ours, _ in pairs]], target[[theirs for _, theirs in pairs]]
    size = len(training) + len(target)
    graph = sparse.coo_array((np.ones(len(pairs)), tuple(map(np.asarray, ends))), (size, size))
    family = sparse.csgraph.connected_components(graph, directed=False)[1]
    return pd.Series(family[training], training.index), pd.Series(family[target], target.index)


def _matcher(screen: Panel, target: Panel) -> LineMatcher:
    # A line without synonyms may be a second spelling of one that has them, so it is not listed.
    listed = [
        p.samples.dropna(subset="synonyms") for p in (screen, target) if "synonyms" in p.samples
    ]
    return LineMatcher(target.response.index, [table_directory(table) for table in listed])
