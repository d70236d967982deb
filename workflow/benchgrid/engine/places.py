"""The files through which the stages hand their work on."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchgrid.base import folders
from benchgrid.base.atomic import write_atomically
from benchgrid.base.folders import BatchFolder

STAGES = ("summary", "analysis", "plots", "report", "check")


@dataclass(frozen=True)
class Places:
    """A workflow's own folders. A module's `prefix` stands in front of both."""

    state: Path = folders.STATE
    results: Path = folders.RESULTS

    @property
    def arguments(self) -> list[str]:
        """What a stage's process is told, to make the same places again."""
        return [str(self.state), str(self.results)]

    @property
    def batches(self) -> Path:
        return self.state / "batches"

    @property
    def plan(self) -> Path:
        return self.state / "plan.pickle"

    @property
    def confirming(self) -> BatchFolder:
        """The rule that confirms has a lifeline and can be lost, as a batch can."""
        return BatchFolder(self.state / "confirming")

    @property
    def judging(self) -> Path:
        """Exists while an invocation is to give verdicts on runs that have a history."""
        return self.state / "judging"

    @property
    def parsed(self) -> Path:
        return self.state / "results.pickle"

    @property
    def judged(self) -> Path:
        return self.state / "findings.pickle"

    @property
    def tables(self) -> Path:
        return self.state / "tables.pickle"

    @property
    def gallery(self) -> Path:
        """The plots once more, for snakemake --report, which takes only a folder that it may empty."""
        return self.state / "plots"

    @property
    def verdict(self) -> Path:
        return self.state / "verdict.pickle"

    @property
    def passed(self) -> Path:
        return self.state / "passed"

    def log(self, stage: str) -> Path:
        return self.state / "logs" / f"{stage}.log"

    def stamp(self, stage: str) -> Path:
        """An input of the stage's rule, which is rewritten to make Snakemake run it."""
        return self.state / "stamps" / stage


def hand_on(path: Path, work: object, mode: int = 0o666) -> None:
    write_atomically(path, pickle.dumps(work, pickle.HIGHEST_PROTOCOL), mode=mode)


def take_up(path: Path) -> Any:
    return pickle.loads(path.read_bytes())
