"""A commit's files, with those of its submodules, in a folder of our own."""

import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchgrid.plan.git import GitError, git
from benchgrid.revisions.git import Repository, mirror_of, repository_at, update

# Each of these settings could make git write to the user's repository, or leave out files.
_PLAINLY = (
    *("-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"),
    *("-c", "submodule.recurse=false", "-c", f"core.hooksPath={os.devnull}"),
)
# All revisions' files get one time. Then make sees no order among them that the checkout made up,
# and a file that two revisions share need not be swapped between their repeats.
_TIME = 1_600_000_000


def size_of(repository: Repository, commit: str) -> tuple[int, int]:
    """Its files and their bytes, without submodules."""
    sizes = [entry.split()[3] for entry in repository.ask("ls-tree", "-rlz", commit).split("\0") if entry]
    return len(sizes), sum(int(size) for size in sizes if size != "-")


def check_out(repository: Repository, commit: str, folder: Path, without: Sequence[str] = ()) -> None:
    """The folder appears only once it is whole. `without` names folders that are not needed."""
    if folder.exists():
        return
    partial = folder.with_name(f"{folder.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    _write(repository, commit, partial, tuple(f"{name}/" for name in without))
    partial.rename(folder)


def _write(repository: Repository, commit: str, folder: Path, without: tuple[str, ...] = ()) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    files, submodules = [], {}
    for entry in filter(None, repository.ask("ls-tree", "-rz", commit).split("\0")):
        details, _, path = entry.partition("\t")
        _, kind, content = details.split()
        if f"{path}/".startswith(without):
            continue
        if kind == "commit":
            submodules[path] = content
        else:
            files.append(path)
    with TemporaryDirectory() as scratch:
        command = (*_PLAINLY, f"--git-dir={repository.store}", f"--work-tree={folder}")
        env = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git(*command, "read-tree", commit, folder=folder, env=env)
        listing = "".join(f"{path}\0" for path in files)
        git(*command, "checkout-index", "-z", "--stdin", folder=folder, env=env, text=listing)
    for path in files:
        os.utime(folder / path, (_TIME, _TIME), follow_symlinks=False)
    for path, content in submodules.items():
        today = repository.top and repository.top / path
        if today and today.is_dir() and not any(today.iterdir()):  # the user does without it
            (folder / path).mkdir(parents=True, exist_ok=True)
        else:
            _write(_submodule(repository, commit, path, content), content, folder / path)


def _submodule(parent: Repository, commit: str, path: str, content: str) -> Repository:
    """A repository that has the commit `content`."""
    trouble = ""
    try:
        for candidate in _homes(parent, commit, path):
            if candidate.find(content):
                return candidate
    except GitError as error:
        trouble = f" ({error})"
    raise GitError(f"the submodule {path} lacks its commit {content[:10]}{trouble}; fetch that into it")


def _homes(parent: Repository, commit: str, path: str) -> Iterator[Repository]:
    """The submodule of the working tree, then one that git has kept, then a copy from its address."""
    if parent.top and (parent.top / path / ".git").exists():
        yield repository_at(parent.top / path)
    listing = ("config", f"--blob={commit}:.gitmodules")
    settings = dict(
        entry.partition("\n")[::2] for entry in parent.answer(*listing, "-z", "--list").split("\0")
    )
    for key in (key for key, value in settings.items() if key.endswith(".path") and value == path):
        section = key.removesuffix(".path")
        if (kept := parent.store / "modules" / section.removeprefix("submodule.")).is_dir():
            yield Repository(kept)
        address = parent.answer("config", f"{section}.url") or settings.get(f"{section}.url", "")
        yield (mirror := mirror_of(_whole_address(parent, address)))
        update(mirror, typed_by_user=False)
        yield mirror


def _whole_address(parent: Repository, address: str) -> str:
    if not address.startswith(("./", "../")):
        return address
    base = (parent.address or parent.answer("config", "remote.origin.url") or str(parent.top)).rstrip("/")
    while address.startswith(("./", "../")):
        step, _, address = address.partition("/")
        if step == "..":
            base = base.rpartition("/")[0]
    return f"{base}/{address}"
