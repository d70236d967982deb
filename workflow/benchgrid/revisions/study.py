"""Today's config, narrowed to the cells that a command is about, and planned on any files."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.config.load import load_config
from benchgrid.config.location import store_of
from benchgrid.config.models import Config, Kernel
from benchgrid.model.cell import Cell
from benchgrid.model.task import Task
from benchgrid.plan.fetched import Wish
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.machines import site_of
from benchgrid.plan.project import Project
from benchgrid.plan.readers import reader_of
from benchgrid.plan.selection import chosen, how_to_drive
from benchgrid.plan.tasks import all_tasks


@dataclass(frozen=True)
class Choice:
    """The options that `ab` and `bisect` share."""

    configs: Sequence[Path] = ()
    profile: Path | None = None
    machines: Sequence[str] = ()
    kernels: Sequence[str] = ()
    params: Sequence[str] = ()  # each NAME=VALUE
    fetch: str = ""
    most: int = 64


class Planned(NamedTuple):
    tasks: dict[Cell, Task]
    troubles: dict[str, str]  # by kernel, why it has no tasks
    files: ProjectFiles | None = None
    fetches: Mapping[Wish, str] = {}
    wanted: Sequence[str] = ()


class Study:
    def __init__(self, choice: Choice) -> None:
        self._paths = list(choice.configs or [folders.CONFIG])
        self.config, self._source = load_config(folders.read_configs(self._paths))
        self.store = store_of(self.config, self._source).absolute()
        self.kernels = {
            name: self.config.kernels[name] for name in chosen("kernel", choice.kernels, self.config.kernels)
        }
        profile = _read_profile(choice.profile)
        self.latency = float(profile.get("latency-wait", 60))
        self._files = self._look()
        self._sites = {
            name: site_of(name, self.config.machines[name], self._source, self._files)
            for name in _machines(self.config, choice, profile)
        }
        self._params = _params(choice.params)

    def _look(self) -> ProjectFiles:
        return ProjectFiles(str(self.store), str(self._paths[-1]))

    def plan(self, kernels: Mapping[str, Kernel]) -> Planned:
        """On the files of the working directory. A kernel that cannot be planned costs the others nothing."""
        files, troubles, wanted = self._look(), {}, []
        tasks: dict[Cell, Task] = {}
        fetches: dict[Wish, str] = {}
        for name, kernel in kernels.items():
            config = self.config.model_copy(update={"kernels": {name: kernel}})
            try:
                plan = all_tasks(config, self._source, self._sites, files, self.store)
            except BenchgridError as error:
                troubles[name] = " ".join(str(error).split())
                continue
            tasks |= {task.cell: task for task in plan.tasks if self._is_chosen(task)}
            fetches |= plan.fetches
            wanted += plan.wanted
        return Planned(tasks, troubles, files, fetches, wanted)

    def _is_chosen(self, task: Task) -> bool:
        values = {"precision": task.cell.precision, **dict(task.shown), **dict(task.cell.params)}
        return all(values.get(name) in texts for name, texts in self._params.items())

    def project(self, tasks: Iterable[Task]) -> Project:
        readers = {name: reader_of(kernel) for name, kernel in self.kernels.items()}
        return Project(self.config, self.store, self._sites, list(tasks), readers, self._files)


def _read_profile(profile: Path | None) -> dict[str, str]:
    if profile is None:
        return {}
    path = next(
        filter(os.path.isfile, (profile, profile / "config.yaml", "profiles" / profile / "config.yaml")), None
    )
    if path is None:
        raise BenchgridError(f"{profile} is no profile; name one such as profiles/slurm")
    try:
        settings = yaml.safe_load(path.read_bytes())
    except yaml.YAMLError as error:
        raise BenchgridError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise BenchgridError(f"{path} is no profile; name one such as profiles/slurm")
    if settings.get("executor", "local") not in ("local", "benchgrid"):
        raise BenchgridError(f"{path} does not use benchgrid's executor. Run: benchgrid upgrade")
    return settings


def _machines(config: Config, choice: Choice, profile: Mapping[str, str]) -> list[str]:
    """Those of the profile's scheduler. Without a profile, a machine that is named brings its own."""
    scheduler, obstacles = profile.get("benchgrid-scheduler", "local"), {}
    for name in chosen("machine", choice.machines, config.machines):
        machine = config.machines[name]
        obstacles[name] = how_to_drive(
            machine, machine.scheduler if choice.machines and not profile else scheduler
        )
        if obstacles[name] and (choice.machines or len(config.machines) == 1):
            mend = obstacles[name].replace("run snakemake", "run this command")
            raise BenchgridError(
                f"the machine {name} is not driven from here; {mend.replace(' --', ' with --')}"
            )
    if all(obstacles.values()):
        raise BenchgridError("no machine is driven from here; give --profile or --machine")
    return [name for name, obstacle in obstacles.items() if not obstacle]


def _params(options: Sequence[str]) -> dict[str, list[str]]:
    params: dict[str, list[str]] = {}
    for option in options:
        name, equals, value = option.partition("=")
        if not equals:
            raise BenchgridError(f"--param takes NAME=VALUE, as in threads=4 or precision=fp32, not {option}")
        params.setdefault(name, []).append(value)
    return params
