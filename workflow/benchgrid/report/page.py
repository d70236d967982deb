"""results/report.html: one file that opens offline."""

import base64
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from benchgrid import __version__
from benchgrid.analysis import Findings
from benchgrid.analysis.counts import counts_of
from benchgrid.analysis.precision import find_unfit
from benchgrid.base.atomic import write_atomically
from benchgrid.base.groups import grouped
from benchgrid.base.text import printable, quantity, shorten
from benchgrid.model.readings import metric_name
from benchgrid.model.result import Results
from benchgrid.model.tables import Tables
from benchgrid.plots import Plot
from benchgrid.plots.palette import palette_of
from benchgrid.report.answers import by_case
from benchgrid.report.attention import attention_groups
from benchgrid.report.glimpses import Look
from benchgrid.report.hotspots import profiles_of
from benchgrid.report.links import Links, address
from benchgrid.report.matrix import chips_of
from benchgrid.report.packing import packed
from benchgrid.report.panels import panels_of
from benchgrid.report.table import rows_of_cells, table_entry
from benchgrid.results.remarks import since_when
from benchgrid.results.tables import Row, rows_of


def write_report(
    results: Results, findings: Findings, tables: Tables, plots: Sequence[Plot], path: Path, look: Look
) -> None:
    """Write the page. `look` reads from the store what a cell's newest run printed."""
    palette = palette_of((cell.machine for cell in results.cells), (cell.precision for cell in results.cells))
    rows, rows_left_out = rows_of_cells(results, findings)
    panels, outputs_left_out = panels_of(results, findings, rows, look)
    table = {
        "cells": [table_entry(cell, own) for cell, own in zip(results.cells, rows, strict=True)],
        "colours": {"machine": list(palette.machines.items()), "precision": list(palette.precisions.items())},
    }
    page = _templates().get_template("page.html")
    html = page.render(
        version=__version__,
        results=results,
        findings=findings,
        newest=max((cell.current.measured_at for cell in results.cells if cell.current), default=""),
        statuses=Counter(cell.status for cell in results.cells),
        verdicts=Counter(change.verdict for change in findings.changes),
        groups=attention_groups(results, findings.events),
        counts=counts_of(results, findings.events),
        kernels=sorted({cell.kernel for cell in results.cells}),
        chips=chips_of(results, findings.alarms()),
        palette=palette,
        links=Links(results.cells),
        address=address,
        ceilings=_ceilings(tables),
        scaling=by_case(findings.scaling, lambda series: series.points[0].cell),
        tradeoffs=by_case(findings.tradeoffs, lambda tradeoff: tradeoff.cell),
        unfit=find_unfit(results),
        since_when=since_when,
        roofline=by_case(findings.roofline, lambda point: point.cell),
        profiles=profiles_of(results),
        plots=grouped((plot for plot in plots if plot.file("svg").exists()), lambda plot: plot.kind),
        hardware=_hardware(results),
        rows_left_out=rows_left_out,
        outputs_left_out=outputs_left_out,
        table=packed([table]),
        panels=packed(panels),
    )
    write_atomically(path, html.encode())


def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("benchgrid.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.filters |= {
        "quantity": quantity,
        "shorten": shorten,
        "metric": metric_name,
        "times": _times,
        "embed": _embed,
    }
    return templates


def _times(ratio: float) -> str:
    return f"{ratio:#.3g}×" if ratio < 99.95 else f"{ratio:,.0f}×"


def _embed(plot: Plot) -> Markup:
    """An image's attributes. With its size known, the page does not move as the image arrives."""
    svg = plot.file("svg").read_bytes()
    box = re.search(rb'viewBox="0 0 (\d+)[.\d]* (\d+)', svg)
    size = f'width="{int(box[1])}" height="{int(box[2])}" ' if box else ""
    return Markup(f'{size}src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"')


def _ceilings(tables: Tables) -> dict[tuple[str, str], list[Row]]:
    """By machine and processor."""
    return grouped(
        rows_of(tables["ceilings"]),
        lambda row: (row.machine, " ".join(filter(None, (row.host, row.backend, row.device)))),
    )


def _hardware(results: Results) -> list[tuple[str, list[str], dict[str, str]]]:
    """Machine, hosts and description, with the nodes that are described alike together."""
    return [
        (machine, [host for host, _ in nodes], dict(facts))
        for machine, info in results.machines.items()
        for facts, nodes in grouped(info.nodes.items(), lambda node: _lasting(node[1])).items()
    ]


def _lasting(facts: Mapping[str, str]) -> tuple[tuple[str, str], ...]:
    """What like nodes share."""
    return tuple(
        (name, quantity(int(text), "B") if name == "memory" and str(text).isdecimal() else text)
        for name, text in facts.items()
        if name not in ("host", "load", "measured_at")
    )
