"""Every route, as every kind of person. A new route needs a row here."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from tests.client import PASSWORD, QUICK, small_files
from tests.plate_screens import screen
from theramark_backend.db.tables import Base, Notice
from theramark_frontend.templating import PLOTLY_ADDRESS

PEOPLE = ("owner", "editor", "viewer", "stranger", "administrator", "link holder", "anonymous")
# y: it works. n: 404, as if it were not there. f: 403. l: told to log in. Columns as in PEOPLE.
ANYONE = "yyyyyyy"
USERS = "yyyyyll"
VIEWERS = "yyynnll"
EDITORS = "yyfnnll"
OWNER = "yffnnll"
PRIVATE = "ynnnnll"
ADMINISTRATORS = "ffffyll"
# The link holder has the link's token, and everyone else a made-up one.
LINK = "nnnnnyn"

RUN = {"panel_id": "{panel_id}", "kind": "associate"}
NAME = {"name": "Renamed"}
PANEL, EXPLORE = "/api/panels/{panel_id}", "/api/panels/{panel_id}/explore/{page}"
CURVES = "/panels/{panel_id}/versions/{number}/curves"
FIGURE = "/figures/{width}/{block}.{format}"
DRAFT = "/api/drafts/{draft_id}"
# A route, with any query; who may use it; its body. A route may have several rows.
TABLE = [
    ("GET /health", ANYONE),
    (f"GET {PLOTLY_ADDRESS}", ANYONE),
    ("GET /static/{static_file}", ANYONE),
    ("GET /login", ANYONE),
    ("POST /api/login", ANYONE, {"name": "viewer", "password": PASSWORD}),
    ("GET /join/{token}", LINK),
    ("POST /api/join", LINK, {"token": "{token}", "password": PASSWORD}),
    ("GET /s/{token}", LINK),
    ("GET /s/{token}/tables/{table}.csv", LINK),
    ("GET /s/{token}/data/{block}.csv", LINK),
    ("GET /s/{token}/tables/{table}.xlsx", LINK),
    ("GET /s/{token}/data/{block}.xlsx", LINK),
    (f"GET /s/{{token}}{FIGURE}", LINK),
    ("GET /", USERS),
    ("GET /status", USERS),
    ("GET /api/status", USERS),
    ("GET /library", USERS),
    ("GET /models", USERS),
    ("GET /shares", USERS),
    ("GET /manual/{manual_file}", ANYONE),
    ("GET /account", USERS),
    ("GET /people", ADMINISTRATORS),
    ("GET /drafts/{draft_id}", PRIVATE),
    ("GET /panels/{panel_id}", VIEWERS),
    ("GET /panels/{panel_id}/new/{kind}", EDITORS),
    ("GET /panels/{panel_id}/explore/{page}?drug=drugA", VIEWERS),
    ("GET /panels/{panel_id}/explore/{page}/report.html?drug=drugA", VIEWERS),
    (f"GET {CURVES}?drug=Simdrug-A", VIEWERS),
    (f"GET /api{CURVES}?drug=Simdrug-A", VIEWERS),
    (f"GET /api{CURVES}/data/{{block}}.csv?drug=Simdrug-A", VIEWERS),
    (f"GET /api{CURVES}/data/{{block}}.xlsx?drug=Simdrug-A", VIEWERS),
    (f"GET /api{CURVES}{FIGURE}?drug=Simdrug-A", VIEWERS),
    ("GET /runs/{run_id}", VIEWERS),
    ("GET /runs/{run_id}/report.html", VIEWERS),
    ("GET /api/openapi.json", USERS),
    ("POST /api/logout", USERS),
    ("GET /api/account", USERS),
    ("POST /api/account/password", USERS, {"current": PASSWORD, "password": PASSWORD}),
    ("GET /api/account/tokens", USERS),
    ("POST /api/account/tokens", USERS, NAME),
    ("DELETE /api/account/tokens/{token_id}", PRIVATE),
    ("GET /api/users", ADMINISTRATORS),
    ("POST /api/users", ADMINISTRATORS, NAME),
    ("PATCH /api/users/{user_id}", ADMINISTRATORS, {"disabled": True}),
    ("POST /api/users/{user_id}/link", ADMINISTRATORS),
    ("GET /api/notices", USERS),
    ("DELETE /api/notices/{notice_id}", PRIVATE),
    ("GET /api/panels", USERS),
    ("POST /api/panels/demo", USERS),
    (f"GET {PANEL}", VIEWERS),
    (f"PATCH {PANEL}", EDITORS, NAME),
    (f"DELETE {PANEL}", OWNER),
    (f"GET {PANEL}/files/{{file_id}}", VIEWERS),
    (f"POST {PANEL}/purge?dry_run=true", OWNER, {"version": 1, "file_id": "{old_file_id}"}),
    (f"POST {PANEL}/lists", VIEWERS, {"values": ["EGFR"]}),
    (f"GET {PANEL}/grants", VIEWERS),
    (f"POST {PANEL}/grants", OWNER, {"name": "stranger"}),
    (f"DELETE {PANEL}/grants/{{user_id}}", OWNER),
    (f"GET {PANEL}/search?q=drug", VIEWERS),
    (f"GET {PANEL}/groups", VIEWERS),
    (f"POST {PANEL}/groups", EDITORS, {"name": "Other", "lines": ["LINE1"]}),
    ("DELETE /api/groups/{group_id}", OWNER),
    (f"GET {EXPLORE}?drug=drugA", VIEWERS),
    (f"GET {EXPLORE}/data/{{block}}.csv?drug=drugA", VIEWERS),
    (f"GET {EXPLORE}/data/{{block}}.xlsx?drug=drugA", VIEWERS),
    (f"GET {EXPLORE}{FIGURE}?drug=drugA", VIEWERS),
    (f"POST {EXPLORE}/shares", EDITORS, {"view": {"drug": ["drugA"]}}),
    (f"GET {PANEL}/shares", VIEWERS),
    ("GET /api/shares", USERS),
    ("DELETE /api/shares/{share_id}", PRIVATE),
    ("POST /api/drafts", USERS, {}),
    ("POST /api/drafts", EDITORS, {"panel_id": "{panel_id}"}),
    (f"GET {DRAFT}", PRIVATE),
    (f"PATCH {DRAFT}", PRIVATE, NAME),
    (f"DELETE {DRAFT}", PRIVATE),
    (f"PUT {DRAFT}/files?role=layer&filename=new.csv", PRIVATE),
    (f"POST {DRAFT}/files", PRIVATE, {"entry_id": "{entry_id}"}),
    (f"PATCH {DRAFT}/files/{{file_id}}", PRIVATE, NAME),
    (f"DELETE {DRAFT}/files/{{file_id}}", PRIVATE),
    (f"GET {DRAFT}/lines?q=LINE", PRIVATE),
    (f"GET {DRAFT}/files/{{file_id}}", PRIVATE),
    (f"GET {DRAFT}/plate-map", PRIVATE),
    (f"POST {DRAFT}/plate-maps", PRIVATE, {"rows": [{"well": "A1", "kind": "blank"}]}),
    (f"GET {DRAFT}/plate-signal?plate=P1", PRIVATE),
    ("GET /drafts/{draft_id}/plate-map", PRIVATE),
    (f"POST {DRAFT}/screens", PRIVATE, {"panel_id": "{panel_id}"}),
    (f"POST {DRAFT}/undo", PRIVATE),
    (f"POST {DRAFT}/plate-choices", PRIVATE, {"action": "leave-out", "plate": "P1"}),
    (f"POST {DRAFT}/take-saved", PRIVATE),
    (f"POST {DRAFT}/save", PRIVATE, {}),
    ("GET /api/library", USERS),
    ("GET /api/library/{entry_id}/file", PRIVATE),
    ("PATCH /api/library/{entry_id}", PRIVATE, NAME),
    ("DELETE /api/library/{entry_id}", PRIVATE),
    ("GET /api/catalogue", USERS),
    ("GET /api/catalogue/{dataset_key}", USERS),
    ("POST /api/catalogue/{dataset_key}", USERS),
    ("POST /api/catalogue/{dataset_key}/stop", USERS),
    ("DELETE /api/catalogue/{dataset_key}", ADMINISTRATORS),
    ("GET /api/runs", USERS),
    ("GET /api/runs?panel_id={panel_id}", VIEWERS),
    ("POST /api/runs", EDITORS, RUN),
    ("POST /api/runs/estimate", EDITORS, RUN),
    ("POST /api/runs/estimate/models", EDITORS, RUN),
    ("GET /api/models", USERS),
    ("GET /api/models?panel_id={panel_id}", VIEWERS),
    ("GET /api/runs/{run_id}/model.zip", VIEWERS),
    ("POST /api/runs/demo", USERS),
    ("GET /api/runs/{run_id}", VIEWERS),
    ("PATCH /api/runs/{run_id}", OWNER, NAME),
    ("POST /api/runs/{run_id}/cancel", OWNER),
    ("POST /api/runs/{run_id}/retry", OWNER),
    ("POST /api/runs/{run_id}/continue", EDITORS),
    ("DELETE /api/runs/{run_id}", OWNER),
    ("GET /api/runs/{run_id}/page", VIEWERS),
    ("GET /api/runs/{run_id}/tables/{table}.csv", VIEWERS),
    ("GET /api/runs/{run_id}/data/{block}.csv", VIEWERS),
    ("GET /api/runs/{run_id}/tables/{table}.xlsx", VIEWERS),
    ("GET /api/runs/{run_id}/data/{block}.xlsx", VIEWERS),
    (f"GET /api/runs/{{run_id}}{FIGURE}", VIEWERS),
    ("GET /api/runs/{run_id}/bundle.zip", VIEWERS),
    ("POST /api/runs/{run_id}/shares", EDITORS, {}),
]


@pytest.mark.parametrize("database_url", [None], ids=["sqlite"])
def test_the_table_knows_every_route(client):
    routes = set()
    for route in iter_route_contexts(client.http.app.routes):
        # A mount has no methods.
        path = route.path if route.methods else f"{route.path}/{{{route.path[1:]}_file}}"
        routes |= {f"{method} {path}" for method in (route.methods or {"GET"}) - {"HEAD"}}
    assert routes == {row[0].partition("?")[0] for row in TABLE}


@pytest.fixture
def world(lab, new_client):
    """The people, and the owner's things. Each thing's name says "Secret"."""
    owner = lab.user("owner")
    targets = ("drugs", "drugs.csv", "drug,targets\ndrugA,EGFR\n")
    panel = owner.panel([*small_files(), targets], name="Secret panel")
    draft, old_file = owner.draft(panel_id=panel["id"]), panel["files"][-1]
    owner.call("DELETE", f"/drafts/{draft['id']}/files/{old_file['id']}")
    panel = owner.save(draft)
    draft = owner.draft(panel_id=panel["id"])
    owner.call("PATCH", f"/drafts/{draft['id']}/files/{panel['files'][1]['id']}", {"name": "RNA"})
    with lab.services.writing() as session:
        session.add(notice := Notice(user_id=owner.id, text="Secret notice"))
    body = {"panel_id": panel["id"], "kind": "associate", "name": "Secret run"}
    run = owner.finished(owner.call("POST", "/runs", body))
    share = owner.call("POST", f"/runs/{run['id']}/shares", {"downloads": True})
    owner.save(owner.draft([("layer", "Secret layer.csv", small_files()[1][2])], purpose="library"))
    group = {"name": "Secret group", "lines": ["LINE1"]}
    people = {
        "owner": owner,
        "editor": lab.colleague(owner, panel, "editor"),
        "viewer": lab.colleague(owner, panel, "viewer"),
        "stranger": lab.user("stranger"),
        "administrator": lab.user(),
        "link holder": new_client(),
        "anonymous": new_client(),
    }
    wells = [("response", "wells.csv", screen(2).to_csv(index=False))]
    dosed = owner.panel(wells, "sensitive", name="Secret wells")
    for role in ("editor", "viewer"):
        lab.colleague(owner, dosed, role)
    invitation = people["administrator"].call("POST", "/users", {"name": "newcomer"})
    return people, {
        "panel_id": panel["id"],
        "dosed_id": dosed["id"],
        "number": 1,
        "run_id": run["id"],
        "trained_id": owner.result(panel, **QUICK)["id"],
        "short_id": owner.result(panel, "lacrosse", sweeps=20, chains=1, folds=3)["id"],
        "share_id": share["id"],
        "draft_id": owner.settled(draft)["id"],
        "notice_id": notice.id,
        "old_file_id": old_file["id"],
        "entry_id": owner.call("GET", "/library")[0]["id"],
        "group_id": owner.call("POST", f"/panels/{panel['id']}/groups", group)["id"],
        "token_id": owner.call("POST", "/account/tokens", {"name": "Secret token"})["id"],
        "user_id": people["viewer"].id,
        "file_id": panel["files"][1]["id"],
        "share_token": share["url"].rpartition("/")[2],
        "join_token": invitation["url"].rpartition("/")[2],
        "dataset_key": "hallmark",
        "static_file": "base.css",
        "manual_file": "index.html",
        "kind": "associate",
        "page": "drug",
        "table": "associations",
        "block": "volcano",
        "width": "one-column",
        "format": "txt",
    }


def rows_of(services):
    with services.engine.connect() as connection:
        return {
            table: connection.execute(select(table).order_by(*table.primary_key)).mappings().all()
            for table in Base.metadata.sorted_tables
        }


def put_back(services, rows):
    with services.engine.begin() as connection:
        for table in reversed(rows):
            connection.execute(table.delete())
        for table in filter(rows.get, rows):
            connection.execute(table.insert(), rows[table])


def ask(client, route, body, values):
    if CURVES in route:
        values = values | {"panel_id": values["dosed_id"], "block": "curves"}
    route = route.replace("{run_id}/continue", "{short_id}/continue")
    method, address = route.replace("{run_id}/model", "{trained_id}/model").split()
    body = body and {k: v.format(**values) if isinstance(v, str) else v for k, v in body.items()}
    response = client.http.request(
        method, address.format(**values), json=body, follow_redirects=False
    )
    client.http.cookies.clear()
    return response


def outcome_of(response):
    if response.url.path.startswith("/api/"):
        told_to_log_in = response.status_code == 401
    else:
        told_to_log_in = response.headers.get("location", "").startswith("/login")
    if told_to_log_in:
        return "l"
    return (
        "y" if response.status_code < 400 else {403: "f", 404: "n"}.get(response.status_code, "?")
    )


def test_each_route_answers_each_person_as_the_table_says(world, services, brief_reports):
    people, known = world
    missing = known | {name: "0" * 12 for name in known if name.endswith("_id")}
    before, found = rows_of(services), []
    secrets = re.compile("|".join(["Secret", known["panel_id"], known["run_id"]]))
    for route, _, *body in TABLE:
        body, outcomes = next(iter(body), None), ""
        token = known["join_token" if "/join" in route else "share_token"]
        for person in PEOPLE:
            values = known | {"token": token if person == "link holder" else "0" * 48}
            response = ask(people[person], route, body, values)
            outcomes += outcome_of(response)
            if outcomes[-1] == "n":
                absent = ask(people[person], route, body, missing | {"token": "1" * 48})
                assert response.text == absent.text, (route, person)
            if person in ("stranger", "administrator", "anonymous"):
                assert not secrets.search(response.text), (route, person)
            if person != "owner" and not route.startswith("GET /s/"):
                assert known["share_token"] not in response.text, (route, person)
            if not route.startswith("GET") and outcomes[-1] == "y":
                put_back(services, before)
        assert route.startswith("GET") or rows_of(services) == before, route
        found.append((route, outcomes))
    assert found == [row[:2] for row in TABLE]
