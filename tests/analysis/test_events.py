import pickle

from benchgrid.analysis import judge
from benchgrid.model.result import KernelInfo, Limit
from made_up import cell, nightly, project, reading, run


def solver(n, left=0.8, nights=1, machine="genoa"):
    runs = [
        run(
            night,
            reading("bandwidth", 50 * share, "B/s"),
            reading("flops", 100 * share, "FLOP/s"),
            reading("wall_time", 1 / share, "s"),
            context={"modules": "gcc/12" if share == 1 else "gcc/13"},
        )
        for night, share in enumerate([1] * 8 + [left] * nights)
    ]
    return cell(*runs, machine=machine, kernel="solver", params={"n": str(n)})


def judged(*cells):
    return pickle.loads(pickle.dumps(judge(project(*cells, kernels={"solver": KernelInfo("", "flops")}))))


def test_a_drop_of_every_cell_is_one_finding():
    findings = judged(*(solver(n, nights=2) for n in range(12)), solver(0, 1, machine="rome"))
    assert findings.failures() == [
        "regression: solver on genoa: all 12 cells about 20% slower in flops and bandwidth since 2026-01-09; "
        "also changed: modules: gcc/12 → gcc/13 "
        "(if intended: benchgrid accept --machine genoa --kernel solver)"
    ]
    assert findings.warnings() == []


def test_unlike_losses_are_told_as_a_range():
    [line] = judged(solver(0, 0.9), solver(1, 0.5), solver(2, 1)).failures()
    assert "2 of 3 cells 10% to 50% slower" in line


def test_one_cell_is_told_by_its_main_metric():
    [line] = judged(solver(0)).failures()
    assert line.startswith("regression: genoa solver n=0: flops 100 FLOP/s → 80 FLOP/s (-20.0%)")
    assert "likewise bandwidth" in line


def test_each_machine_has_its_own_finding():
    assert len(judged(solver(0), solver(1), solver(0, machine="rome")).failures()) == 2


def test_a_limit_that_many_cells_break_is_one_finding():
    cells = [nightly([5], params={"n": str(n)}, limits=(Limit("rate", low=9),)) for n in range(4)]
    assert judged(*cells).failures() == [
        "limit: k on m: 4 cells, such as m k n=0: rate is 5 B/s, under its limit of 9 B/s"
    ]


def test_the_command_that_accepts_a_finding_can_be_typed_whatever_the_names():
    (line,) = judge(project(nightly([100] * 8 + [50] * 3, kernel="my solver"))).failures()
    assert line.endswith("(if intended: benchgrid accept --machine m --kernel 'my solver')")
