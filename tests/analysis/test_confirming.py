"""Runs that belong together, runs that do not count, and results that are gone."""

from dataclasses import replace

import pytest

from benchgrid.analysis import judge, to_confirm
from benchgrid.model.cell import Cell
from benchgrid.model.result import CONFIRM
from made_up import cell, night, nightly, project, reading, run, steady

SHARED = {"shared_cores": "other work took 0.9 CPUs"}
PAST = nightly(steady(12)).history
WANTED = [Cell("m", "k", "", ())]


def rate(day, value, **more):
    return run(day, reading("rate", value, "B/s"), **more)


def tonight(day, first, *confirming):
    return [rate(day, first), *(rate(day, value, purpose=CONFIRM) for value in confirming)]


def at_once(values, day=0):
    """Runs a minute apart."""
    start = night(day)[:14]
    return [rate(day, value, measured_at=f"{start}{minute:02}:00Z") for minute, value in enumerate(values)]


def outcome(*runs, **more):
    results = project(cell(*runs, **more))
    return judge(results).changes[0].verdict, to_confirm(results)


@pytest.mark.parametrize(
    ("values", "verdict", "wanted"),
    [
        ([100], "steady", []),
        ([130], "improvement", []),
        ([70], "regression", WANTED),
        ([70, 71], "regression", WANTED),
        ([70, 71, 69], "regression", []),
        ([70, 99], "steady", []),
        ([70, 71, 99], "steady", []),
        ([100, 70], "steady", []),
    ],
)
def test_a_regression_needs_two_more_runs_that_agree(values, verdict, wanted):
    assert outcome(*PAST, *tonight(12, *values)) == (verdict, wanted)


@pytest.mark.parametrize("more", [{"driven": False}, {"imported": True}])
def test_only_driven_cells_are_measured_again(more):
    assert outcome(*PAST, rate(12, 70), **more) == ("regression", [])


def test_a_confirmed_regression_is_not_paid_for_again():
    runs = [*PAST, *tonight(12, 70, 71, 69)]
    for day in range(13, 20):
        runs.append(rate(day, 70))
        assert outcome(*runs) == ("regression", [])


def test_a_refuted_run_is_no_part_of_the_baseline():
    runs = [one for day in range(6) for one in tonight(day, *((70, 100) if day == 3 else (100,)))]
    change = judge(project(cell(*runs, rate(6, 85)))).changes[0]
    assert (change.verdict, change.baseline) == ("regression", 100)


def test_a_series_that_blips_is_settled_on_the_same_night():
    past = nightly([*steady(8), 70, *steady(8, seed=1), 72, *steady(8, seed=2)]).history
    assert outcome(*past, *tonight(26, 71)) == ("steady", WANTED)
    assert outcome(*past, *tonight(26, 71, 100)) == ("steady", [])
    assert outcome(*past, *tonight(26, 71, 71, 71)) == ("regression", [])


@pytest.mark.parametrize(("edited", "verdict"), [(True, "regression"), (False, "steady")])
def test_regressions_that_edits_mended_are_no_second_mode(edited, verdict):
    runs = list(PAST)
    for day, values in enumerate([[70, 71, 69], [100], [101], [70, 69, 71], [99], [100], [70]], 12):
        runs += [replace(one, fingerprint=str(day) if edited else "one") for one in tonight(day, *values)]
    assert outcome(*runs)[0] == verdict


def test_two_runs_with_outliers_make_no_level():
    runs = nightly([*steady(27), 88, 98, [77, 77, 100, 63, 100, 100]]).history
    assert outcome(*runs) == ("steady", WANTED)
    assert outcome(*runs, *(rate(29, 86, purpose=CONFIRM) for _ in range(2))) == ("regression", [])


def test_a_run_that_shared_its_cores_is_no_verdict():
    disturbed = rate(12, 50, marks=SHARED)
    again = replace(disturbed, purpose=CONFIRM)
    assert outcome(*PAST, disturbed) == ("unknown", WANTED)
    assert outcome(*PAST, disturbed, again, again) == ("unknown", [])
    assert outcome(*PAST, disturbed, rate(12, 100, purpose=CONFIRM)) == ("steady", [])
    assert outcome(*PAST, disturbed, *tonight(12, 0, 50, 50)[1:]) == ("regression", [])
    assert outcome(*PAST, rate(12, 100, marks=SHARED)) == ("unknown", [])
    assert outcome(*PAST, rate(12, 50, marks={"shared_gpu": "other work ran"})) == ("unknown", WANTED)
    assert outcome(*PAST, rate(12, 50, marks={"throttled": "by its power cap"}))[0] == "regression"


def test_runs_that_shared_their_cores_are_no_baseline():
    disturbed = [rate(day, 50, marks=SHARED) for day in range(12, 20)]
    assert outcome(*PAST, *disturbed, rate(20, 100)) == ("steady", [])
    assert outcome(*PAST, *disturbed, rate(20, 50))[0] == "regression"
    assert outcome(*disturbed, rate(20, 100)) == outcome(*disturbed) == ("unknown", [])


def test_a_disturbed_night_does_not_end_a_regression():
    assert outcome(*PAST, *tonight(12, 70, 70, 70), rate(13, 100, marks=SHARED)) == ("regression", [])


def test_runs_made_close_together_tell_nothing_of_the_drift():
    alarms = 0
    for seed in range(30):
        first, *nights = steady(13, seed=seed)
        runs = at_once([first.mean() * (1 + 0.001 * index) for index in range(6)])
        for day, samples in enumerate(nights, 1):
            runs.append(rate(day, samples))
            findings = judge(project(cell(*runs)))
            alarms += len(findings.failures())
    assert alarms <= 2  # of 360 nights


def test_runs_made_close_together_count_once_in_the_baseline():
    runs = [rate(day, value) for day, value in enumerate([100, 101, 99, 100, 102, 98])]
    change = judge(project(cell(*runs, *at_once([103] * 20, day=6), rate(7, 99)))).changes[0]
    assert (change.verdict, change.baseline, change.steps) == ("steady", 100, ())


def test_a_drop_among_runs_made_close_together_is_found_and_stands():
    runs = at_once([100] * 6 + [70] * 6 + [100] * 2)
    verdicts = [outcome(*runs[:end])[0] for end in range(6, 15)]
    assert verdicts == ["steady"] + ["regression"] * 6 + ["steady"] * 2


def test_a_creep_among_runs_made_close_together_is_found():
    change = judge(project(cell(*at_once([100 * 0.995**index for index in range(60)])))).changes[0]
    assert (change.verdict, change.change) == ("regression", pytest.approx(-0.25, abs=0.04))


def test_a_result_that_has_vanished_is_named_until_that_is_accepted():
    def log(day, *names, **more):
        return run(day, *(reading("time", 1, "s", name=name) for name in names), **more)

    runs = [log(0, "sort", "scan"), log(1, "sort", "scan"), log(2, "sort"), log(3, "sort")]
    findings = judge(project(cell(*runs)))
    [warning] = findings.warnings()
    assert warning.startswith(f"vanished: m k: time[name=scan] is gone from the output since {night(2)}")
    assert findings.failures() == []
    assert judge(project(cell(*runs, log(4, "sort", accepted=True)))).warnings() == []
