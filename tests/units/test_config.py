import json

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

import needs
from benchgrid.base.errors import BenchgridError
from benchgrid.config.load import parse_config
from benchgrid.config.schema import json_schema

CLEAN = """\
machines:
  c: {scheduler: slurm, walltime: 12:00:00, memory: 12GB, scheduler_args: [--mail-type, END]}
precisions: [fp32, fp64]
kernels:
  a: {run: 'echo {ctype} {x} é', params: {x: [12.10]}, timeout: 90s}
  b: {run: 'echo {ctype} {x} é', params: {x: [12.10]}, timeout: 90s}
"""
SHIPPED = [
    needs.ROOT / "config/config.yaml",
    *needs.ROOT.glob("config/examples/**/*.yaml"),
    *needs.ROOT.glob("examples/*/config/config.yaml"),
]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("fp32, fp64", "FP32, double").encode(),
        CLEAN.replace("[12.10]", "12.10").encode(),
        CLEAN.replace("12:00:00", "12h").replace("12GB", "12 gb").replace("90s", "1min 30s").encode(),
        CLEAN.replace("slurm", "Slurm").replace("[--mail-type, END]", "--mail-type END").encode(),
        CLEAN.replace("[--mail-type, END]", "[--mail-type END]").encode(),
        (CLEAN.partition("  b:")[0].replace("a: {", "a: &a {") + "  b: *a").encode(),
        (CLEAN.partition("  b:")[0].replace("a: {", "a: &a {") + "  b: {<<: *a, timeout: 1.5min}").encode(),
        f"---\nx-note: anything\nmax_age:\n{CLEAN}...\n".encode(),
    ],
)
def test_a_config_as_people_save_it_reads_like_a_clean_one(saved):
    config = parse_config(saved, "c")[0]
    assert config.model_dump() == parse_config(CLEAN.encode(), "c")[0].model_dump()
    assert (config.machines["c"].walltime, config.machines["c"].memory) == (43200, 12 << 30)
    assert config.kernels["a"].params == {"x": ["12.10"]}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("- a", "must be a mapping"),
        ("kernel: {}", "config.yaml:1: kernel: unknown key; did you mean kernels?"),
        (
            "kernels:\n  k:\n    run: x\n    timout: 1s",
            "config.yaml:4: kernels.k.timout: unknown key; did you mean timeout?",
        ),
        ("kernels: {k: {run: x, metrics: {m: {patern: x}}}}", "did you mean pattern?"),
        ("kernels: {k: {run: x, limits: [{metric: wall_time, mx: 1s}]}}", "did you mean max?"),
        ("kernels: {k: {run: x, resources: {rank: 2}}}", "did you mean ranks?"),
        ("repeats: {widht: 2%, max: 9}", "did you mean width?"),
        ("repeats: 1\nrepeats: 2", "config.yaml:2: duplicate key repeats, already on line 1"),
        ("kernels:\n\tk: {}", "Indent with spaces"),
        ('kernels: {k: {run: "a \\S"}}', "single quotes"),
        ("kernels:\n  k:\n    run: echo rate: 1", "put a value in quotes"),
        ("kernels:\u00a0{k: {run: x}}", "no-break space"),
        ("a: &a [*a]", "anchor contains itself"),
        (b"kernels: {caf\xe9: {}}", "Save it as UTF-8"),
        ("timeout: 10", "write 30s, 10min"),
        ("timeout: 10:00", "HH:MM:SS"),
        ("max_age: 1GB", "max_age"),
        ("threshold: 2", "needs the unit %"),
        ("repeats: 0", "whole number"),
        ("repeats: {width: 1%, max: 3}", "6 <= min <= max"),
        ("precisions: [fp32, single]", "each once"),
        ("precisions: [fp46]", "unknown precision fp46"),
        ("store: results/store", "get deleted"),
        ("store: $NOT_SET_ANYWHERE/s", "not set"),
        ("machines: {m: {scheduler: slurm, memory: 12}}", "write 500MB or 12GB"),
        ("machines: {m: {scheduler: lsf}}", "must be 'local', 'slurm' or 'pbs'"),
        ("machines: {m: {read_only_view: maybe}}", "read_only_view: must be true, false or if_possible"),
        ("machines: {m: {partition: p}}", "needs scheduler: slurm"),
        ("machines: {../m: {}}", "a name is"),
        ("machines: {m: {peak: {bandwidth: 900}}}", "as in 900 GB/s"),
        ("machines: {m: {setup: 'echo {cc}'}}", "{cc} is no variable"),
        (
            "machines: {a: {vars: {cc: x}}, b: {}}\nkernels: {k: {run: '{cc}'}}",
            "{cc} is no parameter or variable on b",
        ),
        ("kernels: {k: {run: 'x ${size}', params: {size: 1}}}", "the parameter is {size}"),
        ("kernels: {k: {run: 'x {a-b}', params: {a_b: 1}}}", "write {a_b}"),
        ("kernels: {k: {run: x, launcher: 'mpirun # two'}}", "start of one command"),
        ("kernels: {k: {run: x, metrics: {m: {pattern: (.), unit: gb/s}}}}", "bytes or bits"),
        ("machines: {a: {formerly: b}, b: {}}", "machines.a.formerly: b is still among the machines"),
        ("kernels: {a: {run: x, formerly: c}, b: {run: y, formerly: [c]}}", "already a former name of a"),
        ("kernels: {k: {}}", "needs either run"),
        ("kernels: {k: {use: traid}}", "did you mean triad?"),
        ("kernels: {k: {use: triad, params: {siez: 1}}}", "did you mean size?"),
        ("kernels: {k: {use: triad, params: {backend: gpu}}}", "cpu, opencl"),
        ("kernels: {k: {use: spmv, params: {matrix: no.mtx}}}", "no.mtx does not exist"),
        ("kernels: {k: {run: x, sources: nowhere/}}", "nowhere/ does not exist"),
        ("kernels: {k: {run: x, container: no.def}}", "no.def is no file"),
        ("kernels: {k: {run: x, params: {threads: [1.5]}}}", "not a number of threads"),
        ("kernels: {k: {run: x, params: {a: []}}}", "at least one value"),
        ("kernels: {k: {run: x, params: {precision: [a]}}}", "already predefined"),
        ("kernels: {k: {run: x, params: {threads: 1}, env: {OMP_NUM_THREADS: 4}}}", "contradicts threads=1"),
        ("kernels: {k: {run: x, params: {a: [1]}, exclude: {a: 2}}}", "2 is not one of its values"),
        ("kernels: {k: {run: x, exclude: {mashine: local}}}", "did you mean machine?"),
        ("kernels: {k: {run: x, outputs: ../x}}", "inside the work folder"),
        ("kernels: {k: {run: x, parsers: strem}}", "did you mean stream?"),
        ("kernels: {k: {run: x, resources: {nodes: 2, ranks: 3}}}", "evenly"),
        ("kernels: {k: {run: x, metrics: {m: {pattern: 'a('}}}}", "not a regular expression"),
        ("kernels: {k: {run: x, metrics: {m: {pattern: a}}}}", "needs a group"),
        ("kernels: {k: {run: x, metrics: {m: {formula: 1 / tiem}}}}", "tiem is no parameter"),
        ("kernels: {k: {run: x, metrics: {m: {formula: 'open(1)'}}}}", "a formula holds only"),
        ("kernels: {k: {run: x, metrics: RATE, limits: {metric: rate, min: 10}}}", "needs a unit"),
    ],
)
def test_a_mistake_is_refused_with_its_place_and_mend(load, text, words):
    with pytest.raises(BenchgridError) as refusal:
        load(text)
    assert words in str(refusal.value) and str(refusal.value).startswith("config.yaml")


def test_a_billion_cells_are_refused_without_making_them(load):
    values = list(range(1000))
    with pytest.raises(BenchgridError, match="1,000,000,000 cells"):
        load(f"kernels: {{k: {{run: x, params: {{a: {values}, b: {values}, c: {values}}}}}}}")


@settings(max_examples=300)
@given(st.integers(0, len(CLEAN)), st.integers(0, 12), st.text("{}[]:,'\"&*-# \n1a%", max_size=4))
def test_no_mangled_config_raises_a_traceback(start, length, inserted):
    try:
        assert parse_config((CLEAN[:start] + inserted + CLEAN[start + length :]).encode(), "c")[0].machines
    except BenchgridError as refusal:
        assert str(refusal).startswith("c")


def test_the_schema_is_that_of_the_models_and_catches_a_misspelt_key():
    schema = json.loads((needs.ROOT / "config/schema.json").read_text())
    assert schema == json_schema(), "run: benchgrid schema >config/schema.json"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"kernels": {"k": {"rnu": "x"}}}, schema)


@pytest.mark.parametrize("path", SHIPPED, ids=lambda path: str(path.relative_to(needs.ROOT)))
def test_every_shipped_config_is_valid_and_meets_the_schema(path):
    config, _ = parse_config(path.read_bytes(), str(path))
    assert config.kernels or path.stem in config.machines  # a site's file has only its machines
    jsonschema.validate(yaml.safe_load(path.read_text()), json_schema())


def test_nested_merges_and_anchors_are_not_expanded_one_by_one(load):
    def nested(form):
        levels = (f"x-{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 40))
        return "\n".join(["x-0: &a0 {run: x}", *levels, "kernels: {k: *a39}"])

    assert load(nested("{{<<: [{}]}}")).tasks[0].run == "x"
    with pytest.raises(BenchgridError, match="more than 2,000,000 values"):
        load(nested("[{}]"))
