"""Rows that are read a column at a time give the same facts as rows that are read one by one."""

import json
import random

import pytest

from benchgrid.parse import parse_text
from benchgrid.parse.parser import Parser

ODD_NUMBERS = ("1e-3", "2E5", "1e999", "-0", "007", "nan", "OOM", "1,5", "", "3 ms", "1.")
ODD_WORDS = ("total", "", "two words", " padded", "Infinity", "größe", 'a"b', "a\\b", "BM_copy")
STRAY_LINES = ("", "\n" * 25, "step done", "10%\r20%", "n,time_s", "]", "{", "# Datatype: MPI_INT.")


def rarely(rng, odd, usual):
    return rng.choice(odd) if rng.random() < 0.02 else usual


def records(rng):
    measure = rng.choice(("time_ms", "time_s", "bw_mibs", "gflops"))
    other = rng.choice(("latency_us", "run", "density", "setup_ms", "threads"))
    for number in range(150):
        yield {
            "size": str(rng.randrange(40)),
            measure: rarely(rng, ODD_NUMBERS, f"{rng.uniform(1, 99):.2f}"),
            "name": rarely(rng, ODD_WORDS, rng.choice("ab")),
            other: rarely(rng, ODD_NUMBERS, str(number if other == "run" else rng.choice((1, 1, 50)))),
        }


def csv_rows(rng):
    separator, rows = rng.choice((",", ", ", ";", "\t", "|")), list(records(rng))
    return [separator.join(rows[0]), *(separator.join(row.values()) for row in rows)]


def json_rows(rng):
    gap, comma = rng.choice(("", "\n  ")), rng.choice(("", ","))
    rows = ["["] if comma else []
    for record in records(rng):
        record["name"] = json.dumps(record["name"], ensure_ascii=False)
        members = ",".join(f'{gap}"{key}": {value}' for key, value in record.items())
        rows.append(f"{{{members}{gap}}}{comma}")
    return rows


def mpi_rows(rng, columns):
    for _ in range(60):
        cells = (rarely(rng, ODD_NUMBERS, rng.choice(("0.00", "12.25"))) for _ in range(columns))
        yield "  ".join((str(2 ** rng.randrange(30)), *cells))


def osu_rows(rng):
    return ["# OSU MPI Multiple Bandwidth Test v7.3", "# Size  MB/s  Messages/s", *mpi_rows(rng, 2)]


def imb_rows(rng):
    return ["# Benchmarking PingPong", "#bytes #repetitions t[usec] Mbytes/sec defects", *mpi_rows(rng, 4)]


@pytest.mark.parametrize(
    ("name", "rows"), [("csv", csv_rows), ("jsonl", json_rows), ("osu", osu_rows), ("imb", imb_rows)]
)
def test_whole_columns_give_the_facts_of_single_rows(monkeypatch, name, rows):
    monkeypatch.setattr("benchgrid.parse.scan.CHUNK", 1500)
    monkeypatch.setattr("benchgrid.parse.formats.jsonl._ALIKE", 3)
    heights, convert = [], Parser.table_results

    def watched(parser, table, *rest):
        heights.append(len(table.lines))
        convert(parser, table, *rest)

    monkeypatch.setattr(Parser, "table_results", watched)
    for seed in range(16):
        rng = random.Random(seed)
        text = "".join(
            f"{row}\n" + rarely(rng, [f"{line}\n" for line in STRAY_LINES], "") for row in rows(rng)
        )
        text, formats = text[: len(text) - rng.randrange(5)], rng.choice(([name], None))
        at_once = list(parse_text(text, formats))
        with monkeypatch.context() as patch:
            patch.setattr("benchgrid.parse.table._FEWEST_ROWS", len(text))
            assert at_once == list(parse_text(text, formats)), seed
    assert sum(height for height in heights if height > 1) > 300


def test_a_defect_spoils_only_its_own_row():
    rows = "".join(f"{size} 1000 2.50 {'3.00' if size == 4 else '0.00'}\n" for size in range(1, 8))
    facts = parse_text(f"# Benchmarking Bcast\n#bytes #repetitions t[usec] defects\n{rows}")
    assert [(fact.labels["size"], fact.line) for fact in facts if not fact.valid] == [("4", 6)]
