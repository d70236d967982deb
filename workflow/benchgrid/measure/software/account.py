"""What a run has been seen to use so far, and what of that could not be watched."""

import os

from benchgrid.measure.software import names
from benchgrid.measure.software.calls import missed_in_words
from benchgrid.measure.software.observation import Seen
from benchgrid.measure.software.witness import Witness
from benchgrid.model.run import Run
from benchgrid.model.software import Software, described, united


class Account:
    """It keeps the software in the run's record up to date."""

    def __init__(self, witness: Witness, run: Run) -> None:
        self._witness, self._run = witness, run
        self._made_with: Software = {}  # by the image, the build and `prepare`
        self._runs_with: Software = {}
        self._gap = ""  # in words, what could not be watched, and no later repeat can show
        self._missed = frozenset[str]()  # the programs for whose sake the second repeat is observed too
        self.has_a_repeat = False

    @property
    def wants_a_look(self) -> bool:
        """Whether the next repeat is to be observed."""
        return not self.has_a_repeat or bool(self._missed)

    def change(self) -> str:
        """In words, what was replaced since the first repeat. Empty if nothing was."""
        changed = self._runs_with and self._witness.changed(self._runs_with)
        return described(self._runs_with, changed) if changed else ""

    def add_untimed(self, software: Software, gap: str = "") -> None:
        self._made_with = united(self._made_with, software)
        self._gap = gap or self._gap
        self.mark()

    def add_first_repeat(self, seen: Seen, *, was_disturbed: bool) -> None:
        run, witness = self._run, self._witness
        self.has_a_repeat, self._runs_with = True, seen.software
        run.software = united(witness.after_a_run(self._made_with, witness.batch.planned), seen.software)
        if seen.modules:
            run.context["modules"] = " ".join(seen.modules)
        summary = (run.context.get("compiler"), run.context.get("modules"), names.mpi_of(seen))
        run.software_summary = "; ".join(filter(None, summary))
        self._gap = seen.note or self._gap
        if was_disturbed:  # a further look would disturb the next repeat too
            self._gap = self._gap or missed_in_words(seen.missed)
        else:
            self._missed = seen.missed
        self.mark()

    def add_second_repeat(self, seen: Seen) -> None:
        """It may show the programs that the first did not, if it runs them too."""
        self._runs_with = united(seen.software, self._runs_with)
        self._run.software = united(seen.software, self._run.software)
        ran = set(map(os.path.basename, seen.programs))
        shown = {name for name in self._missed - seen.missed if os.path.basename(name) in ran}
        self._gap, self._missed = self._gap or missed_in_words(self._missed - shown), frozenset()
        self.mark()

    def mark(self) -> None:
        self._run.marks.pop("unwatched", None)
        if words := self._gap or missed_in_words(self._missed):
            self._run.marks["unwatched"] = words
