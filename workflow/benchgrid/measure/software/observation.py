"""Observing the software of one process: a build, a preparation or a cell's first repeat."""

import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchgrid.base.paths import lies_in
from benchgrid.measure.apptainer import CONTAINER_TOOLS
from benchgrid.measure.commands import Shell
from benchgrid.measure.software import compiled, inner, mentions, modules
from benchgrid.measure.software.caller import folders_of
from benchgrid.measure.software.left_out import environments_among
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.named import Named
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.traces import TRACED_RANKS, Started, Traces, in_first_ranks
from benchgrid.measure.software.variables import COMPILERS, STEER_BUILDS, STEER_RUNS
from benchgrid.measure.software.witness import Witness
from benchgrid.model.software import Software, united

_CHANGES_SEARCH = re.compile(r"\b(module|ml|source|conda|spack|eval)\s|PATH=|(^|[;&(\n])\s*\.\s")
_DROPS_THE_TRACE = re.compile(rf"\b(env +(-i|-|--ignore-environment)|sudo|{CONTAINER_TOOLS}) ")
_CACHE = re.compile(r".*/\.?(cache|triton|cupy|nv)/")
# Wrappers look at these, which differ between terminals, and between a terminal and cron.
_OF_A_TERMINAL = re.compile(
    r"LANG(UAGE)?|LC_\w+|PS\d|PROMPT\w*|COLUMNS|LINES|\w*COLOR\w*|TERM_\w+|TMUX\w*|STY|EDITOR|VISUAL|PAGER"
    r"|\w+_(SHELL|SHLVL|PROMPT\w*)|SPACK_LOADED_HASHES"
)
_NO_LOOKOUT = (
    "the node allows no further inotify watch, so what scripts chose by changing PATH is not noticed"
)
_COST_OF_A_PROCESS = 0.0003
_LEAST_COST_THAT_MATTERS = 0.04


@dataclass
class Seen:
    software: Software = field(default_factory=dict)
    programs: list[str] = field(default_factory=list)  # those that the loader reported, in order
    in_setup: list[str] = field(default_factory=list)  # those that the kernel's setup ran, in a view
    scripts: list[str] = field(default_factory=list)  # the programs that it cannot report
    unhooked: list[Started] = field(default_factory=list)
    # The names in the script that may have run unreported. Each has the words in it, if it is a script too.
    untraceable: dict[str, frozenset[str]] = field(default_factory=dict)
    libraries: list[str] = field(default_factory=list)
    shell: dict[str, str] = field(default_factory=dict)  # its variables after setup
    modules: list[str] = field(default_factory=list)
    unsettled: bool = False  # something that it loaded was replaced meanwhile
    wrote_outside: bool = False  # to a path that it names, other than by redirection
    note: str = ""

    def was_slowed(self, seconds: float, ranks: int) -> bool:
        """Whether tracing took a share of the time that matters, as it does with hundreds of processes."""
        cost = _COST_OF_A_PROCESS * len(self.programs) / min(ranks, TRACED_RANKS)
        return cost > max(_LEAST_COST_THAT_MATTERS, 0.02 * seconds)


class Observation:
    """Run a command of `self.shell`, then call `end`."""

    def __init__(self, witness: Witness, shell: Shell, kind: str) -> None:
        """`kind` is build, prepare or run."""
        self._witness, self._kind = witness, kind
        self._task = task = shell.task
        self._in_image = bool(shell.image)
        self._own = witness.own
        self._environments = environments_among(task.files)
        self._texts = texts = Texts(witness, task, kind)
        self._named = Named(witness, shell, kind, texts)
        self._in_scripts = Mentions()  # what the scripts on PATH mention
        self._mentions, self._variables = self._named.mentions, self._named.variables
        # An image counts whole, but its programs still name the compiler and the launchers.
        prelude = witness.tracer.prelude(
            python=not self._in_image,
            at_start=kind == "build" or (bool(task.setup or task.launcher) and not self._in_image),
            at_end=bool(_CHANGES_SEARCH.search(texts.script)) and not self._in_image,
            headers=kind == "build" and not self._in_image,
        )
        if kind == "run" and task.launcher:
            prelude = in_first_ranks(prelude)
        view = shell.timed_view if kind == "run" else shell.untimed_view
        around_setup = witness.tracer.around_setup() if view.of_command else ("", "")
        lookout = None if self._in_image else witness.tracer.lookout
        self.shell = replace(shell, prelude=prelude, around_setup=around_setup, lookout=lookout)
        self._started = time.time()

    @property
    def words_of_script(self) -> frozenset[str]:
        """With those of the scripts that it names."""
        return self._mentions.words - self._texts.words_only_around()

    def end(self, made: Iterable[str] = ()) -> Seen:
        """`made` holds the files that a build left."""
        witness, task = self._witness, self._task
        recorder = witness.recorder
        recorder.forget()
        traces = witness.tracer.collect()
        shells = [self._variables] if self._in_image else [*traces.shells[::-1], self._variables]
        traces.programs = self._as_found(traces, self._search_path(shells))
        shells += (inner_shells := inner.shells_of(traces.processes))
        seen = Seen(
            programs=traces.programs,
            in_setup=traces.in_setup,
            unhooked=traces.unhooked,
            shell=traces.shells[0] if traces.shells else {},
        )
        witness.written.update(written := self._named.written())
        seen.wrote_outside, seen.note = bool(written), self._named.note()
        if traces.programs and not (self._in_image or self.shell.lookout):
            seen.note = seen.note or _NO_LOOKOUT
        steering = [] if self._kind == "build" else [*STEER_RUNS]
        if self._kind == "build" or any(map(compiled.is_compiler, traces.programs)):
            steering += STEER_BUILDS
        parts = [*self._named.data(shells[0]), *self._programs(traces, seen, shells)]
        of_scripts = (name for name in self._in_scripts.variables if not _OF_A_TERMINAL.fullmatch(name))
        named = self._mentions.variables.union(of_scripts, steering)
        parts.insert(0, recorder.variables(named - task.env.keys()))
        if not self._in_image:
            parts += self._loaded(traces, seen, shells)
            if self._in_scripts.paths:
                used = [*traces.programs, *seen.scripts, *seen.libraries, *self._search_path(shells)]
                parts += self._named.data_of_scripts(self._in_scripts, used)
            if self._kind == "build":
                parts += self._compiled_in(traces.headers | compiled.listed_by(made), seen, shells[0])
            parts += self._modules(traces, seen, [shells[0], *inner_shells], united(*parts))
        seen.software = united(*parts)
        if self._kind == "run":
            seen.untraceable = self._untraceable(seen)
        return seen

    def _as_found(self, traces: Traces, search_path: list[str]) -> list[str]:
        """The programs that ran. Those that a script found in a place of its own get their whole path."""
        witness, elsewhere = self._witness, dict[str, list[str]]()
        own = (*self._own, *(f"{witness.batch.project}/{path}" for path in self._task.in_place))
        for called, path in inner.programs_of(traces.processes):
            path = self._in_environment(path)
            if os.path.isfile(path) and not lies_in(path, *own):
                is_usual = "/" not in called and path == find_program(called, search_path)
                elsewhere.setdefault(called, []).append(called if is_usual else path)
        return [path for called in traces.programs for path in dict.fromkeys(elsewhere.get(called, [called]))]

    def _modules(
        self, traces: Traces, seen: Seen, shells: list[dict[str, str]], used: Software
    ) -> Iterator[Software]:
        """Those of the first shell, which is benchgrid's own, and those that scripts loaded."""
        recorder, known = self._witness.recorder, [modules.loaded_in(shells[0])]
        commands = " ".join(
            [self._texts.commands, *(name for each in traces.processes for name in each.modules)]
        )
        yield recorder.modules(shells[0], commands, used)
        for shell in shells[1:]:
            if (loaded := modules.loaded_in(shell)) not in known:
                known.append(loaded)
                yield recorder.modules(shell, commands, used, in_passing=True)
        seen.modules = list(known[-1] or known[0])

    def _untraceable(self, seen: Seen) -> dict[str, frozenset[str]]:
        """Those of scripts and static programs; or all, where the loader's trace does not reach."""
        words, none = self._mentions.words, frozenset[str]()
        own = (file.path for file in self._task.run_files if file.executable and file.path[0] != "/")
        names = dict.fromkeys(words.intersection(map(os.path.basename, own)), none)
        for path in seen.scripts:
            text = os.fsdecode(self._witness.head_of(path))
            names[os.path.basename(path)] = mentions.in_script(path, text).words
        if (self._in_image and not seen.programs) or _DROPS_THE_TRACE.search(self._texts.script):
            names = dict.fromkeys(words, none)
        around = self._texts.words_only_around() if names else none
        return {name: inner for name, inner in names.items() if name not in around}

    def _programs(self, traces: Traces, seen: Seen, shells: list[dict[str, str]]) -> Iterator[Software]:
        recorder, search_path = self._witness.recorder, self._search_path(shells)
        # Setup and launcher run before the tracing begins, and in an image nothing else is the host's.
        untraced = mentions.in_shell(self._task.launcher if self._in_image else self._texts.around).words
        called = set() if self._in_image else set(map(self._in_environment, traces.programs))
        searched = {find_program(name, search_path) for name in untraced.union(called) if "/" not in name}
        if not self._in_image:
            seen.scripts = self._unreported(search_path, shells[0])
        for path in sorted(searched.union(seen.scripts)):
            if self._counts(path, seen):
                yield recorder.found("program", path)
        for path in sorted(map(os.path.normpath, called)):
            if self._counts(path, seen):
                # A build tool looks a compiler up on PATH, and calls it by its whole name from then on.
                looked_up = find_program(os.path.basename(path), search_path) == path
                spelled = path in self._texts.commands
                yield (
                    recorder.found("program", path)
                    if looked_up and not spelled
                    else recorder.at("file", path)
                )

    def _unreported(self, search_path: list[str], shell: Mapping[str, str]) -> list[str]:
        """The mentioned programs that are scripts or static, and those that such scripts mention in turn."""
        found: dict[str, None] = {}
        compilers = " ".join(shell.get(name, "") for name in COMPILERS) if self._kind == "build" else ""

        def scripts(mentioned: Mentions) -> Iterator[tuple[str, str]]:
            paths = [find_program(word, search_path) for word in sorted(mentioned.words)]
            for path in paths + sorted(mentions.expanded(mentioned.paths, self._variables)):
                if not (path and os.path.isfile(path) and os.access(path, os.X_OK)):
                    continue
                head = self._witness.head_of(path)
                if not head.startswith(b"\x7fELF") or b"/ld" not in head:
                    found[path] = None
                if text := self._witness.script_at(path):
                    yield path, text

        mentions.with_scripts(self._mentions | mentions.in_shell(compilers), scripts)
        if found:  # those of the project and those given by their path were read before the process ran
            self._in_scripts = mentions.with_scripts(Mentions(words=self._mentions.words), scripts)
        return list(found)

    def _loaded(self, traces: Traces, seen: Seen, shells: list[dict[str, str]]) -> Iterator[Software]:
        recorder, search_path = self._witness.recorder, self._search_path(shells)
        libraries = sorted({self._outside(path) for path in traces.libraries})
        seen.libraries = [path for path in libraries if self._counts(path, seen)]
        yield from (recorder.found("library", path) for path in seen.libraries)
        imported = ((name, self._outside(path)) for name, path in traces.imported)
        yield recorder.imported((name, path) for name, path in imported if self._counts(path, seen))
        for python in traces.silent_pythons:
            path = self._in_environment(python) if "/" in python else find_program(python, search_path)
            if self._counts(path, seen):
                yield recorder.all_packages(path)

    def _compiled_in(self, listed: set[str], seen: Seen, shell: Mapping[str, str]) -> Iterator[Software]:
        folders = self._folders(shell.get("LIBRARY_PATH", ""))
        for archive in (word for word in self._mentions.words if word.endswith(".a")):
            listed.add(next(filter(os.path.isfile, (f"{folder}/{archive}" for folder in folders)), ""))
        for path in compiled.worth_recording(map(self._in_environment, listed)):
            if self._counts(path, seen):
                yield self._witness.recorder.compiled_in(path)

    def _search_path(self, shells: list[dict[str, str]]) -> list[str]:
        folders = (folder for shell in shells for folder in self._folders(shell.get("PATH", "")))
        return list(dict.fromkeys(folders))

    def _folders(self, search_path: str) -> Sequence[str]:
        if self._environments:
            search_path = ":".join(map(self._in_environment, search_path.split(":")))
        return folders_of(search_path)

    def _in_environment(self, path: str) -> str:
        """A file or folder of an environment that the work folder links to, by its path in the project."""
        if os.path.isabs(path) and not path.startswith(self._own):
            return path
        for file in self._environments:
            if below := f"/{path}".partition(f"/{file.path}/")[2]:
                return f"{file.source}/{below}"
        return path

    def _outside(self, path: str) -> str:
        """Where a file lies that was reached through a link in the work folder."""
        return os.path.realpath(path) if path.startswith(self._own) else os.path.normpath(path)

    def _counts(self, path: str, seen: Seen) -> bool:
        """The cell's own files are in its fingerprint, and what it makes as it runs is no input."""
        if not os.path.isabs(path) or path.startswith(self._own) or path in self._witness.written:
            return False
        try:
            changed = os.stat(path).st_ctime
        except OSError:
            return False
        if _CACHE.match(path) and path.endswith(".so") and "-packages/" not in path:  # compiled just in time
            return False
        if self._started <= changed <= time.time():
            seen.unsettled = True
            return False
        return True
