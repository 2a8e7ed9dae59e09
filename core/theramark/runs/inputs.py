"""What a run reads, and the least of it that gives the same tables, which a bundle holds."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd

from theramark.methods.screening import screened
from theramark.panel import WELL_TABLES, Layer, NearCopy, Panel, Screening
from theramark.readers.names.drugs import drug_key, listed_drugs, possible_drugs
from theramark.runs.names import chosen_names
from theramark.runs.parameters import NamesOf, Parameters
from theramark.stored_models.model import StoredModel
from theramark.stored_models.privacy import patient_ids

SecondPanel = Literal["target", "reference"]
Attachment = Literal[SecondPanel, "stored_model", "gene_sets"]
SECOND_PANELS: tuple[SecondPanel, ...] = ("target", "reference")
# The annotations by which a run matches and describes a reference's lines and drugs.
_LINE_FACTS, _DRUG_FACTS = ["tissue", "patient", "synonyms"], ["targets", "mechanism", "synonyms"]
_NO_WELLS: dict[str, Any] = dict.fromkeys(WELL_TABLES)
_P = TypeVar("_P", bound=Parameters)


@dataclass(frozen=True, eq=False)
class Attachments:
    """What a run reads besides its panel. `gene_sets` maps each set's name to its gene symbols."""

    target: Panel | None = None
    stored_model: StoredModel | None = None
    gene_sets: Mapping[str, Collection[str]] = field(default_factory=dict)
    reference: Panel | None = None

    @property
    def panels(self) -> dict[SecondPanel, Panel]:
        return {role: panel for role in SECOND_PANELS if (panel := getattr(self, role))}

    def with_panels(self, panels: Mapping[SecondPanel, Panel]) -> "Attachments":
        return replace(self, target=panels.get("target"), reference=panels.get("reference"))


def gene_sets_of(members: pd.DataFrame) -> dict[str, list[str]]:
    """From the rows (gene_set, gene) that a GMT file is read as."""
    return {str(name): genes.tolist() for name, genes in members.groupby("gene_set")["gene"]}


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A run's inputs. `parameters` name only what `panel` holds, spelt as it spells them."""

    panel: Panel
    parameters: Parameters
    attached: Attachments


def excerpt_of_panel(panel: Panel, parameters: Parameters, attached: Attachments) -> Excerpt:
    """The drugs, layers, columns and gene sets that the parameters choose, and any reference.

    A reference is matched by other names too, and teaches models on every line of a layer.
    """
    drugs, layers = parameters.drugs_read(panel), parameters.layers_read(panel)
    columns, given = _names_of("column", parameters), attached.gene_sets
    if reference := attached.reference:
        lines = {line for name in layers for line in panel.layers[name].values.index}
        part = cut(panel, drugs, layers, columns=[*columns, "synonyms"], other_lines=lines)
    else:
        part = cut(panel, drugs, layers, columns=columns)
    # A drug's synonyms decide what is barred to it.
    if reference or any(layer.kind == "drug-screen" for layer in part.layers.values()):
        part = replace(part, drugs=panel.drugs.filter(_DRUG_FACTS))
    sets = chosen_names(_names_of("gene_set", parameters), given, "gene set") if given else []
    parameters = with_names(parameters, drugs=drugs, layers=layers, cell_lines=part.response.index)
    kept = Attachments(
        gene_sets={name: given[name] for name in sets},
        reference=reference and as_read(reference),
    )
    return Excerpt(part, parameters, kept)


def as_read(reference: Panel) -> Panel:
    """A reference less its wells and the annotations that no run reads."""
    samples, drugs = reference.samples.filter(_LINE_FACTS), reference.drugs.filter(_DRUG_FACTS)
    return replace(reference, samples=samples, drugs=drugs, **_NO_WELLS)


def cut(
    panel: Panel,
    drugs: Collection[str],
    layers: Collection[str],
    *,
    columns: Sequence[str] = (),
    other_lines: Collection[str] = (),
) -> Panel:
    """The screened panel with these drugs and layers, and its lines' tissue, patient and `columns`.

    Layers keep the panel's own lines, and those of `other_lines` that they have.
    """
    panel = screened(panel)
    assert panel.screening is not None
    lines = {*panel.response.index, *other_lines}
    described = [name for name in panel.samples if name in ("tissue", "patient", *columns)]
    return replace(
        panel,
        response=panel.response.loc[:, panel.response.columns.isin(drugs)],
        layers={
            name: _of_lines(one, lines) for name, one in panel.layers.items() if name in layers
        },
        samples=panel.samples[described],
        drugs=panel.drugs.filter(["targets"]),
        screening=_findings(panel.screening, panel.response.index, drugs, layers),
        **_NO_WELLS,
    )


def with_names(parameters: _P, **names: Iterable[str]) -> _P:
    """With each of these choices spelt as given. One that was left empty, for all, stays so."""
    chosen = {field: tuple(given) for field, given in names.items() if getattr(parameters, field)}
    return parameters.model_copy(update=chosen)


def with_synonyms(part: Panel, whole: Panel) -> Panel:
    """Adds the drugs' synonyms. One that a dropped drug shares was ambiguous, so it is left out."""
    synonyms = listed_drugs(whole.drugs)
    outside = whole.response.columns.difference(part.response.columns)
    shared = {drug_key(name) for drug in outside for name in (drug, *synonyms[drug])}
    own = [
        "|".join(name for name in synonyms.get(drug, ()) if drug_key(name) not in shared)
        for drug in part.response.columns
    ]
    return replace(part, drugs=part.drugs.assign(synonyms=own))


def possible_pairs(screen: Panel, other: Panel) -> list[tuple[str, str]]:
    """The drugs of two screens that could be one compound, going by their names."""
    possible = possible_drugs(listed_drugs(screen.drugs), listed_drugs(other.drugs))
    return [(drug, name) for drug, names in possible.items() for name in names]


def without_patient_ids(excerpt: Excerpt) -> Excerpt:
    """A patient gets one number in both panels and the model, so that their lines stay related."""
    panel, second, model = excerpt.panel, excerpt.attached.panels, excerpt.attached.stored_model
    ids = pd.concat([patient_ids(p.samples) for p in (panel, *second.values())]).dropna().unique()
    names = {who: f"anonymous {number}" for number, who in enumerate(ids, start=1)}
    attached = replace(
        excerpt.attached.with_panels({role: _renamed(p, names) for role, p in second.items()}),
        stored_model=model and replace(model, patients=model.patients.renamed(names)),
    )
    return replace(excerpt, panel=_renamed(panel, names), attached=attached)


def _names_of(noun: str, parameters: Parameters) -> list[str]:
    """The values of all parameters that are marked `NamesOf(noun)`."""
    fields = type(parameters).model_fields
    marked = [
        getattr(parameters, name)
        for name, spec in fields.items()
        if any(isinstance(mark, NamesOf) and mark.noun == noun for mark in spec.metadata)
    ]
    return [name for given in marked if given for name in np.atleast_1d(given).tolist()]


def _of_lines(layer: Layer, lines: Collection[str]) -> Layer:
    kept = layer.values.index.isin(lines)
    return layer if kept.all() else replace(layer, values=layer.values[kept])


def _findings(
    found: Screening, lines: "pd.Index[str]", drugs: Collection[str], layers: Collection[str]
) -> Screening:
    """A line that is left out may join two others as a copy of both, so it stays, unnamed."""
    unnamed: dict[str, str] = {}

    def name(line: str) -> str:
        return line if line in lines else unnamed.setdefault(line, f"left out {len(unnamed) + 1}")

    copies = [
        NearCopy(cell_line=name(p.cell_line), other_line=name(p.other_line)) for p in found.copies
    ]
    return found.about(lines, drugs, layers).model_copy(update={"copies": copies})


def _renamed(panel: Panel, names: Mapping[str, str]) -> Panel:
    if "patient" not in panel.samples:
        return panel
    patients = patient_ids(panel.samples).map(names).astype("str")
    return replace(panel, samples=panel.samples.assign(patient=patients))
