"""The result of an `associate` run. It reads the leading pairs, never the whole table."""

from dataclasses import replace

import pandas as pd

from theramark.analyses.associate.parameters import AssociateParameters
from theramark.analyses.associate.tables import LEADING, TABLES
from theramark.analyses.associate.text import chance_caveat, is_adjusted, notes, strongest, verdict
from theramark.figures.association import volcano_figure
from theramark.pages.associations import COLUMNS, PairLinks
from theramark.pages.basis import BENJAMINI, n_is, pair_tests
from theramark.pages.features import with_sign_note
from theramark.pages.measures import stored_response
from theramark.pages.page import Chart, Control, Listing, Page, Section, View
from theramark.pages.sections import drug_links, explore_drug, left_out_sections
from theramark.response_words import ResponseWords
from theramark.tables import Column, Tables

_ORDER = "Those with q at most 0.05 come first, the smallest p at the top."
_EFFECT = "For a mutation it is the difference, rescaled to r. Positive means more sensitive."


def associate_page(parameters: AssociateParameters, tables: Tables, view: View) -> Page:
    counts, top = view.once(tables.read, "counts"), view.once(tables.read, "top")
    drugs = ["", *sorted(set(counts["drug"]))]
    drug, method = view.one("drug", drugs), parameters.method
    control = Control("drug", "Drug", {name: name or "All drugs" for name in drugs}, [drug])
    left_out = left_out_sections(_untested(tables, drug))
    adjusted = is_adjusted(top)
    top = view.once(_ranked, top, method, adjusted)
    shown = top[top["drug"] == drug] if drug else top
    if shown.empty:
        return Page(
            f"no feature could be tested against {drug or 'any drug'}.",
            ["Both must vary in the lines that have them. Check that files name lines alike."],
            [control],
            left_out,
        )
    beyond = " beyond tissue" if adjusted else ""
    leads = explore_drug(drug, method=method) if drug else {}
    effect = view.once(_effect_column, method, beyond)
    words = stored_response(tables).words
    pairs = replace(_leading_pairs(shown, method, effect, beyond, words), links=leads)
    return Page(
        verdict(counts, shown, drug, beyond) + chance_caveat(counts, shown),
        list(filter(None, [strongest(shown, words), *notes(counts, method)])),
        [control],
        [pairs, view.once(_by_drug, counts, top, effect, adjusted), *left_out],
    )


def _effect_column(method: str, beyond: str) -> Column:
    return Column("number", f"r{beyond}", f"{method.title()}'s correlation. {_EFFECT}")


def _ranked(top: pd.DataFrame, method: str, adjusted: bool) -> pd.DataFrame:
    """With the `effect`, `p` and `q` of the one test that decides what is an association."""
    deciding = "beyond_tissue" if adjusted else "value"
    raw = top[method].mask(top["test"] == "welch", top["pearson"])
    effect = top["effect_beyond_tissue"] if adjusted else raw
    top = top.assign(p=top[f"p_{deciding}"], q=top[f"q_{deciding}"], effect=effect)
    # By evidence, as a few lines give a large correlation by chance.
    top["size"] = effect.abs()
    return top.sort_values(
        ["found", "p", "size"], ascending=[False, True, False], kind="stable", ignore_index=True
    )


def _leading_pairs(
    top: pd.DataFrame, method: str, effect: Column, beyond: str, words: ResponseWords
) -> Section:
    links = PairLinks(top, {"method": [method]})
    # A label is cut at its end, so the drug comes first where there are several.
    label = top["drug"] + " · " + top["feature"] if top["drug"].nunique() > 1 else top["feature"]
    points = top.assign(label=label, detail=top["layer"])
    columns = {name: COLUMNS[name] for name in ("feature", "drug", "layer", "n")}
    tests = ["p_beyond_tissue", "q_beyond_tissue"] if beyond else []
    tests += ["p_value", "q_value", "spearman", "pearson"]
    columns |= {"effect": effect} | {name: COLUMNS[name] for name in tests}
    axis = f"{method.title()}'s r{beyond}"
    if (top["test"] == "welch").any():
        axis += " (for mutations, the difference as r)"
    caption = (
        f"The {LEADING} smallest p-values of each drug and layer. Click one for its cell lines."
    )
    basis = f"{n_is(top['n'], each='pair')} {pair_tests(top['test'].unique(), beyond)} {BENJAMINI}"
    chart = Chart(
        "volcano",
        f"Strength and significance{beyond}",
        with_sign_note(caption, top["kind"].unique()),
        volcano_figure(points, links, axis, words),
        top[list(columns)],
        basis=basis,
    )
    listing = Listing("leading", "Leading pairs", top, columns, _ORDER, links)
    return Section("pairs", "Leading pairs", blocks=[chart, listing])


def _by_drug(counts: pd.DataFrame, top: pd.DataFrame, effect: Column, adjusted: bool) -> Section:
    best = top[top["found"]].drop_duplicates(["drug", "layer"])
    rows = counts.merge(best[["drug", "layer", "feature", "effect"]], how="left")
    rows = rows.sort_values("effect", key=abs, ascending=False, kind="stable")
    columns = {**TABLES["counts"].columns} if adjusted else TABLES["counts"].without("found_raw")
    columns |= {"feature": Column("text", "Strongest feature"), "effect": effect}
    links = drug_links("pairs", rows["drug"])
    listing = Listing("drugs", "Associations of each drug", rows, columns, links=links)
    return Section("drugs", "Drugs", blocks=[listing])


def _untested(tables: Tables, drug: str) -> Listing:
    """One drug's features, or else how many each drug lost for each reason."""
    title = "Features with no test"
    if drug:
        rows, columns = tables.read("left_out", drug=drug), TABLES["left_out"].without("drug")
        return Listing("left-out", f"{title} against {drug}", rows, columns)
    rows, caption = tables.read("reasons"), "Click a drug for the features' names."
    links = drug_links("left-out", rows["drug"])
    return Listing("left-out", title, rows, TABLES["reasons"].columns, caption, links)
