"""Getting git revisions and files on the submit host, since nodes often have no network."""

import hashlib
import http.client
import os
import re
import shutil
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from benchgrid.base.errors import BenchgridError
from benchgrid.model.task import Task
from benchgrid.plan.fetched import FETCHED, UNRESOLVED, Wish, newest_commit, place_of, without_password
from benchgrid.plan.git import GitError, git
from benchgrid.store.layout import make_folder

Say = Callable[[str], None]
_PATIENCE = 30  # seconds without an answer; a firewall drops a request without refusing it
_SHORT_COMMIT = 7
_MEND = "Mend its entry under fetch, or run this once where the network can be reached."


def follow_refs(wishes: Iterable[Wish], store: Path, say: Say) -> bool:
    """Note the commit that each branch or tag means now, and return whether any is new.

    A failure is only said: it matters only if a cell that needs the revision is due.
    """
    moved = False
    for wish in wishes:
        if not wish.is_fixed:
            try:
                moved |= _follow(wish, store, say)
            except (BenchgridError, OSError) as error:
                say(_cannot_fetch(wish, error))
    return moved


def fetch_for(tasks: Iterable[Task], identities: Mapping[Wish, str], say: Say) -> None:
    """Get what these tasks need and is not here yet, or raise. `identities` is `Fetched.identities`."""
    if not identities:
        return
    needed = {file.digest for task in tasks for file in task.build_files}
    for wish, identity in identities.items():
        if identity not in needed or place_of(identity).exists():
            continue
        if identity.startswith(UNRESOLVED):
            raise BenchgridError(f"{wish} has never been fetched. {_MEND}")
        say(f"Fetching {wish}")
        try:
            if wish.kind == "git":
                _check_out(wish, identity)
            else:
                _download(wish)
        except (BenchgridError, OSError) as error:
            raise BenchgridError(f"{_cannot_fetch(wish, error)}. {_MEND}") from error


def _cannot_fetch(wish: Wish, error: Exception) -> str:
    return without_password(f"Cannot fetch {wish}: {error}")


def _download(wish: Wish) -> None:
    with _scratch() as scratch:
        path, hashed = Path(scratch, "file"), hashlib.sha256()
        try:
            with urlopen(_request(wish.address), timeout=_PATIENCE) as answer, path.open("wb") as file:
                while chunk := answer.read(1 << 20):
                    hashed.update(chunk)
                    file.write(chunk)
        except (http.client.HTTPException, ValueError) as error:
            raise BenchgridError(error) from error
        if (found := hashed.hexdigest()) != wish.version:
            size = path.stat().st_size
            raise BenchgridError(f"the {size:,} bytes that came have the sha256 {found}, not {wish.version}")
        path.replace(place_of(wish.version))


def _request(address: str) -> Request:
    """Over HTTP, urllib would take user:password@ for a part of the host's name."""
    parts = urlsplit(address)
    if not parts.username or parts.scheme == "ftp":
        return Request(address)
    request = Request(without_password(address))
    credentials = b64encode(unquote(f"{parts.username}:{parts.password or ''}").encode()).decode()
    request.add_unredirected_header("Authorization", f"Basic {credentials}")
    return request


def _follow(wish: Wish, store: Path, say: Say) -> bool:
    notes = wish.notes(store)
    noted = [path.name for path in notes.glob("[0-9]*")]
    known = newest_commit(noted)
    if known.startswith(wish.version) and len(wish.version) >= _SHORT_COMMIT:
        return False
    try:
        commit = _resolve(wish, known)
    except GitError as error:
        if not known:
            raise
        say(without_password(f"Cannot reach {wish.address} ({error}). Using commit {known[:12]} as before."))
        return False
    if not commit or (commit != known and not place_of(commit).exists()):
        # At once, so that the commit that is noted can be measured when the network is gone.
        say(f"Fetching {wish}")
        commit = _check_out(wish, commit)
    if commit == known:
        return False
    make_folder(store, str(notes.relative_to(store)))
    (notes / f"{len(noted) + 1:06d}-{commit}").touch()
    if known:
        say(f"{wish} has moved from commit {known[:12]} to {commit[:12]}")
    return True


def _resolve(wish: Wish, known: str) -> str:
    """The commit that a ref means now. For an abbreviated commit that is `known`, which may be empty."""
    ref = wish.version
    listing = git("ls-remote", "--", _address(wish), ref, f"{ref}^{{}}", timeout=_PATIENCE)
    commits = {name: commit for commit, name in map(str.split, listing.splitlines())}
    # In git's own order. NAME^{} is the commit of an annotated tag.
    for name in (ref, f"refs/{ref}", f"refs/tags/{ref}", f"refs/heads/{ref}"):
        if name in commits:
            return commits.get(f"{name}^{{}}", commits[name])
    if re.fullmatch(r"[0-9a-f]{4,}", ref):
        return known
    raise BenchgridError("the repository has no such branch or tag")


def _check_out(wish: Wish, commit: str) -> str:
    """Put the files of `commit`, or else of the wish's ref, in their place, and return the commit."""
    with _scratch() as scratch:
        tree = Path(scratch, "tree")
        git("init", "--quiet", str(tree))
        inside = ("-C", str(tree), "-c", "core.autocrlf=false")
        git(*inside, "remote", "add", "--", "origin", _address(wish))
        try:
            git(*inside, "fetch", "--quiet", "--depth=1", "origin", commit or wish.version)
        except GitError:  # not every server hands out a single commit
            git(*inside, "fetch", "--quiet", "origin", "+refs/*:refs/fetched/*")
        try:
            found = git(*inside, "rev-parse", "--verify", f"{commit or wish.version}^{{commit}}")
        except GitError as error:
            raise BenchgridError("the repository has no such commit") from error
        commit = commit or found  # they differ if `ref` is the hash of an annotated tag
        git(*inside, "checkout", "--quiet", "--detach", found)
        git(*inside, "submodule", "--quiet", "update", "--init", "--recursive")
        shutil.rmtree(tree / ".git")
        for link in list(tree.rglob(".git")):  # a submodule's way to the repository just removed
            link.unlink()
        if not place_of(commit).exists():
            tree.rename(place_of(commit))
    return commit


def _address(wish: Wish) -> str:
    path = os.path.expanduser(wish.address)
    return os.path.abspath(path) if os.path.exists(path) else wish.address


def _scratch() -> TemporaryDirectory[str]:
    """Beside the final place, so that what is whole gets there by renaming."""
    FETCHED.mkdir(parents=True, exist_ok=True)
    return TemporaryDirectory(prefix=".", dir=FETCHED)
