"""A form runs what it shows, and keeps what was chosen."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.proxied.proxy import STOPPED
from tests.browser.steps import press, ready
from tests.screens import covariate_files, library_files

either_way_back = pytest.mark.parametrize("open_page", ["cache", "no cache"], indirect=True)


def pick(page, field, *names):
    ready(page.locator(f"#field-{field}")).click()
    for name in names:
        page.locator(f"#field-{field}-region input[value='{name}']").check()
    page.locator(f"#field-{field}").click()


def pair(page, drug):
    return page.get_by_role("region", name="Drug matches").get_by_label(drug)


def start(page, proxy):
    """The run that Start makes, which is then cancelled."""
    # Playwright would wait in vain for a page from the cache to load.
    expect(page.locator("run-estimate:not([aria-busy])")).to_contain_text("Takes")
    page.get_by_role("button", name="Start").click()
    expect(page).to_have_url(re.compile("/runs/"))
    page.wait_for_load_state()
    return proxy.client.call("POST", f"/runs/{page.url.rpartition('/')[2]}/cancel")


def start_back_start(page, proxy):
    """The first run, with the page back on its form."""
    page.evaluate("window.wasHere = true")
    run = start(page, proxy)
    page.go_back(wait_until="commit")
    expect(page.locator(".run-form:not([aria-busy])")).to_be_visible()
    assert page.evaluate("'wasHere' in window") == proxy.cacheable
    return run


@either_way_back
def test_predict_after_back_and_reload(proxy, screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/predict")
    chosen = {"tissues": "lung", "layers": "rna", "drugs": "lapatinib", "model": "ridge"}
    for field, name in chosen.items():
        pick(page, field, name)
    page.get_by_text("Advanced").click()
    page.get_by_label("Seed").fill("7")

    def check_shown():
        for field, name in chosen.items():
            expect(page.locator(f"#field-{field}")).to_contain_text(name, ignore_case=True)
        expect(page.get_by_label("Seed")).to_be_visible()
        expect(page.locator("run-estimate")).to_contain_text("rna: 1 drug in 20 cell lines.")

    first = start_back_start(page, proxy)["parameters"]
    check_shown()
    page.reload()
    check_shown()
    assert start(page, proxy)["parameters"] == first
    assert (first["tissues"], first["model"], first["seed"]) == (["lung"], "ridge", 7)

    page.goto(f"{proxy.url}/panels/{screens[0]['id']}/new/predict")
    expect(page.locator("#field-tissues")).to_have_text("All")


def test_only_the_choices_of_the_chosen_model_are_shown_and_run(proxy, open_page):
    page = open_page(f"/panels/{proxy.client.panel(covariate_files())['id']}/new/predict")
    mixed, paper = (page.get_by_role("radio", name=name) for name in ("Mixed", "first paper"))
    shuffles, early = (page.get_by_label(name, exact=True) for name in ("Shuffles", "Stop early"))
    covariates = page.locator("#field-covariates")

    def chosen():
        run = start_back_start(page, proxy)["parameters"]
        return run["model"], run["covariates"], run["permutations"], run["early_stop"]

    expect(mixed).to_be_checked()
    page.get_by_text("Advanced").click()
    pick(page, "covariates", "medium", "general sensitivity")
    expect(shuffles).to_be_hidden()
    expect(early).to_be_hidden()
    paper.check()
    expect(covariates).to_be_hidden()
    shuffles.fill("7")
    early.uncheck()
    assert chosen() == ("paper", [], 7, False)

    page.reload()
    expect(paper).to_be_checked()
    expect(covariates).to_be_hidden()
    # A value that is not shown must not stop the form.
    shuffles.fill("0")
    mixed.check()
    expect(covariates).to_have_text("medium, general sensitivity")
    assert chosen() == ("mixed", ["medium", "general sensitivity"], None, True)


def test_the_list_times_every_model_of_predict(screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/predict")
    expect(page.locator("#field-model")).to_have_text("Other models")
    page.locator("#field-model").click()
    expect(page.locator("model-choice .time:empty")).to_have_count(0)
    expect(page.locator("[data-model=mixed] .time")).to_have_text("a few seconds")
    expect(page.locator("model-choice .error")).to_be_hidden()


@either_way_back
def test_ticked_pairs_after_back(proxy, screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/transfer?target={screens[1]['id']}")
    pair(page, "lapatinib").uncheck()
    page.get_by_label("Drug of this panel").select_option("Compound 7")
    page.get_by_label("Drug of the target").select_option("Our inhibitor")
    press(page, "Pair")

    first = start_back_start(page, proxy)["parameters"]
    expect(pair(page, "lapatinib")).not_to_be_checked()
    expect(pair(page, "Compound 7")).to_be_checked()
    assert start(page, proxy)["parameters"] == first
    assert first["drug_matches"] == ["Compound 7=Our inhibitor", "lapatinib="]


def test_the_form_says_which_pairs_are_tested(screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/transfer?target={screens[1]['id']}")
    pick(page, "drugs", "lapatinib", "Compound 7")
    expect(page.locator("drug-matches output")).to_have_text("3 ticked, 1 tested")
    expect(page.locator("tr:has(.untested:visible) label")).to_have_text(
        ["erlotinib", "selumetinib"]
    )


def test_choices_outlast_another_source_or_are_named(proxy, screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/transfer?target={screens[1]['id']}")
    pair(page, "lapatinib").uncheck()
    pick(page, "model", "ridge")
    pick(page, "drugs", "erlotinib")
    tested = page.get_by_label("What to test")

    with proxy.failing(STOPPED):
        tested.select_option(index=1)
        expect(page.locator("#tray")).to_contain_text("not applied. Theramark does not answer")
        expect(tested).to_have_value("")
    # A first group moves a field, so that the whole form is drawn anew.
    group = {"name": "Two lines", "lines": ["SIMA0", "SIMA1"]}
    proxy.client.call("POST", f"/panels/{screens[0]['id']}/groups", group)
    tested.select_option(index=1)
    expect(page.locator("[data-unused]")).to_contain_text("Model (Ridge")
    expect(page.locator("#field-drugs")).to_have_text("erlotinib")
    expect(pair(page, "lapatinib")).not_to_be_checked()

    tested.select_option("")
    expect(page.locator("#field-model")).to_contain_text("Ridge")
    expect(page.locator("[data-unused]")).to_be_hidden()
    run = start(page, proxy)
    assert run["attachments"]["stored_model"] is None
    assert (run["parameters"]["model"], run["parameters"]["drugs"]) == ("ridge", ["erlotinib"])


def test_no_untested_lines_and_then_an_upload(proxy, screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/apply")
    pick(page, "drugs", "lapatinib")
    page.get_by_label("Pairs on the next plate").fill("3")
    expect(page.locator("run-estimate .error")).to_contain_text("There are no untested lines")

    page.get_by_label("Cell lines to predict").select_option("library")
    press(page, "Upload a layer…")
    expect(page).to_have_url(re.compile("/drafts/"))
    draft = {"id": page.url.rpartition("/")[2]}
    proxy.client.upload(draft, *library_files()[0])
    proxy.client.settled(draft)
    page.reload()
    press(page, "Add to the library")

    expect(page.locator("#field-drugs")).to_have_text("lapatinib")
    expect(page.locator("run-estimate")).to_contain_text("1 drug in 50 untested lines")
    run = start(page, proxy)
    assert (run["parameters"]["drugs"], run["parameters"]["pairs"]) == (["lapatinib"], 3)
