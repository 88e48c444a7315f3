"""The syntax that VRML 1 and VRML 2 share: nodes, fields, DEF, USE and PROTO."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from meshdex_shapes import limits
from meshdex_shapes.errors import MeshError
from meshdex_shapes.readers.text import numbers

_STRING_OR_COMMENT = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|#[^\r\n]*+', re.DOTALL)
_WORD = re.compile(rb"\s*+(\S*+)")
_NUMBERS = re.compile(rb"(?:\s*+[-+.\d]\S*+)++")
_BRACKET = re.compile(rb"[\[\]{}]")
_NUMBER_STARTS = frozenset(b"+-.0123456789")
_TO_SPACES = bytes.maketrans(b",\0\x1a", b"   ")
_HEXADECIMAL = re.compile(rb"\b0[xX][\da-fA-F]{1,8}\b")
_CUT_SHORT = "is cut short (truncated): it ends inside a node"

_Fields = dict[str, list["VrmlNode | bytes"]]


@dataclass(frozen=True, eq=False)
class VrmlNode:
    """A node. Each field is a list of nodes and of text, which is parsed only when asked for.

    VRML 1 nests nodes directly, and these are in the field "children". In a prototype, a node of
    the kind "IS" stands for the argument whose name it has.
    """

    kind: str
    fields: _Fields = field(default_factory=dict)
    name: str = ""

    def nodes(self, name: str) -> list[VrmlNode]:
        return [value for value in self.fields.get(name, ()) if isinstance(value, VrmlNode)]

    def text(self, name: str) -> bytes:
        return b" ".join(value for value in self.fields.get(name, ()) if isinstance(value, bytes))

    def numbers(self, name: str, *default: float) -> NDArray[np.float64]:
        if name not in self.fields:
            return np.array(default, np.float64)
        text = self.text(name)
        if b"x" in text or b"X" in text:
            text = _HEXADECIMAL.sub(lambda word: b"%d" % int(word[0], 16), text)
        return numbers(text)

    def flag(self, name: str) -> bool:
        """A boolean field whose default is TRUE."""
        return self.text(name).strip() != b"FALSE"


def parse_vrml(utf8: bytes) -> VrmlNode:
    """A Group of the file's top-level nodes."""
    text = _STRING_OR_COMMENT.sub(lambda found: b' "" ' if found[0][:1] == b'"' else b" ", utf8)
    text = text.translate(_TO_SPACES)
    for bracket in (b"[", b"]", b"{", b"}"):
        text = text.replace(bracket, b" %b " % bracket)
    root = VrmlNode("Group")
    _Parser(text).fill(root, b"", 0)
    return root


class _Parser:
    def __init__(self, text: bytes) -> None:
        self._text = text
        self._at = self._words = 0
        self._named: dict[bytes, VrmlNode] = {}
        self._prototypes: dict[bytes, tuple[VrmlNode, VrmlNode]] = {}  # defaults and body

    def fill(self, node: VrmlNode, closing: bytes, depth: int) -> None:
        """Read fields and children up to the closing word."""
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        while (word := self._take(closing)) != closing:
            if self._took_statement(word, depth):
                continue
            if self._starts_node(word):
                node.fields.setdefault("children", []).append(self._node(word, depth))
            elif not word[:1].isalpha() and word[:1] != b"_":
                raise MeshError(f"is damaged: {word[:40].decode(errors='replace')!r} is misplaced")
            elif node.kind == "Script":  # its fields are declarations, and it has no shape
                self._skip_to_closing()
                return
            else:
                node.fields[word.decode(errors="replace")] = self._value(depth)

    def _value(self, depth: int) -> list[VrmlNode | bytes]:
        if run := _NUMBERS.match(self._text, self._at):
            self._at = run.end()
            return [run[0]]
        word = self._take()
        if word == b"IS":
            return [VrmlNode("IS", name=self._take().decode(errors="replace"))]
        if word.startswith(b"("):  # VRML 1's flags, such as ( SIDES | TOP )
            return [word + self._through(b")")] if b")" not in word else [word]
        if word != b"[":
            return [self._node(word, depth) if self._starts_node(word) else word]
        first = self._peek()
        if first and first[0] in _NUMBER_STARTS:
            return [self._through(b"]")]
        values: list[VrmlNode | bytes] = []
        while (word := self._take()) != b"]":
            if not self._took_statement(word, depth):
                values.append(self._node(word, depth) if self._starts_node(word) else word)
        return values

    def _starts_node(self, word: bytes) -> bool:
        return word in (b"DEF", b"USE") or self._peek() == b"{"

    def _node(self, word: bytes, depth: int) -> VrmlNode:
        if word == b"USE":
            name = self._take()
            if name not in self._named:
                shown = name[:40].decode(errors="replace")
                raise MeshError(f"is damaged: it uses {shown!r}, which it does not define")
            return self._named[name]
        name, kind = (self._take(), self._take()) if word == b"DEF" else (b"", word)
        while self._peek() != b"{" and name:  # CAD exporters leave spaces in names
            kind = self._take()
        self._take()
        node = VrmlNode(kind.decode(errors="replace"), name=name.decode(errors="replace"))
        self._named[name] = node
        self.fill(node, b"}", depth + 1)
        if kind in self._prototypes:
            defaults, body = self._prototypes[kind]
            made = self._instance(body, defaults.fields | node.fields, {}, depth)
            node = self._named[name] = replace(made, name=node.name)
        return node

    def _instance(
        self, node: VrmlNode, arguments: _Fields, copies: dict[VrmlNode, VrmlNode], depth: int
    ) -> VrmlNode:
        """A copy of a prototype's node, with the arguments in place of each IS."""
        if node not in copies:
            limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
            copy = copies[node] = VrmlNode(node.kind, name=node.name)
            for name, values in node.fields.items():
                self._count(1 + len(values))
                match values:
                    case [VrmlNode(kind="IS", name=argument)]:
                        copy.fields[name] = arguments.get(argument, [])
                    case _:
                        copy.fields[name] = [
                            self._instance(value, arguments, copies, depth + 1)
                            if isinstance(value, VrmlNode)
                            else value
                            for value in values
                        ]
        return copies[node]

    def _took_statement(self, word: bytes, depth: int) -> bool:
        if word == b"ROUTE":
            while self._take() != b"TO":
                pass
            self._take()
        elif word == b"PROTO":
            self._prototype(depth + 1)
        elif word == b"EXTERNPROTO":
            self._prototypes[self._take()] = (VrmlNode("EXTERNPROTO"),) * 2
            for _ in ("interface", "addresses"):
                if self._take() == b"[":
                    self._skip_to_closing()
        else:
            return False
        return True

    def _prototype(self, depth: int) -> None:
        limits.check_count(depth, limits.MAX_NESTING, "levels of nesting")
        name, defaults, body = self._take(), VrmlNode("Group"), VrmlNode("Group")
        outer_names, self._named = self._named, {}
        self._take()
        while (access := self._take()) != b"]":
            _, field_name = self._take(), self._take().decode(errors="replace")
            if access in (b"field", b"exposedField"):
                defaults.fields[field_name] = self._value(depth)
        self._take()
        self.fill(body, b"}", depth)
        self._named = outer_names
        # Only the first node of the body is drawn.
        self._prototypes[name] = defaults, next(iter(body.nodes("children")), body)

    def _skip_to_closing(self) -> None:
        depth = 1
        for bracket in _BRACKET.finditer(self._text, self._at):
            depth += 1 if bracket[0] in b"[{" else -1
            if depth == 0:
                self._at = bracket.end()
                return
        raise MeshError(_CUT_SHORT)

    def _through(self, closing: bytes) -> bytes:
        start, end = self._at, self._text.find(closing, self._at)
        if end < 0:
            raise MeshError(_CUT_SHORT)
        self._at = end + 1
        return self._text[start:end]

    def _peek(self) -> bytes:
        return self._next()[1]

    def _take(self, closing: bytes = b"}") -> bytes:
        """The next word. The text may end only where `closing` is empty."""
        word = self._next()
        if closing and not word[1]:
            raise MeshError(_CUT_SHORT)
        self._at = word.end()
        self._count(1)
        return word[1]

    def _count(self, words: int) -> None:
        self._words += words
        limits.check_count(self._words, limits.MAX_ELEMENTS, "VRML words")

    def _next(self) -> re.Match[bytes]:
        word = _WORD.match(self._text, self._at)
        assert word  # the pattern matches the empty text
        return word
