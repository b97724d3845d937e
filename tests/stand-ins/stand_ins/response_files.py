"""Expands `@file` arguments."""

from typing import NamedTuple

from . import windows
from .errors import cl_error, link_error, refusal

LINE_LIMIT = 131_071


class CommandLine(NamedTuple):
    arguments: list[str]
    # Indices of the arguments that end a response file's line: cl's options cannot go past them.
    line_ends: set[int]
    # The lines that were read, which link and lib echo.
    file_lines: list[str]


def expand(tool: str, given: list[str]) -> CommandLine:
    command = CommandLine([], set(), [])
    for argument in given:
        if not argument.startswith("@"):
            command.arguments.append(argument)
            continue
        for line in _read(tool, argument[1:]):
            words = windows.split(line.partition(";")[0] if tool == "lib" else line)
            for word in words:
                if word.startswith("@"):
                    raise refusal("nested", word)
            if words:
                command.arguments.extend(words)
                command.line_ends.add(len(command.arguments) - 1)
                command.file_lines.append(line)
    return command


def _read(tool: str, name: str) -> list[str]:
    path = windows.to_path(name)
    unreadable = cl_error("D8022", name) if tool == "cl" else link_error("LNK1104", name)
    if windows.too_long(path):
        raise unreadable
    try:
        lines = windows.read_lines(path)
    except OSError:
        raise unreadable from None
    if max(map(windows.length, lines)) >= LINE_LIMIT:
        raise link_error("LNK1170", LINE_LIMIT, origin=name)
    return lines
