"""The functions that the rules' inputs and parameters call.

Nothing is read while the Snakefile is parsed. The summary's input function makes the plan, and the modules
for that are imported only if a quick look shows that something has changed.
"""

import atexit
import gc
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, wraps
from pathlib import Path
from typing import Any

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import BatchFolder
from benchgrid.base.locks import be_the_only_driver
from benchgrid.engine.ending import STAGE_COMMAND, end, exit_promptly, interruption, last_check
from benchgrid.engine.freshness import Freshness
from benchgrid.engine.invocation import Invocation
from benchgrid.engine.places import STAGES, Places
from benchgrid.engine.stamps import date_back, outdate
from benchgrid.engine.work import Work, decide_work, input_files

# What an input function returns gets a module's prefix from Snakemake.
_UNPREFIXED = Places()
# Snakemake records every parameter that does not depend on `output`, and imports pandas to do so.
_Parameter = Callable[[object, Sequence[str]], list[str]]


def no_container(_: object) -> None:
    """The stages need the Python and the scheduler of this host, whatever container a workflow names."""


def _unprefixed(folder: BatchFolder) -> BatchFolder:
    return BatchFolder(folders.STATE.joinpath(*folder.path.parts[-3:]))


def _rule_input(find: Callable[..., list[str]]) -> Callable[..., list[str]]:
    """For a method that gives a rule's input files.

    The job of a user's own rule reads the Snakefile again, and must plan nothing. And Snakemake would show
    any exception of an input function with a traceback.
    """

    @wraps(find)
    def guarded(driver: "Driver", argument: object) -> list[str]:
        if driver.invocation.spawned:
            return []
        try:
            return find(driver, argument)
        except (BenchgridError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            raise SystemExit(1) from None

    return guarded


class Driver:
    def __init__(self, invocation: Invocation, rules: Any, checkpoints: Any) -> None:
        # Snakemake's many objects and our plan hold no garbage worth searching them for, again and again.
        gc.freeze()
        gc.set_threshold(50_000)
        self.invocation, self._rules, self._checkpoints = invocation, rules, checkpoints
        self._begun = self._wants_verdicts = self._has_history = False
        self._outdated: set[str] = set()

    @cached_property
    def _places(self) -> Places:
        output = self._rules.summary.output
        return Places(Path(output.parsed).parent, Path(output[0]).parent)

    @_rule_input
    def made_inputs(self, _: object) -> list[str]:
        """The cells' files that the user's own rules make."""
        return self._made_inputs

    @_rule_input
    def measured(self, _: object) -> list[str]:
        """A file for each batch that is to be measured, and the stamp of the rule that follows them."""
        self._begin()
        if self._made_inputs:
            if not self.invocation.executing:
                _ = self._work  # lists what is due as the files stand, since nothing will make them
            # Until they are made this raises an exception, and Snakemake asks again afterwards.
            self._checkpoints.inputs.get()
        marker = "measured" if self.invocation.scheduler == "local" else "submitted"
        ends = [_unprefixed(folder).path / marker for folder in self._work.batches]
        self._has_history = self._work.has_history
        self._prepare_to_confirm()
        return list(map(str, [*ends, _UNPREFIXED.stamp("confirm")]))

    @_rule_input
    def judged(self, _: object) -> list[str]:
        """The analysis's stamp. Snakemake asks for it only if verdicts are wanted, which need confirming."""
        self._begin()
        self._wants_verdicts = True
        self._prepare_to_confirm()
        return self._stamped("analysis")

    @_rule_input
    def planned(self, wildcards: object) -> list[str]:
        """The summary's stamp."""
        self.measured(wildcards)
        return [str(_UNPREFIXED.stamp("summary"))]

    def frozen(self, wildcards: Any) -> list[str]:
        """A batch's files. Under -n there are none, nor for a batch that could not be frozen."""
        folder = self._folder(wildcards)
        if not folder.script.exists():
            return []
        return [str(_unprefixed(folder).archive), str(_unprefixed(folder).script)]

    def images(self, wildcards: Any) -> list[str]:
        folder = self._folder(wildcards)
        return [str(_unprefixed(folder).path / "images")] if folder in self._work.with_images else []

    def stamp(self, stage: str) -> Callable[[object], list[str]]:
        """The input that makes a stage run again if its files are not as it left them."""
        return lambda _: self._stamped(stage)

    @_rule_input
    def _stamped(self, stage: str) -> list[str]:
        if stage == "inputs":
            self._stamp(stage, current=all(map(os.path.exists, self._made_inputs)))
        else:
            self._stamp(stage, current=Freshness(self._places).is_current(stage))
        return [str(_UNPREFIXED.stamp(stage))]

    def on_a_batch(self, stage: str) -> _Parameter:
        """The command of a stage that works in the folder of its rule's output."""

        def command(wildcards: object, output: Sequence[str]) -> list[str]:
            # Snakemake asks for this again as it starts the job, when it has set its own signal handlers.
            if self.invocation.executing:
                interruption.watch()
            return [*STAGE_COMMAND, stage, os.path.dirname(output[0])]

        return command

    def on_the_results(self, stage: str) -> _Parameter:
        """The command of a stage after measuring."""
        return lambda wildcards, output: [*STAGE_COMMAND, stage, *self._places.arguments]

    def wait_until(self, _: object) -> int:
        return self._work.wait_until

    def _folder(self, wildcards: Any) -> BatchFolder:
        return BatchFolder(self._places.batches / wildcards.machine / wildcards.batch)

    def _begin(self) -> None:
        if not self._begun:
            self._begun = True
            self.invocation.refuse_other_executors()
            if self.invocation.executing:
                be_the_only_driver(lock := self._places.state / "driver.lock")
                # Snakemake fails a job whose input is dated ahead. The lock has the file server's time.
                date_back(self._own_files(), lock.stat().st_mtime)
                self._places.judging.unlink(missing_ok=True)
                self._places.confirming.loss_file.unlink(missing_ok=True)
                interruption.hold(self._places.confirming)

    def _own_files(self) -> Iterator[str | Path]:
        for stage in ("inputs", "confirm", *STAGES, "history"):
            yield self._places.stamp(stage)
            yield from getattr(self._rules, stage).output

    def _prepare_to_confirm(self) -> None:
        """Snakemake asks for the inputs of the analysis and for the batches in either order."""
        if self._wants_verdicts and self._has_history and not Freshness(self._places).is_current("analysis"):
            self._stamp("confirm", current=False)
            if self.invocation.executing:
                self._places.judging.touch()

    @cached_property
    def _made_inputs(self) -> list[str]:
        invocation = self.invocation
        if not invocation.other_rules:
            return []
        made = invocation.made_by_other_rules(input_files(invocation, self._places))
        if made and not invocation.executing:
            invocation.say(f"Your rules come first, and more may be due if they change {', '.join(made[:3])}")
        return made

    @cached_property
    def _work(self) -> Work:
        work = decide_work(self.invocation, self._places)
        if self.invocation.executing:
            exit_promptly()
            atexit.register(
                end, self._places, [*work.batches, self._places.confirming], last_check(self._places)
            )
        self._stamp("summary", current=work.summary_is_current)
        self._stamp("confirm", current=True)
        return work

    def _stamp(self, stage: str, *, current: bool) -> None:
        stamp = self._places.stamp(stage)
        outdated = self.invocation.shows_jobs and not current and stage not in self._outdated
        if outdated or not stamp.exists():
            outdate(getattr(self._rules, stage).output, stamp)
            self._outdated.add(stage)
