"""Reads the YAML that orchd exports for one of Ceph's services.

The standard library has no YAML reader. orchd writes block style with each value on one line, and quotes
any text that looks like another type. Anything else is refused, since a value that is misread could be written back.
"""

import errno
import json
import re
from typing import Any, Dict, List, Tuple

from .errors import Error

Document = Dict[str, Any]

_ENTRY = re.compile(r"""([\w.-]+|"[\w.-]+"|'[\w.-]+'):(?: (.+))?""")
_JSON_VALUE = re.compile(r"true|false|null|\[\]|\{\}|-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+]?[0-9]+)?|\".*")
_SINGLE_QUOTED = re.compile(r"'((?:[^']|'')*)'")
_RUNS_A_PROGRAM = re.compile(r"^spec:\n(?:(?: .*)?\n)*?  (?:command|image):", re.MULTILINE)


def is_generic(text: str) -> bool:
    """Applies orchd's own rule: a service with a command or an image is generic, whatever its type."""
    return _RUNS_A_PROGRAM.search(text) is not None


def parse(text: str) -> Document:
    lines = _split(text)
    try:
        document = _block(lines)
        if lines or not isinstance(document, dict):
            raise ValueError
    except (ValueError, IndexError):
        raise Error("orchd has exported a spec that this module cannot read\n  use orchctl for that service", errno.EIO) from None
    return document


def _split(text: str) -> List[Tuple[int, str]]:
    """Returns each line's column and content. An item's dash becomes a line of its own, left of its content."""
    lines = []
    for line in filter(None, text.split("\n")):
        content = line.lstrip(" ")
        column = len(line) - len(content)
        while content.startswith("- "):
            # A list may start in the column of its key, so the dash counts as one further right.
            lines.append((column + 1, "-"))
            column += 2
            content = content[2:]
        lines.append((column, content))
    return lines


def _block(lines: List[Tuple[int, str]]) -> Any:
    """Takes one value off the start of the lines."""
    column, first = lines[0]
    if first == "-":
        items = []
        while lines and lines[0] == (column, "-"):
            lines.pop(0)
            items.append(_block(lines))
        return items
    if not _ENTRY.fullmatch(first):
        return _scalar(lines.pop(0)[1])
    mapping = {}
    while lines and lines[0][0] == column:
        entry = _ENTRY.fullmatch(lines.pop(0)[1])
        if entry is None:
            raise ValueError
        key, value = entry.groups()
        if value is None and lines[0][0] <= column:
            raise ValueError
        mapping[key.strip("'\"")] = _block(lines) if value is None else _scalar(value)
    return mapping


def _scalar(text: str) -> Any:
    if _JSON_VALUE.fullmatch(text):
        return json.loads(text)
    quoted = _SINGLE_QUOTED.fullmatch(text)
    if quoted:
        return quoted.group(1).replace("''", "'")
    if text[0] in "'[{|>&*!" or ": " in text:
        raise ValueError
    return text
