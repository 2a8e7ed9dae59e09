import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.profiles import SHARING_FLAGS, Profiles, listening
from tests.deployments import admit_owner
from tests.needs import require

expect.set_options(timeout=40_000)


@pytest.fixture(scope="session")
def chromium():
    program = require(shutil.which("chromium"), "Chromium is not installed")
    # The same engine without the browser's own window, which takes a third of the time.
    program = shutil.which("chromium-headless-shell") or program
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=SHARING_FLAGS)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def profiles(chromium):
    return Profiles(chromium)


@pytest.fixture
def visit(profiles):
    """Opens an address in an empty browser. A console error or an outside request fails it."""
    faults, contexts = [], ExitStack()

    def visit(address, **options):
        origin = "/".join(address.split("/")[:3])
        context = contexts.enter_context(profiles.empty(origin, **options))
        context.set_default_timeout(40_000)
        # The holder of a share link has nothing but its address.
        if not address.startswith(f"{origin}/s/"):
            admit_owner(context)

        def check_request(request):
            if not request.url.startswith((f"{origin}/", "data:", "blob:")):
                faults.append(request.url)

        watch = listening(
            context,
            request=check_request,
            console=lambda said: said.type == "error" and faults.append(said.text),
            weberror=lambda error: faults.append(error.error),
        )
        contexts.enter_context(watch)
        page = context.new_page()
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(address)
        return page

    with contexts:
        yield visit
    assert faults == []
