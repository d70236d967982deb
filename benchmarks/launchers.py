"""`wall_time` under each launcher, beside hyperfine's time for the same commands, unobserved.

    python benchmarks/launchers.py [--rounds 10]

Slurm is the tests' loopback cluster. Run it on an idle machine; it takes about three minutes.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))
from support.project import MPI_ON_LOOPBACK, SUMMARY, Project
from support.slurm import SlurmCluster

PROGRAM = "sleep 0.01"
# With these, the cell that only calls hyperfine has the two ranks that its job is for.
_POINTED_OUT = "$BENCHGRID_AS_RANK true; $BENCHGRID_AS_RANK true"
# Outside the job, MPICH and Open MPI start their ranks by themselves.
LAUNCHERS = {
    "srun": ("cluster", "srun -n 2"),
    "openmpi": ("here", "mpirun.openmpi -np 2 --bind-to none"),
    "mpich": ("here", "mpirun.mpich -np 2"),
}


def kernels(name: str, folder: Path) -> Iterator[tuple[str, dict[str, object]]]:
    """hyperfine runs as a kernel too, so that it has the same allocation."""
    machine, launcher = LAUNCHERS[name]
    common = {"machines": [machine], "resources": {"ranks": 2}}
    forms = {
        "launcher": ({"launcher": launcher, "run": PROGRAM}, f"{launcher} bash -c '{PROGRAM}'"),
        "run": ({"run": f"{launcher} {PROGRAM}"}, f"bash -c '{launcher} {PROGRAM}'"),
    }
    for form, (commands, bare_line) in forms.items():
        # The script takes away the agents and stand-ins, so that the line is really bare.
        (script := folder / f"{name}_{form}.sh").write_text(
            "unset ${!OMPI_MCA_orte_fork*} ${!PRTE_MCA_odls*} ${!LD_DEBUG*}; PATH=/usr/bin:/bin\n"
            f'hyperfine -N --runs 1 --style none --export-json $TMPDIR/t.json "{bare_line}" >/dev/null\n'
            "grep mean $TMPDIR/t.json\n"
        )
        metrics = {"bare": {"pattern": r'"mean": ([\d.e-]+)', "unit": "s"}}
        yield f"{name}_{form}", common | commands
        yield f"{name}_{form}_bare", common | {"run": f"bash {script}; {_POINTED_OUT}", "metrics": metrics}


def compared(rounds: list[dict[tuple[str, str], float]], kernel: str) -> str:
    """Round by round, since a machine's speed drifts."""
    bare = [times[f"{kernel}_bare", "bare"] for times in rounds]
    more = [times[kernel, "wall_time"] - time for times, time in zip(rounds, bare, strict=True)]
    return f"{statistics.median(more) * 1e3:+.1f} ms on {statistics.median(bare) * 1e3:.0f} ms"


def one_round(project: Project) -> dict[tuple[str, str], float]:
    project.run("snakemake", SUMMARY, "-F")
    project.run("snakemake", SUMMARY, "-F", "--profile", "profiles/slurm")
    return {(row["kernel"], row["metric"]): float(row["value"]) for row in project.rows(status="ok")}


def main(count: int) -> None:
    cluster = SlurmCluster()
    try:
        with tempfile.TemporaryDirectory(prefix="benchgrid-launchers-") as scratch:
            folder = Path(scratch)
            project = Project(folder / "project", folder)
            project.env |= cluster.env | MPI_ON_LOOPBACK
            cells = dict(kernel for name in LAUNCHERS for kernel in kernels(name, folder))
            machines = {"here": {}, "cluster": {"scheduler": "slurm"}}
            project.configure(json.dumps({"machines": machines, "repeats": 5, "kernels": cells}))
            rounds = [one_round(project) for _ in range(count)]
    finally:
        cluster.stop()
    print("| Launcher | As `launcher` | In `run` |\n|---|---|---|")
    for name in LAUNCHERS:
        times = (compared(rounds, f"{name}_{form}") for form in ("launcher", "run"))
        print(f"| {name} | {' | '.join(times)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--rounds", type=int, default=10)
    main(parser.parse_args().rounds)
