"""Building or pulling an image, once for its content and architecture."""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from benchgrid.base.atomic import scratch_name, write_atomically
from benchgrid.base.digest import digest, file_digest
from benchgrid.measure import apptainer
from benchgrid.measure.files import layout
from benchgrid.measure.files.frozen import content_of
from benchgrid.measure.files.snapshots import snapshot
from benchgrid.measure.job import Job, say
from benchgrid.measure.placing.placement import Lacking
from benchgrid.measure.process import Command, Ended
from benchgrid.model.software import Software
from benchgrid.model.task import Container

_TIMEOUT = 4 * 3600.0
_OF_THE_BUILDING = (
    ".singularity.d/labels.json",
    ".singularity.d/bootstrap_history",
    ".singularity.d/Singularity",
)
_FOR_THIS_CPU = re.compile(rb"-m(arch|cpu|tune)=native|-xHost|-tp[ =]native|target-cpu=native|_NATIVE=(ON|1)")

# A build system may look at the CPU by itself, as Spack, OpenBLAS and GROMACS do.
_COMPILES = re.compile(
    rb"(?m)((?<!\\\n)^|[;&|(])\s*(\S*/)?(g?make|cmake|ninja|meson|scons|configure|cargo|spack|eb)(?![\w.-])"
    rb"|--no-binary"
)


@dataclass
class Image:
    """Where it is, or why there is none."""

    path: Path
    digest: str = ""
    started: float = field(default_factory=time.time)
    ended: Ended = field(default_factory=Ended)
    failure: str = ""
    software: Software = field(default_factory=dict)
    doubt: str = ""


class Images:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._images: dict[str, Image] = {}

    def ahead_of_the_job(self, container: Container) -> None:
        """On the submit host, where a registry is in reach. What is compiled for its CPU needs the node."""
        if not self._says(container, _FOR_THIS_CPU):
            with suppress(Lacking):
                self.image(container)

    def image(self, container: Container) -> Image:
        if not apptainer.program():
            raise Lacking("it needs Apptainer, which is not on PATH; load it in the machine's setup")
        if container.key not in self._images:
            self._images[container.key] = self._get(container)
        return self._images[container.key]

    def _get(self, container: Container) -> Image:
        job = self._job
        image = Image(apptainer.image_path(container, job.batch.images))
        if container.kind == "image":
            image.digest = container.files[0].digest
            return image
        own = Image(image.path.with_stem(f"{image.path.stem}-{digest(job.node['cpu'], 8)}"))
        if self._says(container, _FOR_THIS_CPU):
            return self._provide(container, own)
        builder = _builder_note(image.path)
        other_cpu = builder.read_text() if builder.exists() else job.node["cpu"]
        if other_cpu == job.node["cpu"] or not self._says(container, _COMPILES):
            return self._provide(container, image)
        failed = own.path.with_suffix(".failed")  # so that not every job waits for a network that it lacks
        if not failed.exists() or (job.batch.afresh and failed.stat().st_mtime < job.batch.planned):
            if not self._provide(container, own).failure:
                return own
            write_atomically(failed, own.failure.encode(errors="replace"))
            job.advanced = True  # the attempt may have used up the walltime, which the next job has whole
            job.expect(0)
        image.doubt = f"its image was compiled on another CPU ({other_cpu}), since the node cannot build it"
        return self._provide(container, image)

    def _provide(self, container: Container, image: Image) -> Image:
        job = self._job
        note = Path(f"{image.path}.sha256")
        with job.node_to_itself():
            if not image.path.exists() or self._may_have_moved(container, image.path):
                say(f"building the image {container.name}")
                self._build(container, image, note)
            if image.path.exists() and not note.exists():
                write_atomically(note, self._digest(image.path).encode())
        if image.failure and image.path.exists():
            say(f"{container.name} could not be pulled again, so the image that is here is used")
            image.failure = ""
        if not image.failure:
            image.digest = note.read_text()
            if container.kind == "definition" or has_a_tag(container):
                job.witness.recorder.forget()
                image.software = job.witness.recorder.at("image", str(image.path))
        return image

    def _may_have_moved(self, container: Container, path: Path) -> bool:
        batch = self._job.batch
        return batch.afresh and has_a_tag(container) and path.stat().st_mtime < batch.planned

    def _says(self, container: Container, pattern: re.Pattern[bytes]) -> bool:
        """Whether the definition, or a file that it copies, holds the pattern."""
        frozen = (file.digest for file in container.files if file.digest and not file.linked)
        return any(pattern.search(content_of(self._job.archive, hashed)) for hashed in frozen)

    def _build(self, container: Container, image: Image, note: Path) -> None:
        """From the frozen definition or the address. The image appears whole or not at all."""
        job, start = self._job, layout.start_of(container.files)
        image.path.parent.mkdir(parents=True, exist_ok=True)
        files = layout.of_files(container.files, start, job.archive)
        job.work.arrange(files)
        partial = scratch_name(image.path)
        try:
            argv = apptainer.build_command(container, partial, namespace=False)
            image.ended, image.failure = self._run(argv, job.work.root / start)
            if not image.failure:
                if any(not item.mode & 0o004 for item in files.values()):  # it holds a private file
                    partial.chmod(0o700)
                note.unlink(missing_ok=True)
                write_atomically(_builder_note(image.path), job.node["cpu"].encode())
                partial.replace(image.path)
                job.advanced = True
        finally:
            partial.unlink(missing_ok=True)

    def _digest(self, path: Path) -> str:
        """That of the files in it. The image itself holds the time at which it was pulled or built."""
        with tempfile.TemporaryDirectory(dir=self._job.system_tmp, ignore_cleanup_errors=True) as folder:
            root = Path(folder, "root")
            argv = [apptainer.program(), "build", "--sandbox", "--fix-perms", str(root), str(path)]
            _, failure = self._run(argv, Path(folder))
            return file_digest(path) if failure or not root.is_dir() else digest(list(_files_of(root)), 64)

    def _run(self, argv: list[str], folder: Path) -> tuple[Ended, str]:
        # Binds are meant for running; a build fails on those whose mount point its base image lacks.
        env = {name: value for name, value in os.environ.items() if not name.endswith(("_BIND", "_BINDPATH"))}
        env["TMPDIR"] = self._job.system_tmp  # shared file systems often refuse to unpack an image
        ended, failure = self._job.run(Command(argv, folder, env), _TIMEOUT)
        if _needs_a_namespace(ended):
            return self._job.run(Command(["unshare", "-Ur", *argv], folder, env), _TIMEOUT)
        return ended, failure


def _builder_note(image: Path) -> Path:
    """It names the CPU on which the image was built."""
    return image.with_suffix(".cpu")


def _files_of(root: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(snapshot(root)):
        name = os.path.relpath(path, root)
        if os.path.islink(path):
            yield name, os.readlink(path)
        elif os.path.isfile(path) and not name.startswith(_OF_THE_BUILDING):
            yield name, file_digest(path)


def has_a_tag(container: Container) -> bool:
    """Whether it is an address whose content can change."""
    return container.kind == "address" and "@sha256:" not in container.name


def _needs_a_namespace(ended: Ended) -> bool:
    complaint = ended.output["stderr"].decode(errors="replace").lower()
    refused = any(words in complaint for words in apptainer.NEEDS_NAMESPACE)
    return bool(ended.status and refused and shutil.which("unshare"))
