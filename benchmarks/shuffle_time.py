"""The time of one shuffle within a whole `predict` run. It uses only what 0.2.0 also has."""

import pickle
import resource
import subprocess
import sys
import time
from functools import partial

import pandas as pd
from start import environment_of

from theramark import Layer, Panel, predict

SECONDS = 4


def mean_seconds(work, seconds=SECONDS):
    start, runs = time.process_time(), 0
    while time.process_time() - start < seconds:
        work()
        runs += 1
    return (time.process_time() - start) / runs


def time_predict(x, y, model, shuffles, scale="log-ratio", seconds=SECONDS):
    """Seconds per shuffle of a whole `predict` run, and the process's peak memory in MB."""
    values = pd.DataFrame(x).rename(index=str, columns=str)
    response = pd.DataFrame({"drug": y}, values.index)
    panel = Panel(response, "sensitive", {"layer": Layer(values, "other", scale)})
    options = {"model": model, "folds": 10, "repeats": 1, "early_stop": False, "jobs": 1}
    run = partial(predict, panel, progress=False, **options)
    run(permutations=1)  # Compiles the kernels.
    each = mean_seconds(partial(run, permutations=shuffles), seconds) / shuffles
    return each, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def time_predict_in(checkout, *case):
    """`time_predict` with that checkout's Theramark, in a process of its own."""
    command, environment = [sys.executable, __file__], environment_of(checkout)
    printed = subprocess.check_output(command, input=pickle.dumps(case), env=environment)
    return [float(number) for number in printed.split()]


if __name__ == "__main__":
    print(*time_predict(*pickle.load(sys.stdin.buffer)))
