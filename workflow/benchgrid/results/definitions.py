"""Which definitions each stored run is read with.

Runs of one fingerprint and software are one experiment: they print the same things. So the definitions that
an experiment was last read with hold for all its runs, and today's hold for the present one.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from benchgrid.base.secrets import masked_values
from benchgrid.model import software
from benchgrid.model.metric import Metric, Reader
from benchgrid.model.run import Run
from benchgrid.model.task import Task
from benchgrid.parse.extract import formula_inputs
from benchgrid.plan.due import newest
from benchgrid.plan.project import Project
from benchgrid.plan.survey import runs_by_cell
from benchgrid.store.additions import add_word
from benchgrid.store.index import Entry, Index


class Way(NamedTuple):
    """How to read a run."""

    today: Reader
    variables: Mapping[str, str]
    past: tuple[Reader, ...] = ()  # those that give its values their meaning; the first that fits counts
    partly: bool = False  # its own are not known, so it may lack metrics


def meaning(metric: Metric) -> tuple[str, str]:
    """What a metric makes of the numbers that it finds. Where it finds them can be corrected."""
    return metric.unit, metric.formula


class Definitions:
    def __init__(self, index: Index) -> None:
        self._corrections = {word.refers_to: word for word in index.runs if word.kind == "correction"}
        self._readers: dict[int, Reader] = {}

    def last_word(self, run: Entry) -> Entry:
        """The entry that holds the definitions that the run was last read with."""
        return self._corrections.get(run.name, run)

    def reader(self, run: Entry) -> Reader:
        # The index hands out one object for equal definitions.
        stored: dict[str, Any] = run.reader
        if id(stored) not in self._readers:
            self._readers[id(stored)] = Reader.load(stored)
        return self._readers[id(stored)]

    def of_import(self, run: Entry, configured: Mapping[str, Reader]) -> Way:
        """By its kernel's definitions, or else by the options that it was last imported with."""
        if run.cell.kernel in configured:
            return Way(configured[run.cell.kernel], {})
        word = self.last_word(run)
        return Way(self.reader(word) if word.reader else Reader(), {})

    def ways(
        self, runs: Sequence[Entry], today: Reader, variables: Mapping[str, str], current: Entry | None = None
    ) -> Iterator[tuple[Entry, Way]]:
        """For the finished among a cell's `runs`, which are in order. `current` is in the summary."""
        latest: dict[str, list[tuple[Entry, Way]]] = {}  # of each experiment, by fingerprint
        if current:
            latest[current.fingerprint] = [(current, Way(today, variables, (today,)))]
        later = Way(today, variables, (today,))
        for run in reversed(runs):
            if run.status != "done":
                continue
            word = self.last_word(run)
            if word.reader:
                later = Way(today, {**variables, **word.variables}, (self.reader(word),))
            # A run of format 1 keeps no definitions. Those of the next run that does are the nearest.
            own = later if word.reader else later._replace(partly=True)
            known = latest.setdefault(run.fingerprint, [])
            # It may belong to the fingerprint's newest experiment, or to the one next to it.
            way = next((way for other, way in known[:1] + known[-1:] if _used_the_same(other, run)), None)
            if way is None:
                known.append((run, way := own))
            elif not current or run.name != current.name:
                way = way._replace(past=tuple(dict.fromkeys(way.past + own.past)), partly=own.partly)
            yield run, way

    def newest(self, runs: Sequence[Entry], configured: Reader | None) -> Reader:
        """The definitions that do not depend on the checkout: the last stored, or an edit made since."""
        stored = [self.reader(word) for run in runs if (word := self.last_word(run)).reader]
        if configured is not None and configured not in stored:
            return configured
        return stored[-1] if stored else Reader()


def _used_the_same(one: Entry, other: Entry) -> bool:
    return one.software == other.software or not software.differences(one.software, other.software)


def record_corrections(project: Project, index: Index) -> bool:
    """Store it if an edit has given a current run another meaning, so that this outlasts the next edit."""
    definitions, runs, words = Definitions(index), runs_by_cell(index), []
    for task in project.tasks:
        run, reader = newest(task, runs.get(task.cell, ())), project.readers[task.cell.kernel]
        if (
            run
            and run.status == "done"
            and _is_corrected(definitions, definitions.last_word(run), task, reader)
        ):
            words.append(
                Run(
                    task.cell,
                    "correction",
                    refers_to=run.name,
                    order=index.next_order(0),
                    reader=reader.dump(),
                    variables=dict(task.variables),
                )
            )
    try:
        add_word(project.store, *words)
    except OSError:  # a store that can only be read still gives results
        return False
    return bool(words)


def _is_corrected(definitions: Definitions, word: Entry, task: Task, reader: Reader) -> bool:
    if not word.reader:
        return False
    if any(name in task.variables and name not in word.variables for name, _ in task.cell.params):
        return True  # it has got a new parameter, and only this tells later which value was the first
    before = {metric.name: meaning(metric) for metric in definitions.reader(word).metrics}
    if any(before.get(metric.name, meaning(metric)) != meaning(metric) for metric in reader.metrics):
        return True
    used = formula_inputs(reader) & task.variables.keys() & word.variables.keys()
    now = masked_values({name: task.variables[name] for name in used})
    return any(word.variables[name] != text for name, text in now.items())
