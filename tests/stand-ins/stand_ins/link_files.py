"""Finds and identifies the inputs of link and lib, and checks where their outputs go."""

import os
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from . import exp_file, windows
from .errors import link_error
from .link_options import Options


class Kind(Enum):
    OBJECT = auto()
    LIBRARY = auto()
    RESOURCE = auto()
    EXP = auto()


class Input(NamedTuple):
    path: Path
    kind: Kind


_MACHINES = {0x8664: "x64", 0x014C: "x86", 0xAA64: "ARM64"}
# Opens an object made with /bigobj, whose machine field comes after a version number.
_ANONYMOUS_HEADER = b"\0\0\xff\xff"
_RESOURCE_HEADER = b"\0\0\0\0\x20\0\0\0\xff\xff"


def find(name: str, options: Options) -> Input:
    """Looks in the current directory, then along /LIBPATH, then along LIB."""
    path = windows.to_path(name)
    if not path.suffix:
        path = Path(f"{path}.obj")
    for directory in [".", *options.values("LIBPATH"), *os.environ.get("LIB", "").split(";")]:
        # The SDK's libraries are written in any case, and the lab's are all in lower case.
        for spelling in (path, path.with_name(path.name.lower())):
            candidate = windows.to_path(directory) / spelling
            if not windows.too_long(candidate) and candidate.is_file():
                return Input(candidate, _identify(candidate))
    raise link_error("LNK1181", path)


def paths(inputs: list[Input], *kinds: Kind) -> list[Path]:
    return [path for path, kind in inputs if kind in kinds]


def check_output(path: Path) -> None:
    """Neither tool creates directories, or copes with a long path."""
    if windows.too_long(path) or not path.parent.is_dir() or path.is_dir():
        raise link_error("LNK1104", path)


def _identify(path: Path) -> Kind:
    """The contents decide, never the extension."""
    with path.open("rb") as file:
        head = file.read(64)
    if head.startswith(exp_file.MAGIC):
        return Kind.EXP
    if head.startswith(b"!<arch>\n"):
        return Kind.LIBRARY
    if head.startswith(_RESOURCE_HEADER):
        return Kind.RESOURCE
    field = head[6:8] if head.startswith(_ANONYMOUS_HEADER) else head[:2]
    machine = _MACHINES.get(int.from_bytes(field, "little"))
    if machine is None:
        raise link_error("LNK1107", origin=str(path))
    if machine != "x64":
        raise link_error("LNK1112", machine, origin=str(path))
    return Kind.OBJECT
