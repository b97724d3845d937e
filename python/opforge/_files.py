"""Chooses the project's files that go into a wheel or an sdist."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from ._errors import BuildError
from ._project import Project

# Patterns in .gitignore's language, here and in `[tool.opforge]`.
NEVER_WANTED = [".*", "__pycache__/", "*.py[co]", "*~"]
NATIVE_SOURCES = ["*.[chsS]", "*.[ch]pp", "*.[ch]xx", "*.cc", "*.hh", "*.cu", "*.cuh", "*.sycl", "*.hip", "*.pyx"]
BUILD_PRODUCTS = ["/build/", "/dist/", "/wheelhouse/", "*.egg-info/", "*.whl"]
# The files by which build directories and environments are known.
DIRECTORY_MARKS = ("CACHEDIR.TAG", "CMakeCache.txt", "pyvenv.cfg", "conda-meta")


@dataclass(frozen=True)
class Rules:
    """Patterns, and the directory that they are relative to."""

    directory: Path
    patterns: GitIgnoreSpec

    @classmethod
    def of(cls, directory: Path, lines: list[str]) -> Rules:
        try:
            return cls(directory, GitIgnoreSpec.from_lines(lines))
        except ValueError as error:
            raise BuildError(f"a pattern for the files of {directory} is wrong: {error}", "correct it") from error

    def verdict(self, path: Path) -> bool | None:
        """Whether `path` matches, or None if no pattern speaks of it."""
        name = path.relative_to(self.directory).as_posix() + ("/" if path.is_dir() else "")
        return self.patterns.check_file(name).include


def wheel_files(project: Project) -> dict[str, Path]:
    """By name in the archive."""
    files = {}
    for package in filter(Path.is_dir, project.packages):
        for file in choose(project, "wheel", package, NATIVE_SOURCES):
            files[file.relative_to(package.parent).as_posix()] = file
    return files


def sdist_files(project: Project, output: Path) -> dict[str, Path]:
    """By name under the archive's top directory. `output` is where the sdist goes."""
    root = project.root
    files = [file for file in choose(project, "sdist", root, BUILD_PRODUCTS) if not is_earlier_sdist(file, output)]
    # A wheel that is built from the sdist needs these, whatever git thinks of them.
    files += [root / "pyproject.toml", *(root / file for file in project.licenses())]
    if project.metadata.readme and project.metadata.readme.file:
        files.append(project.metadata.readme.file)
    for package in filter(Path.is_dir, project.packages):
        files += included(project, "wheel", package)

    names = {file.relative_to(root).as_posix(): file for file in files}
    for name in names:
        if ".." in name.split("/"):
            raise BuildError(f"an sdist cannot hold {name}, which is outside the project", "link to it from inside")
    return names


def is_earlier_sdist(file: Path, output: Path) -> bool:
    return file.name.endswith(".tar.gz") and file.parent == output


def choose(project: Project, archive: str, top: Path, unwanted: list[str]) -> list[Path]:
    excluded = Rules.of(project.root, project.settings.get(f"{archive}.exclude", []))
    by_default = Rules.of(top, NEVER_WANTED + unwanted)
    files = [*walk(top, by_default, inherited_rules(project.root, top)), *included(project, archive, top)]
    return [file for file in files if not excluded.verdict(file)]


def included(project: Project, archive: str, top: Path) -> list[Path]:
    """The files under `top` that the project asks for by name."""
    patterns = project.settings.get(f"{archive}.include")
    if not patterns:
        return []
    rules = Rules.of(project.root, patterns)
    everything = walk(top, Rules.of(top, [".git", "__pycache__/"]), None)
    return [file for file in everything if rules.verdict(file)]


def walk(directory: Path, unwanted: Rules, ignored: list[Rules] | None, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Follows links, since an archive holds what they point to. With no `ignored`, .gitignore is not read."""
    real = directory.resolve()
    if real in above:
        return
    if ignored is not None:
        ignored = ignored + rules_in(directory, ".gitignore")
    for path in sorted(directory.iterdir()):
        if unwanted.verdict(path) or is_ignored(path, ignored or []):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not any((path / mark).exists() for mark in DIRECTORY_MARKS):
            yield from walk(path, unwanted, ignored, (*above, real))


def is_ignored(path: Path, ignored: list[Rules]) -> bool:
    for rules in reversed(ignored):
        verdict = rules.verdict(path)
        if verdict is not None:
            return verdict
    return False


def rules_in(directory: Path, name: str) -> list[Rules]:
    if not (directory / name).is_file():
        return []
    return [Rules.of(directory, (directory / name).read_text("utf-8-sig", "surrogateescape").splitlines())]


def inherited_rules(root: Path, top: Path) -> list[Rules]:
    """What git would apply to `top` from the directories above it."""
    repository = next((directory for directory in (root, *root.parents) if (directory / ".git").exists()), root)
    ignored = rules_in(repository, ".git/info/exclude")
    directory = repository
    for name in top.relative_to(repository).parts:
        ignored += rules_in(directory, ".gitignore")
        directory /= name
        # A project in an ignored directory, such as an unpacked sdist, is no part of that repository.
        if is_ignored(directory, ignored):
            ignored = []
    return ignored
