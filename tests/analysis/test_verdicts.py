from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchgrid.analysis import judge
from benchgrid.model.result import KernelInfo
from made_up import cell, night, nightly, project, reading, run, steady


def change_of(values, unit="B/s", **more):
    [change] = judge(project(nightly(values, unit), **more)).changes
    return change


def verdicts(values, start):
    """The verdict of each night from `start` on."""
    return [change_of(values[: index + 1]).verdict for index in range(start, len(values))]


def test_a_verdict_needs_five_earlier_runs():
    assert verdicts([100] * 4 + [50], 0) == ["unknown"] * 5
    assert change_of([100] * 5 + [50]).verdict == "regression"


@pytest.mark.parametrize(
    ("unit", "newest", "verdict"),
    [
        ("B/s", 80, "regression"),
        ("B/s", 125, "improvement"),
        ("s", 125, "regression"),
        ("s", 80, "improvement"),
    ],
)
def test_direction(unit, newest, verdict):
    change = change_of(steady(12) + steady(1, newest), unit)
    assert change.verdict == verdict
    assert change.change == pytest.approx(newest / 100 - 1, abs=0.04)


def test_a_metric_without_direction_is_not_judged():
    assert judge(project(nightly([1] * 9 + [2], unit=""))).changes == ()


def test_threshold():
    assert change_of([100.25] * 20 + [98.75]).verdict == "steady"
    assert change_of([100.25] * 20 + [97.25]).verdict == "regression"
    assert change_of([100.25] * 20 + [92.25], threshold=0.1).verdict == "steady"
    assert change_of([100.25] * 20 + [99.75], threshold=0).verdict == "regression"
    assert change_of([100.25] * 20, threshold=0).verdict == "steady"


@pytest.mark.parametrize("before", [6, 10, 30, 200])
def test_a_regression_stands_until_it_is_mended(before):
    values = steady(before) + steady(12, 70, seed=1)
    assert verdicts(values + steady(5, seed=2), before) == ["regression"] * 12 + ["steady"] * 5
    change = change_of(values)
    assert change.since == change.steps[-1].at == night(before)
    assert change.baseline == pytest.approx(100, rel=0.03)
    assert f"since {night(before)}" in change.message


def test_a_regression_outlasts_the_runs_that_tell_the_spread():
    change = change_of(steady(8) + steady(100, 70, 1))
    assert (change.verdict, change.since, round(change.baseline, -1)) == ("regression", night(8), 100)


@pytest.mark.parametrize(("newest", "loss"), [(64, -0.36), (88, -0.12)])
def test_a_second_drop_or_half_a_mend_gives_the_loss_in_all(newest, loss):
    change = change_of([100] * 20 + [75] * 4 + [newest])
    assert (change.verdict, change.since, change.change) == ("regression", night(20), pytest.approx(loss))


def test_a_mend_beyond_the_old_level_is_an_improvement_on_that():
    change = change_of(steady(20) + steady(8, 70, 1) + steady(1, 130, 2))
    assert (change.verdict, round(change.baseline, -1)) == ("improvement", 100)


@pytest.mark.parametrize("before", [0, 20])
@pytest.mark.parametrize("noisy", [False, True])
def test_a_creep_is_a_regression_with_its_whole_loss(before, noisy):
    levels = [100.0] * before + [100 * 0.995**night for night in range(1, 61)]
    noise = steady(len(levels), 1.0, 4) if noisy else [1] * len(levels)
    values = [level * factor for level, factor in zip(levels, noise, strict=True)]
    change = change_of(values)
    assert change.change == pytest.approx(0.995**60 - 1, abs=0.04)
    assert "gradually since" in change.detail
    assert set(verdicts(values, before + 35)) == {"regression"}


@pytest.mark.parametrize("good", [1, 2, 3, 4])
def test_an_early_drop_is_named_once_it_can_be_judged(good):
    values = steady(good) + steady(12, 50, 1)
    assert set(verdicts(values, 5)) == {"regression"}
    assert change_of(values).since == night(good)


@pytest.mark.parametrize(("first", "verdict"), [(108, "steady"), (200, "regression")])
def test_a_lucky_first_run_of_a_series_that_only_seems_quiet_is_no_level(first, verdict):
    peers = [
        nightly([[100 + 2.2 * (-1) ** night] for night in range(30)], params={"n": str(n)})
        for n in range(300)
    ]
    lucky = nightly([first, *(100 + (-1) ** night for night in range(29))])
    assert judge(project(lucky, *peers)).changes[0].verdict == verdict


def test_a_drop_just_after_an_accepted_run_stands():
    runs = list(nightly(steady(12) + steady(1, 70, 1) + steady(9, 50, 2)).history)
    runs[12] = replace(runs[12], accepted=True)
    changes = [judge(project(cell(*runs[:end]))).changes[0] for end in range(14, 23)]
    assert {(change.verdict, change.since) for change in changes} == {("regression", night(13))}


def test_a_mended_regression_is_no_improvement_and_no_step():
    change = change_of([*steady(20), 70, 70, *steady(1, seed=3)])
    assert (change.verdict, change.steps) == ("steady", ())


def test_a_wild_earlier_run_hides_nothing():
    assert change_of([20, *steady(9), 80]).verdict == "regression"


def test_a_series_that_often_blips_needs_three_runs():
    values = [*steady(8), 70, *steady(8, seed=1), 72, *steady(8, seed=2), 71, 71, 71]
    assert verdicts(values, len(values) - 3) == ["steady", "steady", "regression"]


@pytest.mark.parametrize(
    "slow", ["..x.x..x...xx..x.xxx...x..xx....x.xxxx..x", "x.xx.x.xx..xxx.xxxx.x.xxxxx..xxx.xx"]
)
def test_a_series_with_two_modes_is_steady_until_it_stays_in_one(slow):
    noise = steady(len(slow), 1.0)
    values = [(75 if mode == "x" else 100) * factor for mode, factor in zip(slow, noise, strict=True)]
    assert set(verdicts(values, 5)) == {"steady"}
    assert change_of(values + steady(1, 30)).verdict == "regression"


def test_disturbed_repeats_are_no_regression():
    assert change_of([*steady(20), [100, 60, 101, 65, 62, 58]]).verdict == "steady"


def test_all_steps_of_a_long_history_are_found():
    values = steady(150) + steady(12, 85, 1) + steady(100, 100, 2) + steady(103, 110, 3)
    assert [step.index for step in change_of(values).steps] == [150, 162, 262]


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        ([0] * 9, "steady"),
        ([7] * 9, "steady"),
        ([0] * 8 + [3], "regression"),
        ([3] * 8 + [0], "improvement"),
        ([-5.5] * 8 + [-2.5], "regression"),
        ([1] * 8 + [2], "regression"),
        ([0.21] * 8 + [0.22], "steady"),
        ([0.01, 0.01, 0.02, 0.01, 0.01, 0.01, 0.02, 0.01, 0.02, 0.02], "steady"),
        ([0.01, 0.01, 0.02, 0.01, 0.01, 0.01, 0.02, 0.01, 0.01, 0.5], "regression"),
    ],
)
def test_constant_zero_and_rounded_times(values, verdict):
    assert change_of(values, "s").verdict == verdict


def test_accepting_starts_a_baseline_with_no_blind_nights():
    dropped = nightly(steady(12) + steady(2, 70, 1) + steady(1, 50, 2)).history
    runs = [replace(one, accepted=index == 12) for index, one in enumerate(dropped)]
    found = [judge(project(cell(*runs[:end]))) for end in (13, 14, 15)]
    assert [findings.changes[0].verdict for findings in found] == ["steady", "steady", "regression"]
    assert found[1].failures() == found[1].warnings() == []


def test_a_failure_says_what_else_differs():
    runs = [
        run(i, reading("rate", 1e9, "B/s"), context={"compiler": "gcc 12", "image": "a"}) for i in range(6)
    ]
    runs.append(
        run(6, reading("rate", 8e8, "B/s"), context={"compiler": "gcc 13", "image": "a"}, host="node2")
    )
    assert judge(project(cell(*runs))).failures() == [
        "regression: m k: rate 1 GB/s → 800 MB/s (-20.0%); also changed: host: node1 → node2, "
        "compiler: gcc 12 → gcc 13 (if intended: benchgrid accept --machine m --kernel k)"
    ]


@pytest.mark.parametrize("more", [{"driven": False}, {"imported": True}])
def test_only_driven_cells_fail(more):
    findings = judge(project(nightly([100] * 8 + [50], **more)))
    assert (findings.changes[0].verdict, findings.failures()) == ("regression", [])


def test_a_cell_that_is_not_ok_has_no_verdict():
    assert judge(project(nightly([100] * 8 + [50], status="pending", current=None))).changes == ()


def test_wall_time_fails_only_a_kernel_with_no_speed_of_its_own():
    def slower(*own, main="wall_time"):
        runs = [run(i, reading("wall_time", 3 if i == 8 else 1, "s"), *own) for i in range(9)]
        return judge(project(cell(*runs), kernels={"k": KernelInfo(main_metric=main)}))

    assert len(slower().failures()) == 1
    findings = slower(reading("rate", 5, "B/s"), main="rate")
    assert (findings.failures(), len(findings.warnings())) == ([], 1)


def test_a_recent_step_is_a_warning():
    [warning] = judge(project(nightly(steady(20) + steady(9, 95, 1)))).warnings()
    assert warning.startswith("step: m k: rate")
    assert night(20) in warning


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.lists(
        st.sampled_from([0, 1, 2, -1, 1e-300, 1e300, 1e9]) | st.floats(-1e12, 1e12), min_size=1, max_size=20
    )
)
def test_any_numbers_get_a_verdict_that_fits_their_direction(values):
    change = change_of(values)
    assert (change.verdict == "unknown") == (len(values) < 6)
    if change.verdict in ("regression", "improvement"):
        assert (change.value < change.baseline) == (change.verdict == "regression")


def test_a_standing_regression_offers_to_bisect_the_night_on_which_it_began():
    runs = nightly([100] * 8 + [70] * 5).history
    runs = [replace(one, commit=f"{index:x}" * 40, fingerprint=str(index)) for index, one in enumerate(runs)]
    [failure] = judge(project(cell(*runs))).failures()
    assert f"(to find the commit: benchgrid bisect {'7' * 12} {'8' * 12} --machine m --kernel k)" in failure


def test_a_slight_change_of_a_restless_series_must_last():
    past = [100.0, 100.2, 99.8, 100.1, 99.9] * 4
    assert change_of([*past, 96]).verdict == "regression"
    past[7] = 90
    assert verdicts(past + [96] * 26, 20) == ["steady"] * 24 + ["regression"] * 2
    assert judge(project(nightly(past + [96] * 20))).warnings()[0].startswith("step")
    assert change_of([*past, 88]).verdict == "regression"


def test_an_undone_improvement_stands_however_long_ago_it_was():
    values = steady(31) + steady(5, 130, 1) + steady(60, seed=2)
    assert set(verdicts(values, 36)) == {"regression"}


@pytest.mark.parametrize("slow", [50, 75])
def test_going_back_to_a_slow_first_run_is_a_regression(slow):
    values = steady(1, slow) + steady(6, seed=1) + steady(8, slow, 2)
    assert set(verdicts(values, 7)) == {"regression"}
