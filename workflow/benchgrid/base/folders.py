"""Where a project keeps what can be rebuilt, and the files through which a batch and its driver talk."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from benchgrid.base.atomic import write_atomically
from benchgrid.base.errors import BenchgridError

CONFIG = Path("config/config.yaml")
RESULTS = Path("results")
STATE = Path(".snakemake/benchgrid")
IMAGES = STATE / "images"
CACHE = STATE / "cache"
PROGRESS_MARK = "benchgrid: "


def read_config(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError as error:
        raise BenchgridError(
            f"{path} does not exist. Work in a project's folder, or make one with: benchgrid init DIR"
        ) from error
    except OSError as error:
        raise BenchgridError(f"{path}: {error.strerror}") from error


def read_configs(paths: Sequence[Path] | None) -> list[tuple[bytes, Path]]:
    """Each file's content and path. Without `paths`, it is the project's own config."""
    return [(read_config(path), path) for path in paths or [CONFIG]]


class Ending(NamedTuple):
    """How a job ended, in its own words: `done`, `more` (out of walltime), `stopped` or `error`."""

    state: str
    words: str = ""
    records: int = 0  # how many the batch has in the store


@dataclass(frozen=True)
class BatchFolder:
    path: Path

    @property
    def archive(self) -> Path:
        """The batch, the small input files and benchgrid's own node code. Python runs it as a program."""
        return self.path / "batch.zip"

    @property
    def script(self) -> Path:
        return self.path / "job.sh"

    @property
    def log(self) -> Path:
        return self.path / "job.log"

    @property
    def job_id(self) -> Path:
        """Exists, at first empty, from just before submission until a driver has seen the job end."""
        return self.path / "job.id"

    @property
    def ending_file(self) -> Path:
        return self.path / "ending.json"

    @property
    def loss_file(self) -> Path:
        return self.path / "lost.txt"

    @property
    def lifeline(self) -> Path:
        """A lock that the driver holds for as long as it wants the batch to run on its own host."""
        return self.path / "driver.lock"

    @property
    def spares(self) -> Path:
        """Of the project's logs, while the job appends to them."""
        return self.path / "spares"

    @property
    def job_name(self) -> str:
        return f"bg-{self.path.name[-8:]}"  # older PBS allows 15 characters

    def end(self, ending: Ending) -> None:
        write_atomically(self.ending_file, json.dumps(ending).encode())

    def lose(self, words: str) -> None:
        """Note why the batch ends with cells unmeasured. On a full disk, the cells are only pending."""
        with suppress(OSError):
            write_atomically(self.loss_file, os.fsencode(" ".join(words.split())))

    def loss(self) -> str:
        return os.fsdecode(self.loss_file.read_bytes()) if self.loss_file.exists() else ""

    def ending(self) -> Ending | None:
        try:
            return Ending(*json.loads(self.ending_file.read_bytes()))
        except (FileNotFoundError, ValueError):
            return None
