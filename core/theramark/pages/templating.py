"""The Jinja environment that draws a page. Text is escaped unless a template says otherwise."""

from pathlib import Path

import plotly.graph_objects as go
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from theramark.figures.style import CONFIG
from theramark.pages import filters
from theramark.pages.export import fits_sheet
from theramark.pages.listings import arrange, arrange_for_report
from theramark.pages.page import Chart, TextControl
from theramark.pages.views import address, stays_on_page, uninviting
from theramark.wording import counted

STATIC = Path(__file__).with_name("static")


def new_environment(*more_templates: Path) -> Environment:
    """It finds the library's templates, and those in any further folders."""
    environment = Environment(
        loader=FileSystemLoader([Path(__file__).with_name("templates"), *more_templates]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        may_use=False,
        downloads=True,
        panel=None,
        plotly_config=CONFIG,
        arrange=arrange,
        arrange_for_report=arrange_for_report,
        fits_sheet=fits_sheet,
        address=address,
        stays_on_page=stays_on_page,
    )
    environment.filters.update(
        cell=filters.cell,
        sort_value=filters.sort_value,
        counted=counted,
        duration=filters.duration,
        option_label=filters.option_label,
        figure_json=_figure_json,
        uninviting=uninviting,
    )
    environment.tests["text_control"] = lambda control: isinstance(control, TextControl)
    environment.tests["chart"] = lambda block: isinstance(block, Chart)
    return environment


def _figure_json(figure: go.Figure) -> Markup:
    return Markup(figure.to_json(validate=False).replace("<", "\\u003c"))


environment = new_environment()
