"""`wall_time` under each launcher, beside hyperfine's time for the bare launcher line.

    python benchmarks/launchers.py [--repeats 20]

Slurm is the tests' loopback cluster. Run it on an idle machine; it takes less than a minute.
"""

import argparse
import json
import statistics
import sys
import tempfile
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
    "none": ("here", ""),
}


def kernels(name: str, times: Path) -> dict[str, object]:
    """hyperfine runs as a kernel too, so that it has the same allocation."""
    machine, launcher = LAUNCHERS[name]
    line = f"{launcher} {PROGRAM}".strip()
    # Its script takes away the agents and stand-ins, so that the line is really bare.
    script = times.with_suffix(".sh")
    script.write_text(
        "unset ${!OMPI_MCA_orte_fork*} ${!PRTE_MCA_odls*}; PATH=/usr/bin:/bin\n"
        f"hyperfine -N --runs 1 --style none --export-json {times}.$$.json '{line}' >/dev/null\n"
    )
    bare = {"machines": [machine], "run": f"bash {script}"}
    if not launcher:
        return {f"{name}_bare": bare, f"{name}_run": {"machines": [machine], "run": line}}
    common = {"machines": [machine], "resources": {"ranks": 2}}
    return {
        f"{name}_bare": common | bare | {"run": f"bash {script}; {_POINTED_OUT}"},
        f"{name}_launcher": common | {"launcher": launcher, "run": PROGRAM},
        f"{name}_run": common | {"run": line},
    }


def main(repeats: int) -> None:
    cluster = SlurmCluster()
    try:
        with tempfile.TemporaryDirectory(prefix="benchgrid-launchers-") as scratch:
            folder = Path(scratch)
            project = Project(folder / "project", folder)
            project.env |= cluster.env | MPI_ON_LOOPBACK
            cells = {
                key: kernel for name in LAUNCHERS for key, kernel in kernels(name, folder / name).items()
            }
            machines = {"here": {}, "cluster": {"scheduler": "slurm"}}
            project.configure(json.dumps({"machines": machines, "repeats": repeats, "kernels": cells}))
            project.run("snakemake", SUMMARY)
            project.run("snakemake", SUMMARY, "--profile", "profiles/slurm")
            ours = {row["kernel"]: float(row["value"]) for row in project.rows(metric="wall_time")}
            print("| Launcher | hyperfine | As `launcher` | In `run` |\n|---|---|---|---|")
            for name in LAUNCHERS:
                results = [json.loads(path.read_text())["results"] for path in folder.glob(f"{name}.*.json")]
                bare = statistics.median(result["mean"] for (result,) in results)
                more = [ours.get(f"{name}_{form}") for form in ("launcher", "run")]
                columns = " | ".join(f"{(time - bare) * 1e3:+.1f} ms" if time else "" for time in more)
                print(f"| {name} | {bare * 1e3:.1f} ms | {columns} |")
    finally:
        cluster.stop()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--repeats", type=int, default=20)
    main(parser.parse_args().repeats)
