"""What is measured already for a stored model's drugs, however lines and drugs are named."""

import pandas as pd

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.readers.names.drugs import listed_drugs, match_drugs, possible_drugs
from theramark.readers.names.lines import PLAIN_NAME, kind_of_id
from theramark.stored_models.kinship import ADD_A_CATALOGUE, Kinship, differently_keyed
from theramark.stored_models.model import StoredModel
from theramark.wording import listed


def measured_responses(model: StoredModel, panel: Panel) -> pd.DataFrame:
    """The panel's lines by the model's drugs: its response wherever it surely has that drug."""
    matches = match_drugs(listed_drugs(model.screen().drugs), listed_drugs(panel.drugs))
    pairs = {match.other: match.name for match in matches if match.certain}
    return panel.response[list(pairs)].rename(columns=pairs).reindex(columns=list(model.drugs))


def already_tested(
    model: StoredModel, panel: Panel, kinship: Kinship | None = None
) -> pd.DataFrame:
    """The panel's lines by the model's drugs: whether the panel or the training screen has a value.

    A doubtful match of a line or drug counts, since a plate is wasted on a line that was measured.
    Raises `InputError` if the lines' ids cannot be compared with the model's.
    """
    screen, measured = model.screen(), panel.response.notna()
    columns = possible_drugs(listed_drugs(screen.drugs), listed_drugs(panel.drugs))
    here = {drug: measured[list(columns[drug])].any(axis="columns") for drug in model.drugs}
    maybe = (kinship or Kinship.of(screen, panel)).maybe
    if len(unknown := differently_keyed(screen, panel)) > len(measured) / 2:
        raise InputError(
            f"The model knows its training lines as {listed(model.lines.index, 2)}, and these "
            f"lines are {listed(unknown, 2)}, so those that it was trained on would pass for "
            f"untested. The two use different kinds of id. {ADD_A_CATALOGUE}"
        )
    trained = model.trained.loc[maybe.tolist(), list(model.drugs)].set_axis(maybe.index)
    there = trained.groupby(level=0).any().reindex(measured.index, fill_value=False)
    # A few names among a catalogue's ids are the lab's own lines. A few ids may be any line.
    there.loc[[line for line in unknown if kind_of_id(line) != PLAIN_NAME]] = True
    return pd.DataFrame(here, measured.index) | there
