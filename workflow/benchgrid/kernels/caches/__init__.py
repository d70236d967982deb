"""The bandwidth and the load latency of each cache level, and of memory."""

from collections.abc import Iterator

from ..core.host import require_memory
from ..core.model import Case, Request
from ..core.numbers import PRECISION
from ..cpu.team import Team
from . import bandwidth, latency
from .sizes import HUGE_PAGE, sets_for_latency, working_sets


def on_cpu(request: Request, team: Team) -> Iterator[Case]:
    """All workers stream at once. The first measures the latency alone, with no other traffic."""
    precision, alone = PRECISION[request.precision], Team(team.cpus[:1])
    if "size" in request.params:
        size = request.count("size", 0) * precision.bytes
        level = team.caches.holder(size)
        shared = own = {level: size // team.size}
    else:
        shared, own = working_sets(team.cpus), sets_for_latency(alone.cpus[0])
    for level, each in shared.items():
        require_memory(team.size * (each + 2 * HUGE_PAGE))
        yield bandwidth.case(level, each, precision, team)
    for level, size in own.items():
        require_memory(2 * size + 2 * HUGE_PAGE)
        yield latency.case(level, size, alone)
