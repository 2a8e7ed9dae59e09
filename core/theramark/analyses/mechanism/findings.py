"""One drug's rows of every table, and what they amount to."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from theramark.analyses.mechanism.comparing import Comparison, comparisons_of
from theramark.analyses.mechanism.sources import Source, nearest_alike, treatment_names
from theramark.analyses.mechanism.tables import FEWEST_LINES, Finding
from theramark.analyses.mechanism.targets import compound_members, targets_table
from theramark.methods.association.statistics import correlation_p, detectable_correlation
from theramark.methods.correlations import correlations_with_gaps
from theramark.methods.significance import passes
from theramark.panel import Panel

# A drug follows general sensitivity from this correlation, if chance seldom gives it.
_GENERAL_FROM, _GENERAL_P = 0.4, 0.01
# Two compounds of one target are seldom more alike, so a run that needs more could find nothing.
_HIGHEST_LIKELY = 0.8


def drug_tables(
    panel: Panel, drug: str, sources: Sequence[Source], own: Mapping[Source, Mapping[str, str]]
) -> dict[str, pd.DataFrame]:
    comparisons = comparisons_of(panel, drug, sources, own)
    screens = _screens(panel, drug, sources, comparisons)
    if comparisons:
        tables = _compared(panel, drug, comparisons)
    else:
        n = screens["n"].max()
        is_constant = n >= FEWEST_LINES and panel.response[drug].nunique() == 1
        finding = Finding.CONSTANT if is_constant else Finding.TOO_FEW
        unknown = dict.fromkeys(["similarity", "general", "detectable"], np.nan)
        row = {"finding": finding.value, "n": n, "nearest": "", "target": "", **unknown}
        tables = {"findings": pd.DataFrame([row])}
    return {name: rows.assign(drug=drug) for name, rows in {**tables, "screens": screens}.items()}


class Tested(NamedTuple):
    """Each screen's neighbours, the targets, and how many `families` of tests they are."""

    by_screen: list[pd.DataFrame]
    targets: pd.DataFrame
    families: int


def tested(comparisons: Sequence[Comparison]) -> Tested:
    members = [rows for rows in map(compound_members, comparisons) if len(rows)]
    families = len(comparisons) + bool(members)
    by_screen = [comparison.neighbours(families) for comparison in comparisons]
    return Tested(by_screen, targets_table(members, by_screen, families), families)


def _compared(
    panel: Panel, drug: str, comparisons: Sequence[Comparison]
) -> dict[str, pd.DataFrame]:
    by_screen, targets, families = tested(comparisons)
    leading = _most_alike_first(
        [c.leading(rows) for c, rows in zip(comparisons, by_screen, strict=True)]
    )
    return {
        "findings": pd.DataFrame([_finding(comparisons, leading, targets, families)]),
        "neighbours": _most_alike_first(by_screen),
        "leading": leading,
        "targets": targets,
        "lines": pd.concat([_lines(panel, drug, comparison) for comparison in comparisons]),
    }


def _most_alike_first(parts: Sequence[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(parts).sort_values("similarity", ascending=False, kind="stable")


def _finding(
    comparisons: Sequence[Comparison],
    leading: pd.DataFrame,
    targets: pd.DataFrame,
    families: int,
) -> dict[str, object]:
    alike = nearest_alike(leading)
    named = targets["target"][passes(targets["q_value"])].tolist() if len(targets) else []
    detectable = min(
        detectable_correlation(
            len(c.lines), families * c.profiles.testable.sum() // 2, c.likeness.metric.removed
        )
        for c in comparisons
    )
    general, general_p = _general(comparisons)
    if len(alike) or named:
        finding = Finding.ALIKE
    elif general >= _GENERAL_FROM and general_p <= _GENERAL_P:
        finding = Finding.GENERAL
    else:
        finding = Finding.TOO_FEW if detectable > _HIGHEST_LIKELY else Finding.NOTHING
    return {
        "finding": finding.value,
        "n": max(len(comparison.lines) for comparison in comparisons),
        "nearest": next(iter(treatment_names(alike.head(1))), ""),
        "similarity": alike["similarity"].max(),
        "target": named[0] if named else "",
        "general": general,
        "detectable": detectable,
    }


def _general(comparisons: Sequence[Comparison]) -> tuple[float, float]:
    """The drug's correlation with general sensitivity, and its p."""
    widest = max(comparisons, key=lambda comparison: comparison.general.count())
    if (lines := widest.general.count()) < FEWEST_LINES:
        return np.nan, np.nan
    general = np.array([widest.general], np.float64)
    (r,) = correlations_with_gaps(general, widest.likeness.profile[None]).clip(-1, 1)
    return r.item(), correlation_p(r, np.array([lines - 2.0])).item()


def _lines(panel: Panel, drug: str, comparison: Comparison) -> pd.DataFrame:
    lines = comparison.lines
    return pd.DataFrame(
        {
            "screen": comparison.source.screen.name,
            "cell_line": lines,
            "tissue": panel.tissues[lines],
            "place": comparison.source.patients.index.get_indexer(lines),
            "observed": panel.response.loc[lines, drug],
            "general": comparison.general,
        }
    )


def _screens(
    panel: Panel, drug: str, sources: Sequence[Source], comparisons: Sequence[Comparison]
) -> pd.DataFrame:
    counts = {c.source: int(c.profiles.testable.sum()) for c in comparisons}
    used = {c.source: c.lines for c in comparisons}
    return pd.DataFrame(
        {
            "screen": source.screen.name,
            "treatment": source.screen.treatment,
            "n": len(used.get(source, source.lines_for(panel.response[drug]))),
            "tested": counts.get(source, 0),
            "left_out": len(source.treatments) - counts.get(source, 0),
        }
        for source in sources
    )
