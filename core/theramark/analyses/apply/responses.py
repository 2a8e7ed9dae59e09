"""Responses for lines that come as layers alone."""

from dataclasses import replace

from theramark.analyses.stored.kinship import Kinship
from theramark.panel import Panel


def with_responses_of(screen: Panel, lines: Panel) -> Panel:
    """`lines`, with what `screen` measured for any of them, so that those are not untested.

    A model knows only its training lines, and not those that its run left out.
    """
    maybe = Kinship.of(screen, lines).maybe
    found = screen.response.loc[maybe.tolist()].set_axis(maybe.index).groupby(level=0).mean()
    response = found.reindex(lines.response.index)
    return replace(lines, response=response, higher_is=screen.higher_is, drugs=screen.drugs)
