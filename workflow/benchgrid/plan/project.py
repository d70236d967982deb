"""A project as it stands: its config, its cells' tasks, and the runs of its store."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.config.layers import ConfigFile, Source
from benchgrid.config.load import load_config
from benchgrid.config.location import store_of
from benchgrid.config.models import Config
from benchgrid.model.metric import Reader
from benchgrid.model.task import Task
from benchgrid.plan.fetch import follow_refs
from benchgrid.plan.fetched import Wish
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.lineage import under_todays_names
from benchgrid.plan.machines import Site, site_of
from benchgrid.plan.readers import reader_of
from benchgrid.plan.retractions import without_retracted
from benchgrid.plan.roles import size_variables
from benchgrid.plan.tasks import all_tasks
from benchgrid.store.index import Index, read_index


@dataclass(frozen=True)
class Project:
    config: Config
    store: Path
    sites: Mapping[str, Site]
    tasks: list[Task]
    readers: Mapping[str, Reader]
    files: ProjectFiles
    wanted: Sequence[str] = ()  # the kernels' `inputs`, which the project's own rules make
    environment: Sequence[str] = ()  # the environment variables in the paths of included files
    fetches: Mapping[Wish, str] = field(default_factory=dict)  # each with its commit or checksum
    # By machine and kernel, the variables that size the problem.
    sizes: Mapping[tuple[str, str], Sequence[str]] = field(default_factory=dict)

    @property
    def notices(self) -> list[str]:
        """What the config leaves out, perhaps by mistake."""
        planned = {task.cell.kernel for task in self.tasks}
        return [
            f"{name} has no cell on any machine, since its only_if or exclude leaves all out"
            for name in self.config.kernels
            if name not in planned
        ]

    @property
    def is_settled(self) -> bool:
        """Whether its plan stays the same for as long as its files do."""
        unseen = self.environment or "$" in self.config.store
        return not unseen and all(wish.is_fixed for wish in self.fetches)

    def read_index(self, *, whole: bool = False) -> Index:
        """Unless `whole`, long histories are thinned. Runs are under the cells that have them today."""
        fingerprints = None if whole else [task.fingerprint for task in self.tasks]
        index = without_retracted(read_index(self.store, folders.CACHE, fingerprints))
        return under_todays_names(index, self.config, self.tasks)


def load_project(
    configs: Sequence[ConfigFile] | bytes, path: Path = folders.CONFIG, *, only_machines: bool = False
) -> Project:
    """`configs` holds each file's content and path. The later wins. With `only_machines` it has no cells."""
    if isinstance(configs, bytes):
        configs = [(configs, path)]
    config, source = load_config(configs)
    if only_machines:
        config = config.model_copy(update={"kernels": {}})
    store = store_of(config, source)
    files = ProjectFiles(str(store), str(configs[-1][1]))
    for _, further in configs[:-1]:
        files.leave_out(str(further))
    _watch(source, files)
    sites = {name: site_of(name, machine, source, files) for name, machine in config.machines.items()}
    tasks, wanted, fetches = all_tasks(config, source, sites, files, store)
    sizes: dict[tuple[str, str], list[str]] = {}
    for site in sites.values():
        sizes |= size_variables(config, source, site, files)
    files.save_hashes()
    return Project(
        config,
        store,
        sites,
        tasks,
        {name: reader_of(kernel) for name, kernel in config.kernels.items()},
        files,
        wanted,
        sorted(source.environment),
        fetches,
        sizes,
    )


def load_with_newest_refs(configs: Sequence[ConfigFile], say: Callable[[str], None]) -> Project:
    """The project to measure. Unlike `load_project`, this asks where the refs under `fetch` stand now."""
    project = load_project(configs)
    # The project's own rules have run by now.
    if missing := [
        path for path in project.wanted if not (os.path.exists(path) or project.files.declared(path))
    ]:
        raise BenchgridError(
            f"`inputs` names {missing[0]}, which does not exist, and no rule of the Snakefile makes it. "
            "Add that rule, or mend the path."
        )
    return load_project(configs) if follow_refs(project.fetches, project.store, say) else project


def _watch(source: Source, files: ProjectFiles) -> None:
    """Ask `files` for the config's further files, so that whoever asks again notices an edit."""
    for path, hashed in source.looked_for.items():
        files.leave_out(path)
        if hashed not in ("", *(file.digest for file in files.declared(path))):
            raise BenchgridError(f"{path} changed while it was being read. Run again.")
