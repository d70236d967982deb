"""The project's files as they were when a batch was frozen.

They lie one after the other in a file beside the archive. As members they would take several times as long,
and Python cannot run an archive of more than 65,535 members or 2 GB.
"""

import json
import mmap
import os
import re
import zipfile
from bisect import bisect_right
from functools import lru_cache
from typing import NamedTuple

CONTENTS, INDEX = "contents", "index.json"


class Index(NamedTuple):
    attributes: dict[str, tuple[int, float]]  # the mode and time of each file's copies, by its source
    places: dict[str, tuple[int, int]]  # the size and offset of each content, by its digest


@lru_cache(maxsize=1)
def index_of(archive: zipfile.ZipFile) -> Index:
    return Index(*json.loads(archive.read(INDEX)))


def _contents_of(archive: zipfile.ZipFile) -> str:
    return f"{os.path.dirname(archive.filename or '')}/{CONTENTS}"


def matching(archive: zipfile.ZipFile, pattern: str) -> set[str]:
    """The digests of the files in which the pattern is found."""
    places = sorted((offset, digest) for digest, (size, offset) in index_of(archive).places.items() if size)
    if not places:
        return set()
    with open(_contents_of(archive), "rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as whole:
        starts = [found.start() for found in re.finditer(os.fsencode(pattern), whole)]
    return {places[bisect_right(places, start, key=lambda place: place[0]) - 1][1] for start in starts}


def content_of(archive: zipfile.ZipFile, digest: str) -> bytes:
    descriptor = os.open(_contents_of(archive), os.O_RDONLY)
    try:
        return os.pread(descriptor, *index_of(archive).places[digest])
    finally:
        os.close(descriptor)
