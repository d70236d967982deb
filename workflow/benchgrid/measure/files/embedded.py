"""The paths into the project that a file holds. Those in a compiled program are mostly of no use to it."""

import glob
import mmap
import os
import re
import struct
from collections.abc import Iterator

from benchgrid.measure.files.spellings import Spellings
from benchgrid.measure.software.witness import SOURCE, is_elf

Content = bytes | mmap.mmap
_ELF_OF_64_BITS, _SEGMENT_TO_LOAD = b"\x7fELF\x02\x01", 1
_STRING = re.compile(rb"[^\0]{0,1024}")


def paths_in(content: Content, spellings: Spellings) -> Iterator[tuple[str, bool]]:
    """Each path, and whether it only tells where sources, libraries or a build lie."""
    if loaded := _loaded_size(content):
        project = re.compile(re.escape(os.fsencode(spellings.project)))
        strings = (_STRING.match(content, found.start()) for found in project.finditer(content, 0, loaded))
        text = "".join(f"{os.fsdecode(string[0])}\0" for string in strings if string)
    else:
        text = os.fsdecode(content[:])
    for spelt in spellings.in_text(text):
        path = os.path.normpath(spelt.removesuffix("\0"))
        if loaded or spelt.endswith("\0"):
            # An object file does not show which strings are only for a debugger, as its folder is.
            yield path, _is_of_the_code(path) or not (loaded or os.path.isfile(path))
        else:
            yield path, False


def _is_of_the_code(path: str) -> bool:
    return bool(SOURCE.fullmatch(path) or is_elf(path) or glob.glob(f"{glob.escape(path)}/lib*.so*"))


def _loaded_size(content: Content) -> int:
    """That of the part of a program or library which it can read, without its debugging information."""
    if content[: len(_ELF_OF_64_BITS)] != _ELF_OF_64_BITS:
        return 0
    try:
        table, size, count = struct.unpack_from("<Q14xHH", content, 32)
        segments = [
            struct.unpack_from("<I4xQ16xQ", content, table + size * number) for number in range(count)
        ]
    except struct.error:  # it is cut short
        return 0
    return max((start + length for kind, start, length in segments if kind == _SEGMENT_TO_LOAD), default=0)
