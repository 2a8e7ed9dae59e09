"""Which lines of several screens may be of one patient.

A doubtful match counts, since a line must not pass for new by its spelling.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from theramark.arrays import IntArray
from theramark.explorer.summaries import per_panel
from theramark.methods.screening import findings
from theramark.panel import Panel
from theramark.readers.names.lines import kind_of_id, parse_name
from theramark.readers.names.matching import listed_synonyms
from theramark.stored_models.privacy import patient_ids


def families_of(panels: Sequence[Panel]) -> "list[pd.Series[int]]":
    """For each panel, a number by line, which all lines of one family share across the panels."""
    starts = np.cumsum([0, *(len(panel.response) for panel in panels)])
    marks = [_marks(panel) for panel in panels]
    lines = np.concatenate([own + start for (own, _), start in zip(marks, starts, strict=False)])
    keys = starts[-1] + pd.factorize(np.concatenate([keys for _, keys in marks]))[0]
    graph = sparse.coo_array((np.ones(len(lines)), (lines, keys)), (keys.max() + 1,) * 2)
    family = sparse.csgraph.connected_components(graph, directed=False)[1]
    return [
        pd.Series(family[start:end], panel.response.index)
        for panel, start, end in zip(panels, starts, starts[1:], strict=False)
    ]


@per_panel
def usual_ids(panel: Panel) -> frozenset[str]:
    """The kinds of id that most lines have. Screens with none in common cannot be compared."""
    names = listed_synonyms(panel.samples)
    kinds = Counter(kind for line in names for kind in set(map(kind_of_id, [line, *names[line]])))
    return frozenset(kind for kind, count in kinds.items() if 2 * count >= len(names))


@per_panel
def _marks(panel: Panel) -> tuple[IntArray, IntArray]:
    """Places of lines, each beside the hash of a name or patient that the line may go by."""
    names = listed_synonyms(panel.samples)
    for pair in findings(panel).copies:
        names.get(pair.cell_line, []).append(pair.other_line)
    patients = patient_ids(panel.samples).dropna().to_dict()
    marks = []
    for place, (line, synonyms) in enumerate(names.items()):
        spellings = map(parse_name, [line, *synonyms])
        keys = {key for name in spellings for key in (name.key, name.likeness) if key}
        keys |= {f"patient {patients[line]}"} if line in patients else set()
        marks += [(place, hash(key)) for key in keys]
    places, hashes = np.array(marks, np.int64).T
    return places, hashes
