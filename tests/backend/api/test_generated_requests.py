"""Schemathesis on the app's own schema: no request ends in a fault.

For a long search, set THERAMARK_TEST_EXAMPLES to the requests wanted for each route, such as 100.
"""

import json
import os
import re
from functools import cache
from urllib.parse import quote, urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode

from tests.backend.api.test_routes import put_back, rows_of
from tests.client import ADMIN, small_files

EXAMPLES = int(os.environ.get("THERAMARK_TEST_EXAMPLES", "3"))
# The databases, and Python's encoders, each take these differently.
AWKWARD = ["a\x00b", "\ud800", 2**70]
if EXAMPLES > 3:
    AWKWARD += [2**63, -(2**70), 1e308, float("nan"), float("inf"), "é" * 5000]


@pytest.fixture
def known(lab):
    """A real value for each name that an address or a body may have."""
    owner = lab.user()
    panel = owner.panel(small_files())
    run = owner.result(panel, "associate")
    owner.save(owner.draft(small_files()[1:], purpose="library"))
    group = {"name": "Group", "lines": ["LINE1"]}
    return {
        "panel_id": panel["id"],
        "run_id": run["id"],
        "share_id": owner.call("POST", f"/runs/{run['id']}/shares", {})["id"],
        "draft_id": owner.draft(panel_id=panel["id"])["id"],
        "entry_id": owner.call("GET", "/library")[0]["id"],
        "group_id": owner.call("POST", f"/panels/{panel['id']}/groups", group)["id"],
        "token_id": owner.call("POST", "/account/tokens", {"name": "Token"})["id"],
        "user_id": lab.colleague(owner, panel, "viewer").id,
        "file_id": panel["files"][1]["id"],
        "dataset_key": "hallmark",
        "page": "overview",
        "table": "associations",
        "block": "volcano",
        "lines": ["LINE1"],
    }


def with_real(values, known):
    if not isinstance(values, dict):
        return values
    return {name: known.get(name, value) for name, value in values.items()}


def variants(value, awkward, place=()):
    """The value with each of its leaves replaced in turn, or a key added; and the place of each."""
    if isinstance(value, dict):
        for key, inner in value.items():
            for at, changed in variants(inner, awkward, (*place, key)):
                yield at, {**value, key: changed}
        if place[:1] == ("body",):
            yield place, {**value, str(awkward): next(iter(value.values()), [])}
    elif isinstance(value, list):
        for at, changed in variants(next(iter(value), ""), awkward, (*place, 0)):
            yield at, [changed]
    else:
        yield place, awkward


@st.composite
def requests(draw, operation):
    case = draw(st.one_of([operation.as_strategy(mode) for mode in GenerationMode]))
    body = case.body if isinstance(case.body, dict | list | str | int | float) else None
    parts = {"path": case.path_parameters or {}, "query": case.query or {}, "body": body}
    # Mostly real ids, or few requests would get further than a 404.
    return operation, parts, draw(st.integers(0, 4)) < 4


@cache
def generated(schema):
    """Each request's operation and parts, and whether it takes real ids."""
    # Python's regular expressions cannot read the patterns of names, so any text is tried.
    schema = re.sub(r'"pattern": "\^\\\\P\{\w+}\*\$"', '"pattern": ""', schema)
    quick = settings(
        max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck)
    )
    found = []

    def keep(request):
        found.append(request)

    for operation in schemathesis.openapi.from_dict(json.loads(schema)).get_all_operations():
        seed(0)(quick(given(requests(operation.ok()))(keep)))()
    return found


def address_of(operation, parts):
    def filled(name):
        return quote(str(parts["path"].get(name[1])), safe="%", errors="surrogatepass")

    query = urlencode(parts["query"], doseq=True, errors="surrogatepass")
    return "?".join([re.sub(r"\{(\w+)}", filled, operation.path), query])


def test_only_broken_text_is_refused(client):
    groups = f"/panels/{client.call('POST', '/panels/demo')['id']}/groups"
    for line, is_broken in {"\ud800": True, "\\\x00": True, "\\u0000": False, "🧫": False}.items():
        body = json.dumps({"name": "Group", "lines": [line]})
        headers = {"Content-Type": "application/json"}
        reason = client.refusal("POST", groups, content=body, headers=headers)
        assert ("NUL" if is_broken else "no cell line") in reason


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("database_url", ["sqlite", "postgres"], indirect=True)
def test_no_request_ends_in_a_fault(lab, known, new_client, services, caplog, brief_reports):
    headers = {"Content-Type": "application/json", **lab.user(ADMIN).http.headers}
    http = new_client(headers=headers, raise_server_exceptions=False).http
    before, faults, answers = rows_of(services), {}, []

    tried, awkwards = set(), AWKWARD
    if services.engine.name == "sqlite":
        # Text that Postgres takes, SQLite takes too. Each has its own limits on numbers.
        awkwards = [value for value in AWKWARD if not isinstance(value, str)]

    def send(operation, parts):
        """No unit is ever worked on here, so asking for CCLE downloads nothing."""
        method, address = operation.method.upper(), address_of(operation, parts)
        body = None if parts["body"] is None else json.dumps(parts["body"], default=str)
        answer = http.request(method, address, content=body)
        http.cookies.clear()
        answers.append(answer.status_code)
        if answer.status_code >= 500:
            error = [record.exc_info[1] for record in caplog.records if record.exc_info][-1]
            faults[method, operation.path, repr(error)[:120]] = address[:300], str(body)[:500]
        elif method != "GET" and answer.is_success:
            put_back(services, before)
        return answer.status_code

    def send_with_variants(operation, parts):
        if send(operation, parts) >= 400:
            return
        for awkward in awkwards:
            for place, changed in variants(parts, awkward):
                # Ids in addresses all take one way, so each name of one is tried once.
                where = place if place[0] == "path" else (operation.label, place)
                if (where, awkward) not in tried:
                    tried.add((where, awkward))
                    send(operation, changed)

    for operation, parts, is_real in generated(json.dumps(http.app.openapi())):
        real = {name: with_real(part, known) for name, part in parts.items()}
        send_with_variants(operation, real if is_real else parts)
    print(f"{len(answers)} requests, of which {sum(code < 400 for code in answers)} succeeded")
    assert not faults, "\n".join(map(ascii, faults.items()))
    assert sum(code < 400 for code in answers) > len(answers) / 10
