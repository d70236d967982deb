"""Builds, each made once for all the cells and jobs that share it."""

import os
import re
import shlex
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from benchgrid import __version__
from benchgrid.base.digest import digest
from benchgrid.measure.commands import Shell
from benchgrid.measure.files import layout
from benchgrid.measure.files.kept import KeptBuilds
from benchgrid.measure.files.layout import Item, Layout
from benchgrid.measure.files.pristine import Pristine
from benchgrid.measure.files.workspace import WorkFolder
from benchgrid.measure.images import Images
from benchgrid.measure.job import Job, say
from benchgrid.measure.process import Ended
from benchgrid.measure.software import names
from benchgrid.measure.software.calls import missed_in_words
from benchgrid.measure.software.variables import key_for_builds
from benchgrid.measure.untimed import attempt
from benchgrid.model.batch import Batch
from benchgrid.model.software import Software
from benchgrid.model.task import File, Task

_SOURCE = re.compile(r"(\.([ch](pp|xx|c|h|u|uh)?|[fF]\d*|inc|rs|go|mk|cmake)|[Mm]ake[\w.]*)$")


@dataclass
class Build:
    folder: Path  # its files lie in `tree` below this, where programs may still load libraries from
    started: float = field(default_factory=time.time)
    ended: Ended = field(default_factory=Ended)
    failure: str = ""
    layout: Layout = field(default_factory=dict)  # the files as it left them
    software: Software = field(default_factory=dict)
    compiler: str = ""
    missed: str = ""  # in words, a program whose place is not known
    shell: str = ""  # a hash of the search paths and modules that the kernel's setup gave it
    is_kept: bool = False
    pristine: Pristine | None = None

    @property
    def tree(self) -> Path:
        return self.folder / "tree"


def build_templates(task: Task) -> dict[str, str]:
    """Those that a build may read. It is not given the others, so a sweep of input files shares one build."""
    if not task.templates:
        return {}
    folders = tuple({f"{folder}/" for file in task.build_files if (folder := os.path.dirname(file.path))})
    return {
        name: text
        for name, text in task.templates.items()
        if os.path.basename(name) in task.setup + task.build
        or name.startswith(folders)
        or _SOURCE.search(name)
    }


@lru_cache(maxsize=16)
def _files_key(files: tuple[File, ...]) -> str:
    return digest(files)


def shared_key(task: Task, batch: Batch) -> str:
    """Equal for tasks that can share a build, as far as the submit host can tell."""
    inputs = [task.env, _files_key(task.build_files), build_templates(task), layout.start_of(task.files)]
    image = [task.container and task.container.key, task.container_args]
    where = [__version__, batch.builds, batch.callers_key, task.parts["machine"], batch.request.gpus]
    return digest([task.setup, task.build, inputs, image, where], 16)


class Builds:
    def __init__(self, job: Job, tasks: Iterable[Task]) -> None:
        self._job, self._kept = job, KeptBuilds(job)
        self.images = Images(job)
        self.seconds = 0.0  # spent on builds so far
        self._made: dict[str, Build] = {}
        tasks = list(tasks)
        self._keys = {task.fingerprint: shared_key(task, job.batch) for task in tasks if task.build}
        self._users = Counter(self._keys.values())
        self._readers = Counter(source for task in tasks for source in _linked_sources(task))

    def build(self, shell: Shell) -> Build:
        if (key := self._keys[shell.task.fingerprint]) not in self._made:
            started, lasting_key = time.time(), self._lasting_key(shell)
            with self._kept.turn(lasting_key) as possible:
                found = self._earlier(shell, lasting_key) if possible else None
                self._made[key] = found or self._make(shell, lasting_key if possible else "")
            self._made[key].pristine = Pristine(self._made[key].tree, self._made[key].layout)
            self.seconds += time.time() - started
        return self._made[key]

    def undo_changes(self, build: Build) -> list[str]:
        """Restore what a process has changed in the build's own folder, and return those files' names."""
        if not build.pristine or not (changed := build.pristine.changed()):
            return []
        self._kept.withdraw(build.folder)  # two jobs would get in each other's way there
        if lost := build.pristine.restore(changed, self._job.work):
            build.failure = (
                f"is spoilt: a program changed its {lost} in the work folder and where it was built"
            )
        return [os.path.relpath(path, build.tree) for path in changed]

    def release(self, task: Task) -> None:
        """A cell is finished. Builds and copies of large inputs stay until their last cell is."""
        sources = _linked_sources(task)
        self._readers.subtract(sources)
        if unread := {source for source in sources if not self._readers[source]}:
            self._job.work.discard(lambda item: item.kind == "large" and item.origin in unread)
        if key := self._keys.get(task.fingerprint):
            self._users[key] -= 1
            if not self._users[key] and (build := self._made.pop(key, None)):
                self._job.work.discard_made_in(build.folder)
                if not build.is_kept:
                    shutil.rmtree(build.folder, ignore_errors=True)
                self._kept.let_go(build.folder)

    def _lasting_key(self, shell: Shell) -> str:
        """Another job has the same only on the same kind of node, and with the same environment."""
        job, task = self._job, shell.task
        node = [job.node[name] for name in ("arch", "cpu", "gpus")]
        image = task.container and self.images.image(task.container).digest
        return self._keys[task.fingerprint] + digest([node, key_for_builds(os.environ), image], 8)

    def _inputs(self, task: Task) -> Layout:
        start = layout.start_of(task.files)
        files = layout.of_files(task.build_files, start, self._job.archive, task.in_place)
        return layout.merged(files, layout.of_templates(build_templates(task), start))

    def _make(self, given: Shell, lasting_key: str, looks: int = 1) -> Build:
        job, task = self._job, given.task
        if lasting_key:
            build = Build(self._kept.begin(lasting_key, digest(task.cell, 8)))
        else:
            build = Build(Path(tempfile.mkdtemp(prefix="build-", dir=job.scratch)))
        # A large input is copied once, into the work folder, and the build reaches that copy by a link.
        inputs = self._inputs(task)
        large = {path: item for path, item in inputs.items() if item.kind == "large"}
        links = {path: Item("link", f"{job.work.root}/{path}") for path in large}
        if large:
            job.work.arrange(layout.with_parents(large))
        tree = WorkFolder(build.tree, job.copies)
        tree.arrange(inputs | links)
        folder, shell = build.tree / layout.start_of(task.files), seeing(given, build, "rw")

        def made() -> list[str]:
            build.layout = tree.as_left()
            return [item.origin for item in build.layout.values() if item.kind == "made"]

        say(f"building {task.cell}")
        with job.node_to_itself():
            tried = attempt(job, shell, "build", folder, looks, made)
            build.ended, build.failure, seen = tried.ended, tried.failure, tried.seen
            if not build.failure and (compiler := names.compiler_of(seen)):
                said, failed = job.run(
                    shell.script(f"{shlex.quote(compiler)} --version >&2", folder), task.timeout
                )
                build.compiler = "" if failed else names.version_in(said.output["stderr"])
        if tried.is_to_be_retaken:
            shutil.rmtree(build.folder, ignore_errors=True)
            self._kept.let_go(build.folder)
            return self._make(
                job.guard.around(given) if tried.was_hindered else given, lasting_key, looks + 1
            )
        build.software, build.missed = seen.software, missed_in_words(seen.missed)
        build.shell = _shell_hash(seen.shell, folder)
        if large:
            build.layout = self._without_links(build)
        # What it did outside its own folder would be missing in a job that did not run it.
        lasting = not (build.failure or seen.wrote_outside or task.in_place)
        if lasting_key and (lasting or job.batch.only_builds):
            self._kept.finish(
                build.folder, _record(build) | {"planned": job.batch.planned, "lasting": lasting}
            )
            build.is_kept = True
        return build

    def _without_links(self, build: Build) -> Layout:
        """Put the large inputs themselves where the build left links to them."""
        work = self._job.work
        copies = {f"{work.root}/{path}": item for path, item in work.save_to(build.folder).items()}
        return {
            path: copies.get(item.origin, item) if item.kind == "link" else item
            for path, item in build.layout.items()
        }

    def _earlier(self, shell: Shell, lasting_key: str) -> Build | None:
        """An earlier job's build, if it is what this job would make."""
        job = self._job
        if not (found := self._kept.find(lasting_key)):
            return None
        build = _loaded(*found)
        outdated = not _serves(found[1], job.batch) or job.witness.recorder.changed(build.software)
        if outdated or (shell.task.setup and self._shell_after_setup(shell) != build.shell):
            self._kept.let_go(build.folder)
            return None
        for path, item in build.layout.items():
            if item.kind == "large" and (link := build.tree / path).is_symlink():
                link.unlink(missing_ok=True)
                link.symlink_to(job.work.root / path)
        say(f"using the earlier build of {shell.task.cell}")
        return build

    def _shell_after_setup(self, shell: Shell) -> str:
        job, task = self._job, shell.task
        job.work.arrange(self._inputs(task))
        folder, tracer = job.work.root / layout.start_of(task.files), job.witness.tracer
        probe = replace(shell, prelude=tracer.prelude(python=False, at_start=True, at_end=False))
        with job.node_to_itself():
            job.run(probe.script(":", folder), task.timeout)
        return _shell_hash(next(iter(tracer.collect().shells), {}), folder)


def _serves(record: dict[str, Any], batch: Batch) -> bool:
    """One that cannot last still serves the jobs for which it was made first."""
    if record["planned"] != batch.planned:
        return bool(record["lasting"]) and not batch.afresh
    return bool(record["lasting"] or record["failure"] or batch.request.nodes > 1)


def seeing(shell: Shell, build: Build, access: str) -> Shell:
    """A shell whose container, if any, sees a build that lies outside the job's own folder."""
    if not shell.image or build.folder.is_relative_to(shell.scratch):
        return shell
    arguments = (*shell.task.container_args, "--bind", f"{build.folder}:{build.folder}:{access}")
    return replace(shell, task=replace(shell.task, container_args=arguments))


def _linked_sources(task: Task) -> set[str]:
    return {file.source for file in task.files if file.linked}


def _shell_hash(variables: dict[str, str], folder: Path) -> str:
    return digest({name: value.replace(str(folder), ".") for name, value in variables.items()}, 16)


def _record(build: Build) -> dict[str, Any]:
    return {
        "cut": build.ended.cut,
        "times": [build.started, build.ended.wall_time, build.ended.cpu_time],
        "output": {name: data.decode("latin-1") for name, data in build.ended.output.items()},
        **{
            name: getattr(build, name)
            for name in ("failure", "layout", "software", "compiler", "missed", "shell")
        },
    }


def _loaded(folder: Path, record: dict[str, Any]) -> Build:
    started, wall_time, cpu_time = record["times"]
    output = {name: text.encode("latin-1") for name, text in record["output"].items()}
    return Build(
        folder,
        started,
        Ended(wall_time=wall_time, cpu_time=cpu_time, cut=record["cut"], output=output),
        record["failure"],
        layout={path: Item(*item) for path, item in record["layout"].items()},
        software=record["software"],
        compiler=record["compiler"],
        missed=record.get("missed", ""),
        shell=record["shell"],
        is_kept=True,
    )
