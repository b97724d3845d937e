"""Runs the LLVM tools that do the real work."""

import os
import subprocess
import tempfile
from collections.abc import Iterable

from . import windows
from .errors import ToolError, refusal

# The stand-ins have applied these already, and clang-cl and lld-link would apply them again.
_APPLIED = {"CL", "_CL_", "LINK", "_LINK_"}

Result = subprocess.CompletedProcess[bytes]


def run(program: str, arguments: Iterable[object]) -> Result:
    """Runs `program` through a response file, since a list of exports can outgrow any argv."""
    # clang-cl, lld-link and llvm-lib split as Windows does, and the other tools as a shell does.
    quote = windows.quote if program in ("clang-cl", "lld-link", "llvm-lib") else _posix_quote
    switches = ["--rsp-quoting=windows"] if program == "lld-link" else []
    with tempfile.NamedTemporaryFile(suffix=".rsp") as file:
        file.write(os.fsencode("\n".join(quote(str(argument)) for argument in arguments)))
        file.flush()
        return _start([program, *switches, f"@{file.name}"], b"")


def output(program: str, arguments: Iterable[object]) -> list[str]:
    """The lines printed by a program that is expected to succeed."""
    result = run(program, arguments)
    if result.returncode:
        error = refusal("llvm failed", program)
        raise ToolError(error.status, *lines(result.stderr), *error.lines)
    return lines(result.stdout)


def undecorate(names: Iterable[str]) -> dict[str, str]:
    """The declaration of each C++ name among `names`, spelt as Microsoft's tools spell it."""
    decorated = "".join(f"{name}\n" for name in names if name.startswith("?"))
    printed = _start(["llvm-undname"], os.fsencode(decorated)).stdout
    # Each answer is the name, the declaration if there is one, and an empty line.
    answers = (answer.strip().partition("\n") for answer in os.fsdecode(printed).split("\n\n"))
    return {name: text.replace(", ", ",") for name, _, text in answers if text}


def lines(printed: bytes) -> list[str]:
    return [os.fsdecode(line) for line in printed.splitlines()]


def _posix_quote(argument: str) -> str:
    return '"' + argument.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _start(command: list[str], stdin: bytes) -> Result:
    environment = {name: value for name, value in os.environ.items() if name not in _APPLIED}
    try:
        return subprocess.run(command, input=stdin, capture_output=True, env=environment)
    except FileNotFoundError:
        raise refusal("not on PATH", command[0]) from None
