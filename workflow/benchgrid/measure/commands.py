"""From a task's scripts to the command lines that run them."""

import os
import re
import shlex
import sys
from dataclasses import dataclass
from pathlib import Path

from benchgrid.measure import environment
from benchgrid.measure.apptainer import exec_prefix
from benchgrid.measure.placing import escort, gpus, hooks, launchers, observe, rank_view, ranks, stand_ins
from benchgrid.measure.placing.bar import Bar
from benchgrid.measure.placing.binding import has_own_ranks_watched
from benchgrid.measure.placing.placement import Placement
from benchgrid.measure.process import Command
from benchgrid.measure.read_only import UNGUARDED, View
from benchgrid.measure.software.lookout import Lookout
from benchgrid.measure.software.rank_watcher import NO_WATCHER, Watcher
from benchgrid.measure.strict import BASH, strict
from benchgrid.model.task import Task

_STRICT = ("-e", "-o", "pipefail", "-c")
_PIPE = re.compile(r"(?<![|>])\|(?!\|)")
# An sh without pipefail would hide a failing stage, and report the rate of a program that crashed.
_IN_IMAGE = """\
if command -v bash >/dev/null 2>&1; then exec bash -e -o pipefail -c "$1"; fi
if (set -o pipefail) 2>/dev/null; then exec sh -e -o pipefail -c "$1"; fi
if [ -z "$2" ]; then exec sh -e -c "$1"; fi
echo "this image's sh cannot tell when a stage of a pipe fails; add bash to the image" >&2; exit 2"""
# Under cron, and in PBS jobs, no login shell has defined the module command.
_DEFINE_MODULE = """\
type module >/dev/null 2>&1 || for _bg_name in /etc/profile.d/*lmod*.sh /etc/profile.d/*modules*.sh; do
    if [ -r "$_bg_name" ]; then . "$_bg_name" || :; fi
done"""
_MODULE = re.compile(r"(^|[;&|(]) *(module|ml) ", re.MULTILINE)
# These launchers join their arguments and split them again, so they get the rank's command in a file.
_SPLITS_WORDS = re.compile(r"\blikwid-")
_GATED = """\
{setup}
{quiet_end}; echo $$ >{say}; read -r _ <{go}
set +e
(
set -e
{script}
)
set -- $?
echo end >{say}; read -r _ <{go}
exit "$1"
"""


@dataclass(frozen=True)
class Shell:
    """Where and how a task's scripts run."""

    task: Task
    scratch: Path
    image: str
    placement: Placement
    prelude: str = ""  # shell text that ends in "; ", directly before the program or an untimed script
    around_setup: tuple[str, str] = ("", "")  # shell text for before and after the kernel's setup
    lookout: Lookout | None = None  # for the processes that the prelude has traced
    watcher: Watcher = NO_WATCHER  # for those of each rank, in a wide cell
    sampler: tuple[str, ...] = ()  # a command before the shell of each of the launcher's ranks, or of `run`
    untimed_view: View = UNGUARDED  # how the build and `prepare` see the project
    timed_view: View = UNGUARDED

    @property
    def gate(self) -> Path:
        return self.scratch / "gate"

    @property
    def reports(self) -> Path | None:
        """Where the ranks report. None if nothing stands between us and the program, so that we see it."""
        between = self.task.launcher or self.task.setup or self.image
        return self.scratch / "reports" if between else None

    @property
    def variables(self) -> dict[str, str]:
        """What the program's environment has beyond the job's."""
        own = self.placement.env | dict(self.task.env)
        # A list of GPUs in `env` has been narrowed to the cell's count.
        return own | {name: text for name, text in self.placement.env.items() if name in gpus.LISTS}

    @property
    def program(self) -> str:
        if not self.task.builtin:
            return strict(self.task.run)
        return f"{'python3' if self.image else shlex.quote(sys.executable)} {self.task.run}"

    @property
    def _setup(self) -> str:
        setup = strict(self.task.setup).join(self.around_setup) if self.task.setup else ""
        return f"{_DEFINE_MODULE}\n{setup}" if _MODULE.search(self.task.setup) else setup

    @property
    def _timed_setup(self) -> str:
        """A module that it loads may set the thread counts too, so they are set again after it."""
        if not (self.task.setup and self.task.needs.threads):
            return self._setup
        counts = (f"{name}={self.variables[name]}" for name in environment.THREAD_COUNTS)
        return f"{self._setup}\nexport {shlex.join(counts)}"

    def _start_in(self, view: View) -> str:
        bar = self._bar(view)
        return bar.raised() + self.prelude if bar else self.prelude

    def _bar(self, view: View) -> Bar | None:
        return Bar(self.scratch / "prolog") if view.bars_srun else None

    def script(self, script: str, folder: Path) -> Command:
        """An untimed script, after the kernel's set-up. It gets every CPU, and no thread count."""
        piped = _PIPE.search(f"{self.task.setup}\n{script}")
        env, view = self._env(self._passed(dict(self.task.env))), self.untimed_view
        lines = f"{self._setup}\n{self._start_in(view)}{strict(script)}"
        return self._command(self._shell(lines, folder, piped, view), folder, env, view)

    def _command(self, argv: list[str], folder: Path, env: dict[str, str] | None, view: View) -> Command:
        bar, in_place = self._bar(view), self.task.in_place
        return Command(argv, folder, env, view=view, bar=bar, lookout=self.lookout, in_place=in_place)

    def repeat(self, folder: Path, *, gated: bool, env: dict[str, str]) -> Command:
        """The timed program. It passes the gate if asked to, or if anything else would be timed with it."""
        start = self._start_in(self.timed_view)
        task, setup, script = self.task, self._timed_setup, start + self.program
        piped = _PIPE.search(f"{task.setup}\n{task.run}")
        own, view = self.variables | env, self.timed_view
        if task.builtin:
            paths = [str(self.scratch / "code"), self._python_path(own)]
            own["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
        passed = self._passed(own)
        reports = observe.fresh_folder(self.reports) if self.reports else None
        if reports and task.launcher:
            rank = shlex.join(self._rank(script, folder, reports, piped, passed))
            if _SPLITS_WORDS.search(task.launcher):
                (reports / "rank").write_bytes(os.fsencode(f"exec {rank}\n"))
                rank = shlex.join([BASH, str(reports / "rank")])
            script = f"{task.launcher.strip()} {rank}"
            setup = "" if self.image else setup
            passed[ranks.WITNESS] = "1"
        elif reports:
            setup += f"\n{observe.report_line(reports)}"
        if has_own_ranks_watched(task):
            hooked = hooks.install(task, self.placement, passed, self.scratch, view.of_ranks, self.watcher)
            setup += f"\n{hooked}"
            script = start + stand_ins.ONTO_PATH + self.program
            passed[ranks.WITNESS] = "1"
        if gated := gated or bool(setup or task.launcher):
            say, go = (shlex.quote(str(self.gate / name)) for name in ("say", "go"))
            script = _GATED.format(setup=setup, script=script, say=say, go=go, quiet_end=escort.QUIET_END)
        if task.launcher:
            argv = [BASH, *_STRICT, script]
        else:
            argv = [*self.placement.prefix, *self.sampler, *self._shell(script, folder, piped, view)]
        settings = self.placement.for_launcher
        hosts = launchers.pbs_hosts(task, self.scratch / "hosts")
        whole = self._env(settings.env | hosts | passed, settings.unset)
        gate = self.gate if gated else None
        return self._command(argv, folder, whole, view)._replace(cpus=self.placement.cpus, gate=gate)

    def _rank(
        self, script: str, folder: Path, reports: Path, piped: object, passed: dict[str, str]
    ) -> list[str]:
        """What the launcher starts. Each rank enters the image by itself, and runs the set-up inside it."""
        placing = ranks.commands(self.task, self.placement, passed, reports)
        view = self.timed_view
        if not self.image:
            stays_if = escort.staying_test(self.task)
            script = escort.escorted(script, reports, placing, stays_if=stays_if, watcher=self.watcher)
            again = f'{shlex.join([BASH, *_STRICT])} "$BASH_EXECUTION_STRING"'
            script = rank_view.entering(view.of_ranks, reports, again) + script
            return [*self.placement.prefix, *self.sampler, *self._shell(script, folder, piped, view)]
        shell = self._shell(escort.escorted(script, reports, setup=self._timed_setup), folder, piped, view)
        # With -p, bash does not read the file that BASH_ENV names, as Lmod has it do.
        outside = [BASH, "--norc", "-p", "-c", escort.placed_outside(reports, placing), "rank"]
        return [*self.placement.prefix, *self.sampler, *outside, *shell]

    def _python_path(self, own: dict[str, str]) -> str | None:
        return own.get("PYTHONPATH") or (None if self.image else os.environ.get("PYTHONPATH"))

    def _shell(self, script: str, folder: Path, piped: object, view: View) -> list[str]:
        if not self.image:
            return [BASH, *_STRICT, script]
        linked = [file for file in self.task.build_files + self.task.run_files if file.linked]
        prefix = exec_prefix(self.image, folder, self.scratch, linked, self.task, view.in_container)
        return [*prefix, "/bin/sh", "-c", _IN_IMAGE, "sh", script, "piped" if piped else ""]

    def _passed(self, own: dict[str, str]) -> dict[str, str]:
        """The variables of the host through which the program gets `own`."""
        if not self.image:
            return dict(own)
        if not self.task.launcher:
            return environment.for_container(own)
        return environment.outside_container(own) | environment.for_container(own)

    def _env(self, passed: dict[str, str], unset: tuple[str, ...] = ()) -> dict[str, str] | None:
        if not (passed or unset):
            return None
        env = {name: text for name, text in environment.inherited().items() if name not in unset}
        return (environment.without_host_python(env) if self.image else env) | passed
