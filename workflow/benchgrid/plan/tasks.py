"""From each cell to its commands, files and fingerprint."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.digest import digest, file_digest
from benchgrid.base.paths import lies_in
from benchgrid.config import values as v
from benchgrid.config.layers import Source
from benchgrid.config.models import Adaptive, Config
from benchgrid.config.yaml_text import Key
from benchgrid.kernels.catalog import KERNELS
from benchgrid.model.events import group_name
from benchgrid.model.task import File, Repeats, Task
from benchgrid.plan.containers import container_of
from benchgrid.plan.fetched import Fetched, Wish, wish_of
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.inputs import attach_files, source_in_place
from benchgrid.plan.limits import limits_of
from benchgrid.plan.machines import Site
from benchgrid.plan.matrix import Matrix, Point, all_points, unknown_placeholder
from benchgrid.plan.needs import environment_of, needs_of, placement_of
from benchgrid.plan.placeholders import (
    BadPlaceholder,
    UnknownPlaceholder,
    Variables,
    fill,
    fill_script,
)
from benchgrid.plan.texts import Texts
from benchgrid.plan.twins import refuse_twins

_BINDINGS = ("close", "spread", "none")


class Plan(NamedTuple):
    tasks: list[Task]
    wanted: list[str]  # the kernels' `inputs`
    fetches: dict[Wish, str]


def all_tasks(
    config: Config, source: Source, sites: dict[str, Site], files: ProjectFiles, store: Path
) -> Plan:
    fetched = Fetched(store, files)
    makers = [
        _Maker(config, source, site, name, files, fetched)
        for site in sites.values()
        for name, kernel in config.kernels.items()
        if kernel.runs_on(site.name)
    ]
    points = all_points([maker.matrix for maker in makers], config, source)
    tasks: list[Task] = []
    for maker, own in zip(makers, points, strict=True):
        made = [maker.task(point) for point in own]
        refuse_twins(made, config.kernels[maker.matrix.name], source)
        tasks += made
    return Plan(tasks, sorted(set().union(*(maker.wanted for maker in makers))), fetched.identities)


@cache
def _builtin_code(kernel: str, backend: str) -> str:
    return digest([file_digest(path) for path in KERNELS[kernel].sources(backend)])


@lru_cache(maxsize=256)
def _short_digest(data: object) -> str:
    return digest(data, 16)


class _Maker:
    """Makes the tasks of one kernel on one machine."""

    def __init__(
        self, config: Config, source: Source, site: Site, name: str, files: ProjectFiles, fetched: Fetched
    ) -> None:
        self.wanted: set[str] = set()
        self._site, self._files, self._fetched = site, files, fetched
        self._kernel = kernel = config.kernels[name]
        self._texts = Texts(config, source, site.name, name, files)
        self._blame = self._texts.blame
        self._container_of = cache(lambda text: container_of(text, files))
        self._timeout = kernel.timeout or config.timeout
        repeats = kernel.repeats or config.repeats
        self._repeats = (
            Repeats(repeats.min, repeats.max, repeats.width)
            if isinstance(repeats, Adaptive)
            else Repeats(repeats, repeats)
        )
        groups = config.counters if kernel.counters is None else kernel.counters
        self._counters = tuple(dict.fromkeys(name for group in groups for name in group_name(group)))
        self.matrix = Matrix(config, source, site, name, self._texts.placeholders)
        self._names = set(kernel.names)
        self._builtin_params = KERNELS[kernel.use].params if kernel.use else ()
        self._limits_of = limits_of(kernel)
        self._check_value = cache(self._check)
        self._texts.refuse_near_misses(self._names - self.matrix.reaching)
        self._refuse_unknown_params(source, ("kernels", name))

    def _refuse_unknown_params(self, source: Source, key: Key) -> None:
        """Beside `use`, a misspelt parameter would label a run that was made with the default."""
        if not (self._kernel.use or key in source.defaults):
            return
        known = source.defaults.get(key) or list(self._builtin_params)
        for param in self._kernel.params:
            if param not in self.matrix.mentioned and param not in known:
                message = f"{self._kernel.use or 'its definition'} has no such parameter"
                raise source.refuse([((*key, "params", param), f"{message}; {v.suggest(param, known)}")])

    def task(self, point: Point) -> Task:
        try:
            return self._task(point)
        except UnknownPlaceholder as error:
            name, text = error.args
            raise self._texts.refusal(text, unknown_placeholder(name, point.cell, point.variables)) from error
        except BadPlaceholder as error:
            raise self._texts.refusal(error.text, str(error)) from error

    def _check(self, name: str, text: str) -> None:
        """Refuse a value that benchgrid itself has to understand, and cannot."""
        with self._blame(*self._kernel.key_of(name)):
            if name == "threads" and not re.fullmatch(r"[1-9]\d{0,5}", text, re.ASCII):
                raise ValueError(f"{text!r} is not a number of threads; write a whole number from 1")
            if name in self._builtin_params:
                KERNELS[self._kernel.use].check(name, text)

    def _task(self, point: Point) -> Task:
        kernel, cell = self._kernel, point.cell
        for name, text in cell.params:
            if name == "threads" or name in self._builtin_params:
                self._check_value(name, text)
        with self._blame("resources"):
            needs = needs_of(kernel, self._site, point)
        variables = {
            "ranks": str(needs.ranks),
            "nodes": str(needs.nodes),
            "ranks_per_node": str(needs.ranks // needs.nodes),
            "gpus": str(needs.gpus),
            **point.variables,
        }
        with self._blame("env", "OMP_NUM_THREADS"):
            env = environment_of(kernel, self._site, variables, needs)
        views = {kernel.read_only_view, self._site.settings.read_only_view}
        task = Task(
            cell,
            fingerprint="",
            parts={},
            run=self._builtin_command(point) if kernel.use else fill_script(kernel.run, variables),
            setup=fill_script(kernel.setup, variables),
            build=fill_script(kernel.build, variables),
            launcher=fill_script(kernel.launcher, variables),
            builtin=bool(kernel.use),
            env=env,
            outputs=tuple(fill(name, variables) for name in kernel.outputs),
            container_args=tuple(fill(word, variables) for word in kernel.container_args),
            needs=needs,
            repeats=self._repeats,
            timeout=self._timeout,
            counters=self._counters,
            variables={name: v.text_of(value) for name, value in variables.items()},
            shown=point.shown,
            written=point.written,
            prepare=fill_script(kernel.prepare, variables),
            in_place=tuple(os.path.normpath(fill(path, variables)) for path in kernel.in_place),
            has_view=False not in views,
            needs_view=views == {True} and not kernel.use,
        )
        if kernel.limits:
            with self._blame("limits"):
                task.limits = self._limits_of(cell.with_params(point.shown), variables)
        if kernel.bind:
            task.bind = fill(kernel.bind, variables).lower()
            if task.bind not in _BINDINGS:
                with self._blame("bind"):
                    raise ValueError(f"must be close, spread or none, not {task.bind!r}")
        if self._texts.container:
            with self._blame("container"):
                task.container = self._container_of(fill(self._texts.container, variables))
        if kernel.numa:
            with self._blame("numa"):
                task.numa = v.count_of(fill(kernel.numa, variables), least=0)
        if kernel.templates:
            task.templates = dict(self._templates(variables))
        self._fingerprint(task, self._attach_files(task, point, variables))
        return task

    def _builtin_command(self, point: Point) -> str:
        params = (f"{name}={value}" for name, value in point.cell.params if name in self._builtin_params)
        return shlex.join(
            ["-m", "benchgrid.kernels", self._kernel.use, "--precision", point.cell.precision, *params]
        )

    def _templates(self, variables: Variables) -> Iterator[tuple[str, str]]:
        for target, template in self._kernel.templates.items():
            name = os.path.normpath(fill(target, variables))
            with self._blame("templates"):
                if name.startswith(("/", "../")):
                    raise ValueError(f"{name} must be a file inside the work folder")
                if "\n" not in template:
                    if not os.path.isfile(path := fill(template, variables)):
                        raise ValueError(f"{path} is no file of the project")
                    self._files.declared(path)
                    template = self._texts.template(path)
            yield name, fill(template, variables)

    def _declared(self, key: str, paths: Iterable[str]) -> Iterator[File]:
        for path in paths:
            if not (found := self._files.declared(path)):
                with self._blame(key):
                    raise ValueError(
                        f"{path} does not exist or holds no file; paths start at the project's top"
                    )
            yield from (*found, *self._files.imports_of(path))

    def _attach_files(self, task: Task, point: Point, variables: Variables) -> str:
        kernel = self._kernel
        sources: list[File] = []
        for path in (fill(path, variables) for path in kernel.sources):
            if standing := source_in_place(path, task.in_place):
                task.sources_in_place += (standing,)
            else:
                sources += self._declared("sources", [path])
        holding = (path for path in task.in_place if any(lies_in(file.path, path) for file in sources))
        task.sources_in_place += tuple(holding)
        for path in kernel.inputs:
            wanted = os.path.normpath(fill(path, variables))
            self.wanted.add(wanted)
            # One that is not made yet has no files. The engine has it made, and plans again.
            sources += self._files.declared(wanted)
        for name, entry in kernel.fetch.items():
            with self._blame("fetch", name):
                wish = wish_of(**{key: fill(text, variables) for key, text in entry})
                sources.append(self._fetched.file(os.path.normpath(fill(name, variables)), wish))
            task.fetched += ((sources[-1].path, sources[-1].digest),)
        matrices = (text for name, text in point.cell.params if kernel.use and name == "matrix")
        values = (point.variables[name] for name, _ in point.cell.params if name in self._names)
        words = [word for value in values for word in ((value,) if isinstance(value, str) else value)]
        with self._blame():
            return attach_files(task, self._files, sources, self._declared("params", matrices), words)

    def _fingerprint(self, task: Task, files: str) -> None:
        kernel = self._kernel
        code = kernel.use and _builtin_code(kernel.use, dict(task.cell.params).get("backend", "cpu"))
        command: list[object] = [task.setup, task.build, task.run, task.launcher, task.outputs]
        # These count only when set, so that the runs of a config without them stay current.
        if task.prepare or task.in_place:
            command += [task.prepare, task.in_place, *task.sources_in_place]
        if not task.has_view:
            command.append("without a view")
        templates = tuple(sorted(task.templates.items()))
        task.parts = {
            "command": digest(command, 16),
            "source": _short_digest((files, code, templates)),
            "image": _short_digest(task.container and (task.container.key, task.container_args)),
            "environment": _short_digest(tuple(sorted(task.env.items()))),
            "placement": _short_digest(placement_of(task, self._site)),
            "machine": self._site.key,
        }
        task.fingerprint = digest([task.cell, *task.parts.values()])
        if task.former_files:
            former = {**task.parts, "source": _short_digest((task.former_files, code, templates))}
            task.former_fingerprint = digest([task.cell, *former.values()])
