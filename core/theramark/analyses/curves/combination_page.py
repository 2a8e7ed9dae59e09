"""The section of a curves run's page that shows a pair of drugs, and one block of it."""

from typing import Any

import numpy as np
import pandas as pd

from theramark.analyses.curves import plates
from theramark.analyses.curves.combination_tables import OTHER_DOSES, SYNERGY, WELLS
from theramark.analyses.curves.viewer import fitted_lines
from theramark.figures.curves import curves_figure
from theramark.figures.effects import VIABILITY
from theramark.figures.style import link, plain
from theramark.figures.synergy import INHIBITION, scores_figure, surface_figure, synergy_colours
from theramark.methods.curves.fit import PARAMETERS, log_dose_at
from theramark.methods.synergy.blocks import BLOCK, DOSES, PAIR, pair_names
from theramark.methods.synergy.models import MODELS
from theramark.pages.basis import FITS, NO_TEST, n_is
from theramark.pages.measures import stored_measures
from theramark.pages.page import Chart, Control, Listing, Section, View
from theramark.pages.sections import picker
from theramark.readout import Readout
from theramark.tables import INTERVAL_END, Column, Tables, name_columns
from theramark.wording import counted, interval, signed

_EXPECTS = {
    "bliss": "Bliss expects the two drugs to act independently.",
    "hsa": "HSA expects the effect of whichever drug does more alone.",
    "loewe": "Loewe expects the two to act as dilutions of one drug.",
    "zip": "ZIP expects independence, as Bliss does, and smooths the wells with curves.",
}
_SCORE = {
    "score": Column("number", "Synergy", "Observed less expected inhibition, in points."),
    "low": Column("number", "Synergy, low", INTERVAL_END),
    "high": Column("number", "Synergy, high", INTERVAL_END),
}
_REASON = {"reason": Column("text", "Undefined because")}
_JACKKNIFE = "95% intervals from a jackknife over replicates."
_IN_DOSES = dict.fromkeys(DOSES, "dose")


def usual_model(tables: Tables, blocks: pd.DataFrame) -> str:
    """The response's model, or else the first that gives a score."""
    preferred = [*tables.read("synergy_model")["model"], *MODELS]
    return str(next((model for model in preferred if blocks[model].notna().any()), preferred[0]))


def sections(tables: Tables, view: View) -> list[Section]:
    if (blocks := tables.read("synergy")).empty:
        return []
    usual = usual_model(tables, blocks)
    model = view.one("model", [usual, *MODELS])
    blocks = blocks.assign(pair=pair_names(blocks))
    # The usual model settles what is shown first, so that a change of model keeps the block.
    first = blocks.sort_values([usual, "pair", "cell_line"], ascending=[False, True, True])
    pair = view.one("pair", first["pair"].unique().tolist())
    lines = first[first["pair"] == pair]
    line = view.one("cell_line", lines["cell_line"].tolist())
    block, ranked = lines[lines["cell_line"] == line].iloc[0], _ranked(lines, model)
    controls = [
        *picker("pair", blocks["pair"], pair),
        *picker("cell_line", lines["cell_line"], line, "Cell line"),
        Control("model", "Model", {key: each.name for key, each in MODELS.items()}, [model]),
    ]
    key = {name: block[name] for name in BLOCK}
    wells, doses = tables.read("combination_wells", **key), stored_measures(tables)["dose"]
    wells["link"] = [
        plates.well_link(plate, well) if well else ""
        for plate, well in zip(wells["plate"], wells["well"], strict=True)
    ]
    parts: list[Chart | Listing] = [
        *_ranking(ranked, line, model),
        *_surfaces(tables.read("dose_pairs", **key), wells, block, model, doses),
        *_own_curves(tables.read("combination_curves", **key), wells, block, doses),
        _models_listing(block),
        *_lines_listing(ranked, model),
        *_pairs_listing(blocks),
        _wells_listing(wells, block),
    ]
    title = "Do two drugs work better together?"
    return [Section("synergy", title, _block_text(block, model), controls, parts)]


def _of_model(model: str) -> dict[str, str]:
    """The names of a model's columns, by what they hold."""
    return {"score": model} | {
        name: f"{model}_{name}" for name in ("low", "high", "reason", "shared")
    }


def _ranked(lines: pd.DataFrame, model: str) -> pd.DataFrame:
    ranked = lines.assign(**{name: lines[own] for name, own in _of_model(model).items()})
    ranked["link"] = [
        link("synergy", pair=pair, cell_line=line)
        for pair, line in zip(ranked["pair"], ranked["cell_line"], strict=True)
    ]
    return ranked.sort_values(["score", "cell_line"], ascending=[False, True], ignore_index=True)


def _score_text(score: float, low: float, high: float) -> str:
    doubt = "" if np.isnan(low) else f" ({interval(low, high, '.1f')})"
    return f"{signed(score, '.1f')} points{doubt}"


def _block_text(block: "pd.Series[Any]", model: str) -> str:
    name, subject = MODELS[model].name, f"{block['pair']} in {block['cell_line']}"
    score, low, high, reason, shared = block[list(_of_model(model).values())].tolist()
    if reason:
        return f"{name} is undefined for {subject}. {reason}"
    sentences = [f"The {name} synergy of {subject} is {_score_text(score, low, high)}."]
    if np.isnan(low):
        sentences.append("An interval needs replicates of the combination and of each drug alone.")
    if np.isnan(shared):
        sentences.append("It lacks too many of the other lines' doses to be compared with them.")
    elif not np.isclose(score, shared):
        sentences.append(f"Over the doses that the lines share, it is {signed(shared, '.1f')}.")
    return " ".join([*sentences, _EXPECTS[model]])


def _ranking(ranked: pd.DataFrame, line: str, model: str) -> list[Chart]:
    scored, name = ranked.dropna(subset="score"), MODELS[model].name
    if len(scored) < 2:
        return []
    data = scored[[*BLOCK, *_SCORE, "flags"]]
    hover = [
        f"<b>{plain(own)}</b><br>{_score_text(*score)}<br>{flags}"
        for own, flags, *score in data[["cell_line", "flags", *_SCORE]].to_numpy(object)
    ]
    figure = scores_figure(scored.assign(hover=hover, is_chosen=scored["cell_line"] == line), name)
    caption = (
        f"Above 0, the pair inhibits more than {name} expects. "
        + ("Lines are 95% intervals. " if scored["low"].notna().any() else "")
        + "The ring marks the chosen cell line. Click a dot to see another."
    )
    title = f"{name} synergy of {scored['pair'].iloc[0]}"
    basis = f"{title}, {n_is(len(scored))} {_JACKKNIFE if scored['low'].notna().any() else NO_TEST}"
    return [Chart("synergy-ranking", title, caption, figure, data, basis=basis)]


def _surfaces(
    cells: pd.DataFrame,
    wells: pd.DataFrame,
    block: "pd.Series[Any]",
    model: str,
    doses: Readout,
) -> list[Chart]:
    name, drugs = MODELS[model].name, (str(block["drug"]), str(block["partner"]))
    data = cells[[*BLOCK, *DOSES, "wells", "inhibition", f"{model}_expected", model]]
    cells = data.join(wells.groupby(DOSES)["link"].first(), on=DOSES)
    texts = zip(*(doses.texts(cells[dose]) for dose in DOSES), strict=True)
    cells["hover"] = [
        f"{plain(drugs[0])} {plain(dose)}<br>{plain(drugs[1])} {plain(partner_dose)}<br>"
        f"Inhibition {signed(seen, '.1f')}% in {counted(int(count), 'well')}"
        + ("" if np.isnan(excess) else f"<br>{name} expects {signed(expected, '.1f')}%")
        for (dose, partner_dose), (count, seen, expected, excess) in zip(
            texts, data.iloc[:, -4:].to_numpy(float), strict=True
        )
    ]
    click = " Click a cell to see its first well on the plate." if wells["link"].any() else ""

    def chart(own: str, title: str, caption: str, value: str) -> Chart:
        colours = INHIBITION if value == "inhibition" else synergy_colours(cells[value])
        figure = surface_figure(cells, value, drugs, doses, colours)
        title = f"{title} in {block['cell_line']}"
        basis = f"{title}, {n_is(data['wells'], 'well', each='cell')} {NO_TEST}"
        return Chart(
            own, title, caption + click, figure, data, half_width=True, holds=_IN_DOSES, basis=basis
        )

    seen = "Percent inhibition, as the mean of the wells. At dose 0, the other drug is alone."
    charts = [chart("response-surface", "Inhibition", seen, "inhibition")]
    if cells[model].notna().any():
        beyond = f"Inhibition beyond what {name} expects, in points. The score is their mean."
        charts.append(chart("synergy-surface", f"{name} synergy", beyond, model))
    return charts


def _own_curves(
    curves: pd.DataFrame, wells: pd.DataFrame, block: "pd.Series[Any]", doses: Readout
) -> list[Chart]:
    labels = {side: str(block[side]) for side in PAIR}
    if block["drug"] == block["partner"]:
        labels["partner"] += " as partner"
    alone = wells[(wells[DOSES] == 0).any(axis="columns")]
    if alone.empty:
        return []
    side = pd.Series(np.where(alone["dose"] > 0, *PAIR), alone.index)
    alone = alone.assign(label=side.map(labels), dose=alone[DOSES].max(axis="columns"))
    curves = curves.assign(label=curves["alone"].map(labels)).dropna(subset="min_dose")
    fits, ends = curves[list(PARAMETERS)].to_numpy(float), curves[["min_dose", "max_dose"]]
    ic50 = pd.Series(10 ** log_dose_at(0.5, fits), curves.index)
    ic50 = ic50.where(ic50.between(ends["min_dose"], ends["max_dose"]))
    flags = np.select([curves["slope"].isna(), curves["poor_fit"]], ["no fit", "poor fit"], "")
    curves = curves.assign(
        ic50=ic50, potency_text=doses.texts(ic50), flags=flags, doubtful=curves["poor_fit"]
    )
    drawn = alone if alone["link"].all() else alone.drop(columns="link")
    figure = curves_figure(curves, drawn, fitted_lines(curves, VIABILITY), doses, VIABILITY)
    caption = "The block's wells with one drug, and the curves from which Loewe and ZIP start."
    data = alone.assign(drug=alone["label"])[
        ["cell_line", "drug", "replicate", "dose", "viability"]
    ]
    title = f"Each drug alone in {block['cell_line']}"
    basis = f"{title}, {n_is(len(alone), 'well')} {FITS}"
    return [Chart("drugs-alone", title, caption, figure, data, holds={"dose": "dose"}, basis=basis)]


def _models_listing(block: "pd.Series[Any]") -> Listing:
    rows = pd.DataFrame(
        {"model": each.name} | {name: block[own] for name, own in _of_model(key).items()}
        for key, each in MODELS.items()
    )
    columns = name_columns("model") | _with_values(rows, _SCORE | _REASON)
    title = f"Every model of {block['pair']} in {block['cell_line']}"
    links = [link("synergy", model=key) for key in MODELS]
    return Listing("synergy-models", title, rows[list(columns)], columns, links=links)


def _lines_listing(ranked: pd.DataFrame, model: str) -> list[Listing]:
    if len(ranked) < 2:
        return []
    shared = [f"{model}_shared"] if ranked["flags"].str.contains(OTHER_DOSES).any() else []
    columns = SYNERGY.only("cell_line", *MODELS, *shared, "replicates")
    columns |= _with_values(ranked, SYNERGY.only("flags", f"{model}_reason"))
    title, links = f"Every cell line of {ranked['pair'].iloc[0]}", ranked["link"].tolist()
    return [Listing("synergy-lines", title, ranked[list(columns)], columns, links=links)]


def _pairs_listing(blocks: pd.DataFrame) -> list[Listing]:
    by_pair = blocks.groupby("pair")
    if by_pair.ngroups < 2:
        return []
    rows = by_pair[list(MODELS)].mean().assign(lines=by_pair.size()).reset_index()
    rows = rows.sort_values(list(MODELS), ascending=False, kind="stable")
    columns = name_columns("pair") | {"lines": Column("integer", "Lines")} | SYNERGY.only(*MODELS)
    links = [link("synergy", pair=pair) for pair in rows["pair"]]
    caption = "Each score is the mean over the cell lines that have one."
    return [Listing("synergy-pairs", "Every pair", rows[list(columns)], columns, caption, links)]


def _wells_listing(wells: pd.DataFrame, block: "pd.Series[Any]") -> Listing:
    columns = _with_values(wells, WELLS.only("well", "plate"))
    columns |= WELLS.only(*DOSES, "replicate", "viability")
    title = f"The wells of {block['pair']} in {block['cell_line']}"
    links = wells["link"].tolist() if wells["link"].all() else None
    return Listing("synergy-wells", title, wells[list(columns)], columns, links=links)


def _with_values(rows: pd.DataFrame, columns: dict[str, Column]) -> dict[str, Column]:
    return {
        name: column
        for name, column in columns.items()
        if (rows[name].notna() & (rows[name] != "")).any()
    }
