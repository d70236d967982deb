"""Observing the software of one process: a build, a preparation or a cell's first repeat."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from benchgrid.measure.apptainer import CONTAINER_TOOLS
from benchgrid.measure.commands import Shell
from benchgrid.measure.software import compiled, mentions, origins, tool_calls
from benchgrid.measure.software.calls import Calls
from benchgrid.measure.software.inner import Inner
from benchgrid.measure.software.mentions import Mentions
from benchgrid.measure.software.named import Named
from benchgrid.measure.software.questions import find_program
from benchgrid.measure.software.rank_watcher import watcher_for
from benchgrid.measure.software.scope import Scope
from benchgrid.measure.software.texts import Texts
from benchgrid.measure.software.traces import TRACED_RANKS, Started, Traces, in_first_ranks
from benchgrid.measure.software.variables import COMPILERS, STEER_BUILDS, STEER_RUNS
from benchgrid.measure.software.witness import Witness
from benchgrid.model.software import Software, united

_CHANGES_SEARCH = re.compile(r"\b(module|ml|source|conda|spack|eval)\s|PATH=|(^|[;&(\n])\s*\.\s")
_DROPS_THE_TRACE = re.compile(rf"\b(env +(-i|-|--ignore-environment)|sudo|{CONTAINER_TOOLS}) ")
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
_CHEAP, _MOST_LOOKS = 1.0, 6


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
    most_in_a_rank: int = 0  # processes, if the ranks had watchers
    missed: frozenset[str] = frozenset()  # the programs whose place a script may have chosen unseen
    note: str = ""

    def is_worth_another_look(self, seconds: float, looks: int) -> bool:
        """Whether to take a short process again, since a program ended before it was looked at."""
        return bool(self.missed) and seconds < _CHEAP and looks < _MOST_LOOKS

    def was_slowed(self, seconds: float, ranks: int) -> bool:
        """Whether tracing took a share of the time that matters, as it does with hundreds of processes."""
        cost = _COST_OF_A_PROCESS * max(len(self.programs) / min(ranks, TRACED_RANKS), self.most_in_a_rank)
        return cost > max(_LEAST_COST_THAT_MATTERS, 0.02 * seconds)


class Observation:
    """Run a command of `self.shell`, then call `end`."""

    def __init__(self, witness: Witness, shell: Shell, kind: str) -> None:
        """`kind` is build, prepare or run."""
        self._witness, self._kind = witness, kind
        self._task = task = shell.task
        self._in_image = bool(shell.image)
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
        if not self._in_image:
            prelude += origins.asking(self._mentions, kind)
        watcher = watcher_for(task, witness.tracer.folder, prelude)
        if kind == "run" and task.launcher:
            prelude = in_first_ranks(prelude)
        view = shell.timed_view if kind == "run" else shell.untimed_view
        around_setup = witness.tracer.around_setup() if view.of_command else ("", "")
        lookout = None if self._in_image else witness.tracer.lookout
        self.shell = replace(
            shell, prelude=prelude, around_setup=around_setup, lookout=lookout, watcher=watcher
        )
        self._scope = Scope(witness, task)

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
        inner, missed = Inner(witness, self._scope, traces.processes, shells), set[str]()
        if self.shell.lookout:
            calls = Calls(self._scope, traces, self._scope.search_path(shells))
            traces.programs, missed = calls.as_found(traces.programs), calls.missed
        shells = [*shells, *inner.shells]
        seen = Seen(
            programs=traces.programs,
            in_setup=traces.in_setup,
            unhooked=traces.unhooked,
            most_in_a_rank=traces.most_in_a_rank,
            missed=frozenset(missed),
            shell=traces.shells[0] if traces.shells else {},
        )
        witness.written.update(written := self._named.written())
        seen.wrote_outside, seen.note = bool(written), self._named.note()
        if traces.programs and not (self._in_image or self.shell.lookout):
            seen.note = seen.note or _NO_LOOKOUT
        steering = [] if self._kind == "build" else [*STEER_RUNS]
        if self._kind == "build" or any(map(compiled.is_compiler, traces.programs)):
            steering += STEER_BUILDS
        parts = [*self._named.data([shells[0], *inner.shells]), *self._programs(traces, seen, shells)]
        of_scripts = (name for name in self._in_scripts.variables if not _OF_A_TERMINAL.fullmatch(name))
        named = self._mentions.variables.union(of_scripts, steering)
        parts.insert(0, recorder.variables(named - task.env.keys()))
        if not self._in_image:
            parts += self._loaded(traces, seen, shells)
            built_from = self._built_from(traces, made) if self._kind == "build" else []
            parts += map(recorder.compiled_in, filter(self._scope.counts, built_from))
            if self._in_scripts.paths or (self._mentions.paths and inner.shells):
                used = [*traces.programs, *seen.scripts, *seen.libraries, *built_from]
                used += self._scope.search_path(shells)
                parts += self._named.later_data(self._in_scripts, inner.shells, used)
            parts += [*inner.profiles(), *(inner.python_folders() if traces.silent_pythons else ())]
            parts += inner.modules(self._texts.commands, united(*parts))
            parts += inner.ahead("PATH", seen.programs + seen.scripts)
            parts += inner.ahead("LD_LIBRARY_PATH", seen.libraries)
            seen.modules = inner.last_modules
        seen.software, seen.unsettled = united(*parts), self._scope.unsettled
        if self._kind == "run":
            seen.untraceable = self._untraceable(seen)
        return seen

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
        return {name: within for name, within in names.items() if name not in around}

    def _programs(self, traces: Traces, seen: Seen, shells: list[dict[str, str]]) -> Iterator[Software]:
        recorder, search_path = self._witness.recorder, self._scope.search_path(shells)
        # Setup and launcher run before the tracing begins, and in an image nothing else is the host's.
        untraced = mentions.in_shell(self._task.launcher if self._in_image else self._texts.around).words
        called = set() if self._in_image else set(map(self._scope.in_environment, traces.programs))
        searched = {find_program(name, search_path) for name in untraced.union(called) if "/" not in name}
        if not self._in_image:
            seen.scripts = self._unreported(search_path, shells[0])
        for path in sorted(searched.union(seen.scripts)):
            if self._scope.counts(path):
                yield recorder.found("program", path)
        for path in sorted(map(os.path.normpath, called)):
            if self._scope.counts(path):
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
        recorder, search_path = self._witness.recorder, self._scope.search_path(shells)
        libraries = sorted({self._scope.outside(path) for path in traces.libraries})
        seen.libraries = [path for path in libraries if self._scope.counts(path)]
        yield from (recorder.found("library", path) for path in seen.libraries)
        imported = ((name, self._scope.outside(path)) for name, path in traces.imported)
        yield recorder.imported((name, path) for name, path in imported if self._scope.counts(path))
        for python in traces.silent_pythons:
            path = self._scope.in_environment(python) if "/" in python else find_program(python, search_path)
            if self._scope.counts(path):
                yield recorder.all_packages(path)

    def _built_from(self, traces: Traces, made: Iterable[str]) -> list[str]:
        listed = traces.headers.union(
            compiled.listed_by(made),
            tool_calls.headers_of(traces.processes),
            tool_calls.libraries_of(traces.processes),
            tool_calls.packages_of(traces.processes, traces.programs, self._mentions.words),
        )
        return compiled.worth_recording(map(self._scope.in_environment, listed))
