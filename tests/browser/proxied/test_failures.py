"""No failure reads as an answer, and no control shows a choice that the server did not take."""

import re

from playwright.sync_api import expect

from tests.browser.proxied.proxy import STOPPED
from tests.browser.steps import log_in, press, share, verdict
from tests.client import small_files

AWAY = "Theramark does not answer"
BAD_GATEWAY = 502, "<html><body><h1>502 Bad Gateway</h1></body></html>"
RESTART = 503, '<main><p class="lead" data-error>Restart Theramark.</p></main>'


def search(page, text):
    page.locator("#search").fill(text)
    return page.locator("#search-hits")


def test_search_estimates_and_model_times_give_the_cause(proxy, screens, open_page):
    page = open_page(f"/panels/{screens[0]['id']}/new/predict")
    estimate = page.locator("run-estimate")
    page.get_by_text("Advanced").click()
    with proxy.failing(STOPPED):
        expect(search(page, "lapatinib")).to_contain_text(AWAY)
        page.get_by_label("Each tissue in turn").check()
        expect(estimate).to_contain_text(AWAY)
        page.locator("#field-model").click()
        expect(page.locator("model-choice .error")).to_contain_text(AWAY)
    expect(estimate).to_contain_text("Takes")
    with proxy.failing((200, "<h1>Sign in to the campus network</h1>")):
        page.get_by_label("Most variable").fill("2")
        expect(estimate).to_contain_text("was not Theramark’s")

    page.context.clear_cookies()
    expect(search(page, "lapat")).to_contain_text("Your log-in has ended")
    page.locator("#search-hits").get_by_role("link", name="Log in").click()
    log_in(page)
    expect(page.get_by_label("Each tissue in turn")).to_be_checked()
    expect(search(page, "lapat")).to_contain_text("lapatinib")


def test_a_progress_page_says_why_it_stands_still_and_goes_on(proxy, screens, open_page):
    run = proxy.client.start(screens[0], "associate")
    page = open_page(f"/runs/{run['id']}")
    tray = page.locator("#tray")
    for fault, cause in ((BAD_GATEWAY, AWAY), (RESTART, "Restart Theramark."), (STOPPED, AWAY)):
        with proxy.failing(fault):
            expect(tray).to_contain_text(cause)
            expect(page.locator("main")).to_contain_text("Waiting for a worker")
    cookies = page.context.cookies()
    page.context.clear_cookies()
    expect(tray.get_by_role("link", name="Log in")).to_be_visible()

    proxy.client.call("POST", f"/runs/{run['id']}/cancel")
    page.context.add_cookies(cookies)
    expect(page.locator("main")).to_contain_text("This run was cancelled")
    expect(tray).to_be_empty()


def test_a_view_changes_with_its_figures_or_not_at_all(proxy, screens, open_page):
    page = open_page(f"/runs/{screens[2]['id']}?drug=erlotinib")
    drug = page.locator("select[name=drug]").first

    def check_shown(name):
        expect(drug).to_have_value(name)
        expect(page).to_have_url(re.compile(f"drug={name}$"))
        expect(page.locator("main h2", has_text=name).first).to_be_visible()

    with proxy.failing(BAD_GATEWAY):
        drug.select_option("lapatinib")
        expect(page.locator("#tray")).to_contain_text(AWAY)
        check_shown("erlotinib")
    check_shown("lapatinib")
    with proxy.failing(STOPPED):
        page.go_back()
        expect(page.locator("#tray")).to_contain_text(AWAY)
        check_shown("lapatinib")
    check_shown("erlotinib")


def test_a_draft_shows_what_the_server_holds(proxy, open_page, tmp_path):
    rows = [
        f"SIM{line},TM-1,{10**dose},{1 / (1 + 10**dose / (9 + line))}"
        for line in range(4)
        for dose in range(4)
    ]
    doses = "\n".join(["cell_line,drug,dose,viability", *rows])
    draft = proxy.client.draft([("response", "doses.csv", doses)])
    page = open_page(f"/drafts/{draft['id']}")
    unit, tray = page.locator("[name='options.dose_unit']"), page.locator("#tray")
    page.get_by_label("Name of the panel").fill("Typed name")
    (layer := tmp_path / "rna.csv").write_text(small_files()[1][2])

    with proxy.failing(STOPPED):
        unit.select_option("nM")
        expect(unit).to_have_value("")
        expect(tray).to_contain_text(f"not saved. {AWAY}")
        page.locator("#add-layer").set_input_files(layer)
        expect(tray).to_contain_text(f"rna.csv was not uploaded. {AWAY}")
    page.reload()
    expect(page.get_by_label("Name of the panel")).to_have_value("Typed name")

    page.context.clear_cookies()
    page.locator("#add-layer").set_input_files(layer)
    expect(tray).to_contain_text("rna.csv was not uploaded. Your log-in has ended. Log in")


def test_nine_thousand_pasted_genes_give_a_result(proxy, screens, open_page):
    gene_sets = "pathway\t\tEGFR\tBRAF\tKRAS\tTP53\tMYC\n"
    proxy.client.save(proxy.client.draft([("gene_sets", "sets.gmt", gene_sets)], purpose="library"))
    page = open_page(f"/panels/{screens[0]['id']}/explore/enrichment")
    genes = "\n".join(["EGFR", "BRAF", *(f"SIMGENE{number}" for number in range(8998))])
    page.locator("textarea").evaluate("(box, text) => { box.value = text; }", genes)
    press(page, "Apply")
    names = page.locator("#block-names")
    expect(names).to_contain_text("9,000 rows")

    names.get_by_role("link", name="Next").click()
    expect(names).to_contain_text("Page 2")
    page.reload()
    assert page.locator("textarea").input_value() == genes
    address = names.get_by_role("link", name="as CSV").evaluate("a => a.pathname + location.search")
    assert len(page.request.get(proxy.url + address).text().splitlines()) == 9001
    assert verdict(open_page("/s/" + share(page).rpartition("/")[2])) == verdict(page)
