"""The build backend: the hooks of PEP 517 and PEP 660. Frontends call them in the project's directory."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ._errors import BuildError

# Each hook runs in a process of its own, and so imports only what it needs.
if TYPE_CHECKING:
    from ._archives import Content
    from ._native import ConfigSettings
    from ._project import Project

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "prepare_metadata_for_build_editable",
    "prepare_metadata_for_build_wheel",
]


def prepare_metadata_for_build_wheel(metadata_directory: str, config_settings: ConfigSettings | None = None) -> str:
    with _project() as project:
        for name, content in project.metadata_files().items():
            path = Path(metadata_directory, project.dist_info, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        return project.dist_info


prepare_metadata_for_build_editable = prepare_metadata_for_build_wheel


def build_wheel(
    wheel_directory: str, config_settings: ConfigSettings | None = None, metadata_directory: str | None = None
) -> str:
    from ._files import wheel_files
    from ._native import build_native

    with _project() as project, tempfile.TemporaryDirectory() as stage:
        sources = wheel_files(project)
        built = build_native(project, config_settings or {}, Path(stage))
        files: dict[str, Content] = {
            name: file for name, file in sources.items() if _module_name(name) not in built.modules
        }
        for file in filter(Path.is_file, Path(stage).rglob("*")):
            files[file.relative_to(stage).as_posix()] = file
        return _write_wheel(wheel_directory, project, built.tag, files)


def build_editable(
    wheel_directory: str, config_settings: ConfigSettings | None = None, metadata_directory: str | None = None
) -> str:
    from ._native import build_native

    with _project() as project:
        built = build_native(project, config_settings or {}, None)
        finder = f"_{project.name}_editable"
        code = Path(__file__).with_name("_finder.py").read_text("utf-8") + f"\n\ninstall({built.modules!a})\n"
        directories = dict.fromkeys(str(package.parent) for package in project.packages if package.is_dir())
        # Editors read the plain lines, whose encoding differs among versions of Python and locales.
        lines = [path if path.isascii() else f"import sys; sys.path.append({path!a})" for path in directories]
        lines.append(f"import {finder}")
        files: dict[str, Content] = {f"{finder}.py": code.encode(), f"{finder}.pth": "\n".join([*lines, ""]).encode()}
        return _write_wheel(wheel_directory, project, built.tag, files)


def build_sdist(sdist_directory: str, config_settings: ConfigSettings | None = None) -> str:
    from ._archives import write_sdist
    from ._files import sdist_files

    with _project() as project:
        output = Path(sdist_directory).resolve()
        files: dict[str, Content] = {**sdist_files(project, output), "PKG-INFO": project.metadata_files()["METADATA"]}
        name = f"{project.stem}.tar.gz"
        write_sdist(output / name, files, project.stem)
        return name


@contextmanager
def _project() -> Iterator[Project]:
    from ._project import Project

    try:
        yield Project.read(Path.cwd())
    except OSError as error:
        raise BuildError(str(error), "check that the path exists and may be used") from error


def _module_name(name: str) -> str | None:
    """What a file would be imported as, if it is an extension module. Another tool may have left one in the package."""
    directory, _, file = name.rpartition("/")
    if not file.endswith((".so", ".pyd")):
        return None
    return f"{directory.replace('/', '.')}.{file.partition('.')[0]}"


def _write_wheel(directory: str, project: Project, tag: str, files: dict[str, Content]) -> str:
    from ._archives import write_wheel

    description = f"Wheel-Version: 1.0\nGenerator: opforge\nRoot-Is-Purelib: false\nTag: {tag}\n"
    for name, content in {**project.metadata_files(), "WHEEL": description.encode()}.items():
        files[f"{project.dist_info}/{name}"] = content
    name = f"{project.stem}-{tag}.whl"
    write_wheel(Path(directory, name), files, project.dist_info)
    return name
