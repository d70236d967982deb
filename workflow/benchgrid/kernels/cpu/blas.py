"""The threads of NumPy's BLAS."""

import os
import threading
from itertools import cycle

from ..core.model import Request, Skipped


def claim_blas(request: Request) -> str:
    """Pin each of the BLAS's threads to its own CPU, and describe it. Call this after a threaded product."""
    from threadpoolctl import threadpool_info

    cpus = request.cpus
    libraries = [library for library in threadpool_info() if library["user_api"] == "blas"]
    if not libraries:
        raise Skipped("NumPy has no BLAS whose threads can be counted")
    blas = libraries[0]
    if "threads" in request.params and blas["num_threads"] != len(cpus):
        raise Skipped(f"NumPy's BLAS runs {blas['num_threads']} threads, not the {len(cpus)} asked for")
    ours = {thread.native_id for thread in threading.enumerate()}
    workers = sorted({int(task) for task in os.listdir("/proc/self/task")} - ours)
    for task, cpu in zip([threading.get_native_id(), *workers], cycle(cpus)):
        os.sched_setaffinity(task, [cpu])
    name = " ".join(str(blas[key]) for key in ("internal_api", "version", "architecture") if blas.get(key))
    return f"{name}, {blas['num_threads']} threads"
