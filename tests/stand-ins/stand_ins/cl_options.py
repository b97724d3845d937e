"""Reads cl's command line, after "Compiler options listed alphabetically". Case matters."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from . import windows
from .errors import cl_error, cl_warning, ignored, refusal
from .response_files import CommandLine

# Options that mean the same to clang-cl.
_SHARED = re.compile(
    r"""
      bigobj | Brepro | utf-8 | permissive-? | J | u | X | Z[7iIls] | Zp(1|2|4|8|16)?
    | M[DT]d? | EH([acs]-?)+ | G[FRSwy]-? | Gs\d* | G[dv] | guard:(cf|ehcont)-?
    | O([12dstx]|[iy]-?|b[0-3])+ | w | W[0-4] | Wall | WX-? | wd\d{4,5} | external:W[0-4]
    | std:(c\+\+(14|17|20|latest)|c11|c17) | arch:(AVX|AVX2|AVX512)
    | fp:(except-?|fast|precise|strict) | vd[012] | vm[bgmsv] | volatile:(iso|ms)
    | (source|execution)-charset:(?i:utf-8) | Zc:trigraphs
    | Zc:(alignedNew|char8_t|sizedDealloc|strictStrings|threadSafeInit|twoPhase|wchar_t)-?
    """,
    re.VERBOSE,
)
# Options that change nothing a test could see through clang-cl.
_INERT = re.compile(
    r"""
      FC | FS | Fd.+ | MP\d* | Gm- | JMC-? | RTC[1csu]+ | sdl-? | Y- | Yl.* | Zf | Zm\d+ | Zo-? | WL
    | w[1-4eo]\d{4,5} | Wv:[\d.]+ | analyze- | cgthreads[1-8] | options:strict | EHr-?
    | diagnostics:(caret|classic|column)-? | errorReport:(none|prompt|queue|send)
    | external:(anglebrackets|templates-?) | favor:(blend|AMD64|INTEL64|ATOM)
    | validate-charset-? | ZH:(MD5|SHA1|SHA_256) | Qspectre-? | Zc:__STDC__
    | Zc:( __cplusplus | auto | enumTypes | externC | externConstexpr | forScope | gotoScope
         | hiddenFriend | implicitNoexcept | inline | lambda | noexceptTypes | nrvo | preprocessor
         | referenceBinding | rvalueCast | templateScope | ternary | throwingNew | tlsGuards
         | zeroSizeArrayNew )-?
    """,
    re.VERBOSE,
)
# Real options that would be misleading to accept and not act on.
_NOT_MODELLED = re.compile(
    r"""
      link | LDd? | P | GL | Y[cu] | F[aAeimrR].* | analyze.* | await.* | clr.* | fsanitize.*
    | openmp.* | external:env:.* | (source|execution)-charset:.* | sourceDependencies:directives
    | std:c\+\+23preview
    """,
    re.VERBOSE,
)
# Options that this module acts on itself.
_SWITCHES = {"c", "E", "EP", "nologo", "showIncludes", "TC", "TP", "?", "help", "HELP"}
# Options whose value is attached, or is the next argument. `/Fo` without a colon is not one.
_WITH_VALUE = re.compile(r"(D|U|I|FI|Fo:|Tc|Tp|external:I|sourceDependencies(?!:))(.*)", re.DOTALL)

# Within each group, a later option overrides an earlier one with a warning.
_GROUPS = [r"M[DT]d?", r"w|W[0-4]|Wall", r"O[12dx]", r"Z[7iI]", r"std:c\+\+.*", r"T[CP]"]
_INCOMPATIBLE = [
    (r"O[12x]", r"RTC.*"),
    (r"O[12x]", r"ZI"),
    (r"Yc.+", r"Yu.+"),
    (r"utf-8", r"(source|execution)-charset:.*"),
    (r"std:c\+\+.*", r"std:c(\d+|latest)"),
]

# /Brepro also takes the clock out of the preprocessor.
_NO_CLOCK = ["-Wno-builtin-macro-redefined"] + [
    f'/D__{name}__="1"' for name in ("DATE", "TIME", "TIMESTAMP")
]

_LANGUAGES = {".c": "TC", ".cc": "TP", ".cpp": "TP", ".cxx": "TP"}


@dataclass
class Source:
    path: Path
    # "TC" or "TP", after the options that choose C and C++.
    language: str


@dataclass
class Options:
    sources: list[Source] = field(default_factory=list)
    # The options without a value, with no leading slash.
    switches: list[str] = field(default_factory=list)
    for_clang: list[str] = field(default_factory=list)
    object_name: str | None = None
    dependencies_name: str | None = None
    warnings: list[str] = field(default_factory=list)


def parse(command: CommandLine) -> Options:
    options = Options()
    files = []
    remaining = enumerate(command.arguments)
    for index, argument in remaining:
        if not argument.startswith(("/", "-")) or windows.names_a_file(argument):
            files.append(argument)
        elif match := _WITH_VALUE.fullmatch(argument, 1):
            name, value = match.groups()
            if not value and index not in command.line_ends:
                _, value = next(remaining, (0, ""))
            if not value:
                raise cl_error("D8004", f"/{name}")
            _add_value(options, name, value)
        elif argument[1:].startswith("Fo"):
            options.object_name = argument[3:] or None
        elif not _add_switch(options, argument[1:]):
            if argument.startswith("/") and Path(argument).suffix in _LANGUAGES:
                # The absolute path of a source that does not exist.
                files.append(argument)
            elif re.fullmatch(r"W[a-z].*", argument[1:]):
                raise cl_error("D8021", f"/{argument[1:]}")
            else:
                raise ignored(cl_warning("D9002", argument))

    _check_combinations(options)
    options.sources += [_source(name, options.switches) for name in files]
    return options


def _add_value(options: Options, name: str, value: str) -> None:
    match name:
        case "D":
            macro = re.fullmatch(r"([^\W\d][\w$]*)(?:[=#](.*))?", value)
            if not macro:
                raise refusal("bad macro", value)
            options.for_clang.append(f"/D{macro[1]}={1 if macro[2] is None else macro[2]}")
        case "U":
            options.for_clang.append(f"/U{value}")
        case "Fo:":
            options.object_name = value
        case "sourceDependencies":
            options.dependencies_name = value
        case "Tc" | "Tp":
            options.sources.append(Source(windows.to_path(value), name.upper()))
        case _:
            options.for_clang.append(f"/{name}{windows.to_path(value)}")


def _add_switch(options: Options, name: str) -> bool:
    """Returns whether cl knows the option."""
    if _SHARED.fullmatch(name):
        options.for_clang.append(f"/{name}")
        if name == "Brepro":
            options.for_clang += _NO_CLOCK
    elif re.fullmatch(r"(Y[cu]|Fp).+", name):
        options.for_clang.append(f"/{name[:2]}{windows.to_path(name[2:])}")
    elif name == "std:clatest":
        options.for_clang.append("/clang:-std=c23")
    elif _NOT_MODELLED.fullmatch(name):
        raise refusal("not modelled", f"/{name}")
    elif name not in _SWITCHES and not _INERT.fullmatch(name):
        return False
    options.switches.append(name)
    return True


def _check_combinations(options: Options) -> None:
    def given(pattern: str) -> list[str]:
        return [name for name in options.switches if re.fullmatch(pattern, name)]

    for group in _GROUPS:
        members = given(group)
        for earlier in members[:-1]:
            options.switches.remove(earlier)
            if earlier != members[-1]:
                options.warnings.append(cl_warning("D9025", f"/{earlier}", f"/{members[-1]}"))
    for one, other in _INCOMPATIBLE:
        if given(one) and given(other):
            raise cl_error("D8016", f"/{given(one)[-1]}", f"/{given(other)[-1]}")


def _source(name: str, switches: list[str]) -> Source:
    path = windows.to_path(name)
    forced = next((switch for switch in switches if switch in ("TC", "TP")), None)
    language = forced or _LANGUAGES.get(path.suffix.lower())
    if not language:
        raise ignored(cl_warning("D9024", name))
    return Source(path, language)
