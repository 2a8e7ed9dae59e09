"""Fixtures for the tests that put a proxy between the browser and the app."""

import shutil

import pytest

from tests.browser.profiles import listening
from tests.browser.proxied.proxy import proxied_app
from tests.screens import FIRST_DRUGS, QUICK, screen_files, second_screen


@pytest.fixture(scope="session")
def proxy(tmp_path_factory):
    with proxied_app(tmp_path_factory.mktemp("proxied")) as proxy:
        yield proxy


@pytest.fixture(scope="session")
def screens(proxy):
    """Two simulated panels, and a finished run on the first, all of whose lines were tested."""
    response, (role, name, layer), samples = screen_files("SIMA", FIRST_DRUGS, 1, seed=1)
    tested = "\n".join(layer.splitlines()[:41])
    first = proxy.client.panel([response, (role, name, tested), samples], "sensitive")
    return first, second_screen(proxy.client), proxy.client.result(first, **QUICK)


@pytest.fixture(scope="session")
def caching_chromium(chromium):
    """With the back-forward cache, which Playwright turns off and the headless shell lacks."""
    browser = chromium.browser_type.launch(
        executable_path=shutil.which("chromium"),
        ignore_default_args=["--disable-back-forward-cache"],
    )
    yield browser
    browser.close()


@pytest.fixture
def open_page(request, proxy):
    """Opens a path, logged in. Requests may fail, but a script may not.

    Given "cache" as its parameter, Back takes pages from the back-forward cache.
    """
    proxy.cacheable = getattr(request, "param", "") == "cache"
    if proxy.cacheable:
        profile = request.getfixturevalue("caching_chromium").new_context()
    else:
        profile = request.getfixturevalue("profiles").empty(proxy.url)
    errors = []
    with profile as context, listening(context, weberror=lambda error: errors.append(error.error)):
        context.set_default_timeout(40_000)
        cookies = proxy.client.http.cookies
        context.add_cookies([{"name": n, "value": cookies[n], "url": proxy.url} for n in cookies])

        def open_page(path):
            page = context.new_page()
            page.goto(proxy.url + path)
            return page

        yield open_page
    assert errors == []
