import threading

from playwright.sync_api import expect

from tests import published
from tests.browser.steps import press
from tests.publisher import Quirk, fetched
from theramark.catalogue.datasets import DATASETS


def test_a_screen_is_fetched_after_its_terms_and_despite_an_error_page(embedded, visit, publisher):
    files = published.screen(published.simulated_values()[0], published.DRUGS)
    matrix, release = DATASETS["prism-primary"].files[0], threading.Event()
    publisher.offer(files)
    publisher.misbehave(matrix, Quirk(body=b"<p>Sign in"), Quirk(cut_at=900, until=release))
    page = visit(f"{embedded.url}/library")
    row = page.locator("#dataset-prism-primary")

    def accept():
        press(page, "Fetch PRISM primary 24Q2")
        for words in ("73.2 MB", "CC BY 4.0", "It comes with DepMap models"):
            expect(page.get_by_role("dialog")).to_contain_text(words)
        press(page, "Accept and download")

    try:
        accept()
        expect(row).to_contain_text("sent a web page in place of the data")
        accept()
        expect(row).to_contain_text("Downloading")
    finally:
        release.set()
    with fetched(embedded.client, publisher, files):
        row.get_by_role("link", name="Open").click()
        expect(page.get_by_text("30 cell lines · 12 drugs · 2 tissues")).to_be_visible()
    assert publisher.ranges_asked(matrix) == [None, None, "bytes=900-"]
    assert not any(dataset["is_here"] for dataset in embedded.client.call("GET", "/catalogue"))
