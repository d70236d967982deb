"""Long work on several cores. Short work starts no process."""

import gc
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_WORTH_A_WORKER = 0.3  # CPU-seconds; by the clock, a busy host would make short work seem long
_MOST_WORKERS = 8  # a login node has other users
_assignment: tuple[Callable[[Any], Any], Sequence[Any]]  # of a worker


def shared_out(work: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
    """Like `map`. Once the first items show that the rest will take long, other processes do the rest."""
    spent = 0.0
    for done, item in enumerate(items):
        if spent > _WORTH_A_WORKER and (workers := _workers_for(len(items) - done, spent / done)) > 1:
            yield from _in_processes(work, items[done:], workers)
            return
        began = time.process_time()
        answer = work(item)
        spent += time.process_time() - began
        yield answer


def _workers_for(count: int, seconds_each: float) -> int:
    import multiprocessing

    if multiprocessing.current_process().daemon:  # a worker of the user's own pool may start none
        return 1
    worth = int(count * seconds_each / _WORTH_A_WORKER)
    return min(len(os.sched_getaffinity(0)), _MOST_WORKERS, count, worth)


def _in_processes(work: Callable[[Item], Answer], items: Sequence[Item], workers: int) -> Iterator[Answer]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # Any other way to start them would run the script again that called `benchgrid.history`, and would
    # have to send them the items.
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _take_on, (work, items))
    try:
        yield from pool.map(_do, range(len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _take_on(work: Callable[[Any], Any], items: Sequence[Any]) -> None:
    global _assignment
    _assignment = work, items
    gc.freeze()  # searching the parent's objects for cycles would copy all of its memory
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the work
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_the_parent, daemon=True).start()


def _end_with_the_parent() -> None:
    """The worker of a killed process would wait for ever, and hold the locks that it has inherited."""
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(number: int) -> Any:
    work, items = _assignment
    return work(items[number])
