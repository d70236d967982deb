"""The data that a process's commands and scripts give by absolute path."""

import glob
import os
import re
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from benchgrid.base.paths import lies_in
from benchgrid.measure.binds import binds_of, on_the_host
from benchgrid.measure.commands import Shell
from benchgrid.measure.software import mentions, places
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.left_out import environments_among, is_environment
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.questions import MOST_FILES
from benchgrid.measure.software.texts import OF_AN_IMAGE, Texts
from benchgrid.measure.software.variables import SEARCH_PATHS, counts
from benchgrid.measure.software.witness import Witness
from benchgrid.model.software import Software

_NO_DATA = re.compile(r"/(proc|sys|dev(?!/shm/)|run|var/(log|run))(/.*)?")
# These hold all of a system's software, of which a run uses what it is seen to load.
_SYSTEM_FOLDER = re.compile(
    r"/(s?bin|lib\w*|etc|opt|var|home|mnt|scratch|work|usr(/local)?(/[^/]+)?(/[^/]*-linux-[^/]*)?)?"
)
_CACHE = re.compile(r"/\.cache(/|$)")
_TICK = 0.01  # by which the times of files may lag behind the clock


class Named:
    """Made before the process starts, so that it can tell afterwards what the process wrote to."""

    def __init__(self, witness: Witness, shell: Shell, kind: str, texts: Texts) -> None:
        self._witness, self._kind, self._texts = witness, kind, texts
        self._task, self._in_image = shell.task, bool(shell.image)
        self.variables = witness.inherited | dict(shell.task.env)
        self.mentions, self._binds = texts.mentions(), binds_of(shell.task, witness.inherited)
        declared = (f"{witness.batch.project}/{path}" for path in shell.task.sources_in_place)
        named = [*self._named_paths(self.mentions, self.variables), *declared, *self._in_environments()]
        self._absent = [path for path in named if not os.path.exists(path)]
        self._named = {path: self._stamp(path) for path in named if self._is_data(path)}
        self._started = time.time()

    def written(self) -> list[str]:
        changed = [path for path, stamp in self._named.items() if self._stamp(path) != stamp]
        return [*changed, *filter(os.path.exists, self._absent)]

    def note(self) -> str:
        """What cannot be watched, in words."""
        paths = sorted(self._named.keys() & self._witness.too_large - self._witness.written)
        return "; ".join(
            f"{path} holds more than {MOST_FILES:,} files, so a change in it is not noticed" for path in paths
        )

    def data(self, shells: Sequence[Mapping[str, str]]) -> Iterator[Software]:
        """A folder on a search path counts by what was found in it."""
        witness = self._witness
        searched = {
            folder for shell in shells for name in SEARCH_PATHS for folder in folders_of(shell.get(name, ""))
        }
        # The program writes to these folders, so only those of their files count that it names and leaves.
        for folder in sorted(filter(os.path.isdir, self._named.keys() & witness.written)):
            for path in sorted(f"{folder}/{word}" for word in self.mentions.words):
                if os.path.isfile(path) and os.stat(path).st_ctime < self._started - _TICK:
                    yield witness.recorder.at("file", path)
            # Unlike a prefix to install into, a folder to build in has a Makefile or sources at its top.
            sources = witness.sources_in(folder) if self._kind == "build" else {}
            if folder in map(os.path.dirname, sources):
                unchanged = (path for path, changed in sources.items() if changed < self._started)
                yield from (witness.recorder.at("file", path) for path in unchanged)
        for path in sorted(self._named.keys() - witness.written - witness.too_large):
            if not os.path.isdir(path):
                yield witness.recorder.at("file", path)
            elif not any(lies_in(folder, path) for folder in searched):
                yield witness.recorder.at("folder", path)

    def later_data(
        self, in_scripts: Mentions, shells: Sequence[Mapping[str, str]], used: Iterable[str]
    ) -> Iterator[Software]:
        """What is known only afterwards, since a script on PATH names it or a module's variable leads to it.

        So times tell what was written to. A folder of software counts by the paths in it that were `used`.
        """
        witness, used, mentioned = self._witness, list(used), self.mentions | in_scripts
        named = set(self._named_paths(in_scripts, self.variables))
        names = [name for name in mentioned.variables if counts(name)]
        for values in {tuple((name, shell[name]) for name in names if name in shell) for shell in shells}:
            if not self.variables.items() >= set(values):
                variables = self.variables | dict(values)
                # A setup names a folder only to make further paths from it.
                named.update(filter(os.path.isfile, self._named_paths(mentioned, variables)))
                named.update(self._named_paths(self._texts.only("script").mentions(), variables))
        for path in sorted(named - self._named.keys() - witness.written):
            if not self._is_data(path) or any(lies_in(inside, path) for inside in used):
                continue
            if path in witness.too_large or _CACHE.search(path):
                continue
            try:
                files = witness.recorder.asker.files_in(path) if os.path.isdir(path) else []
                statuses = [os.stat(path), *(status for _, status in files)]
            except OSError:  # a site's wrapper may name what its users cannot read
                continue
            if max(status.st_ctime for status in statuses) >= self._started - _TICK:
                witness.written.add(path)
            elif len(files) > MOST_FILES:
                witness.too_large.add(path)
            else:
                yield witness.recorder.at("folder" if os.path.isdir(path) else "file", path)

    def _named_paths(self, mentioned: Mentions, variables: Mapping[str, str]) -> Iterator[str]:
        witness = self._witness
        redirected = mentions.expanded(mentioned.written | mentioned.appended, variables)
        redirected |= {on_the_host(path, self._binds) for path in redirected} - {""}
        witness.written |= redirected
        if not mentioned.paths:
            return
        in_place = (f"{witness.batch.project}/{path}" for path in self._task.in_place)
        no_inputs = (*witness.own, *in_place)
        for spelled in mentions.expanded(mentioned.paths, variables):
            bound = on_the_host(spelled, self._binds)
            if _NO_DATA.fullmatch(spelled) or (
                self._in_image and not bound and spelled.startswith(OF_AN_IMAGE)
            ):
                continue
            for path in self._meant_by(bound or spelled, mentioned.words):
                if path not in redirected and not lies_in(path, *no_inputs):
                    yield path

    def _in_environments(self) -> Iterator[str]:
        """What it names in the project's environments. Their `bin` and `lib` count by what is loaded."""
        words = self.mentions.words - {"activate"}  # that script holds the place of its environment
        for environment in environments_among(self._task.files):
            for path in self._witness.recorder.asker.named_in(environment.source, words):
                if os.path.isfile(path) or lies_in(
                    os.path.relpath(path, environment.source), "include", "share"
                ):
                    yield path

    def _meant_by(self, spelled: str, words: frozenset[str]) -> list[str]:
        if glob.has_magic(spelled) and not os.path.exists(spelled):
            return _matching(spelled)
        project = self._witness.batch.project
        if self._kind != "build" and os.path.realpath(spelled) == project:
            # After a `cd` there, relative paths mean the project's own files, and not their copies.
            return list(self._witness.recorder.asker.named_in(project, words))
        return [spelled]

    def _is_data(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return False
        if not stat.S_ISDIR(status.st_mode):
            return stat.S_ISREG(status.st_mode) and status.st_size > 0
        holds_project = lies_in(self._witness.batch.project, path)
        return not (
            _SYSTEM_FOLDER.fullmatch(path)
            or status.st_mode & stat.S_ISVTX
            or any(mount.is_shared and mount.point == path for mount in places.mounts())
            or path == self.variables.get("HOME")
            or (is_environment(path) and not self._in_image)
            or lies_in(self._witness.scratch, path)
            or (holds_project and self._kind != "build")
            or re.search(
                rf"PATH=\S*{re.escape(path)}|module\s+use\b.*{re.escape(path)}", self._texts.commands
            )
        )

    def _stamp(self, path: str) -> object:
        """Differs if a process has written to the file or folder."""
        with suppress(OSError):
            statuses = [os.stat(path)]
            if stat.S_ISDIR(statuses[0].st_mode) and path not in self._witness.too_large:
                statuses += [status for _, status in self._witness.recorder.asker.files_in(path)]
                if len(statuses) > MOST_FILES + 1:
                    self._witness.too_large.add(path)
                    del statuses[1:]
            return [(status.st_ino, status.st_size, status.st_mtime_ns) for status in statuses]
        return None


def _matching(pattern: str) -> list[str]:
    """One as wide as `/*` or `/etc/*` is there to be compared with, and names no data."""
    fixed = "/".join(takewhile(lambda name: not glob.has_magic(name), pattern.split("/"))) or "/"
    if not _SYSTEM_FOLDER.fullmatch(fixed):
        return sorted(glob.glob(pattern))
    if fixed == "/" or pattern.endswith("*"):
        return []
    return sorted(filter(os.path.isfile, glob.glob(pattern)))
