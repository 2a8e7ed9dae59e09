"""Chromium, driven as a user would. A page counts once its first figure is drawn.

What the user would have already is made through REST.
"""

from urllib.parse import urlencode

from playwright.sync_api import expect

from benchmarks.features import jobs
from benchmarks.features.by_rest import Rest
from tests.browser import steps

_FILL_IN = """(form, parameters) => {
    for (const [name, wanted] of Object.entries(parameters)) {
        for (const input of form.querySelectorAll(`[name="parameters.${name}"]`)) {
            if (Array.isArray(wanted)) input.checked = wanted.includes(input.value);
            else input.value = wanted;
        }
    }
    form.dispatchEvent(new Event("change", { bubbles: true }));
}"""


class Browser(Rest):
    def __init__(self, screen, app, page, programs):
        super().__init__(screen, app, programs)
        self.page = page

    def import_matrices(self):
        self._open("/")
        with self.timed():
            steps.press(self.page, "New panel")
            for role, path in self.screen.tables():
                steps.add_file(self.page, role, path)
            self.page.get_by_label("More sensitive").check()
            self.panel = self._create_panel()

    def import_plates(self):
        self._open("/")
        with self.timed():
            steps.press(self.page, "New panel")
            steps.ready(self.page.locator("#add-response")).set_input_files(self.screen.plates)
            for path in self.screen.plate_maps:
                steps.add_file(self.page, "plate_map", path)
            self.plates = self._create_panel()

    def run(self, kind):
        request = self.request_for(kind)
        sources = {
            name.removesuffix("_panel_id"): value for name, value in request["attachments"].items()
        }
        if model := sources.pop("stored_model", None):
            sources["model"] = "{run_id}:{name}".format(**model)
        with self.timed():
            self._open(f"/panels/{request['panel_id']}/new/{kind}?{urlencode(sources)}")
            self.page.locator("form.run-form").evaluate(_FILL_IN, request["parameters"])
            steps.press(self.page, "Start")
            self._await_page()
        run = self.client.call("GET", self.page.url.removeprefix(self.app.url).partition("?")[0])
        assert run["status"]["state"] == "done", run["status"]
        assert run["parameters"] | request["parameters"] == run["parameters"], run["parameters"]

    def explore(self, page):
        address = self.explorer_address(page)
        with self.timed():
            self._open(address)
            self._await_page()

    def report(self):
        self._open_result()
        path = self.screen.folder / "saved.html"
        with self.timed():
            self._save(self.page.get_by_role("link", name="Save a report")).save_as(path)
            self.page.goto(path.as_uri())
            self._await_page()

    def table(self):
        self._download_by(f"/tables/{jobs.TABLE}.csv")

    def figure(self):
        self._open_result()
        block = self.page.locator(f"#block-{jobs.FIGURE}")
        with self.timed():
            block.get_by_role("button", name="as a figure").click()
            self._save(block.get_by_label("PDF: One column"))

    def share(self):
        self._open_result()
        with self.timed():
            self.page.goto(steps.share(self.page))
            self._await_page()

    def bundle(self):
        self._download_by("/bundle.zip")

    def _open(self, address):
        assert self.page.goto(self.app.url + address).ok

    def _open_result(self):
        self._open(f"/runs/{self.result}")
        self._await_page()

    def _await_page(self):
        self.page.locator("#verdict h1").wait_for()
        self.page.locator("[data-poll]").wait_for(state="detached")
        if (plots := self.page.locator(".plot")).count():
            plots.first.scroll_into_view_if_needed()
            plots.first.locator(".main-svg").first.wait_for(state="attached")

    def _create_panel(self):
        expect(self.page.get_by_role("button", name="Create the panel")).to_be_enabled()
        steps.create_panel(self.page, "Simulated")
        return self.page.url.rpartition("/")[2]

    def _download_by(self, ending):
        self._open_result()
        with self.timed():
            self._save(self.page.locator(f'a[href$="{ending}"]'))

    def _save(self, link):
        with self.page.expect_download() as download:
            link.click()
        assert download.value.failure() is None
        return download.value
