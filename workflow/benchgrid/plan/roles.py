"""Which of the user's own names stand for a count of workers, and which for the size of a problem."""

import re

from benchgrid.base.numbers import number_of
from benchgrid.config.layers import Source
from benchgrid.config.models import Config, Kernel
from benchgrid.config.values import RESOURCE_NAMES, text_of
from benchgrid.plan import derived
from benchgrid.plan.files import ProjectFiles
from benchgrid.plan.machines import Site
from benchgrid.plan.placeholders import names_in
from benchgrid.plan.texts import Texts

_ONE_PLACEHOLDER = re.compile(r"\s*\{(\w+)\}\s*")
_THREADS = re.compile(r"""\bOMP_NUM_THREADS=["']?(\{\w+\})""")
# Most of a machine's variables say how the work is done, as a block size or a GPU's architecture does. So
# only one that is named like a size is taken for one. Its name's last word decides.
_SIZE = re.compile(
    r"(?:^|_)(?:[nmk]|n[xyzijk]|(?:n|num|max)?(?:"
    r"(?:size|dim|order|length|len|width|height|edge|side|grid|mesh|resolution|scale|count|memory|mem"
    r"|problem|deck|input|dataset|workload|matrix)s?"
    r"|rows|cols|columns|elems?|elements|points|cells|atoms|particles|bodies|events|samples|bytes"
    r"|(?:time)?steps|iters?|iterations))$"
)
_TUNING = re.compile(r"block|tile|chunk|cache|vector|simd|warp|page|stack|thread|rank|task|proc|core|gpu")
_MOST_BITS = 128


def count_names(kernel: Kernel) -> dict[str, str]:
    """The count that each name is given for: `np` is `ranks` after `resources: {ranks: '{np}'}`."""
    texts = [(count, getattr(kernel.resources, count)) for count in RESOURCE_NAMES]
    texts += [("ranks", derived.launched_ranks(command)) for command in (kernel.launcher, kernel.run)]
    texts.append(("threads", kernel.env.get("OMP_NUM_THREADS", "")))
    texts += [("threads", text) for text in _THREADS.findall(f"{kernel.setup}\n{kernel.run}")]
    names: dict[str, str] = {}
    for count, text in texts:
        if name := _ONE_PLACEHOLDER.fullmatch(text):
            names.setdefault(name[1], count)
    return names


def _is_size(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
    return bool(_SIZE.search(words)) and not _TUNING.search(words)


def _of_precisions(config: Config, kernel: Kernel) -> list[str]:
    """The precisions' variables that may be sizes. A small number, as in `size: 8`, is that of the type."""
    precisions = (*config.precisions.values(), *(kernel.precisions or {}).values())
    return [
        name
        for variables in precisions
        for name, value in variables.items()
        if (number_of(text_of(value)) or 0) > _MOST_BITS
    ]


def size_variables(
    config: Config, source: Source, site: Site, files: ProjectFiles
) -> dict[tuple[str, str], list[str]]:
    """By machine and kernel, the variables of the machine or a precision that size the kernel's problem."""
    of_machine = site.variables if len(config.machines) > 1 else ()
    steps = derived.filling_steps((name, (), value) for name, value in site.settings.vars.items())
    found = {}
    for name, kernel in config.kernels.items():
        variables = dict.fromkeys([*of_machine, *_of_precisions(config, kernel)])
        if not variables or not kernel.runs_on(site.name):
            continue
        counts = count_names(kernel)
        placeholders = Texts(config, source, site.name, name, files).placeholders
        used = derived.needed(placeholders - counts.keys() - names_in(kernel.resources.memory), steps)
        growing = counts if kernel.scaling == "weak" else ()
        found[site.name, name] = [
            variable
            for variable in variables
            if variable in growing or (variable in used and _is_size(variable))
        ]
    return found
