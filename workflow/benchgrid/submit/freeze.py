"""Freezing a batch, so that nothing edited later reaches its job."""

import io
import json
import marshal
import os
import platform
import shlex
import sys
import zipfile
from functools import cache
from importlib.machinery import SourceFileLoader
from importlib.util import MAGIC_NUMBER
from pathlib import Path

from benchgrid.base.atomic import replacing
from benchgrid.base.digest import content_digest
from benchgrid.base.errors import BenchgridError
from benchgrid.base.folders import BatchFolder
from benchgrid.measure.environment import CALLERS_OWN
from benchgrid.measure.files import frozen, layout
from benchgrid.measure.files.workspace import Copies, NoRoom, WorkFolder
from benchgrid.measure.software.caller import CALLER_FILE, Caller
from benchgrid.measure.strict import strict
from benchgrid.model.batch import Batch
from benchgrid.model.task import File

PACKAGE = Path(__file__).parent.parent
_NODE_CODE = ("*.py", "base/*.py", "model/*.py", "parse/**/*.py", "store/*.py", "measure/**/*.py")
_KERNEL_CODE = ("kernels/**/*.py", "kernels/**/*.cl")
_PRIVATE, _PRIVATE_SCRIPT = 0o600, 0o700  # commands and inputs may hold secrets
JOB_VARIABLES = {"local": "", "slurm": "SLURM_JOB_ID", "pbs": "PBS_JOBID"}


def freeze(batch: Batch, folder: BatchFolder) -> None:
    """Write the batch's archive, then the script that starts it."""
    _write_archive(batch, _write_contents(batch, folder.path / frozen.CONTENTS), folder.archive)
    _write_start(batch, folder)


def freeze_part(part: Batch, whole: BatchFolder, folder: BatchFolder) -> None:
    """Freeze some tasks of a frozen batch as a batch of their own, with the files as they were then."""
    with (
        zipfile.ZipFile(whole.archive) as source,
        replacing(folder.archive, _PRIVATE) as target,
        zipfile.ZipFile(target, "w") as archive,
    ):
        for member in source.infolist():
            archive.writestr(member, part.dumps() if member.filename == "batch.json" else source.read(member))
    (folder.path / frozen.CONTENTS).symlink_to((whole.path / frozen.CONTENTS).resolve())
    _write_start(part, folder)


def _write_start(batch: Batch, folder: BatchFolder) -> None:
    with zipfile.ZipFile(folder.archive) as archive:
        setup = WorkFolder(folder.path / "setup", Copies(archive, folder.path / "shelf"))
        try:
            setup.arrange(layout.of_files(batch.setup_files, "", archive))
        except NoRoom as reason:
            raise BenchgridError(f"the setup of {batch.machine}: {reason}") from reason
    with replacing(folder.script, _PRIVATE_SCRIPT) as script:
        script.write(os.fsencode(job_script(batch, folder)))


@cache
def _code_archive(*, with_kernels: bool, compiled: bool) -> bytes:
    """The node's code. It is packed once, although a sweep over hosts has hundreds of batches."""
    patterns = (*_NODE_CODE, *_KERNEL_CODE) if with_kernels else _NODE_CODE
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("__main__.py", "from benchgrid.measure.main import main\n\nmain()\n")
        for code in (code for pattern in patterns for code in PACKAGE.glob(pattern)):
            archive.writestr(str(code.relative_to(PACKAGE.parent)), code.read_bytes())
        if compiled:
            for code in (code for pattern in _NODE_CODE for code in PACKAGE.glob(pattern)):
                archive.writestr(f"{code.relative_to(PACKAGE.parent)}c", _bytecode(code), zipfile.ZIP_STORED)
    return packed.getvalue()


def _bytecode(source: Path) -> bytes:
    """A .pyc file that is not compared with its source (PEP 552). Another Python passes it over."""
    code = SourceFileLoader(source.stem, str(source)).get_code(source.stem)
    return MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8) + marshal.dumps(code)


def _write_archive(batch: Batch, index: frozen.Index, path: Path) -> None:
    with replacing(path, _PRIVATE) as target:
        # Bytecode makes the archive twice as large, which is too much for a batch on each of 500 hosts.
        with_kernels = any(task.builtin for task in batch.tasks)
        target.write(_code_archive(with_kernels=with_kernels, compiled=not batch.request.host))
        with zipfile.ZipFile(target, "a") as archive:
            archive.writestr("batch.json", batch.dumps())
            archive.writestr(frozen.INDEX, json.dumps(index))
            archive.writestr(CALLER_FILE, json.dumps(Caller.here()))


def _write_contents(batch: Batch, path: Path) -> frozen.Index:
    index, offset = frozen.Index({}, {}), 0
    with replacing(path, _PRIVATE) as target:
        for file in sorted(set(batch.setup_files).union(*{task.files for task in batch.tasks})):
            if not file.digest or (file.linked and os.path.isabs(file.path)):
                continue
            status = os.stat(file.source)
            index.attributes[file.source] = layout.mode_of_copy(status.st_mode), status.st_mtime
            if not file.linked and file.digest not in index.places:
                size = target.write(_content(file))
                index.places[file.digest] = size, offset
                offset += size
    return index


def _content(file: File) -> bytes:
    with open(file.source, "rb", buffering=0) as source:
        content = source.readall()
    if content_digest(content) != file.digest:
        raise BenchgridError(f"{file.path} changed while the batch was being prepared. Run again.")
    return content


def read_batch(folder: BatchFolder) -> Batch:
    with zipfile.ZipFile(folder.archive) as archive:
        return Batch.loads(archive.read("batch.json"))


def is_foreign(batch: Batch) -> bool:
    return batch.arch not in ("", platform.machine())


def job_script(batch: Batch, folder: BatchFolder) -> str:
    os.umask(umask := os.umask(0o022))
    foreign = is_foreign(batch)
    values = {
        "folder": str(folder.path.absolute()),
        "machine": batch.machine,
        "job_variable": JOB_VARIABLES[batch.scheduler],
        "umask": f"{umask:03o}",
        "callers_own": CALLERS_OWN.pattern,
        "python": batch.python or ("python3" if foreign else sys.executable),
        "submit_arch": "" if foreign or batch.python else platform.machine(),
        "submit_bin": os.path.dirname(sys.executable) if foreign and sys.prefix != "/usr" else "",
        "arch": batch.arch,
        "foreign": "yes" if foreign else "",
        "setup": strict(batch.setup),
    }
    settings = "".join(f"_bg_{name}={shlex.quote(text)}\n" for name, text in values.items())
    return f"#!/bin/bash\n{settings}\n{(PACKAGE / 'submit/job.sh').read_text()}"
