"""Timing of library calls that return when their work is done."""

import time
from collections.abc import Callable

from .model import Run


def host_timer(call: Callable[[], object]) -> Run:
    def run(iterations: int) -> float:
        start = time.perf_counter()
        for _ in range(iterations):
            call()
        return time.perf_counter() - start

    return run
