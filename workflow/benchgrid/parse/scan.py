"""One pass over a log, which hands each line to the parser it belongs to."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path

from benchgrid.base.errors import BenchgridError
from benchgrid.base.progress import Progress
from benchgrid.parse.fact import Fact
from benchgrid.parse.lines import CHUNK, CUT, stretches
from benchgrid.parse.log import Labels, Log
from benchgrid.parse.parser import NO_LABELS, Parser
from benchgrid.parse.registry import FORMATS

_MOST_HELD = 50_000


def parse_text(
    text: str,
    formats: Sequence[str] | None = None,
    columns: Labels = NO_LABELS,
    doubted: set[str] | None = None,
) -> Iterator[Fact]:
    """The facts of `text` in the given formats, or in every format that its content shows."""
    for name in formats or ():
        if name not in FORMATS:
            raise BenchgridError(f"There is no format '{name}'. Known formats: {', '.join(FORMATS)}.")
    chunks = (text[start : start + CHUNK] for start in range(0, len(text), CHUNK))
    log = Log(formats is not None, columns, doubted)
    return _parse(_counted(chunks, Progress("Reading a long output", len(text))), formats, log)


def parse_file(path: Path | str) -> Iterator[Fact]:
    """The facts of a file, which is read piece by piece. A file without any is an error."""
    facts = _parse(_chunks(path), None, Log(named=False, columns=NO_LABELS, doubted=None))
    first = next(facts, None)
    if first is None:
        raise BenchgridError(
            f"{path}: nothing recognisable, read as UTF-8 text. Known formats: {', '.join(FORMATS)}."
        )
    return chain([first], facts)


def _chunks(path: Path | str) -> Iterator[str]:
    try:
        with open(path, encoding="utf-8", errors="replace", newline="\n") as file:
            progress = Progress(f"Reading {path}", os.fstat(file.fileno()).st_size)
            yield from _counted(iter(partial(file.read, CHUNK), ""), progress)
    except OSError as error:
        raise BenchgridError(f"Cannot read {path}: {error.strerror}.") from error


def _counted(chunks: Iterable[str], progress: Progress) -> Iterator[str]:
    for chunk in chunks:
        yield chunk
        progress.advance(len(chunk))


def _parse(chunks: Iterable[str], formats: Sequence[str] | None, log: Log) -> Iterator[Fact]:
    facts = chain.from_iterable(_scan(chunks, formats, log))
    head = list(islice(facts, _MOST_HELD))
    # A log too long to hold keeps `repeat` and `block` throughout: any fact may yet come again.
    return iter(_tidy(head)) if len(head) < _MOST_HELD else chain(head, facts)


@cache
def _opener(names: tuple[str, ...]) -> re.Pattern[str]:
    # The group that names the format comes last: `re` then skips most branches by their first letter.
    return re.compile("|".join(f"(?:{FORMATS[name].opens})()" for name in names) or "(?!)")


def _scan(chunks: Iterable[str], formats: Sequence[str] | None, log: Log) -> Iterator[list[Fact]]:
    chosen = [name for name in FORMATS if formats is None or name in formats]
    names = tuple(name for name in chosen if FORMATS[name].opens)
    kinds = [FORMATS[name] for name in names]
    opens = _opener(names).match
    last_resorts = [FORMATS[name](name, log) for name in chosen if name not in names]
    awake: list[Parser] = []  # the most recently opened first
    latest_resort: Parser | None = None  # the last of them to take a line
    seen = 0
    for log.stretch in stretches(chunks):
        lines = log.stretch.lines
        log.cut = bool(lines) and lines[-1][1].endswith(CUT)
        log.unread = iter(lines)
        for number, line in log.unread:
            log.line = number
            if latest_resort and not awake and latest_resort.read_first(line):
                continue
            seen += 1
            if awake and (parser := awake[0]).reads_first and parser.read_first(line):
                seen += log.line - number  # it may have taken a whole table
                parser.deadline, log.claimed = seen + parser.patience, log.line
                continue
            if opening := opens(line):
                index = (opening.lastindex or 0) - 1
                if not awake or awake[0].name != names[index]:
                    _wake(awake, kinds[index], names[index], log)
                awake[0].patience = kinds[index].patience
            for parser in awake:
                if parser.read(line):
                    parser.deadline, log.claimed = seen + parser.patience, log.line
                    break
            else:
                for parser in last_resorts:
                    if parser.read(line):
                        latest_resort = parser
                        break
            for parser in awake:
                if parser.deadline < seen and not parser.running:
                    awake.remove(parser)
                    parser.finish()
                    break
        for parser in awake + last_resorts:
            if len(parser.held) > _MOST_HELD:
                failure = parser.failure
                parser.release()
                parser.failure = failure
        yield log.facts
        log.facts.clear()
        log.trim()
    for parser in awake + last_resorts:
        parser.finish()
    yield log.facts


def _wake(awake: list[Parser], kind: type[Parser], name: str, log: Log) -> None:
    for parser in awake:
        if parser.name == name:
            awake.remove(parser)
            break
    else:
        parser = kind(name, log)
    awake.insert(0, parser)


def _tidy(facts: list[Fact]) -> list[Fact]:
    """In line order, without a `repeat` or `block` that tells nothing apart."""

    def identity(fact: Fact) -> tuple[object, ...]:
        return fact.format, fact.metric, *(item for item in fact.labels.items() if item[0] != "repeat")

    printed = Counter(map(identity, facts))
    ours = {name for name in {fact.format for fact in facts} if FORMATS[name].opens}  # a user's `block` stays
    one_block = all(fact.labels.get("block", "1") == "1" for fact in facts if fact.format in ours)
    tidied = []
    for fact in sorted(facts, key=lambda fact: fact.line):
        labels = dict(fact.labels)
        if printed[identity(fact)] == 1:
            del labels["repeat"]
        if one_block and fact.format in ours:
            labels.pop("block", None)
        tidied.append(fact._replace(labels=labels))
    return tidied
