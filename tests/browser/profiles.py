"""Browser profiles that are emptied and used again.

A new profile has a process of its own, which takes over a second to compile plotly.js.
"""

from collections import defaultdict
from contextlib import contextmanager

# A profile's tabs then share one process, which keeps what it has compiled.
SHARING_FLAGS = ["--process-per-site", "--js-flags=--no-flush-bytecode"]


class Profiles:
    def __init__(self, browser):
        self._browser = browser
        # By origin, each idle profile's one tab, which keeps its process alive.
        self._idle = defaultdict(list)

    @contextmanager
    def empty(self, origin, **options):
        """A context with no cookie, stored value or history, which nobody else is using."""
        if options or not origin.startswith("http"):
            with self._browser.new_context(**options) as context:
                yield context
            return
        if self._idle[origin]:
            keeper = self._idle[origin].pop()
        else:
            keeper = self._browser.new_context().new_page()
            keeper.goto(f"{origin}/static/base.css")
        yield keeper.context
        for page in keeper.context.pages:
            if page is not keeper:
                page.close()
        keeper.context.clear_cookies()
        keeper.evaluate("localStorage.clear()")
        self._idle[origin].append(keeper)


@contextmanager
def listening(context, **listeners):
    for event, listener in listeners.items():
        context.on(event, listener)
    yield
    for event, listener in listeners.items():
        context.remove_listener(event, listener)
