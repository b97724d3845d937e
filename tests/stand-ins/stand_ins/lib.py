"""A stand-in for lib.exe: makes an archive or, with /DEF, an import library and an .exp file."""

from pathlib import Path

from . import def_file, exports, import_library, link_files, link_options, llvm
from .def_file import Definition
from .errors import diagnostic, ignored, refusal
from .link_files import Input, Kind
from .link_options import VALUE, Options
from .response_files import CommandLine

_SYNTAX = link_options.COMMON | {"DEF": f"({VALUE})?", "NAME": VALUE}
_NOT_MODELLED = {"EXTRACT", "LINKREPRO", "LINKREPROTARGET", "LIST", "REMOVE", "VERBOSE"}
_ONLY_WITH_DEF = ("EXPORT", "INCLUDE", "NAME")


def run(command: CommandLine) -> None:
    options = link_options.parse("lib", command, _SYNTAX, _NOT_MODELLED)
    inputs = [link_files.find(name, options) for name in options.files]
    for path in link_files.paths(inputs, Kind.EXP):
        raise refusal("not modelled", f"lib {path}")

    first = inputs[0].path if inputs else options.path("DEF")
    if first is None:
        raise refusal("no inputs")
    output = options.path("OUT") or Path(f"{first.stem}.lib")
    if options.has("DEF"):
        _make_import_library(output, inputs, options)
    else:
        _make_archive(output, inputs, options)


def _make_archive(output: Path, inputs: list[Input], options: Options) -> None:
    for name in _ONLY_WITH_DEF:
        if options.has(name):
            raise ignored(diagnostic("LINK", "warning", "LNK4044", f"/{name}"))
    link_files.check_output(output)
    llvm.output("llvm-lib", [f"/out:{output}", *(path for path, _ in inputs)])


def _make_import_library(output: Path, inputs: list[Input], options: Options) -> None:
    path = options.path("DEF")
    definition = def_file.read(path) if path else Definition()
    if not inputs and not options.has("MACHINE"):
        options.warn("LINK", "LNK4068")
    directives = exports.from_directives(link_files.paths(inputs, Kind.OBJECT, Kind.LIBRARY))
    merged = exports.merge(definition.exports + exports.from_options(options) + directives, options)
    module = options.last("NAME") or definition.module or f"{output.stem}.dll"
    import_library.write(output, module, merged)
