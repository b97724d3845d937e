"""Reads the command lines of link and lib, which share one syntax. Case does not matter."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from . import windows
from .console import say, say_help, text
from .errors import ToolError, diagnostic, ignored, link_error, refusal
from .response_files import CommandLine

# Patterns for what follows an option's name, colon included.
NOTHING = ""
VALUE = ":.+"
OR_NO = "(:NO)?"

COMMON = {
    "BREPRO": NOTHING,
    "ERRORREPORT": ":(NONE|PROMPT|QUEUE|SEND)",
    "EXPORT": VALUE,
    "IGNORE": r":\d+(,\d+)*",
    "INCLUDE": VALUE,
    "LIBPATH": VALUE,
    "LTCG": "(:(INCREMENTAL|NOSTATUS|STATUS|OFF))?",
    "MACHINE": ":(X64|AMD64|X86|ARM|ARM64|ARM64EC|ARM64X|EBC)",
    "NODEFAULTLIB": f"({VALUE})?",
    "NOLOGO": NOTHING,
    "OUT": VALUE,
    "SUBSYSTEM": r":(CONSOLE|WINDOWS|NATIVE)(,\d+(\.\d+)?)?",
    "WX": OR_NO,
}

_TITLES = {"link": "Incremental Linker", "lib": "Library Manager"}
_USAGE_STATUS = 1100 % 256


@dataclass
class Options:
    files: list[str] = field(default_factory=list)
    # Upper-case names with their values, in the order given. An absent value is "".
    given: list[tuple[str, str]] = field(default_factory=list)

    def values(self, name: str) -> list[str]:
        return [value for option, value in self.given if option == name]

    def last(self, name: str) -> str | None:
        return next(reversed(self.values(name)), None)

    def has(self, name: str) -> bool:
        return self.last(name) is not None

    def path(self, name: str) -> Path | None:
        value = self.last(name)
        return windows.to_path(value) if value else None

    def warn(self, origin: str, code: str, *values: object) -> None:
        """Prints a warning, subject to /IGNORE and /WX."""
        if code.removeprefix("LNK") in ",".join(self.values("IGNORE")).split(","):
            return
        say(diagnostic(origin, "warning", code, *values))
        if self.last("WX") == "":
            raise link_error("LNK1218")


def parse(
    tool: str, command: CommandLine, syntax: dict[str, str], not_modelled: set[str]
) -> Options:
    """Prints the banner or the help as the command line asks, and checks it against `syntax`."""
    spelt = {argument.upper() for argument in command.arguments}
    if not spelt & {"/NOLOGO", "-NOLOGO"}:
        say(f"Microsoft (R) {_TITLES[tool]} Version 14.44.35207.1", text("copyright"), "")
        say(*command.file_lines)
    if not spelt or spelt & {"/?", "-?"}:
        say_help(tool)
        raise ToolError(_USAGE_STATUS)

    options = Options()
    for argument in command.arguments:
        if not _is_option(argument):
            options.files.append(argument)
            continue
        name, colon, value = argument[1:].partition(":")
        name = name.upper()
        if name in not_modelled:
            raise refusal("not modelled", argument)
        if name not in syntax:
            raise ignored(diagnostic("LINK", "warning", "LNK4044", f"/{argument[1:]}"))
        if not re.fullmatch(syntax[name], colon + value, re.IGNORECASE):
            raise link_error("LNK1117", argument[1:]) if value else link_error("LNK1146", argument)
        if name == "MACHINE" and value.upper() not in ("X64", "AMD64"):
            raise refusal("not modelled", argument)
        options.given.append((name, value))
    return options


def _is_option(argument: str) -> bool:
    if argument.startswith("/"):
        # No option has a slash in its name, so such an argument is a path even if it is missing.
        return "/" not in argument[1:].partition(":")[0] and not windows.names_a_file(argument)
    return argument.startswith("-")
