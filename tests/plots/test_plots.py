import pickle
import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from benchgrid.analysis import judge, tables_of
from benchgrid.model.result import KernelInfo, MachineInfo
from benchgrid.plots import draw_plots, read_plots
from benchgrid.plots.folder import MOST_PLOTS
from benchgrid.plots.kinds import KINDS
from benchgrid.plots.palette import palette_of
from benchgrid.plots.render import render
from made_up import AWKWARD, cell, nightly, once, project, reading, run, showcase

pytestmark = pytest.mark.filterwarnings("error")
SHOWCASE = showcase(text=AWKWARD)
SHOWCASE_TABLES = pickle.loads(pickle.dumps(tables_of(SHOWCASE, judge(SHOWCASE))))


def pictures(kind, results):
    tables = SHOWCASE_TABLES if results is SHOWCASE else tables_of(results, judge(results))
    palette = palette_of(tables["summary"]["machine"], tables["summary"]["precision"])
    return [chart.picture() for chart in KINDS[kind](tables, palette)]


def words(picture):
    files = render(picture)
    assert files["png"].startswith(b"\x89PNG")
    return "\n".join(text.text for text in ElementTree.fromstring(files["svg"]).iterfind(".//{*}text"))


@pytest.fixture
def drawn(monkeypatch):
    """The titles of what was drawn, with a quick stand-in for matplotlib."""
    titles = []

    def record(picture):
        titles.append(picture.title)
        return {"png": b"png", "svg": b"svg"}

    monkeypatch.setattr("benchgrid.plots.render.render", record)
    return titles


def draw(folder, *cells):
    results = project(*cells)
    return draw_plots(tables_of(results, judge(results)), folder)


@pytest.mark.parametrize(
    ("kind", "title", "expected"),
    [
        ("overview", "mine", ["rate (M/s)", "fp32"]),
        ("sweep", "gemm", ["flops (GFLOP/s)", "4000", "fp64", "95% interval", "flags=$x^2$ <b>"]),
        ("scaling", "triad", ["bandwidth (GB/s)", "ideal", "speed-up over threads=1", "efficiency"]),
        ("precision", "Lower", ["size=64 fp32", "error 2.4e-6", "error not known", "speed-up over fp64"]),
        ("roofline", "oasis fp64", ["FLOP/B", "triad threads=8: 100%"]),
        ("phases", "particles", ["time (ms)", "integrate"]),
        ("peer", "transfer", ["from device", "GB/s"]),
        ("counters", "gemm", ["instructions per cycle"]),
        ("history", "gemm", ["regression", "UTC"]),
        ("history", "particles", ["a step begins"]),
    ],
)
def test_each_kind(kind, title, expected):
    text = words(next(picture for picture in pictures(kind, SHOWCASE) if picture.title.startswith(title)))
    assert [part for part in expected if part not in text] == []


@pytest.mark.parametrize("values", [(0, 0), (-1, 2), (1e-30, 1e30)])
def test_odd_values_and_long_names_are_drawn(values):
    name = "_" + AWKWARD * 9
    cells = [
        cell(
            *[run(0, reading(name, value, "FLOP/s"), reading("b", 1, "B/s"))] * 2,
            machine=machine,
            kernel=name,
            precision=precision,
            params={"threads": str(index), name: name},
        )
        for index, value in enumerate(values, 1)
        for precision in ("fp64", name)
        for machine in (name, "other")
    ]
    results = project(
        *cells, kernels={name: KernelInfo("", name)}, machines={name: MachineInfo(peak_bandwidth=5)}
    )
    found = [picture for kind in KINDS for picture in pictures(kind, results)[:1]]
    assert len(found) >= 3
    assert all("$x^2$" in words(picture) for picture in found)


def test_scaling_of_a_time_is_a_speedup():
    cells = [
        once(reading("t", time, "s"), params={"threads": threads}) for threads, time in (("8", 2), ("2", 6))
    ]
    [picture] = pictures("scaling", project(*cells))
    values = [[point.value for point in panel.lines[0].values] for panel in picture.panels]
    assert (picture.panels[0].lines[0].xs, values) == ([2, 8], [[6, 2], [1, 3], [1, 0.75]])


def test_a_rate_for_each_rank_has_no_ideal_line_and_one_repeat_no_interval():
    cells = [once(reading("bandwidth_per_rank", 5, "B/s"), params={"ranks": ranks}) for ranks in "124"]
    [picture] = pictures("scaling", project(*cells))
    text = words(picture)
    assert "bandwidth_per_rank" in text
    assert "ideal" not in text and "interval" not in text


def test_an_imported_cell_falls_back_to_its_own_speed():
    readings = [
        reading("wall_time", 3, "s"),
        *(reading("bw", size, "B/s", size=str(size)) for size in (1, 64)),
    ]
    assert [picture.title for picture in pictures("sweep", project(once(*readings, imported=True)))] == [
        "k: bw by size"
    ]


def test_twenty_machines_all_get_a_row_and_the_cut_is_said():
    cells = [nightly([1], machine=f"m{m}", params={"cc": f"c{cc}"}) for m in range(20) for cc in range(9)]
    [picture] = pictures("overview", project(*cells))
    machines = [f"m{m}" for m in range(20)]
    assert picture.names == ["cc=c0", *machines, "cc=c1", *machines]
    assert "40 of 180 values" in picture.subtitle


def test_bars_compare_machines_where_each_line_ends():
    sizes = {"a": "124", "b": "124", "c": "12"}
    cells = [nightly([1], machine=name, params={"size": size}) for name, own in sizes.items() for size in own]
    [picture] = pictures("overview", project(*cells))
    assert picture.names == ["size=2", "a", "b", "c", "size=4", "a", "b"]
    assert "5 of 8 values" in picture.subtitle


def test_many_machines_share_a_roofline_and_each_has_one_of_its_own():
    results = showcase("abcd", nights=1)
    together = pictures("rooflines", results)
    assert [picture.title for picture in together] == ["fp32 rooflines", "fp64 rooflines"]
    assert [machine.roof.name for machine in together[0].machines] == list("dcba")
    assert {"triad", "gemm"} <= {line.strip() for line in words(together[0]).splitlines()}
    assert [picture.title for picture in pictures("roofline", results)] == [
        f"{m} fp64: roofline" for m in "abcd"
    ]
    assert pictures("rooflines", SHOWCASE) == []


def test_the_regressed_metrics_of_a_kernel_share_a_plot_with_their_own_units():
    [picture] = [picture for picture in pictures("history", SHOWCASE) if "regressions" in picture.title]
    assert [track.label.partition(",")[0] for track in picture.tracks] == [
        "flops (GFLOP/s)",
        "bandwidth (MB/s)",
    ]


def test_machines_stand_side_by_side_with_their_own_counts_of_cores():
    cells = [
        nightly([1], machine=machine, params={"threads": cores}, written={"threads": "{node_cores}"})
        for machine, cores in (("a", "64"), ("b", "128"))
    ]
    [picture] = pictures("overview", project(*cells))
    assert (picture.names, picture.subtitle) == (["a threads=64", "b threads=128"], "threads={node_cores}")


def test_crowded_lines_are_split_so_that_each_plot_has_every_machine():
    cells = [
        nightly([1], machine=f"m{m}", precision=precision, params={"size": size})
        for m in range(10)
        for precision in ("fp32", "fp64")
        for size in "12"
    ]
    names = [
        [line.name for line in picture.panels[0].lines] for picture in pictures("sweep", project(*cells))
    ]
    assert names == [[f"m{m}" for m in range(10)]] * 2
    assert pictures("sweep", project(*cells))[1].subtitle == "fp64 · lines 11 to 20 of 20"


def test_every_regressed_series_has_a_panel():
    cells = [
        nightly([100] * 8 + [50 if size < 15 else 100], params={"size": str(size)}) for size in range(34)
    ]
    found = pictures("history", project(*cells))
    regressed = [track.name for picture in found for track in picture.tracks if track.regressed]
    assert regressed == [f"size={size}" for size in range(15)]
    assert "size=11" in words(found[0]) and "baseline" in words(found[0])
    assert found[1].subtitle.endswith("series 13 to 15 of 15")


def test_regressions_of_more_kernels_than_there_are_plots_can_all_be_seen(tmp_path, monkeypatch):
    seen = []

    def record(picture):
        seen.extend(track.name for track in picture.tracks if track.regressed)
        return {"png": b"png", "svg": b"svg"}

    monkeypatch.setattr("benchgrid.plots.render.render", record)
    kernels = [f"k{index}" for index in range(60)]
    draw(tmp_path, *(nightly([100] * 8 + [50], kernel=kernel) for kernel in kernels))
    assert seen == kernels


def test_a_long_history_has_a_line_for_each_of_ten_machines():
    [picture] = pictures("history", project(*(nightly([1] * 50, machine=f"m{m}") for m in range(10))))
    assert [track.name for track in picture.tracks] == [f"m{m}" for m in range(10)]


def test_a_step_on_one_machine_pushes_no_other_out_of_the_history():
    stepped = nightly([1] * 12 + [2] * 12, machine="m0", params={"size": "1"})
    steady = [nightly([1] * 24, machine=f"m{m}", params={"size": "2"}) for m in range(10)]
    [picture] = pictures("history", project(stepped, *steady))
    assert [track.name.split()[0] for track in picture.tracks] == [f"m{m}" for m in range(10)]
    assert picture.tracks[0].steps


@pytest.mark.parametrize(
    ("params", "titles"),
    [
        ([{}], []),
        ([{"cc": "gcc"}, {"cc": "icx"}], ["k: rate"]),
        ([{"size": "1"}, {"size": "2"}], ["k: rate by size"]),
        ([{"ranks": "1"}, {"ranks": "2"}], ["k: strong scaling with ranks"]),
    ],
)
def test_no_plot_has_one_point_or_repeats_another(tmp_path, drawn, params, titles):
    draw(tmp_path, *(nightly([1], params=own) for own in params))
    assert drawn == titles


def test_a_project_without_values_has_no_plots(tmp_path):
    assert draw(tmp_path) == draw(tmp_path, cell(status="pending")) == []


def test_drawing_needs_only_the_tables():
    code = "import sys, benchgrid.plots; print({'scipy', 'matplotlib'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_only_changed_plots_are_drawn_again(tmp_path, drawn):
    a, b = nightly([1, 1], kernel="a"), nightly([1, 1], kernel="b")
    plots = draw(tmp_path, a, b)
    assert read_plots(tmp_path) == plots == draw(tmp_path, a, b)
    assert drawn == ["a: history of rate", "b: history of rate"]
    draw(tmp_path, a, nightly([1, 2], kernel="b"))
    plots[0].file("svg").unlink()
    draw(tmp_path, a, nightly([1, 2], kernel="b"))
    assert drawn[2:] == ["b: history of rate", "a: history of rate"]


def test_only_its_own_outdated_plots_are_removed(tmp_path, drawn):
    assert draw(tmp_path, nightly([1, 1]))
    (tmp_path / "mine.png").touch()
    assert draw(tmp_path, replace(nightly([1, 1]), status="failed")) == []
    assert sorted(path.name for path in tmp_path.iterdir()) == ["index.json", "mine.png"]


def test_a_damaged_index_is_rebuilt(tmp_path, drawn):
    (tmp_path / "index.json").write_text("[{")
    assert draw(tmp_path, nightly([1, 1])) == read_plots(tmp_path) != []


def test_file_names_are_safe_and_unique(tmp_path, drawn):
    kernels = ["a b", "a_b", "A_b", "a/b", "../a", "x" * 300, "x" * 301, AWKWARD]
    cells = [nightly([1, 1], kernel=kernel) for kernel in kernels] + [
        nightly([1, 1], "s", kernel="a_b", machine="n")
    ]
    draw(tmp_path, *cells)
    assert len({path.name.lower() for path in tmp_path.glob("*.png")}) == len(cells)


def test_a_large_project_draws_its_regression_and_says_what_is_left_out(tmp_path, drawn):
    cells = [nightly([100] * 6 + [50 if index == 99 else 100], kernel=f"k{index}") for index in range(100)]
    plots = draw(tmp_path, *cells)
    assert len(plots) == MOST_PLOTS
    assert "k99: regressions in rate" in drawn
    assert sum({plot.kind: plot.omitted for plot in plots}.values()) == 100 - MOST_PLOTS


def test_a_long_sweep_is_thinned_and_says_so():
    cells = [once(reading("t", [1, 2, 3, 4, 5, 6], "s"), params={"size": str(size)}) for size in range(1000)]
    [picture] = pictures("sweep", project(*cells))
    assert len(picture.panels[0].lines[0].xs) == 250
    assert "one point in 4" in words(picture)
