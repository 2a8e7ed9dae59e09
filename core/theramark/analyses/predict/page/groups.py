"""The section on what a group of drugs shares, and on what sets two groups apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from theramark.analyses.predict.page.findings import Focus, largest
from theramark.figures.markers import contrast_figure, marker_bars
from theramark.pages.page import Chart, Control, Section, View
from theramark.wording import capitalised, counted, joined

MOST_MARKERS = 15


@dataclass(frozen=True)
class _Group:
    name: str
    drugs: Sequence[str]


@dataclass(frozen=True)
class Groups:
    """What the reader may pick, and the picks for the first and the second group."""

    choices: Mapping[str, _Group]
    picked: Sequence[str]
    against: Sequence[str]

    @classmethod
    def of(cls, focus: Focus, view: View) -> "Groups":
        choices = _choices(focus)
        picked = view.many("group", list(choices)) or [next(iter(choices))]
        taken = set(_merged(choices, picked).drugs)
        apart = [key for key, group in choices.items() if taken.isdisjoint(group.drugs)]
        return cls(choices, picked, view.many("versus", list(choices)) or apart[:1])

    @property
    def drugs(self) -> Sequence[str]:
        return _merged(self.choices, [*self.picked, *self.against]).drugs


def groups_sections(focus: Focus, groups: Groups, coefficients: pd.DataFrame) -> list[Section]:
    if not focus.models["features"].any():
        return []
    choices, picked, against, drugs = groups.choices, groups.picked, groups.against, groups.drugs
    first, second = _merged(choices, picked), _merged(choices, against)
    matrix = coefficients.loc[list(drugs)].dropna(axis="columns", how="all").fillna(0)
    doubtful = [drug for drug in drugs if not focus.models.loc[drug, "predictable"]]
    text = (
        "Choose each group by target, by drug or both. A target stands for its predictable drugs."
    )
    blocks = []
    if matrix.loc[list(first.drugs)].any(axis=None):
        blocks.append(_shared(focus, first, matrix))
    else:
        text += f" No feature was kept for {first.name}."
    if not second.drugs or set(second.drugs) == set(first.drugs):
        text += " To compare, choose a second group with other drugs."
    elif not matrix.empty:
        blocks.append(_contrast(focus, first, second, matrix))
    if doubtful:
        text += (
            f" Not shown to be {focus.predictable}: {joined(doubtful)}. "
            f"Do not read their {focus.weight}s as markers."
        )
    options = {key: _label(key, choices[key]) for key in sorted(choices, key=_targets_first)}
    controls = [
        Control("group", "Group", options, picked, multiple=True),
        Control("versus", "Compared with", options, against, multiple=True),
    ]
    return [Section("groups", "Drug groups", text, controls, blocks)]


def _choices(focus: Focus) -> dict[str, _Group]:
    """Shared targets and single drugs, those that make the best default first."""
    models = focus.models
    score = dict(zip(models["drug"], models["spearman"].round(9), strict=True))
    hits = set(models.loc[models["predictable"], "drug"])
    by_target = defaultdict(list)
    for drug, targets in zip(models["drug"], models["targets"], strict=True):
        for target in filter(None, dict.fromkeys(targets.split(";"))):
            by_target[target].append(drug)
    choices = {
        f"target:{target}": _Group(f"{target} drugs", [d for d in drugs if d in hits] or drugs)
        for target, drugs in by_target.items()
        if len(drugs) > 1
    }
    choices |= {f"drug:{drug}": _Group(drug, [drug]) for drug in score}

    def merit(key: str) -> tuple[bool, bool, float]:
        drugs = choices[key].drugs
        return drugs[0] in hits, len(drugs) > 1, sum(score[drug] for drug in drugs)

    return {key: choices[key] for key in sorted(choices, key=merit, reverse=True)}


def _targets_first(key: str) -> tuple[bool, str]:
    return key.startswith("drug:"), key.casefold()


def _label(key: str, group: _Group) -> str:
    kind, _, name = key.partition(":")
    return name if kind == "drug" else f"Target {name} ({counted(len(group.drugs), 'drug')})"


def _merged(choices: Mapping[str, _Group], keys: Sequence[str]) -> _Group:
    drugs = dict.fromkeys(drug for key in keys for drug in choices[key].drugs)
    return _Group(joined([choices[key].name for key in keys], 3), list(drugs))


def _means(focus: Focus, group: _Group, matrix: pd.DataFrame) -> pd.DataFrame:
    """Each feature's mean coefficient, with a link to the drug in which it weighs most."""
    rows = matrix.loc[list(group.drugs)]
    links = [focus.marker_link(str(drug), str(name)) for name, drug in rows.abs().idxmax().items()]
    return pd.DataFrame({"coefficient": rows.mean(), "link": links}).reset_index()


def _members(focus: Focus, group: _Group) -> str:
    passed = focus.models["predictable"]
    return joined([d if passed[d] else f"{d} (not {focus.predictable})" for d in group.drugs], 4)


def _shared(focus: Focus, group: _Group, matrix: pd.DataFrame) -> Chart:
    means = matrix.loc[list(group.drugs)].mean()
    features = largest(means[means != 0], MOST_MARKERS)
    markers = _means(focus, group, matrix[features])
    trusted = focus.models.loc[list(group.drugs), "predictable"].all()
    return Chart(
        "group-markers",
        f"{'Top markers' if trusted else f'Largest {focus.weight}s'} of {group.name}",
        f"Mean {focus.weight}s of {focus.scope} for {_members(focus, group)}.",
        marker_bars(markers, capitalised(focus.weight)),
        markers.drop(columns="link"),
        half_width=True,
    )


def _contrast(focus: Focus, first: _Group, second: _Group, matrix: pd.DataFrame) -> Chart:
    difference = matrix.loc[list(first.drugs)].mean() - matrix.loc[list(second.drugs)].mean()
    features = largest(difference, MOST_MARKERS)
    one, other = (_means(focus, group, matrix[features]) for group in (first, second))
    markers = one.rename(columns={"coefficient": "group", "link": "group_link"}).assign(
        versus=other["coefficient"], versus_link=other["link"]
    )
    caption = (
        f"The features whose mean {focus.weight} differs most: {_members(focus, first)} against "
        f"{_members(focus, second)}. The differences are descriptive, and were not tested."
    )
    return Chart(
        "group-contrast",
        f"{first.name} against {second.name}",
        caption,
        contrast_figure(
            markers, {"group": first.name, "versus": second.name}, capitalised(focus.weight)
        ),
        markers[["feature", "group", "versus"]].assign(difference=difference[features].to_numpy()),
        half_width=True,
    )
