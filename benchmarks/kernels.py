"""Alternate each built-in CPU kernel with its peer, and print their ratios with 95% intervals.

All comparisons take turns. One stops when its interval no longer holds its target, and those that are close
get the most rounds. Run it on a quiet machine. It needs gcc, likwid-bench and PyTorch, and exits 1 on a miss.
"""

import argparse
import itertools
import math
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import dataclass, field

from kernel_peers import programs
from kernel_peers.programs import CPUS, Unavailable, builtin
from scipy.special import stdtrit

from benchgrid.kernels.caches.sizes import working_sets
from benchgrid.kernels.core.numbers import PRECISION

FEWEST_ROUNDS = 3
# Each row: what is compared with one peer, by which metric, that peer, and the target.
COMPARISONS = [
    (["peak"], "flops", "likwid peakflops", 0.95),
    (["triad", "vector op=add", "vector op=compound"], "bandwidth", "likwid stream", 0.95),
    (["vector op=axpy"], "bandwidth", "likwid daxpy", 0.95),
    (["vector op=dot"], "bandwidth", "likwid ddot", 0.95),
    (["gemm"], "flops", "library gemm", 0.97),
    (["spmv"], "flops", "library spmv", 1.0),
    (["pairs"], "flops", "C pairs", 0.9),
    (["particles"], "throughput", "C particles", 0.9),
    (["eemumu simd=avx2"], "throughput", "own simd=none", 2.5),
    (["eemumu simd=avx2"], "throughput", "own fp64", 1.6),
]
# Those of likwid-bench that move every byte that they count.
BANDWIDTH_FAMILIES = ("load", "store", "copy", "update", "ddot", "daxpy", "stream", "triad")
DEFAULT_KERNELS = ("peak", "triad", "gemm", "spmv")


def geometric_mean(ratios):
    """With the ends of its 95% interval."""
    logs = list(map(math.log, ratios))
    mean, count = statistics.fmean(logs), len(logs)
    reach = stdtrit(count - 1, 0.975) * statistics.stdev(logs) / math.sqrt(count) if count > 1 else math.inf
    return math.exp(mean), math.exp(mean - reach), math.exp(mean + reach)


@dataclass
class Row:
    """Our figure in each round, and those of the peers that are still in the race."""

    target: float | None
    unit: str = "G/s"
    ours: list = field(default_factory=list)
    theirs: dict = field(default_factory=lambda: defaultdict(list))

    def add(self, ours, theirs):
        self.ours.append(ours)
        for peer, figure in theirs.items():
            self.theirs[peer].append(figure)

    def rivals(self):
        """The peers that stay in the race, the best first. One slow round must not put a peer out."""
        medians = {peer: statistics.median(x) for peer, x in self.theirs.items() if len(x) == len(self.ours)}
        ranked = sorted(medians, key=medians.get, reverse=True)
        if len(self.ours) < FEWEST_ROUNDS:
            return ranked
        return [peer for peer in ranked[:2] if max(self.theirs[peer]) >= 0.9 * medians[ranked[0]]]

    def ratios(self):
        """Round by round, since a machine's speed drifts."""
        return [a / b for a, b in zip(self.ours, self.theirs[self.rivals()[0]], strict=True)]

    def ratio(self):
        return geometric_mean(self.ratios())

    def is_close(self):
        """Whether it seems to miss its target, or to meet it by less than 3%."""
        ratio = self.ratio()[0]
        return bool(self.target) and (
            ratio > self.target / 1.03 if self.unit == "s" else ratio < self.target * 1.03
        )

    def verdict(self):
        if self.target is None:
            return ""
        _, low, high = self.ratio()
        if len(self.ours) < FEWEST_ROUNDS or low < self.target < high:
            return "undecided"
        return "met" if (high <= self.target if self.unit == "s" else low >= self.target) else "MISSED"


class Trial:
    """Rows that are measured together, by a function that adds one round to each."""

    def __init__(self, name, precision, threads, one_round):
        self.name, self.precision, self.threads, self._one_round = name, precision, threads, one_round
        self.rows, self.rounds, self.seconds, self.failure = {}, 0, 0.0, ""

    def run(self):
        start = time.monotonic()
        try:
            self._one_round(self.rows, self.precision, self.threads)
        except Unavailable as reason:
            self.failure = str(reason)
        self.rounds, self.seconds = self.rounds + 1, time.monotonic() - start

    def turn(self):
        """The trial with the lowest goes next."""
        return self.rounds * (1 if any(row.is_close() for row in self.rows.values()) else 2.5)

    def is_open(self, rounds):
        """Stopping at the first verdict is quick, but errs more often than a fixed number of `rounds`."""
        undecided = any(row.verdict() == "undecided" for row in self.rows.values())
        return not self.failure and (self.rounds < rounds if rounds else not self.rounds or undecided)


def against_peer(settings, metric, peer, target, args):
    kind, name = peer.split()

    def rate(each, ours, precision, threads):
        if kind == "likwid":
            return programs.likwid_like(each, ours, precision, threads)
        if kind == "C":
            return programs.in_c(each, ours, precision, threads, args.folder)
        if kind == "library":
            return programs.library(each, ours, precision, threads)
        other = ("eemumu simd=avx2", each) if each == "fp64" else (f"eemumu {each}", precision)
        return builtin(*other, threads)["throughput"]

    def one_round(rows, precision, threads):
        reports = {setting: builtin(setting, precision, threads) for setting in settings}
        peers = programs.likwid_kernels(name, precision, args.every_width) if kind == "likwid" else [name]
        peers = rows[settings[0]].rivals() if rows else peers
        theirs = {each: rate(each, reports[settings[0]], precision, threads) for each in peers}
        for setting, report in reports.items():
            rows.setdefault(setting, Row(target)).add(report[metric], theirs)

    return one_round


def cache_levels(args):
    def one_round(rows, precision, threads):
        report = builtin("caches", precision, threads)
        for level in working_sets(CPUS[:threads]):
            rate, size = report[f"bandwidth {level}"], report[f"working_set {level}"]
            row = rows.setdefault(f"caches {level}", Row(0.95))
            peers = row.rivals() or [
                name
                for family in BANDWIDTH_FAMILIES
                for name in programs.likwid_kernels(family, precision, args.every_width, level == "memory")
            ]
            iterations = programs.PEER_SECONDS * rate / size / 2
            row.add(rate, {name: programs.likwid(name, size, iterations, threads) for name in peers})

    return one_round


def node_time(args):
    """The wall time of a repeat of each default kernel. `spmv` has grown, so it runs at both sizes."""

    def seconds(setting, precision, threads, **env):
        start = time.perf_counter()
        builtin(setting, precision, threads, **env)
        return time.perf_counter() - start

    def one_round(rows, precision, threads):
        earlier = programs.package_at(args.earlier, args.folder)
        if not rows:  # a job compiles in its first repeat only
            for kernel, env in itertools.product(DEFAULT_KERNELS, ({}, {"PYTHONPATH": earlier})):
                builtin(f"{kernel} size=64 iterations=1", precision, threads, **env)
        now, before = {}, {}
        for kernel in DEFAULT_KERNELS:
            before[kernel] = seconds(kernel, precision, threads, PYTHONPATH=earlier)
            now[kernel] = seconds(kernel, precision, threads)
            rows.setdefault(f"time of {kernel}", Row(None, "s")).add(
                now[kernel], {args.earlier: before[kernel]}
            )
        same_size = now | {"spmv": seconds(f"spmv size={64**3}", precision, threads)}
        for name, own in (("time of all four", now), ("time of all four, old sizes", same_size)):
            rows.setdefault(name, Row(0.7, "s")).add(sum(own.values()), {args.earlier: sum(before.values())})

    return one_round


def names_of(setting):
    """A setting is chosen by its kernel, or by its operation."""
    return {word.removeprefix("op=") for word in setting.split() if "=" not in word or word.startswith("op=")}


def trials_of(args):
    def is_wanted(setting):
        return not args.kernels or not names_of(setting).isdisjoint(args.kernels)

    for precision, threads in itertools.product(args.precisions, args.threads):
        if is_wanted("node-time"):
            yield Trial("node-time", precision, threads, node_time(args))
        # likwid-bench has most of its kernels in fp64 only.
        if precision == "fp64" and is_wanted("caches"):
            yield Trial("caches", precision, threads, cache_levels(args))
            size = working_sets(CPUS[:threads])["L1"] * threads // (3 * PRECISION[precision].bytes)
            in_l1 = against_peer([f"triad size={size}"], "bandwidth", "likwid stream", 0.95, args)
            yield Trial("triad in L1", precision, threads, in_l1)
        for settings, metric, peer, target in COMPARISONS:
            if (wanted := list(filter(is_wanted, settings))) and peer != f"own {precision}":
                yield Trial(
                    ", ".join(wanted), precision, threads, against_peer(wanted, metric, peer, target, args)
                )


def show(trials):
    titles = ("Kernel", "Precision", "Threads", "Ours", "Peer", "Its", "Ratio", "95%", "Rounds", "Target")
    print(f"| {' | '.join(titles)} |\n{'|---' * len(titles)}|")
    for trial in trials:
        if trial.failure or not trial.rounds:
            print(
                f"| {trial.name} | {trial.precision} | {trial.threads} | {trial.failure or 'no time left'} |"
            )
            continue
        for name, row in trial.rows.items():
            peer, (ratio, low, high), scale = row.rivals()[0], row.ratio(), 1 if row.unit == "s" else 1e9
            ours, theirs = (
                f"{statistics.median(x) / scale:.4g} {row.unit}" for x in (row.ours, row.theirs[peer])
            )
            figures = f"{ours} | {peer} | {theirs} | {ratio:.2f} | {low:.2f} to {high:.2f} | {len(row.ours)}"
            target = f"{row.target or ''} {row.verdict()}"
            print(f"| {name} | {trial.precision} | {trial.threads} | {figures} | {target} |")


def show_pooled(trials):
    """Each comparison over all of its precisions and thread counts."""
    pooled = defaultdict(list)
    for trial in trials:
        for name, row in trial.rows.items():
            pooled[trial.name if trial.name == "triad in L1" else name, row.target].append(row)
    print("\n| Kernel | Ratio | 95% | Lowest and highest setting | Rounds | Target |\n" + "|---" * 6 + "|")
    for (name, target), rows in pooled.items():
        ratios, each = [ratio for row in rows for ratio in row.ratios()], [row.ratio()[0] for row in rows]
        mean, low, high = geometric_mean(ratios)
        figures = f"{mean:.2f} | {low:.2f} to {high:.2f} | {min(each):.2f} to {max(each):.2f} | {len(ratios)}"
        print(f"| {name} | {figures} | {target or ''} |")


def main():
    known = [
        "caches",
        "node-time",
        *sorted({name for row in COMPARISONS for s in row[0] for name in names_of(s)}),
    ]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", metavar="KERNEL", help=f"default: {' '.join(known)}")
    parser.add_argument("--minutes", type=float, default=9.5, help="begin no round that would end later")
    parser.add_argument("--rounds", type=int, help="so many of each comparison, whatever its verdict")
    parser.add_argument("--precisions", nargs="+", choices=["fp32", "fp64"], default=["fp64", "fp32"])
    parser.add_argument("--threads", nargs="+", type=int, default=sorted({1, len(CPUS)}))
    parser.add_argument("--every-width", action="store_true", help="try likwid's narrower kernels too")
    parser.add_argument("--earlier", default="8ec6fb4", help="the revision that node-time is compared with")
    args = parser.parse_args()
    if unknown := set(args.kernels) - set(known):
        parser.error(f"no comparison for {', '.join(sorted(unknown))}")

    deadline = time.monotonic() + 60 * args.minutes
    with tempfile.TemporaryDirectory() as args.folder:
        trials = list(trials_of(args))
        while due := [
            t for t in trials if t.is_open(args.rounds) and time.monotonic() + t.seconds < deadline
        ]:
            min(due, key=Trial.turn).run()
    show(trials)
    show_pooled(trials)
    missed = any(row.verdict() == "MISSED" for trial in trials for row in trial.rows.values())
    return int(missed or any(trial.failure or not trial.rounds for trial in trials))


if __name__ == "__main__":
    sys.exit(main())
