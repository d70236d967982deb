"""What the user asked of Snakemake."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import read_configs
from benchgrid.engine import choice, internals
from benchgrid.engine.configs import SELECTORS, ConfigFile, module_configs

if TYPE_CHECKING:
    from benchgrid.submit.patience import Patience

_EXECUTORS = ("", "dryrun", "touch", "local", "benchgrid")


class Invocation:
    """Most of this is not known until the Snakefile has been read."""

    def __init__(self, workflow: Any, config: Mapping[str, Any], logger: Any) -> None:
        """The arguments are the Snakefile's own names."""
        self._workflow, self._logger = workflow, logger
        self._module_config = config if internals.is_module(workflow) else {}

    def read_configs(self) -> list[ConfigFile]:
        if self._module_config.keys() - set(SELECTORS):
            return module_configs(self._module_config, internals.all_configfiles(self._workflow))
        return read_configs(internals.named_configfiles(self._workflow))

    @property
    def selection(self) -> list[str]:
        """The words machine=M and kernel=K. Other words of --config may be meant for other rules."""
        words = internals.config_words(self._workflow)
        if self.other_rules:
            words = [word for word in words if word.partition("=")[0] in SELECTORS]
        given = {word.partition("=")[0] for word in words}
        own = {
            key: self._module_config[key] for key in SELECTORS if key in self._module_config.keys() - given
        }
        return [*words, *(f"{key}={names}" for key, names in own.items())]

    @property
    def scheduler(self) -> str:
        return "local" if self._executor == "local" else choice.scheduler

    @property
    def executing(self) -> bool:
        """False under -n, --touch, --dag, --lint and their kin."""
        return self._executor in ("local", "benchgrid")

    @property
    def shows_jobs(self) -> bool:
        """Whether Snakemake will run the jobs that are due, or list them."""
        return self.executing or self._executor == "dryrun"

    @property
    def forced(self) -> bool:
        return internals.is_forced(self._workflow)

    @property
    def spawned(self) -> bool:
        return internals.is_spawned(self._workflow)

    def all_job_slots(self, _: object) -> int:
        """What a job takes that no other may run beside. benchgrid's executor sees to that by itself."""
        return (internals.job_limit(self._workflow) or 1) if self.scheduler == "local" else 1

    @cached_property
    def other_rules(self) -> list[Any]:
        return internals.other_rules(self._workflow)

    def made_by_other_rules(self, paths: Sequence[str]) -> list[str]:
        return internals.made_by(self.other_rules, paths)

    def refuse_other_executors(self) -> None:
        """Another executor would measure the `local` machines on the login node, or on any node at all."""
        hidden = self._executor == "dryrun" and choice.scheduler == "local"
        if self._executor in _EXECUTORS and not (hidden and internals.would_use_a_cluster(self._workflow)):
            return
        named = "this executor" if hidden else f"the executor {self._executor}"
        profiles = Path("profiles").glob("*/config.yaml")
        if any(choice.is_first_release(profile) for profile in profiles):
            raise BenchgridError(f"{named} cannot submit benchgrid's batches. Run: benchgrid upgrade")
        raise BenchgridError(
            f"{named} cannot submit benchgrid's batches, so nothing was measured. "
            "Use --profile profiles/slurm or profiles/pbs, "
            f"and give partition, account and the rest to the machine in {folders.CONFIG}"
        )

    def say(self, text: str) -> None:
        """To the terminal and Snakemake's log; but not into the output of --dag and its kin."""
        if self._executor:
            self._logger.warning(text)

    def patience(self, until: float) -> "Patience":
        from benchgrid.submit.patience import Patience

        return Patience(self.say, threading.Event(), until=until)

    @property
    def _executor(self) -> str:
        return internals.executor_name(self._workflow)
