"""A script against a running `theramark serve`. An analysis ends with its page as JSON."""

from functools import cached_property
from urllib.parse import urlencode

import pandas as pd
import psutil

from benchmarks.features import jobs
from benchmarks.features.interface import WithPanels
from benchmarks.features.screens import HIGHER_IS


class Rest(WithPanels):
    def __init__(self, screen, app, programs=()):
        super().__init__(screen, [psutil.Process(app.programs["web"].process.pid), *programs])
        self.app, self.client = app, app.client

    def run(self, kind):
        request = self.request_for(kind)
        with self.timed():
            self._get(f"/api/runs/{self._finished(request)}/page")

    def explore(self, page):
        address = self.explorer_address(page)
        with self.timed():
            self._get(f"/api{address}")

    def report(self):
        self._download(f"/runs/{self.result}/report.html")

    def table(self):
        self._download(f"/api/runs/{self.result}/tables/{jobs.TABLE}.csv")

    def figure(self):
        self._download(f"/api/runs/{self.result}/figures/one-column/{jobs.FIGURE}.pdf")

    def share(self):
        run = self.result
        with self.timed():
            self._get(self.client.call("POST", f"/runs/{run}/shares", {})["url"])

    def bundle(self):
        self._download(f"/api/runs/{self.result}/bundle.zip")

    @cached_property
    def result(self):
        return self._finished(self.request_for(jobs.SHARED_KIND))

    def request_for(self, kind):
        attachments = {}
        match jobs.second_input_of(kind):
            case "stored_model":
                model = {"run_id": self._finished(self.request_for("predict")), "name": "all"}
                attachments = {"stored_model": model, "lines_panel_id": self.other}
            case str(name):
                attachments = {f"{name}_panel_id": self.other}
        return {
            "panel_id": self.plates if kind == "curves" else self.panel,
            "kind": kind,
            "parameters": jobs.parameters_of(kind),
            "attachments": attachments,
        }

    def explorer_address(self, page):
        """Once all that the page needs has been added to the panel."""
        panel, view = self.panel, jobs.VIEWS.get(page, {})
        if page == "group":
            lines = pd.read_csv(self.screen.file("samples"))["cell_line"][::3].tolist()
            self.client.call(
                "POST", f"/panels/{panel}/groups", {"name": jobs.GROUP, "lines": lines}
            )
        elif page == "enrichment":
            view = view | {"collection": self._gene_sets["name"]}
        elif page == "pathway":
            draft = self._draft_of("own")
            scoring = {"entry_id": self._gene_sets["id"], "source_id": draft["files"][1]["id"]}
            self.client.call("POST", f"/drafts/{draft['id']}/files", scoring)
            panel = self.client.save(draft, higher_is=HIGHER_IS)["id"]
        return f"/panels/{panel}/explore/{page}?{urlencode(view)}"

    @cached_property
    def _gene_sets(self):
        """Their entry in the library."""
        name = self.screen.folder.name
        file = "gene_sets", f"{name}.gmt", self.screen.gene_sets.read_bytes()
        self.client.save(self.client.draft([file], purpose="library"))
        return next(entry for entry in self.client.call("GET", "/library") if entry["name"] == name)

    def _draft_of(self, panel):
        tables = self.screen.tables(panel)
        return self.client.draft([(role, path.name, path.read_bytes()) for role, path in tables])

    def load(self, panel):
        return self.client.save(self._draft_of(panel), higher_is=HIGHER_IS)["id"]

    def load_plates(self):
        draft = self.client.call("POST", "/drafts", {})
        plates = [("files", (path.name, path.read_bytes())) for path in self.screen.plates]
        self.client.call("PUT", f"/drafts/{draft['id']}/files?role=response", files=plates)
        for path in self.screen.plate_maps:
            self.client.upload(draft, "plate_map", path.name, path.read_bytes())
        return self.client.save(draft)["id"]

    def _finished(self, request):
        run = self.client.finished(self.client.call("POST", "/runs", request))
        assert run["status"]["state"] == "done", run["status"]
        return run["id"]

    def _get(self, address):
        self.app.http.get(address, follow_redirects=True).raise_for_status()

    def _download(self, address):
        with self.timed():
            self._get(address)
