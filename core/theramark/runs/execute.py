"""Runs an analysis in this process. Workers take the same steps through the ledger."""

import os
import shutil
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import NoReturn
from uuid import uuid4

import numpy as np
import pyarrow as pa
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from theramark.errors import InputError
from theramark.panel import Panel
from theramark.runs.analysis import Analysis, Frames, P, Progress, Unit
from theramark.runs.result import Result
from theramark.tables import Tables, write_parquet

_Parts = dict[str, Path]
# A finished table of no more bytes stays in memory.
_SMALL_BYTES = 100_000
_BAR = "{l_bar}{bar}| {elapsed} gone, {remaining} left"


def one_blas_thread() -> AbstractContextManager[object]:
    """Units run side by side, and BLAS's thread count would change the last digits of a sum."""
    limits: AbstractContextManager[object] = _thread_pools().limit(limits=1)
    return limits


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401  # Its own BLAS must be loaded before it can be limited.

    return ThreadpoolController()


def plan_units(analysis: Analysis[P], panel: Panel, parameters: P) -> list[Unit]:
    if obstacle := analysis.obstacle(panel):
        raise InputError(obstacle)
    return analysis.plan(panel, parameters)


def execute(
    analysis: Analysis[P],
    panel: Panel,
    parameters: P,
    *,
    jobs: int | None = None,
    progress: bool = True,
) -> Result:
    """Compute every unit on `jobs` threads (by default one per core) and combine them."""
    # A copy is screened afresh, in case its frames were changed in place since an earlier run.
    panel = parameters.narrow(replace(panel))
    units = plan_units(analysis, panel, parameters)
    planned: set[str] = set()
    parts: dict[str, list[Path] | list[pa.Table]] = defaultdict(list)
    failures: dict[str, str] = {}
    tables = Tables(analysis.tables, parts)
    # Rows wait on disk, so that a table may be larger than memory.
    folder = Path(mkdtemp(prefix="theramark-"))
    weakref.finalize(tables, shutil.rmtree, folder, ignore_errors=True)

    def compute(unit: Unit, report: Progress) -> _Parts:
        return _store(analysis, analysis.compute(panel, parameters, unit, report), folder)

    bar = tqdm(total=0, desc=analysis.kind, bar_format=_BAR, disable=not progress, smoothing=0)
    with one_blas_thread(), bar:
        while units:
            planned.update(unit.key for unit in units)
            outcomes = _compute_all(compute, units, jobs, bar)
            for unit, outcome in zip(units, outcomes, strict=True):
                if isinstance(outcome, InputError):
                    failures[unit.label] = str(outcome)
                    continue
                for name, part in outcome.items():
                    parts[name].append(part)
            if not parts:
                raise InputError(next(iter(failures.values())))
            further = analysis.extend(panel, parameters, tables)
            units = [unit for unit in further if unit.key not in planned]
        combined = analysis.finish(panel, parameters, tables)
    for name, frame in combined.items():
        parts[name] = [_keep(analysis.tables[name].to_arrow(frame), folder)]
    return Result(analysis, parameters, tables, failures, panel)


def _compute_all(
    compute: Callable[[Unit, Progress], _Parts],
    units: Sequence[Unit],
    jobs: int | None,
    bar: "tqdm[NoReturn]",
) -> list[_Parts | InputError]:
    interrupted = threading.Event()
    bar_lock = threading.Lock()
    # Whole ticks, since sums of fractions would overshoot the total.
    ticks = {unit.key: 1 + round(1000 * unit.seconds) for unit in units}
    bar.total = bar.n + sum(ticks.values()) + round(1000 * sum(u.seconds_after for u in units))

    def attempt(unit: Unit) -> _Parts | InputError:
        shown = 0

        def report(share: float) -> None:
            nonlocal shown
            if interrupted.is_set():
                raise CancelledError
            reached = max(shown, int(min(share, 1) * ticks[unit.key]))
            with bar_lock:
                bar.update(reached - shown)
            shown = reached

        try:
            return compute(unit, report)
        except InputError as error:
            return error
        finally:
            report(1)

    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        try:
            return list(pool.map(attempt, units))
        finally:
            interrupted.set()


def _store(analysis: Analysis[P], frames: Frames, folder: Path) -> _Parts:
    return {name: _write(analysis.tables[name].to_arrow(frames[name]), folder) for name in frames}


def _keep(table: pa.Table, folder: Path) -> Path | pa.Table:
    if table.get_total_buffer_size() > _SMALL_BYTES:
        return _write(table, folder)
    # A copy, as a column may share its memory with the user's panel.
    return table.take(np.arange(table.num_rows))


def _write(table: pa.Table, folder: Path) -> Path:
    path = folder / f"{uuid4()}.parquet"
    write_parquet(table, path)
    return path
