"""What every stand-in does around its own work: read the command line, log it, report failure."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from . import console, response_files, windows
from .errors import ToolError, refusal
from .response_files import CommandLine

# The variables whose contents go before and after the command line.
_VARIABLES = {"cl": ("CL", "_CL_"), "link": ("LINK", "_LINK_")}
_MAX_CL_VARIABLE = 1024


def main(tool: str, run: Callable[[CommandLine], None]) -> int:
    if console.LANGUAGE not in console.CODE_PAGES:
        sys.exit(f"STAND_IN_LANGUAGE must be one of: {', '.join(console.CODE_PAGES)}")
    try:
        run(_command_line(tool, sys.argv[1:]))
    except ToolError as error:
        console.say(*error.lines)
        return error.status
    return 0


def _command_line(tool: str, given: list[str]) -> CommandLine:
    expanded = given
    try:
        size = windows.length(subprocess.list2cmdline([sys.argv[0], *given]))
        if size >= windows.MAX_COMMAND_LINE:
            raise refusal("too long", f"{tool} ...", size, windows.MAX_COMMAND_LINE - 1)
        before, after = map(_variable, _VARIABLES[tool]) if tool in _VARIABLES else ([], [])
        command = response_files.expand(tool, [*before, *given, *after])
        expanded = command.arguments
        return command
    finally:
        _log({"tool": tool, "argv": given, "args": expanded})


def _variable(name: str) -> list[str]:
    value = os.environ.get(name, "")
    if name in _VARIABLES["cl"] and windows.length(value) > _MAX_CL_VARIABLE:
        raise refusal("too long", name, windows.length(value), _MAX_CL_VARIABLE)
    return windows.split(value)


def _log(entry: dict[str, object]) -> None:
    if name := os.environ.get("STAND_IN_LOG"):
        # One unbuffered append, so that the lines of parallel runs do not mix.
        with Path(name).open("ab", buffering=0) as log:
            log.write(f"{json.dumps(entry)}\n".encode())
