"""What the nightly script gives its --notify command."""

import shlex
import subprocess

from benchgrid.cli.cron import write_script


def test_the_mail_has_all_findings_of_every_profile_that_failed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    script = write_script([], "cat >mail", further=[])
    failing = "bash -c 'seq -f chatter%g 99; echo Report: here; seq -f finding%g 60; exit 1'"
    commands = shlex.join([failing, "seq -f passed%g 99", "bash -c 'echo Error: refused; exit 2'"])
    script.write_text(script.read_text().replace("commands=()", f"commands=({commands})"))
    assert subprocess.run(["bash", script]).returncode == 2
    findings = [f"finding{number}" for number in range(1, 61)]
    lines = (tmp_path / "mail").read_text().splitlines()
    assert lines[3:] == ["Report: here", *findings, "", "Error: refused"]
