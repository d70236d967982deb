"""benchgrid show."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from benchgrid.base import folders
from benchgrid.base.errors import BenchgridError
from benchgrid.cli.options import ConfigFiles


def show(
    run: Annotated[
        Path,
        typer.Argument(help="A run, as the summary's `run` column names it; or a folder, to list its runs."),
    ],
    repeat: Annotated[int | None, typer.Option(min=1, help="Only this repeat.")] = None,
    file: Annotated[str, typer.Option(help="Write this one of the kernel's `outputs`, as it was kept.")] = "",
    record: Annotated[bool, typer.Option("--record", help="Print the run's whole record, as JSON.")] = False,
    configfile: ConfigFiles = None,
) -> None:
    """Print what a stored run's processes printed, or a file that one wrote."""
    from benchgrid.store.record import Damaged

    path = _in_store(run, configfile or [folders.CONFIG])
    try:
        if path.is_dir() or path.suffix == ".runs":
            _list_all(path if path.is_dir() else path.parent)
        elif record:
            _print_record(path)
        else:
            _print_output(path, repeat, file)
    except Damaged as error:
        raise BenchgridError(f"{run} cannot be read: {error}") from error


def _in_store(run: Path, configfiles: list[Path]) -> Path:
    """The path as given or, if that leads nowhere, within the project's store."""
    if run.parent.is_dir() or not configfiles[0].exists():
        return run
    from benchgrid.config.load import load_config
    from benchgrid.config.location import store_of

    return store_of(*load_config(folders.read_configs(configfiles))) / run


def _name(path: Path) -> str:
    """A run of format 1 may be named by any of its files."""
    return path.stem if path.suffix in (".log", ".json", ".part") else path.name


def _list_all(path: Path) -> None:
    """The runs of a batch, of a machine or of the whole store."""
    from benchgrid.store.layout import subfolders

    below = [path / name for name in subfolders(path)]
    deeper = [folder / name for folder in below for name in subfolders(folder)]
    if not sum(map(_list_runs, (path, *below, *deeper))):
        raise BenchgridError(f"{path} holds no run; a run is named STORE/MACHINE/BATCH/RUN")


def _list_runs(path: Path) -> int:
    from benchgrid.store.record import Damaged
    from benchgrid.store.runs import RunFolder

    runs = RunFolder(path.parent, path.name)
    for stem in runs.stems:
        try:
            record = runs.read(stem)
            print(f"{path.parent / runs.shown_name(stem)}\t{record.cell}: {record.status}")
        except Damaged as error:
            print(f"{path.parent / runs.shown_name(stem)}\tdamaged: {error}")
    return len(runs.stems)


def _print_record(path: Path) -> None:
    import json
    from dataclasses import asdict

    from benchgrid.base.secrets import masked
    from benchgrid.store.runs import read_run

    run = read_run(path.parent, _name(path))
    cell = run.cell._asdict() | {"params": dict(run.cell.params)}
    print(json.dumps(asdict(run) | {"cell": cell, "command": masked(run.command)}, indent=2))


def _print_output(path: Path, repeat: int | None, file: str) -> None:
    from benchgrid.base.secrets import masked
    from benchgrid.store.runs import read_output, read_run, text_of

    run = read_run(path.parent, _name(path))
    steps = run.steps if repeat is None and not file else run.repeats[(repeat or 1) - 1 :][:1]
    if (repeat or file) and not steps:
        raise BenchgridError(f"{path} has {len(run.repeats)} repeats")
    outputs = [read_output(path.parent, _name(path), step) for step in steps]
    if file:
        if f"file:{file}" not in outputs[0]:
            kept = [name.removeprefix("file:") for name in outputs[0] if name.startswith("file:")]
            raise BenchgridError(f"{path} kept no {file}; it has {', '.join(kept) or 'no files'}")
        sys.stdout.buffer.write(outputs[0][f"file:{file}"])
        return
    print(masked(f"{run.cell}: {run.status} {run.detail}\n{run.command}"))
    for step, output in zip(steps, outputs, strict=True):
        print(f"--- {step.kind} on {step.host}, {step.wall_time:.6f} s {step.failure}")
        print(text_of(output).strip())
