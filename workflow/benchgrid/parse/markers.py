"""Runs in one log that only their author's own lines tell apart, such as `=== 4 threads ===`."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count

from benchgrid.parse.fact import Fact
from benchgrid.parse.pooling import OWN_FORMATS, identity
from benchgrid.parse.shared.columns import column

# What differs between true repeats as well.
_INCIDENTAL = re.compile(
    r"""\d{4}-\d\d-\d\d | \d\d?/\d\d?/\d{2,4} | \d+:\d\d:\d\d(?:[.,]\d+)? (?:\ [ap]m)?
      | \b(?:mon|tue|wed|thu|fri|sat|sun)\b | \b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\ +\d+
      | (?<!-)\b(?:pid|job|jobid) [\s:=#_]*\d++ (?!\ ?[a-z])
      | \d+m[\d.]+s
      | -?\d++\.\d++(?:e[-+]?\d++)? (?:(?:,?\ ++\.\.\.)?[,\s]++-?\d++\.\d++(?:e[-+]?\d++)?){2,}  # data
    """,
    re.VERBOSE,
)

_COUNTER = re.compile(
    r"(?<!-)\b(run|rep|repeat|repetition|trial|iter|iteration|round|pass|sample|attempt)"
    r"[\s:=#_]*(\d{1,9}+)(?: ?(?:/|of) ?\d+)?( ?[a-z]+)?"
)
_QUANTITY = re.compile(
    r"(?<![a-z_ ])([a-z_ ]*+)[\s:=]*+(?<!\d)\d++\.\d++(?:e[-+]?\d+)? ?"
    r"(%|(?:[nuµm]|micro|milli)?s(?:ec|econd)?s?\b|[a-z]*/s|[mgt]flops)"
)
_REPORTING = frozenset(("took", "in", "after", "done", "finished", "completed", "real", "user", "sys", "cpu"))

# A line inside an object that spans several. The object's facts stand at its last line.
_JSON_MEMBER = re.compile(r'[\s\[{,]*+"[^"]*+"\s*+:[^}]*+|\s++"[^"]*+"\s*+:.*')


@dataclass
class _Run:
    """The facts that one format gave from one start of its program."""

    gap: range  # the lines since the format's previous run
    places: list[int] = field(default_factory=list)  # in the list of facts


def told_apart(facts: list[Fact], text: str) -> list[Fact]:
    """`facts`, with a `block` for each run that looks like a repeat but may be another experiment.

    Runs are repeats only if the lines between them say nothing that is not said with each of them.
    """
    if not any("repeat" in fact.labels for fact in facts):
        return facts
    candidates = [runs for runs in _alike_runs(facts) if len(runs) > 1]
    taken = {fact.line for fact in facts}
    if all(line in taken for runs in candidates for run in runs[1:] for line in run.gap):
        return facts
    wording = _wordings(
        {number: line for number, line in enumerate(text.split("\n"), 1) if number not in taken}
    )
    times = Counter(wording.values())
    told = list(facts)
    blocks: dict[str, Iterator[int]] = defaultdict(lambda: count(1))
    for runs in candidates:
        between = (wording[line] for run in runs[1:] for line in run.gap if line in wording)
        if all(times[words] >= len(runs) for words in between):
            continue
        for run in runs:
            first = facts[run.places[0]]
            number = next(blocks[first.format])
            for place in run.places:
                told[place] = _in_block(facts[place], number)
    return told


def _alike_runs(facts: list[Fact]) -> list[list[_Run]]:
    """The runs of each format, in groups that start with the same result."""
    runs: dict[str, list[_Run]] = {}
    seen: dict[str, set[object]] = {}
    for place, fact in sorted(enumerate(facts), key=lambda item: item[1].line):
        key, earlier = (fact.metric, identity(fact)), runs.setdefault(fact.format, [])
        last = facts[earlier[-1].places[-1]] if earlier else None
        if not last or key in seen[fact.format] or _block(fact) != _block(last):
            earlier.append(_Run(range(last.line + 1 if last else 1, fact.line)))
            seen[fact.format] = set()
        seen[fact.format].add(key)
        earlier[-1].places.append(place)
    groups: dict[object, list[_Run]] = {}
    for format, found in runs.items():
        for run in found:
            result = next((facts[place] for place in run.places if facts[place].role != "info"), None)
            if result:
                groups.setdefault((format, result.metric, identity(result)), []).append(run)
    return list(groups.values())


def _block(fact: Fact) -> str | None:
    """A user's own `block` is a label like any other."""
    return None if fact.format in OWN_FORMATS else fact.labels.get("block")


def _wordings(lines: Mapping[int, str]) -> dict[int, str]:
    """What each line says, apart from what differs between true repeats as well."""
    texts = {
        number: _QUANTITY.sub(_unless_measured, _INCIDENTAL.sub(" ", line[:500].lower()))
        for number, line in lines.items()
        if not _JSON_MEMBER.fullmatch(line)
    }
    counts: dict[str, set[int]] = defaultdict(set)
    for found in (found for text in texts.values() for found in _COUNTER.finditer(text)):
        counts[found[1]].add(int(found[2]))
    skipping = {word for word, numbers in counts.items() if max(numbers) - min(numbers) >= len(numbers)}

    def unless_counting(found: re.Match[str]) -> str:
        """`run 3` counts repeats, but not `run 3 threads`, nor `iteration 100` before `iteration 1000`."""
        word, _, following = found.groups("")
        return found[0] if word in skipping or column(following).kind == "label" else f" {following}"

    words = {
        number: re.findall(r"\w+", _COUNTER.sub(unless_counting, text)) for number, text in texts.items()
    }
    return {number: " ".join(found) for number, found in words.items() if found}


def _unless_measured(found: re.Match[str]) -> str:
    """`took 8.5 ms` reports, and `delay 8.5 ms` may set."""
    words = found[1].replace("_", " ").split()[-2:]
    field = column("_".join(words))
    is_measured = field.kind == "result" and field.doubt != "any"
    return f"{found[1]} " if is_measured or not words or words[-1] in _REPORTING else found[0]


def _in_block(fact: Fact, number: int) -> Fact:
    block = f"{fact.labels['block']}.{number}" if "block" in fact.labels else str(number)
    return fact._replace(labels={**fact.labels, "block": block})
