"""The `mechanism` analysis. A unit is some drugs, each against every screen on its own."""

from collections import defaultdict
from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from theramark.analyses.kinds import register
from theramark.analyses.mechanism.excerpt import mechanism_excerpt
from theramark.analyses.mechanism.findings import drug_tables
from theramark.analyses.mechanism.page import mechanism_page
from theramark.analyses.mechanism.parameters import MechanismParameters
from theramark.analyses.mechanism.sources import Source, sources_of
from theramark.analyses.mechanism.tables import FEWEST_LINES, TABLES
from theramark.analyses.mechanism.text import mechanism_methods, unmatched
from theramark.errors import InputError
from theramark.evaluation.protocol import protocol_table
from theramark.pages.measures import Measures, layer_key
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, Progress, Question, Scope, Unit
from theramark.runs.functions import run_analysis
from theramark.runs.inputs import Attachments, Excerpt
from theramark.runs.result import Result
from theramark.screens.same_compound import same_compounds
from theramark.tables import Tables
from theramark.wording import counted

_SECONDS_IN_A_UNIT = 5.0
_SECONDS_PER_SCREEN, _SECONDS_PER_TREATMENT, _SECONDS_PER_VALUE = 0.06, 4e-6, 3e-8


class Mechanism(Analysis[MechanismParameters]):
    kind = "mechanism"
    title = "Find what a drug acts like"
    summary = (
        "Match each drug with the drugs and knockouts of a reference screen, and their targets."
    )
    question = Question.ACTS_LIKE
    asks = "Which known drugs and knockouts kill the same lines?"
    manual_page = "mechanism"
    takes = ("reference",)
    tables = TABLES
    parameters = MechanismParameters
    page = staticmethod(mechanism_page)
    methods = staticmethod(mechanism_methods)

    def __init__(self, attached: Attachments | None = None) -> None:
        super().__init__(attached)
        self._known_sources: WeakKeyDictionary[Panel, list[Source]] = WeakKeyDictionary()

    def obstacle(self, panel: Panel) -> str | None:
        if panel.response.empty:
            return "The panel has no response to compare. Add one for at least one drug."
        panels = filter(None, [panel, reference := self.attached.reference])
        if panel.measure.is_synergy:
            return (
                "This panel's response is synergy, which says nothing of what either drug acts "
                "like. Use a panel of the drugs' own responses."
            )
        has_layer = any(layer.is_screen for each in panels for layer in each.layers.values())
        if not has_layer and (reference is None or reference.response.empty):
            return (
                "There is nothing to compare with. Choose a reference screen of other drugs or "
                "of knockouts, or add a layer of CRISPR gene effects to the panel."
            )
        return None

    def plan(self, panel: Panel, parameters: MechanismParameters) -> list[Unit]:
        drugs, sources = parameters.drugs_read(panel), self._sources(panel)
        if not any(len(source.patients) for source in sources):
            advice = "Choose a reference that has your cell lines, or check how they are named."
            why = unmatched(panel, self.attached.reference) or advice
            raise InputError(
                f"No cell line of the panel was found in a screen to compare with. {why}"
            )
        seconds = sum(map(_seconds, sources))
        size = max(1, int(_SECONDS_IN_A_UNIT / seconds))
        blocks = [drugs[start : start + size] for start in range(0, len(drugs), size)]
        return [
            Unit(
                str(number),
                " to ".join(dict.fromkeys([block[0], block[-1]])),
                len(block) * seconds,
                {"drugs": block},
            )
            for number, block in enumerate(blocks)
        ]

    def scope(self, panel: Panel, parameters: MechanismParameters) -> list[Scope]:
        drugs, sources = parameters.drugs_read(panel), self._sources(panel)
        used: set[str] = set()
        notes = []
        for source in sources:
            lines = set().union(*(source.lines_for(panel.response[drug]) for drug in drugs))
            used |= lines
            treatments = counted(source.screen.values.shape[1], source.screen.treatment)
            few = f", and {FEWEST_LINES} are needed" if len(lines) < FEWEST_LINES else ""
            notes.append(
                f"The {treatments} of {source.screen.name} share {len(lines):,} of the lines{few}."
            )
        return [Scope(len(used), drugs, notes=[*notes, *self._unmatched(panel)])]

    def compute(
        self, panel: Panel, parameters: MechanismParameters, unit: Unit, progress: Progress
    ) -> Frames:
        drugs, sources = unit.spec["drugs"], self._sources(panel)
        own: dict[str, dict[Source, dict[str, str]]] = {d: {s: {} for s in sources} for d in drugs}
        for source in sources:
            for drug, other, reason in same_compounds(panel, drugs, source.screen).to_numpy():
                own[drug][source][other] = reason
        parts = defaultdict(list)
        for done, drug in enumerate(drugs):
            progress(done / len(drugs))
            for name, rows in drug_tables(panel, drug, sources, own[drug]).items():
                if len(rows):
                    parts[name].append(rows)
        return {name: pd.concat(rows, ignore_index=True) for name, rows in parts.items()}

    def combine(self, panel: Panel, parameters: MechanismParameters, computed: Tables) -> Frames:
        profiles = [_profiles(source, computed) for source in self._sources(panel)]
        return {"profiles": pd.concat(profiles), "protocol": protocol_table(self._unmatched(panel))}

    def measures(self, panel: Panel, parameters: MechanismParameters) -> Measures:
        screens = {layer_key(s.screen.name): s.screen.readout for s in self._sources(panel)}
        return {**super().measures(panel, parameters), **screens}

    def excerpt(self, panel: Panel, parameters: MechanismParameters, tables: Tables) -> Excerpt:
        return mechanism_excerpt(panel, parameters, self.attached.reference)

    def _sources(self, panel: Panel) -> list[Source]:
        """The steps of a run share them, as matching names is slow."""
        if panel not in self._known_sources:
            self._known_sources[panel] = sources_of(panel, self.attached.reference)
        return self._known_sources[panel]

    def _unmatched(self, panel: Panel) -> list[str]:
        if min(len(source.screen.rows) for source in self._sources(panel)) == len(panel.response):
            return []
        return list(filter(None, [unmatched(panel, self.attached.reference)]))


def _seconds(source: Source) -> float:
    each = _SECONDS_PER_TREATMENT + _SECONDS_PER_VALUE * len(source.patients)
    return _SECONDS_PER_SCREEN + each * source.screen.values.shape[1]


def _profiles(source: Source, computed: Tables) -> pd.DataFrame:
    """Each leading treatment once, however many drugs it leads for, in the lines that were used."""
    screen = source.screen
    leading = computed.read("leading", columns=["reference_drug"], screen=screen.name)
    used = computed.read("lines", columns=["cell_line"], screen=screen.name)["cell_line"]
    screen = screen.only(leading["reference_drug"].drop_duplicates())
    values = screen.readout.sign * screen.sensitivity(source.patients.index)
    values[:, ~source.patients.index.isin(used)] = np.nan
    return pd.DataFrame(
        {"screen": screen.name, "reference_drug": screen.values.columns, "values": list(values)}
    )


@register(Mechanism)
def mechanism(
    panel: Panel,
    *,
    reference: Panel | None = None,
    drugs: str | Sequence[str] = (),
    tissues: str | Sequence[str] = (),
    cell_lines: str | Sequence[str] = (),
    seed: int = 0,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Match each drug with the drugs and knockouts of a reference screen, and their targets.

    Examples
    --------
    >>> import theramark
    >>> panel = theramark.simulated_panel()
    >>> result = theramark.mechanism(panel, reference=panel, drugs="Simdrug-B1")
    >>> result["targets"].loc[0, "target"]
    'SIMKINASE-B'
    """
    return run_analysis(Mechanism, **locals())
