"""Unattended runs."""

import re
import subprocess

import pytest

from benchgrid.base.errors import BenchgridError
from benchgrid.cli.cron import cron_times
from support import inprocess
from support.project import Project, until

# Keeps its table in a file, so that the tests never touch a real one.
CRONTAB = """
    #!/bin/sh
    if [ "$1" != -l ]; then exec cp "$1" "$OUTSIDE/table"; fi
    if [ -e "$OUTSIDE/broken" ]; then echo "permission denied" >&2; exit 1; fi
    cat "$OUTSIDE/table" 2>/dev/null || { echo "no crontab for you" >&2; exit 1; }
"""


def run_as_cron(project, printed):
    (command,) = re.findall(r"^0 2 \* \* \* (.*)$", printed, re.MULTILINE)
    assert not re.search(r"(?<!\\)%", command)
    bare = {"PATH": "/usr/bin:/bin", "HOME": str(project.outside), "SHELL": "/bin/sh"}
    return subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env=bare, cwd="/").returncode


def test_the_printed_command_runs_under_cron_keeps_a_log_and_notifies_on_failure(tmp_path, pbs, project):
    odd = Project(tmp_path / "100% it's $(x)", tmp_path)
    odd.env = project.env | {"TOKEN": "hunter2"}
    odd.configure(f"""
        machines: {{c: {{scheduler: pbs}}}}
        repeats: 1
        max_age: 1ms
        kernels: {{k: {{run: 'echo x >>{odd.trace_file}; test ! -e {tmp_path}/broken'}}}}
    """)
    printed = odd.benchgrid(
        "schedule", "--notify", f"cat >{tmp_path}/mail; echo $BENCHGRID_STATUS >>{tmp_path}/mail"
    )
    assert run_as_cron(odd, printed) == 0
    assert not (tmp_path / "mail").exists()
    (tmp_path / "broken").touch()
    assert run_as_cron(odd, printed) == 1
    assert "c k: failed" in (mail := (tmp_path / "mail").read_text()) and mail.endswith("\n1\n")
    assert odd.trace() == ["x", "x"]
    assert [path.read_text() for path in sorted(odd.path.glob("nightly/logs/*.status"))] == ["0\n", "1\n"]
    assert len(list(odd.path.glob("nightly/logs/*.log"))) == 2
    assert "hunter2" not in next(odd.path.glob("nightly/*.sh")).read_text()


@pytest.mark.parametrize("program", ["crontab", "scrontab"])
def test_an_entry_is_installed_only_when_asked_and_keeps_the_others(project, program):
    project.write(f"bin/{program}", CRONTAB, executable=True)
    project.env["PATH"] = f"{project.path}/bin:{project.env['PATH']}"
    schedule = ["schedule", "--scrontab"] if program == "scrontab" else ["schedule"]
    table = project.outside / "table"
    assert ("#SCRON" in inprocess.benchgrid(project, *schedule)) == (program == "scrontab")
    assert not table.exists()
    inprocess.benchgrid(project, *schedule, "--install")
    table.write_text(f"MAILTO=me\n{table.read_text()}@daily backup")
    inprocess.benchgrid(
        project, *schedule, "--install", "--at", "03:30", "--profile", "pbs", "--profile", "local"
    )
    assert re.findall(r"^\d+ \d+", table.read_text(), re.MULTILINE) == ["30 3"]
    (project.outside / "broken").touch()
    assert "nothing was changed" in inprocess.benchgrid(project, *schedule, "--install", ok=False)
    (project.outside / "broken").unlink()
    assert "Removed" in inprocess.benchgrid(project, *schedule, "--remove")
    assert table.read_text() == "MAILTO=me\n@daily backup\n"


@pytest.mark.parametrize("at", ["25:00", "2", "0 2 * *", "0 2 * * *\n* * * * * x"])
def test_a_time_that_cron_would_misread_is_refused(at):
    with pytest.raises(BenchgridError):
        cron_times(at)


def test_a_run_that_is_ended_still_leaves_its_status_and_notifies(project):
    project.configure(f"kernels: {{k: {{run: 'echo x >>{project.trace_file}; sleep 600'}}}}")
    project.benchgrid("schedule", "--notify", "touch notified")
    script = project.start("bash", *project.path.glob("nightly/*.sh"))
    until(project.trace)
    script.terminate()
    project.finish(script, ok=False)
    assert (project.path / "notified").exists()
    assert next(project.path.glob("nightly/logs/*.status")).read_text() != "0\n"
