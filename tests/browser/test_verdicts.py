from playwright.sync_api import expect

from tests.browser.steps import drawn
from tests.client import small_files
from tests.core.analyses.verdicts.panels import marked


def test_the_page_says_when_tissue_scores_higher_and_when_shuffles_were_too_few(embedded, visit):
    client, screen = embedded.client, marked()
    response = screen.response.assign(d0=marked(tissue_effect=3).response["d0"])
    tables = {
        "response": response,
        "layer": screen.layers["omics"].values,
        "samples": screen.samples,
    }
    files = [(role, f"{role}.csv", t.to_csv(index_label="cell_line")) for role, t in tables.items()]
    panel = client.panel(files, higher_is="sensitive")
    paper = {"model": "paper", "folds": 4, "repeats": 1}
    enough, too_few = (client.result(panel, permutations=n, **paper) for n in (19, 9))

    page = visit(f"{embedded.url}/runs/{enough['id']}")
    counts = "2 of 3 drugs beyond tissue (for 1 more, tissue alone scores higher)"
    expect(page.get_by_text(counts)).to_be_visible()
    expect(page.locator("#block-models tr", has_text="d0")).to_contain_text("Tissue alone scores")
    page.goto(f"{embedded.url}/runs/{too_few['id']}")
    expect(page.locator("h1")).to_contain_text("Too few shuffles to tell whether")


def test_the_volcano_of_associate_draws_the_statistic_that_was_tested(embedded, visit):
    client = embedded.client
    run = client.result(client.panel(small_files()), "associate")
    plot = drawn(visit(f"{embedded.url}/runs/{run['id']}"), "volcano")
    expect(plot.locator(".xtitle")).to_contain_text("Spearman")
