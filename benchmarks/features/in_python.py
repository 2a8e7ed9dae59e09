"""The library, in a session that has imported it. An analysis ends with its page."""

from functools import cached_property
from tempfile import mkdtemp

import theramark
from benchmarks.features import jobs
from benchmarks.features.interface import WithPanels
from benchmarks.features.screens import HIGHER_IS, LAYERS
from theramark.pages.export import csv_bytes


class Python(WithPanels):
    def run(self, kind):
        panel, second = self.plates if kind == "curves" else self.panel, jobs.second_input_of(kind)
        given = {second: self.other} if second else {}
        trained = self._run("predict") if second == "stored_model" else None
        with self.timed():
            if trained:
                panel, given = self.other, {second: trained.stored_model()}
            self._run(kind, panel, **given).page()

    def explore(self, page):
        panel, view = self.panel, jobs.VIEWS.get(page)
        if page == "drug":
            with self.timed():
                theramark.drug_associations(panel, view["drug"])
                theramark.drug_markers(panel, view["drug"])
        elif page == "gene":
            with self.timed():
                theramark.gene_associations(panel, view["gene"])
        elif page == "enrichment":
            with self.timed():
                theramark.enrich(panel, view["layer"], jobs.MARKERS, self.screen.gene_sets)

    def report(self):
        result = self.result
        with self.timed():
            (self.screen.folder / "report.html").write_text(
                result.report_html("Simulated"), "utf-8"
            )

    def table(self):
        result = self.result
        with self.timed(), (self.screen.folder / "table.csv").open("wb") as stream:
            stream.writelines(csv_bytes(result.chunks(jobs.TABLE)))

    def figure(self):
        result = self.result
        with self.timed():
            result.save_figure(jobs.FIGURE, self.screen.folder / "figure.pdf")

    def bundle(self):
        result = self.result
        with self.timed():
            result.save(mkdtemp(dir=self.screen.folder))

    @cached_property
    def result(self):
        return self._run(jobs.SHARED_KIND)

    def load(self, panel):
        files = {name: self.screen.file(name, panel) for name in ("response", "samples", "drugs")}
        layers = {name: self.screen.file(name, panel) for name in LAYERS}
        return theramark.read_panel(**files, layers=layers, higher_is=HIGHER_IS)

    def load_plates(self):
        return theramark.read_panel(self.screen.plates, plate_map=self.screen.plate_maps)

    def _run(self, kind, panel=None, **given):
        function = getattr(theramark, kind)
        result = function(panel or self.panel, **given, **jobs.parameters_of(kind), progress=False)
        assert not result.failures, result.failures
        return result
