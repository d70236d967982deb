"""Ceilings, and the cells under them, on nodes and GPUs that are made up."""

import csv
from dataclasses import replace

import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

from benchgrid.analysis.findings import judge
from benchgrid.analysis.tables import tables_of
from benchgrid.kernels.catalog import KERNELS
from benchgrid.model.needs import Needs
from benchgrid.model.result import KernelInfo, MachineInfo
from benchgrid.plots.kinds import roofline
from benchgrid.plots.palette import palette_of
from benchgrid.results.tables import write_tables
from made_up import cell, project, reading, run

LEVELS = {"L1": 400, "L2": 200, "L3": 80, "memory": 20}


def measured(kernel, flops, intensity=1e3, *more, precision="fp64", said=(), **params):
    rates = reading("flops", flops, "FLOP/s"), reading("bandwidth", flops / intensity, "B/s")
    context = {"fits_in": "memory", **dict(said)}
    return cell(run(0, *rates, *more, context=context), kernel=kernel, precision=precision, params=params)


def triad(bandwidth, **more):
    return measured("triad", bandwidth / 8, 1 / 8, **more)


def caches(**params):
    rates = [reading("bandwidth", rate, "B/s", level=level) for level, rate in LEVELS.items()]
    latencies = [reading("latency", 1 / rate, "s", level=level) for level, rate in LEVELS.items()]
    return cell(run(0, *rates, *latencies), kernel="caches", precision="fp64", params=params)


def results_of(*cells, **sheet):
    kernels = {name: KernelInfo(name) for name in KERNELS} | {"on_gpus": KernelInfo(on_gpus=True)}
    return project(*cells, kernels=kernels, machines={"m": MachineInfo(**sheet)})


def last_point(*cells, **sheet):
    points = judge(results_of(*cells, **sheet)).roofline
    return next((point for point in points if point.cell is cells[-1]), None)


@pytest.fixture
def ceilings(tmp_path):
    def rows(*cells, **sheet):
        results = results_of(*cells, **sheet)
        write_tables(tables_of(results, judge(results)), ["ceilings"], tmp_path)
        found = list(csv.DictReader((tmp_path / "ceilings.csv").read_text().splitlines()))
        by_level = {(row["backend"], row["level"]): row for row in found}
        assert len(by_level) == len(found)
        return by_level

    return rows


def test_each_level_has_its_highest_rate_and_its_share_of_the_data_sheet(ceilings):
    cells = [measured("peak", 50 * n, threads=str(n)) for n in (1, 2)]
    cells += [caches(threads="2"), triad(16, threads="2"), measured("gemm", 90, threads="2")]
    rows = ceilings(*cells, peak_flops={"fp64": 125}, peak_bandwidth=25)
    assert [
        (level, row["value"], row["unit"], row["share_of_data_sheet"]) for (_, level), row in rows.items()
    ] == [
        ("compute", "100", "FLOP/s", "0.8"),
        ("matrix", "90", "FLOP/s", "0.72"),
        ("L1", "400", "B/s", ""),
        ("L2", "200", "B/s", ""),
        ("L3", "80", "B/s", ""),
        ("memory", "20", "B/s", "0.8"),
    ]
    assert (rows["cpu", "L2"]["latency"], rows["cpu", "compute"]["source"]) == ("0.005", "peak threads=2")


@pytest.mark.parametrize(
    ("sheet", "shares"), [({}, ["", "0.8"]), ({"peak_describes": "cpu"}, ["0.1", ""])], ids=["gpu", "cpu"]
)
def test_a_data_sheet_holds_for_the_processor_that_it_describes(ceilings, sheet, shares):
    cells = measured("peak", 10), measured("peak", 80, backend="cuda")
    rows = ceilings(*cells, peak_flops={"fp64": 100}, **sheet)
    assert [row["share_of_data_sheet"] for row in rows.values()] == shares


@pytest.mark.parametrize(
    ("kernel", "params", "has_roof"),
    [
        ("spmv", {}, False),
        ("spmv", {"backend": "torch"}, False),
        ("spmv", {"backend": "opencl", "said": {"device_type": "CPU"}}, False),
        ("mine", {}, False),
        ("mine", {"gpus": "4"}, False),
        ("spmv", {"backend": "cuda"}, True),
        ("spmv", {"backend": "torch", "device": "0"}, True),
        ("mine", {"backend": "hip"}, True),
        ("mine", {"gpus": "1"}, True),
    ],
)
def test_a_gpus_data_sheet_is_the_roof_only_of_cells_on_one_gpu(kernel, params, has_roof):
    point = last_point(measured(kernel, 1, 1, **params), peak_bandwidth=900, has_gpus=True)
    assert (point is not None) == has_roof


@pytest.mark.parametrize(
    ("needs", "has_roof"), [(Needs(gpus=1), True), (Needs(gpus=4), False), (Needs(nodes=2, gpus=1), False)]
)
def test_gpus_and_nodes_count_when_resources_give_them(needs, has_roof):
    point = last_point(replace(measured("on_gpus", 1, 1), needs=needs), peak_bandwidth=900, has_gpus=True)
    assert (point is not None) == has_roof


def test_ranks_that_resources_give_are_held_to_the_roof_of_all_their_threads():
    mine = replace(measured("mine", 8, 1, threads="1"), needs=Needs(threads=1, ranks=8))
    assert last_point(triad(2, threads="1"), triad(16, threads="8"), mine).share == 0.5


def test_tensor_cores_make_a_ceiling_of_their_own(ceilings):
    h100 = [
        measured("peak", 33, backend="cuda"),
        triad(3, backend="cuda"),
        measured("gemm", 58, backend="cuda"),
    ]
    for other, level, share in [
        (measured("gemm", 29, backend="cuda", size="512"), "matrix", 0.5),
        (measured("gemm", 29, backend="torch", device="0"), "matrix", 0.5),
        (measured("hpl", 43.5, backend="cuda"), "matrix", 0.75),
        (measured("pairs", 11, backend="cuda"), "compute", 1 / 3),
    ]:
        point = last_point(*h100, other)
        assert (point.level, point.share) == (level, share)
    assert ceilings(*h100, peak_flops={"fp64": 34})["cuda", "matrix"]["share_of_data_sheet"] == ""
    assert ceilings(*h100, peak_matrix_flops={"fp64": 116})["cuda", "matrix"]["share_of_data_sheet"] == "0.5"


def test_gemm_without_matrix_units_is_held_to_the_vector_units():
    point = last_point(measured("peak", 100), triad(10), measured("gemm", 90))
    assert (point.level, point.share) == ("compute", 0.9)


def test_half_precisions_have_the_matrix_ceiling_and_the_bandwidth_of_any_precision():
    point = last_point(triad(3, backend="cuda"), measured("gemm", 700, precision="bf16", backend="cuda"))
    assert (point.level, point.share) == ("matrix", 1)


@pytest.mark.parametrize(("device", "share"), [({}, 0.5), ({"device": "0"}, 0.05), ({"device": "1"}, None)])
def test_torch_gets_the_ceilings_of_its_device(device, share):
    point = last_point(
        triad(10), triad(100, backend="cuda"), measured("spmv", 5, 1, backend="torch", **device)
    )
    assert (point and point.share) == share


def test_a_blas_that_uses_half_the_cores_is_held_to_their_roof():
    peak = measured("peak", 1280, said={"threads": "256", "cores": "128"})
    gemm = measured("gemm", 576, 1e3, reading("threads_used", 64), said={"threads": "64", "cores": "64"})
    point = last_point(peak, gemm)
    assert (point.share, point.compute.source) == (0.9, "peak, for 64 of its 128 cores")


@pytest.mark.parametrize(
    ("fits_in", "level"), [("L1", "L1"), ("partly L2", "L2"), ("L3", "L3"), ("memory", "memory")]
)
def test_a_kernel_is_held_to_the_level_that_holds_its_data(fits_in, level):
    point = last_point(measured("peak", 1e4), caches(), measured("spmv", 10, 1, said={"fits_in": fits_in}))
    assert (point.level, point.share) == (level, 10 / LEVELS[level])


def test_data_in_a_cache_that_was_not_measured_is_not_held_to_memory():
    probes, in_cache = (measured("peak", 100), triad(10)), {"fits_in": "L2"}
    point = last_point(*probes, measured("spmv", 30, 1, said=in_cache))
    assert (point.bound, point.share) == ("", 0.3)
    assert last_point(*probes, measured("pairs", 30, 50, said=in_cache)).bound == "compute"


def test_a_built_in_kernel_that_passes_a_probe_raises_the_ceiling_and_a_users_program_does_not(ceilings):
    cells = triad(10), measured("vector", 2, 1 / 8, op="axpy"), measured("mine", 32, 1)
    assert [point.share for point in judge(results_of(*cells)).roofline] == [0.625, 1, 2]
    row = ceilings(*cells)["cpu", "memory"]
    assert (row["value"], row["source"]) == ("16", "vector op=axpy")


def test_a_probe_with_fewer_threads_than_a_cell_really_had_is_no_ceiling():
    assert last_point(triad(10, threads="2"), measured("spmv", 90, 1, said={"threads": "128"})) is None


@pytest.mark.parametrize("others", [[], [measured("gemm", 900), triad(16)]])
def test_the_plot_names_each_level(others):
    results = results_of(measured("peak", 1000), caches(), *others)
    [chart] = roofline.charts(tables_of(results, judge(results)), palette_of(["m"], []))
    chart.picture().draw(figure := Figure())
    texts = {text.get_text() for text in figure.findobj(Text)}
    assert {"compute 1 kFLOP/s", *(f"{level} {rate} B/s" for level, rate in LEVELS.items())} <= texts
    assert ("matrix 900 FLOP/s" in texts) == bool(others)
