"""Names that look like markup, templates, formulas or paths stay text wherever they are shown."""

import csv
import io
import json
import re
from html.parser import HTMLParser
from urllib.parse import urlencode, urlsplit

import numpy as np
import pandas as pd
import pytest
from plotly.offline import get_plotlyjs

from tests.in_process import opened
from theramark.analyses.kinds import KINDS
from theramark.explorer.pages import PAGES
from theramark_backend.accounts.credentials import issue_api_token
from theramark_backend.accounts.users import add_user
from theramark_backend.settings import Settings

# Markup comes first, as figures shorten long names.
MARKUP = (
    '<i evil>%{x}"\' evil="</script></title><img evil src=x onerror=ran=1><script>ran=1</script>'
)
OTHERS = "{{'jin'~'ja'}}$a$ ../..\\c&b#?"
# Names typed into the app may have no line break, and a user's no direction mark either.
MARKS = "\u202e\u200f"
FEW = {"folds": 3, "repeats": 1}
PARAMETERS = {
    "predict": FEW,
    "signature": {**FEW, "most_markers": 3},
    "lacrosse": {"sweeps": 60, "chains": 2},
    "layers": {**FEW, "random_sets": 20},
    "compare": {"models": ["pls", "tissue"], "folds": 3},
    "tissues": {**FEW, "permutations": 20, "draws": 4},
    "transfer": {"permutations": 99},
}


def hostile(noun, number=0, marks=MARKS):
    return f"{'=+-@'[number % 4]}{noun}{number}{MARKUP}{marks}{OTHERS}"


def in_files(noun, count):
    return [hostile(noun, number, f"{MARKS}\n") for number in range(count)]


def hostile_files(prefix):
    """A simulated screen with raw doses, in which each drug follows one feature."""
    lines = pd.Index(in_files(prefix, 48), name="cell_line")
    drugs, features = in_files("d", 3), in_files("f", 6)
    rng = np.random.default_rng(ord(prefix))
    x = rng.normal(size=(48, 6))
    ic50 = 10 ** (0.5 * x[:, :3] + 0.1 * rng.normal(size=(48, 3)))
    wells = [
        (line, drug, dose, round(1 / (1 + dose / ic50[row, column]), 4))
        for row, line in enumerate(lines)
        for column, drug in enumerate(drugs)
        for dose in (0.01, 0.1, 1, 10, 100)
        # Leaves something to predict.
        if row != column
    ]
    doses = pd.DataFrame(wells, columns=["cell_line", "drug", "dose", "viability"])
    targets = pd.DataFrame({"targets": features[:3]}, pd.Index(drugs, name="drug"))
    samples = {"tissue": in_files("t", 2) * 24, hostile("v"): in_files("w", 3) * 16}
    tables = [
        ("response", doses.set_index("cell_line")),
        ("layer", pd.DataFrame(x, lines, features)),
        ("layer", pd.DataFrame((x > 0.3).astype(int), lines, features)),
        ("samples", pd.DataFrame(samples, lines)),
        ("drugs", targets),
    ]
    return [(role, f"{hostile('x', n)}.csv", t.to_csv()) for n, (role, t) in enumerate(tables)]


def hostile_draft(client, prefix):
    draft = client.draft()
    for number, file in enumerate(hostile_files(prefix)):
        client.upload(draft, *file, name=hostile("y", number))
    return client.settled(draft)


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    settings = Settings(data_dir=tmp_path_factory.mktemp("hostile"), accounts=True)
    with opened(settings) as (services, client):
        with services.writing() as session:
            user = add_user(session, hostile("u", marks=""), is_admin=True)
            _, token = issue_api_token(session, user.id, hostile("k"))
        client.http.headers["Authorization"] = f"Bearer {token}"
        yield client


@pytest.fixture(scope="module")
def panel(owner):
    return owner.save(hostile_draft(owner, "c"), name=hostile("p"))


@pytest.fixture(scope="module")
def places(owner, panel):
    """Each page's address, its link, and the addresses of its downloads, by its name."""
    home = f"/panels/{panel['id']}"
    target = owner.save(hostile_draft(owner, "e"), name=hostile("p", 1))
    colleague = {"name": hostile("u", 1, marks="")}
    owner.call("POST", "/users", colleague)
    owner.call("POST", f"{home}/grants", colleague)

    def names(noun, text):
        hits = owner.call("GET", f"{home}/search", params={"q": text, "only": noun})
        return [hit["name"] for hit in hits]

    (drug, *_), lines = names("drug", "=d0"), names("cell line", "evil")
    (feature, *_), layer = names("feature", "=f0"), panel["layers"][0]["name"]
    owner.call("POST", f"{home}/groups", {"name": hostile("g"), "lines": lines})
    gene_sets = "\t".join([hostile("s"), "simulated", *names("feature", "evil")])
    owner.save(owner.draft([("gene_sets", f"{hostile('x')}.gmt", gene_sets)], purpose="library"))
    draft, (entry,) = hostile_draft(owner, "c"), owner.call("GET", "/library")
    scored = {"entry_id": entry["id"], "source_id": draft["files"][1]["id"]}
    owner.call("POST", f"/drafts/{draft['id']}/files", scored)
    reference = owner.save(owner.settled(draft), name=hostile("p", 2))

    found = {}
    for kind in KINDS:
        body = {"panel_id": panel["id"], "kind": kind, "name": hostile("r")}
        body["parameters"] = PARAMETERS.get(kind, {})
        if kind == "transfer":
            body["attachments"] = {"target_panel_id": target["id"]}
        if kind == "mechanism":
            body["attachments"] = {"reference_panel_id": reference["id"]}
        if kind == "apply":
            model = owner.call("GET", "/models", params={"panel_id": panel["id"]})[-1]
            stored = {key: model[key] for key in ("run_id", "name")}
            body["attachments"] = {"stored_model": stored, "lines_panel_id": target["id"]}
        run = owner.finished(owner.call("POST", "/runs", body))
        assert (run["status"]["error"], run["failures"]) == (None, {}), kind
        path = f"/runs/{run['id']}"
        found[kind] = path
        found[f"{kind} form"] = f"{home}/new/{kind}"
    found["mechanism of a drug"] = f"{found['mechanism']}?{urlencode({'drug': drug})}"
    form = Parsed(owner.http.get(found["predict form"]).text)
    covariate = next(text for key, text in form.attributes if key == "value" and "=v0" in text)
    variants = {
        "adjusted": {"covariates": [covariate]},
        "paper": {"model": "paper", "permutations": 20},
    }
    for name, chosen in variants.items():
        found[name] = f"/runs/{owner.result(panel, **chosen, **FEW)['id']}"
    body = {"panel_id": panel["id"], "kind": "predict", "parameters": {"drugs": [drug], **FEW}}
    body["attachments"] = {"reference_panel_id": reference["id"]}
    found["borrowing"] = f"/runs/{owner.finished(owner.call('POST', '/runs', body))['id']}"
    # A link and a report draw any kind's page with the same templates.
    found["predict report"] = f"{found['adjusted']}/report.html"
    link = owner.call("POST", f"{found['associate']}/shares", {"downloads": True})
    found["associate link"] = link["url"]

    views = {
        "drug": {"drug": drug},
        "gene": {"gene": feature},
        "pair": {"drug": drug, "layer": layer, "feature": feature},
        "line": {"cell_line": lines[0]},
        "group": {"group": hostile("g")},
        "enrichment": {"markers": feature},
        "pathway": {"pathway": hostile("s")},
    }
    for page in PAGES:
        view, at = views.get(page, {}), f"/panels/{reference['id']}" if page == "pathway" else home
        found[page] = f"{at}/explore/{page}?{urlencode(view)}"
        body = {"view": {name: [value] for name, value in view.items()}}
        found[f"{page} link"] = owner.call("POST", f"{at}/explore/{page}/shares", body)["url"]
    for part in ("lines", *(f"layer:{each['name']}" for each in panel["layers"])):
        found[f"overview of {part[:9]}"] = f"{home}/explore/overview?{urlencode({'show': part})}"
    found["draft"] = f"/drafts/{owner.draft(panel_id=panel['id'])['id']}"
    lists = ("/", home, "/library", "/shares", "/models", "/people", "/account", "/status")
    return found | {path: path for path in lists}


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.attributes, self._texts = [], []
        self.feed(html)
        self.text = "".join(self._texts)

    def handle_starttag(self, tag, attrs):
        self.attributes += attrs

    def handle_data(self, data):
        self._texts.append(data)


def drawn_texts(value, key=""):
    """Every text of a figure that Plotly reads as markup."""
    if isinstance(value, dict):
        for name in value.keys() - {"ids"}:
            yield from drawn_texts(value[name], name)
    elif isinstance(value, list):
        for item in value:
            yield from drawn_texts(item, key)
    elif isinstance(value, str):
        yield key, value


def test_pages_figures_and_downloads_keep_names_as_text(owner, panel, places):
    faults, downloads, figures = set(), set(), 0
    for name, address in places.items():
        answer = owner.http.get(address)
        assert answer.status_code == 200, name
        # A report carries all of Plotly, which is slow to parse.
        html = answer.text.replace(get_plotlyjs(), "") if "report" in name else answer.text
        page = Parsed(html)
        assert "<i evil>" in page.text, name
        if "evil" in dict(page.attributes) or "jinja$" in page.text:
            faults.add((name, "markup"))
        for figure in re.findall(r'<script type="application/json">(.*?)</script>', html):
            figures += 1
            for key, text in drawn_texts(json.loads(figure)):
                if re.search(r"<i evil|evil(>|&gt;)%\{x|\$a\$", text):
                    faults.add((name, key))
        if not name.endswith("link") or name == "associate link":
            links = (value for key, value in page.attributes if key == "href")
            # In a browser, a script adds the page's view to the address.
            view = urlsplit(address).query
            downloads |= {f"{link}?{view}" for link in links if link.endswith(".csv")}
    assert figures > 50
    # Each page's downloads go through one writer, and drawing a page for each would take minutes.
    tables = {link for link in downloads if "/tables/" in link}
    blocks = {link.partition("/data/")[0]: link for link in sorted(downloads - tables)}
    assert len(tables) > 20
    assert len(blocks) > 10
    for link in (*tables, *blocks.values()):
        answer = owner.http.get(link)
        assert_plain_attachment(answer)
        for row in csv.reader(io.StringIO(answer.text, newline="")):
            faults |= {(link, c[:20]) for c in row if "evil" in c and c.lstrip()[0] in "=+-@"}
    for file in panel["files"]:
        assert_plain_attachment(owner.http.get(f"/api/panels/{panel['id']}/files/{file['id']}"))
    assert sorted(faults) == []


def assert_plain_attachment(answer):
    assert answer.status_code == 200, answer.url
    pattern = r"attachment; filename\*=utf-8''[\w.%~/-]+"
    assert re.fullmatch(pattern, answer.headers["content-disposition"], re.ASCII)


def test_nothing_runs_in_a_browser_even_without_the_security_policy(owner, places, chromium):
    def from_the_app(route):
        answer = owner.http.get(route.request.url)
        kind = answer.headers["content-type"]
        route.fulfill(status=answer.status_code, body=answer.content, content_type=kind)

    with chromium.new_context() as context:
        context.route("**/*", from_the_app)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        for name in ("predict report", "associate link", "pair"):
            page.goto(f"http://localhost{places[name].removeprefix('http://localhost')}")
            page.evaluate(
                "Promise.all([...document.querySelectorAll('plot-figure')].map((f) => f.draw()))"
            )
            if name == "pair":
                page.locator("#search").fill("evil")
                page.locator("#search-hits li", has_text="<i evil>").first.wait_for()
            assert "<i evil>" in "".join(page.locator(".plot svg text").all_text_contents()), name
            assert page.locator("[evil]").count() == 0, name
            assert page.evaluate("window.ran") is None, name
        assert errors == []
