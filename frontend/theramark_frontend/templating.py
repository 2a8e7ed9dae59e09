"""The Jinja environment. Everything is escaped unless a template says otherwise."""

from importlib.metadata import version
from pathlib import Path

import plotly.graph_objects as go
from fastapi.responses import HTMLResponse
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from theramark.analyses.page import Chart, TextControl
from theramark.figures.style import CONFIG
from theramark.wording import counted
from theramark_frontend import wording
from theramark_frontend.listings import arrange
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
    outsider=False,
    panel=None,
    plotly_address=PLOTLY_ADDRESS,
    plotly_config=CONFIG,
    arrange=arrange,
    address=address,
    stays_on_page=stays_on_page,
)
environment.filters.update(
    cell=wording.cell,
    counted=counted,
    duration=wording.duration,
    option_label=wording.option_label,
    figure_json=_figure_json,
    uninviting=uninviting,
)
environment.tests["text_control"] = lambda control: isinstance(control, TextControl)
environment.tests["chart"] = lambda block: isinstance(block, Chart)


def render(template: str, /, *, status: int = 200, **context: object) -> HTMLResponse:
    page = environment.get_template(template).render({"status": status, **context})
    return HTMLResponse(page, status)
