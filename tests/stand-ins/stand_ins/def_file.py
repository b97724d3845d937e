"""Reads a .def file, after "Rules for module-definition statements". Case matters."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from . import exports, windows
from .errors import diagnostic, ignored, link_error, refusal
from .exports import Export

_RESERVED = re.compile(
    r"""
      APPLOADER | BASE | CODE | CONFORMING | DATA | DESCRIPTION | DEV386 | DISCARDABLE | DYNAMIC
    | EXECUTE-ONLY | EXECUTEONLY | EXECUTEREAD | EXETYPE | EXPORTS | FIXED | FUNCTIONS | HEAPSIZE
    | IMPORTS | IMPURE | INCLUDE | INITINSTANCE | IOPL | LIBRARY | LOADONCALL | LONGNAMES | MOVABLE
    | MOVEABLE | MULTIPLE | NAME | NEWFILES | NODATA | NOIOPL | NONAME | NONCONFORMING
    | NONDISCARDABLE | NONE | NONSHARED | NOTWINDOWCOMPAT | OBJECTS | OLD | PRELOAD | PRIVATE
    | PROTMODE | PURE | READONLY | READWRITE | REALMODE | RESIDENT | RESIDENTNAME | SECTIONS
    | SEGMENTS | SHARED | SINGLE | STACKSIZE | STUB | VERSION | WINDOWAPI | WINDOWCOMPAT | WINDOWS
    """,
    re.VERBOSE,
)
_NOT_MODELLED = {"HEAPSIZE", "SECTIONS", "STACKSIZE", "STUB", "VERSION"}
_TOKEN = re.compile(r'"[^"]*"|[^ \t=";]+|[=";]')


@dataclass
class Definition:
    # The file name that LIBRARY or NAME gives, with its extension.
    module: str | None = None
    is_library: bool = False
    exports: list[Export] = field(default_factory=list)


def read(path: Path) -> Definition:
    if windows.too_long(path) or not path.is_file():
        raise link_error("LNK1104", path)
    definition = Definition()
    statement = None
    for number, line in enumerate(windows.read_lines(path), start=1):
        tokens: list[str] = _TOKEN.findall(line)
        if not tokens or tokens[0] == ";":
            continue
        origin = f"{path}({number})"
        keyword = tokens[0]
        if keyword in _NOT_MODELLED:
            raise refusal("not modelled", keyword)
        if keyword in ("LIBRARY", "NAME"):
            valid = statement is None and _set_module(definition, keyword, tokens[1:])
            statement = keyword
        elif keyword == "EXPORTS":
            valid = len(tokens) == 1 or _add_export(definition, tokens[1:])
            statement = keyword
        elif statement == "EXPORTS":
            valid = _add_export(definition, tokens)
        else:
            raise ignored(diagnostic(origin, "warning", "LNK4017", keyword))
        if not valid:
            raise link_error("LNK1118", statement, origin=origin)
    return definition


def _string(token: str) -> str:
    """The name that a token spells, or "" if it spells none."""
    return "" if token in ("=", ";") or _RESERVED.fullmatch(token) else token.strip('"')


def _set_module(definition: Definition, keyword: str, tokens: list[str]) -> bool:
    definition.is_library = keyword == "LIBRARY"
    if not tokens:
        return True
    name = _string(tokens[0])
    extension = ".dll" if definition.is_library else ".exe"
    definition.module = name if "." in name else name + extension
    return bool(name) and len(tokens) == 1


def _add_export(definition: Definition, tokens: list[str]) -> bool:
    match tokens:
        case [name, "=", target, *attributes] if _string(target):
            export = exports.make(_string(name), _string(target), attributes)
        case _:
            export = exports.make(_string(tokens[0]), "", tokens[1:])
    if export:
        definition.exports.append(export)
    return export is not None
