"""What each rule does. A stage runs in a process of its own, and imports only the libraries that it needs."""

import shutil
from collections.abc import Callable
from typing import NamedTuple

from benchgrid.base.folders import BatchFolder
from benchgrid.engine.freshness import Freshness
from benchgrid.engine.places import Places, hand_on, take_up
from benchgrid.engine.voice import Voice
from benchgrid.submit.patience import Patience


class Verdict(NamedTuple):
    """What the check needs of the analysis."""

    remarks: list[str]
    warnings: list[str]
    failures: list[str]
    grounds: str  # for ending non-zero: the counts of cells, as the report has them


def image(folder: BatchFolder, patience: Patience) -> bool:
    """A failure is not reported here: the cell's own job tries again, and stores what happens."""
    from benchgrid.submit.freeze import read_batch
    from benchgrid.submit.local import run_script

    run_script(read_batch(folder), folder, "images", patience)
    return True


def measure(folder: BatchFolder, patience: Patience) -> bool:
    from benchgrid.submit.lifecycle import see_through

    if words := see_through(folder, patience):
        patience.say(f"Error: {folder.path.parent.name}: {words}")
    return not words


def confirm(folder: BatchFolder, patience: Patience) -> bool:
    places = Places(folder.path.parent)
    if not places.judging.exists():
        return True
    from benchgrid.engine.confirming import confirm_suspects

    if words := confirm_suspects(places, patience):
        folder.lose(words)
        patience.say(f"Error: {words}")
    return not words


def summary(places: Places, voice: Voice) -> bool:
    from benchgrid.engine.state import quiet_of, state_of
    from benchgrid.model.tables import SUMMARY_TABLES
    from benchgrid.results.assemble import assemble
    from benchgrid.results.definitions import record_corrections
    from benchgrid.results.remarks import remarks
    from benchgrid.results.summary import summary_tables
    from benchgrid.results.tables import write_tables

    plan = take_up(places.plan)
    index, found = plan.survey()
    if record_corrections(plan.project, index):
        index, found = plan.survey()
    results = assemble(plan.project, index, plan.situation(index, found))
    write_tables(summary_tables(results), SUMMARY_TABLES, places.results)
    hand_on(places.parsed, results)
    voice.note(remarks(results))
    Freshness(places).note_state(state_of(plan, index, found), quiet_of(plan, index, found))
    return True


def analysis(places: Places, voice: Voice) -> bool:
    from benchgrid.analysis import judge, tables_of
    from benchgrid.analysis.counts import grounds_for_failing
    from benchgrid.model.tables import ANALYSIS_TABLES
    from benchgrid.results.remarks import remarks
    from benchgrid.results.tables import write_tables

    results = take_up(places.parsed)
    findings = judge(results)
    tables = tables_of(results, findings)
    write_tables(tables, ANALYSIS_TABLES, places.results)
    # Together, since the findings point at the results' cells.
    hand_on(places.judged, (results, findings))
    hand_on(places.tables, tables)
    grounds = grounds_for_failing(results, findings.events)
    verdict = Verdict(remarks(results), findings.warnings(), findings.failures(), grounds)
    hand_on(places.verdict, verdict)
    voice.note([*(f"{name}.csv: {len(tables[name])} rows" for name in ANALYSIS_TABLES), *verdict.failures])
    return True


def plots(places: Places, voice: Voice) -> bool:
    from benchgrid.plots import draw_plots

    drawn = draw_plots(take_up(places.tables), places.results / "plots")
    shutil.rmtree(places.gallery, ignore_errors=True)
    places.gallery.mkdir()
    for plot in drawn:
        shutil.copy(plot.file("png"), places.gallery)
    voice.note(f"{plot.file('png')}: {plot.title}" for plot in drawn)
    return True


def report(places: Places, voice: Voice) -> bool:
    from benchgrid.plots import read_plots
    from benchgrid.report import looking_into, write_junit, write_report

    results, findings = take_up(places.judged)
    tables, drawn = take_up(places.tables), read_plots(places.results / "plots")
    look = looking_into(results.store, take_up(places.plan).project.readers)
    write_report(results, findings, tables, drawn, places.results / "report.html", look)
    write_junit(results, findings, places.results / "junit.xml")
    voice.note([f"Wrote report.html and junit.xml in {places.results}"])
    return True


def check(places: Places, voice: Voice) -> bool:
    """Its log is the invocation's last words, with the findings at their end."""
    verdict: Verdict = take_up(places.verdict)
    voice.note([f"Report: {places.results / 'report.html'}"])
    if verdict.grounds:
        voice.note([f"Failed: {verdict.grounds}"])
    voice.note([*verdict.remarks, *verdict.warnings, *verdict.failures])
    return not verdict.grounds


def history(places: Places, voice: Voice) -> bool:
    from benchgrid.results.history import history_table
    from benchgrid.results.tables import write_csv

    table = history_table(take_up(places.plan).project)
    write_csv(table, places.results / "history.csv")
    voice.note([f"history.csv: {len(table)} rows"])
    return True


ON_A_BATCH: dict[str, Callable[[BatchFolder, Patience], bool]] = {
    stage.__name__: stage for stage in (image, measure, confirm)
}
ON_THE_RESULTS: dict[str, Callable[[Places, Voice], bool]] = {
    stage.__name__: stage for stage in (summary, analysis, plots, report, check, history)
}
