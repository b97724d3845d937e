"""Finds the program that was installed with this package."""

from importlib import metadata
from pathlib import Path

from ._errors import BuildError


def find_program() -> Path:
    """PATH may hold another version, and only the installer's record knows where scripts went."""
    for distribution in metadata.distributions(name="opforge", path=[str(Path(__file__).parent.parent)]):
        for file in distribution.files or []:
            if file.name in ("opforge", "opforge.exe"):
                return Path(str(file.locate())).resolve()
    raise BuildError("the package `opforge` is installed without its program", "install it again from its wheel")
