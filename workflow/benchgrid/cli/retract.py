"""benchgrid retract."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from benchgrid.base.errors import BenchgridError
from benchgrid.base.groups import grouped
from benchgrid.cli.options import ConfigFiles

if TYPE_CHECKING:
    from benchgrid.store.index import Entry, Index


def retract(
    runs: Annotated[
        list[Path], typer.Argument(help="A run, as the summary's `run` column names it; or a batch's folder.")
    ],
    why: Annotated[str, typer.Option(help="What was wrong with it; this is stored.")],
    configfile: ConfigFiles = None,
) -> None:
    """Take a bad run out of all results. It stays in the store."""
    from benchgrid.base import folders
    from benchgrid.plan.retractions import sharing_repeats
    from benchgrid.results.load import open_project
    from benchgrid.store.index import read_index
    from benchgrid.store.layout import REVISIONS

    if not why.strip():
        raise BenchgridError("--why is empty. Say what was wrong with the run, for whoever finds it later.")
    root, found = open_project(configfile).store, []
    # Every name is checked before anything is added.
    for inner, paths in grouped(runs, lambda path: REVISIONS if REVISIONS in path.parts else "").items():
        store = root / inner
        index = read_index(store, folders.CACHE / inner)
        stored = [run for run in index.runs if run.kind in ("run", "import")]
        named = [run for path in paths for run in _named(path, stored, store)]
        found.append((store, index, sharing_repeats(named, stored)))
    if sum(_retract(store, index, chosen, why) for store, index, chosen in found):
        print("Run snakemake to bring results/ up to date.")


def _retract(store: Path, index: "Index", chosen: list["Entry"], why: str) -> int:
    """Returns how many were not retracted already."""
    from benchgrid.model.run import Run
    from benchgrid.store.additions import add_word

    earlier = {word.refers_to: word.detail for word in index.runs if word.kind == "retraction"}
    order = index.next_order(time.time())
    words = [
        Run(run.cell, "retraction", detail=why, refers_to=run.name, order=order)
        for run in chosen
        if run.name not in earlier
    ]
    add_word(store, *words)
    for run in chosen:
        done = f"Already retracted ({earlier[run.name]}):" if run.name in earlier else "Retracted"
        print(f"{done} {store}/{run.log} ({run.cell})")
    return len(words)


def _named(path: Path, stored: list["Entry"], store: Path) -> list["Entry"]:
    """The store's own folder may be left out of the path, or be spelt in any way."""
    name = "/".join(path.parts[-3:])
    found = [run for run in stored if name in (run.name, run.log, f"{run.name}.json")]
    batch = "/".join(path.parts[-2:])
    if found := found or [run for run in stored if run.folder == batch]:
        return found
    raise BenchgridError(
        f"{store} has no run {path}. Name one as the `run` column of the summary or of history.csv does."
    )
