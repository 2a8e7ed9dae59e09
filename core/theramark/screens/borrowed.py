"""A reference screen as one more layer: measured where it has a line, and else predicted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from theramark.arrays import BoolArray
from theramark.errors import InputError
from theramark.measure import Measure
from theramark.methods.models.mixed.profiles import Scaled
from theramark.panel import UNKNOWN_TISSUE, Layer, Panel
from theramark.readers.names.lines import tissue_key
from theramark.screens.learned import FEWEST_LINES, Learned, checked
from theramark.screens.lines import under_one_name, with_every_line
from theramark.screens.same_compound import barred_features, same_compounds
from theramark.screens.screen import REFERENCE, Screen, reference_screens
from theramark.wording import listed

_MEASURE = Measure(name="sensitivity, measured or predicted", unit="SD")
# The reference's own word, since the panel's may be narrower: "lymphoid" for all blood.
STATED_TISSUE = "tissue as stated"
# In SDs. A drug that kills few lines sets them far apart, and that is what marks them.
_FURTHEST = 5.0
# What omics explain of a response holds across screens, and much of the rest does not.
STRESS_ON_OMICS = 1.4


@dataclass(frozen=True, eq=False)
class Borrowed:
    """`panel` has the layer `REFERENCE`, and `everyone` is that with every line known to either.

    `measured` are the lines that the reference screened, and `predicted` is what omics alone make
    of each line, times `STRESS_ON_OMICS`. `own` learned that from the panel's layers. `left_out`
    is `same_compounds`.
    """

    panel: Panel
    everyone: Panel
    screen: Screen
    measured: "pd.Index[str]"
    predicted: pd.DataFrame
    own: Learned | None
    left_out: pd.DataFrame
    wild_values: int

    @classmethod
    def of(
        cls,
        panel: Panel,
        reference: Panel,
        drugs: Sequence[str],
        layers: Sequence[str],
        *,
        in_outline: bool = False,
    ) -> "Borrowed":
        """`in_outline`, nothing is learned: it has the right lines and features, not values."""
        if REFERENCE in layers:
            raise InputError(f'"{REFERENCE}" stands for the reference screen. Rename that layer.')
        read = replace(panel, layers={name: panel.layers[name] for name in layers})
        screen, wild = _screen_of(panel, reference).without_wild()
        ours, theirs = under_one_name(read, _lending(reference, screen))
        values = theirs.response.reindex(panel.response.index) if in_outline else theirs.response
        measured = _in_sds(values, screen.readout.sign)
        if in_outline:
            own, predicted = None, _blanks(read, theirs, measured.columns)
        else:
            ours = replace(ours, layers={name: checked(a) for name, a in ours.layers.items()})
            own = Learned.of(ours.layers, theirs, measured)
            predicted = _from_omics(own, theirs, measured)
        profiles = _filled(measured, predicted)
        _require_shared(panel, reference, profiles.index)
        left_out = same_compounds(panel, drugs, screen)
        layer = Layer(
            profiles,
            "dependency" if screen.treatment == "knockout" else "drug-screen",
            "z-score",
            measure=_MEASURE,
            higher_is="sensitive",
            barred=barred_features(left_out),
            is_borrowed=True,
        )
        lines = ours.response.index.union(profiles.index)
        everyone = replace(
            ours,
            response=ours.response.reindex(lines),
            samples=_described(ours, theirs, lines),
            layers={**ours.layers, REFERENCE: layer},
        )
        on_own_lines = replace(layer, values=_by_feature(profiles.reindex(panel.response.index)))
        # A model of the panel's layers can be stored, and must then hold nothing of the reference.
        samples = panel.samples if layers else everyone.samples
        borrowing = replace(read, samples=samples, layers={**read.layers, REFERENCE: on_own_lines})
        stressed = STRESS_ON_OMICS * predicted
        return cls(borrowing, everyone, screen, measured.index, stressed, own, left_out, wild)

    @cached_property
    def has_own_layer(self) -> BoolArray:
        """By the line of `everyone`."""
        has = [self.everyone.has_layer(name) for name in self.panel.layers if name != REFERENCE]
        return np.asarray(np.any([*has, np.zeros(len(self.everyone.response), bool)], axis=0))


def _screen_of(panel: Panel, reference: Panel) -> Screen:
    if (screen := next(reference_screens(panel, reference), None)) is None:
        raise InputError(
            "The reference has no responses to borrow from. Give a screen of drugs or knockouts."
        )
    return screen


def _lending(reference: Panel, screen: Screen) -> Panel:
    """The reference with that screen as its response."""
    whole = with_every_line(reference)
    layers = {name: layer for name, layer in whole.layers.items() if name != screen.name}
    return replace(whole, response=screen.values.reindex(whole.response.index), layers=layers)


def _require_shared(panel: Panel, reference: Panel, known: "pd.Index[str]") -> None:
    lines = panel.response.index
    if (shared := int(lines.isin(known).sum())) < FEWEST_LINES:
        raise InputError(
            f"The reference knows {shared or 'none'} of the panel's {len(lines):,} lines, and "
            f"borrowing needs {FEWEST_LINES}. It has {listed(reference.response.index, 2)}, and "
            f"lacks {listed(lines.difference(known), 2)}. Choose another reference or, if it only "
            "names its lines otherwise, add a cell-line table such as DepMap's Model.csv to either."
        )


def _in_sds(values: pd.DataFrame, sign: int) -> pd.DataFrame:
    """The lines that were screened. Higher is more sensitive."""
    values = values.dropna(how="all")
    numbers = sign * values.to_numpy(np.float64)
    scores = Scaled.of(numbers).values.clip(-_FURTHEST, _FURTHEST)
    scores[~np.isfinite(numbers)] = np.nan
    return pd.DataFrame(scores, values.index, values.columns, copy=False)


def _from_omics(own: Learned | None, reference: Panel, measured: pd.DataFrame) -> pd.DataFrame:
    """From the panel's layers and, for the lines that lack those, from the reference's."""
    predicted = own.predicted if own else measured.iloc[:0]
    # Expression predicts drugs best by far, and a public reference's other layers are wide.
    layers = {name: layer for name, layer in reference.layers.items() if layer.kind == "rna"}
    layers = layers or dict(reference.layers)
    if all(layer.values.index.isin(predicted.index).all() for layer in layers.values()):
        return predicted
    layers = {name: checked(layer) for name, layer in layers.items()}
    if not (theirs := Learned.of(layers, replace(reference, layers={}), measured)):
        return predicted
    return pd.concat([predicted, theirs.predicted[~theirs.predicted.index.isin(predicted.index)]])


def _blanks(panel: Panel, reference: Panel, drugs: "pd.Index[str]") -> pd.DataFrame:
    """In place of `_from_omics`, a row of zeros for each of the panel's lines that has omics."""
    lines, layers = panel.response.index, (*panel.layers.values(), *reference.layers.values())
    known = {line for layer in layers if layer.kind != "drug-screen" for line in layer.values.index}
    return pd.DataFrame(0.0, lines[lines.isin(known)], drugs)


def _filled(measured: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    lines = measured.index.union(predicted.index)
    known, guessed = (table.reindex(lines).to_numpy() for table in (measured, predicted))
    values = np.where(np.isnan(known), guessed, known)
    np.add(values, (STRESS_ON_OMICS - 1) * guessed, out=values, where=~np.isnan(guessed))
    return pd.DataFrame(values, lines, measured.columns, copy=False)


def _by_feature(values: pd.DataFrame) -> pd.DataFrame:
    """With each feature's values adjacent in memory, as models read them."""
    return pd.DataFrame(np.asfortranarray(values), values.index, values.columns, copy=False)


def _described(ours: Panel, theirs: Panel, lines: "pd.Index[str]") -> pd.DataFrame:
    """The panel's cell-line table. The reference gives the tissues and patients that it lacks."""
    samples, known = ours.samples.reindex(lines), theirs.samples.reindex(lines)
    if "patient" in known and "patient" not in samples:
        samples["patient"] = known["patient"]
    if "tissue" in known:
        own, others = (
            p.tissues.reindex(lines).replace(UNKNOWN_TISSUE, None) for p in (ours, theirs)
        )
        samples["tissue"] = own.fillna(others.replace(_own_words(own, others)))
        samples[STATED_TISSUE] = own.fillna(others)
    return samples


def _own_words(own: "pd.Series[str]", others: "pd.Series[str]") -> dict[str, str]:
    """The panel's word for each of the reference's tissues: that of most lines which both have."""
    spelt = {tissue_key(name): name for name in own.dropna()}
    words = {name: spelt.get(tissue_key(name), name) for name in others.dropna()}
    shares = own.groupby(others).value_counts(normalize=True)
    return words | dict(shares.index[shares > 0.5].tolist())
