"""Writes an import library and its .exp file, for both lib and link."""

import os
import tempfile
from pathlib import Path

from . import exp_file, link_files, llvm
from .console import say, text
from .exports import Export


def write(path: Path, module: str, exports: list[Export], *, with_exp: bool = True) -> None:
    link_files.check_output(path)
    entries = [" ".join([f'"{export.name}"', *export.attributes()]) for export in exports]
    with tempfile.NamedTemporaryFile(suffix=".def") as file:
        file.write(os.fsencode("\n".join([f'LIBRARY "{module}"', "EXPORTS", *entries, ""])))
        file.flush()
        llvm.output("llvm-lib", ["/machine:x64", f"/def:{file.name}", f"/out:{path}"])
    if with_exp:
        exp = path.with_suffix(".exp")
        link_files.check_output(exp)
        exp_file.write(exp, module, exports)
        say(text("creating", path, exp))
