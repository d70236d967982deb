"""Which of today's cells the stored runs belong to, after edits that give a cell another name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from benchgrid.base.groups import grouped
from benchgrid.base.numbers import number_of
from benchgrid.config.models import Config
from benchgrid.model.cell import Cell
from benchgrid.model.task import Task
from benchgrid.store.index import Entry, Index

_VERSION = re.compile(r"[1-9]\d*\.\d*[1-9]0+")  # 3.10 is not 3.1
_DECISIVE = ("command", "environment", "placement")


def under_todays_names(index: Index, config: Config, tasks: Sequence[Task]) -> Index:
    """The index with each run under the cell that carries its history on.

    A run that differs from its heir's task in nothing but the name gets that task's fingerprint, and so
    stays current.
    """
    by_cell = {task.cell: task for task in tasks}
    stored = grouped(index.runs, lambda run: run.cell)
    if stored.keys() <= by_cell.keys():
        return index
    machines = {old: name for name, machine in config.machines.items() for old in machine.formerly}
    kernels = {old: name for name, kernel in config.kernels.items() for old in kernel.formerly}
    names = {
        cell: cell._replace(
            machine=machines.get(cell.machine, cell.machine), kernel=kernels.get(cell.kernel, cell.kernel)
        )
        for cell in stored
    }
    lives = {cell: _Life(cell, task) for cell, task in by_cell.items()}
    corrected = {word.refers_to: word.variables for word in index.runs if word.kind == "correction"}
    for run in index.runs:
        if run.kind == "run":
            life = lives.setdefault(names[run.cell], _Life(names[run.cell]))
            life.runs.append(run)
            life.variables = corrected.get(run.name, run.variables)
    heirs: dict[Cell, Cell] = {}
    for family in grouped(lives.values(), lambda life: life.cell[:2]).values():
        heirs |= _heirs(family)

    def renamed(run: Entry) -> Entry:
        cell = names[run.cell] if run.kind == "import" else heirs.get(names[run.cell], names[run.cell])
        if cell == run.cell:
            return run
        task = by_cell.get(cell)
        fingerprint = task.fingerprint if task and task.parts == run.parts else run.fingerprint
        return run._replace(cell=cell, fingerprint=fingerprint)

    left_out: Counter[tuple[Cell, str]] = Counter()
    for (cell, hardware), count in index.left_out.items():
        name = names.get(cell, cell)
        left_out[heirs.get(name, name), hardware] += count
    return index._replace(runs=list(map(renamed, index.runs)), left_out=left_out)


@dataclass
class _Life:
    """A cell of today's config, of the store, or of both."""

    cell: Cell
    task: Task | None = None
    runs: list[Entry] = field(default_factory=list)
    variables: Mapping[str, str] = field(default_factory=dict)  # that its last run was last read with

    def __post_init__(self) -> None:
        self.axes = {name: _value(text) for name, text in self.cell.params}
        if self.cell.precision:
            self.axes["precision"] = self.cell.precision
        self.shape = frozenset(self.axes)

    def at(self, names: Iterable[str]) -> tuple[float | str, ...]:
        return tuple(self.axes[name] for name in sorted(names))

    @property
    def born(self) -> float:
        return self.runs[0].planned if self.runs else float("inf")


def _value(text: str) -> float | str:
    number = number_of(text)
    return text if number is None or _VERSION.fullmatch(text) else number


def _heirs(family: list[_Life]) -> dict[Cell, Cell]:
    """For the cells of one kernel and machine that the config no longer has, the ones that they became."""
    shapes = grouped(family, lambda life: life.shape)
    todays = {life.shape for life in family if life.task}
    heirs: dict[Cell, list[_Life]] = {}
    for shape, lives in shapes.items():
        gone = [life for life in lives if not life.task]
        for new_shape in todays if gone else ():
            shared = shape & new_shape
            # Cells that have left the config take part too, or a parameter's second value would inherit
            # the past of its first.
            after = grouped(shapes[new_shape], lambda life, shared=shared: life.at(shared))  # type: ignore[misc]
            before = grouped(lives, lambda life, shared=shared: life.at(shared))  # type: ignore[misc]
            for old in gone:
                key = old.at(shared)
                if (heir := _heir(old, before[key], after.get(key, []))) and heir.task:
                    heirs.setdefault(old.cell, []).append(heir)
    return _with_other_spellings(
        {cell: found[0].cell for cell, found in heirs.items() if len(found) == 1}, family
    )


def _with_other_spellings(heirs: dict[Cell, Cell], family: list[_Life]) -> dict[Cell, Cell]:
    """A cell whose number was later spelt otherwise goes where the cell of that spelling went."""
    gone = (life for life in family if not life.task)
    for spellings in grouped(gone, lambda life: (life.shape, life.at(life.shape))).values():
        for old, new in reversed(list(pairwise(sorted(spellings, key=lambda life: life.born)))):
            if new.cell in heirs and not _side_by_side(old, new):
                heirs.setdefault(old.cell, heirs[new.cell])
    return heirs


def _side_by_side(one: _Life, other: _Life) -> bool:
    """Two cells that were measured in one invocation are two cells."""
    return not {run.planned for run in one.runs}.isdisjoint(run.planned for run in other.runs)


def _heir(old: _Life, siblings: list[_Life], candidates: list[_Life]) -> _Life | None:
    """`siblings`, with `old` among them, and `candidates` agree in all the parameters that both have."""
    candidates = [new for new in candidates if new is not old and not _side_by_side(old, new)]
    if not candidates:
        return None
    if old.shape == candidates[0].shape:  # a number is spelt otherwise
        return _only([new for new in candidates if new.task])
    if same := _only([new for new in candidates if _did_the_same(old, new)]):
        return same
    if old.shape < candidates[0].shape:  # parameters were added: to the cell that came first, if one did
        first = min(new.born for new in candidates)
        return _only([new for new in candidates if new.born == first])
    if old.shape > candidates[0].shape:  # parameters were removed: from the cell that was left last
        last = max(life.runs[-1].planned for life in siblings if life.runs)
        left = [life for life in siblings if life.runs and life.runs[-1].planned == last]
        return _only(candidates) if _only(left) is old else None
    return None


def _did_the_same(old: _Life, new: _Life) -> bool:
    """Whether a value only moved between `params` and the command or `vars`."""
    last, first = old.runs[-1], new.runs[0] if new.runs else new.task
    assert first is not None
    if all(last.parts.get(name) == first.parts.get(name) for name in _DECISIVE):
        return True
    moved = old.shape ^ new.shape
    before, after = _values(old.variables, moved), _values(first.variables, moved)
    return before == after and len(before) == len(moved)


def _values(variables: Mapping[str, str], names: Iterable[str]) -> dict[str, float | str]:
    return {name: _value(variables[name]) for name in names if name in variables}


def _only(lives: list[_Life]) -> _Life | None:
    return lives[0] if len(lives) == 1 else None
