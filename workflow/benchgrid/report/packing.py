"""Data as the page holds it: compressed, since a history is long and repeats itself."""

import base64
import gzip
import json
import math
from collections.abc import Iterable

from benchgrid.base.text import printable


def packed(records: Iterable[object]) -> str:
    """A line of JSON for each record, so that the page need parse only those that it shows."""
    text = "".join(json.dumps(_shown(record), separators=(",", ":")) + "\n" for record in records)
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _shown(data: object) -> object:
    if isinstance(data, str):
        return printable(data)
    if isinstance(data, float):
        return data if math.isfinite(data) else None
    if isinstance(data, dict):
        return {name: _shown(value) for name, value in data.items()}
    return list(map(_shown, data)) if isinstance(data, list | tuple) else data
