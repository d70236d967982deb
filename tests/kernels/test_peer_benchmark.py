"""The benchmark that holds each kernel to the best of its peers."""

import importlib

import pytest

import needs


@pytest.fixture
def row(monkeypatch):
    monkeypatch.syspath_prepend(needs.ROOT / "benchmarks")
    return importlib.import_module("kernels").Row(target=0.95)


def test_one_slow_round_does_not_put_the_best_peer_out_of_the_race(row):
    for best in (40, 100, 100):
        row.add(80, {"best": best, "second": 70, "third": 60})
        assert "best" in row.rivals()
    assert row.rivals() == ["best"] and row.ratios() == [2, 0.8, 0.8]
