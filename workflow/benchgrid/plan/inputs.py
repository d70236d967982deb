"""Which files a task depends on."""

import glob
import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import takewhile

from benchgrid.base.digest import digest
from benchgrid.base.paths import lies_in
from benchgrid.measure.software import mentions
from benchgrid.measure.software.left_out import environments_among, is_a_log_in, is_environment
from benchgrid.measure.software.variables import NAMES_A_CACHE
from benchgrid.model.task import File, Task
from benchgrid.plan.files import ProjectFiles, contents
from benchgrid.plan.walk import is_compiled
from benchgrid.plan.words import absolute_outputs, places_to_build, script_words, value_words

_CMAKE_LISTS = "CMakeLists.txt"
_CMAKE = re.compile(r"\bcmake\s((?:\\\n|[^\n;&|)])*)")
_FOLDER_AROUND = re.compile(r"""(?:^|\s)(?:-S\s*)?["']?(\.\.?|\$PWD|\$\{PWD\})"?((?:/\.\.)*)/?["']?(?!\S)""")
_CD = re.compile(r"\bcd +([\w.][\w./-]*)")
_MKDIR = re.compile(r"\bmkdir ([^\n;&|]*)")


def attach_files(
    task: Task, files: ProjectFiles, sources: Iterable[File], data: Iterable[File], values: Sequence[str]
) -> str:
    """Give the task its declared files and those that it names, and return the hash of their content.

    Raises ValueError if a path cannot be given to the program as the config means it.
    """
    preparing, system = script_words(f"{task.setup}\n{task.build}"), task.container is None
    early = [*preparing.read, *_parts(task.env.values())]
    late = [*script_words(task.launcher).read, *script_words(task.prepare).read, *_parts(task.container_args)]
    if not task.builtin:
        lines = (line for text in task.templates.values() for line in text.splitlines())
        late += [*script_words(task.run).read, *_parts(values), *_parts(lines)]
    in_place = (*task.in_place, *map(os.path.abspath, task.in_place))
    if no_inputs := (*in_place, *_state_of(task)):
        early, late = ([word for word in words if not _lies_in(word, no_inputs)] for words in (early, late))
    if only_made := _only_made(task):
        early, late = ([word for word in words if word not in only_made] for words in (early, late))
    for path in (targets := absolute_outputs(f"{task.prepare}\n{task.run}")):
        _refuse_to_overwrite(path, in_place)
    declared = frozenset(sources)
    build = declared.union(files.named(early, system=system), files.imported_by(task.build))
    if "cmake" in preparing.read:
        build = build.union(_cmake_sources(task.build, build, files))
    run = frozenset(files.named(late, system=system)).union(data)
    run = run.union(files.imported_by(task.prepare), files.imported_by(task.run))
    run = run.union(files.libraries_of(build), files.libraries_of(run))
    written = (os.path.dirname(path) for path in script_words(task.run).written)
    entered = (f"{folder}/{word}" for folder in _CD.findall(task.run) for word in script_words(task.run).read)
    others = (path for path in (*written, *entered) if not _lies_in(path, task.in_place))
    for word in files.links_among([*late, *others]):
        _refuse_if_the_place_matters(word, declared)
    # What the cell makes itself is no input, although an old copy may lie in the project.
    made = script_words(task.build).built | script_words(task.prepare).built
    made = made.union(map(os.path.normpath, (*task.outputs, *task.templates)), no_inputs)
    created = _created_folders(f"{task.setup}\n{task.build}\n{task.prepare}\n{task.run}")
    task.build_files, task.run_files, hashed = _sorted(build, run, made, created, observed=False)
    places = places_to_build(task.build) | targets
    if not task.container and (places or _has_environment(build) or _has_environment(run)):
        former, made = hashed, made | _compiled_in(places, build) | _compiled_in(places, run)
        task.build_files, task.run_files, hashed = _sorted(build, run, made, created, observed=True)
        task.former_files = "" if former == hashed else former
    if task.in_place:
        task.build_files += tuple(map(_in_place, _outermost(task.in_place)))
    return hashed


def source_in_place(path: str, in_place: Sequence[str]) -> str:
    """The file or folder that is to count, if this entry of `sources` is used where it is; else nothing."""
    fixed = "/".join(takewhile(lambda name: not glob.has_magic(name), os.path.normpath(path).split("/")))
    return fixed if lies_in(fixed, *in_place) and os.path.exists(fixed) else ""


def _state_of(task: Task) -> set[str]:
    """The absolute paths of its caches and of its redirections. They are no input, even if it reads them."""
    scripts = "\n".join((task.setup, task.build, task.prepare, task.run))
    variables = (*task.env.items(), *mentions.ASSIGNED.findall(scripts))
    paths = [text for name, text in variables if NAMES_A_CACHE.fullmatch(name)]
    if ">" in scripts or "tee " in scripts:
        mentioned = mentions.in_shell(scripts)
        paths += mentioned.written | mentioned.appended
    found = mentions.expanded(paths, {"HOME": os.path.expanduser("~"), **task.env}) if paths else set()
    return {path for path in found if not lies_in(os.getcwd(), path)}


def _only_made(task: Task) -> set[str]:
    """The absolute paths that only `mkdir` names, as it does a log's folder. What they hold is no input."""
    scripts = "\n".join((task.setup, task.build, task.prepare, task.run))
    if "mkdir " not in scripts:
        return set()
    named = script_words(scripts).read - script_words(_MKDIR.sub("", scripts)).read
    return {word for word in named if word.startswith(("/", "~/"))}


def _lies_in(path: str, folders: Iterable[str]) -> bool:
    return lies_in(os.path.normpath(os.path.expanduser(path)), *folders)


def _outermost(paths: Sequence[str]) -> list[str]:
    return sorted({path for path in paths if not _lies_in(os.path.dirname(path), paths)})


def _in_place(path: str) -> File:
    """It has no digest: what the program may change cannot decide whether the cell is due."""
    if path == "." or path.startswith(("/", "../")) or path == "..":
        raise ValueError(f"in_place: {path} is no file or folder inside the project")
    if not os.path.lexists(path):
        raise ValueError(f"in_place: {path} does not exist; make it first, as a file or as a folder")
    return File(path, "", False, os.path.abspath(path), True)


def _refuse_to_overwrite(path: str, in_place: Iterable[str]) -> None:
    """An absolute path leads past the copies in the work folder."""
    if not _lies_in(real := os.path.realpath(path), [os.getcwd()]) or not os.path.isfile(path):
        return
    if not (_lies_in(path, in_place) or _lies_in(real, in_place)):
        raise ValueError(
            f"the program would overwrite {path}, a file of the project. Write {os.path.relpath(real)} "
            "to give it a copy, or list that in in_place"
        )


def _refuse_if_the_place_matters(folder: str, declared: Iterable[File]) -> None:
    """A link to a folder elsewhere is how a file system is chosen, and a copy would measure another."""
    target = os.path.realpath(folder)
    holds_inputs = os.path.isdir(target) and os.stat(target).st_dev == os.stat(".").st_dev
    elsewhere = not (holds_inputs and os.listdir(target))
    if elsewhere and not any(_lies_in(file.path, [os.path.normpath(folder)]) for file in declared):
        raise ValueError(
            f"{folder} leads to {target}, but the program would get a copy on another file system. "
            "List it in in_place to work there, or in sources if a copy will do"
        )


def _cmake_sources(build: str, named: Iterable[File], files: ProjectFiles) -> Iterable[File]:
    """The whole project or the repository around it, for `cmake -S .` and `cmake -S ..`."""
    folder = _cmake_source_folder(build)
    lists = os.path.normpath(f"{folder}/{_CMAKE_LISTS}")
    # A config that lists the top file among its sources has said which files the build needs.
    if not folder or not os.path.isfile(lists) or any(file.path == lists for file in named):
        return ()
    return (file for file in files.declared(folder) if not is_a_log_in(os.getcwd(), file.source))


def _cmake_source_folder(build: str) -> str:
    """Empty unless it is the project's folder or one above it. Any other is named like every input."""
    for call in _CMAKE.finditer(build):
        if re.search(r"(^|\s)(--build|--install|-E|-P)(\s|$)", call[1]):
            continue
        start = "build" if re.search(r"\bcd\s", build[: call.start()]) else "."
        if given := _FOLDER_AROUND.search(re.sub(r"(^|\s)-B\s*\S+", " ", call[1])):
            folder = os.path.normpath(f"{start}/{given[1] if given[1][0] == '.' else '.'}{given[2]}")
        elif re.search(r"(^|\s)(-B|--preset)", call[1]) and not re.search(r"(^|\s)-S", call[1]):
            folder = start
        else:
            continue
        if folder != "build":
            return folder
    return ""


def _created_folders(script: str) -> frozenset[str]:
    """`mkdir` fails if an empty folder of that name has come along."""
    return frozenset(os.path.normpath(word) for words in _MKDIR.findall(script) for word in words.split())


def _parts(texts: Iterable[str]) -> Iterable[str]:
    return (word for text in texts for word in value_words(text))


@lru_cache(maxsize=256)
def _sorted(
    build: frozenset[File],
    run: frozenset[File],
    made: frozenset[str],
    created: frozenset[str],
    *,
    observed: bool,
) -> tuple[tuple[File, ...], tuple[File, ...], str]:
    """If a run is `observed`, it records the packages that it imports, and no others count."""
    below = tuple(f"{path}/" for path in made if path != ".")  # `lies_in` would form these for each file
    early, late = (
        tuple(
            sorted(
                file
                for file in files
                if not f"{file.path}/".startswith(below) and (file.digest or file.path not in created)
            )
        )
        for files in (build, run - build)
    )
    counted = (map(_without_packages, files) if observed else files for files in (early, late))
    return early, late, digest(list(map(contents, counted)), 16)


@lru_cache(maxsize=256)
def _compiled_in(places: frozenset[str], files: frozenset[File]) -> frozenset[str]:
    """What a cell compiles outside its work folder is no input."""
    there = (file for file in files if file.digest and _lies_in(file.path, places))
    return frozenset(file.path for file in there if os.path.isfile(file.source) and is_compiled(file.source))


@lru_cache(maxsize=256)
def _has_environment(files: frozenset[File]) -> bool:
    return bool(environments_among(files))


def _without_packages(file: File) -> File:
    return file._replace(digest="environment") if file.linked and is_environment(file.source) else file
