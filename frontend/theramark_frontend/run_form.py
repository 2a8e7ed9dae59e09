"""What the form of a run shows: its fields, the names that they offer, and its models."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from theramark.errors import InputError
from theramark.fields import FieldSpec, fields_of
from theramark.methods.models.base import DrugModel, Model
from theramark.methods.models.catalogue import MODELS, model_name
from theramark.panel import Panel
from theramark.runs.names import chosen_drugs, chosen_lines, chosen_names
from theramark.runs.parameters import Basic, ModelChoice, NamesOf
from theramark.wording import counted, joined
from theramark_backend.runs.inputs import OpenedRun

# A stored model brings these with it, so a transfer does not ask for them.
_SETTLED_BY_MODEL = {"tissues", "cell_lines", "model", "layers", "together"}


def field_context(
    parameters: Any, opened: OpenedRun | None, earlier: Mapping[str, Any]
) -> dict[str, Any]:
    """`earlier` holds the values to start from. Without `opened`, no other names are known."""
    fields = [field for field in fields_of(parameters) if field.name != "drug_matches"]
    values = {field.name: earlier.get(field.name, field.default) for field in fields}
    names = {field.name: _names_for(field, opened, values[field.name]) for field in fields}
    hidden = {field.name for field in fields if field.multiple and not names[field.name]}
    if opened and opened.analysis.attached.stored_model and not opened.analysis.reads_untested:
        hidden |= _SETTLED_BY_MODEL
    set_aside = []
    for field in fields:
        missing: list[str] = []
        if field.name in hidden and to_json(values[field.name]) != to_json(field.default):
            missing = _listed(values[field.name])
        elif opened and (mark := _names_of(field)) and values[field.name]:
            offered, given = names[field.name], _listed(values[field.name])
            spelt = [_spelling(name, mark.noun, offered, opened.panel) for name in given]
            values[field.name] = spelt if field.multiple else spelt[0]
            missing = [name for name in spelt if name not in offered]
        if missing:
            set_aside.append(f"{field.label} ({joined(missing, 3)})")
    advanced = [field for field in fields if Basic() not in field.marks]
    return {
        "basic": sorted((f for f in fields if Basic() in f.marks), key=lambda f: not f.multiple),
        "advanced": advanced,
        "customised": any(to_json(values[f.name]) != to_json(f.default) for f in advanced),
        "hidden": hidden,
        "set_aside": set_aside,
        "names": names,
        "values": values,
        "model_groups": {
            f.name: model_groups(f.choices) for f in fields if ModelChoice() in f.marks
        },
        "recommended": _recommended(opened.panel) if opened else "",
    }


def model_groups(names: tuple[str, ...]) -> dict[str, dict[str, Model]]:
    """The named models, under a heading for how they learn."""
    groups: dict[str, dict[str, Model]] = defaultdict(dict)
    for name in filter(MODELS.__contains__, names):
        alone = isinstance(MODELS[name], DrugModel)
        groups["One drug at a time" if alone else "All drugs together"][name] = MODELS[name]
    return groups


def _recommended(panel: Panel) -> str:
    layers = defaultdict(list)
    for name, layer in panel.layers.items():
        layers[model_name("recommended", [layer])].append(name)
    return "; ".join(f"{MODELS[m].phrase} for {', '.join(names)}" for m, names in layers.items())


def _listed(value: Any) -> list[str]:
    if isinstance(value, list):
        return value
    return ["ticked" if value is True else value] if value else []


def _names_of(field: FieldSpec) -> NamesOf | None:
    return next((mark for mark in field.marks if isinstance(mark, NamesOf)), None)


def _spelling(name: str, noun: str, offered: Mapping[str, str], panel: Panel) -> str:
    """A script may have given the name in any way that the run accepts."""
    if name in offered:
        return name
    with suppress(InputError):
        if noun == "cell_line":
            return chosen_lines([name], panel)[0]
        if noun == "drug" and set(offered) == set(panel.response.columns):
            return chosen_drugs([name], panel)[0]
        return chosen_names([name], offered, noun)[0]
    return name


def _names_for(field: FieldSpec, opened: OpenedRun | None, value: Any) -> dict[str, str]:
    """The values that a field may take, each with its label."""
    mark = _names_of(field)
    if mark is None:
        return {choice: choice for choice in field.choices}
    if opened is None:
        return {name: name for name in _listed(value)}
    panel, attached = opened.panel, opened.analysis.attached
    match mark.noun:
        case "layer":
            return {name: name for name in panel.layers}
        case "tissue":
            sizes = Counter(panel.tissues).most_common()
            # Other choices may leave some of them out.
            return {name: f"{name} (up to {counted(size, 'line')})" for name, size in sizes}
        case "drug":
            targets = panel.targets
            drugs = attached.stored_model.drugs if attached.stored_model else targets
            aims = {d: ", ".join(targets.get(d, ())[:3]) for d in sorted(drugs, key=str.casefold)}
            return {drug: f"{drug} ({aim})" if aim else drug for drug, aim in aims.items()}
        case "column":
            return {name: name for name in panel.samples.columns if name != "synonyms"}
        case "cell_line":
            return {name: name for name in panel.response.index}
        case "gene_set":
            sets = attached.gene_sets.items()
            return {name: f"{name} ({counted(len(genes), 'gene')})" for name, genes in sets}
