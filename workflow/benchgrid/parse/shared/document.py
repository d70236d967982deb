"""JSON documents inside a log. They are read by token, because each value needs its line, a document may be
larger than memory, and one that was cut off still has whole entries."""

import re
from typing import NamedTuple

from benchgrid.parse.log import Log
from benchgrid.parse.parser import Parser

_TOKEN = re.compile(r'"((?>[^"\\]++|\\.)*+)"(\s*+:)?|([-+\w.\0]++)|([{}\[\]])|".*')
_ESCAPE = re.compile(r"\\(?:u([0-9a-cA-Ce-fE-F][0-9a-fA-F]{3})|([\\\"/]))")  # without halves of surrogates
_is_element = re.compile(r"(?:[-+\d.eE]++|null|true|false),?").fullmatch
# A line that is one key with a plain value, as most lines of a long document are.
_MEMBER = re.compile(r'"([^"\\]*+)": ?(?:"([^"\\]*+)"|([-+\w.]++)),?')
_DEEPEST = 32
_MOST_LINES_IN_DOUBT = 100


class Field(NamedTuple):
    """A value as it was printed."""

    text: str
    line: int
    unit: str = ""


class Node:
    """An object, or an array, whose keys are then its positions."""

    __slots__ = ("children", "fields", "is_array", "key")

    def __init__(self, key: str = "", is_array: bool = False) -> None:
        self.key = key
        self.is_array = is_array
        self.fields: dict[str, Field] = {}
        self.children: dict[str, Node] = {}

    def text(self, key: str) -> str:
        return self.fields[key].text if key in self.fields else ""

    def child(self, key: str) -> "Node":
        return self.children.get(key) or Node()


class DocumentParser(Parser):
    """A format that also comes as JSON. Until a signature is seen, the document may be a user's own."""

    first_keys: tuple[str, ...] = ()  # the keys that such a document may start with, in their quotes
    signatures: tuple[frozenset[str], ...] = ()  # keys that only an object of this format has together
    unread: frozenset[str] = frozenset()  # the keys of long arrays of numbers that are not needed

    def __init__(self, name: str, log: Log) -> None:
        self.nodes: list[Node] = []  # those that are open, the outermost first
        self.key: str | None = None
        self.is_ours = False
        self.first_line = 0
        super().__init__(name, log)

    def entry(self, node: Node) -> bool:
        """Take the facts of an object that has just closed, and say whether it can be forgotten."""
        raise NotImplementedError

    def read_text(self, line: str) -> bool:
        """Read a line that is no part of a document."""
        raise NotImplementedError

    def read(self, line: str) -> bool:
        if self.nodes and not self.is_ours and self.log.line - self.first_line > _MOST_LINES_IN_DOUBT:
            self._give_up()
        if self.nodes and self._continues(line):
            return self._tokens(line)
        if line[0] in '{"' and line.removeprefix("{").lstrip().startswith(self.first_keys):
            self.restart()
            self.nodes = [] if line[0] == "{" else [Node()]
            self.key, self.is_ours, self.first_line = None, False, self.log.line
            self.running = True  # while in doubt it takes no line, and must stay awake all the same
            return self._tokens(line)
        return self.read_text(line)

    def read_first(self, line: str) -> bool:
        node = self.nodes[-1]
        if node.key in self.unread or not (member := _MEMBER.fullmatch(line)):
            return self._continues(line) and self._tokens(line)
        key, text, bare = member.groups()
        if key not in node.fields:
            node.fields[key] = Field(bare or text, self.log.line)
        self.key = None
        return True

    def _continues(self, line: str) -> bool:
        """Whether the line fits where the document stands. One that was cut off is followed by anything."""
        if line[0] in '"}],':
            return True
        if self.nodes[-1].is_array or self.key is not None:
            if line[0] in "{[" or _is_element(line):
                return True
        elif line[0] == "{":
            self._give_up()
        return False

    def _give_up(self) -> None:
        self.nodes.clear()
        self.running = self.reads_first = False

    def _tokens(self, line: str) -> bool:
        nodes, number = self.nodes, self.log.line
        if nodes and nodes[-1].key in self.unread and "]" not in line and "}" not in line:
            return self.is_ours
        for text, colon, bare, bracket in _TOKEN.findall(line):
            if colon:
                self.key = text
            elif bracket in ("{", "["):
                nodes.append(Node(self._next_key(), bracket == "["))
                if len(nodes) > _DEEPEST:
                    del nodes[0]
            elif nodes and bracket:
                self._close()
            elif nodes and nodes[-1].key not in self.unread:
                if "\\" in text:
                    text = _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
                # Google Benchmark prints a user's counter after its own keys, even one of the same name.
                nodes[-1].fields.setdefault(self._next_key(), Field(bare or text, number))
        if nodes:
            self._recognise(nodes[-1])
        else:
            self._give_up()
            self.expect_little_more()
        self.reads_first = self.is_ours and bool(nodes)
        return self.is_ours

    def _next_key(self) -> str:
        key, self.key = self.key, None
        if key is None and self.nodes:
            return str(len(self.nodes[-1].fields) + len(self.nodes[-1].children))
        return key or ""

    def _recognise(self, node: Node) -> None:
        self.is_ours = self.is_ours or any(keys <= node.fields.keys() for keys in self.signatures)

    def _close(self) -> None:
        node, self.key = self.nodes.pop(), None
        self._recognise(node)
        if self.is_ours and not node.is_array and self.entry(node):
            return
        if self.nodes:
            self.nodes[-1].children[node.key] = node
