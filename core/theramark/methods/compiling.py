"""numba's `njit`, with a cache that notices a change in anything that a kernel's module imports.

numba compiles constants and functions of other modules into a kernel, yet looks only at the
kernel's own file. After an upgrade it would go on computing with the old ones.
"""

import ast
import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from filelock import FileLock
from numba.core import caching
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

_PACKAGE = Path(__file__).parents[1]
_configuring = threading.Lock()
# For another process's compiler, which may have been suspended.
_PATIENCE_SECONDS = 60
# No kernel is called from C, and the wrapper for that is slow to compile.
_ALWAYS: dict[str, Any] = {"no_cfunc_wrapper": True}
_FAST: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    # Free to reorder sums, so that they vectorise, but not to assume that NaN is absent.
    "fastmath": {"reassoc", "contract"},
}

Decorator = Callable[[Callable[..., Any]], Any]


def load_compiler() -> None:
    """Load what numba would at a process's first kernel."""
    cpu_target.typing_context.refresh()
    cpu_target.target_context.refresh()


def fast_kernel(**options: Any) -> Decorator:
    """For a function that Python calls."""
    return njit(**_FAST | {"cache": True} | options)


def fast_helper(**options: Any) -> Decorator:
    """For a function that only kernels call."""
    return njit(**_FAST | {"no_cpython_wrapper": True} | options)


def njit(**options: Any) -> Decorator:
    def compile_lazily(function: Callable[..., Any]) -> Any:
        # The setting is numba's as a whole, so a user's own kernels get it back.
        with _configuring:
            usual, numba.config.CACHE_LOCATOR_CLASSES = numba.config.CACHE_LOCATOR_CLASSES, _PLACES
            try:
                kernel = numba.njit(**_ALWAYS | options)(function)  # noqa: TID251
            finally:
                numba.config.CACHE_LOCATOR_CLASSES = usual
        if options.get("cache") and not numba.config.DISABLE_JIT:
            _take_turns(kernel)
        return kernel

    return compile_lazily


def _take_turns(kernel: Any) -> None:
    """Of the processes that need a kernel at once, one compiles it and the others then load it."""
    load_or_compile = kernel.compile
    path = Path(kernel.stats.cache_path, f"{kernel.__module__}.{kernel.__name__}.lock")

    def in_turn(signature: Any) -> Any:
        # numba's lock comes first, as it does when one kernel's compiler asks for another.
        with global_compiler_lock, ExitStack() as turn:
            # Without a turn, work is only repeated.
            with suppress(OSError, NotImplementedError):
                turn.enter_context(FileLock(path, timeout=_PATIENCE_SECONDS))
            return load_or_compile(signature)

    kernel.compile = in_turn


class _StampedWithImports:
    _py_file: str

    def get_source_stamp(self) -> str:
        return _stamp(Path(self._py_file))


class InCacheDir(_StampedWithImports, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    pass


class BesideSource(_StampedWithImports, caching.InTreeCacheLocator):  # type: ignore[misc]
    pass


class InUsersCache(_StampedWithImports, caching.UserWideCacheLocator):  # type: ignore[misc]
    pass


_PLACES = ",".join(f"{__name__}.{p.__name__}" for p in (InCacheDir, BesideSource, InUsersCache))


@cache
def _stamp(source: Path) -> str:
    reached, waiting = set(), [source]
    while waiting:
        if (path := waiting.pop()) not in reached:
            reached.add(path)
            waiting += _imported_by(path)
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(reached))).hexdigest()


@cache
def _imported_by(source: Path) -> list[Path]:
    """The files of this package. Imports inside functions give a kernel nothing."""
    modules = [name.split(".") for name in _imported_names(ast.parse(source.read_bytes()))]
    paths = [_PACKAGE.joinpath(*parts[1:]) for parts in modules if parts[0] == _PACKAGE.name]
    files = (file for path in paths for file in (path.with_suffix(".py"), path / "__init__.py"))
    return [file for file in files if file.is_file()]


def _imported_names(module: ast.Module) -> Iterator[str]:
    for node in module.body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}{end}" for end in ("", *(f".{a.name}" for a in node.names)))
