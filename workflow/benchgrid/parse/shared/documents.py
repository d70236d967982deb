"""JSON as programs print it."""

import json
import re
from typing import Any


class Number(str):
    """A JSON number as it was written, so that the label `1e6` stays `1e6`."""


class Repeating(dict[str, Any]):
    """An object that holds a key more than once. As a dictionary, it has only each key's last value."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs

    def conflicts(self) -> list[str]:
        """The keys that have different values."""
        return [key for key, value in self.pairs if value != self[key]]


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    return fields if len(fields) == len(pairs) else Repeating(pairs)


_DECODER = json.JSONDecoder(
    object_pairs_hook=_object, parse_float=Number, parse_int=Number, parse_constant=Number
)
# What printf makes of a failed value, and the comma that a loop leaves after its last item.
_NOT_FINITE = re.compile(r"(?<=[:\[,\s])-?(?:nan|inf)(?=\s*+[,}\]])")
_LAST_COMMA = re.compile(r",(?=\s*+[}\]])")


def first_document(text: str, start: int = 0) -> tuple[Any, int]:
    """The JSON value at `start`, and where it ends. Raises `json.JSONDecodeError`."""
    try:
        return _DECODER.raw_decode(text, start)
    except RecursionError:
        raise json.JSONDecodeError("It is nested too deeply", text, start) from None


def mended(text: str) -> str:
    """`text` without the usual slips of hand-written JSON. Its length stays, so places in it still hold."""
    return _LAST_COMMA.sub(" ", _NOT_FINITE.sub(lambda word: "NaN".rjust(len(word[0])), text))


def text_of_json(value: object) -> str:
    if isinstance(value, str):
        # JSON can spell half a surrogate pair, which no file can hold.
        return str(value) if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list):
        return ",".join(text_of_json(item) for item in value if not isinstance(item, list))
    return "" if value is None else str(value).lower()
