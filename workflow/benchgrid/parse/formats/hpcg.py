"""HPCG's report as YAML (up to 3.0) or `Section::key=value` (3.1), and the output of NVIDIA's build."""

import re

from benchgrid.parse.parser import Parser
from benchgrid.parse.shared.values import NUMBER, is_number, snake

_RESULT_SECTIONS = {
    "Benchmark Time Summary": ("time", "s"),
    "GB/s Summary": ("bandwidth", "GB/s"),
    "GFLOP/s Summary": ("flops", "GFLOP/s"),
}
_SECTIONS = (
    "Machine Summary|Global Problem Dimensions|Processor Dimensions|Local Domain Dimensions|Setup Information"
    "|Linear System Information|Multigrid Information|Memory Use Information|Spectral Convergence Tests"
    "|Departure from Symmetry|Iteration Count Information|Reproducibility Information|Benchmark Time Summary"
    "|Floating Point Operations Summary|GB/s Summary|GFLOP/s Summary|User Optimization Overheads"
    "|DDOT Timing Variations|Sparse Operations Overheads|Final Summary"
)
_SECTION = re.compile(rf"[_* ]*+({_SECTIONS})")
_RATING = re.compile(r"result is VALID with an? ([GM]FLOP/s) rating of[ :=]*+(\S+)")
_INVALID = re.compile(r"result is[ :=]*+INVALID", re.IGNORECASE)
_LABELS = {"Distributed Processes": "ranks", "Threads per processes": "threads"}
_RATES = r"(?:SpMV|SymGS|total|final|DDOT|WAXPBY|MG) *+= *+"
_NVIDIA_RATE = re.compile(
    rf"(\w++) *+= *+({NUMBER}) GF \( *+({NUMBER}) GB/s Effective\)"
    rf"(?: *+({NUMBER}) GF_per \( *+({NUMBER}) GB/s)?"
)
_NVIDIA_TIME = re.compile(rf"(Setup time|Optimization time|Total Time): ({NUMBER}) sec")
_NVIDIA_SHAPE = re.compile(r"(\d++x\d++x\d++) (process grid|local domain)")


class Hpcg(Parser):
    opens = (
        rf"HPCG-Benchmark|(?:{_SECTIONS})[^:=]{{0,70}}+[:=]|_++ Final Summary|\*++ Final Summary"
        r"|HPCG result is|start of application \("
        rf"|\d++x\d++x\d++ process grid|{_RATES}[\d.]++ GF|Number of CG sets:"
    )
    holds = True

    def start(self) -> None:
        self.labels = {"precision": "fp64"}
        self.section = ""
        self.level: dict[str, str] = {}
        self.group = ""  # the YAML heading between the section and its keys
        self.ended = False

    def read(self, line: str) -> bool:
        if line.startswith(("HPCG-Benchmark", "start of application")):
            self.restart()
            self.text("version", line.partition("version: ")[2])
            if line.startswith("HPCG-Benchmark"):  # NVIDIA's output has no verdict
                self.awaited = "HPCG's final summary"
        elif match := _RATING.search(line):
            self.number("flops", match[2], match[1], self.labels)
            self.ended, self.awaited = True, ""
        elif _INVALID.search(line):
            self.fail("HPCG calls the result INVALID")
            self.ended = True
        else:
            return self._nvidia(line) or self._report(line)
        return True

    def _report(self, line: str) -> bool:
        heading = _SECTION.match(line)
        if heading:
            if self.ended and heading[1] != "Final Summary":
                self.restart()
            if heading[1] != self.section:
                self.section, self.level, self.group = heading[1], {}, ""
        elif line in ("Unpreconditioned:", "Preconditioned:"):
            self.group = line.removesuffix(":")
            return True
        path, mark, value = line.rpartition("=" if "::" in line else ": ")
        if not mark or not self.section:
            if line.startswith("version="):
                self.text("version", line.removeprefix("version="))
            return bool(heading)
        *parents, key = (part.strip() for part in path.split("::"))
        if key == "Result" and value.startswith("FAILED"):
            self.fail(f"HPCG's check '{self.section}' FAILED")
        elif self.section == "Final Summary" and not (
            heading or "HPCG 2.4" in key or key.startswith("Results are")
        ):
            return False
        elif is_number(value := value.strip()):
            self._number(key, value, parents[-1] if len(parents) > 1 and not self.level else self.group)
        else:
            return bool(heading)
        return True

    def _number(self, key: str, value: str, group: str) -> None:
        if self.section in _RESULT_SECTIONS:
            metric, unit = _RESULT_SECTIONS[self.section]
            op = snake(key.removeprefix("Raw ").removesuffix(" B/W"))
            self.number(metric, value, unit, {**self.labels, "op": op})
        elif "HPCG 2.4" in key:
            self.number("flops", value, "GFLOP/s", {**self.labels, "op": "rating_2.4"})
        elif key == "Setup Time":
            self.number("time", value, "s", {**self.labels, "op": "setup"})
        elif key == "Grid Level":
            self.level = {"level": value}
        else:
            if key in _LABELS:
                self.labels[_LABELS[key]] = value
            elif key.startswith("Global n"):
                self.labels["size"] = value if key == "Global nx" else f"{self.labels.get('size')}x{value}"
            seconds = key.endswith(("(sec)", "Allreduce time")) or "(sec) " in key
            unit = "GB" if "(Gbytes)" in key or key == "Memory used" else "s" if seconds else ""
            name = _LABELS.get(key) or snake(f"{group} {key.replace('(Gbytes)', '').replace('(sec)', '')}")
            self.info(name, value, unit, {"section": snake(self.section), **self.level})

    def _nvidia(self, line: str) -> bool:
        if match := _NVIDIA_RATE.match(line):
            op = match[1].lower()
            labels = self.labels if op == "final" else {**self.labels, "op": op}
            self.number("flops", match[2], "GFLOP/s", labels)
            self.number("bandwidth", match[3], "GB/s", labels)
            if match[4]:
                self.number("flops_per_gpu", match[4], "GFLOP/s", labels)
                self.number("bandwidth_per_gpu", match[5], "GB/s", labels)
        elif match := _NVIDIA_SHAPE.match(line):
            self.labels["grid" if match[2] == "process grid" else "local_size"] = match[1]
        elif match := _NVIDIA_TIME.match(line):
            self.number("time", match[2], "s", {**self.labels, "op": match[1].split()[0].lower()})
        elif line.startswith("GPU: '") and line.endswith("'"):
            self.text("gpu_model", line[6:-1])
        else:
            return line.startswith(("REF  Iter", "Iteration = ", "progress = ", "Number of CG sets"))
        return True
