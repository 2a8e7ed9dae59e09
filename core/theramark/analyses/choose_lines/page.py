"""The result of a `choose_lines` run: the list for the bench, where its lines lie, and power."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.choose_lines.parameters import ChooseLinesParameters
from theramark.analyses.choose_lines.tables import AVAILABLE, CHOSEN, OTHER, RANDOM, TABLES
from theramark.analyses.choose_lines.text import Plan, notes, power_sentence, power_test, verdict
from theramark.figures.axes import feature_title
from theramark.figures.line_choice import Curve, ends_figure, map_figure, power_figure
from theramark.figures.marks import short
from theramark.methods.line_choice.contrast import WANTED_POWER
from theramark.methods.line_choice.power import SCREENS
from theramark.methods.significance import FALSE_DISCOVERY_RATE
from theramark.pages.basis import NO_TEST, n_is
from theramark.pages.measures import layer_key, of_layer, stored_measures
from theramark.pages.page import Chart, Listing, Page, Section, View
from theramark.pages.sections import left_out_sections, line_links
from theramark.tables import Column, Tables
from theramark.wording import counted


def choose_lines_page(parameters: ChooseLinesParameters, tables: Tables, view: View) -> Page:
    plan, names = Plan.of(tables), tables.read("names")
    unused = names.loc[names["problem"] != "", ["name", "cell_line", "problem"]]
    left_out = Listing.of("left-out", TABLES["names"], unused, title="Names that could not be used")
    sections = [
        _bench(plan),
        _places(plan, tables, has_list=bool(parameters.available)),
        Section("power", "Power", power_sentence(plan), blocks=[_by_effect(plan), _by_lines(plan)]),
        *left_out_sections(left_out),
    ]
    return Page(verdict(plan), list(notes(plan, parameters, names)), sections=sections)


def _bench(plan: Plan) -> Section:
    rows = plan.chosen
    hidden = ["order"] if plan.feature else ["group", "value"]
    hidden += [] if (rows["your_name"] != "").any() else ["your_name"]
    hidden += [] if (rows["name"] != rows["cell_line"]).any() else ["name"]
    hidden += ["value"] if plan.binary else []
    columns = TABLES["chosen"].without(*hidden)
    if "name" in columns:
        # The bench goes by names, so the screen's id stands last.
        columns["cell_line"] = replace(columns.pop("cell_line"), title="Id")
    if "value" in columns:
        columns["value"] = Column("number", plan.feature, holds=layer_key(plan.layer))
    caption = (
        ""
        if plan.feature
        else "A line stands for the lines that are more like it than like any other chosen."
    )
    links = line_links(rows["cell_line"])
    listing = Listing("chosen", "Take to the bench", rows[list(columns)], columns, caption, links)
    listing = replace(listing, headings={"value": plan.feature})
    groups = {"Lines to screen": rows["cell_line"].tolist()}
    return Section("lines", "Lines to screen", blocks=[listing], groups=groups)


def _places(plan: Plan, tables: Tables, *, has_list: bool) -> Section:
    lines = tables.read("lines")
    groups = plan.chosen.set_index("cell_line")["group"].replace("", CHOSEN)
    rest = {AVAILABLE: "your other lines", OTHER: "the screen's other lines"}
    labels = lines["status"].map(rest if has_list else dict.fromkeys(rest, "not chosen"))
    drawn = lines.assign(
        label=lines["cell_line"].map(groups).fillna(labels),
        is_chosen=lines["status"] == CHOSEN,
        is_available=(lines["status"] == AVAILABLE) & has_list,
        link=line_links(lines["cell_line"]),
    )
    caption = f"Lines that lie close are alike in {plan.spanned}. Click one for its page."
    figure = map_figure(drawn.dropna(subset="x"))
    basis = f"{n_is(lines['x'].count())} {NO_TEST}"
    charts = [
        Chart(
            "map", "The screen's lines", caption, figure, lines.drop(columns="value"), basis=basis
        )
    ]
    if plan.feature:
        shown = drawn[drawn["tissue"].isin(plan.chosen["tissue"]) & drawn["value"].notna()]
        measure = of_layer(stored_measures(tables), plan.layer)
        title = short(plan.feature, 40) if plan.binary else feature_title(plan.feature, measure)
        ends = Chart(
            "marker",
            f"{plan.feature} in the chosen tissues",
            "Only differences within a row test the marker. Click a line for its page.",
            ends_figure(shown, title, binary=plan.binary),
            shown[["name", "cell_line", "tissue", "status", "value"]],
            holds={"value": layer_key(plan.layer)},
            headings={"value": plan.feature},
            basis=f"{n_is(len(shown))} {NO_TEST}",
        )
        charts.insert(0, ends)
    return Section("map", "Map", blocks=charts)


def _simulated(plan: Plan) -> str:
    screens = n_is(SCREENS, "simulated screen", each="point")
    return f"{screens} {power_test(plan)}, at a two-sided p of {FALSE_DISCOVERY_RATE}."


def _by_effect(plan: Plan) -> Chart:
    chosen, random = plan.curve(), plan.curve(RANDOM)
    curves = [
        Curve("one marker", chosen["effect"], chosen["power"]),
        Curve(f"among {plan.features:,}", chosen["effect"], chosen["power_corrected"], dashed=True),
    ]
    if plan.feature:
        curves.append(Curve("one marker, random lines", random["effect"], random["power"], None))
    axis, caption = (
        ("Difference (SD)", "Carriers' mean response less that of non-carriers, in SDs of either.")
        if plan.binary
        else ("Correlation", "The correlation is that within tissues, had all lines been screened.")
    )
    title = f"By effect, with {counted(len(plan.chosen), 'line')}"
    figure = power_figure(curves, axis, WANTED_POWER)
    return Chart(
        "power-by-effect",
        title,
        caption,
        figure,
        pd.concat([chosen, random]),
        True,
        basis=_simulated(plan),
    )


def _by_lines(plan: Plan) -> Chart:
    rows = plan.power[plan.power["choice"] == CHOSEN]
    everywhere = rows.groupby("effect")["lines"].transform("size") == rows["lines"].nunique()
    # With one number of lines, every effect has it.
    effects = rows.loc[everywhere, "effect"].unique()
    rows, curves = rows[rows["effect"].isin(effects[:: max(len(effects) // 3, 1)])], []
    for colour, (effect, part) in enumerate(rows.groupby("effect"), start=1):
        name = f"{effect:g} SD" if plan.binary else f"r = {effect:g}"
        curves.append(Curve(name, part["lines"], part["power"], colour))
        curves.append(Curve("", part["lines"], part["power_corrected"], colour, dashed=True))
    caption = f"Each number of lines is chosen afresh. Dashed: among {plan.features:,} features."
    figure = power_figure(curves, "Lines screened", WANTED_POWER)
    return Chart(
        "power-by-lines", "By number of lines", caption, figure, rows, True, basis=_simulated(plan)
    )
