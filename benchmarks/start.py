"""How long Theramark takes to start, beside an earlier checkout.

    python benchmarks/start.py [--earlier CHECKOUT] [--rounds N]

The demo is timed from `theramark serve`, on an empty data folder and with no kernel compiled, to
its result page. Its CPU time is that of the server and its workers.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pandas as pd
import psutil

PACKAGES = ("core", "backend", "frontend", "worker", "migrations", "cli")
THERAMARK = [sys.executable, "-m", "theramark_cli"]


def checkouts(earlier):
    """This one, and the `earlier` one if it is given."""
    return {"Now": Path(__file__).resolve().parents[1]} | (
        {"Earlier": earlier.resolve()} if earlier else {}
    )


def environment_of(checkout):
    return os.environ | {"PYTHONPATH": os.pathsep.join(str(checkout / p) for p in PACKAGES)}


def time_command(command, environment):
    start, before = time.perf_counter(), os.times()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    after = os.times()
    cpu = sum(after[2:4]) - sum(before[2:4])
    return {"elapsed": time.perf_counter() - start, "cpu": cpu}


def time_demo(environment):
    with TemporaryDirectory() as folder:
        command = [*THERAMARK, "serve", "--no-browser", "--port=0", f"--data-dir={folder}/data"]
        empty_cache = environment | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}
        start = time.perf_counter()
        with psutil.Popen(command, env=empty_cache, stdout=subprocess.PIPE, text=True) as server:
            try:
                run_demo(server.stdout.readline())
                processes = [server, *server.children(recursive=True)]
                cpu = sum(sum(process.cpu_times()[:2]) for process in processes)
                return {"elapsed": time.perf_counter() - start, "cpu": cpu}
            finally:
                server.terminate()


def run_demo(announcement):
    """As a browser would. 0.2.0 printed no token."""
    origin, token = re.search(r"(http://[\d.:]+)(?:/\?token=(\S+))?", announcement).groups()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    with httpx.Client(base_url=origin, headers=headers, timeout=60, trust_env=False) as http:
        http.get("/").raise_for_status()
        run = http.post("/api/runs/demo").raise_for_status().json()
        while run["status"]["state"] in ("queued", "running"):
            time.sleep(0.25)
            run = http.get(f"/api/runs/{run['id']}").json()
        assert "<plot-figure" in http.get(f"/runs/{run['id']}").text, run


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    given, rows = parser.parse_args(), []
    commands = {
        "import pandas": [sys.executable, "-c", "import pandas"],
        "theramark --help": [*THERAMARK, "--help"],
    }
    for _ in range(given.rounds):
        for side, checkout in checkouts(given.earlier).items():
            environment = environment_of(checkout)
            times = {work: time_command(line, environment) for work, line in commands.items()}
            times["the demo"] = time_demo(environment)
            rows += [{"work": work, "side": side, **each} for work, each in times.items()]
    print(pd.DataFrame(rows).groupby(["work", "side"]).median().round(2).to_string())


if __name__ == "__main__":
    main()
