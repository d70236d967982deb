import itertools
import pickle
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchgrid.base.errors import BenchgridError
from benchgrid.config.ranges import range_values
from benchgrid.measure.node import own_share, shortfall
from benchgrid.model.node import Node

MACHINES = """
machines:
  big: {scheduler: slurm, node: {cores: 128, memory: 256GB, gpus: 4}}
  small: {scheduler: slurm, node: {cores: 1, memory: 2GB, gpus: 0}}
"""


def commands(project):
    return [task.run for task in project.tasks]


def kernel(load, text, before=""):
    return load(f"{before}\nkernels:\n  k: {{{text}}}")


@pytest.mark.parametrize(
    ("typed", "values"),
    [
        ("{from: 1, to: 4}", "1 2 3 4"),
        ("{from: 1, to: 20, times: 2}", "1 2 4 8 16"),
        ("{from: 1e3, to: 1e6, times: 10}", "1000 10000 100000 1000000"),
        ("{from: 0.1, to: 0.3, step: 0.1}", "0.1 0.2 0.3"),
        ("{from: 8, to: 0, step: -4}", "8 4 0"),
        ("{from: 8, to: 1, times: 0.5}", "8 4 2 1"),
        ("{from: 3, to: 3}", "3"),
        ("[1, 2, {from: 2, to: 6, step: 2}, all]", "1 2 4 6 all"),
    ],
)
def test_a_range_includes_its_end(load, typed, values):
    assert commands(kernel(load, f"run: '{{n}}', params: {{n: {typed}}}")) == values.split()


@given(st.integers(-50, 50), st.integers(0, 200), st.integers(1, 9), st.integers(0, 18))
def test_ranges_of_whole_numbers_are_exact(start, length, step, doublings):
    end = start + length
    assert range_values(str(start), str(end), str(step)) == [str(n) for n in range(start, end + 1, step)]
    powers = [str((step + 1) ** power) for power in range(doublings + 1)]
    assert range_values("1", powers[-1], times=str(step + 1)) == powers


def test_values_follow_each_machines_node(load):
    project = kernel(
        load,
        """run: 'x {n}', params: {threads: [1, '{node_cores}']},
           derive: {n: 'floor(sqrt(0.5 * node_memory / 8))'}""",
        MACHINES,
    )
    assert [str(task.cell) for task in project.tasks] == [
        "big k n=131072 threads=1",
        "big k n=131072 threads=128",
        "small k n=11585 threads=1",
    ]
    assert project.tasks[1].needs.threads == 128
    assert project.tasks[1].written == (("threads", "{node_cores}"),)
    assert pickle.loads(pickle.dumps(project.tasks)) == project.tasks


def test_a_range_may_end_at_the_nodes_size(load):
    project = kernel(load, "run: x, params: {threads: {from: 1, to: {node_cores}, times: 8}}", MACHINES)
    assert [task.needs.threads for task in project.tasks] == [1, 8, 64, 1]


def test_a_ranges_numbers_may_be_formulas_of_the_machine(load):
    text = "run: 'x {n}', machines: big, params: {n: {from: node_gpus, to: '{node_cores} / 8', times: 2}}"
    assert commands(kernel(load, text, MACHINES)) == ["x 4", "x 8", "x 16"]


def test_what_gives_only_the_walltime_is_no_part_of_a_cell(load):
    text = "run: x, derive: {hours: 2}, resources: {walltime: '{hours}h'}"
    before, after = (kernel(load, one, MACHINES).tasks[0] for one in (text, text.replace("2", "3")))
    assert before.fingerprint == after.fingerprint and after.shown == (("hours", "3"),)


def test_a_local_node_is_detected_unless_it_is_stated(load):
    text = "run: 'x {node_cores} {node_memory}'"
    assert commands(kernel(load, text)) == [f"x {own_share().cores} {own_share().memory}"]
    stated = "machines: {local: {node: {memory: 1MB}}}"
    assert commands(kernel(load, text, stated)) == [f"x {own_share().cores} 1048576"]


def test_only_a_node_that_is_smaller_than_stated_falls_short():
    found = Node(128, 251 << 30, 0)
    assert not shortfall(Node(128, 256 << 30, 0), found) and not shortfall(Node(memory=1 << 30), found)
    assert "has {cores: 128, memory: 251GB, gpus: 0}" in shortfall(Node(cores=256), found)
    assert "memory and gpus" in shortfall(Node(128, 512 << 30, 4), found)


def test_cases_go_together_and_are_crossed_with_parameters(load):
    project = kernel(
        load,
        """run: 'x {deck} {steps} {n}', params: {n: [1, 2, 4]},
           cases: [{deck: water, steps: 10}, {deck: protein, steps: 2}],
           only_if: "n <= 2 or deck == 'protein'", exclude: {deck: protein, n: 1}""",
    )
    assert commands(project) == ["x water 10 1", "x water 10 2", "x protein 2 2", "x protein 2 4"]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 12), st.integers(1, 5))
def test_only_if_keeps_exactly_the_cells_that_meet_it(load, total, least):
    project = kernel(
        load,
        f"""run: 'x {{p}} {{q}} {{r}}', params: {{p: {{from: 0, to: 6}}, q: {{from: 1, to: 6}}}},
            derive: {{r: {total} // p}}, only_if: [p > 0, p * q * r == {total} or q < {least}]""",
    )
    pairs = itertools.product(range(1, 7), repeat=2)
    kept = [(p, q, total // p) for p, q in pairs if p * q * (total // p) == total or q < least]
    assert commands(project) == [f"x {p} {q} {r}" for p, q, r in kept]


def test_a_kernel_without_cells_is_named(load):
    text = "run: 'x {n}', params: {n: [1, 2]}, only_if: n > "
    assert kernel(load, f"{text}2").notices[0].startswith("k has no cell")
    assert not kernel(load, f"{text}1").notices


def test_a_kernel_needs_its_variables_only_on_its_own_machines(load):
    machines = "machines: {a: {}, b: {vars: {cc: icc}}}"
    assert [str(task.cell) for task in kernel(load, "run: '{cc}', machines: b", machines).tasks] == ["b k"]


@pytest.mark.parametrize(
    ("resources", "seen"),
    [
        ("{}", "1 1 1"),
        ("{nodes: 2}", "2 2 1"),
        ("{nodes: '{m}', ranks: 6}", "6 3 2"),
    ],
)
def test_formulas_and_values_see_the_cells_resources(load, resources, seen):
    project = kernel(
        load,
        f"""run: 'x {{q}} {{a}} {{b}}', params: {{q: '{{ranks}}'}}, resources: {resources},
            derive: {{m: 3, a: nodes, b: ranks_per_node}}""",
        "machines: {c: {scheduler: slurm}}",
    )
    (task,) = project.tasks
    assert task.run == f"x {seen}" and seen.startswith(f"{task.needs.ranks} {task.needs.nodes} ")


def test_variables_may_hold_placeholders(load):
    project = load("""
        machines: {m: {vars: {root: '/opt/{machine}', flags: ['-I{root}', '-O{level}']}, setup: 'cd {root}'}}
        kernels: {k: {run: 'cc {flags}', params: {level: [2, 3]}}}
    """)
    assert commands(project) == ["cc -I/opt/m -O2", "cc -I/opt/m -O3"]
    assert project.sites["m"].setup == "cd /opt/m"


def test_a_precisions_variable_reaches_a_command_through_a_formula(load):
    precisions = "precisions: {fp32: {bytes: 4}, fp64: {bytes: 8}}"
    assert commands(kernel(load, "run: 'x {n}', derive: {n: 64 / bytes}", precisions)) == ["x 16", "x 8"]


def test_a_built_in_kernel_takes_derived_values(load):
    (task,) = kernel(load, "use: triad, precisions: fp32, params: {mb: 3}, derive: {size: mb * 1000}").tasks
    assert task.run.endswith("triad --precision fp32 size=3000")


STUDY = r"""
    kernels:
      k:
        run: x {deck} {n}
        cases: [{deck: a, energy: -1.5, floor: 2}, {deck: b, energy: 7, floor: 3}]
        derive: {half: 50, n: 2 * half}
        metrics: {e: {pattern: 'E (\S+)', expect: '{energy}'}, rate: {pattern: 'R (\S+)', unit: GB/s}}
        limits: {metric: rate, min: '{floor} GB/s'}
"""


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("energy: 7", "energy: 8", True),
        ("floor: 3", "floor: 4", True),
        ("half: 50, n: 2 * half", "half: 25, n: 4 * half", True),
        ("half: 50", "half: 50, work: n ** 3", True),
        ("half: 50", "half: 51", False),
    ],
)
def test_only_an_edit_that_changes_a_run_changes_its_fingerprint(load, old, new, same):
    before, after = load(STUDY).tasks[1], load(STUDY.replace(old, new)).tasks[1]
    assert ((before.cell, before.fingerprint) == (after.cell, after.fingerprint)) == same


def test_limits_and_columns_take_each_cells_values(load):
    first, second = load(STUDY).tasks
    assert (first.limits, second.limits) == ((("rate", 2e9, None),), (("rate", 3e9, None),))
    assert dict(second.shown) == {"energy": "7", "floor": "3", "half": "50"}


@pytest.mark.parametrize(
    ("typed", "passed"),
    [
        ("1e6", "1000000"),
        ("2.5E+3", "2500"),
        ("-1.2e5", "-120000"),
        ("1_000_000", "1000000"),
        ("'1e6'", "1e6"),
        ("1e-6", "1e-6"),
        ("1.25e1", "1.25e1"),
        ("1e30", "1e30"),
        ("12.10", "12.10"),
        ("'1..6'", "1..6"),
        ("'0-3'", "0-3"),
        ("2026-01-05", "2026-01-05"),
    ],
)
def test_a_whole_number_reaches_a_program_in_digits_unless_quoted(load, typed, passed):
    (task,) = kernel(
        load,
        f"run: '{{a}} {{b}} {{c}} {{d}}', params: {{a: {typed}, b: [[{typed}]]}}, cases: {{c: {typed}}},"
        f"env: {{N: {typed}}}",
        f"machines: {{local: {{vars: {{d: {typed}}}}}}}",
    ).tasks
    assert [*task.run.split(), task.env["N"]] == [passed] * 5
    assert dict(task.cell.params)["a"] == typed.strip("'")


@pytest.mark.parametrize(
    "typed",
    [
        "1..6",
        "1 .. 6",
        "1...6",
        "{1..6}",
        "1 to 6",
        "range(1, 7)",
        "1, 2, 4",
        "2^20",
        "[1, 2, ..., 8]",
        "2**[1..4]",
        "1,000,000",
        *(
            "1-6",
            "1 - 6",
            "1:8",
            "[1:8]",
            "1:2:9",
            "1-16:2",
            "1K-4M",
            "1,2,4",
            "1 2 4",
            "1-4,8",
            "[1-6, 8]",
            "[16, 1:8]",
            "[1-4, 8-12]",
            "[1-4, {from: 8, to: 12}]",
            "1..node_cores",
        ),
    ],
)
def test_what_looks_like_several_values_or_a_sum_is_refused(load, typed):
    with pytest.raises(BenchgridError, match=r"config.yaml:6: kernels.k.params.n: .* would be one value"):
        load(f"\nkernels:\n  k:\n    run: x {{n}}\n    params:\n      n: {typed}")


@pytest.mark.parametrize(
    "typed",
    [
        "0, 0-1, 0-3",
        "1-3, 4-7",
        "0-7, 64-71",
        "2:4, dense",
        "1:1, 2:1",
        "1:2, 1:4",
        "16 32, 64 128",
        "'1-6', 8",
    ],
)
def test_values_that_cannot_be_a_sweep_stay_text(load, typed):
    tasks = kernel(load, f"run: 'x {{n}}', params: {{n: [{typed}]}}").tasks
    assert [dict(task.cell.params)["n"] for task in tasks] == typed.replace("'", "").split(", ")


def test_values_that_look_like_ranges_are_text_in_a_list_or_a_case(load):
    tasks = kernel(load, "run: 'x {cpus} {mix}', params: {cpus: [0-3, 0-7]}, cases: {mix: 1:8}").tasks
    assert [task.run for task in tasks] == ["x 0-3 1:8", "x 0-7 1:8"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("run: 'x {n} {nn:04d}', params: {n: [1, 2]}", "nn is no parameter or variable; did you mean n?"),
        ("run: 'x {n}', params: {n: 1}, forbid: ['bad {n:04d}']", "{n:04d} is no placeholder"),
        ("run: x, params: {n: [1, 2]}", "params.n: n=1 and n=2 are one experiment"),
        ("run: 'x {n}', params: {n: [1e3, 1000]}", "n=1e3 and n=1000 are one experiment"),
        ("run: 'x {m}', params: {n: [4, 5]}, derive: {m: n // 2}", "n=4 and n=5 are one experiment"),
        ("run: 'x {a}', cases: [{a: 1, b: 1}, {a: 1, b: 2}]", "cases.b: b=1 and b=2"),
        ("run: x, cases: [{t: 1h}, {t: 2h}], resources: {walltime: '{t}'}", "t=1h and t=2h are one"),
        ("run: x, precisions: [fp32, fp64]", "precision=fp32 and precision=fp64 are one experiment"),
        ("run: 'x {n}', params: {n: {from: 4, to: 1}}", "never gets from 4 to 1"),
        ("run: 'x {n}', params: {n: {from: 0, to: 4, times: 2}}", "above 0"),
        ("run: 'x {n}', params: {n: {from: 1, to: 4, step: 0}}", "must not be 0"),
        ("run: 'x {n}', params: {n: {from: 1, to: 4, step: 1, times: 2}}", "keep one"),
        ("run: 'x {n}', params: {n: {from: 1, to: 1e12}}", "more than 100,000 values"),
        ("run: 'x {n}', params: {n: {from: 1, to: 4, tims: 2}}", "did you mean times?"),
        ("run: 'x {n}', params: {n: {from: 1}}", "params.n.to: is missing"),
        ("run: 'x {n} {m}', params: {m: 2, n: {from: 1, to: '{m}'}}", "only the machine's variables"),
        ("run: 'x {n}', params: {n: '{rnaks}'}", "params.n: {rnaks} is no parameter or variable"),
        ("run: 'x {n}', params: {n: '{ranks*2}'}", "params.n: {ranks*2} is no placeholder"),
        ("run: 'x {a}', cases: [{a: 1, b: 1}, {a: 2}]", "lacks b"),
        ("run: 'x {a}', cases: [{a: 1}, {a: 1}]", "repeats case 1"),
        ("run: 'x {a}', params: {a: 1}, derive: {a: 2}", "derive.a: a is already in params"),
        ("run: 'x {a}', derive: {a: b + 1, b: a}", "needs itself"),
        ("run: 'x {a}', derive: {a: node_core}", "did you mean node_cores?"),
        ("run: 'x {a}', derive: {a: node_memory}", "give the machine c node: {memory: ...}"),
        ("run: 'x {node_cores}'", "give the machine c node: {cores: ...}"),
        ("run: 'x {a}', params: {n: [0, 1]}, derive: {a: 1 / n}", "divides by zero in the cell c k n=0"),
        ("run: 'x {a}', derive: {a: max(1, 2)}", "holds a comma in quotes"),
        ("run: x, derive: {threads: 3 / 2}", "derive.threads: '1.5' is not a number of threads"),
        ("run: 'x {n}', params: {n: 1}, only_if: n = 1", "write == to compare"),
        ("run: 'x {n}', params: {n: 1}, exclude: {n: '{ranks}'}", "only_if"),
        (
            "use: fio, params: {blok: 4k}",
            "params.blok: its definition has no such parameter; did you mean block?",
        ),
        ("run: x, resources: {ranks: '{n} * 4'}, params: {n: 2}", "a formula belongs in derive"),
        ("run: x, metrics: {m: {pattern: (.), expect: n}}", "stands in braces"),
        ("run: x, machines: [d]", "d is no machine"),
        ("run: x, walltime: 1h", "belongs under resources"),
        ("run: x, limits: {metric: wall_time, max: '{ranks}'}", "needs a unit"),
        ("run: x, limits: {metric: wall_time, max: '{tim} s'}", "limits: {tim} is no parameter"),
    ],
)
def test_a_mistake_in_a_study_is_refused_with_its_place_and_mend(load, text, words):
    with pytest.raises(BenchgridError) as refusal:
        kernel(load, text, "machines: {c: {scheduler: slurm}}")
    assert words in str(refusal.value) and str(refusal.value).startswith("config.yaml:3: kernels.k")


def test_a_bad_placeholder_in_a_template_is_refused_with_the_files_name(load):
    Path("in.txt").write_text("{n}\n{n*2}\n")
    with pytest.raises(BenchgridError, match=r"templates: in in.txt, \{n\*2\} is no placeholder; compute it"):
        kernel(load, "run: x, templates: in.txt, params: {n: [1, 2]}")


@pytest.mark.parametrize(
    "keys",
    [
        "launcher: mpirun -np 4, derive: {n: ranks}",
        "launcher: 'mpirun -np {gpus}', resources: {gpus: 4}, params: {n: 4}",
        "launcher: 'srun -n {np}', params: {np: 4, n: '{ranks}'}",
        "launcher: 'mpirun -np {ranks}', resources: {nodes: 4}, derive: {n: ranks}",
    ],
)
def test_formulas_see_the_ranks_that_are_started(load, keys):
    (task,) = kernel(load, f"run: 'x {{n}} {{ranks}}', {keys}").tasks
    assert (task.run, task.needs.ranks) == ("x 4 4", 4)


def test_resources_follow_from_each_other_and_from_the_node(load):
    resources = "{nodes: 2, ranks: '{nodes}', gpus: '{ranks_per_node}', memory: '{node_memory}B'"
    (task,) = kernel(
        load, f"run: x, machines: small, resources: {resources}, walltime: '{{ranks}}h'}}", MACHINES
    ).tasks
    assert (task.needs.ranks, task.needs.gpus, task.needs.memory, task.needs.walltime) == (2, 1, 2**31, 7200)


@pytest.mark.parametrize(
    ("keys", "mend"),
    [
        ("run: 'x {m}', params: {n: 4, m: '{n}*2'}", "the text 4\\*2; a formula belongs in derive$"),
        ("run: 'x {m}', params: {n: 4, m: '{n}/2'}", "a formula belongs in derive"),
        ("run: 'x {n if n > 1 else 2}', params: {n: 4}", "compute it in derive"),
        ("run: 'x {a} {b}', cases: {a: [1, 2], b: [3, 4]}", "an entry for each case"),
        ("run: 'x {deck}', params: {deck: water}, only_if: deck == water", "as text: 'water'"),
    ],
)
def test_what_would_be_misread_is_refused(load, keys, mend):
    with pytest.raises(BenchgridError, match=mend):
        kernel(load, keys)


def test_paths_and_lists_of_cpus_are_no_formulas(load):
    values = "{a: 1, b: 2, deck: w, m: ['{a}/{b}', '{a}-{b}', '{deck}/2']}"
    assert commands(kernel(load, f"run: '{{m}}', params: {values}")) == ["1/2", "1-2", "w/2"]
