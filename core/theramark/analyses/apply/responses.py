"""The responses that were measured in the lines to which a model is applied."""

from dataclasses import replace

from theramark.panel import Panel
from theramark.readout import Readout
from theramark.stored_models.kinship import Kinship


def comparable(measured: Readout, predicted: Readout) -> bool:
    """Whether a measured response can be set against a prediction's interval, once converted."""
    is_one_measure = measured.is_like(predicted) or measured.converts_to(predicted)
    return is_one_measure and measured.higher_is == predicted.higher_is


def with_responses_of(screen: Panel, lines: Panel) -> Panel:
    """`lines`, with what `screen` measured for any of them, so that those are not untested.

    A model knows only its training lines, and not those that its run left out.
    """
    maybe = Kinship.of(screen, lines).maybe
    found = screen.response.loc[maybe.tolist()].set_axis(maybe.index).groupby(level=0).mean()
    response = found.reindex(lines.response.index)
    return replace(
        lines,
        response=response,
        higher_is=screen.higher_is,
        measure=screen.measure,
        drugs=screen.drugs,
    )
