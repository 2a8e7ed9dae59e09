"""The sections on one tissue's drugs, and on one drug's cell lines."""

from collections.abc import Mapping, Sequence

import pandas as pd

from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, TABLES, WITHIN
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Listing, Section, View
from theramark.pages.sections import (
    drug_links,
    explore_drug,
    lines_listing,
    picker,
    prediction_chart,
    versus_chart,
)
from theramark.pages.verdicts import FAR_OFF, TOO_FEW_SHUFFLES, p_and_q
from theramark.tables import Column, Tables
from theramark.wording import signed


def _best_first(scores: pd.DataFrame) -> list[str]:
    """By the named tissue's model if there is one, and otherwise by that of all others."""
    wide = scores.pivot(index="drug", columns="trained_on", values="spearman")
    by = [way for way in (NAMED, OTHERS) if way in wide]
    return wide.sort_values(by, ascending=False, kind="stable").index.tolist()


def drugs_section(
    scores: pd.DataFrame, layers: Sequence[str], tissues: Sequence[str], ways: Mapping[str, str]
) -> Section:
    layer, tissue = scores["layer"].iloc[0], scores["tissue"].iloc[0]
    declared = TABLES["scores"].columns
    rows = scores.groupby("drug")[["n"]].max().loc[_best_first(scores)]
    columns = TABLES["scores"].only("drug", "n")
    present = {way: label for way, label in ways.items() if (scores["trained_on"] == way).any()}
    for way, label in present.items():
        of_way = scores[scores["trained_on"] == way].set_index("drug")
        rows[way], rows[f"q_value_{way}"] = of_way["spearman"], of_way["q_value"]
        columns[way] = Column("number", label, f"Spearman. {declared['spearman'].help}")
        columns[f"q_value_{way}"] = declared["q_value"]
    rows = rows.reset_index()
    links = drug_links("drug", rows["drug"], layer=layer, tissue=tissue)
    charts = [_versus(rows.assign(link=links), way, ways) for way in present if way != WITHIN]
    controls = picker("tissue", tissues, tissue) + picker("layer", layers, layer)
    text = "One drug's score rests on few cell lines, so go by its q-value and not by its rank."
    listing = Listing("drugs", "Each drug", rows, columns, links=links)
    return Section("drugs", f"Drugs in {tissue}, from {layer}", text, controls, [*charts, listing])


def _versus(rows: pd.DataFrame, way: str, ways: Mapping[str, str]) -> Chart:
    labels = {way: ways[way], WITHIN: ways[WITHIN]}
    caption = (
        "Drugs above the dotted line score higher than from the tissue's own lines. Click one to "
        "see its cell lines."
    )
    return versus_chart(f"drugs-{way}", ways[way], caption, rows, labels, score="Spearman")


def drug_section(
    tables: Tables, scores: pd.DataFrame, ways: Mapping[str, str], view: View
) -> Section:
    drugs = _best_first(scores)
    drug, layer, tissue = view.one("drug", drugs), scores["layer"].iloc[0], scores["tissue"].iloc[0]
    by_way = {row["trained_on"]: row for _, row in scores[scores["drug"] == drug].iterrows()}
    shown = {way: label for way, label in ways.items() if way in by_way}
    predictions = tables.read("predictions", drug=drug, layer=layer, tissue=tissue)
    response = stored_response(tables)
    blocks: list[Chart | Listing] = []
    for way, label in shown.items():
        data = predictions[predictions["trained_on"] == way]
        blocks.append(
            prediction_chart(f"lines-{way}", label, _caption(by_way[way]), data, response)
        )
    columns = TABLES["predictions"].only("cell_line", "observed")
    columns |= {
        way: Column("number", f"Predicted: {label}", holds="response")
        for way, label in shown.items()
    }
    lines = predictions.pivot(
        index=["cell_line", "observed"], columns="trained_on", values="predicted"
    ).reset_index()
    blocks.append(lines_listing(drug, lines, columns, response))
    return Section(
        "drug",
        f"{drug} in {tissue}",
        "Each cell line as predicted by models that saw neither it nor its patient.",
        picker("drug", drugs, drug),
        blocks,
        explore_drug(drug),
    )


def _caption(score: pd.Series) -> str:
    text = (
        f"Trained on {score['training_lines']:,} lines. Spearman {signed(score['spearman'])}, "
        f"{p_and_q(score['p_value'], score['q_value'])}."
    )
    if score["undecided"]:
        text += f" {TOO_FEW_SHUFFLES}."
    if score["far_off"]:
        text += f" {FAR_OFF}: R² {signed(score['r2'])}."
    if score["trained_on"] == MATCHED:
        text += (
            f" Eight in ten draws score from {signed(score['draws_low'])} to "
            f"{signed(score['draws_high'])}. The points average all draws, so they look better "
            "than one draw does."
        )
    if score["trained_on"] == WITHIN:
        text += (
            " With the folds' training means left in, as in these points, it is "
            f"{signed(score['pooled_spearman'])}."
        )
    return text
