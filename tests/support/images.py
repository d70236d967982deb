"""Real Apptainer images that need no registry."""

import os
import re
import subprocess
from pathlib import Path

import needs

APPLETS = "sh cat echo env ls sleep wc true false printf dd"


def apptainer_env():
    """Rootless mode is the only one that works in many build containers."""
    needs.program("apptainer")
    return {"APPTAINER_USERNS": "1"}


def busybox_definition(project, name="envs/tiny.def"):
    """An image with sh and no bash, which holds the project's file `version`."""
    busybox = needs.program("busybox")
    if subprocess.run(["ldd", busybox], capture_output=True).returncode == 0:
        needs.absent("busybox is not static")
    project.write("version", "1")
    project.write(
        name,
        f"""
        Bootstrap: scratch
        %setup
            echo built >>{project.trace_file}
            mkdir -p $APPTAINER_ROOTFS/bin
            cp {busybox} $APPTAINER_ROOTFS/bin/busybox
            for name in {APPLETS}; do ln -s busybox $APPTAINER_ROOTFS/bin/$name; done
        %files
            version /version
        %environment
            export OMP_NUM_THREADS=64
        """,
    )


def on_local_debian(project, name):
    """Base a shipped definition on the Debian tree that .ci/run makes, instead of on a registry's."""
    base = os.environ.get("BENCHGRID_TEST_DEBIAN") or needs.absent(
        "BENCHGRID_TEST_DEBIAN names no Debian image"
    )
    text = (project.path / name).read_text()
    local, count = re.subn(
        r"Bootstrap: docker\nFrom: debian:bookworm-slim", f"Bootstrap: localimage\nFrom: {Path(base)}", text
    )
    assert count == 1
    project.write(name, local)
