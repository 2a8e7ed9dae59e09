"""Times every feature through each interface, on simulated data, and prints Markdown tables.

    python -m benchmarks.features [--features NAME ...] [--sizes ...] [--interfaces ...]

Run it from the project's root, on a quiet machine. Each figure is one try, of a view or file that
is not cached, once the kernels are compiled. The browser and REST have a server each.
"""

import argparse
import logging
import shutil
import sys
import traceback
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

import psutil
from playwright.sync_api import expect, sync_playwright

from benchmarks.features import jobs
from benchmarks.features.by_command import Command
from benchmarks.features.by_rest import Rest
from benchmarks.features.in_browser import Browser
from benchmarks.features.in_python import Python
from benchmarks.features.interface import Time
from benchmarks.features.screens import SIZES, Screen, Size
from tests.deployments import Embedded, admit_owner

TITLES = {"browser": "Browser", "rest": "REST", "command": "Command", "python": "Python"}
# It has enough lines to need every kernel, and no file that another size has.
WARM_UP = Size(lines=240, drugs=9, features=400, plates=2)
PATIENCE_MS = 60_000


def start(name, folder, running):
    """Gives what makes the interface for a screen. Its programs stop with `running`."""
    if name in ("python", "command"):
        return Python if name == "python" else Command
    # The tests' servers give up on a silent worker sooner than a user's would.
    app = running.enter_context(Embedded(Path(mkdtemp(dir=folder)), THERAMARK_LAPSE_SECONDS="60"))
    if name == "rest":
        return partial(Rest, app=app)
    before = set(psutil.Process().children())
    playwright = running.enter_context(sync_playwright())
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    context = playwright.chromium.launch(executable_path=program).new_context()
    context.set_default_timeout(PATIENCE_MS)
    expect.set_options(timeout=PATIENCE_MS)
    admit_owner(context)
    programs = set(psutil.Process().children()) - before
    return partial(Browser, app=app, page=context.new_page(), programs=programs)


def attempt(interface, feature):
    """Its time, None if it is not offered, or the error. One failure should not cost the rest."""
    try:
        return interface.time(jobs.FEATURES[feature])
    except Exception as error:
        traceback.print_exc()
        return error


def warm_up(makers, screen, features):
    """Compile the kernels, and let each server and the browser load what they need."""
    interfaces = [Python(screen)]
    for name in makers.keys() & {"browser", "rest"}:
        interface = makers[name](screen)
        attempt(interface, "overview-page")
        interfaces.append(Rest(screen, interface.app))
    for interface, feature in product(interfaces, features):
        attempt(interface, feature)


def heading(interfaces, sizes, unit):
    names = [TITLES[name] for name in interfaces]
    titles = [*names, f"÷ Python, {sizes[-1]}", "Tenfold ÷ usual"]
    return (
        f"\n{unit}: {' / '.join(sizes)}. Ratios are in the order of the columns.\n\n"
        f"| Feature | {' | '.join(titles)} |\n|---|{'--:|' * len(titles)}"
    )


def row(feature, times, clock):
    """`times` is by interface and then by size. `clock` is a field of `Time`."""

    def seconds(time):
        if not isinstance(time, Time):
            return "failed"
        value = getattr(time, clock)
        return f"{value:.2f}" if value < 0.995 else f"{value:.1f}"

    def ratio(time, base):
        if not (isinstance(time, Time) and isinstance(base, Time) and getattr(base, clock)):
            return "–"
        return f"{getattr(time, clock) / getattr(base, clock):.1f}"

    def listed(ratios):
        return ", ".join(ratios) if set(ratios) - {"–"} else "–"

    cells = [
        " / ".join(map(seconds, own.values())) if any(own.values()) else "–"
        for own in times.values()
    ]
    largest = {name: [*own.values()][-1] for name, own in times.items()}
    python = largest.pop("python", None)
    cells.append(listed([ratio(time, python) for time in largest.values()]))
    cells.append(listed([ratio(own.get("tenfold"), own.get("usual")) for own in times.values()]))
    return f"| {feature} | {' | '.join(cells)} |"


def chosen():
    parser = argparse.ArgumentParser(description=__doc__)
    options = {"features": jobs.FEATURES, "sizes": SIZES, "interfaces": TITLES}
    for name, known in options.items():
        parser.add_argument(f"--{name}", nargs="+", choices=known, default=known)
    given = vars(parser.parse_args())
    return ([each for each in known if each in given[name]] for name, known in options.items())


def main():
    features, sizes, names = chosen()
    logging.getLogger("theramark").setLevel(logging.ERROR)
    for size in sizes:
        print(f"- {size.capitalize()}: {SIZES[size]}.")
    effort = ", ".join(f"`{name}={value}`" for name, value in jobs.EFFORT.items())
    print(f"- Effort: {effort}. All drugs for {', '.join(jobs.ON_ALL_DRUGS)}; 8 for lacrosse.")
    with TemporaryDirectory() as scratch, ExitStack() as running:
        folder, rows = Path(scratch), {}
        makers = {name: start(name, folder, running) for name in names}
        screens = {size: Screen.write(folder / size, SIZES[size]) for size in sizes}
        warm_up(makers, Screen.write(folder / "warm-up", WARM_UP), features)
        interfaces = {name: {s: makers[name](screens[s]) for s in sizes} for name in names}
        print(heading(names, sizes, "Seconds"), flush=True)
        for feature in features:
            rows[feature] = {
                name: {size: attempt(interface, feature) for size, interface in own.items()}
                for name, own in interfaces.items()
            }
            print(row(feature, rows[feature], "elapsed"), flush=True)
    print(heading(names, sizes, "CPU seconds of all processes"))
    print(*(row(feature, times, "cpu") for feature, times in rows.items()), sep="\n")
    every = (time for times in rows.values() for own in times.values() for time in own.values())
    return any(isinstance(time, Exception) for time in every)


if __name__ == "__main__":
    sys.exit(main())
