"""Writing a file so that a reader, on any node, sees all of it or none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def scratch_name(path: Path) -> Path:
    """A hidden, unique neighbour of `path`, to be renamed to it."""
    return path.with_name(f".{os.urandom(8).hex()}.tmp")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_name(path)
    try:
        with open(scratch, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        scratch.replace(path)
    except BaseException:
        scratch.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, data: bytes, *, durable: bool = False, mode: int = 0o666) -> None:
    """Replace `path` with `data`. With `durable`, the content is on disk before it gets its name."""
    with replacing(path, mode) as file:
        file.write(data)
        if durable:
            file.flush()
            os.fsync(file.fileno())
