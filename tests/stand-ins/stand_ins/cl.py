"""A stand-in for cl.exe: compiles through clang-cl, and reports as cl does."""

import json
import re
import sys
from pathlib import Path
from typing import BinaryIO

from . import cl_options, llvm, windows
from .cl_options import Options, Source
from .console import say, say_help, text
from .errors import CL_FAILED, ToolError, cl_error, diagnostic, refusal
from .response_files import CommandLine

_CLANG_OPTIONS = [
    "--target=x86_64-pc-windows-msvc",
    "-fms-compatibility-version=19.44.35207",
    "/clang:-fno-caret-diagnostics",
    "-Wno-unused-command-line-argument",
    "/clang:-fno-show-column",
    "/clang:-fuse-line-directives",
    "/showIncludes",
]
# cl reports C++98 in every mode unless it is given /Zc:__cplusplus.
_OLD_CPLUSPLUS = ["-Wno-builtin-macro-redefined", "/U__cplusplus", "/D__cplusplus=199711L"]

_INCLUDED = re.compile(r"Note: including file:( +)(.*)")
_NOT_FOUND = re.compile(r"(.*): fatal error: '(.*)' file not found.*")


def run(command: CommandLine) -> None:
    if not {"/nologo", "-nologo"} & set(command.arguments):
        say(text("cl banner"), text("copyright"), "", stream=sys.stderr.buffer)
    options = cl_options.parse(command)
    if not command.arguments or _has(options, "?", "help", "HELP"):
        say_help("cl")
        return
    if not options.sources:
        raise cl_error("D8003")
    if not _has(options, "c", "E", "EP", "Zs"):
        raise refusal("not modelled", "cl without /c")
    if len(options.sources) > 1 and options.object_name and not _is_directory(options.object_name):
        raise cl_error("D8036", f"/Fo{options.object_name}")

    # When stdout carries the preprocessed text, everything else moves to stderr.
    stream = sys.stderr.buffer if _has(options, "E", "EP") else sys.stdout.buffer
    say(*options.warnings, stream=stream)
    results = [_compile(source, options, stream) for source in options.sources]
    if not all(results):
        raise ToolError(CL_FAILED)


def _compile(source: Source, options: Options, stream: BinaryIO) -> bool:
    say(source.path.name, stream=stream)
    preprocess = [f"/{name}" for name in options.switches if name in ("E", "EP")]
    target = None if preprocess or _has(options, "Zs") else _object(source, options.object_name)
    if problem := _file_problem(source, target):
        say(problem, stream=stream)
        return False

    arguments = [*_CLANG_OPTIONS, *options.for_clang, *preprocess, f"/{source.language}"]
    cplusplus = [name for name in options.switches if name.startswith("Zc:__cplusplus")]
    if source.language == "TP" and cplusplus[-1:] != ["Zc:__cplusplus"]:
        arguments += _OLD_CPLUSPLUS
    if target:
        arguments += ["/c", f"/Fo{target}"]
    # clang-cl hands the name on to its front end, which would take a leading dash for an option.
    name = f"./{source.path}" if str(source.path).startswith("-") else source.path
    result = llvm.run("clang-cl", [*arguments, "--", name])

    printed = llvm.lines(result.stderr)
    if preprocess:
        sys.stdout.buffer.write(re.sub(rb"\r?\n", b"\r\n", result.stdout))
    else:
        printed = llvm.lines(result.stdout) + printed
    headers = _report(printed, _has(options, "showIncludes"), stream)

    fatal = any(": fatal error: " in line for line in printed)
    if options.dependencies_name and not fatal:
        _write_dependencies(options.dependencies_name, source, headers)
    return result.returncode == 0


def _has(options: Options, *switches: str) -> bool:
    return any(switch in options.switches for switch in switches)


def _is_directory(name: str) -> bool:
    return name.endswith(("/", "\\"))


def _object(source: Source, name: str | None) -> Path:
    if name is None or _is_directory(name):
        return windows.to_path(name or ".") / f"{source.path.stem}.obj"
    path = windows.to_path(name)
    return path if path.suffix else Path(f"{path}.obj")


def _front_end(source: Source) -> str:
    return "c1xx" if source.language == "TP" else "c1"


def _cannot_open(origin: str, kind: str, name: object) -> str:
    return diagnostic(origin, "fatal error", "C1083", text(kind), name)


def _file_problem(source: Source, target: Path | None) -> str | None:
    for path in (source.path, target):
        if path and windows.too_long(path):
            return diagnostic(_front_end(source), "fatal error", "C1081", path)
    if not source.path.is_file():
        return _cannot_open(_front_end(source), "source", source.path)
    if target and not target.parent.is_dir():
        return _cannot_open(str(source.path), "generated", target)
    return None


def _report(printed: list[str], show_includes: bool, stream: BinaryIO) -> list[Path]:
    """Passes on what clang-cl printed, and returns the headers that it named."""
    headers = []
    for line in printed:
        if included := _INCLUDED.fullmatch(line):
            indent, header = included.groups()
            headers.append(Path(header))
            if show_includes:
                say(f"{text('including')}{indent}{header}", stream=stream)
        elif missing := _NOT_FOUND.fullmatch(line):
            say(_cannot_open(missing[1], "include", missing[2]), stream=stream)
        else:
            say(line, stream=stream)
    return headers


def _write_dependencies(name: str, source: Source, headers: list[Path]) -> None:
    data = {
        "Source": windows.full_path(source.path),
        "ProvidedModule": "",
        "Includes": list(dict.fromkeys(map(windows.full_path, headers))),
        "ImportedModules": [],
        "ImportedHeaderUnits": [],
    }
    document = json.dumps({"Version": "1.2", "Data": data}, indent=4, ensure_ascii=False)
    if name == "-":
        say(*document.split("\n"))
        return
    path = windows.to_path(name)
    try:
        if path.is_dir():
            path /= f"{source.path.name}.json"
        path.write_text(document, encoding="utf-8", errors="surrogateescape", newline="\r\n")
    except OSError:
        raise ToolError(CL_FAILED, _cannot_open(_front_end(source), "generated", path)) from None
