"""What the verdicts still see of a history that is so long that it is thinned."""

import random
from dataclasses import replace
from pathlib import Path

import pytest

from benchgrid.results import best_levels
from benchgrid.store.runs import read_run
from benchgrid.store.writing import Journal, RunWriter
from support.nights import Nights

STORE = Path("store")
DAY = 86400


class LongPast(Nights):
    """One night is measured. Further ones are copies of it, and none of them is confirmed."""

    def begin(self, rate):
        self._model = read_run(STORE, self.measure(f"rate: {rate}")[0]["run"].removeprefix("store/"))
        self._count, self._chance = 0, random.Random(1)

    def add(self, rates, **fields):
        folder = f"local/copies-{self._count}"
        journal, model = Journal(STORE, folder), self._model
        for rate in rates:
            self._count += 1
            when = model.order + self._count * DAY
            run = replace(model, order=when, planned=when, started=when, finished=when, steps=[], **fields)
            writer = RunWriter(STORE, f"{folder}/k-{self._count}", run, journal)
            printed = f"rate: {rate * self._chance.gauss(1, 0.01)}\n".encode()
            writer.add(model.repeats[0], {"stdout": printed}, now=False)
            writer.finish("done")

    def first_run_of(self, change):
        return next(run.run for run in change.series.runs if run.measured_at == change.since)


@pytest.fixture
def past(bench):
    bench.kernel("run: sh program.sh")
    return LongPast(bench)


def test_a_regression_from_a_short_level_stands_however_long_ago_that_was(past):
    past.begin(100)
    past.add([100] * 40 + [130] * 6)
    for further in (60, 50, 20, 70, 300):
        past.add([100] * further)
        change = past.change()
        assert (change.verdict, change.baseline) == ("regression", pytest.approx(130e9, rel=0.02))
        assert past.first_run_of(change).endswith("/k-47")
    cell = change.series.cell
    assert len(cell.history) < 150 and len(cell.history) + cell.left_out == 547

    past.benchgrid("accept")
    change = past.change()
    assert change.verdict == "steady" and len(change.series.runs) <= 112


def test_a_shorter_and_better_spell_does_not_hide_the_level(past):
    past.begin(100)
    past.add([100] * 20 + [160] * 3 + [100] * 30 + [130] * 5 + [100] * 300)
    assert past.change().baseline == pytest.approx(130e9, rel=0.02)


def test_retracting_the_better_level_ends_the_regression(past):
    past.begin(100)
    for rates in ([100] * 40, [130] * 6, [100] * 300):
        past.add(rates)
    assert past.change().verdict == "regression"
    past.benchgrid("retract", "store/local/copies-40", "--why", "it skipped half of its work")
    assert past.change().verdict == "steady"


def test_the_better_level_follows_a_renamed_kernel(past):
    past.begin(100)
    past.add([100] * 40 + [130] * 6 + [100] * 300)
    config = Path("config/config.yaml")
    config.write_text(config.read_text().replace("k: {", "solver: {formerly: k, "))
    change = past.change()
    assert (change.series.cell.kernel, change.verdict) == ("solver", "regression")


def test_a_steady_history_gains_no_runs_and_is_not_read_whole_each_night(past, monkeypatch):
    past.begin(100)
    past.add([100] * 300)
    change = past.change()
    assert change.verdict == "steady" and len(change.series.runs) <= 112
    monkeypatch.setattr(best_levels, "with_archive", lambda *_: pytest.fail("it was read whole again"))
    past.add([100] * 60)
    assert past.change().verdict == "steady"


def test_the_runs_of_pull_requests_do_not_crowd_out_the_baseline(past):
    past.start_repository()
    past.commit()
    past.begin(100)
    past.add([100] * 8)
    past.add([50] * 300, commit="f" * 40, fingerprint="of a pull request")
    past.add([70])
    change = past.change()
    assert (change.verdict, len(change.series.runs)) == ("regression", 10)
