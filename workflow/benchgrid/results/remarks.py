"""What the terminal and the report say of the cells that are not `ok`: one line for each cause."""

import re
from collections import Counter
from collections.abc import Iterable

from benchgrid.base.groups import grouped
from benchgrid.model.readings import name_of_cells
from benchgrid.model.result import CellResult, Results
from benchgrid.plan.explain import shortened

# A word with a digit is a size, a line or a scratch folder. Only an exit status or a signal tells a cause.
_INCIDENTAL = re.compile(r"(?<!status )(?<!signal )\b(?=[^\W\d]*+\d)\w+")


def _bad_cells(results: Results) -> list[CellResult]:
    """The cells that this invocation drives and that are neither ok nor skipped."""
    return [cell for cell in results.cells if cell.driven and cell.status not in ("ok", "skipped")]


def remarks(results: Results) -> list[str]:
    """The totals, notices, skipped cells and problems. The cells that went wrong come last."""
    skipped = [cell for cell in results.cells if cell.driven and cell.status == "skipped"]
    statuses = Counter(cell.status for cell in results.cells)
    counts = ", ".join(f"{count} {status}" for status, count in statuses.items())
    return [
        f"Cells: {counts or 'none'}",
        *shortened(list(dict.fromkeys(results.notices))),
        *shortened([_line(cells, results) for cells in by_cause(skipped)], 5),
        *shortened(list(dict.fromkeys(results.problems))),
        *shortened([_line(cells, results) for cells in by_cause(_bad_cells(results))]),
    ]


def by_cause(cells: Iterable[CellResult]) -> list[list[CellResult]]:
    """Groups of cells that are not `ok` for the same reason. The first of each stands for the others."""
    alike = grouped(cells, lambda cell: (cell.kernel, cell.status, _wording(cell))).values()
    causes = grouped(alike, lambda group: _cause(group[0])).values()
    return [[cell for group in groups for cell in group] for groups in causes]


def _wording(cell: CellResult) -> str:
    """The cell's detail, without what only repeats the cell's own name or differs by chance."""
    text = _INCIDENTAL.sub("#", cell.detail)
    for value in filter(None, (cell.machine, *cell.params.values())):
        if not value.isdecimal():
            text = re.sub(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", "#", text)
    return text


def _cause(cell: CellResult) -> tuple[str, ...]:
    """Kernels share a cause only if it is said in the same words. A bare exit status says none."""
    explained = cell.status in ("pending", "skipped") or ": " in cell.detail
    return cell.status, cell.detail, "" if explained else cell.kernel


def since_when(cells: list[CellResult]) -> str:
    """What a line adds about cells that used to be `ok`."""
    days = [cell.failing_since[:10] for cell in cells if cell.failing_since and cell.history]
    return f"; not ok since {min(days)}" if days else ""


def describe(cell: CellResult, results: Results) -> str:
    log = _log(cell, results)
    return f"{cell.name}: {cell.status}: {cell.detail}{since_when([cell])}" + (
        f" (log: {log})" if log else ""
    )


def _line(cells: list[CellResult], results: Results) -> str:
    first = cells[0]
    if len(cells) == 1:
        return describe(first, results)
    line = f"{name_of_cells(cells)}, {len(cells)} cells: {first.status}: {first.detail}{since_when(cells)}"
    log = _log(first, results)
    return line + (f" (log of {first.name}: {log})" if log else "")


def _log(cell: CellResult, results: Results) -> str:
    return f"{results.store}/{cell.current.run}" if cell.current and cell.status != "skipped" else ""
