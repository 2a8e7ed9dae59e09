"""The Jinja environment. Everything is escaped unless a template says otherwise."""

from importlib.metadata import version
from pathlib import Path

import plotly.graph_objects as go
from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from theramark.analyses.export import fits_sheet
from theramark.figures.style import CONFIG
from theramark.pages.page import Chart, TextControl
from theramark.wording import counted
from theramark_frontend import wording
from theramark_frontend.listings import arrange, arrange_for_report
from theramark_frontend.views import address, stays_on_page, uninviting

STATIC = Path(__file__).with_name("static")
PLOTLY_ADDRESS = f"/static/plotly-{version('plotly')}.js"


def _figure_json(figure: go.Figure) -> Markup:
    return Markup(figure.to_json(validate=False).replace("<", "\\u003c"))


environment = Environment(
    loader=PackageLoader("theramark_frontend"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
environment.globals.update(
    may_use=False,
    downloads=True,
    panel=None,
    plotly_address=PLOTLY_ADDRESS,
    plotly_config=CONFIG,
    arrange=arrange,
    arrange_for_report=arrange_for_report,
    fits_sheet=fits_sheet,
    address=address,
    stays_on_page=stays_on_page,
)
environment.filters.update(
    cell=wording.cell,
    sort_value=wording.sort_value,
    counted=counted,
    duration=wording.duration,
    option_label=wording.option_label,
    figure_json=_figure_json,
    uninviting=uninviting,
)
environment.tests["text_control"] = lambda control: isinstance(control, TextControl)
environment.tests["chart"] = lambda block: isinstance(block, Chart)


def render(
    request: Request, template: str, /, *, status: int = 200, **context: object
) -> HTMLResponse:
    """`me` is None for someone who is not logged in, and for anyone on a shared page."""
    me = getattr(request.state, "actor", None)
    here = request.scope["path"]
    page = environment.get_template(template).render(context, status=status, me=me, here=here)
    return HTMLResponse(page, status)
