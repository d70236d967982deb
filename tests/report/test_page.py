"""The report in real Chromium."""

import csv
from dataclasses import replace

import pytest

import needs
from benchgrid.analysis import judge, tables_of
from benchgrid.analysis.counts import grounds_for_failing
from benchgrid.model.result import Limit, MachineInfo, Reading
from benchgrid.plots import draw_plots
from benchgrid.report import write_report
from benchgrid.report.glimpses import Glimpse
from made_up import AWKWARD, cell, night, nightly, once, project, reading, run, showcase

HOSTILE = "</script><img src=x onerror=alert(1)><!--<script>{{ 1 }}"
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    chromium = needs.program("chromium")
    needs.module("playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*QUIET, "--disable-gpu"])


def glimpse(cell, run):
    return Glimpse(f"./mine {HOSTILE}", f"end of {run.run}", {("bandwidth", ()): [(7, "copied at 80 B/s")]})


def loaded(page):
    page.wait_for_selector("#table[aria-busy=false]")
    return page


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report offline. The test fails if the page has an error or asks for any other file."""
    page = browser.new_page(viewport={"width": 1280, "height": 720}, offline=True)
    troubles = []
    page.on("pageerror", troubles.append)
    page.on("console", troubles.append)
    page.on("request", lambda request: request.url.endswith("report.html") or troubles.append(request.url))

    def open_report(results, plots=False, look=glimpse):
        findings = judge(results)
        tables = tables_of(results, findings)
        drawn = draw_plots(tables, tmp_path / "plots") if plots else []
        write_report(results, findings, tables, drawn, tmp_path / "mailed" / "report.html", look)
        page.goto((tmp_path / "mailed" / "report.html").as_uri())
        return loaded(page)

    yield open_report
    page.close()
    assert troubles == []


def column(page, index):
    return page.locator(f"#rows tr:not(.more) td:nth-child({index})").all_inner_texts()


def test_the_first_screen_says_what_is_wrong(show):
    page = show(showcase())
    for words in ("(-19.2%)", "exit status 3", "src/mine.c changed", "is damaged", "under its limit"):
        box = page.locator("#attention li", has_text=words).first.bounding_box()
        assert box["y"] + box["height"] < 720


def test_a_regression_leads_to_its_repeats_command_and_output(show):
    page = show(showcase())
    page.locator("#attention a").first.click()
    details = page.locator("#rows .more").inner_text()
    assert details.count(",") >= 5
    assert f"./mine {HOSTILE}" in details
    assert "end of run-19" in details and "2026-01-20 02:00" in details
    page.get_by_text("Clear").click()
    assert len(column(page, 1)) > 100


def test_one_event_is_one_line_that_leads_to_its_cells(show):
    dropped = [nightly([100] * 8 + [80], kernel="solver", params={"n": str(n)}) for n in range(12)]
    failed = [cell(status="failed", detail="exit status 127: no go.sh", params={"n": n}) for n in "123"]
    page = show(project(*dropped, *failed, nightly([1], kernel="other")))
    assert page.locator("#attention li").all_inner_texts() == [
        "regression solver on m: all 12 cells about 20% slower in rate since 2026-01-09",
        "failed k on m: 3 cells: exit status 127: no go.sh",
    ]
    assert page.locator(".counts .bad").all_inner_texts() == ["12 cells regressed", "3 cells failed"]
    page.locator("#attention a").first.click()
    assert column(page, 2) == ["solver"] * 12


def test_a_finding_opens_its_own_metric_with_where_it_ran(show):
    seen = {"ran_on": "2 nodes", "software": "gcc 13", "marks": {"busy": "another process ran"}}
    runs = [
        run(night, reading("flops", 5, "FLOP/s"), reading("bandwidth", rate, "B/s"), **seen)
        for night, rate in enumerate([100] * 8 + [80])
    ]
    page = show(project(cell(*runs)))
    page.locator("#attention a").first.click()
    details = page.inner_text("#rows .more")
    for words in ("80 B/s", "2 nodes", "gcc 13", "another process ran", "benchgrid show store/run-8"):
        assert words in details
    assert "line 7: copied at 80 B/s" in details and "end of run" not in details


def test_a_row_shows_its_dated_history_with_commits_and_steps(show):
    rates = [100] * 12 + [150] * 12
    runs = [run(night, reading("rate", rate, "B/s"), commit=f"c{night}") for night, rate in enumerate(rates)]
    page = show(project(cell(*runs)))
    page.click("#rows button")
    assert page.locator(".chart circle").count() == 24 and page.locator(".chart .step").count() == 1
    listed = page.locator(".runs").first.locator("li").all_inner_texts()
    assert listed[0].split() == ["2026-01-24", "02:00", "150", "B/s", "c23"]
    assert listed[-2].startswith("2026-01-13 02:00 150 B/s c12 step: 100 B/s → 150 B/s")
    assert listed[-1].split() == ["2026-01-12", "02:00", "100", "B/s", "c11"]


def test_a_failed_cell_has_its_past(show):
    failed = {"status": "failed", "detail": "signal 11", "current": run(11, status="failed")}
    page = show(project(nightly([100] * 11, failing_since=night(11), **failed)))
    assert "not ok since 2026-01-12" in page.inner_text("#attention")
    page.locator("#attention a").first.click()
    assert "100 B/s at 2026-01-11 02:00 UTC" in page.inner_text("#rows .more")
    assert page.locator(".chart circle").count() == 11 and page.locator(".chart .trouble").count() == 1
    assert column(page, 6) == ["why?"]


def sizes():
    return project(*(nightly([size * 1e6] * 2, params={"size": str(size)}) for size in (100, 1000, 10000)))


def test_a_parameter_filters_by_its_exact_value(show):
    page = show(sizes())
    for words in ("size=100", "size = 100", "size=1e2", "machine=m size=100"):
        page.fill("[name=words]", words)
        assert column(page, 4) == ["size=100"], words
    page.get_by_text("Clear").click()
    page.select_option("[name='param.size']", "1000")
    assert column(page, 4) == ["size=1000"]


def test_the_address_holds_the_view_through_a_reload_and_going_back(show):
    page = show(sizes())
    page.click("[data-sort=value]")
    page.click("[data-sort=value]")
    page.select_option("[name='param.size']", "1000")
    page.click("#rows button")
    sent, seen = page.url, page.inner_text("#rows")
    assert "repeats" in seen
    page.reload()
    assert loaded(page).inner_text("#rows") == seen
    assert page.input_value("[name='param.size']") == "1000"
    page.go_back()
    assert column(page, 4) == ["size=10000", "size=1000", "size=100"]
    page.goto("about:blank")
    page.goto(sent)
    assert loaded(page).inner_text("#rows") == seen


def test_going_to_another_part_of_the_page_keeps_the_view(show):
    page = show(sizes())
    page.select_option("[name='param.size']", "1000")
    page.click("nav >> text=Matrix")
    page.click("nav >> text=Numbers")
    page.reload()
    assert column(loaded(page), 4) == ["size=1000"]
    page.emulate_media(media="print")
    assert page.inner_text("#count") == "1 of 1 rows with size=1000."


def test_the_cells_of_a_finding_are_a_filter_that_can_be_seen_and_dropped(show):
    page = show(project(nightly([100] * 8 + [80]), nightly([1], kernel="other")))
    page.locator("#attention a").first.click()
    page.get_by_role("button", name="only one cell").click()
    assert column(page, 2) == ["k", "other"]


def test_the_page_and_the_terminal_count_alike(show):
    dropped = [
        nightly([100] * 8 + [80], machine=machine, params={"n": n}, driven=machine == "here")
        for machine in ("here", "there")
        for n in "12"
    ]
    bad = [cell(status=status, params={"n": status}) for status in ("failed", "invalid")]
    results = project(*dropped, *bad, cell(status="pending", driven=False))
    page = show(results)
    counts = ["4 cells regressed", "1 cell failed", "1 cell invalid", "1 cell pending"]
    assert page.locator(".counts div").all_inner_texts() == counts
    assert page.locator("#matrix .regression").all_inner_texts() == ["2 regressed"] * 2
    assert grounds_for_failing(results, judge(results).events) == (
        "4 cells regressed (2 of them outside this invocation), 1 cell failed, 1 cell invalid"
    )


def test_a_page_that_leaves_rows_out_keeps_those_of_its_findings(show, monkeypatch):
    monkeypatch.setattr("benchgrid.report.table.MOST_ROWS", 5)
    metrics = [reading(f"metric{index}", 1, "B/s") for index in range(9)]
    wide = once(*metrics, limits=(Limit("metric8", low=2),))
    page = show(project(wide, once(metrics[0], kernel="narrow")))
    assert column(page, 5) == ["metric8", "metric0", "metric1", "metric2", "metric0"]
    assert "5 rows are left out" in page.inner_text("#table")


def test_the_rows_in_view_download_in_base_units_and_as_text(show):
    odd = nightly([2.5e9], kernel="odd", params={"flags": '=1+1,"x"', "shift": "-3"})
    page = show(project(odd, *sizes().cells))
    page.select_option("[name=kernel]", "odd")
    with page.expect_download() as download:
        page.click("#download")
    with open(download.value.path(), newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["value"], row["unit"]) == ("2500000000", "B/s")
    assert (row["param_flags"], row["param_shift"]) == ('\'=1+1,"x"', "-3")


CUT_OFF = """
    [...document.querySelectorAll("main *")].filter((element) => {
      if (!element.checkVisibility() || element.closest("svg, select")) return false;
      const hidesSome = element.scrollWidth > element.clientWidth + 1 && element.clientWidth > 0;
      return hidesSome || element.getBoundingClientRect().right > innerWidth + 1;
    }).map((element) => element.outerHTML.slice(0, 80))
"""
A4_LESS_MARGINS = 718


@pytest.mark.parametrize("machines", [1, 10])
def test_nothing_is_cut_off_on_a_phone_or_on_paper(show, machines):
    page = show(showcase([f"partition{index}" for index in range(machines)], nights=8))
    for media, width in (("screen", 390), ("screen", 800), ("print", A4_LESS_MARGINS)):
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        page.locator("#attention a").first.click()
        assert page.evaluate(CUT_OFF) == [], (media, width)
        assert "3e-07" in page.inner_text("#precision")


def test_ten_machines_stand_side_by_side_on_a_desktop(show):
    cells = [
        nightly(
            [size * 1.234e9], "FLOP/s", machine=f"partition{m}", kernel=f"k{k}", params={"size": str(size)}
        )
        for m in range(10)
        for k in range(10)
        for size in (1, 99)
    ]
    assert show(project(*cells)).evaluate(CUT_OFF) == []


def test_a_finding_is_reached_by_keyboard_in_a_dark_theme(show):
    page = show(showcase(nights=8))
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 23, 27)"
    page.locator("#attention a").first.focus()
    page.keyboard.press("Enter")
    assert page.locator("#rows .more").count() == 1
    page.keyboard.press("Enter")
    assert page.locator("#rows .more").count() == 0


def test_a_precision_that_fails_alone_keeps_its_row(show):
    crashed = cell(precision="fp32", status="failed", detail="signal 11", current=run(0, status="failed"))
    page = show(project(crashed, nightly([1], precision="fp64")))
    assert page.inner_text("#precision tbody").split() == ["m", "k", "fp32", "failed", "signal", "11"]


def test_the_costliest_functions_are_listed(show):
    times = [reading("function_time", time, "s", function=name) for name, time in (("io", 1), ("solve", 3))]
    page = show(project(once(reading("rate", 1, "B/s"), *times)))
    assert page.inner_text("#hotspots ul").split() == ["75%", "3", "s", "solve", "25%", "1", "s", "io"]


def test_scores_and_scaling_have_their_tables(show):
    cells = [
        once(reading("t", time / speed, "s"), machine=machine, params={"ranks": ranks})
        for machine, speed in (("a", 1), ("b", 2))
        for ranks, time in (("1", 6), ("4", 2))
    ]
    page = show(project(*cells, nightly([1], machine="a", kernel="own")))
    assert page.locator("#scores tbody tr").first.inner_text().split() == ["b", "2.00×", "2.00×"]
    assert "Left out: 1 cell of own (no value on b)" in page.inner_text("#scores")
    assert page.locator("#scaling tbody tr").first.inner_text().split()[-2:] == ["3.00×", "75%"]


def test_the_tables_put_machines_side_by_side(show):
    cells = [
        once(reading("t", 1, "s"), machine=machine, params={"n": n, "ranks": ranks})
        for machine in "ab"
        for n in "12"
        for ranks in "12"
    ]
    names = show(project(*cells)).locator("#scaling a").all_inner_texts()
    assert names == ["a k n=1", "b k n=1", "a k n=2", "b k n=2"]


def test_filters_and_sorting(show):
    rates = {"9": 5e9, "10": 7e6, "200": 3e10}
    cells = [nightly([rate], params={"size": size}) for size, rate in rates.items()]
    page = show(project(*cells, nightly([1], kernel="other")))
    page.locator("#matrix .chip").first.click()
    page.click("[data-sort=value]")
    assert column(page, 6) == ["7 MB/s", "5 GB/s", "30 GB/s"]
    page.click("[data-sort=params]")
    page.click("[data-sort=params]")
    assert column(page, 4) == ["size=200", "size=10", "size=9"]
    page.fill("[name=words]", "SIZE=10 rate")
    assert column(page, 4) == ["size=10"]


def test_users_text_stays_text_and_plots_are_embedded(show):
    name = HOSTILE + AWKWARD
    odd = once(
        reading(name, 1, name, better="higher", x=name), machine=name, kernel=name, params={name: name}
    )
    page = show(
        project(odd, replace(odd, machine="other"), cell(status="pending", detail=name), problems=(name,)),
        plots=True,
    )
    assert page.locator("#attention").inner_text().count(HOSTILE) == 2
    assert page.locator("#rows tr").first.inner_text().count(HOSTILE) == 7
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True, True]
    page.locator("#matrix .chip").first.click()
    assert len(column(page, 1)) == 1


@pytest.mark.parametrize("width", [400, 1280])
def test_twenty_long_names_do_not_widen_the_page(show, width):
    page = show(showcase([f"{'partition' * 9}{index}" for index in range(20)], nights=2))
    page.set_viewport_size({"width": width, "height": 720})
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_nothing_ok(show):
    assert "Nothing has been measured" in show(project()).inner_text("body")
    page = show(project(cell(status="failed", detail="exit status 3", current=run(0, status="failed"))))
    page.click("#rows button")
    assert "end of run-0" in page.inner_text("#rows .more")


def test_a_counter_that_was_not_counted_has_a_reason_and_no_value(show):
    page = show(project(once(Reading("cycles", "", (), (), counter=True, note="not supported"))))
    page.click("#rows button")
    assert "not supported" in page.inner_text("#rows .more")


def test_like_nodes_are_described_once(show):
    nodes = {
        host: {"host": host, "memory": str(256 * 10**9 + n), "load": str(n)}
        for n, host in enumerate(("n1", "n2"))
    }
    page = show(project(nightly([1]), machines={"m": MachineInfo(nodes=nodes)}))
    assert page.inner_text("#hardware article").split() == ["m", "n1,", "n2", "memory", "256", "GB"]


def test_ten_thousand_cells(show, tmp_path):
    metrics = [reading(f"metric{index}", range(1, 7), "B/s") for index in range(4)]
    cells = [once(*metrics, params={"size": str(size)}) for size in range(9_999)]
    cells.append(cell(status="failed", current=run(1, status="failed")))
    asked = []
    page = show(project(*cells), look=lambda cell, run: asked.append(run.run) or glimpse(cell, run))
    assert (len(asked), asked[0]) == (10_000, "run-1")
    assert (tmp_path / "mailed/report.html").stat().st_size < 3e6
    assert "200 of 39997 rows" in page.inner_text("#count")
    assert page.locator("*").count() < 5000
    page.fill("[name='param.size']", "9998")
    assert column(page, 4) == ["size=9998"] * 4
    page.locator("#rows button").first.click()
    assert "./mine" in page.inner_text("#rows .more")
