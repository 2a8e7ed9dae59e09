"""The sections on one tissue's drugs, and on one drug's cell lines."""

from collections.abc import Mapping, Sequence

import pandas as pd

from theramark.analyses.tissues.tables import MATCHED, NAMED, OTHERS, TABLES, WITHIN
from theramark.figures.comparison import versus_figure
from theramark.figures.lines import prediction_figure
from theramark.figures.marks import signed
from theramark.figures.style import explore, link, plain
from theramark.methods.significance import p_text
from theramark.pages.measures import stored_response
from theramark.pages.page import PREDICTIONS, Chart, Control, Listing, Section, View
from theramark.pages.verdicts import FAR_OFF, TOO_FEW_SHUFFLES
from theramark.tables import Column, Tables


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
    columns = {name: declared[name] for name in ("drug", "n")}
    present = {way: label for way, label in ways.items() if (scores["trained_on"] == way).any()}
    for way, label in present.items():
        of_way = scores[scores["trained_on"] == way].set_index("drug")
        rows[way], rows[f"q_value_{way}"] = of_way["spearman"], of_way["q_value"]
        columns[way] = Column("number", label, f"Spearman. {declared['spearman'].help}")
        columns[f"q_value_{way}"] = declared["q_value"]
    rows = rows.reset_index()
    links = [link("drug", drug=drug, layer=layer, tissue=tissue) for drug in rows["drug"]]
    charts = [_versus(rows.assign(link=links), way, ways) for way in present if way != WITHIN]
    controls = [
        Control(name, name.title(), {option: option for option in sorted(options)}, [chosen])
        for name, options, chosen in (("tissue", tissues, tissue), ("layer", layers, layer))
        if len(options) > 1
    ]
    text = "One drug's score rests on few cell lines, so go by its q-value and not by its rank."
    listing = Listing("drugs", "Each drug", rows, columns, links=links)
    return Section("drugs", f"Drugs in {tissue}, from {layer}", text, controls, [*charts, listing])


def _versus(rows: pd.DataFrame, way: str, ways: Mapping[str, str]) -> Chart:
    rows = rows.dropna(subset=[way])
    own, other = ways[WITHIN], plain(ways[way])
    hover = [
        f"<b>{plain(drug)}</b><br>{own}: {signed(x)}<br>{other}: {signed(y)}"
        for drug, x, y in rows[["drug", WITHIN, way]].to_numpy(object)
    ]
    drugs = rows.assign(x=rows[WITHIN], y=rows[way], hover=hover)
    figure = versus_figure(drugs, f"{own} (Spearman)", f"{other} (Spearman)")
    caption = (
        "Drugs above the dotted line score higher than from the tissue's own lines. Click one to "
        "see its cell lines."
    )
    data = rows[["drug", WITHIN, way]]
    return Chart(f"drugs-{way}", ways[way], caption, figure, data, half_width=True)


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
        figure, caption = prediction_figure(data, response), _caption(by_way[way])
        blocks.append(Chart(f"lines-{way}", label, caption, figure, data, True, holds=PREDICTIONS))
    declared = TABLES["predictions"].columns
    columns = {name: declared[name] for name in ("cell_line", "observed")}
    columns |= {
        way: Column("number", f"Predicted: {label}", holds="response")
        for way, label in shown.items()
    }
    lines = predictions.pivot(
        index=["cell_line", "observed"], columns="trained_on", values="predicted"
    ).reset_index()
    lines = lines.sort_values("observed", ascending=response.sign < 0, kind="stable")
    links = [explore("line", cell_line=line) for line in lines["cell_line"]]
    title = f"Cell lines, most sensitive to {drug} first"
    blocks.append(Listing("lines", title, lines[list(columns)], columns, links=links))
    options = {name: name for name in sorted(drugs, key=str.casefold)}
    return Section(
        "drug",
        f"{drug} in {tissue}",
        "Each cell line as predicted by models that saw neither it nor its patient.",
        [Control("drug", "Drug", options, [drug])] if len(options) > 1 else [],
        blocks,
        {f"Explore {drug}": explore("drug", drug=drug)},
    )


def _caption(score: pd.Series) -> str:
    text = (
        f"Trained on {score['training_lines']:,} lines. Spearman {signed(score['spearman'])}, "
        f"p = {p_text(score['p_value'])}, q = {p_text(score['q_value'])}."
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
