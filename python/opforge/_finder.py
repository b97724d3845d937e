"""Imports an editable install's extension modules from opforge's build directory.

A copy of this file is installed, and runs whenever Python starts. So it imports little, and nothing of opforge's.
"""

import sys


class Finder:
    def __init__(self, modules: "dict[str, str]") -> None:
        self.modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        if name not in self.modules:
            return None
        from importlib.util import spec_from_file_location
        from os.path import isfile

        file = self.modules[name]
        if not isfile(file):  # noqa: PTH113
            raise ImportError(f"{file} is gone; run `opforge build` in the project's directory", name=name, path=file)
        return spec_from_file_location(name, file)


def install(modules: "dict[str, str]") -> None:
    """Comes first, so that a module which another tool left among the sources is not taken."""
    sys.meta_path.insert(0, Finder(modules))  # type: ignore[arg-type]
