"""The section on how drugs and features were matched."""

from theramark.analyses.transfer.tables import TABLES
from theramark.pages.page import Listing, Section
from theramark.stored_models.scaling import MEASURES
from theramark.tables import Column, Tables


def matching_section(tables: Tables) -> Section:
    matches = tables.read("drug_matches")
    columns = TABLES["drug_matches"].without("used")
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
        shown = features if known.any() else features.drop(columns=[*MEASURES])
        blocks.append(Listing.of("features", TABLES["features"], shown))
    return Section("matching", "Matching", blocks=blocks)
