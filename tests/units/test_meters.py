"""Energy meters and GPU monitors, on stand-ins for sysfs, NVML and the clock."""

import ctypes
import subprocess
import threading
from types import SimpleNamespace

import pytest

import needs
from benchgrid.measure.counting import energy, gpu_marks, nvml
from benchgrid.measure.counting.energy import EnergyPass, Meter, nvml_meters, rapl_meters
from benchgrid.measure.fifos import fresh_fifos
from benchgrid.measure.hardware import gpu_description
from benchgrid.parse import parse_text

NVML = """
#include <stdio.h>
unsigned long long millijoules, reasons, looks;
int nvmlInit_v2(void) { return 0; }
int nvmlDeviceGetCount_v2(unsigned *count) { *count = 2; return 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, long *device) { *device = index + 1; return 0; }
int nvmlDeviceGetUUID(long device, char *text, unsigned n) { sprintf(text, "GPU-%ldabc", device); return 0; }
int nvmlDeviceGetTotalEnergyConsumption(long device, unsigned long long *energy) {
    return device == 1 ? *energy = millijoules, 0 : 3;  /* the second card is too old */
}
int nvmlDeviceGetCurrentClocksThrottleReasons(long device, unsigned long long *bits) {
    *bits = device == 2 ? looks++, reasons : 1;  /* the first card is idle */
    return 0;
}
/* Bit n of `present` and `working` stands for process n on the second card. Process 9 is the MPS server. */
unsigned long long present, working;
typedef struct { unsigned pid; unsigned long long memory; unsigned gpu, compute; } process;
typedef struct { unsigned pid; unsigned long long time; unsigned sm, memory, encoder, decoder; } sample;
int nvmlDeviceGetComputeRunningProcesses_v2(long device, unsigned *count, process *found) {
    *count = 0;
    for (unsigned pid = 0; device == 2 && pid < 10; pid++)
        if (present >> pid & 1) found[(*count)++] = (process){pid};
    return 0;
}
int nvmlDeviceGetProcessUtilization(long device, sample *found, unsigned *count, unsigned long long since) {
    for (*count = 0; *count < 10; ++*count)
        found[*count] = (sample){*count, since, 50 * (working >> *count & 1)};
    return 0;
}
int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned length) {
    return snprintf(name, length, pid == 9 ? "/usr/bin/nvidia-cuda-mps-server" : "python") < 0;
}
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    path = str(tmp_path_factory.mktemp("nvml") / "nvml.so")
    command = [needs.program("cc"), "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=NVML, text=True, check=True)
    return path


def variable(library, name):
    return ctypes.c_ulonglong.in_dll(ctypes.CDLL(library), name)


@pytest.fixture
def clock(monkeypatch):
    """Time that passes only when told, and calls the pass's poller as often as it asked."""

    class Clock:
        now, every, look = 0.0, None, None

        def poller(self, look, seconds):
            self.look, self.every = look, seconds
            return SimpleNamespace(start=lambda: None, stop=lambda: None)

        def wait(self, seconds):
            end = self.now + seconds
            while self.now + self.every < end:
                self.now += self.every
                self.look()
            self.now = end

    clock = Clock()
    monkeypatch.setattr(energy, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(energy, "Poller", clock.poller)
    return clock


def facts(counted):
    return {fact.labels["domain"]: fact for fact in parse_text(counted.report().decode(), ["jsonl"])}


def powercap(folder, vendor, *names):
    for zone, name in zip(("intel-rapl:0", "intel-rapl:0:0"), names, strict=True):
        (folder / zone).mkdir()
        for file, text in (("name", name), ("energy_uj", "1"), ("max_energy_range_uj", "262000000000")):
            (folder / zone / file).write_text(text)
    (folder / "cpuinfo").write_text(f"vendor_id\t: {vendor}\n")
    return list(rapl_meters(str(folder), str(folder / "cpuinfo")))


def test_rapl_over_a_wrap_and_only_in_a_kernels_timed_region(tmp_path, clock):
    commands, answers = fresh_fifos(tmp_path, "commands", "answers")
    counted = EnergyPass(powercap(tmp_path, "GenuineIntel", "package-0", "dram"), (commands, answers))
    counted.begin("")
    with commands.open("wb", buffering=0) as say, answers.open("rb", buffering=0) as hear:
        for word, microjoules in ((b"enable\n", "261999000000"), (b"disable\n", "2000000")):
            (tmp_path / "intel-rapl:0/energy_uj").write_text(microjoules)
            say.write(word)
            assert hear.readline() == b"ack\n"
            clock.wait(1)
    (tmp_path / "intel-rapl:0/energy_uj").write_text("9000000")
    counted.end()
    assert {name: fact.value for name, fact in facts(counted).items()} == {
        "package-0": 3.0,
        "package-0/dram": None,
    }


@pytest.mark.parametrize(
    ("vendor", "domains"),
    [("AuthenticAMD", ["package-0"]), ("GenuineIntel", ["package-0", "package-0/core"])],
)
def test_the_core_domain_is_left_out_where_it_is_one_cores(tmp_path, vendor, domains):
    assert [meter.domain for meter in powercap(tmp_path, vendor, "package-0", "core")] == domains


def test_an_hour_is_counted_over_many_wraps(clock):
    counted = EnergyPass([Meter("package-0", lambda: 400 * clock.now % 65536, 0.001, 65536)], None)
    counted.begin("")
    clock.wait(3600)
    counted.end()
    assert facts(counted)["package-0"].value == pytest.approx(400 * 3600)


@pytest.mark.parametrize("seconds", [0.25, None])
def test_a_meter_that_is_seldom_updated_needs_a_long_span(clock, seconds):
    counted = EnergyPass([Meter("gpu-0", lambda: 50 * (clock.now // 0.1), 0.1)], None)
    clock.wait(0.07)
    counted.begin("")
    clock.wait(seconds or counted.wanted_seconds + 0.05)
    counted.end()
    fact = facts(counted)["gpu-0"]
    if seconds:
        assert fact.value is None and "run for 2 s" in fact.note
    else:
        assert fact.value == pytest.approx(500 * (clock.now - 0.07), rel=0.02)


def test_nvml_gives_the_energy_of_cards_that_count_it(library, clock):
    counted = EnergyPass(nvml_meters(library), None)
    counted.begin("")
    clock.wait(3)
    variable(library, "millijoules").value += 2500
    counted.end()
    assert {name: fact.value for name, fact in facts(counted).items()} == {"gpu-0": 2.5}


@pytest.mark.parametrize(
    ("bits", "marks"),
    [(0x44, {"throttled": "GPU 1 was throttled by its power cap and its temperature"}), (0x03, {})],
)
def test_a_gpu_that_is_held_down_for_a_while_marks_the_run(library, bits, marks):
    looks, reasons = variable(library, "looks"), variable(library, "reasons")
    looks.value, reasons.value = 0, bits
    with gpu_marks.watching(nvml.gpus(library)) as found:
        while looks.value < 2:
            threading.Event().wait(0.01)
        reasons.value = 0
    assert found == marks


SHARED = {"shared_gpu": "other work ran on GPU 1"}


@pytest.mark.parametrize(
    ("before", "during", "after", "working", "marks"),
    [
        pytest.param([], [2], [], [2], {}, id="alone"),
        pytest.param([1], [1, 2], [], [1, 2], SHARED, id="a stranger that ends meanwhile"),
        pytest.param([], [1, 2], [1], [1, 2], SHARED, id="a stranger that starts meanwhile"),
        pytest.param([1], [1, 2], [1], [2], {}, id="a stranger that only holds memory"),
        pytest.param([1], [1], [1], [1], {}, id="a stranger on a GPU that the program leaves alone"),
        pytest.param([9], [2, 9], [9], [9], {}, id="the MPS server"),
    ],
)
def test_other_work_on_its_gpu_marks_the_run(library, before, during, after, working, marks):
    def put(name, pids):
        variable(library, name).value = sum(1 << pid for pid in pids)

    looks = variable(library, "looks")
    put("present", before)
    put("working", working)
    with gpu_marks.watching(nvml.gpus(library)) as found:
        put("present", during)
        looks.value = 0
        while looks.value < 2:
            threading.Event().wait(0.01)
        put("present", after)
    put("present", [])
    assert found == marks


@pytest.mark.parametrize(
    ("gpus", "visible", "watched"),
    [(0, "1", []), (1, "1", [1]), (1, "GPU-1a", [0]), (1, "", []), (2, None, [0, 1])],
)
def test_only_the_cells_own_gpus_are_watched(library, monkeypatch, gpus, visible, watched):
    found = nvml.gpus(library)
    monkeypatch.setattr(nvml, "gpus", lambda: found)
    task = SimpleNamespace(cell=SimpleNamespace(params=()), needs=SimpleNamespace(gpus=gpus), builtin=False)
    env = {} if visible is None else {"CUDA_VISIBLE_DEVICES": visible}
    assert [gpu.index for gpu in gpu_marks.gpus_of(task, env)] == watched


def test_amd_gpus_are_described(tmp_path):
    for address in ("0000:c1:00.0", "0000:c6:00.0"):
        card = tmp_path / "bus/pci/drivers/amdgpu" / address
        card.mkdir(parents=True)
        (card / "product_name").write_text("AMD Instinct MI250X\n")
        (card / "mem_info_vram_total").write_text("68702699520\n")
    described = gpu_description("", "", str(tmp_path))
    assert (described["gpus"], described["gpu_count"]) == ("2 x AMD Instinct MI250X (65520 MiB)", "2")
