"""The files that a project gets from benchgrid."""

from collections.abc import Iterable
from pathlib import Path

from benchgrid import PROJECT_FILES
from benchgrid.base.errors import BenchgridError

IGNORED = ("/results/", "/store/", "/.snakemake/", "/.venv/")
_COPIED = ("config/config.yaml", "config/README.md", "config/schema.json", "profiles", "envs")
_SNAKEFILE = b"""\
from benchgrid import SNAKEFILE


include: SNAKEFILE


# An included file's default target does not count.
rule default:
    default_target: True
    input:
        rules.all.input,
"""


def skeleton() -> dict[str, bytes]:
    """Each file's content, by its path in the project."""
    return {"Snakefile": _SNAKEFILE, **_contents((PROJECT_FILES / name for name in _COPIED), PROJECT_FILES)}


def example_files(name: str) -> dict[str, bytes]:
    """A study's files lie at the top of the project, and a config lies in config/examples/."""
    studies = {path.name: path for path in sorted(PROJECT_FILES.glob("examples/*")) if path.is_dir()}
    configs = {path.stem: path for path in sorted(PROJECT_FILES.glob("config/examples/**/*.yaml"))}
    if name in studies:
        return _contents([studies[name]], studies[name])
    if name in configs:
        return _contents([configs[name]], PROJECT_FILES)
    raise BenchgridError(
        f"there is no example {name!r}. The studies are {', '.join(studies)}. "
        f"The configs are {', '.join(configs)}."
    )


def _contents(paths: Iterable[Path], top: Path) -> dict[str, bytes]:
    """Of these files, and of those in these folders. pip adds bytecode to an example's scripts."""
    found = (file for path in paths for file in (path, *sorted(path.rglob("*"))))
    return {
        str(file.relative_to(top)): file.read_bytes()
        for file in found
        if file.is_file() and file.suffix != ".pyc"
    }
