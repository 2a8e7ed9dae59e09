"""What the four interfaces share: a screen, and a stopwatch."""

import os
import time
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import NamedTuple

import psutil


class Time(NamedTuple):
    elapsed: float
    cpu: float


class Interface:
    """Its methods are those that `jobs.FEATURES` calls.

    Each prepares what a user would have already, and does the rest inside `timed`. One that times
    nothing is of a feature that the interface lacks.
    """

    def __init__(self, screen, programs=()):
        """`programs` are the running processes that do its work, with their children."""
        self.screen, self._programs, self._time = screen, programs, None

    def time(self, feature):
        self._time = None
        feature(self)
        return self._time

    @contextmanager
    def timed(self):
        others = self._cpu_of_others()
        start, own = time.perf_counter(), time.process_time()
        yield
        elapsed, own = time.perf_counter() - start, time.process_time() - own
        self._time = Time(elapsed, own + self._cpu_of_others() - others)

    def _cpu_of_others(self):
        ended = os.times()
        seconds = ended.children_user + ended.children_system
        for program in self._programs:
            for process in (program, *program.children(recursive=True)):
                with suppress(psutil.NoSuchProcess):
                    seconds += sum(process.cpu_times()[:4])
        return seconds

    def _not_offered(self, *_):
        pass

    import_matrices = import_plates = run = explore = _not_offered
    report = table = figure = share = bundle = _not_offered


class WithPanels(Interface):
    """One that keeps its panels between features. It makes them with `load` and `load_plates`."""

    def import_matrices(self):
        with self.timed():
            self.panel = self.load("own")

    def import_plates(self):
        with self.timed():
            self.plates = self.load_plates()

    @cached_property
    def panel(self):
        return self.load("own")

    @cached_property
    def other(self):
        return self.load("other")

    @cached_property
    def plates(self):
        return self.load_plates()
