"""The example experiments are valid configs whose cells run here, or say why not."""

import itertools

import pytest

import needs
from benchgrid.config.load import parse_config
from benchgrid.config.values import text_of
from benchgrid.kernels.core.model import Skipped

EXPERIMENTS = sorted((needs.ROOT / "config/examples/experiments").glob("*.yaml"))


@pytest.mark.parametrize("path", EXPERIMENTS, ids=lambda path: path.stem)
def test_an_experiment_measures_something_on_this_machine(measure, path):
    config, _ = parse_config(path.read_bytes(), path.name)
    assert config.machines["local"].scheduler == "local"
    faults = []
    for kernel in (kernel for kernel in config.kernels.values() if kernel.use):
        for values in itertools.product(*kernel.params.values()):
            params = dict(zip(kernel.params, map(text_of, values), strict=True)) | {"size": 200}
            try:
                faults.append(measure(kernel.use, "fp32", **params).faults)
            except Skipped:
                assert params.get("backend") == "cuda" or "simd" in params
    assert faults
    assert not any(faults)
