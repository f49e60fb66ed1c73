"""A data config in the making, and its commented YAML."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

_PLAIN = re.compile(r"(?!(?:true|false|null|yes|no|on|off)$)[A-Za-z_][\w./-]*", re.IGNORECASE | re.ASCII)
COMMENT_COLUMN = 60
"""Comments line up, after lines that are no longer than this."""


@dataclass(frozen=True)
class Entry:
    """One line: a key, its value and a remark. A line that is `off` is written as a comment."""

    key: str
    value: Any
    note: str = ""
    off: bool = False

    def text(self, indent: str = "") -> str:
        return f"{indent}{'# ' * self.off}{_flow(self.key)}: {_flow(_escaped(self.value))}"


@dataclass
class Draft:
    """The lines of a data config."""

    about: str
    source: dict[str, Any]
    inputs: list[Entry]
    targets: list[Entry]
    settings: list[Entry] = field(default_factory=list)
    """The keys other than `source`, `inputs` and `targets`."""

    def values(self) -> dict[str, Any]:
        """What Hydra reads from `text`."""
        columns = {"inputs": _values(self.inputs), "targets": _values(self.targets)}
        return _escaped({"source": self.source} | _values(self.settings) | columns)

    def text(self, name: str) -> str:
        lines = [(entry.text(), entry.note) for entry in [Entry("source", self.source), *self.settings]]
        for role, entries in (("inputs", self.inputs), ("targets", self.targets)):
            lines += [(f"{role}:", ""), *((entry.text("  "), entry.note) for entry in entries)]
        width = max((len(line) for line, note in lines if note and len(line) <= COMMENT_COLUMN), default=0)
        body = [f"{line:{width}}  # {_printable(note)}" if note else line for line, note in lines]
        return "\n".join([f"# {self.about} See what training sees with `mmtrain check data={name}`.", *body, ""])


def _values(entries: list[Entry]) -> dict[str, Any]:
    return {entry.key: entry.value for entry in entries if not entry.off}


def _escaped(value: Any) -> Any:
    """`value` with nothing in it that OmegaConf would interpolate."""
    if isinstance(value, dict):
        return {key: _escaped(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_escaped(each) for each in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _printable(text: str) -> str:
    """Text on one line, and without the typographic quotes that mark a config as spoiled by a word processor."""
    return "".join(
        each if each.isprintable() and each not in "\u201c\u2018" else f"\\U{ord(each):08x}" for each in text
    )


def _flow(value: Any) -> str:
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    is_plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return value if is_plain else _printable(json.dumps(value, ensure_ascii=False))
