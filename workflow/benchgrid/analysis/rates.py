"""What a metric's name and unit say about how it depends on the size of a run."""

import re

from benchgrid.model.result import KernelInfo, Reading

# The counts that a kernel can scale along, the coarsest first.
_COUNTS = ("nodes", "gpus", "devices", "ranks", "ranks_per_node", "threads")
_PER_WORKER = re.compile(
    r"(?:(?<![a-z])per[_ -]?|/ ?)(node|gpu|device|rank|proc(?:ess)?|task|core|thread)s?(?![a-z])"
)
_PROGRESS = re.compile(
    r"(?:[fpnuµm]?s|tau|days?|years?|(?:time)?steps?|it|iter(?:ation)?s?) ?(?:/|[_ ]per[_ ])"
)


def worker_counts(kernel: KernelInfo) -> dict[str, str]:
    """Each name that holds a count in the kernel's cells, with the count that it holds."""
    own = {name: count for name, count in kernel.count_names.items() if name not in _COUNTS}
    return {
        name: count for count in _COUNTS for name in (count, *(name for name in own if own[name] == count))
    }


def is_work_rate(reading: Reading) -> bool:
    """Whether it tells work for each unit of time, which runs of different sizes can be compared by.

    Steps or simulated time do not measure work, since a step of a larger problem holds more of it.
    """
    names = reading.unit.lower(), reading.metric.lower()
    return reading.better == "higher" and not any(_PROGRESS.match(name) for name in names)


def is_per_worker(reading: Reading, axis: str) -> bool:
    """Whether it is the rate of one of the workers that `axis` multiplies, and not of all together."""
    labels = dict(reading.labels)
    if found := _PER_WORKER.search(f"{reading.metric} {reading.unit}".lower()):
        worker = found[1]
    elif "rank" in labels or labels.get("op", "").startswith(("star_", "single_")):  # HPC Challenge's names
        worker = "rank"
    else:
        return False
    if axis == "threads":
        return worker in ("core", "thread")
    return axis == "nodes" or worker != "node"
