"""Finding the paths by which a text of any language leads into the project."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice

from benchgrid.base.paths import lies_in
from benchgrid.measure.software import mentions, places

_OF_A_PATH = re.compile(r"""[^\s'";|&<>():,=`\\\0]*""")
_STARTED_IN = ("OLDPWD", "SLURM_SUBMIT_DIR", "PBS_O_WORKDIR")
_MOST_IN_A_TEXT = 200
_LONGEST_PATH = 1024


class Spellings:
    """Links and variables may lead to the project, but nearly every way there holds one of its `names`."""

    def __init__(self, project: str, variables: Mapping[str, str]) -> None:
        self.project, self._variables = project, variables
        self.second_names = places.second_names(project)
        self.real = cache(self._resolved)
        starts = (os.environ.get(name) or project for name in _STARTED_IN)
        ways = (project, *self.second_names, *(path for path in starts if self.real(path) == project))
        self.names = {f"/{os.path.basename(path)}" for path in ways}
        # A shell puts a backslash before a space, and JSON may put one before a slash.
        self.pattern = "/(?:{})".format("|".join(_with_escapes(name[1:]) for name in sorted(self.names)))

    def _resolved(self, path: str) -> str:
        """Without links, and by the project's own name if another mount shows it."""
        real = os.path.realpath(path)
        name = next((name for name in self.second_names if lies_in(real, name)), None)
        return self.project + real.removeprefix(name) if name else real

    def in_text(self, text: str) -> Iterator[str]:
        """The real paths. One that ends in NUL is a string of a compiled program."""
        text = re.sub(r"\\(?=[ /])", "", text)
        for name in self.names:
            if name not in text:
                continue
            for found in islice(re.finditer(rf"{re.escape(name)}(?![\w.-])", text), _MOST_IN_A_TEXT):
                before = text[max(found.start() - _LONGEST_PATH, 0) : found.start()]
                if self._is_the_project(before, name):
                    below = _path_at(text, found.end())
                    end = "\0" if text.startswith("\0", found.end() + len(below)) else ""
                    yield self.project + below + end

    def _is_the_project(self, before: str, name: str) -> bool:
        if f"{before}{name}".endswith(self.project):
            return True
        start, slash, middle = _path_at(before[::-1], 0)[::-1].partition("/")
        starts = [start] if start.startswith(("$", "~")) else [""]
        # As in `$(HOME)/project` or `getenv("HOME") + "/project"`.
        if re.search(r"(?i)home\W{1,8}$", before.removesuffix(slash + middle)):
            starts.append("~")
        spelt = mentions.expanded((f"{start}{slash}{middle}{name}" for start in starts), self._variables)
        return self.project in map(self.real, spelt)

    def is_reached_from(self, folders: Iterable[str], words: frozenset[str]) -> bool:
        """Whether the words spell the rest of the way, as in `TOP=/scratch/me; cd $TOP/project`."""
        for folder in folders:
            if any(name[1:] in words and self.real(folder + name) == self.project for name in self.names):
                return True
            above = f"{self.real(folder)}/"
            if self.project.startswith(above) and words.issuperset(self.project[len(above) :].split("/")):
                return True
        return False


def _with_escapes(name: str) -> str:
    return r"\\? ".join(map(re.escape, name.split(" ")))


def _path_at(text: str, start: int) -> str:
    found = _OF_A_PATH.match(text, start)
    return found[0] if found else ""
