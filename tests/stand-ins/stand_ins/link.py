"""A stand-in for link.exe: links through lld-link, and treats exports as link does."""

from pathlib import Path

from . import (
    def_file,
    exp_file,
    exports,
    import_library,
    link_diagnostics,
    link_files,
    link_options,
    llvm,
    windows,
)
from .def_file import Definition
from .errors import ToolError, diagnostic, ignored, link_error, refusal
from .exports import Export
from .link_files import Input, Kind
from .link_options import NOTHING, OR_NO, VALUE, Options
from .response_files import CommandLine

_SIZES = r":\w+(,\w+)?"
_OPTIMISATION = r"(REF|NOREF|ICF(=\d+)?|NOICF|LBR|NOLBR)"

# Options that mean the same to lld-link.
_SHARED = {
    "ALIGN": r":\d+",
    "BASE": _SIZES,
    "CETCOMPAT": OR_NO,
    "DEFAULTLIB": VALUE,
    "DELAYLOAD": VALUE,
    "DEPENDENTLOADFLAG": r":\w+",
    "DYNAMICBASE": OR_NO,
    "ENTRY": VALUE,
    "FIXED": OR_NO,
    "GUARD": ":(CF|NO|EHCONT)",
    "HEAP": _SIZES,
    "HIGHENTROPYVA": OR_NO,
    "LARGEADDRESSAWARE": OR_NO,
    "MANIFEST": r"(:(NO|EMBED(,ID=\d+)?))?",
    "MAP": f"({VALUE})?",
    "MERGE": ":.+=.+",
    "NOENTRY": NOTHING,
    "NXCOMPAT": OR_NO,
    "OPT": f":{_OPTIMISATION}(,{_OPTIMISATION})*",
    "PDBALTPATH": VALUE,
    "RELEASE": NOTHING,
    "SECTION": ":.+,.+",
    "STACK": _SIZES,
    "VERSION": r":\d+(\.\d+)?",
}
_FOR_LLD = {*_SHARED, "BREPRO", "INCLUDE", "NODEFAULTLIB", "SUBSYSTEM"}
_SYNTAX = {
    **link_options.COMMON,
    **_SHARED,
    "CGTHREADS": ":[1-8]",
    "DEBUG": "(:(FASTLINK|FULL|NONE))?",
    "DEF": VALUE,
    "DLL": NOTHING,
    "IMPLIB": VALUE,
    "INCREMENTAL": "(:(NO|YES))?",
    "NOEXP": NOTHING,
    "NOIMPLIB": NOTHING,
    "PDB": VALUE,
    "TLBID": r":\d+",
    "WHOLEARCHIVE": f"({VALUE})?",
}
_NOT_MODELLED = {"DELAY", "DRIVER", "FORCE", "LIB", "NATVIS", "ORDER", "PROFILE", "VERBOSE"}


def run(command: CommandLine) -> None:
    options = link_options.parse("link", command, _SYNTAX, _NOT_MODELLED)
    inputs = [link_files.find(name, options) for name in options.files]
    whole = [link_files.find(name, options) for name in options.values("WHOLEARCHIVE") if name]
    everything = inputs + whole
    if not link_files.paths(everything, Kind.OBJECT, Kind.EXP):
        options.warn("LINK", "LNK4001")
    if not everything:
        raise link_error("LNK1561")

    exp_paths = link_files.paths(inputs, Kind.EXP)
    definition = _from_exp(exp_paths, inputs, options) if exp_paths else _from_def(options)
    is_dll = options.has("DLL") or definition.is_library
    default_name = f"{everything[0].path.stem}.{'dll' if is_dll else 'exe'}"
    output = options.path("OUT") or Path(definition.module or default_name)
    _check_output(output, definition, everything)

    arguments = [f"/out:{output}", *_lld_options(options), *(["/dll"] if is_dll else [])]
    arguments += [export.option() for export in definition.exports]
    arguments += [str(path) for path, kind in inputs if kind is not Kind.EXP]
    arguments += [f"/wholearchive:{path}" for path, _ in whole]
    try:
        link_diagnostics.report(llvm.run("lld-link", arguments), output, options)
        if not exp_paths and not options.has("NOIMPLIB"):
            _write_import_library(output, definition.exports, everything, options)
    except ToolError:
        # A link that fails leaves no image, not even the previous one.
        output.unlink(missing_ok=True)
        raise


def _from_def(options: Options) -> Definition:
    path = options.path("DEF")
    definition = def_file.read(path) if path else Definition()
    definition.exports = exports.merge(definition.exports + exports.from_options(options), options)
    return definition


def _from_exp(exp_paths: list[Path], inputs: list[Input], options: Options) -> Definition:
    rivals = [f"/{name}" for name in ("DEF", "EXPORT") if options.has(name)]
    for rival in [*rivals, *exp_paths[1:]]:
        raise refusal("beside exp", rival)
    module, listed = exp_file.read(exp_paths[0])
    # lld-link would export these all the same, and hide that the import library lacks them.
    names = {export.name for export in listed}
    for export in exports.from_directives(link_files.paths(inputs, Kind.OBJECT)):
        if export.name not in names:
            raise refusal("not in exp", export.name)
    return Definition(module, exports=listed)


def _check_output(output: Path, definition: Definition, inputs: list[Input]) -> None:
    link_files.check_output(output)
    if any(windows.full_path(path) == windows.full_path(output) for path, _ in inputs):
        raise link_error("LNK1149", output)
    if definition.module and definition.module.lower() != output.name.lower():
        raise ignored(diagnostic("LINK", "warning", "LNK4070", definition.module, output))


def _lld_options(options: Options) -> list[str]:
    arguments = ["/machine:x64", "/noimplib", "/demangle:no", "/errorlimit:0"]
    for name, value in options.given:
        if name in _FOR_LLD:
            # lld-link knows some keywords in lower case only.
            spelt = value.lower() if _SHARED.get(name) == OR_NO else value
            arguments.append(f"/{name}:{spelt}" if value else f"/{name}")
    arguments += [f"/libpath:{windows.to_path(name)}" for name in options.values("LIBPATH")]
    if "" in options.values("WHOLEARCHIVE"):
        arguments.append("/wholearchive")
    if options.has("DEBUG") and str(options.last("DEBUG")).upper() != "NONE":
        arguments.append("/debug")
        if pdb := options.path("PDB"):
            link_files.check_output(pdb)
            arguments.append(f"/pdb:{pdb}")
    return arguments


def _write_import_library(
    image: Path, named: list[Export], inputs: list[Input], options: Options
) -> None:
    # Only the image shows which archive members were linked, and so whose directives count.
    table = llvm.output("llvm-readobj", ["--coff-exports", image])
    exported = {line.partition("Name: ")[2] for line in table}
    directives = exports.from_directives(link_files.paths(inputs, Kind.OBJECT, Kind.LIBRARY))
    linked = [
        export for export in directives if export.name in exported or "NONAME" in export.keywords
    ]
    # An image that exports nothing gets no import library.
    if merged := exports.merge(named + linked, options):
        path = options.path("IMPLIB") or image.with_suffix(".lib")
        import_library.write(path, image.name, merged, with_exp=not options.has("NOEXP"))
