"""Renews docs/images: THERAMARK_TEST_DATA=FOLDER python -m tests.browser.screenshots

It follows the quick start and the tutorials, and prints the verdicts that they quote. Install the
font Inter first, which the pages ask for.
"""

import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests import published
from tests.browser import test_markers_tutorials as tutorials
from tests.browser.plate_steps import save_map
from tests.browser.steps import add_file, create_panel, drawn, press, ready, start_run, verdict
from tests.browser.test_from_plates import draw_the_map, find_the_marker
from tests.browser.test_new_compound import add_compound
from tests.client import simulated_files
from tests.deployments import ROOT, Embedded, admit_owner
from tests.publisher import fetched, local_publisher

WIDTH = 1180


def save(page, name, first, last):
    """From the top of one element to the bottom of another."""
    page.mouse.move(0, 0)
    page.evaluate("document.activeElement.blur(); scrollTo(0, 0)")
    top = max(page.locator(first).first.bounding_box()["y"] - 8, 0)
    end = page.locator(last).first.bounding_box()
    clip = {"x": 0, "y": top, "width": WIDTH, "height": end["y"] + end["height"] + 8 - top}
    page.screenshot(path=ROOT / f"docs/images/{name}.png", full_page=True, clip=clip)


def simulated_demo(page):
    press(page, "Run the demo")
    print(verdict(page))
    drawn(page, "volcano")
    drawn(page, "heatmap")
    save(page, "demo", "#heading", "#block-volcano")
    page.locator("#drug-drug").select_option("Simdrug-A1")
    expect(page.locator("#drug h2")).to_have_text("Simdrug-A1")
    for section in ("drug", "markers"):
        print(page.locator(f"#{section} p").first.inner_text())
    drawn(page, "top-markers")
    drawn(page, "marker")
    save(page, "markers", "#markers", "#block-marker")

    ready(page.locator("#search")).fill("Simdrug-D1")
    page.locator("#search").press("Enter")
    page.wait_for_url("**/explore/drug?*")
    print(verdict(page))
    page.get_by_role("link", name="Simulated demo panel").click()
    save(page, "panel", "#heading", ".questions")

    page.get_by_role("link", name="Set up: Find a short signature").click()
    ready(page.locator("#field-drugs")).click()
    page.get_by_role("checkbox", name="Simdrug-A1").check()
    press(page, "Done")
    press(page, "Start")
    print(verdict(page))


def simulated_upload(page, folder):
    role, filename, content = simulated_files()[0]
    (folder / filename).write_text(content)
    press(page, "New panel")
    add_file(page, role, folder / filename)
    page.get_by_label("More sensitive").check()
    expect(page.locator("form[aria-busy]")).to_have_count(0)
    save(page, "upload", "main h1", "section:has(#files-response)")


def ccle(page, folder):
    press(page, "New panel")
    add_file(page, "response", folder / "response.csv")
    page.get_by_label("More sensitive").check()
    add_file(page, "layer", folder / "rppa.csv")
    add_file(page, "layer", folder / "mutations.csv")
    add_file(page, "samples", folder / "samples.csv")
    add_file(page, "drugs", folder / "drugs.csv")
    create_panel(page, "CCLE, 24 drugs")
    print(start_run(page, "Predict drug response"))
    drawn(page, "volcano")
    drawn(page, "heatmap")
    save(page, "result", "header.bar", "#block-volcano")


def lapatinib(page, client, data):
    other = tutorials.add_ctrp(client, data)
    print(tutorials.look_up_lapatinib(page))
    drawn(page, "top-markers")
    save(page, "lapatinib", "#heading", "#block-top-markers")
    print(tutorials.predict_lapatinib(page))
    for name in ("predictions", "shares", "top-markers", "marker"):
        drawn(page, name)
    save(page, "lapatinib-predicted", "#drug", "#block-predictions")
    save(page, "lapatinib-marker", "#markers", "#block-marker")
    print(tutorials.open_the_pair(page).locator("p").first.inner_text())
    drawn(page, "forest")
    save(page, "replication", "#elsewhere", "#block-forest")
    print(tutorials.try_on(page, other))
    drawn(page, "transfer")
    save(page, "transfer", "#block-transfer", "#block-transfer")
    client.call("DELETE", f"/panels/{other}?confirm=yes")


def new_compound(page, data, scratch):
    press(page, "New panel")
    add_file(page, "response", data / "panels/ctrp/response.csv")
    page.get_by_label("More resistant").check()
    add_file(page, "samples", data / "depmap/Model.csv")
    add_file(page, "drugs", data / "panels/ctrp/drugs.csv")
    create_panel(page, "CTRPv2")
    reference = urlsplit(page.url).path.split("/")[2]
    panel = add_compound(page, data, scratch)
    print(start_run(page, "Find what a drug acts like", reference=reference))
    drawn(page, "nearest-drugs")
    save(page, "mechanism", "#heading", "#block-nearest-drugs")
    page.goto(panel)
    print(start_run(page, "Predict drug response", reference=reference))
    for section in ("borrowing", "untested"):
        print(page.locator(f"#{section} p").first.inner_text())
    drawn(page, "forecasts")
    save(page, "untested", "#untested", "#block-forecasts")


def from_plates(page, scratch):
    draw_the_map(page, scratch)
    save(page, "plate-map", "map-editor section", "map-editor section")
    save_map(page)
    print(page.locator("#plate-quality p").first.inner_text())
    save(page, "plate-quality", "#plate-quality", "#plate-quality")
    print(find_the_marker(page))
    print(page.locator("#markers p").first.inner_text())
    drawn(page, "top-markers")
    drawn(page, "marker")
    save(page, "plate-marker", "#markers", "#block-marker")


if __name__ == "__main__":
    expect.set_options(timeout=60_000)
    data = Path(os.environ["THERAMARK_TEST_DATA"])
    with (
        local_publisher() as publisher,
        patch.dict(os.environ, THERAMARK_CATALOGUE_URL=publisher.address),
        TemporaryDirectory() as scratch,
        Embedded(Path(scratch)) as server,
        sync_playwright() as playwright,
    ):
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": WIDTH, "height": 900}, device_scale_factor=0.78)
        admit_owner(tab.context)
        tab.goto(server.url)
        with fetched(server.client, publisher, published.ccle(data)):
            lapatinib(tab, server.client, data)
        tab.goto(server.url)
        simulated_demo(tab)
        tab.goto(server.url)
        simulated_upload(tab, Path(scratch))
        tab.goto(server.url)
        ccle(tab, data / "panels/ccle24")
        tab.goto(server.url)
        new_compound(tab, data, Path(scratch))
        tab.goto(server.url)
        from_plates(tab, Path(scratch))
