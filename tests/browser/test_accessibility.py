"""The main pages under axe's rules, and a result without a mouse."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import drawn, log_in, ready, share
from tests.client import small_files
from tests.deployments import ROOT, Embedded
from tests.needs import require
from tests.screens import MARKED, QUICK, covariate_files

AXE = ROOT / "node_modules/axe-core/axe.min.js"
VIOLATIONS = """async (runOnly) => {
    const options = { ...(runOnly && { runOnly }), resultTypes: ["violations"] };
    const { violations } = await axe.run(options);
    return violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`));
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("accessibility")
    with Embedded(folder, THERAMARK_WORKERS="1", THERAMARK_ACCOUNTS="true") as deployment:
        yield deployment


@pytest.fixture(scope="module")
def run(server):
    panel = server.client.panel(covariate_files())
    return server.client.result(panel, covariates=["growth"], **QUICK)


@pytest.fixture(scope="module")
def papers_run(server, run):
    chosen = {"model": "paper", "permutations": 99, "layers": ["RNA"], "drugs": MARKED}
    return server.client.result({"id": run["panel_id"]}, **chosen, **QUICK)


def test_the_main_pages_break_no_rule_of_axe_in_light_or_dark(server, run, papers_run, visit):
    require(AXE.exists(), "axe-core is not installed: run npm ci")
    page = visit(f"{server.url}/login")
    # Unlike a script tag, this is outside the content security policy, which stays on.
    page.add_init_script(path=AXE)
    page.reload()
    found = {}

    def check(name):
        for plot in page.locator(".plot").all():
            plot.scroll_into_view_if_needed()
            expect(plot.locator(".main-svg").first).to_be_attached()
        # The dark page differs in its colours alone.
        for scheme, rules in (("light", None), ("dark", ["color-contrast", "link-in-text-block"])):
            page.emulate_media(color_scheme=scheme)
            found[name, scheme] = page.evaluate(VIOLATIONS, rules)

    check("log-in")
    log_in(page)
    ready(page.get_by_role("button", name="New panel"))
    check("home")
    panel = f"/panels/{run['panel_id']}"
    for path in (
        f"/drafts/{server.client.draft(small_files())['id']}",
        panel,
        f"{panel}/new/predict",
        f"/runs/{run['id']}",
        f"/runs/{papers_run['id']}",
        f"{panel}/new/predict?like={papers_run['id']}",
        "/models",
        "/status",
        f"{panel}/explore/drug?drug=drug0",
    ):
        page.goto(server.url + path)
        check(path)
    link = share(page)
    check("share dialog")
    page.goto(link)
    check("share page")
    page.set_viewport_size({"width": 360, "height": 800})
    page.locator("h1").evaluate("(h1) => h1.append(' NCIH929_HAEMATOPOIETIC_AND_LYMPHOID_TISSUE')")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert {where: broken for where, broken in found.items() if broken} == {}


@pytest.mark.parametrize(
    ("result", "heatmap", "picker"),
    [("run", "heatmap", "Marker"), ("papers_run", "coefficients", "Feature")],
)
def test_keys_do_what_a_click_in_a_figure_does(server, result, heatmap, picker, visit, request):
    page = visit(f"{server.url}/runs/{request.getfixturevalue(result)['id']}")
    log_in(page)
    page.mouse.move(0, 0)

    def step(figure, *keys):
        """The hover label that the keys lead to."""
        label, text = drawn(page, figure).locator(".hovertext"), ""
        page.locator(f"#figure-{figure}[role=application]").focus()
        for key in keys:
            page.keyboard.press(key)
            expect(label).not_to_have_text(text)
            text = label.text_content()
        return text

    label = step("volcano", "Home", "ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#drug")).to_be_focused()
    assert label.startswith(page.locator("#drug h2").inner_text())

    label = step(heatmap, "Home", "ArrowDown", "ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("#markers")).to_be_focused()
    assert page.locator("#drug h2").inner_text() in label
    assert page.get_by_label(picker, exact=True).input_value().split()[0] in label

    page.get_by_role("button", name="Share").press("Enter")
    expect(page.locator("#share :focus")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Share")).to_be_focused()
