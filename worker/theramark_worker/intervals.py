"""Limits how often something happens, such as a warning about an outage that goes on."""

import math
import time


class Interval:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due_at = -math.inf

    def is_due(self) -> bool:
        """True at the first call, and then at most once in each interval."""
        if time.monotonic() <= self._due_at:
            return False
        self._due_at = time.monotonic() + self._seconds
        return True
