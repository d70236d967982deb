"""Apptainer's command lines."""

import os
import platform
import shutil
import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchgrid.measure.placing.gpus import has_amd_driver
from benchgrid.measure.read_only import Mount
from benchgrid.model.task import Container, File, Task

CONTAINER_TOOLS = "apptainer|singularity|docker|podman|enroot|shifter"  # as a pattern
# Where Apptainer can neither be setuid nor keep root's capabilities, it says so in these words.
NEEDS_NAMESPACE = ("capability set", "mount namespace", "operation not permitted")


@cache
def program() -> str:
    """Empty if it is not installed."""
    return shutil.which("apptainer") or shutil.which("singularity") or ""


def image_path(container: Container, images: str) -> Path:
    """Where the image is or will be. A shared home serves nodes of several architectures."""
    if container.kind == "image":
        return Path(container.files[0].source)
    return Path(images, f"{container.key}-{platform.machine()}.sif")


def build_command(container: Container, target: Path, *, namespace: bool) -> list[str]:
    source = container.files[0].path if container.kind == "definition" else container.name
    return [*(["unshare", "-Ur"] if namespace else []), program(), "build", "--force", str(target), source]


def _mount(path: Path | str, *options: str, target: str = "") -> list[str]:
    # Unlike --bind, this takes paths with commas and colons: it is one row of CSV.
    source, place = (str(text).replace('"', '""') for text in (path, target or path))
    return ["--mount", ",".join(["type=bind", f'"src={source}"', f'"dst={place}"', *options])]


@cache
def image_has(image: str, path: str) -> bool:
    """Whether an absolute path means a file of the image, which the host's must then not hide."""
    return os.path.isabs(path) and _finds(image, path, "--contain", "--no-home")


@cache
def has_its_own(image: str, folder: str, file_of_the_host: str) -> bool:
    """Whether a container sees the image's folder there, since none of the site's binds covers it."""
    return image_has(image, folder) and not _finds(image, file_of_the_host)


def _finds(image: str, path: str, *options: str) -> bool:
    asked = [program(), "exec", *options, image, "/bin/sh", "-c", 'test -e "$0"', path]
    return not subprocess.run(asked, capture_output=True, cwd="/").returncode


def _gpu_options() -> list[str]:
    """They bring the libraries of the node's drivers into the container."""
    options = ["--nv"] if os.path.exists("/dev/nvidiactl") else []
    return [*options, "--rocm"] if has_amd_driver() else options


def exec_prefix(
    image: str, folder: Path, scratch: Path, linked: Sequence[File], task: Task, last: Sequence[Mount] = ()
) -> list[str]:
    """The `last` mounts cover all others."""
    options = ["--no-eval", *_mount(scratch)]
    for file in linked:
        if file.path in task.in_place and os.path.exists(file.source):
            options += _mount(file.source)
        elif os.path.exists(file.source) and not image_has(image, file.path):
            options += _mount(file.source, "ro")
    options += ["--pwd", str(folder), *(_gpu_options() if task.needs.gpus else ()), *task.container_args]
    for source, target, is_writable in last:
        if os.path.exists(source):
            # Apptainer would drop a mount whose target is spelt like an earlier one's.
            options += _mount(source, *([] if is_writable else ["ro"]), target=f"/.{target}")
    return [program(), "--silent", "exec", *options, image]
