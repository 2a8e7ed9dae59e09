"""What a reference screen added to a run's predictions: its tables, and their section."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from theramark.figures.comparison import intervals_figure
from theramark.figures.marks import short
from theramark.pages.basis import JACKKNIFE, n_is
from theramark.pages.page import Chart, Listing, Section
from theramark.pages.sections import drug_links
from theramark.tables import INTERVAL_END, Column, Tables, TableSpec, name_columns
from theramark.wording import counted, interval, joined, signed

EVERY_LINE, INSIDE, OUTSIDE = "all", "in the reference", "outside it"
FROM_OMICS = "all, from omics alone"
_Row = Mapping[Any, Any]
_MOST_DRAWN = 30
_SCORES = {
    "lines": Column(
        "text",
        "Lines",
        "Which held-out lines are scored. From omics alone, each is predicted as if the reference "
        "had not screened it.",
    ),
    "n": Column("integer", "n", "The cell lines scored."),
    "pve": Column("number", "PVE", "The proportion of variance explained, with the reference."),
    "pve_without": Column("number", "PVE without", "Of the same model, lines and folds."),
    "added": Column("number", "Added", "PVE less PVE without the reference."),
    "added_low": Column("number", "Added, low", INTERVAL_END),
    "added_high": Column("number", "Added, high", INTERVAL_END),
    "spearman": Column("number", "Spearman", "With the reference, pooled over folds."),
}


def borrowing_tables(*key: str) -> dict[str, TableSpec]:
    """`key` has the columns that tell a run's models apart."""
    return {
        "borrowing": TableSpec("What the reference added", {**name_columns(*key), **_SCORES}),
        "borrowing_by_drug": TableSpec(
            "What the reference added to each drug", {**name_columns("drug", *key), **_SCORES}
        ),
        "reference": TableSpec(
            "One row, if the run had a reference",
            {"learned_from_layers": Column("flag", "Learned from the panel's layers")},
            public=False,
        ),
        "same_compounds": TableSpec(
            "The reference's drugs that were left out",
            {
                **name_columns("drug"),
                "reference_drug": Column("text", "Left out of its model"),
                "reason": Column("text", "Reason"),
            },
        ),
    }


def borrowing_note(tables: Tables, opening: str = "The reference", **key: str) -> str:
    """Of one model, over all drugs. It is empty for a run without a reference."""
    rows = _by_lines(tables, key)
    return f"{opening} {_added(rows[EVERY_LINE])}." if EVERY_LINE in rows else ""


def borrowing_sections(tables: Tables, titles: Mapping[str, str] = {}, **key: str) -> list[Section]:
    """Of the model that `key` picks. The listing has every model, under its `titles`."""
    overall = tables.read("borrowing")
    if not (own := _by_lines(tables, key)):
        return []
    by_drug = tables.read("borrowing_by_drug", **key).drop(columns=list(key))
    by_drug = by_drug.sort_values("drug", kind="stable")
    blocks: list[Chart | Listing] = []
    if several_drugs := by_drug["drug"].nunique() > 1:
        blocks.append(_drugs_chart(by_drug[by_drug["lines"] == EVERY_LINE]))
    alike = [name for name in key if overall[name].nunique() == 1]
    listed = overall.drop(columns=alike).replace({name: dict(titles) for name in key})
    blocks.append(Listing.of("borrowing", tables.specs["borrowing"], listed))
    if several_drugs:
        links = drug_links("drug", by_drug["drug"])
        spec = tables.specs["borrowing_by_drug"]
        blocks.append(Listing.of("borrowing-by-drug", spec, by_drug, links=links))
    if len(same := tables.read("same_compounds")):
        caption = "Predicting a compound from itself would say nothing of a new one."
        spec = tables.specs["same_compounds"]
        blocks.append(Listing.of("same-compounds", spec, same, caption=caption))
    title = ": ".join(["The reference", *(titles[v] for v in key.values() if v in titles)])
    return [Section("borrowing", title, " ".join(_sentences(own, same)), blocks=blocks)]


def _by_lines(tables: Tables, key: Mapping[str, Any]) -> dict[str, _Row]:
    return {row["lines"]: row for row in tables.read("borrowing", **key).to_dict("records")}


def _sentences(rows: Mapping[str, _Row], same: pd.DataFrame) -> list[str]:
    subjects = {
        INSIDE: "For the {} that it has screened, the reference",
        OUTSIDE: "For the {} outside it, it",
        FROM_OMICS: "With all {} predicted from omics alone, as a new line would be, it",
    }
    if INSIDE not in rows:
        subjects = {OUTSIDE: "The reference screened none of the {}. Through its omics, it"}
    sentences = [
        f"{subject.format(counted(rows[lines]['n'], 'line'))} {_added(rows[lines])}."
        for lines, subject in subjects.items()
        if lines in rows
    ]
    if drugs := same["drug"].unique().tolist():
        sentences.append(f"It holds {joined(drugs, 3)} too, but no drug was predicted from itself.")
    return sentences


def _added(row: _Row) -> str:
    without, ours, added = (signed(row[name], ".1%") for name in ("pve_without", "pve", "added"))
    ends = interval(row["added_low"], row["added_high"], ".1%")
    figures = f"from {without} to {ours} (a difference of {added}; {ends})"
    if row["added_low"] > 0 or row["added_high"] < 0:
        return f"{'raised' if row['added'] > 0 else 'lowered'} the variance explained {figures}"
    return f"took the variance explained {figures}, which may be chance"


def _drugs_chart(rows: pd.DataFrame) -> Chart:
    top = rows.sort_values("added", ascending=False, kind="stable").head(_MOST_DRAWN)
    drawn = top.assign(label=top["drug"].map(short), link=drug_links("drug", top["drug"]))
    drawn = drawn.rename(columns={"added": "value", "added_low": "low", "added_high": "high"})
    caption = "A bar right of the dotted line is a gain beyond noise. Click a point to open it."
    if len(top) < len(rows):
        caption += f" The {len(top)} of {len(rows):,} drugs that gained most are drawn."
    figure = intervals_figure(drawn, "Variance explained that the reference added")
    basis = f"{n_is(top['n'], each='drug')} {JACKKNIFE}"
    return Chart("added", "What it added to each drug", caption, figure, top, basis=basis)
