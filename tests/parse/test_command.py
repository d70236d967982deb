import json

import typer
from typer.testing import CliRunner

from benchgrid.cli.parse import parse
from benchgrid.parse import parse_file

KEYS = ["format", "metric", "value", "unit", "labels", "line", "valid"]


def output(*arguments):
    app = typer.Typer()
    app.command()(parse)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def test_json_is_strict_and_has_the_documented_keys(sample):
    wanted = [
        {key: getattr(fact, key) for key in KEYS + ["note"] * bool(fact.note)} for fact in parse_file(sample)
    ]
    assert json.loads(output(sample, "--json"), parse_constant=refuse) == wanted


def test_the_table_shows_failures_and_no_control_codes(tmp_path):
    log = tmp_path / "log"
    log.write_text('{"metric": "a\\u001bb", "value": 2, "unit": "ms", "valid": false, "note": "off"}\n')
    header, row = output(log).splitlines()
    assert header.split() == ["line", "format", "metric", "value", "unit", "labels"]
    assert row.split() == ["1", "jsonl", "a", "b", "0.002", "s", "INVALID:", "off"]


def test_json_is_ascii_whatever_a_label_holds(tmp_path):
    labels = {"größe": 'a "b" \\ \x1b µ', "plain": "},{"}
    log = tmp_path / "log"
    log.write_text(json.dumps({"metric": "time", "value": 2, "labels": labels}) + "\n")
    printed = output(log, "--json")
    assert printed.isascii()
    assert json.loads(printed)[0]["labels"] == labels
