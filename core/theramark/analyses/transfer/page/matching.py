"""The sections on how drugs and features were matched, and on what was left out."""

import pandas as pd

from theramark.analyses.transfer.tables import TABLES
from theramark.pages.page import Listing, Section
from theramark.stored_models.scaling import MEASURES
from theramark.tables import Column, Tables


def matching_section(tables: Tables) -> Section:
    matches = tables.read("drug_matches")
    columns = {n: column for n, column in TABLES["drug_matches"].columns.items() if n != "used"}
    blocks = []
    if len(waiting := matches[~matches["used"]]):
        rows = waiting[list(columns)].assign(confirm=waiting["drug"] + "=" + waiting["target_drug"])
        caption = 'Each was unticked, or has a rival. To use one, choose "Run again" and tick it.'
        with_text = {
            **columns,
            "confirm": Column("text", "In a script", "A value of drug_matches."),
        }
        blocks.append(Listing("proposals", "Proposed, but not used", rows, with_text, caption))
    used = matches.loc[matches["used"], list(columns)]
    blocks.append(Listing("matches", "Drugs that were matched", used, columns))
    if len(features := tables.read("features")):
        known = features["measure"].fillna("") + features["target_measure"].fillna("") != ""
        blocks.append(
            _listing("features", features.drop(columns=[] if known.any() else [*MEASURES]))
        )
    return Section("matching", "Matching", blocks=blocks)


def left_out_sections(tables: Tables) -> list[Section]:
    skipped = tables.read("skipped")
    blocks = [_listing("skipped", skipped)]
    return [Section("left-out", "Left out", blocks=blocks)] if len(skipped) else []


def _listing(name: str, rows: pd.DataFrame) -> Listing:
    columns = {n: column for n, column in TABLES[name].columns.items() if n in rows}
    return Listing(name, TABLES[name].title, rows, columns)
