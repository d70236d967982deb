"""Each stored run's outcomes, parsed once for its content and its kernel's patterns."""

from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from benchgrid.digest import code_digest, digest
from benchgrid.metrics.rules import Reader
from benchgrid.parse.imported import parse_import
from benchgrid.parse.measured import Part, parse_run
from benchgrid.parse.model import Reading
from benchgrid.store.index import Run, load_cache, save_cache
from benchgrid.store.runs import read_output, read_run, text_of


def parse_all(
    store: Path, cache: Path, runs: Iterable[Run], readers: Mapping[str, Reader]
) -> dict[str, list[Part]]:
    """The parts of `runs`, which are all `done`, by their names."""
    code = code_digest("units.py", "metrics/*.py", "parse/*.py", "parsers/**/*.py")
    keys = {kernel: digest([reader, code], 12) for kernel, reader in readers.items()}
    folders: dict[str, list[Run]] = {}
    for run in runs:
        folders.setdefault(run.folder, []).append(run)
    parts = {}
    for folder, members in folders.items():
        entries, grew = load_cache(path := cache / "readings" / f"{folder}.json"), False
        for run in members:
            key, stem = run.stamp + keys.get(run.cell.kernel, code), run.name[len(folder) + 1 :]
            if (entry := entries.get(stem)) and entry[0] == key:
                parts[run.name] = [_load(part) for part in entry[1]]
            else:
                parts[run.name] = _parse(store, run, readers)
                entries[stem], grew = [key, [_dump(part) for part in parts[run.name]]], True
        if grew:
            save_cache(path, entries)
    return parts


def _parse(store: Path, run: Run, readers: Mapping[str, Reader]) -> list[Part]:
    record = read_run(store, run.name)
    output = partial(read_output, store, run.name)
    if run.kind == "import":
        return parse_import(text_of(output(record.steps[0])), readers.get(run.cell.kernel, Reader()))
    return parse_run(record, output, readers[run.cell.kernel])


def _dump(part: Part) -> list[Any]:
    readings = [[getattr(reading, name) for name in Reading.__slots__] for reading in part.readings]
    return [part.precision, part.params, part.invalid, readings, part.described]


def _load(data: list[Any]) -> Part:
    readings = tuple(
        Reading(metric, unit, tuple(map(tuple, labels)), tuple(samples), *rest)
        for metric, unit, labels, samples, *rest in data[3]
    )
    return Part(data[0], tuple(map(tuple, data[1])), data[2], readings, data[4])
