"""Where the stand-ins for launchers find the program, and which of the ranks' time is not the program's."""

import shlex
import subprocess

import pytest

from benchgrid.measure.placing import stand_ins
from benchgrid.measure.placing.delays import SETUP, Delay, held_up
from benchgrid.measure.strict import BASH


@pytest.mark.parametrize(
    "command",
    [
        "srun -n 2 -N1 --cpu-bind=cores ^ ./solver -n 4 'a  b' ''",
        "srun --job-name env -p test --exclusive --label ^ env A=1 ./solver",
        "srun -ln 2 -K -- ^ solver",
        "srun --chdir sub ^ ./in-sub",
        "srun -n1 ^ ./solver a : -n 2 ^ true",
        "srun --multi-prog absent.conf",
        "srun --resv-ports ^ ./solver",
        "srun --flag-of-the-future -n 2 ^ ./solver",
        "mpiexec.hydra -flag-of-the-future -n 2 ^ ./solver",
        "srun --container-image=ubuntu true",
        "srun --version",
        "srun -N 2 /usr/bin/hydra_pmi_proxy --control-port n1:1",
        "srun --flag-of-the-future ./solver input.dat",
        "mpiexec.hydra -launcher env -genv CC true -env A=1 -l ^ ./solver -l",
        "mpiexec.hydra -np 1 ^ true : -wdir sub -np 2 ^ ./in-sub",
        "mpiexec.hydra -n 2 ./absent",
    ],
)
@pytest.mark.parametrize("shell", ["/bin/sh", f"{BASH} -p"])
def test_a_stand_in_puts_the_escort_before_each_program_and_changes_nothing_else(tmp_path, command, shell):
    real, folder = tmp_path / "real", tmp_path / "with space"
    for path in (real / "srun", real / "mpiexec.hydra", tmp_path / "solver", folder / "rank"):
        path.parent.mkdir(exist_ok=True)
        path.write_text("#!/bin/sh\nprintf '%s\\n' \"$@\"\n")
        path.chmod(0o755)
    script = f"{stand_ins.install(folder / 'rank', shell)}\n{stand_ins.ONTO_PATH}exec "
    script += command.replace("^", "")
    env = {"PATH": f"{real}:/usr/bin:/bin", "SLURM_JOB_ID": "1"}
    with subprocess.Popen(["sh", "-ec", script], cwd=tmp_path, env=env, stdout=-1, text=True) as started:
        escort = shlex.join([str(folder / "rank"), "--launch", str(started.pid)])
        assert started.communicate()[0].splitlines() == shlex.split(command.replace("^", escort))[1:]


@pytest.mark.parametrize(
    ("delays", "seconds"),
    [
        ([("n1", "a", "start", 10, 11), ("n1", "a", "start", 12, 15)], 3),
        ([("n1", "a", "start", 10, 19), ("n1", "a", "start", 12, 13)], 7),
        ([("n1", "a", SETUP, 10, 19), ("n1", "a", SETUP, 12, 13)], 1),
        ([("n1", "a", "start", 10, 11), ("n1", "a", "end", 20, 22), ("n1", "b", "start", 30, 34)], 7),
        ([("n1", "a", "start", 10, 13), ("n1", "b", "start", 11, 14)], 4),
        ([("n1", "a", "start", 10, 13), ("n2", "a", "start", 500, 502)], 2),
        ([], 0),
    ],
    ids=["last rank", "slow rank", "uneven setup", "in turn", "side by side", "two clocks", "no clock"],
)
def test_only_time_that_the_whole_launch_lost_is_taken_off(delays, seconds):
    assert held_up(Delay(*delay) for delay in delays) == seconds
