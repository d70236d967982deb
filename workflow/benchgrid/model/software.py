"""The software that a run used, as questions that can be asked again.

A question is `KIND:SUBJECT`, such as `program:gcc` or `file:/sw/lib/libfoo.so.2`. Its answer ends in a hash,
and is empty if there is no such thing. Questions are grouped by the place from which they can be answered.
"""

import os
from collections.abc import Iterable, Iterator, Mapping

Software = dict[str, dict[str, str]]  # place -> question -> answer
Answers = Mapping[str, Mapping[str, str]]

# Further places are a shared file system, and a submit host whose own disks the node sees.
CALLER = "caller"  # the environment in which Snakemake was started
LOCAL = "local"  # the computer of a local machine
NODE = "node"  # a node's own disks
JOB = "job"  # the environment that a machine's setup leaves

_MOST_NAMED = 4
# A module or package explains the files that changed with it, so it is named first.
_TELLING = ("module", "loaded", "node", "image", "variable", "package")


def united(*all_software: Answers) -> Software:
    """Later answers win."""
    whole: Software = {}
    for software in all_software:
        for place, answers in software.items():
            whole.setdefault(place, {}).update(answers)
    return whole


def _name(question: str) -> str:
    kind, _, subject = question.partition(":")
    if kind == "variable":
        return f"${subject}"
    if kind == "image":
        return "the image"
    if kind == "packages":
        return f"the packages in {subject}"
    if kind in ("module", "ahead"):
        return subject.partition(":")[0]
    folder, name = os.path.split(subject)
    if name == "__init__.py" or name[:1].isdigit():  # as a module's file is named, after its version
        return f"{os.path.basename(folder)}/{name}"
    return name


def _in_words(question: str, old: str, new: str) -> str:
    kind, name = question.partition(":")[0], _name(question)
    if kind in ("module", "loaded", "node"):
        return f"{old or 'none'} → {new or f'no {name}'}"
    if kind == "ahead" and new:
        return f"{new} is new in {name}"
    if not new and kind != "import":
        return f"{name} is not set any more" if kind == "variable" else f"{name} is gone"
    old_version, new_version = old.partition(" ")[0], new.partition(" ")[0]
    if kind == "package" and old_version != new_version:
        return f"{name} {old_version} → {new_version}"
    return f"{name} changed"


def _listed(changes: Iterable[tuple[str, str, str]]) -> list[str]:
    ordered = sorted(changes, key=lambda change: change[0].partition(":")[0] not in _TELLING)
    words = list(dict.fromkeys(_in_words(*change) for change in ordered))
    if len(words) > _MOST_NAMED + 1:
        return [*words[:_MOST_NAMED], f"{len(words) - _MOST_NAMED} more changed"]
    return words


def _pairs(software: Answers) -> Iterator[tuple[str, str]]:
    return (pair for answers in software.values() for pair in answers.items())


def described(old: Answers, changed: Answers) -> str:
    """`changed` holds new answers to questions of `old`: "gcc/12 → gcc/13, libfoo.so.2 changed"."""
    return ", ".join(
        _listed(
            (question, old.get(place, {}).get(question, ""), answer)
            for place, answers in changed.items()
            for question, answer in answers.items()
        )
    )


def differences(old: Answers, new: Answers) -> list[str]:
    """What two runs both used, in different versions. A library that has moved is known by its name."""
    before: dict[str, list[str]] = {}
    for question, answer in _pairs(old):
        before.setdefault(_identity(question), []).append(answer)
    return _listed(
        (question, earlier[0], answer)
        for question, answer in _pairs(new)
        if (earlier := before.get(_identity(question))) and answer not in earlier
    )


def _identity(question: str) -> str:
    kind = question.partition(":")[0]
    return f"{'file' if kind in ('program', 'library', 'input') else kind}:{_name(question)}"
