"""A page as one HTML file that needs no server and no network."""

import gzip
import json
from base64 import b64encode
from collections.abc import Callable
from dataclasses import replace

from markupsafe import Markup
from plotly.offline import get_plotlyjs
from pydantic import BaseModel

from theramark.pages.label import Label
from theramark.pages.page import Page, View
from theramark.pages.report_views import Budget, views_of
from theramark.pages.templating import STATIC, environment

# Of markup and figures before compression. The view that passes it is the last.
MOST_CHARACTERS = 20_000_000
# `_page.html` puts it between the regions of a page. Escaped text cannot hold it.
_CUT = "<!--cut-->"


def report_html(
    label: Label,
    page_of: Callable[[View], Page],
    view: View,
    budget: Budget,
    methods: str = "",
    provenance: BaseModel | None = None,
) -> str:
    """The report of any page, opening on `view`. A run's also has its methods and provenance.

    A region that several views share is stored once.
    """
    template = environment.get_template("report_view.html")
    pieces: dict[str, int] = {}
    views, opening = [], ""
    for drawn in views_of(page_of, view, budget):
        stem = label.showing(drawn.page, replace(view, query=drawn.query)).stem
        html = template.render(page=drawn.page, view=view, methods=methods, file_stem=stem)
        opening = opening or html
        numbers = [pieces.setdefault(piece, len(pieces)) for piece in html.split(_CUT)]
        names = {"top": drawn.top, "main": drawn.main}
        views.append({"query": drawn.query, "choices": drawn.choices, "pieces": numbers, **names})
        if sum(map(len, pieces)) > MOST_CHARACTERS:
            break
    packed = gzip.compress(
        json.dumps({"views": views, "pieces": list(pieces)}).encode(), 6, mtime=0
    )
    styles = "".join(path.read_text(encoding="utf-8") for path in sorted(STATIC.glob("*.css")))
    return environment.get_template("report.html").render(
        label=label,
        opening=Markup(opening),
        views=len(views),
        packed=b64encode(packed).decode(),
        methods=methods,
        provenance=provenance,
        styles=Markup(styles),
        plotly=Markup(get_plotlyjs()),
        scripts=[
            Markup((STATIC / script).read_text(encoding="utf-8"))
            for script in ("charts.js", "report-tables.js", "report.js")
        ],
    )
