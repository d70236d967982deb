"""Asking a git repository. Nothing here writes to a user's repository, its index or its working tree."""

import os
from dataclasses import dataclass
from pathlib import Path

from benchgrid.base import folders
from benchgrid.base.digest import digest
from benchgrid.plan.fetched import without_password
from benchgrid.plan.git import GitError, git

_MIRRORS = folders.STATE / "mirrors"


@dataclass(frozen=True)
class Repository:
    store: Path  # its .git folder
    top: Path | None = None  # its working tree
    address: str = ""  # where it came from, if that is not its remote `origin`

    def ask(self, *arguments: str) -> str:
        # A submodule's repository names a working tree, and git refuses to start if that is gone.
        where = self.top or self.store
        return git(f"--git-dir={self.store}", f"--work-tree={where}", *arguments, folder=where)

    def answer(self, *arguments: str) -> str:
        """Empty where git has none."""
        try:
            return self.ask(*arguments)
        except GitError:
            return ""

    def find(self, name: str) -> str:
        """The commit that a name means, if any."""
        found = self.answer("rev-parse", "--verify", "--quiet", "--end-of-options", name)
        return found and self.answer("rev-parse", "--verify", "--quiet", f"{found}^{{commit}}")

    def commit(self, name: str) -> str:
        if found := self.find(name):
            return found
        where = without_password(self.address) or "this repository"
        raise GitError(f"{where} has no revision {name}{self._if_shallow()}")

    def tree(self, commit: str) -> str:
        return self.ask("rev-parse", f"{commit}^{{tree}}")

    def parents(self, commit: str) -> list[str]:
        return self.ask("rev-parse", f"{commit}^@").split()

    def subject(self, commit: str) -> str:
        return self.ask("rev-list", "--max-count=1", "--format=%s", commit, "--").partition("\n")[2]

    def fork(self, one: str, other: str) -> str:
        """The newest commit that both descend from; empty if they have none."""
        return self.answer("merge-base", one, other)

    def between(self, good: str, bad: str) -> list[str]:
        """All that `bad` has and `good` lacks, the oldest first."""
        return self.ask("rev-list", "--reverse", "--topo-order", bad, f"^{good}", "--").split()

    def line(self, good: str, bad: str) -> list[str]:
        """From `good` to its descendant `bad`, each a child of the one before; first parents preferred."""
        rows = self.ask("rev-list", "--parents", "--ancestry-path", bad, f"^{good}", "--").splitlines()
        parents = {commit: others for commit, *others in map(str.split, rows)}
        if not parents:
            raise GitError(f"{bad[:10]} does not descend from {good[:10]}{self._if_shallow()}")
        line = [bad]
        while line[-1] != good:
            line.append(next(parent for parent in parents[line[-1]] if parent in parents or parent == good))
        return line[::-1]

    def _if_shallow(self) -> str:
        shallow = self.answer("rev-parse", "--is-shallow-repository") == "true"
        return ". It is a shallow clone; get the rest with: git fetch --unshallow" if shallow else ""


def repository_at(folder: Path) -> Repository:
    """The one whose working tree holds `folder`."""
    store, top = (git("rev-parse", flag, folder=folder) for flag in ("--absolute-git-dir", "--show-toplevel"))
    return Repository(Path(store), Path(top))


def mirror_of(address: str) -> Repository:
    """Our own copy of a repository elsewhere, as it was last updated. At first it is empty."""
    if os.path.exists(path := os.path.expanduser(address)):
        address = os.path.abspath(path)
    store = (_MIRRORS / digest(without_password(address), 16)).absolute()
    if not (store / "HEAD").exists():
        git("init", "--quiet", "--bare", str(store))
        git(f"--git-dir={store}", "symbolic-ref", "HEAD", "refs/remote-head")
    return Repository(store, address=address)


def update(mirror: Repository, *, typed_by_user: bool) -> None:
    """An address that only a commit names gets the fewer protocols that git allows to submodules."""
    refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD*:refs/remote-head*")
    env = {} if typed_by_user else {"GIT_PROTOCOL_FROM_USER": "0"}
    git(f"--git-dir={mirror.store}", "fetch", "--quiet", "--", mirror.address, *refs, env=env)
