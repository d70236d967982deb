"""The tutorial, followed from its first command to its last.

A `yml` block is the config, a `diff` block edits it, and a `console` block holds commands with their output.
With BENCHGRID_UPDATE_TUTORIAL=1, the page gets the figures of this run.
"""

import os
import re

import pytest

import needs
from support.project import MPI_ON_LOOPBACK

PAGE = needs.ROOT / "docs/tutorial.md"
BLOCK = re.compile(r"^```(yml|diff|console)\n(.*?)^```", re.DOTALL | re.MULTILINE)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
RUN = re.compile(r"store/[\w/-]+")
LEFT_OUT = "…"
# Times of day, hashes, job numbers, percentages, measured values, and the repeats that a verdict took.
VARYING = re.compile(
    r"\d[\d-]{7,9}T[\d:]+Z(-\w+)?|\b[0-9a-f]{7,}\b|(?<=job )\d+"
    r"|[+-]?[\d.]+%|[\d.]+ [mµ]?s\b|\d+\.\d+(e[+-]\d+)?"
    r"|\d+(?= +regression)"
)
GIT_IDENTITY = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "test"), ("EMAIL", "test@example.org"))
}


def constant(line):
    return VARYING.sub("#", line).split()


def matched(shown, printed):
    """The printed line for each shown one. They must come in that order, and others may lie between them."""
    remaining, found = iter(printed.splitlines()), []
    for line in shown.splitlines():
        if line.strip() in (LEFT_OUT, ""):
            found.append(line)
            continue
        start, cut, _ = line.partition(f" {LEFT_OUT}")
        wanted = constant(start)
        same = next(
            (real for real in remaining if constant(real)[: len(wanted) if cut else None] == wanted), None
        )
        assert same is not None, f"the tutorial shows\n{line}\nbut the command printed\n{printed}"
        if cut:
            same = re.match(rf"(\s*\S+){{{len(start.split())}}}", same)[0] + cut
        found.append(same.rstrip())
    return "".join(f"{line}\n" for line in found)


class Reader:
    """Types what the page says."""

    def __init__(self, project, start_slurm):
        self.project, self.start_slurm, self.status = project, start_slurm, 0
        self.runs = {}  # the real name of each run that the page has shown

    def follow(self, block):
        language, text = block.groups()
        if "scheduler: slurm" in text:
            self.start_slurm()
        if "benchgrid ab" in text:
            needs.program("perf")
        if language == "yml":
            self.project.configure(text)
        elif language == "diff":
            self.project.edit(re.sub(r"(?m)^\+.*\n|^.", "", text), re.sub(r"(?m)^-.*\n|^.", "", text))
        else:
            text = COMMAND.sub(self.type, text)
        return f"```{language}\n{text}```"

    def type(self, entry):
        command, shown = entry.groups()
        if command.startswith("cd "):
            self.project.path /= command.removeprefix("cd ")
            return entry[0]
        command = RUN.sub(lambda run: self.runs[run[0]], command)
        process = self.project.start("bash", "-o", "pipefail", "-c", f"(exit {self.status}); {command}")
        # A command may fail only where the page goes on to show its status.
        printed = self.project.finish(process, ok=not entry.string.startswith("$ echo $?", entry.end()))
        self.status = process.returncode
        print(f"$ {command}\n{printed}")
        real = matched(shown, printed.replace(str(self.project.outside), "/home/user"))
        self.runs.update(zip(RUN.findall(shown), RUN.findall(real), strict=True))
        return f"$ {command}\n{real}"


def test_the_tutorial_shows_what_its_commands_print(project, request):
    for name in ("cmake", "make", "mpicc", "mpirun", "git"):
        needs.program(name)
    if len(os.sched_getaffinity(0)) < 2:
        needs.absent("the tutorial needs two CPUs")
    project.path = project.outside
    # Ranks that spin while they wait would starve each other beside other tests.
    project.env |= MPI_ON_LOOPBACK | GIT_IDENTITY | {"OMPI_MCA_mpi_yield_when_idle": "1"}
    page = BLOCK.sub(Reader(project, lambda: request.getfixturevalue("slurm")).follow, PAGE.read_text())
    if os.environ.get("BENCHGRID_UPDATE_TUTORIAL"):
        PAGE.write_text(page)


def test_only_what_varies_may_differ_from_the_page():
    assert (
        matched("2 ok in 1.5 s\n…\nran on …\n", "x\n2 ok  in 30 ms\nran on n1\n")
        == "2 ok  in 30 ms\n…\nran on …\n"
    )
    for printed in ("3 ok\nend\n", "end\n2 ok\n", "2 ok, 1 failed\nend\n"):
        with pytest.raises(AssertionError, match="the tutorial shows"):
            matched("2 ok\nend\n", printed)
