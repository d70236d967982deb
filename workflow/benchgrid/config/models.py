"""Every key of the config, defined once. docs/configuration.md explains them."""

from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from benchgrid.config import values as v
from benchgrid.config.hosts import Hosts
from benchgrid.config.site_request import SiteRequest
from benchgrid.config.values import Many, Text
from benchgrid.config.yaml_text import Key

_ARCHITECTURES = {"arm64": "aarch64", "amd64": "x86_64", "x86-64": "x86_64", "x64": "x86_64"}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="before")
    @classmethod
    def _given(cls, data: Any) -> Any:
        if data in (None, "~", "null"):
            return {}
        if not isinstance(data, dict):
            raise ValueError(f"must be a mapping with keys such as {', '.join(cls.known_keys()[:4])}")
        return {
            key: value
            for key, value in data.items()
            # Keys that start with x- hold YAML anchors. A key with nothing behind it keeps its default.
            if not key.startswith("x-") and (value is not None or key not in cls.known_keys())
        }


def _lower(value: Any) -> Any:
    return value.lower() if isinstance(value, str) else value


def _view(value: Any, validated: ValidatorFunctionWrapHandler) -> Any:
    try:
        return validated(_lower(value))
    except ValidationError:
        raise ValueError("must be true, false or if_possible") from None


View = Annotated[bool | Literal["if_possible"], WrapValidator(_view)]


def _precisions(value: Any) -> Any:
    items = value.items() if isinstance(value, dict) else [(name, None) for name in v.listed(value)]
    precisions = {v.precision_of(name): variables or {} for name, variables in items}
    if not precisions or len(precisions) < len(items):
        raise ValueError("must name at least one precision, and each once")
    for name in () if isinstance(value, dict) else precisions:
        if name not in v.PRECISIONS:
            raise ValueError(
                f"unknown precision {name}; {v.suggest(name, v.PRECISIONS)} "
                f"One of your own is written with its variables: {{{name}: {{ctype: float}}}}"
            )
    return precisions


def _counters(value: Any) -> Any:
    return [v.listed(group) for group in v.listed(value)]


def _cases(value: Any) -> Any:
    if isinstance(value, dict) and value and all(isinstance(column, list) for column in value.values()):
        raise ValueError("needs an entry for each case, as in [{deck: a, n: 1}, {deck: b, n: 2}]")
    return value


def _templates(value: Any) -> Any:
    return value if isinstance(value, dict) else {str(path): path for path in v.listed(value)}


class Adaptive(Section):
    width: v.Percentage = Field(
        description="Stop once the 95% interval is this narrow, relative to the median"
    )
    max: v.Count = Field(description="Stop here in any case")
    min: v.Count = Field(default=6, description="Never fewer; an interval needs 6")


def _repeats(value: Any) -> Any:
    return Adaptive.model_validate(value) if isinstance(value, dict) else v.count_of(value)


class Range(Section):
    start: Text = Field(alias="from")
    to: Text = Field(description="Included, if a step lands on it")
    step: Text = Field(default="", description="Added each time; 1 by default")
    times: Text = Field(default="", description="Multiplied by each time, instead of a step")

    @property
    def texts(self) -> tuple[str, str, str, str]:
        return self.start, self.to, self.step, self.times


def _value_or_range(value: Any) -> Any:
    return Range.model_validate(value) if isinstance(value, dict) else v.setting_of(value)


ValueOrRange = Annotated[
    str | tuple[str, ...] | Range, PlainValidator(_value_or_range, json_schema_input_type=v.Setting | Range)
]
Variables = dict[v.Identifier, v.Variable]
Environment = dict[v.Identifier, v.EnvironmentValue]
Selector = dict[str, Many[v.Setting]]
Repeats = Annotated[int | Adaptive, BeforeValidator(_repeats)]
Counters = Annotated[list[list[Text]], BeforeValidator(_counters, json_schema_input_type=Many[Many[Text]])]
Precisions = Annotated[
    dict[v.Precision, Variables],
    BeforeValidator(_precisions, json_schema_input_type=Many[str] | dict[str, Variables | None]),
]
# Left out of dumps, so that it enters no digest of the settings.
Formerly = Annotated[Many[v.Name], Field(exclude=True, description="Earlier names, whose history goes on")]


class Peak(Section):
    flops: dict[v.Precision, v.Flops] = Field(default={}, description="By precision, such as fp64: 7 TFLOP/s")
    matrix_flops: dict[v.Precision, v.Flops] = Field(default={}, description="Likewise, of matrix units")
    bandwidth: v.Bandwidth | None = None
    describes: Annotated[Literal["cpu", "gpu"] | None, BeforeValidator(_lower)] = Field(
        default=None, description="The node's CPUs or one GPU; by default a GPU if the machine has any"
    )


class NodeSize(Section):
    cores: v.Count | None = Field(default=None, description="Physical cores")
    memory: v.Memory | None = None
    gpus: v.CountOrZero | None = None


class Machine(Section):
    scheduler: Annotated[Literal["local", "slurm", "pbs"], BeforeValidator(_lower)] = "local"
    submit_host: Many[Text] = Field(default=[], description="Drive it only from these hosts, such as login*")
    partition: Text = Field(default="", description="Slurm partition")
    queue: Text = Field(default="", description="PBS queue, or queue@server")
    account: Text = ""
    group: Text = Field(default="", description="PBS group_list")
    qos: Text = Field(default="", description="Slurm quality of service")
    constraint: Text = Field(
        default="", description="Slurm node features, or PBS chunk resources such as model=rome"
    )
    scheduler_args: v.Options = Field(default=[], description="Further options of sbatch or qsub")
    request: SiteRequest = Field(default=[], description="PBS resources in the site's own form")
    export: bool = Field(default=True, description="Pass the caller's environment on to the job")
    exclusive: bool = Field(default=True, description="Ask for whole nodes")
    cpus: v.Count = Field(default=0, description="CPUs for each rank; a cell with more threads asks for more")
    gpus: v.CountOrZero = Field(default=0, description="GPUs for each node")
    memory: v.Memory = Field(default=0, description="Memory for each node, such as 12GB")
    walltime: v.Duration = Field(
        default=0.0, description="Time limit of a job; the queue's default if not given"
    )
    hosts: Hosts = Field(default=[], description="Measure each of these nodes by itself: n[001-500]")
    arch: Annotated[
        Text, BeforeValidator(lambda name: _ARCHITECTURES.get(str(name).lower(), _lower(name)))
    ] = Field(default="", description="The nodes' architecture, if it is not the submit host's")
    python: Text = Field(default="", description="The nodes' Python, 3.11 or newer")
    setup: v.Script = Field(default="", description="Shell lines that run once as a job starts")
    node: NodeSize = Field(default_factory=NodeSize, description="Gives node_cores, node_memory, node_gpus")
    workdir: Text = Field(default="", description="Where the work folders lie, such as $SCRATCH")
    read_only_view: View = Field(
        default=True, description="Show its cells the project read-only; if_possible also runs the others"
    )
    vars: Variables = Field(default={}, description="Placeholders")
    env: Environment = {}
    peak: Peak = Field(default_factory=Peak, description="Data-sheet ceilings for the roofline")
    formerly: Formerly = []


class Metric(Section):
    pattern: Text = Field(default="", description="A regular expression whose group holds the number")
    # BaseModel has a method named json, so the field cannot have the key's name.
    json_path: Text = Field(default="", alias="json", description="A path into JSON output: jobs[0].read.bw")
    formula: Text = Field(default="", description="From other metrics, in base units, and parameters")
    unit: Text = ""
    better: Annotated[Literal["higher", "lower", "neither"] | None, BeforeValidator(_lower)] = None
    take: Annotated[
        Literal["first", "last", "min", "max", "sum", "median"] | None, BeforeValidator(_lower)
    ] = None
    expect: v.Expectation | None = None
    rtol: v.Tolerance | None = None
    atol: v.Tolerance = 0.0
    agree_across: Many[Text] = Field(default=[], description="machine, precision or a parameter")


class Resources(Section):
    nodes: Text = "1"
    ranks: Text = ""
    ranks_per_node: Text = ""
    gpus: Text = Field(default="", description="For each node")
    memory: Text = Field(default="", description="For each node, such as 12GB")
    walltime: Text = Field(default="", description="Time limit of this kernel's jobs, such as 2h")


class Limit(Section):
    metric: Text
    min: Text = ""
    max: Text = ""
    where: Selector = Field(default={}, description="The cells it holds for, as in exclude")


class Fetch(Section):
    git: Text = Field(default="", description="A repository's address or path")
    ref: Text = Field(default="", description="A tag, branch or commit; by default the repository's HEAD")
    url: Text = Field(default="", description="A file's address")
    sha256: Text = Field(default="", description="That file's checksum")


class Kernel(Section):
    use: Text = Field(default="", description="A built-in kernel, a ready-made definition, or a .yaml file")
    machines: Many[Text] = Field(default=[], description="Where it is measured; by default on all")
    sources: Many[Text] = Field(
        default=[], description="Files and folders that the commands need without naming them"
    )
    fetch: dict[Text, Fetch] = Field(default={}, description="By their names in the work folder")
    inputs: Many[Text] = Field(default=[], description="Files that the project's own Snakemake rules make")
    in_place: Many[Text] = Field(
        default=[], description="Project paths that are linked, not copied, and that the program may change"
    )
    read_only_view: View = Field(
        default=True, description="Show its cells the project read-only; if_possible also runs the others"
    )
    setup: v.Script = Field(default="", description="Untimed shell lines before the build and each repeat")
    build: v.Script = ""
    prepare: v.Script = Field(default="", description="Untimed, once for each cell after the build")
    run: v.Script = ""
    params: dict[v.Identifier, Annotated[Many[ValueOrRange], AfterValidator(v.swept)]] = {}
    cases: Annotated[Many[dict[v.Identifier, v.Setting]], BeforeValidator(_cases)] = Field(
        default=[], description="Values that go together; crossed with params"
    )
    derive: dict[v.Identifier, Text] = Field(default={}, description="Values that formulas give")
    only_if: Many[Text] = Field(default=[], description="A condition that a cell must meet")
    precisions: Precisions | None = None
    exclude: Many[Selector] = []
    env: Environment = {}
    templates: Annotated[
        dict[Text, Text], BeforeValidator(_templates, json_schema_input_type=Many[str] | dict[str, str])
    ] = Field(
        default={},
        description="Input files with placeholders; or name in the work folder: file in the project",
    )
    outputs: Many[Text] = Field(default=[], description="Files that each repeat writes, to keep and parse")
    resources: Resources = Field(default_factory=Resources)
    launcher: Text = Field(default="", description="Such as mpirun -np {ranks}")
    bind: Text = Field(default="", description="close (the default), spread or none")
    numa: Text = Field(
        default="", description="Bind CPUs and memory to this one of the job's NUMA nodes, from 0"
    )
    container: Text | None = Field(default=None, description="A .def, a .sif, a registry address, or none")
    container_args: v.Options = Field(default=[], description="Further options of apptainer exec")
    repeats: Repeats | None = None
    timeout: v.Duration | None = None
    counters: Counters | None = None
    parsers: Many[Text] = []
    require: Many[Text] = Field(default=[], description="Patterns that the output must hold")
    forbid: Many[Text] = Field(default=[], description="Patterns that the output must not hold")
    labels: Many[Text] = Field(
        default=[], description="Columns of the program's own table that tell rows apart"
    )
    metrics: dict[Text, Metric] = {}
    main: Text = Field(default="", description="The metric that plots, scores and speed-ups use")
    scaling: Annotated[Literal["strong", "weak"], BeforeValidator(_lower)] = Field(
        default="strong", description="weak if the work grows with the count"
    )
    limits: Many[Limit] = []
    formerly: Formerly = []

    @property
    def case_names(self) -> list[str]:
        return list(dict.fromkeys(name for case in self.cases for name in case))

    @property
    def names(self) -> list[str]:
        """Of its parameters, its cases' values and its derived values."""
        return [*self.params, *self.case_names, *self.derive]

    def key_of(self, name: str) -> Key:
        """Where in the kernel one of `names` is given."""
        if name in self.derive:
            return "derive", name
        return ("params" if name in self.params else "cases"), name

    def runs_on(self, machine: str) -> bool:
        return not self.machines or machine in self.machines


class Config(Section):
    # Only for the schema and for messages: the files are merged before the config is validated.
    include: Many[Text] = Field(default=[], description="Files whose keys hold unless given here too")
    machines: dict[v.Name, Machine] = Field(default_factory=lambda: {"local": Machine()})
    reference: Text = Field(default="", description="Scores are relative to this machine; else the first")
    precisions: Precisions = {"fp32": {}, "fp64": {}}
    kernels: dict[v.Name, Kernel] = {}
    repeats: Repeats = 6
    max_age: v.Duration | None = Field(default=None, description="Older measurements are due again")
    threshold: v.Percentage = Field(default=0.02, description="The smallest change worth a verdict")
    timeout: v.Duration = Field(default=600.0, description="For each process")
    container: Text = ""
    counters: Counters = Field(
        default=[], description="One perf pass for each group: a name, or a list of events"
    )
    store: Text = "store"
