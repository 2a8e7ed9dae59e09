from playwright.sync_api import expect

from tests.browser.steps import press, ready
from tests.client import public_files


def test_pasted_genes_meet_the_layer_that_the_form_shows_and_antibodies_lead_to_genes(
    embedded, data, visit
):
    client, sets = embedded.client, data / "gene_sets/h.all.v7.0.symbols.gmt"
    client.save(client.draft([("gene_sets", sets.name, sets.read_bytes())], purpose="library"))
    files = public_files(data, "ccle24", "rppa", "mutations")
    explore = f"{embedded.url}/panels/{client.panel(files, 'sensitive')['id']}/explore"

    page = visit(f"{explore}/enrichment")
    layer = page.get_by_label("Chosen from the layer")
    expect(layer).to_have_value("rppa")
    ready(page.get_by_label("Features or genes")).fill("EGFR ERBB2 ERBB3 GRB7 STARD3 PGAP3 MIEN1")
    press(page, "Apply")
    expect(page.locator("main")).to_contain_text("3 genes against the 165 measured in rppa")
    expect(layer).to_have_value("rppa")

    page.goto(f"{explore}/drug?drug=lapatinib")
    page.get_by_role("link", name="Gene sets among the top features in rppa").click()
    expect(page.locator("#block-names")).to_contain_text("ERBB2")
    expect(page.locator("main")).not_to_contain_text("left out")
