"""What pyproject.toml says: the metadata, the packages, and which files to ship."""

from __future__ import annotations

import ast
import codecs
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version
from pyproject_metadata import ConfigurationError, License, StandardMetadata

from ._errors import BuildError

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

KEYS = ("packages", "wheel.include", "wheel.exclude", "sdist.include", "sdist.exclude")
# The oldest with which an installer may trust an sdist's metadata.
OLDEST_METADATA = "2.2"


@dataclass(frozen=True)
class Project:
    root: Path
    metadata: StandardMetadata
    # The directories of its top-level packages. Whether one must exist depends on the manifest.
    packages: list[Path]
    # `[tool.opforge]`, by dotted key.
    settings: dict[str, list[str]]

    @classmethod
    def read(cls, root: Path) -> Project:
        document = read_document(root / "pyproject.toml")
        settings = read_settings(document.get("tool", {}).get("opforge", {}))
        try:
            metadata = StandardMetadata.from_pyproject(document, root, allow_extra_keys=False)
        except (ConfigurationError, UnicodeDecodeError) as error:
            raise BuildError(f"pyproject.toml: {error}", "correct the [project] table") from error
        if metadata.auto_metadata_version == "2.1":
            metadata.metadata_version = OLDEST_METADATA

        if "packages" in settings:
            packages = [root / directory for directory in settings["packages"]]
        else:
            packages = [default_package(root, metadata.name)]
        for field in metadata.dynamic:
            if field != "version":
                raise BuildError(
                    f"pyproject.toml: opforge cannot work out the dynamic field `{field}`",
                    "give its value in [project], and take it out of `dynamic`",
                )
            metadata.version = dynamic_version(packages)
        return cls(root, metadata, packages, settings)

    @property
    def name(self) -> str:
        """As file names spell it."""
        return self.metadata.canonical_name.replace("-", "_")

    @property
    def stem(self) -> str:
        return f"{self.name}-{self.metadata.version}"

    @property
    def dist_info(self) -> str:
        return f"{self.stem}.dist-info"

    def licenses(self) -> list[Path]:
        """Relative to the root."""
        files = list(self.metadata.license_files or [])
        if isinstance(self.metadata.license, License) and self.metadata.license.file:
            files.append(self.metadata.license.file)
        return [(self.root / file).relative_to(self.root) for file in files]

    def metadata_files(self) -> dict[str, bytes]:
        """What the .dist-info directory holds that needs no build."""
        files = {"METADATA": bytes(self.metadata.as_rfc822())}
        groups = {
            "console_scripts": self.metadata.scripts,
            "gui_scripts": self.metadata.gui_scripts,
            **self.metadata.entrypoints,
        }
        sections = []
        for group, entries in groups.items():
            if entries:
                sections.append(f"[{group}]\n" + "".join(f"{name} = {value}\n" for name, value in entries.items()))
        if sections:
            files["entry_points.txt"] = "\n".join(sections).encode()
        for file in self.licenses():
            if ".." not in file.parts:
                files[f"licenses/{file.as_posix()}"] = (self.root / file).read_bytes()
        return files


def read_document(path: Path) -> dict[str, Any]:
    try:
        document: dict[str, Any] = tomllib.loads(path.read_bytes().removeprefix(codecs.BOM_UTF8).decode())
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BuildError(f"pyproject.toml: {error}", "correct it, and save it as UTF-8") from error
    return document


def read_settings(table: dict[str, Any], prefix: str = "") -> dict[str, list[str]]:
    settings = {}
    for name, value in table.items():
        key = prefix + name
        if isinstance(value, dict):
            settings.update(read_settings(value, f"{key}."))
        elif key not in KEYS:
            raise BuildError(f"pyproject.toml: [tool.opforge] has no key `{key}`", f"its keys are {', '.join(KEYS)}")
        elif isinstance(value, list) and all(isinstance(item, str) for item in value):
            settings[key] = value
        else:
            raise BuildError(f"pyproject.toml: `tool.opforge.{key}` is not a list of strings", f'write {key} = ["..."]')
    return settings


def default_package(root: Path, project_name: str) -> Path:
    """The directory with the project's name, at the root or under src."""
    name = re.sub(r"[-_.]+", "_", project_name).lower()
    found = [
        directory
        for parent in (root, root / "src")
        if parent.is_dir()
        for directory in sorted(parent.iterdir())
        if directory.name.lower() == name and directory.is_dir()
    ]
    # A directory of that name beside src/ may hold only native sources.
    regular = [directory for directory in found if (directory / "__init__.py").is_file()]
    return (regular or found or [root / name])[0]


def dynamic_version(packages: list[Path]) -> Version:
    """Read and not run, since the package cannot be imported before it is built."""
    places = [package / name for package in packages for name in ("__init__.py", "_version.py", "version.py")]
    for place in filter(Path.is_file, places):
        try:
            text = assigned_version(ast.parse(place.read_bytes(), place))
            if text is not None:
                return Version(text)
        except (SyntaxError, InvalidVersion) as error:
            raise BuildError(f"cannot read the version from {place}: {error}", "correct that file") from error
    raise BuildError(
        "pyproject.toml: `version` is dynamic, and the package does not give one",
        'write `__version__ = "1.0"` in the package\'s __init__.py, or give `version` in [project]',
    )


def assigned_version(module: ast.Module) -> str | None:
    for statement in module.body:
        if not isinstance(statement, (ast.Assign, ast.AnnAssign)):
            continue
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        is_version = any(isinstance(target, ast.Name) and target.id == "__version__" for target in targets)
        if is_version and isinstance(statement.value, ast.Constant) and isinstance(statement.value.value, str):
            return statement.value.value
    return None
