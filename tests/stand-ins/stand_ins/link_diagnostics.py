"""Rewrites lld-link's complaints as link.exe's."""

import re
from pathlib import Path
from typing import NamedTuple

from . import llvm
from .console import say
from .errors import diagnostic, link_error, refusal
from .link_options import Options

_UNDEFINED = re.compile(r"error: (?:.*: )?undefined symbol: (.+)")
_DUPLICATE = re.compile(r"error: duplicate symbol: (.+)")
_MISMATCH = re.compile(r"error: /failifmismatch: mismatch detected for '(.+)':")
_LOCAL_IMPORT = re.compile(
    r"warning: (.+): locally defined symbol imported: (\S+) \(defined in (.+)\).*"
)
# Errors that end the link at once. Their groups are the values of link's message.
_FATAL = {
    "LNK1104": re.compile(r"error: (?:could not open|cannot open output file) '?(.+?)'?: .*"),
    "LNK1194": re.compile(r"error: cannot delay-load (.+) due to import of data: (.+)"),
    "LNK1561": re.compile(r"error: (?:subsystem|entry point) must be defined"),
}
# `exports.merge` reports these, where link would.
_DUPLICATE_EXPORT = re.compile(r"warning: duplicate (/export option|export): .*")
# A calling convention that does not belong to a pointer's type.
_FUNCTION = re.compile(r"(?<!\()__(cdecl|vectorcall) ")


class _Complaint(NamedTuple):
    headline: str
    # The lines that began with `>>>`, without that.
    details: list[str]


def report(result: llvm.Result, output: Path, options: Options) -> None:
    """Prints what lld-link said, and raises the error that link would end with."""
    unresolved: dict[str, dict[str, str]] = {}
    duplicates: list[tuple[str, str, str]] = []
    mismatches = 0
    for headline, details in _complaints(llvm.lines(result.stderr)):
        for code, pattern in _FATAL.items():
            if match := pattern.fullmatch(headline):
                raise link_error(code, *match.groups())
        if match := _UNDEFINED.fullmatch(headline):
            unresolved.setdefault(match[1], {}).update(_references(details))
        elif match := _DUPLICATE.fullmatch(headline):
            first, second = _definitions(details)
            duplicates.append((match[1], first, second))
        elif match := _MISMATCH.fullmatch(headline):
            (first, old), (second, new) = (line.rsplit(" has value ", 1) for line in details)
            say(diagnostic(_short(second), "error", "LNK2038", match[1], new, old, _short(first)))
            mismatches += 1
        elif match := _LOCAL_IMPORT.fullmatch(headline):
            options.warn("LINK", "LNK4217", match[2], _short(match[3]), _short(match[1]))
        elif not _DUPLICATE_EXPORT.fullmatch(headline):
            say(f"lld-link: {headline}", *details)

    if duplicates:
        _say_duplicates(duplicates)
    if unresolved:
        _say_unresolved(unresolved)
        raise link_error("LNK1120", len(unresolved), origin=str(output))
    if duplicates:
        raise link_error("LNK1169", origin=str(output))
    if mismatches:
        raise link_error("LNK1319", mismatches, origin=str(output))
    if result.returncode:
        raise refusal("llvm failed", "lld-link")


def _complaints(lines: list[str]) -> list[_Complaint]:
    complaints: list[_Complaint] = []
    for line in filter(None, lines):
        if line.startswith(">>>") and complaints:
            complaints[-1].details.append(line.removeprefix(">>> "))
        else:
            complaints.append(_Complaint(line.removeprefix("lld-link: "), []))
    return complaints


def _places(details: list[str], opening: str) -> list[str]:
    """With debug information a place opens with a source line, and the object is indented below."""
    places: list[str] = []
    for line in details:
        if line.startswith(opening):
            places.append(line.removeprefix(opening))
        elif line.startswith(" ") and places:
            places[-1] = line.lstrip()
    return places


def _definitions(details: list[str]) -> tuple[str, str]:
    places = _places(details, "defined at ") or ["LINK"]
    return _short(places[0]), _short(places[-1])


def _references(details: list[str]) -> dict[str, str]:
    """For each object, the first symbol in it that makes the reference, or ""."""
    references: dict[str, str] = {}
    for place in _places(details, "referenced by "):
        if not re.fullmatch(r"\d+ more times", place):
            file, _, user = place.partition(":(")
            # lld-link names the nearest symbol, which may be one of the compiler's own labels.
            user = "" if user.startswith(("$", ".")) else user.removesuffix(")")
            references.setdefault(_short(file), user)
    return references


def _short(file: str) -> str:
    return file.rpartition("/")[2]


def _say_duplicates(duplicates: list[tuple[str, str, str]]) -> None:
    declarations = llvm.undecorate(symbol for symbol, _, _ in duplicates)
    for symbol, first, second in duplicates:
        say(diagnostic(second, "error", "LNK2005", _spell(symbol, declarations), first))


def _say_unresolved(unresolved: dict[str, dict[str, str]]) -> None:
    users = [user for references in unresolved.values() for user in references.values()]
    declarations = llvm.undecorate(name.removeprefix("__imp_") for name in [*unresolved, *users])
    for symbol, references in unresolved.items():
        wanted = _spell(symbol, declarations)
        for index, (file, user) in enumerate((references or {"LINK": ""}).items()):
            # A C name does not show whether it is a function; most that refer to anything are.
            in_function = _FUNCTION.search(declarations[user]) if user in declarations else user
            if index == 0 and in_function:
                say(diagnostic(file, "error", "LNK2019", wanted, _spell(user, declarations)))
            else:
                say(diagnostic(file, "error", "LNK2001", wanted))


def _spell(symbol: str, declarations: dict[str, str]) -> str:
    declaration = declarations.get(symbol.removeprefix("__imp_"))
    if declaration is None:
        return symbol
    imported = "__declspec(dllimport) " if symbol.startswith("__imp_") else ""
    return f'"{imported}{declaration}" ({symbol})'
