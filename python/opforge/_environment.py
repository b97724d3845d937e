"""Gives the directories of an isolated build environment the same paths in every build.

pip, uv and build make a new environment under a random name each time. The headers of PyTorch or pybind11 would move
with it, so that every compile had a new command, and its object new bytes.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

# A part of the path of an environment from pip, build or PDM, or from uv.
TEMPORARY = re.compile(r"((pip|pdm)-)?build-env-.+|builds-v\d+")


@contextmanager
def search_path(root: Path) -> Iterator[list[str]]:
    """This interpreter's module search path, with a link under the project in place of each temporary directory."""
    directories = [Path(entry).absolute() for entry in sys.path if entry and Path(entry).is_dir()]
    temporary = [directory for directory in directories if any(TEMPORARY.fullmatch(part) for part in directory.parts)]
    temporary = [directory for directory in temporary if directory.name in ("site-packages", "dist-packages")]
    with ExitStack() as stack:
        links = {}
        if temporary:
            home = root / "build" / ".python" / str(sys.implementation.cache_tag)
            stack.enter_context(locked(home))
            for number, directory in enumerate(dict.fromkeys(temporary)):
                links[directory] = stack.enter_context(linked(home / str(number) / "site-packages", directory))
        yield [str(links.get(directory, directory)) for directory in directories]


@contextmanager
def locked(directory: Path) -> Iterator[None]:
    """Another build of this project would point the links at its own environment."""
    directory.mkdir(parents=True, exist_ok=True)
    (directory / ".gitignore").write_text("*\n")
    with (directory / "lock").open("w") as lock:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(lock.fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextmanager
def linked(link: Path, directory: Path) -> Iterator[Path]:
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    if sys.platform == "win32":
        import _winapi

        # Windows lets every user make a junction, and few a symbolic link.
        _winapi.CreateJunction(str(directory), str(link))
    else:
        link.symlink_to(directory)
    try:
        yield link
    finally:
        link.unlink()
