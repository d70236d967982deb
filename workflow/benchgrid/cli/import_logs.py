"""benchgrid import."""

import time
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.cli.options import ConfigFiles
from benchgrid.model.metric import Metric, Reader

_LARGEST = 128 << 20  # as for a measured repeat


def import_logs(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    machine: Annotated[str, typer.Option(help="The machine that they were measured on.")],
    kernel: Annotated[str, typer.Option(help="The name for what they measured.")],
    date: Annotated[
        str, typer.Option(help="When, as 2024-03-01 or 2024-03-01T12:00; else each file's own time.")
    ] = "",
    label: Annotated[
        list[str] | None, typer.Option(help="A column of their tables that is a setting.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(help="A column of their tables that is measured.")
    ] = None,
    configfile: ConfigFiles = None,
) -> None:
    """Put old logs in the store. Importing twice adds nothing, and one unknown file stores none."""
    from benchgrid.config.load import load_config
    from benchgrid.config.location import store_of
    from benchgrid.config.values import checked_name
    from benchgrid.plan.readers import reader_of
    from benchgrid.store.additions import Importer

    config, source = load_config(folders.read_configs(configfile))
    store = store_of(config, source)
    for option, name in (("--machine", machine), ("--kernel", kernel)):
        try:
            checked_name(name)
        except ValueError as error:
            raise BenchgridError(f"{option} {name}: {error}") from error
    when = _seconds(date) if date else None
    told = Reader(tuple(map(Metric, metric or ())), labels=tuple(label or ()))
    if any(told) and kernel in config.kernels:
        raise BenchgridError(f"{kernel} is in the config, so write its labels and metrics there")
    reader = reader_of(config.kernels[kernel]) if kernel in config.kernels else told
    findings = [_findings(file, reader) for file in files]
    importer = Importer(store, machine)
    known = []
    for file, found in zip(files, findings, strict=True):
        dated = file.stat().st_mtime if when is None else when
        if importer.add(kernel, file.name, content := file.read_bytes(), dated, told):
            print(f"{file}: imported {found}")
        else:
            known.append(importer.name_of(kernel, content))
            print(
                f"{file}: already in the store, with its first date" + (f"; now {found}" if any(told) else "")
            )
    if known and any(told):
        _read_anew(store, known, told)
    print("Run snakemake to bring results/ up to date.")


def _read_anew(store: Path, names: list[str], told: Reader) -> None:
    from benchgrid.model.run import Run
    from benchgrid.results.definitions import Definitions
    from benchgrid.store.additions import add_word
    from benchgrid.store.index import read_index

    index = read_index(store, folders.CACHE)
    definitions = Definitions(index)
    runs = (run for run in index.runs if run.name in names and definitions.of_import(run, {}).today != told)
    add_word(store, *(Run(run.cell, "correction", refers_to=run.name, reader=told.dump()) for run in runs))


def _findings(file: Path, reader: Reader) -> str:
    """What the results will make of the file, in words."""
    from benchgrid.parse import FORMATS
    from benchgrid.results.imported import NOTHING, parse_import

    try:
        if file.stat().st_size > _LARGEST:
            raise BenchgridError(
                f"{file} is larger than the limit of {_LARGEST >> 20} MiB for one run; import the part that "
                "holds its results. `benchgrid parse` reads a log of any size"
            )
        results = parse_import(file.read_bytes().decode("utf-8-sig", "replace"), reader)
    except OSError as error:
        raise BenchgridError(f"Cannot read {file}: {error.strerror}.") from error
    if results[0].detail == NOTHING:
        raise BenchgridError(f"{file}: {NOTHING}. Known formats: {', '.join(FORMATS)}.")
    count = sum(len(reading.samples) for result in results for reading in result.readings)
    words = f"{count} values" if len(results) == 1 else f"{count} values of {len(results)} experiments"
    causes = [result.detail for result in results if result.status != "ok"]
    if not causes:
        return words
    mend = ". For a kernel that is not in the config, import it with --label or --metric"
    return f"{words}; invalid: {causes[0]}" + (mend if "labels: [" in causes[0] else "")


def _seconds(date: str) -> float:
    try:
        parsed = datetime.fromisoformat(date)
    except ValueError as error:
        raise BenchgridError(f"--date {date}: write it as 2024-03-01 or 2024-03-01T12:00") from error
    seconds = parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp()
    if seconds > time.time() + 86400:
        raise BenchgridError(f"--date {date} is in the future")
    return seconds
