"""A result in a notebook: its verdict, its first notes and its first figure."""

from collections.abc import Sequence

from theramark.figures.style import CONFIG
from theramark.pages.label import Label
from theramark.pages.page import Chart, Page
from theramark.pages.templating import environment


class NotebookView:
    def __init__(self, label: Label, page: Page, tables: Sequence[str]) -> None:
        chart = next((block for block in page.blocks.values() if isinstance(block, Chart)), None)
        template = environment.get_template("notebook.html")
        self._words = template.render(label=label, page=page, tables=tables, chart=chart)
        # Its text is dark, whatever the notebook's theme.
        self._figure = chart.figure.update_layout(paper_bgcolor="white") if chart else None

    def display(self, plain_text: str) -> None:
        """The figure is an output of its own, which the notebook draws as any of Plotly's."""
        from IPython.display import display  # Only IPython calls this.

        display({"text/html": self._words, "text/plain": plain_text}, raw=True)
        # It is empty in a terminal, where `Figure.show` would open a browser.
        if self._figure and (bundle := self._figure._repr_mimebundle_(config=CONFIG)):
            display(bundle, raw=True)

    def html(self) -> str:
        """For notebooks without IPython. It holds plotly.js, so that it needs no network."""
        if self._figure is None:
            return self._words
        return self._words + str(self._figure.to_html(config=CONFIG, full_html=False))
