"""Reads a study's YAML. Every value stays text, and the key that takes it converts it."""

import re
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml

from ampsweep.core.errors import StudyError

MAX_BYTES = 100_000
MAX_VALUES = 100_000


class _Loader(yaml.BaseLoader):
    """Refuses nesting while it parses, so that no file can expand or recurse without bound."""

    depth = 0

    def peek(self, index: int = 0) -> str:
        """Read a no-break space as a space. Text that is copied from a web page often has them."""
        return super().peek(index).replace("\N{NO-BREAK SPACE}", " ")

    def compose_node(self, parent: Any, index: Any) -> Any:
        if self.depth >= 2 and self.check_event(yaml.CollectionStartEvent):
            raise _nested(self.peek_event().start_mark)
        self.depth += 1
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def read(path: Path) -> dict[str, Any]:
    """The keys of a study file."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise StudyError(f"cannot read the study {path}: {error.strerror}") from None
    return parse(content, str(path))


def parse(content: bytes | str, source: str) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        raise StudyError(f"{source} is over the limit of {MAX_BYTES:,} bytes; write long lists as ranges")
    try:
        root = yaml.compose(content, _Loader)
    except yaml.YAMLError as error:
        cause = re.sub(r'in "<\w+ string>", ', "at ", str(error))
        raise StudyError(f"{source} is not valid YAML: {cause}") from None
    if not isinstance(root, yaml.MappingNode):
        raise StudyError(f"{source} must hold `key: value` lines, with a space after each colon")
    if sum(len(node.value) for _, node in root.value if isinstance(node, yaml.CollectionNode)) > MAX_VALUES:
        raise StudyError(f"{source} expands to more than the limit of {MAX_VALUES:,} values")
    return _plain(root, depth=0)


def assignments(words: list[str]) -> dict[str, Any]:
    """Keys from a command line: `rho=0.3`, `--rho 0.3` or `N=[500,1000]`."""
    keys: dict[str, Any] = {}
    rest = iter(words)
    for word in rest:
        name, equals, value = word.removeprefix("--").partition("=")
        if not equals and not word.startswith("--"):
            raise StudyError(f"expected key=value, not {word!r}")
        keys |= parse(f"{name.replace('-', '_')}: {value if equals else next(rest, '')}", word)
    return keys


def _plain(node: yaml.Node, depth: int) -> Any:
    if isinstance(node, yaml.ScalarNode):
        return None if not node.style and node.value.lower() in ("", "~", "null") else node.value
    if depth >= 2:  # Reached through an alias.
        raise _nested(node.start_mark)
    if isinstance(node, yaml.SequenceNode):
        items = [_plain(item, depth + 1) for item in node.value]
        _refuse_commas_in_numbers(node)
        return items
    mapping = {}
    for key, value in node.value:
        name = str(_plain(key, depth=2))
        if name in mapping:
            raise StudyError(f"`{name}` is given twice, the second time on line {key.start_mark.line + 1}")
        mapping[name] = _plain(value, depth + 1)
    return mapping


def _refuse_commas_in_numbers(node: yaml.SequenceNode) -> None:
    """YAML reads [1,500, 2,500] as four values. A space after only some of the commas gives that away."""
    tight = [(a, b) for a, b in pairwise(node.value) if b.start_mark.index - a.end_mark.index == 1]
    if len(tight) == len(node.value) - 1:
        return
    for a, b in tight:
        if re.fullmatch(r"[+-]?(\d{1,2},\d+|\d{3},\d{3})", text := f"{a.value},{b.value}"):
            raise StudyError(
                f"line {a.start_mark.line + 1}: {text} could be one number or two. Write numbers with a "
                "decimal point and no grouping, and put a space after each comma of the list"
            )


def _nested(mark: Any) -> StudyError:
    return StudyError(f"line {mark.line + 1} is nested too deeply: a key takes a value, a list or a range")
