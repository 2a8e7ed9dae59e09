"""A page's figure for a paper: with the reader's labels, as a file, and with its caption."""

import io
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from theramark.pages.export import csv_bytes
from theramark.pages.label import Label
from theramark.pages.page import Chart, rows_to_download
from theramark.pages.paragraph import paragraph
from theramark.pages.templating import WIDTHS, Width, uninviting

Picture = Literal["svg", "pdf", "png"]
# The caption, and everything in one archive.
Format = Literal[Picture, "txt", "zip"]
PICTURES: tuple[Picture, ...] = get_args(Picture)
FORMATS: tuple[Format, ...] = get_args(Format)


@dataclass(frozen=True)
class FigureFiles:
    """`label` is of the view that the chart is from, and `methods` is its run's paragraph."""

    chart: Chart
    label: Label
    width: Width
    methods: str = ""
    with_data: bool = True

    def filename(self, format: Format) -> str:
        ending = "caption" if format == "txt" else f"{WIDTHS[self.width]}mm"
        return self.label.filename(f"{self.chart.name}-{ending}", format)

    def file(self, format: Format) -> bytes:
        if format == "txt":
            return self.caption.encode()
        if format != "zip":
            return self._pictures([format])[0]
        stream = io.BytesIO()
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in self.files(PICTURES):
                archive.writestr(name, content)
        return stream.getvalue()

    def files(self, pictures: Sequence[Picture]) -> Iterator[tuple[str, bytes]]:
        """The pictures, the caption and the data, each with its name."""
        yield from zip(map(self.filename, pictures), self._pictures(pictures), strict=True)
        yield self.filename("txt"), self.file("txt")
        if self.with_data:
            rows = rows_to_download(self.chart)
            yield self.label.filename(self.chart.name, "csv"), b"".join(csv_bytes([rows]))

    @property
    def caption(self) -> str:
        chart = self.chart
        parts = [
            paragraph(f"{chart.title}.", uninviting(chart.caption), chart.basis),
            "\n".join(f"{name}: {fact}" for name, fact in self.label.facts.items()),
            self.methods and f"Methods. {self.methods}",
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def _pictures(self, formats: Sequence[Picture]) -> list[bytes]:
        from theramark.figures.paper.sheet import sheet_of  # Matplotlib is slow to import.

        chart, texts = self.chart, self.chart.data.select_dtypes(["str", "object", "category"])
        names = [str(name) for _, column in texts.items() for name in column.unique()]
        names += chart.headings.values()
        with sheet_of(chart.plot, WIDTHS[self.width], chart.basis, names) as sheet:
            return [sheet.file(format) for format in formats]
