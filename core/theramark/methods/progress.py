"""How long work reports to whoever started it."""

from collections.abc import Callable

# Called with the share that is done, from 0 to 1. It may raise to stop the work.
Progress = Callable[[float], None]


def ignore_progress(share: float) -> None:
    """For a caller that does not listen."""
