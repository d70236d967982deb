"""The `simd` modes. Each compiles for its own instruction set alone, so no wider instruction can creep in."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ..core.model import Skipped

if TYPE_CHECKING:
    from ..cpu.target import Target

_AVX2 = ("avx2", "fma")
_AVX512 = (*_AVX2, "avx512f", "avx512vl", "avx512dq")
MODES = {
    "sse4": ("x86_64", ("sse4.2",), 128),
    "avx2": ("x86_64", _AVX2, 256),
    "512y": ("x86_64", _AVX512, 256),
    "512z": ("x86_64", _AVX512, 512),
    "neon": ("aarch64", (), 128),
}


def target_for(mode: str, host: "Target") -> "Target":
    baseline = replace(
        host, cpu="x86-64" if host.arch == "x86_64" else "generic", features=frozenset(), bits=0
    )
    if mode == "none":
        return baseline
    arch, names, bits = MODES[mode]
    if host.arch != arch:
        raise Skipped(f"simd={mode} needs an {arch} CPU, and this one is {host.arch}")
    if missing := [name for name in names if f"+{name}" not in host.features]:
        raise Skipped(f"simd={mode} needs {', '.join(missing)}, which this CPU lacks")
    return replace(baseline, features=frozenset(f"+{name}" for name in names), bits=bits)
