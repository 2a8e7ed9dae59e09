"""A result as one HTML file that needs no server and no network."""

from collections.abc import Mapping

from markupsafe import Markup
from plotly.offline import get_plotlyjs

from theramark.analyses.page import Page, View
from theramark.analyses.provenance import Provenance
from theramark.analyses.result import Result
from theramark_frontend.templating import STATIC, environment


def report_html(name: str, result: Result, provenance: Provenance, view: View) -> str:
    return page_html(name, result.page(view), view, result.failures, provenance)


def page_html(
    name: str,
    page: Page,
    view: View | None = None,
    failures: Mapping[str, str] | None = None,
    provenance: Provenance | None = None,
) -> str:
    styles = "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.css")))
    return environment.get_template("report.html").render(
        name=name,
        page=page,
        view=view or View(),
        failures=failures,
        provenance=provenance,
        styles=Markup(styles),
        plotly=Markup(get_plotlyjs()),
        charts=Markup((STATIC / "charts.js").read_text(encoding="utf-8")),
    )
