"""A limit on the time and memory that a user's regular expression may take."""

import resource
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from benchgrid.parse.value import Invalid

# All times are CPU time, so a busy computer fails no pattern.
_TICK = 0.05
_SECONDS = 2.0
_SECONDS_FOR_EACH_CHARACTER = 5e-7
_SECONDS_FOR_EACH_MATCH = 1e-4
_MOST_KIB = 500_000

# These get only a moment more, or a thousand runs would each wait for the same mistake.
_runaways: set[str] = set()


class Allowance:
    def __init__(self, pattern: str, size: int) -> None:
        self._pattern = pattern
        self._seconds = (_TICK if pattern in _runaways else _SECONDS) + size * _SECONDS_FOR_EACH_CHARACTER
        self._first_peak = 0

    def matched(self) -> None:
        self._seconds += _SECONDS_FOR_EACH_MATCH

    def tick(self) -> None:
        self._seconds -= _TICK
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self._first_peak = self._first_peak or peak
        if peak - self._first_peak > _MOST_KIB:
            raise MemoryError
        if self._seconds < 0:
            _runaways.add(self._pattern)
            raise Invalid(
                f"the pattern {self._pattern} takes too long on this output; start it with fixed text, "
                r"and repeat no group that itself repeats, as (\w+\s*)+ does"
            )


class _Thread(threading.local):
    is_watched = False
    search: Allowance | None = None  # the one that is under way


_thread = _Thread()


def _tick(*_: object) -> None:
    search, _thread.search = _thread.search, None  # one that is ended here must not be ended again
    if search:
        search.tick()
        _thread.search = search


@contextmanager
def watching() -> Iterator[None]:
    """Runs the timer. Starting it takes longer than a short search, so many searches can share one."""
    if threading.current_thread() is not threading.main_thread():  # no other may handle signals
        yield
        return
    before = signal.signal(signal.SIGVTALRM, _tick)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
        _thread.is_watched = True
        yield
    finally:
        _thread.is_watched = False
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        # A last tick may be on its way, and by default it would end the process.
        signal.signal(signal.SIGVTALRM, before or signal.SIG_IGN)


@contextmanager
def bounded(pattern: str, size: int) -> Iterator[Allowance]:
    """Ends a search of `size` characters that runs away. Only a signal can interrupt `re`."""
    with nullcontext() if _thread.is_watched else watching():
        _thread.search = allowance = Allowance(pattern, size)
        try:
            yield allowance
        except MemoryError:
            raise Invalid(f"the pattern {pattern} takes too much memory on this output") from None
        finally:
            _thread.search = None
