"""An export, and the `/EXPORT:` syntax that command lines and objects use for one."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from . import llvm, windows
from .errors import link_error
from .link_options import Options

MAX_EXPORTS = 65_535


class Export(NamedTuple):
    name: str
    # The symbol or `module.name` behind the export, when that is not `name`.
    target: str = ""
    # 0 leaves the choice to the linker.
    ordinal: int = 0
    # Sorted, from DATA, NONAME and PRIVATE.
    keywords: tuple[str, ...] = ()

    def attributes(self) -> list[str]:
        ordinal = [f"@{self.ordinal}"] if self.ordinal else []
        # NONAME must directly follow the ordinal.
        return ordinal + sorted(self.keywords, key=lambda keyword: keyword != "NONAME")

    def option(self) -> str:
        entry = f"{self.name}={self.target}" if self.target else self.name
        return ",".join([f"/export:{entry}", *self.attributes()])


def make(name: str, target: str, attributes: list[str]) -> Export | None:
    """The export with these attributes, or None if they are not valid."""
    ordinal = 0
    if attributes and re.fullmatch(r"@(\d+|0x[\da-fA-F]+)", attributes[0]):
        number, *attributes = attributes
        ordinal = int(number[1:], 16 if "x" in number else 10)
        if not 1 <= ordinal <= MAX_EXPORTS:
            return None
    allowed = {"DATA", "PRIVATE", "NONAME"} if ordinal else {"DATA", "PRIVATE"}
    if not name or not allowed.issuperset(attributes):
        return None
    return Export(name, "" if target == name else target, ordinal, tuple(sorted(attributes)))


def from_options(options: Options) -> list[Export]:
    return [_parse(value) for value in options.values("EXPORT")]


def from_directives(files: list[Path]) -> list[Export]:
    """What `__declspec(dllexport)` asked for in these objects and libraries."""
    if not files:
        return []
    return [
        _parse(word.partition(":")[2])
        for line in llvm.output("llvm-readobj", ["--coff-directives", *files])
        if line.startswith("Directive(s):")
        for word in windows.split(line.replace("\0", " "))
        if word[1:].upper().startswith("EXPORT:")
    ]


def merge(candidates: Iterable[Export], options: Options) -> list[Export]:
    """One export per name, the first given, sorted by name."""
    merged: dict[str, Export] = {}
    for export in candidates:
        if merged.setdefault(export.name, export) != export:
            options.warn("LINK", "LNK4197", export.name)
    if len(merged) > MAX_EXPORTS:
        raise link_error("LNK1189", MAX_EXPORTS)
    return sorted(merged.values())


def _parse(value: str) -> Export:
    entry, *attributes = value.split(",")
    name, _, target = entry.partition("=")
    export = make(
        name, target, [word if word.startswith("@") else word.upper() for word in attributes]
    )
    if export is None:
        raise link_error("LNK1117", f"EXPORT:{value}")
    return export
