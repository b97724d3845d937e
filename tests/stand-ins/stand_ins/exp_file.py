"""The stand-ins' .exp file. Microsoft's is an object; this one only lists the exports."""

import json
from pathlib import Path

from .errors import link_error
from .exports import Export

MAGIC = b"stand-in export file\n"


def write(path: Path, module: str, exports: list[Export]) -> None:
    path.write_bytes(MAGIC + json.dumps([module, sorted(exports)]).encode() + b"\n")


def read(path: Path) -> tuple[str, list[Export]]:
    """The file name of the DLL or program, and its exports."""
    try:
        module, rows = json.loads(path.read_bytes().removeprefix(MAGIC))
    except ValueError:
        raise link_error("LNK1107", origin=str(path)) from None
    return module, [
        Export(name, target, ordinal, tuple(keywords)) for name, target, ordinal, keywords in rows
    ]
