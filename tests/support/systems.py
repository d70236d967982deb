"""Pythons for jobs that find a system call forbidden, as in a container or on a site that forbids it."""

import subprocess
import sys

import pytest

import needs
from benchgrid.measure import landlock

_FILTERED = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
#define FORBID(call, error) \\
    BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 1), BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | error),
int main(int count, char **arguments) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), CALLS BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) return 1;
    if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)) return 1;
    return execv(arguments[0] = PYTHON, arguments);
}
"""


def need_landlock():
    if not landlock.is_available():
        pytest.skip("this kernel has no Landlock of Linux 6.2 or later")


def without_namespaces(folder):
    need_landlock()
    return _python(folder, "FORBID(SYS_unshare, EPERM)")


def without_any_view(folder):
    return _python(folder, "FORBID(SYS_unshare, EPERM) FORBID(444, ENOSYS)")


def _python(folder, calls):
    path = folder / "filtered-python"
    command = [
        needs.program("cc"),
        "-xc",
        "-",
        "-o",
        path,
        f"-DCALLS={calls}",
        f'-DPYTHON="{sys.executable}"',
    ]
    subprocess.run(command, input=_FILTERED, text=True, check=True)
    return str(path)
