"""Turn a log into numbered lines, without what terminals, launchers and web pages add."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from benchgrid.base.text import without_colour

# Ends a last line that may have been cut short, so that its last word reads as neither number nor unit.
CUT = "\0"
CHUNK = 1 << 18
_LONGEST = 1 << 23

_PREFIX = re.compile(
    r"""\n(?:
        [ ]{0,5}\d{1,6}:(?:[ ]|(?=\r?\n))              # srun --label
      | [ ]{0,8}+\[[\w.@-]{1,80}+,\d++\]<std(?:out|err)>:  # mpirun --tag-output
      | \[(?:\d+,\d+\]:
          | \d{1,6}\][ ]                               # mpiexec -prepend-rank
          | \d{4}-\d\d-\d\d[T ][\d:.,]{8,18}Z?\][ ])
      | \d{4}-\d\d-\d\dT[\d:.]{8,18}Z[ ]               # CI and container logs
      | >(?:[ ]?>){0,5}[ ]                             # quoted in mail
      | \|[ ](?=[^|\n]*+\n)                            # likewise; a table's row has a second bar
      | \#\#\#\#[ ]benchgrid[^\n]*
    )""",
    re.VERBOSE,
)
# Padding after a crash, byte-order marks, the no-break spaces of web pages, the Arabic decimal mark.
_PLAIN = (("\0", ""), ("\ufeff", ""), ("\u00a0", " "), ("\u066b", "."))
_DECIMALS = re.compile(r"-?\d+\.(\d+(?:[eE][-+]\d\d)?)")

Line = tuple[int, str]


@dataclass(frozen=True)
class Stretch:
    lines: list[Line]
    unstripped: list[str]  # every line, from the number `start` on
    start: int
    text: str  # the same lines, joined

    @cached_property
    def offsets(self) -> list[int]:
        """Where the line end before each line stands in `text`. There are none if lines share numbers."""
        if "\r" in self.text:
            return []
        return list(accumulate([len(line) + 1 for line in self.unstripped], initial=-1))


def stretches(chunks: Iterable[str]) -> Iterator[Stretch]:
    """The stripped lines that hold anything, a chunk at a time. A cut last line comes alone."""
    first, rest, before = 1, "", ""
    for chunk in chunks:
        whole, newline, tail = chunk.rpartition("\n")
        if not newline and (items := _whole_items(rest)):
            yield _numbered(items, first)
            rest = rest[len(items) :]
        if not newline:
            rest = rest + tail if len(rest) < _LONGEST else rest
            continue
        if len(rest) >= _LONGEST:  # drop the line's end too, or its start would be joined to it
            whole = whole[len(whole.partition("\n")[0]) :]
        text, rest = rest + whole, tail
        if (stretch := _numbered(text, first)).lines:
            before = stretch.lines[-1][1]
            yield stretch
        first += text.count("\n") + 1
    if (stretch := _numbered(rest, first)).lines:
        *others, (number, last) = stretch.lines
        ended = rest.endswith("\r") or _is_whole(last, others[-1][1] if others else before)
        yield replace(stretch, lines=others)
        yield replace(stretch, lines=[(number, last if ended else last + CUT)])


def _whole_items(line: str) -> str:
    """The start of a very long line of JSON, up to the end of an object. It is read as a line of its own."""
    if len(line) < _LONGEST // 2 or not line.lstrip().startswith(("[", "{")):
        return ""
    end = max(line.rfind("},{"), line.rfind("}, {"))
    return line[: end + 2] if end > 0 else ""


def _numbered(text: str, first: int) -> Stretch:
    for odd, plain in _PLAIN:
        text = text.replace(odd, plain)
    text = _PREFIX.sub("\n", "\n" + without_colour(text) + "\n").replace("\r\n", "\n")
    unstripped = text.split("\n")
    lines: Iterable[Line] = enumerate(unstripped, first - 1)
    if "\r" in text:  # a progress display redraws its line; editors and grep count that as one
        lines = ((number, part) for number, line in lines for part in line.split("\r"))
    stripped = [(number, line) for number, raw in lines if (line := raw.strip()) and line != "|"]
    return Stretch(stripped, unstripped, first - 1, text)


def _is_whole(last: str, before: str) -> bool:
    """Whether a line without a line end closes a JSON object, or has all the decimals of the row above."""
    words, above = last.split(), before.split()
    if last.endswith("}"):
        return True
    is_row = (len(words) > 2 or words[0].isdigit()) and all(word[-1].isdigit() for word in words[1:])
    if not is_row or len(words) != len(above):
        return False
    ours, theirs = _DECIMALS.fullmatch(words[-1]), _DECIMALS.fullmatch(above[-1])
    return bool(ours and theirs and len(ours[1]) == len(theirs[1]))
