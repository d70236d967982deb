"""Counts and sizes that the config gives under names of its own. The cells are planned, and not run."""

import textwrap
from dataclasses import replace
from pathlib import Path

import pytest

from benchgrid.analysis.pairs import pairs_in_matrix
from benchgrid.analysis.precision import find_tradeoffs
from benchgrid.analysis.scaling import find_scaling
from benchgrid.analysis.scores import find_scores
from benchgrid.analysis.sides import Side
from benchgrid.plan.project import load_project
from benchgrid.plan.survey import Situation
from benchgrid.results.assemble import assemble
from made_up import reading, run


@pytest.fixture
def results_of(tmp_path, monkeypatch):
    """The results of a config, had each cell given the readings that `measure` makes of it."""
    monkeypatch.chdir(tmp_path)

    def results(text, measure):
        project = load_project([(textwrap.dedent(text).encode(), Path("config.yaml"))])
        everything = frozenset(task.cell[:2] for task in project.tasks)
        planned = assemble(project, project.read_index(), Situation({}, everything))
        runs = [run(0, *measure(cell)) for cell in planned.cells]
        cells = (
            replace(cell, status="ok", current=own, history=(own,))
            for cell, own in zip(planned.cells, runs, strict=True)
        )
        return replace(planned, cells=tuple(cells), reference="a")

    return results


@pytest.mark.parametrize(
    ("keys", "axis"),
    [
        ("resources: {ranks: '{p}'}, run: 'x {size}'", "ranks"),
        ("resources: {nodes: '{p}', ranks_per_node: 2}, run: 'x {size}'", "nodes"),
        ("resources: {gpus: '{p}'}, run: 'x {size}'", "gpus"),
        ("launcher: 'mpirun -np {p}', run: 'x {size}'", "ranks"),
        ("derive: {np: 2 * p}, resources: {ranks: '{np}'}, run: 'x {size}'", "ranks"),
        ("env: {OMP_NUM_THREADS: '{p}'}, run: 'x {size}'", "threads"),
        ("run: 'OMP_NUM_THREADS={p} x {size}'", "threads"),
    ],
)
def test_a_count_under_another_name_gives_a_series(results_of, keys, axis):
    config = f"kernels: {{k: {{params: {{p: [1, 2, 4], size: [10, 20]}}, {keys}}}}}"
    results = results_of(config, lambda cell: [reading("time", 8 / int(cell.params["p"]), "s")])
    found = find_scaling(results)
    assert [(series.axis, series.fixed) for series in found] == [(axis, (("size", n),)) for n in ("10", "20")]
    assert [point.efficiency.value for point in found[0].points] == [1, 1, 1]


def two_machines(name, values, keys):
    machines = ", ".join(f"{m}: {{vars: {{{name}: {value}}}}}" for m, value in zip("ab", values, strict=True))
    return f"{{machines: {{{machines}}}, kernels: {{k: {{{keys}}}}}}}"


def timed(cell):
    return [reading("time", {"a": 1, "b": 2}[cell.machine], "s")]


@pytest.mark.parametrize(
    ("name", "values", "keys"),
    [
        ("n", (1000, 8000), "run: 'x {n}'"),
        ("arraySize", ("1G", "8G"), "build: 'cc -DSIZE={arraySize} x.c', run: x"),
        ("deck", ("small.in", "large.in"), "run: 'x {deck}'"),
        ("nsteps", (10, 80), 'templates: {in: "run {nsteps}\\n"}, run: x'),
        ("np", (2, 16), "resources: {ranks: '{np}'}, scaling: weak, run: x"),
    ],
)
def test_machines_with_sizes_of_their_own_are_compared_only_by_a_rate(results_of, name, values, keys):
    config = two_machines(name, values, keys)
    scores = find_scores(results := results_of(config, timed))
    assert not scores.scores
    assert scores.left_out == (f"1 cell of k ({name} differs, and it reports no rate)",)
    (pair,) = pairs_in_matrix(results, Side("machine", "a"), Side("machine", "b"))
    assert pair.sizes == f"{name}: {values[0]} → {values[1]}"

    def with_rate(cell):
        return [*timed(cell), reading("rate", {"a": 1, "b": 4}[cell.machine], "FLOP/s", n=cell.machine)]

    assert find_scores(results_of(config, with_rate)).scores[1].ratio.value == pytest.approx(4)


@pytest.mark.parametrize(
    ("name", "values", "keys"),
    [
        ("n", (1000, "1e3"), "run: 'x {n}'"),
        ("n", (1000, 8000), "run: x"),
        ("n", (2, 16), "launcher: 'mpirun -np {n}', run: x"),
        ("block_size", (64, 256), "run: 'x {block_size}'"),
        ("cuda_arch", (80, 90), "build: 'nvcc -arch=sm_{cuda_arch} x.cu', run: x"),
        ("memory", ("1GB", "2GB"), "resources: {memory: '{memory}'}, run: x"),
        ("input", ("/lustre/water.in", "/gpfs/water.in"), "run: 'x {input}'"),
    ],
)
def test_variables_that_leave_the_problem_as_it_is_cost_no_score(results_of, name, values, keys):
    scores = find_scores(results_of(two_machines(name, values, keys), timed))
    assert scores.scores[1].ratio.value == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("keys", "is_resized"),
    [
        ("precisions: {fp32: {n: 2000}, fp64: {n: 1000}}, run: 'x {n}'", True),
        ("precisions: {fp32: {bytes: 4}, fp64: {bytes: 8}}, derive: {n: 8000 // bytes}, run: 'x {n}'", True),
        ("precisions: {fp32: {bytes: 4}, fp64: {bytes: 8}}, run: 'x {bytes}'", False),
        ("precisions: {fp32: {input: single.in}, fp64: {input: double.in}}, run: 'x {input}'", False),
    ],
)
def test_precisions_with_sizes_of_their_own_are_compared_only_by_a_rate(results_of, keys, is_resized):
    def speedups(unit, fp32):
        def measure(cell):
            return [reading("speed", fp32 if cell.precision == "fp32" else 1, unit)]

        return [
            one.speedup.value for one in find_tradeoffs(results_of(f"kernels: {{k: {{{keys}}}}}", measure))
        ]

    assert speedups("FLOP/s", 2) == [2]
    assert speedups("s", 0.5) == ([] if is_resized else [2])
